"""A keyed work queue: one pass at a time for a key, with retries and timers. No key waits for another to start."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextvars import Context

from hone.ports.records import Conflict, Key, Unreachable
from hone.ports.store import Unavailable

Next = float | None
"""The seconds after which to reconcile again, or None to wait for a change."""

_FIRST_DELAY, _LONGEST_DELAY = 0.05, 30.0
_BACKLOG_AT_ONCE = 2

log = logging.getLogger(__name__)


class Queue:
    def __init__(self, reconcile: Callable[[Key], Awaitable[Next]], give_up_after: int | None = None) -> None:
        """Set up the queue. With `give_up_after`, so many failures in a row of one key are raised from `idle`."""
        self._reconcile = reconcile
        self._give_up_after = give_up_after
        self._running: dict[Key, asyncio.Task[None]] = {}
        self._again: set[Key] = set()
        self._backlogs: defaultdict[str, dict[Key, None]] = defaultdict(dict)
        """The deferred keys of each kind, kept apart so that Activations do not wait behind runs."""
        self._from_backlog: defaultdict[str, set[Key]] = defaultdict(set)
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._failures: Counter[Key] = Counter()
        self._settled = asyncio.Event()
        self._error: Exception | None = None
        self._closed = False

    def add(self, key: Key) -> None:
        self._backlogs[key.kind].pop(key, None)
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if key in self._running:
            self._again.add(key)
        elif not self._closed:
            # Whoever wakes a key must not pass on its own claim or fence.
            self._running[key] = asyncio.create_task(self._work(key), context=Context())

    def defer(self, key: Key) -> None:
        """Queue a key at low priority. Such keys are taken a few at a time, so thousands hold up no other."""
        self._backlogs[key.kind][key] = None
        self._take_from_backlog(key.kind)

    def is_deferred(self, key: Key) -> bool:
        return key in self._backlogs[key.kind]

    def _take_from_backlog(self, kind: str) -> None:
        backlog, taken = self._backlogs[kind], self._from_backlog[kind]
        while backlog and len(taken) < _BACKLOG_AT_ONCE:
            key = next(iter(backlog))
            taken.add(key)
            self.add(key)

    async def idle(self) -> None:
        """Wait until nothing runs and no timer is set."""
        while (self._running or self._timers) and not self._error:
            self._settled.clear()
            await self._settled.wait()
        if error := self._error:
            self._error = None
            raise error

    async def close(self) -> None:
        self._closed = True
        running = list(self._running.values())
        for timer in self._timers.values():
            timer.cancel()
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        self._running.clear()
        self._timers.clear()
        self._settled.set()

    async def _work(self, key: Key) -> None:
        self._again.discard(key)
        delay = await self._attempt(key)
        del self._running[key]
        # A pass that fails may have woken its own key by a write, and must still wait out its delay.
        if key in self._again and not self._failures[key]:
            self.add(key)
        elif delay is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(delay, self.add, key)
        self._from_backlog[key.kind].discard(key)
        self._take_from_backlog(key.kind)
        self._settled.set()

    async def _attempt(self, key: Key) -> Next:
        try:
            delay = await self._reconcile(key)
        except Exception as error:
            self._failures[key] += 1
            if self._give_up_after and self._failures[key] >= self._give_up_after:
                self._error = error
                return None
            if not isinstance(error, Conflict) and not self._give_up_after:
                log.warning(
                    "%s %s/%s will be retried: %s",
                    *key,
                    error,
                    exc_info=not isinstance(error, Unreachable | Unavailable),
                )
            return min(_LONGEST_DELAY, _FIRST_DELAY * 2.0 ** min(20, self._failures[key] - 1))
        del self._failures[key]
        return delay
