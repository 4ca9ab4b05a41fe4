"""The two ways from outside the cluster to the operator's API, and the choice between them.

The API server's proxy needs no right that a user lacks, so it comes first. It connects to the pod's own port, which
some clusters' firewalls close. A port-forward goes through the kubelet, which the API server can always reach.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import aiohttp

from hone.api import names
from hone.api.errors import NotSetUp
from hone.api.names import Object
from hone.kube.client import Absent, Client, Forbidden, failure
from hone.kube.port_forward import MissingRight, forwarded
from hone.kube.records import NOT_INSTALLED, path
from hone.ports.records import OperatorUnreachable, Refused, Unreachable
from hone.wire import client as wire
from hone.wire.tls import AUTHORITIES_KEY, AUTHORITIES_MAP, Trust, server_name

_DEFINITION = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/improvementruns.{names.GROUP}"
_PORT, _BYTES = "api", "application/octet-stream"
_HEAD_START_SECONDS, _PROXY_SECONDS, _FORWARD_SECONDS = 1.0, 10.0, 30.0
# Only these words of the API server tell an operator that is down from one that it cannot reach.
_DOWN = "no endpoints available"


@dataclass(frozen=True)
class Request:
    method: str
    route: str
    seconds: float
    """How long the operator may stay silent."""
    body: Object | bytes | Path | None = None
    query: Mapping[str, str] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Way:
    client: Client
    namespace: str
    service: str
    trust: Trust | None
    """None if the operator speaks plain HTTP."""
    forwards: bool = False

    async def pieces(self, request: Request) -> AsyncIterator[bytes]:
        """Send the request, and yield its answer as it comes. A file is read as it is sent."""
        timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=request.seconds)
        try:
            async with contextlib.AsyncExitStack() as stack:
                # The kubernetes client, too, reaches the API server through the environment's proxy.
                outer = await stack.enter_async_context(aiohttp.ClientSession(timeout=timeout, trust_env=True))
                if self.forwards:
                    tunnel = forwarded(self.client, outer, self.namespace, self.service, _PORT)
                    url, options = self._at(await stack.enter_async_context(tunnel), request)
                    session = await stack.enter_async_context(aiohttp.ClientSession(timeout=timeout))
                else:
                    url, options = await self.client.prepared(self._proxy + request.route, request.query)
                    session = outer
                options["headers"] = {"Accept": "application/json", **options.get("headers", {}), **request.headers}
                if isinstance(request.body, Path):
                    file = stack.enter_context(request.body.open("rb"))
                    options["data"] = aiohttp.BufferedReaderPayload(file, filename="upload", content_type=_BYTES)
                else:
                    options["data" if isinstance(request.body, bytes) else "json"] = request.body
                async with session.request(request.method, url, allow_redirects=False, **options) as response:
                    if response.status >= 300:
                        raise failure(response.status, await response.text(errors="replace"))
                    async for piece in response.content.iter_any():
                        yield piece
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._silence(error) from None
        except MissingRight as right:
            raise Unreachable(
                f"If a firewall blocks the API server's proxy, hone needs a port-forward, but you may not {right} in "
                f'namespace "{self.namespace}". An admin can allow that with `kubectl -n {self.namespace} create '
                "rolebinding NAME --role hone-port-forward --user YOU`."
            ) from None

    async def status(self) -> Object:
        seconds = _FORWARD_SECONDS if self.forwards else _PROXY_SECONDS
        try:
            async with asyncio.timeout(seconds):
                pieces = [piece async for piece in self.pieces(Request("GET", wire.STATUS, seconds))]
        except TimeoutError as error:
            raise self._silence(error) from None
        status: Object = json.loads(b"".join(pieces))
        return status

    @property
    def _proxy(self) -> str:
        return f"{path('Service', self.namespace)}/{'https:' if self.trust else ''}{self.service}:{_PORT}/proxy"

    def _at(self, port: int, request: Request) -> tuple[str, dict[str, Any]]:
        url, options = f"127.0.0.1:{port}{request.route}", dict[str, Any](params=request.query)
        if self.trust is None:
            return f"http://{url}", options
        if not self.trust.authorities:
            raise Unreachable(f'The operator has not put its authority in ConfigMap "{AUTHORITIES_MAP}" yet.')
        return f"https://{url}", options | {"ssl": self.trust.context(), "server_hostname": self.trust.name}

    def _silence(self, error: Exception) -> Unreachable:
        way = "A port-forward" if self.forwards else "The API server's proxy"
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return Unreachable(f"{way} met a certificate that is not accepted: {error.certificate_error}.")
        return Unreachable(f"{way} gave no answer ({type(error).__name__}).")


async def find(client: Client) -> tuple[Way, Object]:
    """Return the way on which the operator first gives its status, and that status.

    A firewall may let the proxy hang, so the port-forward starts after a moment, without waiting for its failure.
    """
    proxy = await _located(client)
    tries = {asyncio.create_task(proxy.status()): proxy}
    try:
        (first,) = tries
        await asyncio.wait(tries, timeout=_HEAD_START_SECONDS)
        if first.done() and _DOWN in str(first.exception()):
            raise OperatorUnreachable(
                "No pod of the operator is ready. Unless the chart's maintenance is on, "
                f"`kubectl -n {proxy.namespace} logs deploy/{proxy.service}` should say why."
            )
        if not first.done() or first.exception():
            forward = replace(proxy, forwards=True)
            tries[asyncio.create_task(forward.status())] = forward
        waiting = set(tries)
        while waiting:
            done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            for each in done:
                with contextlib.suppress(Refused, Unreachable):
                    return tries[each], each.result()
        reasons = " ".join(f"{str(each.exception()).rstrip('.')}." for each in tries)
        raise OperatorUnreachable(f"The operator did not answer. {reasons}")
    finally:
        for each in tries:
            each.cancel()
        await asyncio.gather(*tries, return_exceptions=True)


async def _located(client: Client) -> Way:
    try:
        location = names.annotation(await client.call("GET", _DEFINITION), names.OPERATOR)
    except Absent:
        location = None
    if not location:
        raise NotSetUp(NOT_INSTALLED)
    namespace, _, service = location.partition("/")
    try:
        published = await client.call("GET", path(names.CONFIG_MAP, namespace, AUTHORITIES_MAP))
    except (Absent, Forbidden):
        # The chart makes the ConfigMap only with TLS.
        return Way(client, namespace, service, None)
    authorities = published.get("data", {}).get(AUTHORITIES_KEY, "")
    return Way(client, namespace, service, Trust(authorities, server_name(service, namespace)))
