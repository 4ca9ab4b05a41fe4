"""Shows a person the held-back tasks of a finished run, and records that it did."""

import asyncio
import statistics
from collections import defaultdict
from collections.abc import Iterator

from hone.api import names
from hone.api.errors import Corrupt, WrongState, cut
from hone.api.masking import masked
from hone.api.reports import Answered, Compared
from hone.engine.proof import looks
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.service.queries import stored_run
from hone.measure.receipts import Receipt
from hone.ports.records import Records
from hone.ports.store import Store
from hone.tasks.task import Task
from hone.wire.canonical import Json, as_text

_CHARACTERS = 4000


async def record(run: Run, records: Records) -> None:
    """Record an opening. The first counts as one more look, since what someone has read can shape their next change."""
    if run.state.outcome in (None, "budget-exhausted") or run.state.finalist is None:
        raise WrongState(f'Run "{run.ref.name}" has not finished measuring a candidate on held-back tasks.')
    try:
        held = await looks.held_keys(run)
    except Damaged as error:
        raise Corrupt(f"{error} Restore the store from a backup, or run again.") from None
    with run.transaction(synced=True) as state:
        if not state.openings:
            run.store.looks.count(held)
        state.openings += 1
    run.wake()
    if obj := await records.get(names.RUN, run.ref.namespace, run.ref.name):
        await records.post_event(obj, "HeldBackOpened", "Its held-back tasks were opened, which wears them out.")


async def compared(namespace: str, name: str, records: Records, store: Store, runs: Runs) -> list[Compared]:
    """Open the held-back tasks of a run, or of the run that made a Proposal."""
    run = await stored_run(namespace, name, records, store, runs)
    await record(run, records)
    return await asyncio.to_thread(compare, run)


def _held_back(run: Run) -> Iterator[Task]:
    return map(Task.decode, run.store.tasks(run.manifest.holdout))


def compare(run: Run) -> list[Compared]:
    """Pair the arms' answers to each held-back task that was run. It records nothing, and is safe in a thread."""
    manifest = run.manifest
    attempts: dict[tuple[str, str], dict[int, Answered]] = defaultdict(dict)
    for receipt in run.receipts("final"):
        if receipt.repeat in manifest.repeats:
            attempts[receipt.profile, receipt.task][receipt.repeat] = _answered(receipt)
    return [
        Compared(
            id=masked(task.id),
            input=_shown(task.input) or "",
            expected=None if manifest.scorer.hidden_tests else _shown(task.expected),
            tags=[masked(tag) for tag in task.tags],
            baseline=_overall(attempts[manifest.base_digest, task.id], manifest.repeats),
            candidate=_overall(attempts[run.state.finalist or "", task.id], manifest.repeats),
        )
        for task in _held_back(run)
        if attempts[manifest.base_digest, task.id] or attempts[run.state.finalist or "", task.id]
    ]


def _answered(receipt: Receipt) -> Answered:
    failure = receipt.failure.message if receipt.failure else None
    return Answered(score=receipt.score, output=_shown(receipt.output), failure=failure)


def _overall(attempts: dict[int, Answered], repeats: range) -> Answered:
    """The mean score, with the answer of the worst repeat."""
    scores = [each.score for each in attempts.values() if each.score is not None]
    worst = min(attempts.values(), key=lambda each: each.score or 0, default=Answered())
    return worst.model_copy(update={"score": statistics.fmean(scores) if len(scores) == len(repeats) else None})


def _shown(value: Json) -> str | None:
    return None if value is None else cut(masked(as_text(value)[: 2 * _CHARACTERS]), _CHARACTERS)
