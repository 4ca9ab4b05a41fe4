"""Lets synchronous code wait without holding up the event loop, and keeps its steps whole while it does.

Under `run`, or after `install`, each task runs in a greenlet. `result` then suspends only the calling task, however
deep in synchronous calls it is. Anywhere else, such as in a thread, it blocks.

Between two of its awaits, a task is used to having its data to itself. A strand keeps that true: of the tasks that have
joined one, no other runs while one of them is suspended in `result`. A task's children start on its strand.
"""

import asyncio
import contextlib
import threading
import types
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from concurrent import futures
from contextvars import ContextVar
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")
Strand = asyncio.Lock

_strand: ContextVar[Strand | None] = ContextVar("strand", default=None)
# Callers are bounded elsewhere. No call may queue here behind those that wait for a lock, or for another thread.
_threads = futures.ThreadPoolExecutor(256, "blocking")


class _Suspension:
    def __init__(self, wait: Callable[[], Awaitable[object]]) -> None:
        self.wait = wait


class _Stepper(greenlet):
    """Runs a coroutine from await to await. It passes out what is awaited, and each suspension on the way."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        super().__init__()
        self.gr_context = getcurrent().gr_context
        self.coroutine = coroutine
        self.strand: Strand | None = None
        """The strand that it holds now."""
        self.cancelled: asyncio.CancelledError | None = None
        """A cancellation that came during a suspension. Synchronous code expects none, so it waits for an await."""

    def run(self, error: BaseException | None) -> Any:
        while True:
            try:
                awaited = self.coroutine.throw(error) if error else self.coroutine.send(None)
            except StopIteration as end:
                return end.value
            error = self.hand_over(awaited)

    def hand_over(self, what: object) -> Any:
        assert self.parent is not None
        return self.parent.switch(what)

    async def endure(self, wait: Callable[[], Awaitable[object]]) -> None:
        while True:
            try:
                await wait()
                return
            except asyncio.CancelledError as error:
                self.cancelled = error

    async def enter(self) -> None:
        if (strand := _strand.get()) is not self.strand:
            self.leave()
            if strand:
                await strand.acquire()
                self.strand = strand

    def leave(self) -> None:
        if self.strand:
            self.strand.release()
            self.strand = None

    def cancellation(self) -> asyncio.CancelledError | None:
        """Take the cancellation that is due. A timeout whose block has ended meanwhile has withdrawn its own."""
        error, self.cancelled = self.cancelled, None
        return error if error and (task := asyncio.current_task()) and task.cancelling() else None


@types.coroutine
def _drive(stepper: _Stepper) -> Generator[Any, None, Any]:
    error: BaseException | None = None
    while True:
        if _strand.get() and not isinstance(error, GeneratorExit):
            yield from stepper.endure(stepper.enter).__await__()
        try:
            awaited = stepper.switch(error or stepper.cancellation())
            while isinstance(awaited, _Suspension):
                yield from stepper.endure(awaited.wait).__await__()
                awaited = stepper.switch(None)
        finally:
            stepper.leave()
        if stepper.dead:
            return awaited
        if awaited is not None and (due := stepper.cancellation()) and not awaited.cancel():
            stepper.cancelled = due
        try:
            error = yield awaited
        except BaseException as thrown:
            error = thrown


async def stepped(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine so that it can be suspended. Only a task that was not made by the event loop needs it."""
    if isinstance(getcurrent(), _Stepper) or asyncio.get_running_loop().get_task_factory() is not _task:
        return await coroutine
    value: T = await _drive(_Stepper(coroutine))
    return value


def _task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(stepped(coroutine), loop=loop, **options)
    # One that is cancelled before its first step would be reported as never awaited.
    task.add_done_callback(lambda _: coroutine.close())
    return task


def install() -> None:
    """Let the tasks that the running event loop makes from now on be suspended."""
    asyncio.get_running_loop().set_task_factory(_task)


def run(main: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, with tasks that can be suspended."""
    with asyncio.Runner() as runner:
        runner.get_loop().set_task_factory(_task)
        return runner.run(main)


def _suspend(wait: Callable[[], Awaitable[object]]) -> bool:
    if isinstance(stepper := getcurrent(), _Stepper):
        stepper.hand_over(_Suspension(wait))
    return isinstance(stepper, _Stepper)


@contextlib.contextmanager
def joined(strand: Strand | None) -> Iterator[None]:
    """Move the task to a strand. It is on one at most, so to others this is an await, and strands cannot deadlock.

    With None it leaves its own, for work that is timed and touches nothing of that strand's.
    """
    stepper, token = getcurrent(), _strand.set(strand)
    try:
        if isinstance(stepper, _Stepper):
            _suspend(stepper.enter)
        yield
    finally:
        _strand.reset(token)
        if isinstance(stepper, _Stepper):
            _suspend(stepper.enter)


def result(future: futures.Future[T], timeout: float | None = None) -> T:
    """Wait for a future's result. Raises TimeoutError."""

    async def done() -> None:
        loop, settled = asyncio.get_running_loop(), asyncio.Event()
        future.add_done_callback(lambda _: None if loop.is_closed() else loop.call_soon_threadsafe(settled.set))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await settled.wait()

    return future.result(0 if future.done() or _suspend(done) else timeout)


def blocking(call: Callable[[], T], timeout: float | None = None) -> T:
    """Make a call that blocks, in a thread if that spares the event loop. After a TimeoutError the call goes on."""
    if timeout is None and not isinstance(getcurrent(), _Stepper):
        return call()
    return result(_threads.submit(call), timeout)


class Places:
    """A semaphore for tasks and threads alike, first come, first served."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[futures.Future[None]] = deque()
        self._guard = threading.Lock()

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        self._take()
        try:
            yield
        finally:
            self._give_back()

    def _take(self) -> None:
        with self._guard:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(turn := futures.Future[None]())
        try:
            result(turn)
        except BaseException:
            if not turn.cancel():
                self._give_back()
            raise

    def _give_back(self) -> None:
        with self._guard:
            while self._waiting:
                if (turn := self._waiting.popleft()).set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._free += 1
