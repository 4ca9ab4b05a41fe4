"""What an operator does besides answering requests: what every replica does, and what the leader alone does."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any

from hone.app.operator.resync import resync
from hone.engine.notifications.sender import Sender
from hone.engine.quarantine.consistency_check import Tenants, survey
from hone.engine.world import World
from hone.ports.records import Key, Refused, Unreachable, fenced
from hone.ports.store import Unavailable
from hone.reconcile.controller import Controller

RESYNC_SECONDS = 120
_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass
class Duties:
    world: World
    controller: Controller
    tenants: Callable[[], Awaitable[Tenants]]
    known: Callable[[], Iterable[Key]]
    """The objects that have metrics."""
    _held: Callable[[], bool] | None = None

    async def survey(self) -> None:
        """Compare the store with the cluster. Nothing that deletes from the store may start before this."""
        world = self.world
        await survey(world.records, world.store, world.adapters, await self.tenants())
        for entry in world.store.quarantine.entries():
            log.warning("In quarantine in %s: %s", entry.namespace, entry.message)

    async def resync(self) -> bool:
        """Look at everything, and say whether the resources could be listed."""
        world = self.world
        try:
            if self._held and world.claims.sound():
                with fenced(self._held), contextlib.suppress(Unavailable):
                    await resync(
                        self.controller, world.records, world.store, world.adapters, self.tenants, self.known()
                    )
            else:
                await self.controller.resync(self.known())
        except Exception as error:
            # As on a full disk. Were the resyncs to end, nothing would ever make up for a missed event.
            log.warning("The resync failed: %s", error, exc_info=not isinstance(error, Refused | Unreachable))
            return not isinstance(error, Refused | Unreachable)
        return True

    async def keep_resyncing(self, seconds: float = RESYNC_SECONDS) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self.resync()

    async def lead(self, held: Callable[[], bool]) -> None:
        """Do the leader's work until cancelled."""
        world, self._held = self.world, held
        try:
            with self.controller.leading(held):
                # The watch has already told of what waits for a leader.
                while not await self.resync():
                    await asyncio.sleep(_RETRY_SECONDS)
                with fenced(held):
                    # Its Events are logged already.
                    await Sender(world.records, world.store.outbox, world.clock, log.debug).run()
        finally:
            self._held = None


async def until_one_ends(*works: Coroutine[Any, Any, object]) -> None:
    """Run them side by side. When one ends, end the others, the last first, and raise its error."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in reversed(tasks):
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
