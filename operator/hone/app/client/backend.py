"""What a command needs of a cluster or a local folder, so that each command is written once for both."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from hone.api.feedback import Feedback, FeedbackEvent, Recorded, Retraction
from hone.api.issue_report import Opinion
from hone.api.names import Object
from hone.api.observation import TraceSummary
from hone.api.quarantine import Quarantined
from hone.api.reports import Compared, Forecast, Outlook, Verification
from hone.api.yardstick import Kept, YardstickDecision, YardstickEntry
from hone.ports.records import Key, Records


class TaskFile(NamedTuple):
    name: str
    """As the manifest spells it."""
    path: Path


class Backend(Protocol):
    @property
    def records(self) -> Records: ...

    @property
    def namespace(self) -> str:
        """For objects that name none."""

    @property
    def local(self) -> bool: ...

    def changing(self) -> AbstractAsyncContextManager[None]:
        """Wraps a command that changes something. Locally, it holds the lock and ends with the reconcilers idle."""

    def deciding(self, *, reverting: bool = False) -> AbstractAsyncContextManager[None]:
        """In place of `changing`, for a command that changes only Proposals and Activations. It waits for no run.

        Locally, one that is `reverting` may use the folder's spare room, and any other then runs a replay that is due.
        """

    async def finish_deleting(self, run: str) -> bool:
        """Remove what a command that was killed while deleting this run left behind. Says whether there was any."""

    async def until(self, key: Key, done: Callable[[Object], bool]) -> Object:
        """The object once it is done, or locally as it is when the reconcilers are idle."""

    async def whoami(self) -> str: ...

    async def upload(self, namespace: str, path: Path) -> str: ...

    async def delete_artifact(self, digest: str) -> bool: ...

    async def forecast(
        self, run: Object, beside: Sequence[Object], files: Mapping[str, TaskFile]
    ) -> Forecast | Outlook:
        """`beside` are objects not written yet, and `files` the artifacts not uploaded yet, by digest."""

    async def verify(self, proposal: str) -> Verification: ...

    async def whole_diff(self, proposal: str) -> str: ...

    async def patch(self, proposal: str) -> Object:
        """The approved change, as a merge patch to its target."""

    def bundle(self, proposal: str, *, deidentify: bool) -> AsyncIterator[bytes]:
        """The zip, in pieces. Unless it is deidentified, it is recorded as an opening of the held-back tasks."""

    async def quarantined(self) -> list[Quarantined]: ...

    async def discard(self, uid: str) -> None:
        """Delete for good what is in quarantine under this UID."""

    def receipts(self, name: str) -> AsyncIterator[str]: ...

    async def open_tasks(self, name: str) -> list[Compared]:
        """The held-back tasks of a run, or of a Proposal's. It is recorded."""

    async def consult(self, run: str, feedback: Sequence[str]) -> Opinion:
        """What the run's own model makes of the facts in a report. It is charged to the run."""

    async def observation(self, run: str) -> TraceSummary: ...

    async def may(self, verb: str, resource: str) -> bool:
        """Whether the user has this verb on a resource of Hone's."""

    async def applying_is_off(self) -> str | None: ...

    async def add_feedback(self, target: str, said: Feedback) -> Recorded:
        """Feedback that names no digest gets the target's present one, marked as assumed."""

    async def retract_feedback(self, target: str, retraction: Retraction) -> Recorded: ...

    async def feedback(self, target: str, *, private: bool = False, raw: bool = False) -> list[FeedbackEvent]:
        """What stands for the target's present UID, or with `raw` its log. Public or private, never both."""

    async def record_yardstick(self, target: str, decision: YardstickDecision) -> Kept: ...

    async def yardsticks(self, target: str) -> list[YardstickEntry]:
        """The history of the target's present UID, in the order recorded."""
