"""Plays a story with more runs than may be active in a namespace, all on the same held-back tasks."""

import asyncio

from e2e.chaos.agents import RUN, Call
from e2e.chaos.api import path
from e2e.chaos.checker.history import Object
from e2e.chaos.checker.store import ACTIVE_IN_NAMESPACE
from e2e.chaos.story import Player
from e2e.chaos.waiting import until


class CrowdPlayer(Player):
    @property
    def _rivals(self) -> list[str]:
        return [f"rival{number}" for number in range(self._story.rivals)]

    async def _start(self, fields: Object, calls: list[Call]) -> None:
        """No task goes through until every place is taken, so that the runs then come to their looks together."""

        async def full() -> bool:
            return len({call.run for call in calls}) >= ACTIVE_IN_NAMESPACE

        await asyncio.gather(
            *(self._create("improvementruns", self._manifest(name, fields)) for name in (RUN, *self._rivals))
        )
        await until(f"every place in {self._namespace} to be taken", full, self._patience)

    async def _finish(self) -> Object:
        for name in self._rivals:
            await self._outcome(path("improvementruns", self._namespace, name), "proposed")
        return await super()._finish()
