"""Turns changes into keys, and each key into one pass of its reconciler."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import AbstractAsyncContextManager

from hone.api import canary, names
from hone.api.names import Object
from hone.engine.world import World
from hone.ports.claims import Elsewhere
from hone.ports.records import Conflict, Deposed, Key, fenced
from hone.ports.store import Unavailable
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
_UNCLAIMED_SECONDS = 1.0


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
        self._leading: Callable[[], bool] | None = (lambda: True) if world.claims.standing else None
        """While this replica leads: whether it still does. The leader reconciles everything but runs."""
        self._mine: dict[Key, bool] = {}
        """Whether each run fell to this replica, when it last looked."""
        self._led: set[Key] = set()
        self.queue = Queue(self._reconcile, give_up_after)
        world.wake = self.queue.add
        world.runs.load()

    async def aclose(self) -> None:
        await self.queue.close()

    def notice(self, obj: Object, *, deleted: bool = False) -> None:
        key, meta = Key.of(obj), obj["metadata"]
        if key.kind == names.PROPOSAL and deleted:
            # Its run may be another replica's than the leader's.
            self.queue.add(Key(names.RUN, key.namespace, obj["spec"]["sealed"]["run"]))
        if key.kind == names.RUN and self._world.claims.elsewhere(key):
            self._world.runs.waitlist.note(key, None if deleted else obj)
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
        elif (
            key.kind in (names.PROPOSAL, names.ACTIVATION) and not deleted and key not in self._led and is_finished(obj)
        ):
            self.queue.defer(key)
        elif key.kind in _RECONCILERS or key.kind == names.CONFIG_MAP:
            self._generations.pop(key, None)
            if key.kind != names.CONFIG_MAP or not names.label(obj, names.BACKUP_OF):
                self.queue.add(key)
        elif key.kind != names.CANDIDATE and (owner := names.label(obj, names.RUN_NAME)):
            self.queue.add(Key(names.RUN, key.namespace, owner))

    @contextlib.contextmanager
    def leading(self, held: Callable[[], bool]) -> Iterator[None]:
        """Reconcile Proposals, Activations and schedules too, for one term. A resync then finds them."""
        self._leading = held
        self._history = History()
        self._world.observer.leads(True)
        try:
            yield
        finally:
            self._leading = None
            self._world.observer.leads(False)
            for key in self._led:
                self._world.observer.saw(key, None)
            self._led.clear()

    def moved(self, keys: Collection[Key] | None) -> None:
        """Look at runs that may have changed hands, or with None at all of them. The claimed ones come first."""
        claims = self._world.claims
        claimed = {key for key in claims.claimed() if key.kind == names.RUN}
        for key in {*claimed, *self._mine} if keys is None else self._mine.keys() & keys:
            mine = not claims.elsewhere(key)
            if mine and key in claimed:
                self.queue.add(key)
            elif mine != self._mine.get(key, False):
                self.queue.defer(key)

    async def resync(self, known: Iterable[Key] = ()) -> None:
        """Queue everything that is not known to be finished, since a watch can miss a change or a deletion."""
        world = self._world
        stored = []
        # Reverts need no store.
        with contextlib.suppress(Unavailable):
            held = {each.id for each in world.store.quarantine.entries() if each.reason != "changed-base"}
            stored = [ref for ref in world.store.runs() if not held & {ref.uid, ref.tenant}]
        deferred = {*known, *self._history.known(), *(Key(names.RUN, ref.namespace, ref.name) for ref in stored)}
        urgent, listed = [], set(world.claims.claimed())
        waited = set(world.runs.waitlist)
        for kind in (names.ACTIVATION, names.PROPOSAL, names.RUN, names.SCHEDULE):
            for obj in await world.records.find(kind, None):
                key = Key.of(obj)
                deferred.discard(key)
                listed.add(key)
                if not is_finished(obj):
                    urgent.append(key)
                    if kind == names.RUN:
                        # All before the first pass, so that a restart gives no place out of turn.
                        world.runs.waitlist.note(key, obj)
                elif not self._history.rests(obj):
                    deferred.add(key)
        # Another replica's run has no pass here, which would notice that it has gone.
        for key in waited.difference(urgent):
            world.runs.waitlist.note(key, None)
        self._mine = {key: mine for key, mine in self._mine.items() if mine or key in listed or key in deferred}
        for key in urgent:
            self.queue.add(key)
        for key in sorted(deferred):
            self.queue.defer(key)

    async def _reconcile(self, key: Key) -> Next:
        if key.kind == names.RUN and not self._runs:
            return None
        if key.kind == names.SCHEDULE and self._schedules is not None and key not in self._schedules:
            return None
        if key.kind == names.RUN:
            return await self._reconcile_run(key)
        if not (held := self._leading):
            return None
        self._led.add(key)
        with fenced(held):
            return await self._measured(key)

    async def _reconcile_run(self, key: Key) -> Next:
        world = self._world
        # `moved` wakes the run again when it falls to this replica, or when the store is back.
        with contextlib.suppress(Elsewhere, Unavailable, Deposed):
            if not world.claims.elsewhere(key):
                self._mine[key] = True
                return await self._measured(key)
        self._mine[key] = False
        self._history.read(key, None)
        if world.claims.elsewhere(key):
            world.observer.saw(key, None)
            return None
        return _UNCLAIMED_SECONDS if world.claims.sound() else None

    async def _measured(self, key: Key) -> Next:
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
        return "sealing" if obj and self._world.runs.find(obj["metadata"]["uid"]) is None else "running"

    async def _pass(self, key: Key, obj: Object | None) -> Next:
        world = self._world
        world.observer.saw(key, obj)
        # A target that changes can make a Proposal stale, or an Activation drifted.
        for dependent in self._history.read(key, obj):
            self.queue.defer(dependent)
        if key.kind == names.CONFIG_MAP:
            return None
        delay = await _RECONCILERS[key.kind](key, obj, world)
        if obj is None:
            self._mine.pop(key, None)
            self._led.discard(key)
        # A release from quarantine changes no resource.
        with contextlib.suppress(Unavailable):
            if obj and delay is None and not world.store.quarantine.withholding(obj["metadata"]["uid"]):
                self._history.rested(obj)
        return delay
