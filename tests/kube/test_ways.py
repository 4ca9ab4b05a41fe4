"""The choice between the proxy and a port-forward, before a mock API server. e2e/test_tls.py has a real one."""

import asyncio
import contextlib
import hashlib
import os
import random
import tracemalloc

import aiohttp
import pytest
from aiohttp import web
from kubernetes.aio.client import ApiClient, Configuration

from hone.api import names, operations
from hone.gateway.http import serving
from hone.kube import ways
from hone.kube.client import Client
from hone.kube.remote import Remote
from hone.ports.records import OperatorUnreachable
from hone.wire import client as wire
from tests.certificates import HOME, home, keeper, users  # noqa: F401

# ruff: noqa: F811

PIECE, PIECES = random.Random(1).randbytes(1 << 16), 512


class Cluster:
    """`proxy` is what the proxy does: "passes", "hangs", or the message of its 503."""

    def __init__(self, tls):
        self.tls, self.authorities = tls, tls and tls.trust.authorities
        self.proxy, self.forbidden, self.ready, self.fault = "passes", None, True, None
        self.used, self.tokens = [], []

    def api_server(self):
        core = f"/api/v1/namespaces/{HOME}"
        return [
            web.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}", self._definition),
            web.get(f"{core}/configmaps/hone-ca", self._authorities),
            web.post("/api/v1/namespaces/team/serviceaccounts/{name}/token", self._token),
            web.route("*", f"{core}/services/{'https:' * bool(self.tls)}hone:api/proxy/{{path:.*}}", self._proxy),
            web.get(f"/apis/discovery.k8s.io/v1/namespaces/{HOME}/endpointslices", self._slices),
            web.get(f"{core}/pods/ready/portforward", self._forward),
        ]

    def operator(self):
        return [
            web.get(wire.STATUS, self._status),
            web.post(f"{wire.PREFIX}/team/artifacts", self._upload),
            web.post(f"{wire.PREFIX}/team/bundles/run", self._download),
        ]

    async def _definition(self, request):
        return web.json_response({"metadata": {"annotations": {names.OPERATOR: f"{HOME}/hone"}}})

    async def _authorities(self, request):
        return web.json_response({"data": {"ca.crt": self.authorities}}, status=200 if self.tls else 404)

    async def _token(self, request):
        return web.json_response({"status": {"token": "for-hone"}})

    async def _proxy(self, request):
        assert request.headers["Authorization"] == "Bearer users-own"
        self.used.append("proxy")
        if self.proxy == "hangs":
            await asyncio.Event().wait()
        if self.proxy != "passes":
            return web.json_response({"message": self.proxy}, status=503)
        url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/{request.match_info['path']}"
        data = request.content if request.body_exists else None
        async with aiohttp.ClientSession() as http, http.request(request.method, url, data=data, ssl=False) as answer:
            response = web.StreamResponse(status=answer.status)
            await response.prepare(request)
            async for piece in answer.content.iter_any():
                await response.write(piece)
        return response

    async def _slices(self, request):
        self.used.append("forward")
        pods = {"starting": False, "ready": self.ready}
        endpoints = [{"targetRef": {"name": name}, "conditions": {"ready": ready}} for name, ready in pods.items()]
        ports = [{"name": "gateway", "port": 1}, {"name": "api", "port": self.port}]
        status = 403 if self.forbidden == "endpointslices" else 200
        return web.json_response({"items": [{"endpoints": endpoints, "ports": ports}]}, status=status)

    async def _forward(self, request):
        assert (request.headers["Authorization"], request.query["ports"]) == ("Bearer users-own", str(self.port))
        if self.forbidden == "pods/portforward":
            return web.Response(status=403)
        await (socket := web.WebSocketResponse(protocols=["v4.channel.k8s.io"])).prepare(request)
        for channel in (b"\0", b"\1"):
            await socket.send_bytes(channel + self.port.to_bytes(2, "little"))
        if self.fault:
            await socket.send_bytes(b"\1" + self.fault.encode())
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)

        async def back():
            while piece := await reader.read(1 << 15):
                await socket.send_bytes(b"\0" + piece)

        with contextlib.closing(writer), contextlib.ExitStack() as stack:
            stack.callback(asyncio.create_task(back()).cancel)
            async for message in socket:
                writer.write(message.data[1:])
                await writer.drain()
        return socket

    async def _status(self, request):
        return web.json_response({"version": "1"})

    async def _upload(self, request):
        self.tokens.append((request.headers.get(wire.TOKEN_HEADER), request.headers.get("Authorization")))
        digest = hashlib.sha256()
        async for piece in request.content.iter_any():
            digest.update(piece)
        return web.json_response({"artifact": digest.hexdigest()})

    async def _download(self, request):
        await (response := web.StreamResponse()).prepare(request)
        for _ in range(PIECES):
            await response.write(PIECE)
        return response


