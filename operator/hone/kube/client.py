"""Plain JSON requests to the API server, with the kubernetes client's credentials."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Self

import aiohttp
import yaml
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration

from hone.api.errors import BadInput, NotSetUp
from hone.api.names import Object
from hone.kube.login import Login
from hone.ports.records import Conflict, Refused, Unreachable, check_fence

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_NO_CLUSTER = "To work without a cluster, add --local DIR."
# For up to 30 s after it starts or gets a CRD, a ready API server denies whatever a policy with that CRD as its
# parameter covers. Only these words tell that from a real denial.
_UNPREPARED = ("failed to find resource referenced by paramKind", "not yet synced to use for admission")
_UNPREPARED_TRIES, _UNPREPARED_PAUSE_SECONDS = 40, 1.0


class Absent(Refused):
    """The API server has no such object or path."""


class Forbidden(Refused):
    pass


class _Unprepared(Unreachable):
    """The API server's admission is not ready yet. Nothing was written, and the request may be retried."""


def _fence_at_sending() -> aiohttp.TraceConfig:
    """Check the fence again as a write's bytes go out, since a process may be paused while it waits to connect."""

    async def check(
        session: object,
        context: object,
        sending: aiohttp.TraceRequestHeadersSentParams | aiohttp.TraceRequestChunkSentParams,
    ) -> None:
        if sending.method != "GET":
            check_fence()

    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(check)
    tracing.on_request_chunk_sent.append(check)
    return tracing


