"""Runs tasks against an agent that is an HTTP server."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import aiohttp

from hone.driver import http_task
from hone.driver.attribution import Watch
from hone.driver.command import expanded
from hone.driver.processes import Launcher, Process
from hone.driver.runners import Scene, Timer, failed, milliseconds, once, timed_out
from hone.driver.tcp_ports import accepts, is_vacant
from hone.driver.telemetry import Collector
from hone.wire.sandbox import AgentFailure, HttpPlan, Plan, Result, Work
from hone.wire.transcript import Turn

_START_SECONDS = 120
_STARTS = 3
_EXIT_SECONDS = 5


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class _TooLong(Exception):
    """A response passed the limit, and the rest of it was not read."""


class ServerRunner:
    def __init__(
        self,
        plan: Plan,
        http: HttpPlan,
        launcher: Launcher,
        env: Mapping[str, str],
        timer: Timer = asyncio.timeout,
        collector: Collector | None = None,
    ) -> None:
        self._timer, self._collector = timer, collector
        if collector:
            self._source = collector.source(server=True)
            env = {**env, **collector.environment(self._source)}
        self._plan, self._http, self._launcher, self._env = plan, http, launcher, env
        self._client = http_task.Client(http)
        # Idle connections are dropped before most servers would drop them under a request.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=1)
        self._session = aiohttp.ClientSession(
            connector=connector, timeout=aiohttp.ClientTimeout(), cookie_jar=aiohttp.DummyCookieJar()
        )
        self._server: Process | None = None
        self._port = 0
        self._suspect = False
        self._never_starts: tuple[AgentFailure, str, bytes] | None = None
        self._in_flight = 0
        self._turn, self._quiet = asyncio.Lock(), asyncio.Event()

    @property
    def _origin(self) -> str:
        return f"http://localhost:{self._port}"

    async def run(self, work: Work, scene: Scene = once) -> Result:
        async with self._turn:
            server = await self._healthy()
        if server is None:
            assert self._never_starts is not None
            return failed(work, 0.0, *self._never_starts)
        self._in_flight += 1
        watch = self._collector.watch(work["lease"], self._source) if self._collector else None
        before = server.stderr.total
        try:
            result = await scene(work, partial(self._ask, work, server, watch, http_task.Session()))
            if "stderr" in result:
                # What a server printed earlier can explain a failure, but is no part of this answer.
                result["stderr"] = server.stderr.since(before).decode(errors="replace")
            return result
        finally:
            if watch:
                watch.end()
            self._in_flight -= 1
            self._quiet.set()

    async def close(self) -> None:
        await self._session.close()
        await self._stop()

    async def _stop(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.finish()

    async def _healthy(self) -> Process | None:
        """Return a working server, replacing one that hung or crashed so that one bad task does not fail the next."""
        if self._server and (self._suspect or self._server.ended.done()):
            while self._in_flight:
                self._quiet.clear()
                await self._quiet.wait()
            await self._stop()
        if self._server is None and self._never_starts is None:
            self._suspect, self._never_starts = False, await self._start()
        return self._server

    async def _start(self) -> tuple[AgentFailure, str, bytes] | None:
        """Start the server, and return the failure if any. A crash is retried, since every later task would score 0."""
        for _ in range(_STARTS):
            async with self._launcher.port(self._http["port"]) as port:
                failure = await self._start_once(port)
            if failure is None or failure[0] != "exit":
                break
        return failure

    async def _start_once(self, port: int) -> tuple[AgentFailure, str, bytes] | None:
        if not await is_vacant(port):
            return "start", f"Another program, such as a sidecar, listens on port {port}. Change agent.http.port.", b""
        self._port, patience = port, max(_START_SECONDS, self._plan["timeout"])
        env = {**self._env, "PORT": str(port)}
        server = self._server = await self._launcher.start(expanded(self._plan["command"], env), env, None)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while not server.ended.done():
                    if await self._is_ready(port):
                        return None
                    await asyncio.wait([server.ended], timeout=0.01)
        if server.ended.done():
            kind, message = server.ended.result().failure()
            message = f"The server ended before it was ready. {message}"
        else:
            kind = "start"
            message = f"The server was not ready after {patience:g}s. It must listen on $PORT; check readyPath too."
        await self._stop()
        return kind, message, bytes(server.stderr.data)

    async def _is_ready(self, port: int) -> bool:
        if self._http["readyPath"] is None:
            return await accepts(port)
        try:
            async with self._session.get(self._origin + self._http["readyPath"], allow_redirects=False) as response:
                return 200 <= response.status < 300
        except aiohttp.ClientError:
            return False

    async def _post(self, more: dict[str, str], target: str, headers: dict[str, str], data: bytes) -> _Response:
        url, body = self._origin + target, bytearray()
        async with self._session.post(url, data=data, headers=headers | more, allow_redirects=False) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > http_task.RESPONSE_BYTES:
                    raise _TooLong
        return _Response(response.status, response.headers, bytes(body))

    async def _ask(
        self, work: Work, server: Process, watch: Watch | None, session: http_task.Session, turns: list[Turn]
    ) -> Result:
        post = partial(self._post, {"traceparent": watch.traceparent} if watch else {})
        if watch:
            watch.turns = len(turns)
        started = time.perf_counter()
        try:
            async with self._timer(self._plan["timeout"]):
                reply = await self._client.ask(work, session, turns, self._plan.get("secrets", {}), post)
        except _TooLong:
            return failed(work, milliseconds(started), "too-long", http_task.RESPONSE_TOO_LONG, server.stderr.data)
        except TimeoutError:
            self._suspect = True
            return failed(work, milliseconds(started), "timeout", timed_out(self._plan["timeout"]), server.stderr.data)
        except aiohttp.ClientError as error:
            latency = milliseconds(started)
            await asyncio.wait([server.ended], timeout=0.2)
            if not await accepts(self._port):
                self._suspect = True
                await asyncio.wait([server.ended], timeout=_EXIT_SECONDS)
            if server.ended.done():
                return failed(work, latency, *server.ended.result().failure(), server.stderr.data)
            return failed(
                work, latency, "http", f"The request to it failed ({type(error).__name__}).", server.stderr.data
            )
        return reply.result(work, server.stderr.data)
