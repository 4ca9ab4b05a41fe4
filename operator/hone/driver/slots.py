"""Each task that may run at once has a slot with its own address, so that a model call belongs to one task."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from hone.driver.runners import Runner, Scene, Timer, once
from hone.wire.models import Piece
from hone.wire.sandbox import Result, Work


class RunningAttempt:
    """One task's model calls, and its clock."""

    def __init__(self, lease: str = "") -> None:
        self.lease = lease
        """The task's lease. It is empty while a server starts or idles, when calls are charged to the run alone."""
        self.calls: set[asyncio.Task[Piece]] = set()
        self.disturbed = False
        self._queued: list[tuple[float, float]] = []
        self._queued_before = 0.0
        self._timeout: asyncio.Timeout | None = None
        self._due = float("inf")

    @property
    def queued(self) -> float:
        """The seconds that this turn's model calls spent queued. Waits that overlap count once."""
        total, reached = 0.0, 0.0
        for start, end in sorted(self._queued):
            total, reached = total + max(0.0, end - max(start, reached)), max(reached, end)
        return total

    @property
    def queued_in_all(self) -> float:
        return self._queued_before + self.queued

    @property
    def overdue(self) -> bool:
        return asyncio.get_running_loop().time() > self._due + self.queued

    @contextlib.asynccontextmanager
    async def timed(self, seconds: float) -> AsyncIterator[None]:
        self._queued_before = self.queued_in_all if self._due < float("inf") else 0.0
        self._due, self._queued = asyncio.get_running_loop().time() + seconds, []
        try:
            async with asyncio.timeout(None) as self._timeout:
                self.wind()
                yield
        finally:
            self._timeout = None

    def note(self, started: float, queued: float) -> None:
        self._queued.append((started, started + queued))

    def wind(self) -> None:
        """Reschedule the timeout. It is suspended during a model call, whose queueing is known only when it ends."""
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(None if self.calls else self._due + self.queued)


class Slot:
    def __init__(self, make: Callable[[Timer], Runner], *, server: bool) -> None:
        self.attempt = RunningAttempt()
        self.on_ready: Callable[[], None] = lambda: None
        self._make, self._server, self._lease = make, server, ""
        self._runner = make(self._timer)

    def _timer(self, seconds: float) -> contextlib.AbstractAsyncContextManager[object]:
        self.attempt.lease = self._lease
        self.on_ready()
        return self.attempt.timed(seconds)

    async def run(self, work: Work, scene: Scene) -> tuple[Result, bool]:
        """Run one task. Return its result, and whether the program started far enough to receive it."""
        self._lease = work["lease"]
        attempt = self.attempt = RunningAttempt("" if self._server else self._lease)
        result = await self._runner.run(work, scene)
        if result["latencyMs"]:
            result["latencyMs"] = max(0.001, round(result["latencyMs"] - 1000 * attempt.queued_in_all, 3))
        # Calls that it left behind are its own too, and must be counted before its receipt is written.
        self.attempt = RunningAttempt()
        await asyncio.gather(*attempt.calls)
        if attempt.disturbed:
            result["disturbed"] = True
            # A server that met the trouble while it started would pass it on to every later task.
            await self._runner.close()
            self._runner = self._make(self._timer)
        return result, bool(attempt.lease) or attempt.disturbed or "transcript" in result

    async def close(self) -> None:
        await self._runner.close()


class Slots:
    """A Runner that spreads tasks over slots. The others open once the first has shown that the agent starts."""

    def __init__(self, slots: list[Slot]) -> None:
        self._all, self._spare = slots, slots[1:]
        # The last to be freed is the first to be used, so a server starts only when it is needed.
        self._free: asyncio.LifoQueue[Slot] = asyncio.LifoQueue()
        self._free.put_nowait(slots[0])
        slots[0].on_ready = self._open_the_rest

    def _open_the_rest(self) -> None:
        while self._spare:
            self._free.put_nowait(self._spare.pop())

    async def run(self, work: Work, scene: Scene = once) -> Result:
        while True:
            slot = await self._free.get()
            result, started = await slot.run(work, scene)
            # A second copy that cannot start, as on a port that it insists on, says nothing about the profile.
            if started or slot is self._all[0]:
                self._free.put_nowait(slot)
                return result

    async def close(self) -> None:
        for slot in self._all:
            await slot.close()
