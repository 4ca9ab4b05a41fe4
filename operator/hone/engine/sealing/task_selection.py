"""Chooses which tasks a run measures, which of them can prove a gain, and which it leaves to a search."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from hone.api.errors import BadTask, InvalidSpec, found, quote
from hone.api.run import RunSpec, SplitCounts
from hone.engine.proof.looks import History
from hone.tasks.splits import arrange, pool
from hone.tasks.task import SAFETY, Side, Task, UnsplitTask

# Of a budget that cannot pay for every unseen task, the rest is for the pilot, for retries and for the gates.
_SPENT_ON_TASKS = 0.85
CORRECTIONS = (
    "Corrections give no verdict, since a change that only trades old mistakes for new ones gains on them. If your "
    "feedback has the right answer for a fair sample of all requests, set representative: true on its source"
)


def is_pooled(spec: RunSpec, rows: Sequence[UnsplitTask]) -> bool:
    """Whether the run needs no tasks for a search, so that it can measure those of every split."""
    lone = [each.type for each in spec.generators or ()] == ["authored"] and not (spec.follows or spec.catalog)
    split = "split_percent" in spec.tasks.model_fields_set or any(row.split for row in rows)
    return not spec.searches or (lone and not split)


def select(
    spec: RunSpec, rows: Sequence[UnsplitTask], history: History, failures: Collection[str], *, closed: bool
) -> tuple[list[Task], SplitCounts]:
    """Return the run's tasks in their sealed order, and what became of the rows. If `closed`, no fault quotes an id.

    The rows at the places in `failures` can feed a search or be evaluated, and have no part in a verdict.
    """
    percent, seed, kin = spec.tasks.split_percent, spec.measurement.seed, history.kin
    if spec.tasks.only and not spec.evaluates:
        raise InvalidSpec("tasks.only is for an evaluation, since chosen tasks prove nothing. Set generators to [].")
    if not is_pooled(spec, rows):
        return _arranged(spec, rows, history, failures)
    proves = spec.searches or bool(spec.compare and spec.compare.propose)
    if failures and not (rows := [row for row in rows if spec.evaluates or row.where not in failures]):
        raise BadTask(f"tasks.sources: name a file of ordinary tasks too. {CORRECTIONS}.")
    tasks, counts = pool(rows, percent, seed, history.held_back, kin, {*history.seen, *kin.searched} if proves else ())
    if spec.tasks.only:
        tasks = _only(tasks, spec.tasks.only, closed=closed)
        counts.holdout = len(tasks)
    return _unseen(spec, tasks, counts, history) if spec.searches else (tasks, counts)


def _arranged(
    spec: RunSpec, rows: Sequence[UnsplitTask], history: History, failures: Collection[str]
) -> tuple[list[Task], SplitCounts]:
    """Split the rows for a search. A failure that repeats a held-back task, or would follow one, is left out."""
    settings = (spec.tasks.split_percent, spec.measurement.seed, history.held_back, spec.gates.max_looks, history.kin)
    ordinary = [row for row in rows if row.where not in failures]
    tasks, counts = arrange(ordinary, *settings, history.picked)
    wanted = [replace(row, split=row.split or "train") for row in rows if row.where in failures]
    placed: list[UnsplitTask] = []
    while wanted:
        held = history.kin.with_copies(task.key for task in tasks if task.split == "holdout")
        if (wanted := [row for row in wanted if row.key not in held]) == placed:
            break
        placed, (tasks, counts) = wanted, arrange([*ordinary, *wanted], *settings, history.picked)
    return tasks, counts


def _only(tasks: Sequence[Task], ids: Sequence[str], *, closed: bool) -> list[Task]:
    """Keep the tasks with these ids. As in `hone tasks`, the start of an id will do if only one has it."""
    known, wanted = dict.fromkeys(task.id for task in tasks), set()
    for given in ids:
        matches = [given] if given in known else [each for each in known if each.startswith(given)]
        if len(matches) != 1:
            fault = "several ids start with" if matches else "no task has the id"
            hint = "Give a whole id from the file." if closed else found(given, matches or known)
            raise InvalidSpec(f"tasks.only: {fault} {quote(given)}. {hint}")
        wanted.add(matches[0])
    return [task for task in tasks if task.id in wanted]


def _unseen(
    spec: RunSpec, tasks: Sequence[Task], counts: SplitCounts, history: History
) -> tuple[list[Task], SplitCounts]:
    """Hold back the unseen tasks for one authored change: all of them, or as many as the budget pays for."""
    limit, placed = spec.gates.max_looks, Counter[str]()
    sides: dict[Side, list[Task]] = {"holdout": [], "train": [], "retired": []}
    units = [list(members) for _, members in groupby(tasks, lambda task: task.unit)]
    worn = {unit[0].unit for unit in units if limit and history.look(task.key for task in unit) > limit}
    # What a search had, or what was opened all at once, was not chosen by its results, so it need not run.
    picked = history.kin.with_copies(history.picked)
    aside = {task.unit for task in tasks if task.key in picked}
    usable = [task for task in tasks if not task.seen and task.unit not in worn]
    room = _room(spec, tasks, usable, sum(task.unit in aside for task in tasks))
    for unit in units:
        side: Side = "train" if unit[0].seen else "retired" if unit[0].unit in worn else "holdout"
        placed["worn"] += len(unit) * (side == "retired")
        if side == "holdout" and unit[0].home != "holdout" and (room := room - len(unit)) < 0:
            side = "retired"
        kept = (task for task in unit if side != "retired" or SAFETY in task.tags)
        sides[side] += [replace(task, split=side, seen=task.unit in aside) for task in kept]
    sizes = {"holdout": len(sides["holdout"]), "train": len(sides["train"]), "worn": placed["worn"]}
    return [task for side in sides.values() for task in side], counts.model_copy(update=sizes)


def _room(spec: RunSpec, tasks: Sequence[Task], usable: Sequence[Task], aside: int) -> int:
    """Return how many tasks the budget pays for, beyond those that a search would hold back too."""
    each = 2 * (1 if spec.agent.deterministic else spec.measurement.repeats)
    safety = sum(SAFETY in task.tags for task in tasks)
    budget = spec.budget.executions
    # A safety task runs whatever its split, and has its first repeats set aside. A pilot takes up to eight.
    fixed = safety * (each + 6) + aside * each + 8 * spec.budget.meters_models
    if budget is None or each * len(usable) + fixed <= budget:
        return len(usable)
    return int((_SPENT_ON_TASKS * budget - fixed) / each) - sum(task.home == "holdout" for task in usable)
