"""The runs that this process has open."""

from weakref import WeakValueDictionary

from pydantic import ValidationError

from hone.engine.runtime.run import UNREADABLE_STATE, Host, Run, unreadable
from hone.engine.runtime.waitlist import Waitlist
from hone.ports.adapters import Adapters
from hone.ports.store import Store


class Runs:
    """One Run object for each run, so that the gateway and the reconciler share one state."""

    def __init__(self, store: Store, adapters: Adapters, host: Host) -> None:
        self._store = store
        self._adapters, self._host = adapters, host
        self._open: WeakValueDictionary[str, Run] = WeakValueDictionary()
        self._active: dict[str, Run] = {}
        self.waitlist = Waitlist(lambda: [run.ref for run in self._active.values() if run.active])

    def load(self) -> None:
        for ref in self._store.runs():
            self.get(ref.uid)

    def get(self, uid: str) -> Run | None:
        """Return the open run, or None if the store lacks it or the quarantine withholds it."""
        run = self._open.get(uid)
        if run is None and (stored := self._store.open(uid)) and not self._store.quarantine.withholding(uid):
            try:
                run = self._open[uid] = Run(stored, self._adapters, self._host)
            except ValidationError:
                self._store.quarantine.revise([unreadable(stored.ref, UNREADABLE_STATE)])
        if run:
            self.track(run)
        return run

    def track(self, run: Run) -> None:
        """Update the set of active runs. Call it when a run may have started or stopped."""
        if run.active:
            self._active[run.ref.uid] = run
        else:
            self._active.pop(run.ref.uid, None)

    def forget(self, run: Run) -> None:
        # Requests that still hold the object must find it stopped.
        run.state.suspended = True
        run.notify()
        self.track(run)
        self._open.pop(run.ref.uid, None)
        self._store.drop(run.ref)

    async def stop_work(self) -> None:
        for run in list(self._open.values()):
            await run.stop_work()

    @property
    def active(self) -> int:
        return len(self._active)
