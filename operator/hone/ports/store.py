"""Store: what Hone remembers. Calls are synchronous, so a sequence of them is not interleaved with another."""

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
from hone.tasks.task import Input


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
    """The receipt that awaits its score from a container."""
    done: int

    @property
    def lease(self) -> str:
        """The name of its present attempt."""
        return f"{self.id}.{self.attempt}"


class Trials(Protocol):
    def add(self, lane: str, phase: Step, profile: str, pairs: Iterable[tuple[int, int]]) -> int:
        """Add (task, repeat) pairs, and say how many were new."""

    def known(self, phase: Step, profile: str) -> set[tuple[int, int]]: ...

    def waiting(self, lane: str, limit: int) -> list[Trial]:
        """Those that no pod holds, oldest first."""

    def unstarted(self, phase: Step, profile: str) -> list[Trial]:
        """Open ones that have had no attempt."""

    def leased(self, pod: str | None = None) -> list[Trial]: ...

    def any_open(self, phase: Step | None = None, profile: str | None = None) -> bool: ...

    def save(self, trials: Iterable[Trial]) -> None: ...

    def cancel(self) -> int:
        """Close every open trial, and say how many there were."""


class RunStore(Protocol):
    """Everything of one run. `tasks` and `receipts` read what is committed, and may be used from any thread."""

    @property
    def ref(self) -> RunRef: ...

    @property
    def trials(self) -> Trials: ...

    @property
    def baselines(self) -> "Baselines": ...

    @property
    def secret(self) -> bytes:
        """The store's secret, which signs what the run's sandboxes are given."""

    def room(self) -> int:
        """Bytes that the run's tenant may still store."""

    def looks(self, keys: Collection[str], target_uid: str) -> dict[str, int]:
        """As `Store.looks`, for the run's tenant."""

    def transaction(self, *, synced: bool = False) -> AbstractContextManager[None]:
        """All or nothing. A commit outlives the process; a synced one outlives the machine."""

    def put_document(self, kind: str, key: str, body: str) -> None: ...

    def document(self, kind: str, key: str) -> str | None: ...

    def delete_document(self, kind: str, key: str) -> None: ...

    def documents(self, kind: str) -> list[str]:
        """In the order first put."""

    def put_blob(self, data: bytes) -> str: ...

    def blob(self, digest: str) -> bytes | None:
        """None if it is absent, or no longer has that digest."""

    def task(self, number: int) -> str: ...

    def tasks(self, numbers: range | None = None) -> Iterator[str]: ...

    def add_receipts(self, receipts: Iterable[tuple[Trial, str]]) -> None: ...

    def receipts(self, phase: Step | None = None, profile: str | None = None) -> Iterator[str]:
        """In the order recorded."""

    def count_looks(self, keys: Collection[str]) -> None: ...

    def note_suspects(self, keys: Collection[str], target_uid: str) -> None:
        """Remember safety tasks on which a change to that target was not shown to be safe."""

    def settle_looks(self, keys: Collection[str], target_uid: str) -> None:
        """From now on, the looks so far at these tasks do not count for that target."""


