"""Reads a run's tasks from its sources, and checks them against its scorer."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence

from hone.api.errors import BadInput, BadTask, InvalidSpec, Malformed, PastLimit, Unsafe, quote
from hone.api.run import RunSpec
from hone.api.tasks import Columns, Split
from hone.engine.sealing.inputs import Inputs, Loaded
from hone.engine.sealing.scorers import Scorers
from hone.observe.corrections import holds_secret
from hone.tasks import tree_leaks
from hone.tasks.columns import Row
from hone.tasks.drafts import Check, Further, column_names, drafts
from hone.tasks.packed import Room
from hone.tasks.rows import NoInputColumn
from hone.tasks.task import Task, UnsplitTask
from hone.wire import limits


def read(inputs: Inputs, spec: RunSpec, scorers: Scorers) -> Iterator[UnsplitTask]:
    columns, total, room = spec.tasks.columns, 0, Room()
    check = scorers.check
    hidden = spec.scorer.hidden_tests
    if columns.tests and not hidden:
        raise InvalidSpec("tasks.columns.tests: nothing would run them. Set scorer.container.hiddenTests.")
    if hidden and spec.agent.http:
        raise InvalidSpec("scorer.container.hiddenTests: a server has no folder for each task. Remove agent.http.")
    simulated = any("user" in model.roles for model in spec.models)
    if columns.state and not spec.agent.stateful:
        raise InvalidSpec("tasks.columns.state: nothing would get it. Give a sidecar a resetPath.")
    further = Further(bool(hidden), simulated, bool(spec.agent.stateful), scorers.expecting)
    unfilled = {each.criterion: each.column for each in scorers.expecting}
    named = inputs.trees.named if inputs.trees else None

    def tasks_of(each: Loaded) -> Iterator[UnsplitTask]:
        with _unquoted(each, column_names(columns, further)[0]):
            rows = each.rows(column_names(columns, further), room)
            if each.source.feedback:
                yield from _corrected(rows, each.source.split, check, further)
            else:
                yield from drafts(rows, each.name, columns, each.source.split, check, further=further, named=named)

    for each in inputs.sources:
        for draft in tasks_of(each):
            if draft.workspace and spec.agent.http:
                raise InvalidSpec(
                    f"{draft.where} has a workspace, but a server has no folder for one. Remove agent.http."
                )
            if (total := total + 1) > limits.TASKS:
                raise PastLimit(
                    f"{draft.where} is past the limit of {limits.TASKS:,} tasks a run. Use a sample of them."
                )
            if draft.is_simulated and not simulated:
                raise InvalidSpec(f"{draft.where} has a simulated user. Add user to the roles of an entry in models.")
            for name in draft.criteria:
                unfilled.pop(name, None)
            yield draft
    if not total:
        raise BadTask(
            "tasks.sources: the target has no public feedback yet with an input and a corrected answer that the "
            "scorer can use. Name a file of tasks too, or add some:",
            f"hone feedback add {spec.target.config_map_ref.name} --input TEXT --corrected TEXT",
        )
    for name, column in unfilled.items():
        raise InvalidSpec(
            f"The criterion {quote(name)} would apply to no task, since none has the column "
            f"{quote(column or columns.expected or 'expected')} filled. Name the right one in its column."
        )


@contextlib.contextmanager
def _unquoted(source: Loaded, first_column: str) -> Iterator[None]:
    """Keep only the place of a fault in a closed source. Its message may quote any cell that the author chooses."""
    try:
        yield
    except (BadTask, Malformed, Unsafe) as error:
        if not source.closed:
            raise
        place = re.match(rf"{re.escape(source.name)} (?:line|row) \d+", error.message)
        if isinstance(error, NoInputColumn):
            cause = f"has no column {quote(first_column)}. Name the right one in tasks.columns"
        elif isinstance(error, BadTask):
            cause = "lacks a column, or has a value that the run cannot use. Check tasks.columns and the scorer"
        else:
            cause = "is damaged, or is not in a format that Hone reads"
        raise BadInput(
            f"{place[0] if place else source.name} {cause}. A remote file is never quoted: to see the whole message, "
            "name a copy of it with `file` in a dry run.",
            reason=error.reason,
        ) from None


def _corrected(
    rows: Iterable[Row], split: Split | None, check: Check | None, further: Further
) -> Iterator[UnsplitTask]:
    """Make tasks of corrections, without those that hold a secret or that a scorer cannot use.

    Anyone may have written one, so it must not stop every later run, nor be quoted to an author who may not read it.
    """
    for row in rows:
        with contextlib.suppress(BadTask):
            made = drafts([row], row.where, Columns(), split, check, further=further)
            yield from (task for task in made if not holds_secret(task.expected))


def unusable_corrections(inputs: Inputs, rows: Iterable[UnsplitTask]) -> int:
    """Count the corrected inputs that gave no task."""
    return len(inputs.corrected.difference(row.where for row in rows)) if inputs.corrected else 0


def known_failures(inputs: Inputs) -> set[str]:
    """Return the places of the rows that are there because the agent failed them. Any change may gain on those."""
    return {row.where for each in inputs.sources if not each.source.representative for row in each.corrections}


def refuse_leaks(inputs: Inputs, tasks: Sequence[Task]) -> None:
    """Refuse a search that could read a held-back task's answer in the workspace of a task that it may run."""
    if not inputs.trees:
        return
    # Many tasks can name one folder, and the first of them stands for all.
    held: dict[tuple[str, str], str] = {}
    searched: dict[str, str] = {}
    for task in tasks:
        if task.split == "holdout" and isinstance(task.workspace, str) and isinstance(task.tests, str):
            held.setdefault((task.workspace, task.tests), task.id)
        elif task.split in ("train", "validation") and isinstance(task.workspace, str):
            searched.setdefault(task.workspace, task.id)
    by_id = {name: pair for pair, name in held.items()}, {name: tree for tree, name in searched.items()}
    for leak in tree_leaks.among(inputs.trees, *by_id):
        one, other = f"the task {quote(leak.open)}", f"the held-back task {quote(leak.held)}"
        if inputs.closed:
            one, other = "a task", "a held-back task"
        raise Unsafe(
            f"The workspace of {one} has, in {quote(leak.path)}, the tests or the solution of "
            f"{other}, so a search could read that task's answer. Give the split holdout "
            "to every commit that is later than a held-back one, or remove one of the two tasks."
        )
