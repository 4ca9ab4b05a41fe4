"""Takes OTLP/HTTP traces on localhost, and adds them to the result of their task."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from hone.driver import otlp
from hone.driver.attribution import Source, Watch
from hone.driver.masking import Masker
from hone.wire import limits
from hone.wire.sandbox import Result

if TYPE_CHECKING:
    from aiohttp import web

_BATCH_MILLISECONDS = 20
_QUIET_SECONDS = 0.15
_LINGER_SECONDS = 1.0
_FRUITLESS_LINGERS = 3
_EXPORT_BYTES = 8 * limits.MIB
_UNREAD_EXPORTS = 16
_UNREADABLE = "An export was not OTLP traces in protobuf or JSON, or passed the limit of 8 MiB."
_CUT_SHORT = "The agent failed, perhaps before it had exported every span."


class Collector:
    def __init__(self, masker: Masker) -> None:
        self._masker, self._origin = masker, ""
        self._sources: dict[str, Source] = {}
        self._watches: dict[str, Watch] = {}
        self._server: web.Server | None = None
        self._reading: dict[asyncio.Future[None], Source] = {}
        self._heard: dict[str, float] = {}
        self._patience = 0
        """How many more times to wait for spans that may not come. An agent that never exports is never waited for."""

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        listener = await asyncio.get_running_loop().create_server(self._protocol, "127.0.0.1", 0)
        self._origin = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        try:
            yield
        finally:
            listener.close()
            if self._server:
                await self._server.shutdown(0.1)

    def reset(self) -> None:
        self._sources, self._heard = {}, {}

    def source(self, *, server: bool) -> Source:
        source = Source(server=server)
        self._sources[source.name] = source
        return source

    def environment(self, source: Source) -> dict[str, str]:
        return {
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{self._origin}/{source.name}/v1/traces",
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
            "OTEL_BSP_SCHEDULE_DELAY": str(_BATCH_MILLISECONDS),
        }

    def watch(self, lease: str, source: Source) -> Watch:
        self._watches[lease] = source.watch()
        return self._watches[lease]

    async def attach(self, result: Result) -> None:
        """Add the task's spans to its result. This may wait, so call it once the task has been timed."""
        if (watch := self._watches.pop(result["lease"], None)) is None:
            return
        source = watch.source
        watch.end()
        await self._read_all(source)
        if source.server and self._patience:
            await self._linger(watch)
        source.close(watch)
        if not source.server:
            self._sources.pop(source.name, None)
            self._heard.pop(source.name, None)
        if watch.spans and "failure" in result:
            watch.spoil(_CUT_SHORT)
        if spans := watch.report():
            result["spans"] = spans

    async def _linger(self, watch: Watch) -> None:
        """Wait briefly for a server's spans, since it exports them in batches after it has answered."""
        now = asyncio.get_running_loop().time
        began = now()
        while not watch.served and not watch.fault and now() < began + _LINGER_SECONDS:
            quiet = now() - max(began, self._heard.get(watch.source.name, 0)) > _QUIET_SECONDS
            if quiet and watch.spans and watch.whole:
                break
            await asyncio.sleep(_BATCH_MILLISECONDS / 4000)
            await self._read_all(watch.source)
        if not watch.spans:
            self._patience = max(0, self._patience - 1)

    async def _read_all(self, source: Source) -> None:
        if reading := [each for each, whose in self._reading.items() if whose is source]:
            await asyncio.wait(reading)

    def _protocol(self) -> asyncio.Protocol:
        # Only at the first connection, since loading a web server would slow the start of every driver.
        from aiohttp import web

        self._server = self._server or web.Server(self._export, access_log=None)
        return self._server()

    async def _export(self, request: "web.BaseRequest") -> "web.StreamResponse":
        from aiohttp import web

        name, _, route = request.path.removeprefix("/").partition("/")
        source, body = self._sources.get(name), bytearray()
        if source is None or (request.method, route) != ("POST", "v1/traces"):
            return web.Response(status=404)
        whole = False
        # aiohttp undoes gzip as it reads, so the limit is on what comes out.
        with contextlib.suppress(Exception):
            while len(body) <= _EXPORT_BYTES and (chunk := await request.content.readany()):
                body += chunk
            whole = len(body) <= _EXPORT_BYTES
        if not whole:
            source.spoil(_UNREADABLE)
            return web.Response(status=400)
        # It is answered before it is read, so that the agent does not wait on Hone.
        reading = asyncio.create_task(self._read(source, bytes(body), request.content_type))
        self._reading[reading] = source
        reading.add_done_callback(self._reading.pop)
        if len(self._reading) > _UNREAD_EXPORTS:
            await asyncio.wait([reading])
        if request.content_type == "application/json":
            return web.json_response({})
        return web.Response(content_type="application/x-protobuf")

    async def _read(self, source: Source, body: bytes, content_type: str) -> None:
        try:
            spans = await asyncio.to_thread(otlp.decode, body, content_type, self._masker.whole)
        except Exception:  # Whatever an agent sends, its task goes on.
            source.spoil(_UNREADABLE)
        else:
            source.take(spans)
            self._heard[source.name], self._patience = asyncio.get_running_loop().time(), _FRUITLESS_LINGERS
