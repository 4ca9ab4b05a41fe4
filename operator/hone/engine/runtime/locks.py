"""Named locks within this process, such as one for each target."""

import asyncio
from weakref import WeakValueDictionary


class Locks:
    def __init__(self) -> None:
        self._held: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = WeakValueDictionary()

    def named(self, *name: str) -> asyncio.Lock:
        return self._held.setdefault(name, asyncio.Lock())