@pytest.fixture
async def cluster(request, home, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    cluster = Cluster(await keeper(home) if getattr(request, "param", "tls") == "tls" else None)
    async with (
        serving(cluster.operator(), "127.0.0.1", 0, cluster.tls and cluster.tls.server) as cluster.port,
        serving(cluster.api_server(), "127.0.0.1", 0) as port,
    ):
        settings = Configuration(host=f"http://127.0.0.1:{port}", api_key={"BearerToken": "Bearer users-own"})
        async with contextlib.aclosing(Client(ApiClient(settings), "team")) as client:
            cluster.remote, cluster.file = Remote(client, None), tmp_path / "file"
            cluster.file.write_bytes(PIECE)
            cluster.upload = lambda: cluster.remote.call(operations.UPLOAD, "team", cluster.file)
            # So that only a test which shortens it again depends on the proxy's head start.
            monkeypatch.setattr(ways, "_HEAD_START_SECONDS", 60)
            yield cluster


@pytest.mark.parametrize("cluster", ["tls", "plain"], indirect=True)
@pytest.mark.parametrize("proxy", ["passes", "hangs", "error trying to reach service: i/o timeout"])
async def test_the_way_is_found_once_and_a_port_forward_only_if_the_proxy_fails(cluster, proxy, monkeypatch):
    cluster.proxy = proxy
    if proxy == "hangs":
        monkeypatch.setattr(ways, "_HEAD_START_SECONDS", 0)
    assert await cluster.upload() == hashlib.sha256(PIECE).hexdigest()
    cluster.used.clear()
    await cluster.upload()
    assert cluster.used == ["proxy" if proxy == "passes" else "forward"]


async def test_a_file_with_no_size_or_with_a_name_that_is_not_utf8_is_sent_whole(cluster):
    cluster.file = cluster.file.with_name(os.fsdecode(b"caf\xe9"))
    os.mkfifo(cluster.file)
    writing = asyncio.get_running_loop().run_in_executor(None, cluster.file.write_bytes, PIECE)
    assert await cluster.upload() == hashlib.sha256(PIECE).hexdigest()
    await writing


async def test_a_port_forward_carries_hones_token_and_never_the_users_own(cluster):
    cluster.proxy = "blocked"
    await cluster.upload()
    assert cluster.tokens == [("for-hone", None)]


async def test_no_token_goes_to_a_pod_whose_certificate_is_not_the_published_authoritys(cluster):
    cluster.proxy, cluster.authorities = "blocked", users()["ca.crt"].decode()
    with pytest.raises(OperatorUnreachable, match="certificate that is not accepted"):
        await cluster.upload()
    assert cluster.tokens == []


@pytest.mark.parametrize("resource", ["endpointslices", "pods/portforward"])
async def test_a_missing_right_is_named_with_the_role_that_has_it(cluster, resource):
    cluster.proxy, cluster.forbidden = "blocked", resource
    with pytest.raises(OperatorUnreachable, match=f"blocked.*may not .*{resource}.*--role hone-port-forward"):
        await cluster.upload()


async def test_an_operator_that_is_down_is_not_blamed_on_a_firewall(cluster):
    cluster.proxy = 'no endpoints available for service "https:hone:api"'
    with pytest.raises(OperatorUnreachable, match=r"No pod of the operator is ready.*kubectl -n \S+ logs deploy/hone"):
        await cluster.upload()
    assert cluster.used == ["proxy"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"ready": False}, "No pod of the operator is ready"), ({"fault": "refused"}, "failed: refused")],
)
async def test_a_port_forward_that_fails_says_why(cluster, change, cause):
    vars(cluster).update(change, proxy="blocked")
    with pytest.raises(OperatorUnreachable, match=cause):
        await cluster.upload()


async def test_after_a_failure_the_way_is_found_again_and_the_request_is_not_repeated(cluster):
    await cluster.upload()
    cluster.proxy = "blocked"
    with pytest.raises(OperatorUnreachable):
        await cluster.upload()
    await cluster.upload()
    assert len(cluster.tokens) == 2


@pytest.mark.parametrize("proxy", ["passes", "blocked"])
async def test_a_large_file_is_held_whole_in_neither_direction(cluster, proxy):
    cluster.proxy, received = proxy, hashlib.sha256()
    cluster.file.write_bytes(PIECE * PIECES)
    tracemalloc.start()
    try:
        sent = await cluster.upload()
        async for piece in await cluster.remote.call(operations.BUNDLE, "team", "run"):
            received.update(piece)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sent == received.hexdigest()
    assert peak < len(PIECE) * PIECES / 2
