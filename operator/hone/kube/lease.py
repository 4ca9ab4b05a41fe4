"""Elects one leader among the operator's replicas, on a Lease.

The rules are client-go's. Each write is conditional on the version that was read, and a Lease has expired once the
replica that wants it has itself seen no change for its duration. No replica compares its clock with another's.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from hone.api.names import Object
from hone.kube.client import Absent, Client
from hone.kube.records import LEASE, path
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Refused, Unreachable

NAME = "hone"

_DURATION_SECONDS = 10
"""How long the others wait, after they have seen a renewal, before they take over."""
_TERM_SECONDS = 8.0
"""How long the leader goes on after it sent a renewal. The difference allows for clocks that run at other rates."""
_PERIOD_SECONDS = 1.0
_ATTEMPT_SECONDS = 4.0
"""A connection that hangs is given up while there is still time to renew on another."""
_FAILURES = (Conflict, Refused, Unreachable, TimeoutError)

log = logging.getLogger(__name__)

Work = Callable[[Callable[[], bool]], Awaitable[None]]


class _Term:
    """One unbroken stretch of leadership."""

    def __init__(self, clock: Clock, renewed: float) -> None:
        self._clock, self._renewed, self._ended = clock, renewed, False

    def left(self) -> float:
        return 0.0 if self._ended else self._renewed + _TERM_SECONDS - self._clock.monotonic()

    def held(self) -> bool:
        return self.left() > 0

    def extend(self, renewed: float) -> None:
        if self.held():
            self._renewed = renewed

    def end(self) -> None:
        self._ended = True


class Lease:
    def __init__(self, client: Client, identity: str, clock: Clock | None = None) -> None:
        """No two living processes may share an `identity`. One that restarts under its own leads again at once."""
        self._client, self._identity, self._clock = client, identity, clock or Clock()
        self._path = path(LEASE, client.namespace, NAME)
        self._seen: Object | None = None
        self._seen_since = 0.0
        self._spec: Object = {}
        """The last spec that was seen. It outlasts a deleted Lease, whose holder may still be at work."""
        self._failure = ""

    async def lead(self, work: Work) -> NoReturn:
        """Run `work(held)` whenever this replica holds the Lease, and cancel it when the Lease is lost.

        `held()` is true only while no other replica can have taken over, and once false it stays so. An error of
        `work` is raised. Whatever ends this call, the work has stopped before the Lease is released.
        """
        try:
            while True:
                await self._serve(await self._acquire(), work)
                await asyncio.sleep(_PERIOD_SECONDS)
        finally:
            await self._release()

    async def _acquire(self) -> _Term:
        while True:
            term = _Term(self._clock, self._clock.monotonic())
            if await self._claim(_ATTEMPT_SECONDS) and term.held():
                return term
            await asyncio.sleep(_PERIOD_SECONDS)

    async def _serve(self, term: _Term, work: Work) -> None:
        log.info('Replica "%s" is now the leader.', self._identity)
        working, renewing = asyncio.ensure_future(work(term.held)), asyncio.create_task(self._renew(term))
        tasks = (working, renewing)
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            term.end()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            log.info('Replica "%s" is no longer the leader.', self._identity)
        for task in tasks:
            if not task.cancelled():
                task.result()

    async def _renew(self, term: _Term) -> None:
        """Keep the term going, and return when it is over."""
        while True:
            await asyncio.sleep(min(_PERIOD_SECONDS, term.left()))
            if not term.held():
                return
            sent = self._clock.monotonic()
            if await self._claim(min(_ATTEMPT_SECONDS, term.left())):
                term.extend(sent)
            elif not self._is_mine():
                return

    async def _claim(self, seconds: float) -> bool:
        """Take or renew the Lease unless another replica holds it, and say whether that certainly happened."""
        try:
            async with asyncio.timeout(seconds):
                await self._read()
                if free := self._is_free():
                    await self._write(self._claimed())
        except _FAILURES as error:
            failure = str(error) or "The API server did not answer in time."
            if failure != self._failure and not isinstance(error, Conflict):
                log.warning('Lease "%s" cannot be read or written, and is tried again: %s', NAME, failure)
            self._failure = failure
            return False
        self._failure = ""
        return free

    async def _release(self) -> None:
        """Let another replica take over at once. If this fails, the Lease expires."""
        with contextlib.suppress(*_FAILURES):
            async with asyncio.timeout(_ATTEMPT_SECONDS):
                await self._read()
                if self._is_mine():
                    await self._write(self._spec | {"holderIdentity": ""})

    def _is_mine(self) -> bool:
        return self._spec.get("holderIdentity") == self._identity

    def _is_free(self) -> bool:
        unchanged_for = self._clock.monotonic() - self._seen_since
        expired = unchanged_for >= (self._spec.get("leaseDurationSeconds") or _DURATION_SECONDS)
        return expired or self._is_mine() or not self._spec.get("holderIdentity")

    def _claimed(self) -> Object:
        now = self._clock.precise_timestamp()
        spec = self._spec | {"leaseDurationSeconds": _DURATION_SECONDS, "renewTime": now}
        if self._is_mine():
            return spec
        transitions = self._spec.get("leaseTransitions", -1) + 1
        return spec | {"holderIdentity": self._identity, "acquireTime": now, "leaseTransitions": transitions}

    async def _read(self) -> None:
        try:
            self._observe(await self._client.call("GET", self._path))
        except Absent:
            self._observe(None)

    async def _write(self, spec: Object) -> None:
        if self._seen:
            self._observe(await self._client.call("PUT", self._path, self._seen | {"spec": spec}))
        else:
            lease = {"apiVersion": "coordination.k8s.io/v1", "kind": LEASE, "metadata": {"name": NAME}, "spec": spec}
            self._observe(await self._client.call("POST", path(LEASE, self._client.namespace), lease))

    def _observe(self, lease: Object | None) -> None:
        if lease != self._seen:
            self._seen, self._seen_since = lease, self._clock.monotonic()
        if lease:
            self._spec = lease.get("spec") or {}
