"""Serves the probes and the metrics from a thread of their own, so they answer while the operator starts or is busy."""

import asyncio
import concurrent.futures
import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from hone.api.masking import shown
from hone.api.quarantine import Quarantined
from hone.app.operator.health import Health
from hone.app.operator.metrics import Metrics
from hone.app.operator.store_check import StoreCheck
from hone.gateway.http import serving
from hone.ports.clock import Clock

log = logging.getLogger(__name__)


def _probe(faults: Callable[[], list[str]], *, fatal: bool = False) -> Handler:
    async def answer(request: web.Request) -> web.Response:
        text = shown("\n".join(faults()))
        if text and fatal:
            # The kubelet's Event gives only the status code.
            log.error("The liveness probe fails. %s", text)
        return web.Response(status=503 if text else 200, text=text or "ok")

    return answer


class Monitor:
    def __init__(self, clock: Clock, port: int, host: str = "") -> None:
        self.health = Health(clock, "The operator is starting.")
        self._quarantined: list[Quarantined] = []
        self.metrics = Metrics(clock, lambda: self._quarantined, self.health)
        self.metrics.leads(False)
        self._host, self.port = host, port
        self._stop = asyncio.Event()

    def __enter__(self) -> Self:
        listening: concurrent.futures.Future[asyncio.AbstractEventLoop] = concurrent.futures.Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(listening)], name="monitor", daemon=True)
        self._thread.start()
        self._loop = listening.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, listening: concurrent.futures.Future[asyncio.AbstractEventLoop]) -> None:
        routes = [
            web.get("/metrics", make_aiohttp_handler(self.metrics.registry)),
            web.get("/readyz", _probe(self.health.unready)),
            web.get("/healthz", _probe(self.health.dead, fatal=True)),
        ]
        try:
            async with serving(routes, self._host, self.port) as self.port:
                listening.set_result(asyncio.get_running_loop())
                await self._stop.wait()
        except OSError as error:
            listening.set_exception(error)

    @contextlib.contextmanager
    def watching(
        self, check: Callable[[], None], check_afresh: Callable[[], None], quarantined: Callable[[], list[Quarantined]]
    ) -> Iterator[None]:
        """Keep checking the store, and the event loop that calls this. The three are called from other threads."""

        def ask() -> None:
            check()
            self._quarantined = quarantined()

        checking = asyncio.run_coroutine_threadsafe(StoreCheck(ask, check_afresh, self.health).run(), self._loop)
        beating = asyncio.create_task(self.health.beat())
        try:
            yield
        finally:
            checking.cancel()
            beating.cancel()
