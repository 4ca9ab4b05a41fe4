"""`hone export`: a Proposal in a form for use elsewhere."""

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
from hone.app.client import decisions
from hone.app.client.backend import Backend
from hone.app.files import profile_import
from hone.app.files.atomic import new_file
from hone.cli.options import Options
from hone.ports.records import OperatorUnreachable
from hone.profiles.patch import as_yaml, spoilt_by_kustomize
from hone.wire.canonical import short

if TYPE_CHECKING:
    from hone.engine.proof.bundle_write import Bundle

_OPENED = "This opened the held-back tasks, which is recorded and wears them out."
_UNMASKED = "It holds the tasks, outputs, profiles and the agent's settings, unmasked. For strangers, add --deidentify."
Format = Literal["bundle", "markdown", "html", "csv"]
_SUFFIXES: dict[str, Format] = {"md": "markdown", "markdown": "markdown", "html": "html", "htm": "html", "csv": "csv"}


async def export(
    options: Options,
    proposal: Annotated[str, typer.Argument(help="The Proposal.")],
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
        Path | None, typer.Option("--file", "-f", help="Unless given: PROPOSAL.zip for a bundle, and else stdout.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
) -> None:
    """Write a Proposal out: as a bundle of its evidence, as Markdown, HTML or CSV, or as a patch."""
    if patch and (form or deidentify):
        raise BadOption("A patch is the change itself, so --patch goes with neither --format nor --deidentify.")
    if file == Path("-"):
        raise BadOption("--file takes a path. Without it, every form but a bundle goes to stdout.")
    if file and not form:
        # Else "summary.html" would be a zip of every task, unmasked.
        form = _SUFFIXES.get(file.suffix.lower().removeprefix("."))
    async with options.backend() as backend:
        found = await decisions.named(backend, names.PROPOSAL, proposal.removeprefix("proposal/"))
        if patch:
            await _patch(backend, found, file, force, options)
        elif form is None or form == "bundle":
            await _bundle(backend, found, deidentify, file, force, options)
        else:
            with new_file(file, force=force) if file else contextlib.nullcontext() as out:
                _write(await _rendered(backend, found, form, deidentify), form, out, options)
            if form == "csv" and not deidentify:
                options.note(_OPENED)
            if file:
                options.say(f"Wrote {file}.", {"file": str(file)})


async def _patch(backend: Backend, proposal: Object, file: Path | None, force: bool, options: Options) -> None:
    name, spec = proposal["metadata"]["name"], ProposalSpec.model_validate(proposal["spec"])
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
    backend: Backend, proposal: Object, deidentify: bool, file: Path | None, force: bool, options: Options
) -> None:
    if file is None and not deidentify:
        file = Path(f"{proposal['metadata']['name']}.zip")
    with new_file(file, force=force) if file else tempfile.TemporaryFile() as out:
        async with _fetched(backend, proposal, deidentify, out) as bundle:
            said = {"proposal": bundle.name, "digest": bundle.spec.digest}
        if file is None:
            # By its own digest, which is known only now: the Proposal's would tie it to the original.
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
async def _fetched(backend: Backend, proposal: Object, deidentify: bool, out: IO[bytes]) -> AsyncIterator["Bundle"]:
    from hone.engine.proof import bundle_read
    from hone.engine.runtime.run import Damaged

    operation = operations.DEIDENTIFIED_BUNDLE if deidentify else operations.BUNDLE
    async for piece in await backend.call(operation, proposal["metadata"]["name"]):
        out.write(piece)
    with contextlib.ExitStack() as stack:
        try:
            bundle = stack.enter_context(bundle_read.opened(out, "the bundle"))
        except (BadInput, Damaged):
            # A proxy can end a broken answer as if it were whole.
            raise OperatorUnreachable("The bundle did not arrive whole. Try again.") from None
        yield bundle


async def _rendered(backend: Backend, proposal: Object, form: Format, deidentify: bool) -> Iterable[str]:
    from hone.cli import formats
    from hone.cli.summary import summarize

    name = proposal["metadata"]["name"]
    if deidentify:
        from hone.engine.service.holdout_view import compare
        from hone.ports.adapters import Adapters

        # From the deidentified bundle alone, so that no format can hold more than that does.
        with tempfile.TemporaryFile() as scratch:
            async with _fetched(backend, proposal, deidentify, scratch) as bundle:
                if form == "csv":
                    return formats.spreadsheet(compare(bundle.run(Adapters({}, {}, {}, {}))))
                summary = summarize(bundle.name, bundle.spec, None, "")
    else:
        (await backend.call(operations.VERIFY, name)).require()
        if form == "csv":
            return formats.spreadsheet(await backend.call(operations.OPEN_TASKS, name))
        spec = ProposalSpec.model_validate(proposal["spec"])
        diff = await decisions.whole_diff(backend, proposal)
        summary = summarize(name, spec, ProposalStatus.model_validate(proposal["status"]), diff)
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
