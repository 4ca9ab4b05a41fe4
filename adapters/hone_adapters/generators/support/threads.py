"""Runs a synchronous library in a thread, while its requests are served by the task that started it."""

import asyncio
import contextlib
import queue
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
_STOP = object()


class Wait(Protocol):
    def __call__(self, request: Callable[[], Awaitable[T]], /) -> T: ...


class _Unwind(BaseException):
    """Stops the library's thread. It is not an Exception, so that a library that catches those cannot carry on."""


async def in_thread(work: Callable[[Wait], None]) -> None:
    """Run `work` in a thread and serve its requests until it ends. Their errors are raised here, not in the library."""
    loop = asyncio.get_running_loop()
    requests: asyncio.Queue[Callable[[], Awaitable[Any]] | None] = asyncio.Queue()
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def wait(request: Callable[[], Awaitable[Any]], /) -> Any:
        loop.call_soon_threadsafe(requests.put_nowait, request)
        if (reply := replies.get()) is _STOP:
            raise _Unwind
        return reply

    def run() -> None:
        with contextlib.suppress(_Unwind):
            work(wait)

    thread = loop.run_in_executor(None, run)
    thread.add_done_callback(lambda _: requests.put_nowait(None))
    try:
        while request := await requests.get():
            replies.put(await request())
    finally:
        replies.put(_STOP)
        await thread
