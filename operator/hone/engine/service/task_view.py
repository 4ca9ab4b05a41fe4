"""Shows a person the tasks that they pick from a run, and records those that they thereby see."""

import asyncio
import heapq
import shlex
import struct
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from hone.api import names
from hone.api.errors import BadOption, NotFound, Unsafe, WrongState, count, found, quote
from hone.api.reports import COMPARED, Compared, TaskListing, TaskSelection
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.run import Run
from hone.engine.service import holdout_view, seen, task_results
from hone.engine.service.task_results import Result, Results
from hone.io.spill import in_order
from hone.measure.arrays import total
from hone.ports.records import Records
from hone.tasks.task import Seen
from hone.wire import limits

_LISTED_CHARACTERS = 200
_MARKS_AT_ONCE = 2000


async def read(run: Run, asked: TaskSelection, records: Records) -> tuple[TaskListing, Iterator[Compared]]:
    """Return the selected tasks, worst first. Any refusal, and the record of what is seen, precede the first."""
    if run.state.outcome is None:
        raise WrongState(f'Run "{run.ref.name}" has not finished. To see how it stands:', f"hone show {run.ref.name}")
    candidate = run.state.finalist or _best_candidate(run)
    with holdout_view.undamaged():
        ran = await in_thread(run, Results, run, candidate, asked.criterion)
        closed = await seen.unseen(run)
    select = partial(_selected, candidate=candidate) if asked.id is None else _named
    places = await asyncio.to_thread(select, run, ran.all, asked)
    chosen = ran.at(places)
    numbers = await asyncio.to_thread(np.fromiter, (each.number for each in chosen), np.int32)
    opens = closed.flags[numbers] & (asked.open or asked.id is not None)
    if opened := ran.at(np.asarray(places)[opens].data):
        _refuse_to_open(run, opened, asked)
        await _record(run, opened, ran.all, candidate, records)
        closed.flags[numbers] = False
    listing = TaskListing(
        run=run.ref.name,
        candidate=candidate and (COMPARED if run.manifest.compares else names.child_name(run.ref.name, candidate)),
        criterion=asked.criterion,
        ran=len(ran.all),
        listed=len(chosen),
        unseen=total(closed.flags[numbers]),
        opened=len(opened),
    )
    if asked.id is not None:
        task, screen = run.task(chosen[0].number), seen.screen(run, closed)
        # Escapes can make a value that is not text longer than its limit.
        return listing, iter(
            [await asyncio.to_thread(task_results.whole, run, chosen[0], task, screen, 8 * limits.MIB)]
        )
    readable = (each for each in chosen if not closed.flags[each.number])
    answers = await in_thread(run, task_results.Answers, run, ran, readable, _LISTED_CHARACTERS)
    tasks = ((each, None if closed.flags[each.number] else run.task(each.number)) for each in chosen)
    return listing, (task_results.compared(run, *each, answers, _LISTED_CHARACTERS) for each in tasks)


def _best_candidate(run: Run) -> str | None:
    """Stand in for the finalist of a search that found none, with the candidate that came nearest on validation."""
    scores = {each.digest: score for each in run.candidates() if (score := each.status.measurements.validation)}
    return max(scores, key=lambda digest: (scores[digest].tasks, scores[digest].delta), default=None)


def _selected(run: Run, ran: Sequence[Result], asked: TaskSelection, candidate: str | None) -> Sequence[int]:
    """Return the places of the results that were asked for, worst first."""
    if asked.worse and candidate is None:
        raise BadOption(f'Run "{run.ref.name}" measured no change, so no task got worse. Try --failed.')
    wanted = {tag.casefold() for tag in asked.tags}
    known = {tag.casefold() for each in (ran if wanted else ()) for tag in each.tags}
    if missing := wanted - known:
        raise NotFound(f"No task that was run has the tag {quote(min(missing))}. {found(min(missing), sorted(known))}")
    _check_criterion(run, ran, asked.criterion)

    def judges(result: Result) -> list[str]:
        return [asked.criterion] if asked.criterion else ["", *result.criteria]

    def worst_first(result: Result) -> bytes:
        names = judges(result)
        scores = [-1 if (score := result.score(name)) is None else score for name in names]
        figures = min(0, *map(result.delta, names)), min(scores), scores[0], result.delta(names[0])
        return b"".join(map(_ordered, figures)) + result.id.encode() + b"\0"

    chosen = (
        worst_first(each) + place.to_bytes(4)
        for place, each in enumerate(ran)
        if (asked.criterion is None or asked.criterion in each.criteria)
        and (not asked.failed or any(each.score(name) != 1 for name in judges(each)))
        and (not asked.worse or any(each.delta(name) < 0 for name in judges(each)))
        and (not wanted or any(tag.casefold() in wanted for tag in each.tags))
    )
    return array("i", (int.from_bytes(each[-4:]) for each in in_order(chosen)))


