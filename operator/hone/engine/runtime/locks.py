"""Named locks, such as one for each target."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from hone.ports.claims import Claim, Claims, Elsewhere
from hone.ports.records import Key, fenced
from hone.ports.store import Unavailable

_POLL_SECONDS = 0.25


class Locks:
    def __init__(self, claims: Claims | None = None) -> None:
        self._claims = claims or Claims()
        self._held: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = WeakValueDictionary()

    def named(self, *name: str) -> asyncio.Lock:
        """Return a lock within this process. It will do for what only the leader does, or to bound memory."""
        return self._held.setdefault(name, asyncio.Lock())

    @contextlib.asynccontextmanager
    async def shared(self, kind: str, namespace: str = "", name: str = "") -> AsyncIterator[Claim]:
        """Hold a lock among all replicas. Raises Unavailable. It is lost along with the replica's other claims."""
        async with self.named("shared", kind, namespace, name):
            claim = await self._take(Key(kind, namespace, name))
            try:
                yield claim
            finally:
                with contextlib.suppress(Unavailable), fenced(lambda: True):
                    claim.release()

    async def _take(self, key: Key) -> Claim:
        while True:
            with contextlib.suppress(Elsewhere):
                return self._claims.take(key, out_of_turn=True)
            await asyncio.sleep(_POLL_SECONDS)
