"""Chooses which tasks a run measures, which of them can prove a gain, and which it leaves to a search."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from hone.api.errors import HINTS, BadTask, InvalidSpec, found, quote
from hone.api.run import RunSpec, SplitCounts
from hone.engine.proof.looks import History
from hone.io.spill import TextSet
from hone.tasks.grouping import Mask, any_of, most_of, numbers_of
from hone.tasks.placement import Placement
from hone.tasks.splits import arrange, pool
from hone.tasks.task_table import HOLDOUT, RETIRED, TRAIN, TaskTable

# Of a budget that cannot pay for every unseen task, the rest is for the pilot, for retries and for the gates.
_SPENT_ON_TASKS = 0.85
CORRECTIONS = (
    "Corrections give no verdict, since a change that only trades old mistakes for new ones gains on them. If your "
    "feedback has the right answer for a fair sample of all requests, set representative: true on its source"
)


def is_pooled(spec: RunSpec, rows: TaskTable) -> bool:
    """Whether the run needs no tasks for a search, so that it can measure those of every split."""
    lone = [each.type for each in spec.generators or ()] == ["authored"] and not (spec.follows or spec.catalog)
    split = "split_percent" in spec.tasks.model_fields_set or rows.names_split.any()
    return not spec.searches or (lone and not split)


def select(
    spec: RunSpec, rows: TaskTable, history: History, failures: Collection[str], *, closed: bool
) -> tuple[Placement, SplitCounts]:
    """Return the run's tasks in their sealed order, and what became of the rows. If `closed`, no fault quotes an id.

    The rows at the places in `failures` can feed a search or be evaluated, and have no part in a verdict.
    """
    percent, seed, kin = spec.tasks.split_percent, spec.measurement.seed, history.kin
    if spec.tasks.only and not spec.evaluates:
        raise InvalidSpec("tasks.only is for an evaluation, since chosen tasks prove nothing. Set generators to [].")
    if not is_pooled(spec, rows):
        return _arranged(spec, rows, history, rows.from_places(failures))
    proves = spec.searches or bool(spec.compare and spec.compare.propose)
    if failures and not spec.evaluates and not (rows := rows.only(~rows.from_places(failures))):
        raise BadTask(f"tasks.sources: name a file of ordinary tasks too. {CORRECTIONS}.")
    tasks, counts = pool(rows, percent, seed, history.held_back, kin, (history.seen | kin.searched) & proves)
    if spec.tasks.only:
        tasks = _only(tasks, spec.tasks.only, closed=closed)
        counts.holdout = len(tasks)
    return _unseen(spec, tasks, counts, history) if spec.searches else (tasks, counts)


def _arranged(spec: RunSpec, rows: TaskTable, history: History, failed: Mask) -> tuple[Placement, SplitCounts]:
    """Split the rows for a search. A failure that repeats a held-back task, or would follow one, is left out."""
    kin, picked = history.kin, history.kin.keys.mask(history.picked)
    settings = (spec.tasks.split_percent, spec.measurement.seed, history.held_back, spec.gates.max_looks, kin, picked)
    tasks, counts = arrange(rows.only(~failed), *settings)
    wanted, placed = failed, np.zeros(len(rows), bool)
    while wanted.any():
        held = kin.with_copies(kin.among(tasks.key[tasks.side == HOLDOUT]))
        if np.array_equal(wanted := wanted & ~held[kin.of(rows)], placed):
            break
        placed, more = wanted, rows.naming(TRAIN, failed & ~rows.names_split).only(~failed | wanted)
        del tasks
        tasks, counts = arrange(more, *settings)
    return tasks, counts


def _only(tasks: Placement, ids: Sequence[str], *, closed: bool) -> Placement:
    """Keep the tasks with these ids. As in `hone tasks`, the start of an id will do if only one has it."""
    starting: dict[str, dict[str, int]] = {given: {} for given in ids}
    lengths, wanted = {len(given) for given in ids}, np.zeros(len(tasks), bool)
    for number, task in enumerate(tasks.tasks()):
        for start in starting.keys() & {task.id[:length] for length in lengths}:
            if start == task.id or len(starting[start]) < HINTS:
                starting[start][task.id] = number
    for given, matches in starting.items():
        if given not in matches and len(matches) != 1:
            fault = "several ids start with" if matches else "no task has the id"
            known = matches or (task.id for task in islice(tasks.tasks(), HINTS))
            hint = "Give a whole id from the file." if closed else found(given, known)
            raise InvalidSpec(f"tasks.only: {fault} {quote(given)}. {hint}")
        wanted[matches.get(given, next(iter(matches.values())))] = True
    return tasks.only(wanted)


def _unseen(spec: RunSpec, tasks: Placement, counts: SplitCounts, history: History) -> tuple[Placement, SplitCounts]:
    """Hold back the unseen tasks for one authored change: all of them, or as many as the budget pays for."""
    kin, unit = history.kin, tasks.unit
    spent = history.looks >= (spec.gates.max_looks or np.inf)
    worn = any_of(unit, kin.with_copies(spent)[tasks.key]) & ~tasks.seen
    # What a search had, or what was opened all at once, was not chosen by its results, so it need not run.
    aside = any_of(unit, kin.with_copies(kin.keys.mask(history.picked))[tasks.key])
    usable = ~tasks.seen & ~worn
    further = usable & (tasks.home != HOLDOUT)
    paid = most_of(unit, np.cumsum(further, dtype=np.int32)) <= _room(spec, tasks, usable, int(aside.sum()))
    side = np.full(len(tasks), HOLDOUT, np.int8)
    side[tasks.seen], side[worn | (further & ~paid)] = TRAIN, RETIRED
    kept = numbers_of((side != RETIRED) | tasks.safety)
    sizes = {"holdout": side == HOLDOUT, "train": side == TRAIN, "worn": worn}
    counts = counts.model_copy(update={name: int(each.sum()) for name, each in sizes.items()})
    return tasks.only(kept[np.argsort(side[kept], kind="stable")], side=side, seen=aside), counts


def _room(spec: RunSpec, tasks: Placement, usable: Mask, aside: int) -> int:
    """Return how many tasks the budget pays for, beyond those that a search would hold back too."""
    each = 2 * (1 if spec.agent.deterministic else spec.measurement.repeats)
    budget = spec.budget.executions
    # A safety task runs whatever its split, and has its first repeats set aside. A pilot takes up to eight.
    fixed = int(tasks.safety.sum()) * (each + 6) + aside * each + 8 * spec.budget.meters_models
    if budget is None or each * int(usable.sum()) + fixed <= budget:
        return len(tasks)
    return int((_SPENT_ON_TASKS * budget - fixed) / each) - int((usable & (tasks.home == HOLDOUT)).sum())


def check_protected_tags(spec: RunSpec, rows: TaskTable, *, closed: bool) -> None:
    def tags() -> Iterator[str]:
        return (tag for row in rows.at(numbers_of(rows.tagged)) for tag in row.tags)

    for tag in spec.gates.protected_tags:
        if tag.casefold() not in tags():
            hint = "Check tasks.columns.tags." if closed else found(tag, islice(TextSet(tags()), HINTS))
            raise InvalidSpec(f"gates.protectedTags: no task is tagged {quote(tag)}. {hint}")
