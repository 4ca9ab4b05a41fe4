"""Passes a request on to the replica that owns its run, and that one's answer back, as it comes."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from hone.io import strands
from hone.ports.claims import Claims, Elsewhere
from hone.ports.store import Unavailable

READ_BODY = web.RequestKey("body", bytearray)
"""Where a handler keeps a body that it has read as a stream, which cannot be read again."""
_FORWARDED = "Hone-Forwarded"
_OF_ONE_HOP = frozenset({"connection", "keep-alive", "transfer-encoding", "host", "expect", "date", "server"})
_CHECK_SECONDS = 0.5


def _again(request: web.Request, why: str) -> web.Response:
    # Closing without the last chunk is how HTTP says that an answer is not whole.
    if request.writer.output_size and request.transport:
        request.transport.close()
    return web.json_response({"error": f"{why} Ask again."}, status=503)


class Forwarder:
    def __init__(self, claims: Claims, peer: Callable[[], Mapping[str, Any]] | None = None) -> None:
        """`peer` gives the options with which a request verifies another replica, if they speak TLS."""
        self._claims, self._peer = claims, peer
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=2),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
        )

    async def aclose(self) -> None:
        await self._session.close()

    def around(self, routes: list[web.RouteDef], port: int) -> list[web.RouteDef]:
        """Return routes that forward what is another replica's to that port of it."""
        return [web.route(each.method, each.path, self._wrapped(each.handler, port)) for each in routes]

    def _wrapped(self, handler: Callable[[web.Request], Awaitable[Any]], port: int) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                response: web.StreamResponse = await handler(request)
            except Elsewhere as moved:
                # Two replicas can each take the other for the owner, for a moment.
                if _FORWARDED in request.headers:
                    return _again(request, "The run is passing to another replica.")
                origin = URL.build(scheme="https" if self._peer else "http", host=moved.address, port=port)
                return await self._forward(request, moved, origin)
            except Unavailable:
                return _again(request, "The store's database cannot be reached.")
            return response

        async def stepped(request: web.Request) -> web.StreamResponse:
            # From Python 3.12, aiohttp starts its tasks without the event loop's factory.
            return await strands.stepped(handle(request))

        return stepped

    async def _forward(self, request: web.Request, moved: Elsewhere, origin: URL) -> web.StreamResponse:
        passing = asyncio.create_task(self._pass_on(request, origin))
        try:
            # A replica that is paused answers nothing, and keeps its connections open.
            while not (await asyncio.wait([passing], timeout=_CHECK_SECONDS))[0]:
                if not self._claims.answers(moved.address):
                    raise aiohttp.ServerDisconnectedError
            return passing.result()
        except (aiohttp.ClientError, TimeoutError, ConnectionError):
            return _again(request, "The replica that owns the run does not answer.")
        finally:
            passing.cancel()

    async def _pass_on(self, request: web.Request, origin: URL) -> web.StreamResponse:
        # aiohttp has decoded the body.
        dropped = _OF_ONE_HOP | {"content-length", "content-encoding"}
        async with self._session.request(
            request.method,
            URL(f"{origin}{request.rel_url.raw_path_qs}", encoded=True),
            headers=[*(each for each in request.headers.items() if each[0].lower() not in dropped), (_FORWARDED, "1")],
            data=request.get(READ_BODY) or await request.read() or None,
            allow_redirects=False,
            **(self._peer() if self._peer else {}),
        ) as answer:
            headers = [each for each in answer.headers.items() if each[0].lower() not in _OF_ONE_HOP]
            if answer.content_length is not None:
                return web.Response(status=answer.status, headers=headers, body=await answer.read())
            response = web.StreamResponse(status=answer.status, headers=headers)
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
            return response
