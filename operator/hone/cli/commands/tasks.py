"""`hone tasks`: lists a run's tasks, worst first, or shows one whole."""

from typing import Annotated

import typer

from hone.api import operations
from hone.api.reports import Compared, TaskSelection
from hone.app.client.backend import Backend
from hone.app.client.decisions import require_executions
from hone.cli import task_view
from hone.cli.options import Options

# A table is printed this many rows at a time, since a run can have more than fit in memory.
_ROWS = 2000


async def tasks(
    options: Options,
    run: Annotated[str, typer.Argument(help="A finished run, or its Proposal.")],
    task: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show this task whole. The start of its id will do.")
    ] = None,
    failed: Annotated[
        bool,
        typer.Option("--failed", help="Only tasks with a score under 1 or missing: the scorer's or a criterion's."),
    ] = False,
    worse: Annotated[
        bool, typer.Option("--worse", help="Only tasks that the change made worse, by the scorer or a criterion.")
    ] = False,
    criterion: Annotated[
        str | None, typer.Option("--criterion", metavar="NAME", help="Only this criterion's tasks, judged by it alone.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="Only tasks with this tag, or any of several.")
    ] = None,
    opening: Annotated[
        bool, typer.Option("--open", help="Show held-back tasks too. They can then never again prove a gain.")
    ] = False,
) -> None:
    """List a run's tasks, worst first, or show one whole.

    A list gives scores, and the texts of tasks that are already seen. A task that you read becomes seen.
    """
    name = run.rpartition("/")[2]
    asked = TaskSelection(id=task, failed=failed, worse=worse, criterion=criterion, tags=tags or [], open=opening)
    async with options.backend() as backend:
        await require_executions(backend, name)
        await (_list if task is None else show_task)(backend, name, asked, options)


async def show_task(backend: Backend, run: str, asked: TaskSelection, options: Options) -> None:
    """Print the task that `asked.id` names, whole."""
    task, text = await fetch_task(backend, run, asked, options)
    options.say(text, task.dump())


async def fetch_task(backend: Backend, run: str, asked: TaskSelection, options: Options) -> tuple[Compared, str]:
    """Return the task that `asked.id` names, whole, and its text for the terminal. It says if that made it seen."""
    listing, found = await backend.call(operations.READ_TASKS, run, asked)
    (task,) = [each async for each in found]
    if listing.opened:
        options.remark("This task is now seen, so it can no longer prove that a change is better.")
    return task, task_view.whole(listing, task)


async def _list(backend: Backend, run: str, asked: TaskSelection, options: Options) -> None:
    listing, found = await backend.call(operations.READ_TASKS, run, asked)
    if options.as_json:
        await options.say_items(listing.dump(), (each.dump() async for each in found))
        return
    rows: list[Compared] = []
    async for task in found:
        if len(rows) == _ROWS:
            options.say(task_view.listed(listing, rows), None)
            rows.clear()
        rows.append(task)
    options.say(task_view.listed(listing, rows) if rows else "", None)
    options.note(task_view.summary(listing, options.command("tasks", run, "ID")))
