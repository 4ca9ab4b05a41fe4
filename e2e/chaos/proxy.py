"""Stands between the operator and the API server, so that a fault can strike at an exact write."""

import asyncio
import contextlib
import json
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from e2e.chaos.api import Api
from e2e.chaos.checker.history import Object
from e2e.chaos.plan import Fault, Moment
from e2e.chaos.steps import step_of
from e2e.launcher.bare.credentials import PKI

_PASSED_ON = ("Authorization", "Accept", "Content-Type", "User-Agent")


@dataclass(eq=False)
class Trap:
    """It springs once, at the first write that is its fault's step."""

    fault: Fault
    namespace: str
    spring: Callable[[web.Request], Awaitable[None]]


def is_heard(request: web.Request) -> bool:
    return request.transport is not None and not request.transport.is_closing()


def hang_up(request: web.Request) -> bool:
    """Whether anyone was still listening."""
    if (heard := is_heard(request)) and request.transport:
        request.transport.abort()
    return heard


class Proxy:
    def __init__(self, api: Api) -> None:
        self.traps: list[Trap] = []
        self.aiming = asyncio.Lock()
        """Held for each kill and each lost answer, since one would take the moment of another away."""
        self._api = api
        self._watches: list[tuple[web.Request, aiohttp.ClientResponse]] = []
        self._deaf_until = 0.0
        self._statuses: dict[str, Object] = {}
        """The objects whose status the operator wrote, by their resourceVersion."""
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=api.authority), limit=0),
            timeout=aiohttp.ClientTimeout(),
        )

    @contextlib.asynccontextmanager
    async def serving(self, host: str) -> AsyncIterator[int]:
        """Yields its port. It shows the API server's certificate, which the pod already trusts."""
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(PKI / "apiserver.crt", PKI / "apiserver.key")
        app = web.Application(client_max_size=1 << 24)
        app.router.add_route("*", "/{path:.*}", self._relay)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, 0, ssl_context=tls).start()
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()
            await self._session.close()

    def armed(self, namespace: str, step: str | None) -> list[Trap]:
        return [each for each in self.traps if (each.namespace, each.fault.step) == (namespace, step)]

    async def send(self, write: web.Request) -> web.Response:
        """Pass a write on to the API server, whether or not its sender still lives."""
        async with self._api.writing():
            response = await self._exchange(write)
        if response.status < 300 and write.path.endswith("/status"):
            stored = json.loads(response.text or "")
            self._statuses[stored["metadata"]["resourceVersion"]] = {"status": stored["status"]}
        return response

    def drop_watches(self, seconds: float) -> bool:
        """Cut them, and hold up new ones for so long. Returns whether there were any."""
        self._deaf_until = asyncio.get_running_loop().time() + seconds
        heard = [hang_up(request) for request, _ in self._watches]
        self._close_abandoned()
        return any(heard)

    def _close_abandoned(self) -> None:
        for request, upstream in self._watches:
            if not is_heard(request):
                upstream.close()

    async def _relay(self, request: web.Request) -> web.StreamResponse:
        try:
            if request.query.get("watch") == "true":
                return await self._watch(request)
            return await (self._exchange(request) if request.method == "GET" else self._write(request))
        except (aiohttp.ClientError, ConnectionError):
            hang_up(request)
            return web.Response(status=502)

    async def _open(self, request: web.Request) -> aiohttp.ClientResponse:
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        data = await request.read() if request.body_exists else None
        return await self._session.request(
            request.method, self._api.server + request.raw_path, headers=headers, data=data
        )

    async def _exchange(self, request: web.Request) -> web.Response:
        async with await self._open(request) as upstream:
            return web.Response(status=upstream.status, body=await upstream.read(), content_type=upstream.content_type)

    async def _watch(self, request: web.Request) -> web.StreamResponse:
        self._close_abandoned()
        await asyncio.sleep(self._deaf_until - asyncio.get_running_loop().time())
        async with await self._open(request) as upstream:
            response = web.StreamResponse(status=upstream.status, headers={"Content-Type": upstream.content_type})
            await response.prepare(request)
            self._watches.append(watch := (request, upstream))
            try:
                async for chunk in upstream.content.iter_any():
                    await response.write(chunk)
            finally:
                self._watches = [each for each in self._watches if each is not watch]
            return response

    async def _write(self, request: web.Request) -> web.Response:
        namespace, *parts = request.path.partition("/namespaces/")[2].split("/")
        obj = json.loads(await request.read() or "{}")
        before = self._statuses.get(obj.get("metadata", {}).get("resourceVersion"), {})
        step = step_of(request.method, parts, obj, before)

        async def spring(*moments: Moment) -> Fault | None:
            for trap in self.armed(namespace, step):
                if trap.fault.moment in moments:
                    self.traps.remove(trap)
                    await trap.spring(request)
                    return trap.fault
            return None

        aimed = any(each.fault.kind in ("kill", "lose-answer") for each in self.armed(namespace, step))
        async with self.aiming if aimed else contextlib.nullcontext():
            # If its sender was killed while it waited, the write is dropped, and the trap is kept for the next try.
            if aimed and not is_heard(request):
                return web.Response(status=502)
            # A write that is to arrive after the kill is sent on by whoever set the trap.
            if (fault := await spring("before", "during", "late")) and fault.kind == "kill":
                return web.Response(status=502)
            response = await self.send(request)
            if response.status < 300:
                await spring("after")
        return response
