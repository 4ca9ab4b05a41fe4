"""`hone compare`: says whether a change to an agent's code or profile is better, no worse, or worse."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hone.api.errors import BadOption, NotFound
from hone.app.client import comparison_plan, one_off, project
from hone.app.client.base_manifests import Side
from hone.app.client.sides import Commit, Folders
from hone.cli import comparison_view, views
from hone.cli.arguments import DryRun, ReportFormat, RunName
from hone.cli.options import Options
from hone.ports.commands import DONE, FAILED
from hone.present.comparison import GOOD, Measured


async def compare(
    options: Options,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[BASE_DIR] [HEAD_DIR]", help="Two folders of manifests. With --base: the head's, or none."
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option("--base", metavar="GIT_REF", help="Compare the working tree with this branch or commit."),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option("--margin", help="The drop to rule out for no-worse. Unless given: 0.05, five points."),
    ] = None,
    allow: Annotated[Literal["inconclusive"] | None, typer.Option("--allow", help="Exit with 0 on this too.")] = None,
    share: Annotated[
        list[Path] | None,
        typer.Option(
            "--share", metavar="PATH", help="Treat this as no part of the change. With --base, both get yours."
        ),
    ] = None,
    run: RunName = None,
    form: ReportFormat = None,
    dry_run: DryRun = False,
) -> int:
    """Say whether a change is better, no worse, or worse. It writes no target and no Secret.

    The base's tasks, scorer, criteria and gates judge both sides. Exit status: 0 for better and no-worse; 1 for worse,
    inconclusive, a criterion or a gate that did not pass, or no result.
    """
    comparison_view.check_format(form, options, dry_run=dry_run)
    paths = folders or [Path()] * bool(base)
    if len(paths) != (1 if base else 2):
        raise BadOption(
            "Name two folders, or else --base GIT_REF and at most one. For example:", "hone compare --base main"
        )
    if not base and (absent := [each for each in paths if not each.exists()]):
        raise NotFound(f"{absent[0]} does not exist. To compare with a branch or a commit, use --base.")
    if margin is not None and not 0.001 <= margin <= 0.5:
        raise BadOption(f"--margin: {margin:g} is not from 0.001 to 0.5. For five points, give 0.05.")
    async with options.backend(create=True) as backend:
        insist = bool(options.namespace)
        given = project.read(paths[-1:], backend.namespace, insist=insist)
        written, folder = given.runs[project.choose(given, run, paths[-1].absolute())]
        head = Side(given, written["spec"], project.measured(written, folder, backend.namespace, insist=insist))

        async def plan(room: one_off.Room) -> one_off.Plan:
            sides = Commit(base, paths[0], room.folder, room.state) if base else Folders(paths[0], paths[1], room.state)
            return await comparison_plan.plan(room, sides, head, margin, share or ())

        if dry_run:
            expected, notes = await one_off.forecast(backend, options.local, head.run.obj, "compare", plan)
            return comparison_view.dry_run(expected, notes, options)
        ended = await one_off.carry_out(backend, options.local, head.run.obj, "compare", plan, options.remark)
        options = options.beside(ended, backend.namespace)
    verdicts = (*GOOD, *filter(None, [allow]))
    comparison_view.report(ended, form, options, views.result(ended, options), verdicts)
    result = Measured.of(ended)
    if result.too_few_tasks and not allow:
        options.remark(
            "With so few tasks, even an edit that changes nothing is inconclusive. Add tasks, settle on a wider "
            "--margin, or give --allow inconclusive to fail only on what is shown to be worse."
        )
    return DONE if result.accepted(verdicts) else FAILED
