"""Shows a person the tasks that they pick from a run, and records those that they thereby see."""

import asyncio
import shlex
from collections.abc import Iterator, Sequence

from hone.api import names
from hone.api.errors import BadOption, NotFound, Unsafe, WrongState, count, found, quote
from hone.api.reports import COMPARED, Compared, TaskListing, TaskSelection
from hone.engine.runtime.run import Run
from hone.engine.service import holdout_view, seen, task_results
from hone.engine.service.task_results import Result
from hone.ports.records import Records
from hone.tasks.task import Seen
from hone.wire import limits

_LISTED_CHARACTERS = 200


async def read(run: Run, asked: TaskSelection, records: Records) -> tuple[TaskListing, Iterator[Compared]]:
    """Return the selected tasks, worst first. Any refusal, and the record of what is seen, precede the first."""
    if run.state.outcome is None:
        raise WrongState(f'Run "{run.ref.name}" has not finished. To see how it stands:', f"hone show {run.ref.name}")
    candidate = run.state.finalist or _best_candidate(run)
    with holdout_view.undamaged():
        ran = await asyncio.to_thread(task_results.results, run, candidate, asked.criterion)
        closed = await seen.unseen(run)
    chosen = _selected(run, ran, asked, candidate) if asked.id is None else [_named(run, ran, asked)]
    opened = [each for each in chosen if each.id in closed] if asked.open or asked.id is not None else []
    if opened:
        _refuse_to_open(run, opened, asked)
        await _record(run, opened, ran, candidate, records)
        closed -= {each.id for each in opened}
    listing = TaskListing(
        run=run.ref.name,
        candidate=candidate and (COMPARED if run.manifest.compares else names.child_name(run.ref.name, candidate)),
        criterion=asked.criterion,
        ran=len(ran),
        listed=len(chosen),
        unseen=sum(each.id in closed for each in chosen),
        opened=len(opened),
    )
    if asked.id is not None:
        task, screen = run.task(chosen[0].number), seen.screen(run, closed)
        # Escapes can make a value that is not text longer than its limit.
        return listing, iter(
            [await asyncio.to_thread(task_results.whole, run, chosen[0], task, screen, 8 * limits.MIB)]
        )
    readable = (each for each in chosen if each.id not in closed)
    answers = await asyncio.to_thread(task_results.worst_answers, run, readable, _LISTED_CHARACTERS)
    tasks = ((each, None if each.id in closed else run.task(each.number)) for each in chosen)
    return listing, (task_results.compared(run, *each, answers, _LISTED_CHARACTERS) for each in tasks)


def _best_candidate(run: Run) -> str | None:
    """Stand in for the finalist of a search that found none, with the candidate that came nearest on validation."""
    scores = {each.digest: score for each in run.candidates() if (score := each.status.measurements.validation)}
    return max(scores, key=lambda digest: (scores[digest].tasks, scores[digest].delta), default=None)


def _selected(run: Run, ran: Sequence[Result], asked: TaskSelection, candidate: str | None) -> list[Result]:
    if asked.worse and candidate is None:
        raise BadOption(f'Run "{run.ref.name}" measured no change, so no task got worse. Try --failed.')
    known, wanted = {tag.casefold() for each in ran for tag in each.tags}, {tag.casefold() for tag in asked.tags}
    if missing := wanted - known:
        raise NotFound(f"No task that was run has the tag {quote(min(missing))}. {found(min(missing), sorted(known))}")
    _check_criterion(run, ran, asked.criterion)

    def judges(result: Result) -> list[str]:
        return [asked.criterion] if asked.criterion else ["", *result.criteria]

    def worst_first(result: Result) -> tuple[float, float, float, float, str]:
        names = judges(result)
        scores = [-1 if (score := result.score(name)) is None else score for name in names]
        return min(0, *map(result.delta, names)), min(scores), scores[0], result.delta(names[0]), result.id

    chosen = [
        each
        for each in ran
        if (asked.criterion is None or asked.criterion in each.criteria)
        and (not asked.failed or any(each.score(name) != 1 for name in judges(each)))
        and (not asked.worse or any(each.delta(name) < 0 for name in judges(each)))
        and (not wanted or any(tag.casefold() in wanted for tag in each.tags))
    ]
    return sorted(chosen, key=worst_first)


def _check_criterion(run: Run, ran: Sequence[Result], name: str | None) -> None:
    if name is None:
        return
    known = {each.spec.name for each in run.manifest.criteria}.union(*(each.criteria for each in ran))
    if name not in known:
        others = found(name, sorted(known)) if known else "It has none, so leave out --criterion."
        raise NotFound(f'Run "{run.ref.name}" has no criterion {quote(name)}. {others}')


def _named(run: Run, ran: Sequence[Result], asked: TaskSelection) -> Result:
    wanted = asked.id or ""
    if asked.failed or asked.worse or asked.tags or asked.criterion is not None:
        raise BadOption(
            "--failed, --worse, --criterion and --tag choose the tasks of a list. Leave them out, or leave out the id."
        )
    matches = [each for each in ran if each.id == wanted] or [each for each in ran if each.id.startswith(wanted)]
    if not matches or not wanted:
        missing = f'Run "{run.ref.name}" ran no task whose id starts with {quote(wanted)}.'
        raise NotFound(f"{missing} To list those that it ran:", f"hone tasks {run.ref.name}")
    if len(matches) > 1:
        some = ", ".join(map(quote, sorted(each.id for each in matches)[:5]))
        raise BadOption(f"{len(matches):,} ids start with {quote(wanted)}, such as {some}. Give more of the id.")
    return matches[0]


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
    """Mark the tasks as seen, with how each went. A missing score counts as 0, as it does in a verdict."""
    won, lost = (sum(max(0.0, sign * each.delta()) for each in ran) for sign in (1, -1))
    base, luck = run.manifest.base_digest, min(1.0, won / lost) if lost else 1.0
    # Of tasks that share a key, the lowest score comes last, and so is the one that is recorded.
    marks = {
        each.key: Seen(
            picked=True,
            base=base if each.candidate else "",
            variant=(each.candidate and candidate) or base,
            score=each.score() or 0.0,
            luck=luck,
            share=max(0.0, -each.delta()) / (lost or 1),
        )
        for each in sorted(opened, key=lambda each: -(each.score() or 0))
    }
    # The run's state is left alone, since another command may be at work in the same folder.
    with run.store.transaction(synced=True):
        run.store.looks.see(marks)
    if held := sum(each.held_back for each in opened):
        await holdout_view.announce(run, records, f"A person opened {count(held, 'held-back task')}, now seen.")
