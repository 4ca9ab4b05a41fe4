"""Records: where resources live."""

from collections.abc import Mapping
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
