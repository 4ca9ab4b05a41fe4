"""Sends Hone's requests to other people's servers: providers, catalogs, sources, webhooks and Prometheus.

One policy holds:

- A request goes through the proxy that HTTP_PROXY or HTTPS_PROXY names, unless NO_PROXY lists its host or the host is
  this machine's loopback.
- It carries only the credentials that its caller gives. Neither ~/.netrc nor a cookie adds any.
- No redirect is followed, since the user consented to one address.
- The caller bounds both the wait and the size of the answer.
- A failure names only the type of the error, whose text may hold the address, and that a secret.
"""

import asyncio
import concurrent.futures
import contextlib
import ipaddress
import socket
import ssl
import threading
import urllib.request
from collections.abc import AsyncIterator, Container, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

_UNSENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class NoAnswer(Exception):
    """No whole answer came. The message is safe to show."""

    def __init__(self, error: Exception) -> None:
        super().__init__(type(error).__name__)
        self.timed_out = isinstance(error, TimeoutError)
        self.untrusted = isinstance(error, aiohttp.ClientConnectorCertificateError)
        self.sent = not isinstance(error, _UNSENT)
        """False only if the server certainly never got the request."""


class TooLarge(Exception):
    """The answer passed the caller's limit, and the rest of it was not read."""


async def send(
    url: str,
    headers: Mapping[str, str],
    body: bytes | None = None,
    *,
    timeout: aiohttp.ClientTimeout,
    limit: int,
    read_if: Container[int] = range(1000),
    pool: aiohttp.BaseConnector | None = None,
) -> Response:
    """POST `body`, or GET if there is none, and return the whole answer. Raises NoAnswer or TooLarge.

    The answer's body is read only if its status is in `read_if`. Without a `pool`, the connection is a new one.
    """
    async with opened("GET" if body is None else "POST", url, headers, body, timeout=timeout, pool=pool) as response:
        answer = await read(response, limit) if response.status in read_if else b""
        return Response(response.status, response.headers, answer)


@contextlib.asynccontextmanager
async def opened(
    method: str,
    url: str | URL,
    headers: Mapping[str, str],
    body: bytes | None,
    *,
    timeout: aiohttp.ClientTimeout,
    pool: aiohttp.BaseConnector | None = None,
    unpack: bool = True,
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Send a request and yield its answer, to be read as it comes. A failure, then or before, raises NoAnswer.

    With `unpack`, its Content-Encoding is undone. That does not notice a gzip stream that is cut short.
    """
    try:
        async with (
            aiohttp.ClientSession(
                connector=pool or new_pool(), connector_owner=not pool, timeout=timeout, auto_decompress=unpack
            ) as session,
            # Not trust_env, which would also send whatever ~/.netrc holds.
            session.request(
                method, url, data=body, headers=headers, proxy=_proxy_for(str(url)), allow_redirects=False
            ) as response,
        ):
            yield response
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise NoAnswer(error) from None


async def read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    answer = bytearray()
    while chunk := await response.content.readany():
        answer += chunk
        if len(answer) > limit:
            raise TooLarge
    return bytes(answer)


def new_pool(tls: ssl.SSLContext | None = None) -> aiohttp.BaseConnector:
    """Make connections for several requests to share. Their number has no limit, so none waits for another."""
    return aiohttp.TCPConnector(limit=0, resolver=_Resolver(), ssl=tls or True)


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if _is_loopback(parts.hostname or "") or urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = urllib.request.getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_loopback(host: str) -> bool:
    """Whether the address is on this machine, so that it must bypass any proxy, which has its own loopback."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Resolver(AbstractResolver):
    """Looks a host up in a thread of its own. In the loop's threads, a hang would hold up reconcilers and exits."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found: concurrent.futures.Future[list[Any]] = concurrent.futures.Future()

        def look_up() -> None:
            if found.set_running_or_notify_cancel():
                try:
                    found.set_result(socket.getaddrinfo(host, port, family, socket.SOCK_STREAM))
                except (OSError, ValueError) as error:
                    found.set_exception(error)

        threading.Thread(target=look_up, daemon=True).start()
        return [
            ResolveResult(hostname=host, host=address[0], port=address[1], family=kind, proto=proto, flags=0)
            for kind, _, proto, _, address in await asyncio.wrap_future(found)
        ]

    async def close(self) -> None:
        pass
