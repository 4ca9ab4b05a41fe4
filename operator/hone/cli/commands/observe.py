"""`hone observe`: reads traces and feedback, and prints a trace summary. It needs no cluster, and changes nothing."""

import contextlib
import functools
import gc
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer
import yaml

from hone.api import operations
from hone.api.errors import AlreadyExists, BadOption, Malformed, count
from hone.api.names import Object
from hone.app import adapters
from hone.app.files import traces
from hone.cli import observe_view
from hone.cli.options import Options
from hone.cli.terminal import one_line
from hone.metering import prices
from hone.metering.usage import Tokens
from hone.observe import feedback
from hone.observe.observation import observe as summarize
from hone.observe.task_export import Harvest
from hone.wire import limits

# The tasks of a session repeat its messages, so the file is written in parts.
_WRITERS: dict[str, Callable[[list[Object]], Iterable[str]]] = {
    ".jsonl": lambda tasks: (json.dumps(task, ensure_ascii=False) + "\n" for task in tasks),
    ".json": lambda tasks: itertools.chain(json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(tasks), "\n"),
    ".yaml": lambda tasks: (
        yaml.safe_dump(part, allow_unicode=True, sort_keys=False) for part in [[each] for each in tasks] or [[]]
    ),
}
_WRITERS |= {".ndjson": _WRITERS[".jsonl"], ".yml": _WRITERS[".yaml"]}


async def observe(
    options: Options,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH…", help="Traces: files, folders or archives; - reads stdin.", show_default=False),
    ] = None,
    target: Annotated[
        str | None, typer.Option("--target", metavar="CONFIGMAP", help="Also read this target's public feedback.")
    ] = None,
    estimate_cost: Annotated[bool, typer.Option("--estimate-cost", help="Add an estimate from list prices.")] = False,
    tasks_out: Annotated[
        Path | None, typer.Option("--tasks-out", metavar="FILE", help="Write failures and corrections as tasks.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file of tasks.")] = False,
) -> None:
    """Say what went wrong in an agent's traces, how often, and which surface to try."""
    if not paths and not target:
        raise BadOption("Name the traces, as in: hone observe ~/.claude/projects")
    files, events = traces.files(paths or []), []
    if tasks_out:
        _check_destination(tasks_out, paths or [], force=force)
    if target:
        async with options.backend() as backend:
            events = await backend.call(operations.FEEDBACK, target.rpartition("/")[2])
    with _seldom_collected(), contextlib.closing(Harvest()) as harvest:
        report = summarize(
            traces.opened(files),
            adapters.trace_formats(),
            feedback.public(events),
            pricing=_list_price if estimate_cost else None,
            listener=harvest.note if tasks_out else None,
            on_request=harvest.asked if tasks_out else None,
        )
        tasks = harvest.tasks()
    if report.skipped and not report.files and not report.corrupt:
        what = one_line(report.skipped[0]) if len(report.skipped) == 1 else f"None of the {len(report.skipped):,} files"
        raise Malformed(
            f"{what} is {'not ' if len(report.skipped) == 1 else ''}a trace. Hone reads the JSON Lines of Claude Code "
            "and Codex, OTLP JSON, and Opsle's records."
            + "".join(f" It does not understand {one_line(each, 1024)}." for each in list(report.not_understood)[:3])
        )
    options.say(observe_view.render(report), report.model_dump(mode="json"))
    if tasks_out:
        options.note(_write(tasks, harvest, tasks_out))


@contextlib.contextmanager
def _seldom_collected() -> Iterator[None]:
    """Run the garbage collector less often. Rows hold no cycles, and looking for some takes much of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


_price_of = functools.cache(lambda model: prices.lookup(model, ""))


def _list_price(model: str, tokens: Tokens) -> Decimal | None:
    return prices.cost(price, tokens) if model and (price := _price_of(model)) else None


def _check_destination(path: Path, read: list[Path], *, force: bool) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BadOption(f"--tasks-out: {path} must end in .jsonl, .json or .yaml.")
    if path.is_dir() or not path.parent.is_dir():
        raise BadOption(f"--tasks-out: {path} cannot be written. Name a file in a folder that exists.")
    if path.resolve() in (each.resolve() for each in read):
        raise BadOption(f"--tasks-out: {path} is one of the traces. Name another file.")
    if path.exists() and not force:
        raise AlreadyExists(
            f"--tasks-out: {path} exists, and may hold answers that you added. Name another, or use --force."
        )


def _write(tasks: list[Object], harvest: Harvest, path: Path) -> str:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(_WRITERS[path.suffix.lower()](tasks))
    notes = [f"Wrote {count(len(tasks), 'task')} to {path}."]
    if conversations := sum("turns" in task for task in tasks):
        notes.append(f"Conversations, with turns in place of an input: {conversations:,}.")
    if harvest.shortened:
        limit = f"the limit of {limits.TURNS} turns or 1 MiB"
        notes.append(f"Without their first turns, which passed {limit}: {len(harvest.shortened):,}.")
    if unanswered := sum("expected" not in task for task in tasks):
        notes.append(f"Without an expected answer: {unanswered:,}. Add those, or score with a judge or a container.")
    if harvest.without_request:
        notes.append(f"{count(harvest.without_request, 'failure')} gave no task, since the request is not recorded.")
    return " ".join(notes)
