"""The chart's proxy and CA bundle, with a real proxy and a private authority on loopback. This needs no cluster."""

import asyncio
import json
import re
import ssl
import sys

import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from e2e import tinyproxy
from e2e.chart import environment_of, pod_of, render

# The proxy finds the test's server on loopback at this address, which Hone does not take for loopback.
OUTSIDE = "0.0.0.0"
# In a process of its own, since aiohttp reads the authorities as it is imported.
CALLS = """
import asyncio, contextlib, json, sys
from kubernetes.aio.client import ApiClient, Configuration
from hone.engine.activation import prometheus
from hone.engine.llm import provider_http
from hone.engine.notifications import webhook
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.engine.sealing.remote import address, server
from hone.engine.search import catalog_http
from hone.kube.client import Client

async def main(url, api):
    endpoint = Endpoint(url, None, None)
    await provider_http.send(provider_http.Request(endpoint, f"{url}/provider", {}, b"{}"))
    await webhook.send(webhook.Webhook(f"{url}/webhook", (b"key",)), "id", 0, b"{}", 60)
    await catalog_http.exchange(f"{url}/catalog", catalog_http.Access(url, "", ""), {}, None)
    with contextlib.suppress(Exception):
        await prometheus.counts(endpoint, ("a", "b"), 0, 1, bounded=False)
    async with contextlib.aclosing(server.Server(address.Folder(f"{url}/", "source", "", "", None))) as source:
        with contextlib.suppress(Exception):
            await source.file("source", lambda answer: answer.read())
    async with contextlib.aclosing(Client(ApiClient(Configuration(api)), "hone-system")) as client:
        await client.call("GET", "/version")

asyncio.run(main(*sys.argv[1:]))
"""
OUTBOUND = ["/provider", "/webhook", "/catalog", "/api/v1/query", "/source"]


def as_the_kubelet_gives_it(values, authorities):
    """The variables that concern requests, with references filled in and the bundle's path leading to a file here."""
    chart, env = render("crds.enabled=false", values=json.dumps(values)), {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    for name, value in environment_of(chart).items():
        if not name.startswith(("HONE_", "POD_")):
            env[name] = re.sub(r"\$\((\w+)\)", lambda reference: env[reference[1]], value)
    folders = {each["name"]: each["mountPath"] for each in pod_of(chart)["containers"][0]["volumeMounts"]}
    for volume in pod_of(chart)["volumes"]:
        for item in volume.get("configMap", {}).get("items", ()):
            assert (volume["configMap"]["name"], item["key"]) == ("company", "roots.pem")
            mounted = f"{folders[volume['name']]}/{item['path']}"
            env = {name: str(authorities) if value == mounted else value for name, value in env.items()}
    return env


async def test_requests_to_others_go_through_the_proxy_and_trust_the_bundle_and_the_api_servers_do_not(tmp_path):
    authority, tls, arrived = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert(OUTSIDE).configure_cert(tls)
    authority.cert_pem.write_to_path(roots := tmp_path / "roots.pem")

    async def answer(request):
        arrived.append(request.path)
        return web.json_response({})

    async def requests(scheme, server, **more):
        arrived.clear()
        with tinyproxy.running(tmp_path) as (address, proxied):
            proxy = f"http://{tinyproxy.USER}:$(PASSWORD)@{address}"
            password = [{"name": "PASSWORD", "value": tinyproxy.PASSWORD}]
            env = as_the_kubelet_gives_it(dict(http_proxy=proxy, https_proxy=proxy, extraEnv=password, **more), roots)
            urls = f"{scheme}://{OUTSIDE}:{server.port}", f"http://127.0.0.1:{plain.port}"
            assert await (await asyncio.create_subprocess_exec(sys.executable, "-c", CALLS, *urls, env=env)).wait() == 0
        assert all(f"{OUTSIDE}:{server.port}" in target for target in proxied), proxied
        return arrived, len(proxied)

    async with RawTestServer(answer) as plain:
        secure = RawTestServer(answer)
        await secure.start_server(ssl=tls)
        async with secure:
            bundle = {"configMap": {"name": "company", "key": "roots.pem"}}
            assert await requests("https", secure, caBundle=bundle) == ([*OUTBOUND, "/version"], 5)
            assert await requests("https", secure) == (["/version"], 5)
            assert await requests("http", plain) == ([*OUTBOUND, "/version"], 5)
            assert await requests("http", plain, no_proxy=OUTSIDE) == ([*OUTBOUND, "/version"], 0)
