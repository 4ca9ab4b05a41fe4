"""The policy for outbound requests, against a server and a proxy on this machine's loopback."""

import asyncio
import base64
import os
import socket
import traceback

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from hone.io import http

NAME = "service.test"
PATIENT = aiohttp.ClientTimeout(total=60)


class Server(RawTestServer):
    def __init__(self):
        super().__init__(self._handle)
        self.requests = []

    async def _handle(self, request):
        self.requests.append(request)
        if request.method == "CONNECT":
            return web.Response(status=403)
        if request.path == "/moved":
            return web.Response(status=307, headers={"Location": "/"})
        if request.path == "/silent":
            await asyncio.Event().wait()
        if request.path in ("/endless", "/cut"):
            await (response := web.StreamResponse()).prepare(request)
            await response.write(b"x" * 101)
            if request.path == "/cut":
                request.transport.close()
            await asyncio.Event().wait()
        return web.Response(body=await request.read(), headers={"Set-Cookie": "session=1"})


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *more, **named: look_up("127.0.0.1", *more, **named))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def server():
    async with Server() as started:
        yield started


@pytest.fixture
async def proxy():
    async with Server() as started:
        yield started


def send(url, body=None, **options):
    return http.send(str(url), {}, body, **{"timeout": PATIENT, "limit": 100} | options)


@pytest.mark.parametrize(
    ("host", "env", "proxied"),
    [
        (NAME, {}, False),
        (NAME, {"HTTP_PROXY": "http://{proxy}"}, True),
        (NAME, {"http_proxy": "{proxy}"}, True),
        (NAME, {"HTTPS_PROXY": "http://{proxy}"}, False),
        (NAME, {"HTTP_PROXY": "http://{proxy}", "NO_PROXY": "other.test"}, True),
        (NAME, {"HTTP_PROXY": "http://{proxy}", "NO_PROXY": "other.test, .test"}, False),
        (NAME, {"HTTP_PROXY": "http://{proxy}", "no_proxy": NAME + ":{port}"}, False),
        (NAME, {"HTTP_PROXY": "http://{proxy}", "NO_PROXY": "*"}, False),
        (f"me:word@{NAME}", {"HTTP_PROXY": "http://{proxy}", "NO_PROXY": NAME}, False),
        ("127.0.0.1", {"HTTP_PROXY": "http://{proxy}"}, False),
        ("localhost", {"HTTP_PROXY": "http://{proxy}"}, False),
    ],
)
async def test_the_environment_chooses_the_proxy(server, proxy, monkeypatch, host, env, proxied):
    for name, value in env.items():
        monkeypatch.setenv(name, value.format(proxy=f"127.0.0.1:{proxy.port}", port=server.port))
    assert (await send(f"http://{host}:{server.port}/", b"said")).body == b"said"
    assert (len(proxy.requests), len(server.requests)) == (proxied, not proxied)


async def test_https_is_tunnelled_and_a_refusal_repeats_no_secret(server, proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:zebra-word@127.0.0.1:{proxy.port}")
    url, headers = f"https://{NAME}:{server.port}/zebra-path", {"Authorization": "Bearer zebra-key"}
    with pytest.raises(http.NoAnswer, match=r"^ClientHttpProxyError$") as caught:
        await http.send(url, headers, timeout=PATIENT, limit=100)
    assert "zebra" not in "".join(traceback.format_exception(caught.value))
    (tunnel,) = proxy.requests
    assert (tunnel.method, tunnel.headers.get("Authorization"), server.requests) == ("CONNECT", None, [])
    assert tunnel.headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:zebra-word").decode()


async def test_neither_netrc_nor_a_cookie_adds_a_credential(server, proxy, monkeypatch, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login me password ambient\n")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy.port}")
    async with http.new_pool() as pool:
        for host in ("localhost", NAME) * 2:
            await send(f"http://{host}:{server.port}/", pool=pool)
    assert len(server.requests) == len(proxy.requests) == 2
    for request in server.requests + proxy.requests:
        assert not {"Authorization", "Proxy-Authorization", "Cookie"} & set(request.headers)


async def test_only_a_pool_reuses_a_connection(server):
    async with http.new_pool() as pool:
        for each in (None, None, pool, pool):
            await send(server.make_url("/"), pool=each)
    assert len({request.protocol for request in server.requests}) == 3


async def test_a_redirect_is_not_followed(server):
    assert (await send(server.make_url("/moved"))).status == 307
    assert [request.method for request in server.requests] == ["GET"]


async def test_an_answer_is_read_only_to_its_limit_and_only_if_it_is_wanted(server):
    assert len((await send(server.make_url("/"), b"x" * 100)).body) == 100
    with pytest.raises(http.TooLarge):
        await send(server.make_url("/endless"))
    assert (await send(server.make_url("/endless"), read_if=())).body == b""


async def test_a_failure_says_whether_the_request_may_have_arrived(server):
    async def failure(url, **options):
        with pytest.raises(http.NoAnswer) as caught:
            await send(url, b"", **options)
        return caught.value.sent, caught.value.timed_out

    assert await failure(server.make_url("/cut"), limit=1000) == (True, False)
    assert await failure(server.make_url("/silent"), timeout=aiohttp.ClientTimeout(sock_read=0.01)) == (True, True)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert await failure(f"http://127.0.0.1:{deaf.getsockname()[1]}/") == (False, False)
