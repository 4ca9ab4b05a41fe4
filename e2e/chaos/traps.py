"""Lets a fault strike at one chosen message, on its way from an operator to the API server or to the database."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from e2e.chaos.plan import AIMED, REPLICAS, Fault


class Message(ABC):
    sender: str
    """The address of the operator's pod."""
    _transport: asyncio.WriteTransport | None

    @property
    def heard(self) -> bool:
        """Whether its sender still waits for the answer."""
        return self._transport is not None and not self._transport.is_closing()

    def hang_up(self) -> bool:
        """Returns whether anyone was still listening."""
        if (heard := self.heard) and self._transport:
            self._transport.abort()
        return heard

    @abstractmethod
    async def deliver(self) -> bool:
        """Pass it on, whether or not its sender still lives, and say whether it took effect."""

    @abstractmethod
    def is_withheld_by(self, fault: Fault) -> bool:
        """Whether the fault takes it out of its turn, so that it arrives later or never."""


@dataclass(eq=False)
class Trap:
    """It springs once, at the first message that is its fault's step."""

    fault: Fault
    namespace: str
    spring: Callable[[Message], Awaitable[None]]


class Traps:
    def __init__(self) -> None:
        self.laid: list[Trap] = []
        self._aims: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._absences = asyncio.Semaphore(REPLICAS - 1)

    def armed(self, namespace: str, step: str | None) -> list[Trap]:
        return [each for each in self.laid if (each.namespace, each.fault.step) == (namespace, step)]

    @contextlib.asynccontextmanager
    async def aiming(self, address: str, *, long: bool = False) -> AsyncIterator[None]:
        """A pod meets one fault at a time, since one would take another's moment away. One is left to take over."""
        async with self._absences if long else contextlib.nullcontext(), self._aims[address]:
            yield

    async def pass_on(self, namespace: str, step: str | None, message: Message) -> Fault | None:
        """Deliver a message amid the faults that wait for it. Returns the one that has withheld it, if any."""
        armed = self.armed(namespace, step)
        before = next((each for each in armed if each.fault.moment != "after"), None)
        after = next((each for each in armed if each.fault.moment == "after"), None)
        aimed = [each.fault for each in (before, after) if each and each.fault.kind in AIMED]
        long = any(each.long for each in aimed)
        async with self.aiming(message.sender, long=long) if aimed else contextlib.nullcontext():
            # If its sender gave it up while it waited, it is dropped, and the trap is kept for the next try.
            if aimed and not message.heard:
                return None
            if before and await self._spring(before, message) and message.is_withheld_by(before.fault):
                return before.fault
            if await message.deliver() and after and (message.heard or after.fault.kind not in AIMED):
                await self._spring(after, message)
        return None

    async def _spring(self, trap: Trap, message: Message) -> bool:
        if laid := trap in self.laid:
            self.laid.remove(trap)
            await trap.spring(message)
        return laid
