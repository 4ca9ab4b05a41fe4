"""A sandbox's two ways to a gateway that speaks TLS: Hone's own client, and the relay for any other."""

import asyncio
import contextlib
import random
import urllib.request

import pytest
from aiohttp import web

from hone.driver import gateway, relay
from hone.gateway.http import serving
from hone.wire.tls import Trust
from tests.certificates import NAME, home, keeper, users  # noqa: F401

# ruff: noqa: F811


class Served:
    def __init__(self):
        self.heard, self.waiting, self.left = [], asyncio.Event(), asyncio.Event()

    async def echo(self, request):
        self.heard.append(request.path)
        return web.Response(body=await request.read())

    async def wait(self, request):
        self.waiting.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.left.set()


@pytest.fixture
async def served(home):
    tls, served = await keeper(home), Served()
    routes = [web.post("/echo", served.echo), web.get("/wait", served.wait)]
    async with serving(routes, "127.0.0.1", 0, tls.server) as port:
        served.url, served.trust = f"https://127.0.0.1:{port}", Trust.of(tls.trust.environment())
        yield served


@pytest.fixture(params=["authority", "name"])
def wrong(request, served):
    other = Trust(users()["ca.crt"].decode(), NAME)
    return other if request.param == "authority" else served.trust._replace(name="other.svc")


@contextlib.asynccontextmanager
async def relayed(url, trust):
    with contextlib.closing(await relay.relaying(url, trust, 0)) as server:
        ((host, port),) = (each.getsockname() for each in server.sockets)
        assert host == "127.0.0.1"
        yield port


def post(port, data):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/echo", data
    ) as got:
        return got.read()


async def test_hones_client_verifies_the_gateway_by_a_name_that_is_not_its_address(served):
    async with contextlib.aclosing(gateway.Gateway(served.url, "token", served.trust)) as client:
        assert await client.call("/echo", {"a": 1}) == {"a": 1}
        assert (await client.relay("POST", "/echo", b"call", {}, None)).body == b"call"


async def test_hones_client_sends_nothing_to_another_server_and_says_why(served, wrong, monkeypatch, capsys):
    monkeypatch.setattr(gateway, "_PATIENCE_SECONDS", 0.01)
    async with contextlib.aclosing(gateway.Gateway(served.url, "token", wrong)) as client:
        with pytest.raises(gateway.GatewayError):
            await client.call("/echo", {})
    assert (served.heard, "certificate is not accepted" in capsys.readouterr().err) == ([], True)


async def test_a_client_that_knows_no_certificate_is_carried_whole_both_ways(served):
    data = random.Random(1).randbytes(3 << 20)
    async with relayed(served.url, served.trust) as port:
        assert await asyncio.to_thread(post, port, data) == data


async def test_the_gateway_learns_that_a_caller_has_hung_up(served):
    async with relayed(served.url, served.trust) as port:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"GET /wait HTTP/1.1\r\nHost: gateway\r\n\r\n")
        await served.waiting.wait()
        writer.close()
        assert await served.left.wait()


async def test_the_relay_sends_nothing_to_another_server(served, wrong, monkeypatch):
    monkeypatch.setattr(relay, "_PATIENCE_SECONDS", 0.3)
    async with relayed(served.url, wrong) as port:
        with pytest.raises(OSError):
            await asyncio.to_thread(post, port, b"answer")
    assert served.heard == []
