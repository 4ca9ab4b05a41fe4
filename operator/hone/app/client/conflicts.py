"""Tries a write again when someone else has changed the object in between."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from hone.api.errors import TryLater
from hone.ports.records import Conflict

T = TypeVar("T")

_TRIES = 10


async def retried(what: str, read_and_write: Callable[[], Awaitable[T]]) -> T:
    """Repeat `read_and_write` until it meets no conflict. It must read the object, which `what` names, each time."""
    for _ in range(_TRIES):
        with contextlib.suppress(Conflict):
            return await read_and_write()
    raise TryLater(f"{what} keeps changing. Try again.")
