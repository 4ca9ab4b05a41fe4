"""What the probes answer: whether the operator can serve, and whether a restart would mend it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from hone.ports.clock import Clock
from hone.ports.records import Refused, Unreachable

T = TypeVar("T")

_BLOCKED_SECONDS = 60

log = logging.getLogger(__name__)


class Health:
    """The operator's parts write here how they are, and the probes' thread reads it.

    An API server that is down fails neither probe. A restart would not bring it back, and sandboxes go on working
    through the gateway without it.
    """

    def __init__(self, clock: Clock, starting: str | None = None) -> None:
        self._clock = clock
        self._beaten: float | None = None
        self.starting = starting
        """What it is waiting for, until its servers are up."""
        self.store: str | None = None
        """Why the store does not answer."""
        self.store_needs_restart = False
        self.needs: list[Callable[[], str | None]] = []
        """Whatever else it cannot serve without. Each says at once what is wrong, or returns None."""
        self._stuck_watches: list[str] = []

    def note_watches(self, stuck: list[str]) -> None:
        self._stuck_watches = stuck

    def unready(self) -> list[str]:
        return [each for each in (self.starting, self.store, *(need() for need in self.needs)) if each]

    def dead(self) -> list[str]:
        """List the faults that a restart would mend."""
        faults = list(self._stuck_watches)
        if self.store_needs_restart:
            faults.append("The store does not answer this process, although it answers when it is opened anew.")
        if self._beaten is not None and (idle := self._clock.monotonic() - self._beaten) > _BLOCKED_SECONDS:
            faults.append(f"The event loop has been blocked for {idle:.0f} seconds.")
        return faults

    async def beat(self) -> None:
        """Show for as long as this runs that its event loop turns, which the probes' own thread cannot see."""
        try:
            while True:
                self._beaten = self._clock.monotonic()
                await asyncio.sleep(1)
        finally:
            self._beaten = None

    async def patiently(self, step: Callable[[], Awaitable[T]], pause: float = 2.0) -> T:
        """Repeat a step of the start until the API server answers and allows it."""
        before = self.starting
        while True:
            try:
                result = await step()
            except (Unreachable, Refused) as error:
                if (waiting := f"Waiting for the API server. {error}") != self.starting:
                    log.warning("%s", waiting)
                self.starting = waiting
                await asyncio.sleep(pause)
            else:
                self.starting = before
                return result
