import asyncio
import contextlib
from unittest import mock

import aiohttp
import pytest
from aiohttp import web

from hone.gateway.forwarding import Forwarder
from hone.gateway.http import serving
from hone.ports.claims import Elsewhere
from hone.ports.records import Key
from hone.ports.store import Unavailable

FRONT, OWNER = "127.0.1.1", "127.0.1.2"


def moved_to(address):
    async def handler(request):
        await request.read()
        raise Elsewhere(Key("ImprovementRun", "default", "run"), address)

    return handler


@contextlib.asynccontextmanager
async def replicas(owners_handler):
    """Yield a session to a replica that takes the other for the owner."""
    async with contextlib.AsyncExitStack() as stack:
        port = await stack.enter_async_context(serving([], "127.0.0.1", 0))
        for address, handler in ((FRONT, moved_to(OWNER)), (OWNER, owners_handler)):
            forwarder = await stack.enter_async_context(contextlib.aclosing(Forwarder(mock.Mock())))
            routes = forwarder.around([web.route("*", "/{path:.*}", handler)], port)
            await stack.enter_async_context(serving(routes, address, port))
        yield await stack.enter_async_context(aiohttp.ClientSession(f"http://{FRONT}:{port}"))


async def test_the_owner_gets_the_request_as_it_was_sent_and_the_caller_its_answer():
    async def echo(request):
        headers = {name: request.headers.get(name) for name in ("Authorization", "User-Agent", "Accept")}
        seen = [request.method, request.raw_path, await request.text(), headers]
        return web.json_response(seen, status=402, headers={"Retry-After": "7"})

    sent = {"data": "é", "headers": {"Authorization": "Bearer token"}, "skip_auto_headers": ("User-Agent", "Accept")}
    async with replicas(echo) as session, session.put("/a%2Fb?c=%26", **sent) as answer:
        headers = {"Authorization": "Bearer token", "User-Agent": None, "Accept": None}
        assert await answer.json() == ["PUT", "/a%2Fb?c=%26", "é", headers]
        assert (answer.status, answer.headers["Retry-After"], bool(answer.content_length)) == (402, "7", True)


@pytest.mark.parametrize("whole", [True, False])
async def test_a_stream_is_passed_on_as_it_comes_and_one_that_breaks_does_not_look_whole(whole):
    read = asyncio.Event()

    async def stream(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"first")
        await read.wait()
        if not whole:
            raise Unavailable
        await response.write(b"last")
        return response

    async with replicas(stream) as session, session.get("/") as answer:
        assert await answer.content.readany() == b"first"
        read.set()
        with contextlib.nullcontext() if whole else pytest.raises(aiohttp.ClientPayloadError):
            assert await answer.content.read() == b"last"


async def test_a_request_is_forwarded_once():
    back = mock.AsyncMock(side_effect=moved_to(FRONT))
    async with replicas(back) as session, session.get("/") as answer:
        assert (answer.status, back.await_count) == (503, 1)