class Client:
    def __init__(self, api: ApiClient, namespace: str, *, in_cluster: bool = False, login: Login | None = None) -> None:
        self._api, self._in_cluster, self._login = api, in_cluster, login
        self.server: str = api.configuration.host
        self.namespace = namespace
        """The namespace that the context, or the pod, names."""

    @classmethod
    async def connect(cls, context: str | None = None) -> Self:
        settings = Configuration(trace_configs=[_fence_at_sending()])
        try:
            if (
                _OWN_NAMESPACE.exists()
                and "KUBERNETES_SERVICE_HOST" in os.environ
                and not (context or os.environ.get("KUBECONFIG"))
            ):
                config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
                return cls(ApiClient(settings), _OWN_NAMESPACE.read_text().strip(), in_cluster=True)
            files = os.environ.get("KUBECONFIG") or "~/.kube/config"
            if not any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
                raise NotSetUp(f"No cluster is set up: {files} does not exist. {_NO_CLUSTER}")
            loader = await config.load_kube_config(files, context, settings, persist_config=False)  # type: ignore[no-untyped-call]
            api, namespace = ApiClient(settings), loader.current_context["context"].get("namespace") or "default"
            return cls(api, namespace, login=Login(api, loader))
        except (config.ConfigException, yaml.YAMLError, OSError, TypeError) as error:
            raise NotSetUp(f"No cluster is set up: {str(error).rstrip('.')}. {_NO_CLUSTER}") from None

    async def aclose(self) -> None:
        await (self._login.aclose() if self._login else self._api.close())  # type: ignore[no-untyped-call]

    @contextlib.asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        body: Object | bytes | None = None,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        seconds: float = 30,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a request and yield its successful response. An error's type says whether a write may have happened."""
        content = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        given = {"Accept": "application/json", "Content-Type": content, **(headers or {})}
        timeout: Any = aiohttp.ClientTimeout(sock_connect=10, sock_read=seconds)

        async def send(api: ApiClient) -> aiohttp.ClientResponse:
            _, url, sent, _, _ = await api.param_serialize(
                method,
                path,
                query_params=list((query or {}).items()),
                header_params=given,
                auth_settings=["BearerToken"],
            )
            if method != "GET":
                check_fence()
            answer: aiohttp.ClientResponse = (
                await api.call_api(method, url, sent, body, _request_timeout=timeout)
            ).response
            return answer

        try:
            async with await (self._logged_in(self._login, send) if self._login else send(self._api)) as response:
                if response.status >= 300:
                    raise failure(response.status, await response.text(errors="replace"))
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unreachable(f"The API server at {self.server} did not answer ({type(error).__name__}).") from None

    async def prepared(self, path: str, query: Mapping[str, str] | None = None) -> tuple[str, dict[str, Any]]:
        """Return the URL and the aiohttp options for what the kubernetes client cannot send: a file or a WebSocket.

        Credentials are not renewed here, so make an ordinary call just before.
        """
        api = self._login.api if self._login else self._api
        _, url, headers, _, _ = await api.param_serialize(
            "GET", path, query_params=list((query or {}).items()), auth_settings=["BearerToken"]
        )
        rest = api.rest_client
        options = {"headers": headers, "ssl": rest.ssl_context, "server_hostname": api.configuration.tls_server_name}
        return url, options | {"proxy": rest.proxy, "proxy_headers": rest.proxy_headers}

    async def _logged_in(
        self, login: Login, send: Callable[[ApiClient], Awaitable[aiohttp.ClientResponse]]
    ) -> aiohttp.ClientResponse:
        """Renew credentials that have expired or are refused. A request that got 401 did nothing, so it is repeated."""
        try:
            if login.expired:
                await login.renew(login.renewals)
            renewals = login.renewals
            if (response := await send(login.api)).status == 401:
                response.release()
                await login.renew(renewals)
                response = await send(login.api)
        except (config.ConfigException, FileNotFoundError) as error:
            raise NotSetUp(f'The login of context "{login.context}" could not be renewed: {error}') from None
        # The operator's own 401, which the proxy passes on, is no Status.
        if response.status == 401 and b'"Status"' in await response.read():
            raise NotSetUp(
                f'The API server at {self.server} does not accept the login of context "{login.context}". '
                "Log in to the cluster again, and repeat the command."
            )
        return response

    async def call(
        self, method: str, path: str, body: Object | None = None, query: Mapping[str, str] | None = None
    ) -> Object:
        try:
            return await self._call(method, path, body, query)
        except Forbidden as refusal:
            if not self._in_cluster:
                raise
            # A starting API server forbids everything until it has read its roles. No outcome may rest on that.
            try:
                async with self.open("GET", "/readyz"):
                    pass
            except (Refused, Unreachable):
                raise Unreachable(f"The API server is not ready: {refusal}") from None
        return await self._call(method, path, body, query)

    async def _call(self, method: str, path: str, body: Object | None, query: Mapping[str, str] | None) -> Object:
        for _ in range(_UNPREPARED_TRIES - 1):
            with contextlib.suppress(_Unprepared):
                return await self._send(method, path, body, query)
            await asyncio.sleep(_UNPREPARED_PAUSE_SECONDS)
        return await self._send(method, path, body, query)

    async def _send(self, method: str, path: str, body: Object | None, query: Mapping[str, str] | None) -> Object:
        async with self.open(method, path, body, query) as response:
            answer: Object = json.loads(await response.read())
        return answer


def failure(status: int, text: str) -> Exception:
    """The error for an answer that is no success."""
    try:
        answer = json.loads(text)
        message = answer.get("message") or answer["error"]
    except (ValueError, KeyError, AttributeError):
        answer, message = {}, text.strip()[:500]
    if reason := answer.get("reasonCode"):
        # The operator's own refusal, which the proxy passes on. Its text ends with the command.
        command = answer.get("command")
        return BadInput(message.removesuffix(f" {command}") if command else message, command, reason=reason)
    if status >= 500 or status in (408, 429):
        return Unreachable(f"The API server answered {status}: {message}")
    if "denied request: failed to configure" in message and any(each in message for each in _UNPREPARED):
        return _Unprepared(f"The API server cannot apply its admission policies yet, so try again: {message}")
    kinds: dict[int, type[Exception]] = {401: Forbidden, 403: Forbidden, 404: Absent, 409: Conflict}
    return kinds.get(status, Refused)(message)