def _ordered(figure: float) -> bytes:
    """Spell a number in bytes that sort as it does."""
    spelt = struct.pack(">d", abs(figure))
    return b"\1" + spelt if figure >= 0 else b"\0" + bytes(255 - each for each in spelt)


def _check_criterion(run: Run, ran: Sequence[Result], name: str | None) -> None:
    if name is None:
        return
    known = {each.spec.name for each in run.manifest.criteria} | {each for result in ran for each in result.criteria}
    if name not in known:
        others = found(name, sorted(known)) if known else "It has none, so leave out --criterion."
        raise NotFound(f'Run "{run.ref.name}" has no criterion {quote(name)}. {others}')


def _named(run: Run, ran: Sequence[Result], asked: TaskSelection) -> Sequence[int]:
    wanted = asked.id or ""
    if asked.failed or asked.worse or asked.tags or asked.criterion is not None:
        raise BadOption(
            "--failed, --worse, --criterion and --tag choose the tasks of a list. Leave them out, or leave out the id."
        )
    matches = array("i", (place for place, each in enumerate(ran) if each.id.startswith(wanted)))
    matches = array("i", (place for place in matches if ran[place].id == wanted)) or matches
    if not matches or not wanted:
        missing = f'Run "{run.ref.name}" ran no task whose id starts with {quote(wanted)}.'
        raise NotFound(f"{missing} To list those that it ran:", f"hone tasks {run.ref.name}")
    if len(matches) > 1:
        some = ", ".join(map(quote, heapq.nsmallest(5, (ran[place].id for place in matches))))
        raise BadOption(f"{len(matches):,} ids start with {quote(wanted)}, such as {some}. Give more of the id.")
    return matches


def _refuse_to_open(run: Run, opened: Sequence[Result], asked: TaskSelection) -> None:
    name, state = run.ref.name, run.state
    # An evaluation has no verdict to steer.
    if (state.resumable or state.outcome == "budget-exhausted") and not run.manifest.evaluates:
        raise WrongState(
            f'Run "{name}" can still go on, and whoever read its unseen tasks could choose whether it does. '
            "Let it finish first. To see how:",
            f"hone show {name}",
        )
    if not asked.open and opened[0].held_back:
        wanted = asked.id or ""
        raise Unsafe(
            f"Task {quote(opened[0].id)} is held back. Once you have read it, it can never again prove that a change "
            "is better, so later runs have one task fewer to prove a gain with. To open it all the same:",
            shlex.join(
                ["hone", "tasks", name, *(["--open", "--", wanted] if wanted[0] == "-" else [wanted, "--open"])]
            ),
        )


async def _record(
    run: Run, opened: Sequence[Result], ran: Sequence[Result], candidate: str | None, records: Records
) -> None:
    """Mark the tasks as seen, with how each went."""
    marks = await asyncio.to_thread(_marks, run, opened, ran, candidate)
    # The run's state is left alone, since another command may be at work in the same folder.
    with run.store.transaction(synced=True):
        while batch := list(islice(marks, _MARKS_AT_ONCE)):
            # Of tasks that share a key, the first has the lowest score, and is the one that is recorded.
            run.store.looks.see(dict(reversed(batch)))
    if held := await asyncio.to_thread(sum, (each.held_back for each in opened)):
        await holdout_view.announce(run, records, f"A person opened {count(held, 'held-back task')}, now seen.")


def _marks(
    run: Run, opened: Sequence[Result], ran: Sequence[Result], candidate: str | None
) -> Iterator[tuple[str, Seen]]:
    """Return each task's key with its mark, the lowest score first. A missing score counts as 0, as in a verdict."""
    won, lost = (sum(max(0.0, sign * each.delta()) for each in ran) for sign in (1, -1))
    base, luck = run.manifest.base_digest, min(1.0, won / lost) if lost else 1.0

    def mark(each: Result) -> tuple[str, Seen]:
        return each.key, Seen(
            picked=True,
            base=base if each.candidate else "",
            variant=(each.candidate and candidate) or base,
            score=each.score() or 0.0,
            luck=luck,
            share=max(0.0, -each.delta()) / (lost or 1),
        )

    order = np.fromiter((-(each.score() or 0) for each in opened), np.float64).argsort(kind="stable")[::-1]
    return (mark(opened[place]) for place in order.data)
