"""Passes on what is slow to make, a few items at a time, without holding the event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


async def from_thread(items: Iterable[T], at_once: int = 64) -> AsyncIterator[T]:
    rest = iter(items)
    while batch := await asyncio.to_thread(lambda: list(islice(rest, at_once))):
        for item in batch:
            yield item
