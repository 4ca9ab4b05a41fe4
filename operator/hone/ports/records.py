"""Records: where resources live."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple, Protocol

from hone.api.errors import BadInput
from hone.api.names import Object


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Object) -> "Key":
        return cls(obj["kind"], obj["metadata"]["namespace"], obj["metadata"]["name"])


class Conflict(Exception):
    """Certainly not written: the object exists already, has another version, or is gone."""


class Refused(BadInput):
    """Certainly not written: the request is invalid or not allowed."""


class Unreachable(Exception):
    """No answer came, so a write may or may not have happened."""


class OperatorUnreachable(Unreachable):
    """The API server answers, and the operator behind it does not."""


class Deposed(Unreachable):
    """This replica no longer holds the right to make the write, so it was not sent.

    It is a kind of Unreachable because no reconciler draws a conclusion from that.
    """


_held: ContextVar[Callable[[], bool]] = ContextVar("held", default=lambda: True)


@contextlib.contextmanager
def fenced(held: Callable[[], bool]) -> Iterator[None]:
    """Make each write in this block, and in the tasks that it starts, raise Deposed unless `held()` is true.

    An inner fence replaces an outer one. A process can be paused just after the check, so a write that must never
    land late also needs a precondition that the API server checks.
    """
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)


def check_fence() -> None:
    """Raise Deposed if a write may not be sent now. Implementations of Records call it before each sending."""
    if not _held.get()():
        raise Deposed("This replica is no longer in charge of the write, and leaves it to the one that is.")


class Reader(Protocol):
    """Reads resources. Code that is given only this cannot change one."""

    async def get(self, kind: str, namespace: str, name: str) -> Object | None:
        """Return the object, or None if it does not exist. It is never read from a cache."""

    async def find(self, kind: str, namespace: str | None, labels: Mapping[str, str] | None = None) -> list[Object]:
        """The objects with these labels, in one namespace or in all."""

    async def tenant(self, namespace: str) -> str:
        """The namespace's UID."""


class Records(Reader, Protocol):
    async def create(self, obj: Object) -> Object: ...

    async def replace(self, obj: Object) -> Object:
        """Write all but status, only if metadata.resourceVersion is still the stored one."""

    async def replace_status(self, obj: Object) -> Object:
        """Write status alone, only if metadata.resourceVersion is still the stored one."""

    async def delete(self, obj: Object) -> None:
        """Delete the object and what it owns, unless it has changed. An object that is gone is no error."""

    async def post_event(self, obj: Object, reason: str, message: str, *, warning: bool = False) -> None:
        """Record an Event on the object. It is best effort, and never raises."""
