"""An open run: its sealed manifest, its state and its part of the store."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

# In Python 3.11, that of functools holds a lock for all instances, which a wait for the store must not keep.
from propcache.api import cached_property

from hone.api import names
from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import cut
from hone.api.masking import masked
from hone.api.quarantine import Quarantined, discard_command
from hone.api.reasons import Why
from hone.api.run import RunOutcome
from hone.engine.runtime.model_throttle import ModelConnection
from hone.engine.runtime.scorers import RunScorer
from hone.engine.runtime.secret_values import SecretValues
from hone.engine.runtime.settings import Settings
from hone.engine.runtime.state import Advance, AttemptCalls, CandidateRecord, RunState
from hone.measure.manifest import SCORER, Manifest
from hone.measure.receipts import CallUsage, Receipt, Step
from hone.measure.text_index import TextIndex
from hone.ports.adapters import Adapters
from hone.ports.claims import Claim
from hone.ports.clock import Clock
from hone.ports.observer import Observer
from hone.ports.records import Key
from hone.ports.store import RunRef, RunStore, Trial
from hone.profiles.checks import Policy
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.tasks.stored import StoredTasks
from hone.tasks.task import Task
from hone.wire.generator import Document
from hone.wire.sandbox import NextTurn

T = TypeVar("T")
_TASKS_AHEAD, _SHORT_TASK = 512, 8192
UNREADABLE_STATE = "The store's record of its state cannot be read."


class Damaged(Exception):
    """Something that the store should hold is missing or altered."""

    @property
    def why(self) -> Why:
        return Why("StoreDamaged", f"{self} Run again.")


def unreadable(ref: RunRef, cause: str) -> Quarantined:
    message = (
        f'Run "{ref.name}" is in quarantine. {cause} Restore the store from a backup, '
        f"or discard what is left and run again: {discard_command(ref.uid, ref.namespace)}"
    )
    return Quarantined(id=ref.uid, tenant=ref.tenant, namespace=ref.namespace, reason="unreadable", message=message)


@dataclass(frozen=True)
class Host:
    """What this process lends to each run that it opens. None of it reaches a resource or another run."""

    clock: Clock = field(default_factory=Clock)
    observer: Observer = field(default_factory=Observer)
    settings: Settings = field(default_factory=Settings)
    wake: Callable[[Key], None] = lambda key: None


class Run:
    def __init__(
        self, store: RunStore, adapters: Adapters, host: Host | None = None, claim: Claim | None = None
    ) -> None:
        """Open a stored run. One that is only read, as from a bundle, needs no host and no claim."""
        self.claim = claim
        host = host or Host()
        self.adapters, self.clock, self.observer, self.settings = adapters, host.clock, host.observer, host.settings
        self._wake = host.wake
        self.store = store
        self.ref = store.ref
        self.trials = store.trials
        self.state = self._stored_state()
        self.heard: dict[str, float] = {}
        """When each pod last spoke to this process."""
        self.ticked: float | None = None
        self.held_at: int | None = None
        """The count of executions, set while a sandbox waits for quota or a node and no work is in flight."""
        self.faulty: dict[str, float] = {}
        """Since when each lane has waited for a fault to pass."""
        self.target_seen: float | None = None
        """When the target was last found to be as it was sealed."""
        self.target_changed = False
        """Whether it is no longer, in a run that proposes nothing and so goes on."""
        self.fetching = asyncio.Lock()
        self.open_calls = 0
        """Reservations that this process will still settle."""
        self.advance: Advance | None = None
        self.connections: dict[str, ModelConnection] = {}
        self.secrets = SecretValues(self.ref.uid)
        self.writing: dict[str, tuple[int, asyncio.Task[NextTurn]]] = {}
        """The simulated user's latest message in each attempt, by its lease, with the number of turns before it."""
        self._manifests: dict[int | None, Manifest] = {}
        self._ahead: dict[int, str] = {}
        self._work: dict[object, asyncio.Task[Any]] = {}
        self._changed = asyncio.Event()

    def _stored_state(self) -> RunState:
        return RunState.model_validate_json(self.store.document("state", "") or "")

    @contextlib.contextmanager
    def transaction(self, *, synced: bool = False) -> Iterator[RunState]:
        """Change the state and the store together. Never await inside."""
        assert self.claim, "Only a task that has claimed the run may change it."
        try:
            with self.store.transaction(synced=synced):
                yield self.state
                self.store.put_document("state", "", self.state.model_dump_json())
        except BaseException:
            self.state = self._stored_state()
            raise

    def wake(self) -> None:
        """Ask the reconciler for a pass over this run."""
        self._wake(Key(names.RUN, self.ref.namespace, self.ref.name))

    def notify(self) -> None:
        """Wake the requests that wait in `changed`."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def changed(self, deadline: float) -> bool:
        """Wait for `notify`; False if the event loop's clock reaches the deadline first."""
        if self.claim and not self.claim.held():
            self.claim.confirm()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await self._changed.wait()
        return False

    def spawn(self, work: Coroutine[Any, Any, T], name: str | None = None) -> asyncio.Task[T]:
        """Start work that outlives its request and ends when the run stops. It is not begun twice under one name."""
        if name in self._work:
            work.close()
            return self._work[name]
        task = asyncio.create_task(work)
        self._work[name or task] = task
        task.add_done_callback(lambda _: self._end_work(name or task))
        return task

    def _end_work(self, key: object) -> None:
        task = self._work.pop(key)
        # Once the claim is lost, work fails at its next use of the store. That is no error for asyncio to report.
        if self.claim and not self.claim.held() and not task.cancelled():
            task.exception()

    @property
    def working(self) -> bool:
        return bool(self._work)

    def abandon(self) -> None:
        """Stop the work, and wake the requests that wait, because the claim is lost."""
        for task in self._work.values():
            task.cancel()
        self.notify()

    async def stop_work(self) -> None:
        tasks = list(self._work.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def active(self) -> bool:
        return self.state.outcome is None and not self.state.suspended

    def blob(self, digest: str, what: str) -> bytes:
        data = self.store.blob(digest)
        if data is None:
            raise Damaged(f"The store's copy of {what} is missing or altered.")
        return data

    @property
    def manifest(self) -> Manifest:
        """The sealed manifest, with the repeats that the run has chosen."""
        if (repeats := self.state.repeats) not in self._manifests:
            sealed = Manifest.model_validate_json(self.blob(self.state.manifest, "the manifest"))
            self._manifests[repeats] = sealed.with_repeats(repeats)
        return self._manifests[repeats]

    @property
    def readable_manifest(self) -> Manifest | None:
        """The sealed manifest, or None if the store's copy is damaged."""
        with contextlib.suppress(Damaged):
            return self.manifest
        return None

    def profile(self, variant: str) -> Profile:
        return Profile.decode(self.blob(self.manifest.profile_of(variant), "a profile"))

    @cached_property
    def baseline(self) -> Profile:
        return self.profile(self.manifest.base_digest)

    @cached_property
    def documents(self) -> list[Document]:
        sealed = self.manifest.documents_digest
        return json.loads(self.blob(sealed, "the documents")) if sealed else []

    @cached_property
    def scorers(self) -> dict[str, RunScorer]:
        """The scorer that decides and then each criterion, by their lanes."""
        sealed = self.manifest.scorers
        return {lane: RunScorer(lane, each, self.adapters, self.ref.name) for lane, each in sealed.items()}

    @property
    def scorer(self) -> RunScorer:
        """The scorer that decides."""
        return self.scorers[SCORER]

    def unscored(self, limit: int) -> list[Trial]:
        """Return answers that wait for a container or a judge, up to `limit` for each."""
        return [trial for lane in self.manifest.scorers for trial in self.trials.waiting(lane, limit)]

    @cached_property
    def policy(self) -> Policy:
        manifest = self.manifest
        surfaces, pinned = Surfaces(manifest.surfaces), manifest.agent.pinned_keys(manifest.target.name)
        return Policy(surfaces, manifest.gates, manifest.agent.profile, self.adapters.validators, pinned)

    @cached_property
    def training_ids(self) -> TextIndex:
        """The place of each training task among them, by its id. Ask for it in a thread."""
        return TextIndex(task.id for task in self.tasks(self.manifest.train))

    def attempt_calls(self, lease: str) -> AttemptCalls:
        if body := self.store.document("calls", lease):
            return AttemptCalls.model_validate_json(body)
        priced = all(model.price for model in self.manifest.models_for("agent"))
        return AttemptCalls(usage=CallUsage(usd="0" if priced else None))

    def task(self, number: int) -> Task:
        return Task.decode(self._ahead.get(number) or self.store.task(number))

    @contextlib.contextmanager
    def reading_ahead(self, trials: Sequence[Trial]) -> Iterator[None]:
        """Fetch the trials' tasks in one call to the store, for `task` to use. Long ones are still read one by one."""
        self._ahead = self.store.short_tasks({trial.task for trial in trials[:_TASKS_AHEAD]}, _SHORT_TASK)
        try:
            yield
        finally:
            self._ahead = {}

    def tasks(self, numbers: range | None = None) -> StoredTasks:
        return StoredTasks(self.store.tasks, numbers)

    def receipts(self, phase: Step | None = None, profile: str | None = None) -> Iterator[Receipt]:
        return map(Receipt.model_validate_json, self.store.receipts(phase, profile))

    def candidates(self) -> list[CandidateRecord]:
        return [CandidateRecord.model_validate_json(body) for body in self.store.documents("candidate")]

    def candidate(self, digest: str) -> CandidateRecord | None:
        body = self.store.document("candidate", digest)
        return CandidateRecord.model_validate_json(body) if body else None

    # These change the state, so they belong inside a transaction.

    def put_candidate(self, record: CandidateRecord) -> None:
        self.store.put_document("candidate", record.digest, record.model_dump_json())
        self.state.unpublished[record.digest] = self.state.unpublished.get(record.digest, 0) + 1

    def plan_trials(self, lane: str, phase: Step, profile: str, pairs: Iterable[tuple[int, int]]) -> None:
        self.state.planned += self.trials.add(lane, phase, profile, pairs)
        self.notify()

    def end(self, outcome: RunOutcome, why: Why) -> None:
        state = self.state
        state.outcome, state.reason, state.command = outcome, why.reason, why.command
        state.message = cut(masked(why.message), MESSAGE_LENGTH)
        self.notify()

    # These open a transaction of their own.

    def run_dry(self) -> None:
        """Note that the budget has refused a call that a trial needs, and ask the reconciler what follows."""
        with self.transaction() as state:
            state.dry = True
        self.wake()

    def interrupt(self, problem: Why) -> None:
        """Stop handing out work because of a fault that can be mended. The reconciler then ends the run, resumably."""
        with self.transaction() as state:
            state.interrupt(problem)
        self.notify()
        self.wake()

    def fail(self, problem: Why) -> None:
        """Stop handing out work. The reconciler then ends the run for good, with the first such problem."""
        with self.transaction() as state:
            if state.mendable or not state.problem:
                state.problem, state.mendable = problem, False
        self.notify()
        self.wake()
