"""Shows a person all the held-back tasks of a finished run at once, and records that it did."""

import bisect
import contextlib
from collections.abc import AsyncIterator, Iterator

from hone.api import names
from hone.api.errors import Corrupt, WrongState
from hone.api.reports import Compared
from hone.engine.proof import looks
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.service import task_results
from hone.engine.service.queries import stored_run
from hone.engine.service.threaded import from_thread
from hone.ports.records import Records
from hone.ports.store import Store
from hone.tasks.keys import Keys
from hone.tasks.task import Seen

_CHARACTERS = 4000


@contextlib.contextmanager
def undamaged() -> Iterator[None]:
    """Turn damage to the store into a refusal."""
    try:
        yield
    except Damaged as error:
        raise Corrupt(f"{error} Restore the store from a backup, or run again.") from None


def was_measured(run: Run) -> bool:
    """Whether the run got as far as its held-back tasks."""
    return run.state.finalist is not None or (run.manifest.pooled and run.state.done > 0)


async def record(run: Run, records: Records) -> None:
    """Record an opening, which makes the tasks seen.

    A search may still use them, but at the price of one more look, since what someone has read can shape their next
    change. Runs that take no look of their own pay that once for each task, however many of them are exported.
    """
    with undamaged():
        if run.state.outcome in (None, "budget-exhausted"):
            raise WrongState(f'Run "{run.ref.name}" has not finished measuring on held-back tasks.')
        held = await looks.held_keys(run)
        tasks = run.tasks(run.manifest.holdout)
        keys = await in_thread(run, Keys, (task.key for task in tasks))
        at_home = () if run.manifest.proves else (task.key for task in tasks if task.home == "holdout")
        worn = await in_thread(run, Keys, at_home)
    with run.transaction(synced=True) as state:
        if run.manifest.proves and not state.openings:
            looks.take(run, held)
        for batch in worn.batches():
            seen = run.store.looks.seen(batch)
            run.store.looks.count([key for key in batch if key not in seen])
        for batch in keys.batches():
            run.store.looks.see(dict.fromkeys(batch, Seen(picked=False)))
        state.openings += 1
    run.wake()
    await announce(run, records, "Its held-back tasks were opened, which wears them out.")


async def announce(run: Run, records: Records, message: str) -> None:
    if obj := await records.get(names.RUN, run.ref.namespace, run.ref.name):
        await records.post_event(obj, "HeldBackOpened", message)


async def compared(namespace: str, name: str, records: Records, store: Store, runs: Runs) -> AsyncIterator[Compared]:
    """Open the held-back tasks of a run, or of the run that made a Proposal. If none ran, nothing is opened."""
    run = await stored_run(namespace, name, records, store, runs)
    with undamaged():
        if run.state.outcome not in (None, "budget-exhausted") and not was_measured(run):
            return from_thread(())
    await record(run, records)
    return from_thread(await in_thread(run, compare, run))


def compare(run: Run) -> Iterator[Compared]:
    """Pair the arms' answers to each held-back task that was run. It records nothing, and is safe in a thread."""
    ran, numbers = task_results.Results(run, run.state.finalist), run.manifest.holdout
    held = ran.all[: bisect.bisect_left(ran.all, numbers.stop, key=lambda each: each.number)]
    answers, tasks = task_results.Answers(run, ran, held, _CHARACTERS), enumerate(run.tasks(numbers))
    paired = ((each, next(task for number, task in tasks if number == each.number)) for each in held)
    return (task_results.compared(run, *each, answers, _CHARACTERS) for each in paired)
