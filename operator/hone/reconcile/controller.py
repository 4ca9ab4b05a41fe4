"""Turns changes into keys, and each key into one pass of its reconciler."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import AbstractAsyncContextManager

from hone.api import canary, names
from hone.api.names import Object
from hone.engine.world import World
from hone.ports.records import Conflict, Key
from hone.reconcile import activation, proposal, run, schedule
from hone.reconcile.concurrency import Turns, Work
from hone.reconcile.finished_index import History, is_finished
from hone.reconcile.queue import Next, Queue

_RECONCILERS: dict[str, Callable[[Key, Object | None, World], Awaitable[Next]]] = {
    names.RUN: run.reconcile,
    names.PROPOSAL: proposal.reconcile,
    names.ACTIVATION: activation.reconcile,
    names.SCHEDULE: schedule.reconcile,
}
_READS_AT_ONCE = 4


class Controller:
    def __init__(
        self,
        world: World,
        give_up_after: int | None = None,
        *,
        runs: bool = True,
        schedules: Collection[Key] | None = None,
        deciding: Callable[[], AbstractAsyncContextManager[None]] = contextlib.nullcontext,
    ) -> None:
        """Set up the queue. The options are for processes that share their records, as --local ones do.

        Without `runs`, it leaves runs alone, and with `schedules` it tends only those. `deciding` is held around each
        pass of a Proposal or an Activation.
        """
        self._world, self._runs, self._schedules, self._deciding = world, runs, schedules, deciding
        self._turns = Turns()
        self._reads: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_READS_AT_ONCE))
        self._generations: dict[Key, tuple[str, int]] = {}
        self._history = History()
        self.queue = Queue(self._reconcile, give_up_after)
        world.wake = self.queue.add
        world.runs.load()

    def notice(self, obj: Object, *, deleted: bool = False) -> None:
        key, meta = Key.of(obj), obj["metadata"]
        if key.kind == names.RUN and (parent := names.label(obj, names.SCHEDULE_NAME)):
            ended = deleted or meta.get("deletionTimestamp") or obj.get("status", {}).get("outcome")
            if ended:
                self.queue.add(Key(names.SCHEDULE, key.namespace, parent))
        # A watch begins by listing everything.
        if not deleted and (self._history.rests(obj) or (self.queue.is_deferred(key) and is_finished(obj))):
            return
        if key.kind == names.RUN and not deleted and not meta.get("deletionTimestamp"):
            # An active run's status changes with every task, so answering its own writes would never rest.
            seen, self._generations[key] = self._generations.get(key), (meta["uid"], meta["generation"])
            if seen != self._generations[key] or obj.get("status", {}).get("outcome"):
                self.queue.add(key)
                if replayed := obj["spec"].get("replays"):
                    self.queue.add(Key(names.ACTIVATION, key.namespace, replayed))
        elif key.kind in _RECONCILERS or key.kind == names.CONFIG_MAP:
            self._generations.pop(key, None)
            if key.kind != names.CONFIG_MAP or not names.label(obj, names.BACKUP_OF):
                self.queue.add(key)
        elif key.kind != names.CANDIDATE and (owner := names.label(obj, names.RUN_NAME)):
            self.queue.add(Key(names.RUN, key.namespace, owner))

    async def resync(self, known: Iterable[Key] = ()) -> None:
        """Queue everything that is not known to be finished, since a watch can miss a change or a deletion."""
        world = self._world
        stored = (ref for ref in world.store.runs() if not world.store.quarantine.withholding(ref.uid))
        deferred = {*known, *self._history.known(), *(Key(names.RUN, ref.namespace, ref.name) for ref in stored)}
        urgent = []
        for kind in (names.ACTIVATION, names.PROPOSAL, names.RUN, names.SCHEDULE):
            for obj in await world.records.find(kind, None):
                key = Key.of(obj)
                deferred.discard(key)
                if not is_finished(obj):
                    urgent.append(key)
                    if kind == names.RUN:
                        # All before the first pass, so that a restart gives no place out of turn.
                        world.runs.waitlist.note(key, obj)
                elif not self._history.rests(obj):
                    deferred.add(key)
        for key in urgent:
            self.queue.add(key)
        for key in sorted(deferred):
            self.queue.defer(key)

    async def _reconcile(self, key: Key) -> Next:
        if key.kind == names.RUN and not self._runs:
            return None
        if key.kind == names.SCHEDULE and self._schedules is not None and key not in self._schedules:
            return None
        world = self._world
        started, failure = world.clock.monotonic(), None
        try:
            deciding = key.kind in (names.PROPOSAL, names.ACTIVATION)
            async with self._deciding() if deciding else contextlib.nullcontext(), self._turn(key) as obj:
                started = world.clock.monotonic()
                return await self._pass(key, obj)
        except Exception as error:
            failure = None if isinstance(error, Conflict) else error
            raise
        finally:
            world.observer.reconciled(key, world.clock.monotonic() - started, failure)

    @contextlib.asynccontextmanager
    async def _turn(self, key: Key) -> AsyncIterator[Object | None]:
        """Yields the object, freshly read, once the kind of work that it needs has a turn free."""
        async with self._reads[key.kind]:
            obj = await self._world.records.get(*key)
        work = self._work_for(key, obj)
        if waits := self._turns.are_taken(work):
            # Thousands may wait, and each would be out of date by its turn.
            obj = None
        async with self._turns.take(work):
            yield await self._world.records.get(*key) if waits else obj

    def _work_for(self, key: Key, obj: Object | None) -> Work:
        if key.kind == names.ACTIVATION:
            # A canary waits on Prometheus, which no revert may wait behind.
            watching = obj and ("outcome" in obj.get("status", {}) or canary.is_running(obj))
            return "following" if watching else "writing"
        if key.kind != names.RUN:
            # A schedule reads its sources, which no review may wait behind.
            return "scheduling" if key.kind == names.SCHEDULE else "reviewing"
        # Runs are sealed one at a time, so those that wait for that must not take the turns of those under way.
        return "sealing" if obj and self._world.runs.get(obj["metadata"]["uid"]) is None else "running"

    async def _pass(self, key: Key, obj: Object | None) -> Next:
        world = self._world
        world.observer.saw(key, obj)
        # A target that changes can make a Proposal stale, or an Activation drifted.
        for dependent in self._history.read(key, obj):
            self.queue.defer(dependent)
        if key.kind == names.CONFIG_MAP:
            return None
        delay = await _RECONCILERS[key.kind](key, obj, world)
        # A release from quarantine changes no resource.
        if obj and delay is None and not world.store.quarantine.withholding(obj["metadata"]["uid"]):
            self._history.rested(obj)
        return delay
