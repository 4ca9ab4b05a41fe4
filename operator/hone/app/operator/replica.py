"""Keeps one replica among the others: renews its claims, and takes up the runs that fall to it."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from hone.app.operator.duties import until_one_ends
from hone.engine.world import World
from hone.ports.records import Key
from hone.ports.store import Unavailable
from hone.store.claims import SharedClaims, View

Step = Callable[[], Coroutine[Any, Any, None]]

_BEAT_SECONDS = 1.0


class Replica:
    def __init__(self, claims: SharedClaims, world: World, moved: Callable[[set[Key] | None], None]) -> None:
        """`moved` is told the runs that may have changed hands, or None if any may have."""
        self._claims, self._world, self._moved = claims, world, moved
        self._told: tuple[View, int | None] = (View(), None)

    def beat(self) -> None:
        # A claim that was refused has shown a holder which no beat may ever see.
        claims, between = self._claims, self._claims.view
        # The monitor reports it.
        with contextlib.suppress(Unavailable):
            claims.renew()
        self._world.runs.shed()
        (before, term), now = self._told, claims.view
        if claims.sound():
            self._told = (now, claims.term())
            if (before.terms, before.serving, term) != (now.terms, now.serving, claims.term()):
                self._moved(None)
            else:
                held = now.holders.items()
                self._moved({key for view in (before, between) for key, _ in view.holders.items() ^ held})

    async def take_part(self, survey: Step, serve: Step) -> None:
        """Serve as one of the replicas. While the database is down, that is all that needs no store."""

        async def join_and_serve() -> None:
            with contextlib.suppress(Unavailable):
                await self.join(survey)
            await until_one_ends(self._keep_joining(survey), serve())

        try:
            await until_one_ends(self._keep_beating(), join_and_serve())
        finally:
            await self._world.runs.stop_work()
            with contextlib.suppress(Unavailable):
                self._claims.leave()

    async def _keep_beating(self) -> NoReturn:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            self.beat()

    async def join(self, survey: Step) -> None:
        """Begin to serve runs. Raises Unavailable.

        The first replica surveys the store. Beside one that serves, a run that is being created or deleted would look
        like an orphan.
        """
        claims = self._claims
        claims.renew()
        async with self._world.locks.shared("Survey"):
            claims.renew()
            if not claims.view.serving:
                await survey()
            claims.serving = True
            claims.renew()

    async def _keep_joining(self, survey: Step) -> NoReturn:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            with contextlib.suppress(Unavailable):
                if not self._claims.serving:
                    await self.join(survey)
