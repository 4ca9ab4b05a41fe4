"""Store: what Hone remembers. Calls are synchronous, are safe in any thread, and may raise Unavailable.

In the operator, a call that has to wait suspends its task, and only tasks on other strands run meanwhile.
"""

from collections.abc import AsyncIterable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from hone.api.base import TargetRef
from hone.api.feedback import FeedbackEvent, Recorded
from hone.api.quarantine import Quarantined
from hone.api.yardstick import Kept, YardstickEntry
from hone.measure.receipts import Step
from hone.ports.claims import Claim
from hone.tasks.task import Input, Seen

TRIES = 5
"""How often a trial may meet a fault that is not the agent's, in one lane, before it is left without a score."""


class Unavailable(Exception):
    """The store's database cannot be reached for now. Whether a write that was under way took effect is not known."""


class RunRef(NamedTuple):
    tenant: str
    uid: str
    namespace: str
    name: str


@dataclass(slots=True)
class Trial:
    """One task, repeat and profile to measure. It may take several attempts."""

    id: int
    phase: Step
    profile: str
    task: int
    repeat: int
    lane: str
    pod: str | None
    attempt: int
    faults: int
    answer: str | None
    """The receipt that awaits a score from a container or a judge."""
    done: int

    @property
    def lease(self) -> str:
        """The name of its present attempt."""
        return f"{self.id}.{self.attempt}"


class Trials(Protocol):
    def add(self, lane: str, phase: Step, profile: str, pairs: Iterable[tuple[int, int]]) -> int:
        """Add (task, repeat) pairs, and say how many were new."""

    def count(self, phase: Step, profile: str) -> int: ...

    def known(self, phase: Step, profile: str, tasks: Collection[int]) -> set[tuple[int, int]]:
        """Return the (task, repeat) pairs that have been added for these tasks, of which there are a few hundred."""

    def waiting(self, lane: str, limit: int) -> list[Trial]:
        """Return the lane's open trials that no pod holds, oldest first."""

    def unstarted(self, phase: Step, profile: str) -> Iterator[Trial]:
        """Yield the open trials that have had no attempt, oldest first. They are read a page at a time."""

    def leased(self, pod: str | None = None) -> list[Trial]: ...

    def any_open(self, phase: Step | None = None, profile: str | None = None) -> bool: ...

    def save(self, trials: Iterable[Trial]) -> None: ...

    def cancel(self) -> int:
        """Close every open trial, and say how many there were."""


class RunStore(Protocol):
    """The stored data of one run. `tasks` and `receipts` stream what is committed."""

    @property
    def ref(self) -> RunRef: ...

    @property
    def trials(self) -> Trials: ...

    @property
    def baselines(self) -> "Baselines": ...

    @property
    def looks(self) -> "Looks": ...

    @property
    def secret(self) -> bytes:
        """The store's secret, which signs what the run's sandboxes are given."""

    def under(self, claim: Claim) -> "RunStore":
        """Return the same run, to which nothing can be written once the claim is lost."""

    def room(self) -> int:
        """Bytes that the run's tenant may still store."""

    def transaction(self, *, synced: bool = False) -> AbstractContextManager[None]:
        """Make the writes inside atomic. A commit survives the process's death; a synced one, the machine's too."""

    def put_document(self, kind: str, key: str, body: str) -> None: ...

    def document(self, kind: str, key: str) -> str | None: ...

    def delete_document(self, kind: str, key: str) -> None: ...

    def documents(self, kind: str) -> list[str]:
        """Return the documents of a kind, in the order in which they were first put."""

    def put_blob(self, data: bytes) -> str: ...

    def blob(self, digest: str) -> bytes | None:
        """Return the blob, or None if it is absent or no longer has that digest."""

    def blob_path(self, digest: str) -> Path | None:
        """Return the file of a blob that is too large to read whole. The caller checks what it reads."""

    def task(self, number: int) -> str: ...

    def short_tasks(self, numbers: Collection[int], longest: int) -> dict[int, str]:
        """Return, by number, those of a few hundred tasks that have at most so many characters."""

    def tasks(self, numbers: range | None = None) -> Iterator[str]: ...

    def add_receipts(self, receipts: Iterable[tuple[Trial, str]]) -> None: ...

    def receipts(self, phase: Step | None = None, profile: str | None = None) -> Iterator[str]:
        """Yield the receipts in the order in which they were recorded."""


class Looks(Protocol):
    """One tenant's looks at held-back tasks, by the tasks' keys. They outlast the runs that took them.

    A transaction that reads or writes them has them to itself until it ends.
    """

    def counted(self, keys: Collection[str], target_uid: str) -> dict[str, int]:
        """Return, for each key that has ever had a look, how many count for that target, which may be 0."""

    def count(self, keys: Collection[str], free: Collection[str] = ()) -> None:
        """Count a look at the keys. It holds them back from later searches, except those that are `free`."""

    def free(self, keys: Collection[str]) -> set[str]:
        """Return the keys that have had looks, none of which held them back."""

    def see(self, tasks: Mapping[str, Seen]) -> None:
        """Remember, by key, that a person has seen these tasks. The first time that one was picked is what stays."""

    def seen(self, keys: Collection[str]) -> dict[str, Seen]: ...

    def note_baseline(self, profile: str) -> None:
        """Note that a profile serves as a baseline, so that what was read of its evaluations was of no draft."""

    def searched(self, keys: Collection[str]) -> set[str]:
        """Return the keys that have been a training or validation task."""

    def compare(self, base: str, candidate: str, sample: Collection[str]) -> None:
        """Remember that two profiles were compared without a look, on tasks of which `sample` names some keys."""

    def compared(self) -> Iterator[tuple[tuple[str, str], list[str]]]:
        """Yield each pair that was so compared, with its sample, the earliest first. An evaluation's two are alike."""

    def settle(self, keys: Collection[str], target_uid: str) -> None:
        """Stop counting the looks made so far at these tasks, for that target."""

    def suspect(self, keys: Collection[str], target_uid: str) -> None:
        """Remember safety tasks on which a change to that target was not shown to be safe."""

    def suspects(self, target_uid: str) -> set[str]: ...

    def inputs(self) -> Iterator[Input]:
        """Yield the inputs of every run that the tenant has had. It reads what is committed, and is thread-safe."""


