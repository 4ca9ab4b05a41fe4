"""Stands between the operator and the API server, so that a fault can strike at an exact write."""

import asyncio
import contextlib
import json
import ssl
import time
from collections.abc import AsyncIterator

import aiohttp
from aiohttp import web

from e2e.chaos.api import Api
from e2e.chaos.checker.history import Object
from e2e.chaos.checker.replicas import LEASE, Act, Tenure
from e2e.chaos.plan import Fault
from e2e.chaos.steps import step_of, subject_of
from e2e.chaos.traps import Message, Traps
from e2e.launcher.bare.credentials import PKI

_PASSED_ON = ("Authorization", "Accept", "Content-Type", "User-Agent")


class Request(Message):
    def __init__(self, proxy: "Proxy", request: web.Request) -> None:
        self.request, self.sender, self._transport = request, request.remote or "", request.transport
        self.response, self._proxy = web.Response(status=502), proxy
        self.sent, self.judged = time.time(), self.sender in proxy.woken
        self.namespace, *self.parts = request.path.partition("/namespaces/")[2].split("/")
        self.obj: Object = {}
        self.step: str | None = None

    @property
    def plural(self) -> str:
        return "".join(self.parts[:1])

    @property
    def name(self) -> str:
        return "".join(self.parts[1:2]) or str(self.obj.get("metadata", {}).get("name", ""))

    def is_withheld_by(self, fault: Fault) -> bool:
        return fault.kind == "kill" or fault.delays_a_write

    async def deliver(self) -> bool:
        self.response = await self._proxy.send(self)
        return self.response.status < 300

    def overtakes(self, other: "Request") -> bool:
        """Whether this has written the same object, or sets out anew on the write to a target that the other is."""
        same = (self.plural, self.name) == (other.plural, other.name) and self.request.method != "DELETE"
        return self.namespace == other.namespace and (same or (self.step, other.step) == ("claim", "write"))


class Proxy:
    def __init__(self, api: Api, traps: Traps) -> None:
        self.tenures: list[Tenure] = []
        self.acts: list[Act] = []
        self.woken: set[str] = set()
        """The pods that are back after others took over. The checker gets their writes until their next fault."""
        self.stale: list[Request] = []
        """What replicas were about to send when they were paused. Each goes out as soon as it is overtaken."""
        self._api, self._traps = api, traps
        self._watches: list[tuple[Request, aiohttp.ClientResponse]] = []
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

    @property
    def leader(self) -> str | None:
        return self.tenures[-1].holder[0] if self.tenures else None

    async def send(self, write: Request) -> web.Response:
        """Pass a write on to the API server, whether or not its sender still lives."""
        method = write.request.method
        async with self._api.writing():
            response = await self._exchange(write.request)
        changed = response.status < 300
        if write.judged and (subject := subject_of(method, write.namespace, write.plural, write.name)):
            what = f"{write.plural} {write.namespace}/{write.name} ({method})"
            self.acts.append(Act(write.sent, subject, write.sender, what, changed))
        if changed and write.plural == "leases" and write.sender != self.leader:
            self.tenures.append(Tenure(time.time(), LEASE, (write.sender,)))
        if changed and write.parts[-1:] == ["status"]:
            stored = json.loads(response.text or "")
            self._statuses[stored["metadata"]["resourceVersion"]] = {"status": stored["status"]}
        while changed and (overtaken := next(filter(write.overtakes, self.stale), None)):
            self.stale.remove(overtaken)
            overtaken.sent, overtaken.judged = time.time(), True
            await self.send(overtaken)
        return response

    def drop_watches(self, seconds: float) -> bool:
        """Cut them, and hold up new ones for so long. Returns whether there were any."""
        self._deaf_until = asyncio.get_running_loop().time() + seconds
        heard = [request.hang_up() for request, _ in self._watches]
        self._close_abandoned()
        return any(heard)

    def _close_abandoned(self) -> None:
        for request, upstream in self._watches:
            if not request.heard:
                upstream.close()

    async def _relay(self, request: web.Request) -> web.StreamResponse:
        try:
            if request.query.get("watch") == "true":
                return await self._watch(request)
            return await (self._exchange(request) if request.method == "GET" else self._write(request))
        except (aiohttp.ClientError, ConnectionError):
            Request(self, request).hang_up()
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
            self._watches.append(watch := (Request(self, request), upstream))
            try:
                async for chunk in upstream.content.iter_any():
                    await response.write(chunk)
            finally:
                self._watches = [each for each in self._watches if each is not watch]
            return response

    async def _write(self, request: web.Request) -> web.Response:
        write = Request(self, request)
        write.obj = obj = json.loads(await request.read() or "{}")
        before = self._statuses.get(obj.get("metadata", {}).get("resourceVersion"), {})
        write.step = step_of(request.method, write.parts, obj, before)
        # One that is withheld is sent on by whoever set the trap.
        await self._traps.pass_on(write.namespace, write.step, write)
        return write.response
