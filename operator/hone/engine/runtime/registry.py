"""The runs that this process has open, and its claims on them."""

import asyncio
import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from pydantic import ValidationError

from hone.api import names
from hone.engine.runtime.run import UNREADABLE_STATE, Host, Run, unreadable
from hone.engine.runtime.waitlist import Waitlist
from hone.io import strands
from hone.ports.adapters import Adapters
from hone.ports.claims import Claim, Claims, Elsewhere
from hone.ports.records import Key, fenced
from hone.ports.store import RunRef, Store, Unavailable


@dataclass
class _Holding:
    """What this process has of the runs of one name: the present one, and deleted ones that are still stored."""

    key: Key
    strand: strands.Strand = field(default_factory=strands.Strand)
    claim: Claim | None = None
    users: int = 0
    active: dict[str, Run] = field(default_factory=dict)
    placed: bool | None = None
    admitted: asyncio.Task[Any] | None = None
    """The task that has taken a place for a run that is not active yet."""


_holding: ContextVar[_Holding | None] = ContextVar("holding", default=None)


def _key(ref: RunRef) -> Key:
    return Key(names.RUN, ref.namespace, ref.name)


class Runs:
    """One Run object for each claimed run, so that the gateway and the reconciler share one state."""

    def __init__(self, store: Store, adapters: Adapters, host: Host, claims: Claims | None = None) -> None:
        self._store, self._claims = store, claims or Claims()
        self._adapters, self._host, self.clock = adapters, host, host.clock
        self._open: WeakValueDictionary[str, Run] = WeakValueDictionary()
        self._holdings: dict[Key, _Holding] = {}
        self.waitlist = Waitlist(self._claims.places)

    @property
    def secret(self) -> bytes:
        return self._store.secret

    def load(self) -> None:
        """Count the active runs, if this process has them all. Replicas count them in the store."""
        for ref in self._store.runs() if self._claims.standing else ():
            self.get(ref.uid)

    def find(self, uid: str) -> RunRef | None:
        stored = self._open.get(uid) or self._store.open(uid)
        return stored.ref if stored else None

    @contextlib.contextmanager
    def claimed(self, namespace: str, name: str, *, out_of_turn: bool = False) -> Iterator[None]:
        """Let this task, and those that it starts, change the runs of this name. Raises Elsewhere or Unavailable.

        The claim is kept afterwards for as long as one of them is active.
        """
        key = Key(names.RUN, namespace, name)
        if key not in self._holdings and not out_of_turn and (address := self._claims.elsewhere(key)):
            raise Elsewhere(key, address)
        holding = self._holding(key)
        holding.users += 1
        token = _holding.set(holding)
        try:
            with strands.joined(holding.strand):
                claim = self._secure(holding, out_of_turn=out_of_turn)
                try:
                    with fenced(claim.held):
                        yield
                except Exception:
                    self._tidy(holding, claim)
                    raise
                self._tidy(holding, claim)
        finally:
            _holding.reset(token)
            holding.users -= 1
            self._discard_if_idle(holding)

    def _holding(self, key: Key) -> _Holding:
        if key not in self._holdings:
            self._holdings[key] = _Holding(key, claim=self._claims.standing)
        return self._holdings[key]

    def _discard_if_idle(self, holding: _Holding) -> None:
        if not (holding.users or holding.active or holding.placed) and holding.claim is self._claims.standing:
            self._holdings.pop(holding.key, None)

    def _secure(self, holding: _Holding, *, out_of_turn: bool) -> Claim:
        if holding.claim and holding.claim.held():
            return holding.claim
        self._let_go(holding)
        claim = holding.claim = self._claims.take(holding.key, out_of_turn=out_of_turn)
        # Whether they need a place is known only once all are open.
        for ref in self._store.runs(holding.key.namespace, holding.key.name):
            self.get(ref.uid)
        return claim

    def _tidy(self, holding: _Holding, claim: Claim) -> None:
        if not claim.held():
            # What was worked out may rest on a state that is out of date, or that was never committed.
            raise Unavailable(f'This replica has lost its claim on run "{holding.key.name}".')
        holding.active = {uid: run for uid, run in holding.active.items() if run.active}
        if holding.admitted and (holding.admitted is asyncio.current_task() or holding.admitted.done()):
            holding.admitted = None
        with fenced(claim.held):
            if not (holding.active or holding.admitted):
                self._place(holding, taken=False)
                if holding.users == 1 and claim is not self._claims.standing and not self._is_working(claim):
                    self._let_go(holding)
                    claim.release()

    def _is_working(self, claim: Claim) -> bool:
        return any(run.claim is claim and run.working for run in self._open.values())

    def _place(self, holding: _Holding, *, taken: bool) -> None:
        if holding.placed != taken and holding.claim:
            self._claims.place(holding.key, holding.claim, taken=taken)
            holding.placed = taken

    def _let_go(self, holding: _Holding) -> None:
        """Drop what was read under a claim, as a kill would."""
        for uid, run in list(self._open.items()):
            if run.claim is holding.claim:
                del self._open[uid]
                run.abandon()
        holding.claim, holding.active, holding.placed, holding.admitted = None, {}, None, None

    def shed(self) -> None:
        """Stop the work on runs whose claims are lost."""
        for holding in list(self._holdings.values()):
            if holding.claim and not holding.claim.held():
                self._let_go(holding)
                self._discard_if_idle(holding)

    @property
    def claim(self) -> Claim | None:
        """The claim that this task works under."""
        return self._claims.standing or ((holding := _holding.get()) and holding.claim) or None

    def _claim_on(self, ref: RunRef) -> Claim | None:
        holding = _holding.get()
        return self.claim if self._claims.standing or (holding and holding.key == _key(ref)) else None

    def get(self, uid: str) -> Run | None:
        """Return the run, or None if the store lacks it or the quarantine withholds it.

        Unless this task has claimed it, it is a copy as of now, whose state cannot be changed.
        """
        run = self._open.get(uid)
        if run is None or run.claim is not self._claim_on(run.ref):
            run = self._read(uid)
        if run and run.claim:
            self.track(run)
        return run

    def _read(self, uid: str) -> Run | None:
        stored = self._store.open(uid)
        if stored is None or self._store.quarantine.withholding(uid):
            return None
        claim = self._claim_on(stored.ref)
        try:
            run = Run(stored.under(claim) if claim else stored, self._adapters, self._host, claim)
        except ValidationError:
            self._store.quarantine.revise([unreadable(stored.ref, UNREADABLE_STATE)])
            return None
        if claim:
            self._open[uid] = run
        return run

    def track(self, run: Run) -> None:
        """Update the set of active runs. Call it when a run may have started or stopped."""
        holding = self._holdings.get(key := _key(run.ref))
        if run.active and run.claim and run.claim.held():
            holding = self._holding(key)
            holding.active[run.ref.uid] = run
            self._place(holding, taken=True)
        elif holding and holding.active.get(run.ref.uid) is run:
            del holding.active[run.ref.uid]
            if not (holding.active or holding.admitted):
                self._place(holding, taken=False)
                self._discard_if_idle(holding)

    def admit(self, namespace: str, name: str) -> str | None:
        """Take a place for a claimed run that is about to start, or return why it must wait."""
        holding = self._holding(Key(names.RUN, namespace, name))
        with self._claims.admitting():
            if not (crowded := self.waitlist.crowded(namespace, name)):
                holding.admitted = asyncio.current_task()
                self._place(holding, taken=True)
        return crowded

    def forget(self, run: Run) -> None:
        # Requests that still hold the object must find it stopped.
        run.state.suspended = True
        run.notify()
        self.track(run)
        self._store.drop(run.ref, run.claim)
        self._open.pop(run.ref.uid, None)

    async def stop_work(self) -> None:
        for run in list(self._open.values()):
            await run.stop_work()

    @property
    def active(self) -> int:
        """How many active runs this process works on."""
        return sum(len(holding.active) for holding in self._holdings.values())
