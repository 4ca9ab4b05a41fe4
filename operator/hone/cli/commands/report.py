"""`hone report`: whether a run's problem is worth filing, and a draft of the issue. It sends nothing anywhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from hone.api import names, operations
from hone.api.issue_report import Consultation, Opinion
from hone.api.names import Object
from hone.api.run import RunStatus
from hone.app.client.backend import Backend
from hone.app.client.decisions import lookup, named
from hone.app.files.atomic import new_file
from hone.cli.options import Options
from hone.cli.terminal import one_line, row
from hone.engine.service import issue_draft, issue_triage
from hone.engine.service.issue_triage import RunFacts
from hone.ports.records import Unreachable


async def report(
    options: Options,
    run: Annotated[str, typer.Argument(help="The run.")],
    feedback: Annotated[
        list[str] | None,
        typer.Option("--feedback", metavar="ID", help="Cite public feedback on its target. Private is refused."),
    ] = None,
    ask_model: Annotated[
        bool, typer.Option("--ask-model", help="Also ask the run's own model, within the run's budget.")
    ] = False,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="Unless given: RUN-report.md.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
) -> None:
    """Say who likely owns a run's problem, and write a redacted draft of an issue. Nothing is submitted."""
    cite = feedback or []
    async with options.backend() as backend:
        obj = await named(backend, names.RUN, run.removeprefix("run/"))
        name = obj["metadata"]["name"]
        case, file = await _case(backend, obj, cite, options), file or Path(f"{name}-report.md")
        with new_file(file, force=force) as out:
            opinion = await backend.call(operations.CONSULT, name, Consultation(feedback=cite)) if ask_model else None
            out.write(issue_draft.written(case, opinion, local=backend.local).encode())
    signs = issue_triage.signs(case)
    first, missing = signs[0], [each.replace("RUN", name) for each in issue_triage.missing(case, signs)]
    lines = [row("Problem", f"{first.title}."), row("Owner", f"Likely: {issue_draft.OWNERS[first.owner]}.")]
    lines.append(row("File it?", f"{issue_draft.WORTH[first.worth].capitalize()}."))
    lines += [row("Also", f"{each.title}.") for each in signs[1:]]
    lines += [row("Missing", options.with_flags("\n".join(missing), ["hone show", "hone verify"]))]
    lines += [row("Model", _said(opinion))] if opinion else []
    value = {"file": str(file), "problem": first.title, "owner": first.owner, "worthFiling": first.worth}
    options.say(
        "\n".join([*lines, "", f"Wrote {file}. Nothing was submitted: read it, and file it yourself if you wish."]),
        value | {"missing": missing} | ({"model": opinion.dump()} if opinion else {}),
    )


async def _case(backend: Backend, run: Object, cite: Sequence[str], options: Options) -> RunFacts:
    spec, status = issue_draft.spec_of(run), RunStatus.model_validate(run["status"])
    said = issue_draft.cited(await backend.call(operations.FEEDBACK, issue_draft.target_of(spec)), cite) if cite else []
    verification = None
    if status.proposal and await lookup(backend, names.PROPOSAL, status.proposal):
        try:
            verification = await backend.call(operations.VERIFY, status.proposal)
        except Unreachable as error:
            # That may be the very problem.
            options.warn(f"its Proposal was not verified. {error}")
    return RunFacts(spec, status, verification, said)


def _said(opinion: Opinion) -> str:
    if opinion.unavailable:
        return f"Unavailable. {one_line(opinion.unavailable)}"
    return f"Owner: {opinion.owner}. File it: {opinion.worth_filing}. {one_line(opinion.reason or '')}"
