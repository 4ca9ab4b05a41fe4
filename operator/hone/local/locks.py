"""Locks between the commands that share a --local folder."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.05


class FolderLock:
    """A lock on a folder that shuts out other commands only: any number of one command's tasks may hold it."""

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path)

    @contextlib.asynccontextmanager
    async def held(self, on_waiting: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
        if not self._acquired():
            on_waiting()
            while not self._acquired():
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            self._lock.release()

    @contextlib.contextmanager
    def if_free(self) -> Iterator[bool]:
        """Take the lock if it is free, without waiting, and yield whether it was."""
        acquired = self._acquired()
        try:
            yield acquired
        finally:
            if acquired:
                self._lock.release()

    def _acquired(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True
