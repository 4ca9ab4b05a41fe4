"""Keeps each kind of work from waiting behind another kind, for a turn or for a thread."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Literal, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Work = Literal["writing", "reviewing", "following", "running", "sealing", "scheduling"]

# With the controller's reads, these add up to less than the 100 connections of the API client.
_AT_ONCE: dict[Work, int] = {
    "writing": 16,
    "reviewing": 8,
    "following": 16,
    "running": 32,
    "sealing": 4,
    "scheduling": 3,
}
_OWN_THREADS: tuple[Work, ...] = ("writing", "following")
_current: ContextVar[Work | None] = ContextVar("work", default=None)


class Turns:
    def __init__(self) -> None:
        """Replace the event loop's thread pool, so that `asyncio.to_thread` knows whose work it is given."""
        self._turns = {work: asyncio.Semaphore(size) for work, size in _AT_ONCE.items()}
        asyncio.get_running_loop().set_default_executor(_Threads())

    def are_taken(self, work: Work) -> bool:
        return self._turns[work].locked()

    @contextlib.asynccontextmanager
    async def take(self, work: Work) -> AsyncIterator[None]:
        async with self._turns[work]:
            token = _current.set(work)
            try:
                yield
            finally:
                _current.reset(token)


class _Threads(ThreadPoolExecutor):
    """A thread pool that gives Activations pools of their own, so that runs and requests cannot hold them up."""

    def __init__(self) -> None:
        super().__init__()
        self._own: dict[Work | None, ThreadPoolExecutor] = {work: ThreadPoolExecutor() for work in _OWN_THREADS}

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        pool = self._own.get(_current.get())
        return pool.submit(fn, *args, **kwargs) if pool else super().submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for pool in self._own.values():
            pool.shutdown(wait, cancel_futures=cancel_futures)
        super().shutdown(wait, cancel_futures=cancel_futures)