class FeedbackLog(Protocol):
    """Only ever appended to. `public` and `private` read what is committed, and may be used from any thread."""

    def append(self, tenant: str, event: FeedbackEvent) -> Recorded:
        """Synced. A repeat adds nothing. Refuses an id with other content, and the retraction of an unknown one."""

    def public(self, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
        """In the order recorded, with retractions, for every UID that has had the name. Ids are unique within a UID."""

    def private(self, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
        """The same of private feedback. Only for listing it to someone who may read it."""


class Yardsticks(Protocol):
    """Only ever appended to."""

    def append(self, tenant: str, entry: YardstickEntry) -> Kept:
        """Synced. A replay adds nothing, and an older decision is kept as late. Any other must follow the current."""

    def history(self, tenant: str, target: TargetRef) -> list[YardstickEntry]:
        """In the order recorded."""

    def current(self, tenant: str, target: TargetRef) -> YardstickEntry | None: ...

    def find(self, tenant: str, target: TargetRef, entry_id: str) -> YardstickEntry | None: ...


class Quarantine(Protocol):
    def entries(self) -> list[Quarantined]:
        """Oldest first."""

    def withholding(self, run_uid: str) -> Quarantined | None:
        """The entry, its own or its tenant's, for which the run is neither opened nor dropped."""

    def revise(self, put: Collection[Quarantined] = (), release: Collection[str] = ()) -> None:
        """Synced, and all or nothing. An entry that is put again keeps its time."""


class Notification(NamedTuple):
    """A notification. Where it goes is not stored, since that is a secret."""

    id: str
    tenant: str
    namespace: str
    body: str
    created: float
    attempts: int = 0


class Outbox(Protocol):
    """Times are seconds since the epoch."""

    def add(self, letter: Notification) -> None:
        """Synced. An id that is known adds nothing. Past the tenant's limit, its oldest is closed."""

    def due(self, now: float) -> list[Notification]:
        """Of each tenant, the oldest that is due."""

    def postpone(self, letter: Notification, due: float) -> None:
        """Record that it had one attempt more than `letter` says."""

    def close(self, letter: Notification, forget_before: float) -> None:
        """It was sent or given up. The ids of closed ones from before that time are forgotten."""


class Baselines(Protocol):
    """Receipts that later runs may reuse. Times are seconds since the epoch, and what is older than `since` is gone."""

    def holds(self, tenant: str, environment: str, since: float) -> bool: ...

    def get(self, tenant: str, environment: str, key: str, since: float) -> str | None: ...

    def put(self, tenant: str, environment: str, results: Mapping[str, str], now: float, since: float) -> None:
        """Past the tenant's limit, its oldest go."""


class Store(Protocol):
    @property
    def baselines(self) -> Baselines: ...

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
        """Signs the credentials of lanes."""

    def create(
        self,
        ref: RunRef,
        tasks: Iterable[str],
        blobs: Sequence[bytes],
        state: str,
        inputs: Iterable[Input] = (),
        documents: Mapping[str, str] | None = None,
    ) -> RunStore:
        """All or nothing. `state` becomes the document ("state", ""), and `documents` are others by their kind."""

    def open(self, uid: str) -> RunStore | None: ...

    def runs(self, namespace: str | None = None, name: str | None = None) -> list[RunRef]: ...

    def drop(self, ref: RunRef) -> None:
        """Forget the run. Its looks stay counted, and its inputs known."""

    def tenants(self) -> list[str]: ...

    def drop_tenant(self, tenant: str) -> None:
        """Forget all of it but its runs."""

    def looks(self, tenant: str, keys: Collection[str], target_uid: str = "") -> dict[str, int]:
        """For each key that has ever had a look: how many count for that target, which may be none."""

    def suspects(self, tenant: str, target_uid: str) -> set[str]: ...

    def inputs(self, tenant: str) -> Iterator[Input]:
        """Of every run that the tenant has had. It reads what is committed, and may be used from any thread."""

    def room(self, tenant: str) -> int:
        """Bytes that the tenant may still store."""

    async def upload(self, tenant: str, chunks: AsyncIterable[bytes]) -> str: ...

    def artifact(self, tenant: str, digest: str) -> bytes | None: ...

    def artifact_path(self, tenant: str, digest: str) -> Path | None:
        """To stream an upload. Unlike `artifact`, it does not check that the bytes still have that digest."""

    def delete_artifact(self, tenant: str, digest: str) -> bool: ...

    def uploaded_before(self, tenant: str, time: float) -> list[str]:
        """The digests of those last uploaded at or before that time, in seconds since the epoch."""

    async def compact(self) -> None:
        """Give the disk back the space of what was deleted."""
