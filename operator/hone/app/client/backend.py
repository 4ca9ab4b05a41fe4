"""What a command needs of a cluster or a local folder, so that each command is written once for both."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from hone.api.names import Object
from hone.api.operations import Answer, Arguments, Operation
from hone.api.reports import Forecast, Outlook
from hone.ports.records import Key, Records


class TaskFile(NamedTuple):
    name: str
    """The file's name as the manifest spells it."""
    path: Path


class Backend(Protocol):
    @property
    def records(self) -> Records: ...

    @property
    def namespace(self) -> str:
        """The namespace of operations, and of objects that name none."""

    @property
    def local(self) -> bool: ...

    def changing(self) -> AbstractAsyncContextManager[None]:
        """Wraps a command that changes something. Locally, it holds the lock and ends with the reconcilers idle."""

    def deciding(self, *, reverting: bool = False) -> AbstractAsyncContextManager[None]:
        """Wraps a command that changes only Proposals and Activations. Unlike `changing`, it waits for no run.

        Locally, one that is `reverting` may use the folder's spare room, and any other then runs a replay that is due.
        """

    async def finish_deleting(self, run: str) -> bool:
        """Remove what a command that was killed while deleting this run left behind. Says whether there was any."""

    async def until(self, key: Key, done: Callable[[Object], bool]) -> Object:
        """Wait for the object to be done, or locally for the reconcilers to be idle, and return it."""

    async def whoami(self) -> str: ...

    async def upload(self, namespace: str, path: Path) -> str: ...

    async def forecast(
        self, run: Object, beside: Sequence[Object], files: Mapping[str, TaskFile]
    ) -> Forecast | Outlook:
        """Say what a run would do, given objects not written yet and, by digest, files not uploaded yet."""

    async def call(
        self, operation: Operation[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        """Perform one of the operations in api/operations.py, in the backend's namespace."""

    async def may(self, verb: str, resource: str) -> bool:
        """Whether the user has this verb on a resource of Hone's."""

    async def applying_is_off(self) -> str | None: ...
