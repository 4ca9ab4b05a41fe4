"""Asks the store every few seconds, so that neither a probe nor a scrape ever waits for it."""

import asyncio
import concurrent.futures
import logging
import threading
from collections.abc import Callable

from hone.app.operator.health import Health
from hone.ports.store import Unavailable

_PAUSE_SECONDS, _ANSWER_SECONDS = 2.0, 10.0
# A pool needs a few tries to replace its connections once the database is back.
_ROUNDS_BEHIND = 30

log = logging.getLogger(__name__)


class _Question:
    """A call that may hang. It gets one thread at a time, which holds up neither other work nor the process's end."""

    def __init__(self, call: Callable[[], None], seconds: float) -> None:
        self._call, self._seconds = call, seconds
        self._open: asyncio.Future[str | None] | None = None

    async def fault(self) -> str | None:
        if self._open is None or self._open.done():
            answer: concurrent.futures.Future[str | None] = concurrent.futures.Future()
            threading.Thread(target=lambda: answer.set_result(self._ask()), daemon=True).start()
            self._open = asyncio.wrap_future(answer)
        done, _ = await asyncio.wait([self._open], timeout=self._seconds)
        return self._open.result() if done else f"No answer came within {self._seconds:g} seconds."

    def _ask(self) -> str | None:
        try:
            self._call()
        except Exception as error:
            return str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
        return None


class StoreCheck:
    def __init__(
        self,
        check: Callable[[], None],
        check_afresh: Callable[[], None],
        health: Health,
        seconds: float = _ANSWER_SECONDS,
    ) -> None:
        """Set up the check. `check_afresh` opens the same store a second time, as a restarted operator would."""
        self._own, self._fresh = _Question(check, seconds), _Question(check_afresh, seconds)
        self._health, self._behind = health, 0

    async def run(self) -> None:
        while True:
            await self.once()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def once(self) -> None:
        health, fault = self._health, await self._own.fault()
        if fault and not health.store:
            log.error("The store does not answer, so runs wait. Reverts still work. %s", fault)
        elif health.store and not fault:
            log.info("The store answers again.")
        health.store = fault and f"The store does not answer. {fault}"
        self._behind = self._behind + 1 if fault and not await self._fresh.fault() else 0
        health.store_needs_restart = self._behind >= _ROUNDS_BEHIND