class FeedbackLog(Protocol):
    """An append-only log of feedback. `public` and `private` read what is committed, and are thread-safe."""

    def append(self, tenant: str, event: FeedbackEvent) -> Recorded:
        """Record an event durably, once. Refuses a known id with other content, or the retraction of an unknown one."""

    def public(self, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
        """Yield public events and retractions in order, for every UID that had the name. Ids are unique per UID."""

    def private(self, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
        """Yield private feedback as `public` does. Use it only to list it to someone who may read it."""


class Yardsticks(Protocol):
    """An append-only history of each target's yardsticks."""

    def append(self, tenant: str, entry: YardstickEntry) -> Kept:
        """Record an entry durably, once. An older decision is kept as late; any other must follow the current one."""

    def history(self, tenant: str, target: TargetRef) -> list[YardstickEntry]:
        """Return the target's entries in the order in which they were recorded."""

    def current(self, tenant: str, target: TargetRef) -> YardstickEntry | None: ...

    def find(self, tenant: str, target: TargetRef, entry_id: str) -> YardstickEntry | None: ...


class Quarantine(Protocol):
    def entries(self) -> list[Quarantined]:
        """Return everything that is quarantined, oldest first."""

    def withholding(self, run_uid: str) -> Quarantined | None:
        """Return the entry, the run's own or its tenant's, that keeps the run from being opened or dropped."""

    def revise(self, put: Collection[Quarantined] = (), release: Collection[str] = ()) -> None:
        """Put and release entries, durably and atomically. An entry that is put again keeps its time."""


class Notification(NamedTuple):
    """A notification. Where it goes is not stored, since that is a secret."""

    id: str
    tenant: str
    namespace: str
    body: str
    created: float
    attempts: int = 0


class Outbox(Protocol):
    """The durable queue of notifications to send. Times are seconds since the epoch."""

    def add(self, notification: Notification) -> None:
        """Queue a notification durably, unless its id is known. Past the tenant's limit, its oldest is closed."""

    def due(self, now: float) -> list[Notification]:
        """Return each tenant's oldest notification that is due."""

    def postpone(self, notification: Notification, due: float) -> None:
        """Count one more failed attempt, and set when the notification is due again."""

    def close(self, notification: Notification, forget_before: float) -> None:
        """Mark a notification as sent or given up, and forget the ids of closed ones from before `forget_before`."""


class Baselines(Protocol):
    """One tenant's cache of receipts. Times are seconds since the epoch; what is older than `since` has expired."""

    def holds(self, environment: str, since: float) -> bool: ...

    def get(self, environment: str, key: str, since: float) -> str | None: ...

    def put(self, environment: str, results: Mapping[str, str], now: float, since: float) -> None:
        """Cache the results. Past the tenant's limit, its oldest are evicted."""


class Store(Protocol):
    @property
    def quarantine(self) -> Quarantine: ...

    @property
    def feedback(self) -> FeedbackLog: ...

    @property
    def yardsticks(self) -> Yardsticks: ...

    @property
    def outbox(self) -> Outbox: ...

    @property
    def secret(self) -> bytes:
        """The key that signs the credentials of lanes."""

    def check(self) -> None:
        """Raise Unavailable unless the store answers."""

    def create(
        self,
        ref: RunRef,
        tasks: Iterable[str],
        blobs: Sequence[bytes],
        state: str,
        inputs: Iterable[Input] = (),
        documents: Mapping[str, str] | None = None,
        claim: Claim | None = None,
    ) -> RunStore:
        """Create a run, which appears once it is whole. `state` becomes the document ("state", "").

        `documents` are others, by kind. The iterables are read lazily. A large run takes long, so call it in a thread.
        """

    def open(self, uid: str) -> RunStore | None: ...

    def runs(self, namespace: str | None = None, name: str | None = None) -> list[RunRef]: ...

    def drop(self, ref: RunRef, claim: Claim | None = None) -> None:
        """Forget the run. Its looks stay counted, and its inputs known."""

    def drop_partial(self, namespace: str | None = None, name: str | None = None, claim: Claim | None = None) -> None:
        """Remove what a kill left of runs that were being created or dropped. No one may be creating one of them."""

    def tenants(self) -> list[str]: ...

    def drop_tenant(self, tenant: str) -> None:
        """Delete everything of the tenant except its runs."""

    def looks(self, tenant: str) -> Looks: ...

    def room(self, tenant: str) -> int:
        """Bytes that the tenant may still store."""

    async def upload(self, tenant: str, chunks: AsyncIterable[bytes]) -> str: ...

    def artifact_path(self, tenant: str, digest: str) -> Path | None:
        """Return an upload's path, to stream it. The caller must check its bytes against the digest."""

    def delete_artifact(self, tenant: str, digest: str) -> bool: ...

    def uploaded_before(self, tenant: str, time: float) -> list[str]:
        """Return the digests of the artifacts last uploaded at or before that time, in seconds since the epoch."""

    async def compact(self) -> None:
        """Give the disk back the space of what was deleted."""
