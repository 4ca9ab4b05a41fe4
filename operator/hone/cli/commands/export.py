"""`hone export`: a Proposal or a finished run, in a form for use elsewhere."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

from hone.api import names, operations
from hone.api.errors import BadInput, BadOption, NotApproved
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.api.result import RunResult
from hone.app.client import decisions
from hone.app.client.backend import Backend
from hone.app.files import profile_import
from hone.app.files.atomic import new_file
from hone.cli.arguments import run_or_proposal_name
from hone.cli.options import Options
from hone.ports.records import OperatorUnreachable
from hone.profiles.patch import as_yaml, spoilt_by_kustomize
from hone.wire.canonical import short

if TYPE_CHECKING:
    from hone.engine.proof.bundle_write import Bundle

_OPENED = "This opened the held-back tasks, which is recorded and wears them out."
_NONE_RAN = "The run measured no held-back task, so the table has no rows, and nothing was opened."
_UNMASKED = "It holds the tasks, outputs, profiles and the agent's settings, unmasked. For strangers, add --deidentify."
Format = Literal["bundle", "markdown", "html", "csv"]
_SUFFIXES: dict[str, Format] = {"md": "markdown", "markdown": "markdown", "html": "html", "htm": "html", "csv": "csv"}


async def export(
    options: Options,
    name: Annotated[str, typer.Argument(help="A Proposal, or a finished run. A run that has a Proposal gives that.")],
    form: Annotated[
        Format | None,
        typer.Option("--format", help="A zip for `hone verify` (the default); a summary; or the held-back tasks."),
    ] = None,
    deidentify: Annotated[
        bool, typer.Option("--deidentify", help="Keep the figures, and leave out every text and name.")
    ] = False,
    patch: Annotated[
        bool, typer.Option("--patch", help="The approved change instead, as a patch for kubectl or kustomize.")
    ] = False,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Unless given: NAME.zip for a bundle, and else stdout.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
) -> None:
    """Write a Proposal or a run out: as a bundle of its evidence, as Markdown, HTML or CSV, or as a patch."""
    if patch and (form or deidentify):
        raise BadOption("A patch is the change itself, so --patch goes with neither --format nor --deidentify.")
    if file == Path("-"):
        raise BadOption("--file takes a path. Without it, every form but a bundle goes to stdout.")
    if file and not form:
        # Else "summary.html" would be a zip of every task, unmasked.
        form = _SUFFIXES.get(file.suffix.lower().removeprefix("."))
    async with options.backend() as backend:
        found = await decisions.proposal_or_run(backend, run_or_proposal_name(name))
        if patch:
            await _patch(backend, found, file, force, options)
        elif form is None or form == "bundle":
            await _bundle(backend, found, deidentify, file, force, options)
        else:
            with new_file(file, force=force) if file else contextlib.nullcontext() as out:
                _write(await _rendered(backend, found, form, deidentify, options), form, out, options)
            if file:
                options.say(f"Wrote {file}.", {"file": str(file)})


async def _patch(backend: Backend, proposal: Object, file: Path | None, force: bool, options: Options) -> None:
    name = proposal["metadata"]["name"]
    if proposal["kind"] == names.RUN:
        raise NotApproved(
            f'Run "{name}" has no Proposal, so nothing is approved. To see its result:', f"hone show {name}"
        )
    spec = ProposalSpec.model_validate(proposal["spec"])
    # The operator decides. This only words the commonest refusal for one who wants no Activation.
    if spec.review is None or not spec.review.final:
        raise NotApproved(f'Proposal "{name}" is not approved. To review it:', f"hone show {name}")
    patch = await backend.call(operations.PATCH, name)
    for key in spoilt_by_kustomize(patch):
        options.warn(f'kustomize cannot carry the control characters in "{key}". Use kubectl patch.')
    heading = f"# Proposal {name}\n# from {spec.sealed.base_digest}\n# to   {spec.sealed.candidate_digest}\n"
    content = (heading + as_yaml(patch)).encode()
    if file:
        profile_import.write_files({file: content}, force=force)
        options.say(f"Wrote {file}.", {"file": str(file)})
    elif options.as_json:
        options.say_exactly("", patch)
    else:
        # As bytes, so that no locale changes them.
        sys.stdout.buffer.write(content)


async def _bundle(
    backend: Backend, obj: Object, deidentify: bool, file: Path | None, force: bool, options: Options
) -> None:
    if file is None and not deidentify:
        file = Path(f"{obj['metadata']['name']}.zip")
    with new_file(file, force=force) if file else tempfile.TemporaryFile() as out:
        async with _fetched(backend, obj, deidentify, out) as bundle:
            said = {"run" if obj["kind"] == names.RUN else "proposal": bundle.name, "digest": bundle.digest}
        if file is None:
            # By its own digest, which is known only now: the original's would tie it to the original.
            file = Path(f"deidentified-{short(said['digest'])}.zip")
            out.seek(0)
            with new_file(file, force=force) as named:
                shutil.copyfileobj(out, named)
    said["file"] = str(file)
    if not deidentify:
        options.note(f"{_OPENED}\n{_UNMASKED}")
    check = Options().command("verify", str(file))
    options.say(f"Wrote {file}. To check it, with no cluster: {check}", said | {"deidentified": deidentify})


@contextlib.asynccontextmanager
async def _fetched(backend: Backend, obj: Object, deidentify: bool, out: IO[bytes]) -> AsyncIterator["Bundle"]:
    from hone.engine.proof import bundle_read
    from hone.engine.runtime.run import Damaged

    operation = operations.DEIDENTIFIED_BUNDLE if deidentify else operations.BUNDLE
    async for piece in await backend.call(operation, obj["metadata"]["name"]):
        out.write(piece)
    with contextlib.ExitStack() as stack:
        try:
            bundle = stack.enter_context(bundle_read.opened(out, "the bundle"))
        except (BadInput, Damaged):
            # A proxy can end a broken answer as if it were whole.
            raise OperatorUnreachable("The bundle did not arrive whole. Try again.") from None
        yield bundle


async def _rendered(backend: Backend, obj: Object, form: Format, deidentify: bool, options: Options) -> Iterable[str]:
    from hone.cli import formats
    from hone.cli.summary import summarize, summarize_run

    name = obj["metadata"]["name"]
    if deidentify:
        from hone.engine.service.holdout_view import compare
        from hone.ports.adapters import Adapters

        # From the deidentified bundle alone, so that no format can hold more than that does.
        with tempfile.TemporaryFile() as scratch:
            async with _fetched(backend, obj, deidentify, scratch) as bundle:
                if form == "csv":
                    return formats.spreadsheet(list(compare(bundle.run(Adapters({}, {}, {}, {})))))
                claim = bundle.claim
        summary = (
            summarize_run(claim, None) if isinstance(claim, RunResult) else summarize(bundle.name, claim, None, "")
        )
    else:
        verification = await backend.call(operations.VERIFY, name)
        verification.require()
        if form == "csv":
            tasks = [each async for each in await backend.call(operations.OPEN_TASKS, name)]
            options.note(_OPENED if tasks else _NONE_RAN)
            return formats.spreadsheet(tasks)
        if verification.result:
            summary = summarize_run(verification.result, obj)
        else:
            spec, status = ProposalSpec.model_validate(obj["spec"]), ProposalStatus.model_validate(obj["status"])
            summary = summarize(name, spec, status, await decisions.whole_diff(backend, obj))
    return [formats.markdown(summary) if form == "markdown" else formats.html(summary)]


def _write(pieces: Iterable[str], form: Format, out: IO[bytes] | None, options: Options) -> None:
    if out is None and options.as_json:
        # Its texts were masked before they were escaped. Masking it again could break its markup.
        options.say_exactly("", {"format": form, "content": "".join(pieces)})
        return
    if out and form == "csv":
        # Without it, Excel does not read the file as UTF-8.
        out.write("\ufeff".encode())
    (out or sys.stdout.buffer).writelines(piece.encode() for piece in pieces)
