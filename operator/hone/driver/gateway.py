"""A sandbox's client for the gateway. It retries, so that it outlasts a restart of the operator."""

import asyncio
import json
import sys
import time
from collections.abc import Mapping
from functools import partial

import aiohttp

from hone.wire.canonical import Json
from hone.wire.models import QUEUED_HEADER, PassOn, Piece, end_to_end
from hone.wire.tls import Trust

_PATIENCE_SECONDS = 900
_PATIENT = aiohttp.ClientTimeout(sock_connect=3)
_AGENTS_OWN = ("Accept", "User-Agent", "Content-Type")


class Finished(Exception):
    """The run no longer needs this sandbox."""


class GatewayError(Exception):
    def __init__(self, status: int, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


class Gateway:
    def __init__(self, url: str, token: str, trust: Trust | None = None) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        self._session = aiohttp.ClientSession(
            url,
            connector=aiohttp.TCPConnector(limit=0, ssl=trust.context() if trust else True),
            headers=headers,
            timeout=aiohttp.ClientTimeout(sock_connect=3, sock_read=60),
        )
        self._request = partial(self._session.request, server_hostname=trust.name if trust else None)
        self._distrusted = False

    async def aclose(self) -> None:
        await self._session.close()

    async def call(self, path: str, body: Json = None) -> Json:
        """Send a GET, or a POST if there is a body, and return its JSON. Every request is safe to retry."""
        delay, waited = 0.05, 0.0
        while waited < _PATIENCE_SECONDS:
            try:
                async with self._request("GET" if body is None else "POST", path, json=body) as response:
                    status, data = response.status, await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                self._note(error)
                status, data = 503, b""
            if status == 200:
                return json.loads(data)
            if status == 410:
                raise Finished
            if status < 500:
                answer = json.loads(data) if data.startswith(b"{") else {"error": data.decode(errors="replace")}
                raise GatewayError(status, answer["error"], answer.get("reasonCode"))
            await asyncio.sleep(delay)
            delay, waited = min(2.0, 1.5 * delay), waited + delay
        raise GatewayError(503, f"The gateway has not answered for {_PATIENCE_SECONDS} seconds.")

    def _note(self, error: Exception) -> None:
        """Say once that the certificate was refused. A replica may still be about to reload it, so that is no end."""
        if isinstance(error, aiohttp.ClientConnectorCertificateError) and not self._distrusted:
            self._distrusted = True
            print(f"The gateway's certificate is not accepted: {error.certificate_error}", file=sys.stderr)

    async def relay(self, method: str, path: str, body: bytes, headers: Mapping[str, str], pass_on: PassOn) -> Piece:
        """Forward a model call, giving `pass_on` a stream as it comes, and return the answer's last piece.

        A call that an operator's restart cuts off before its first byte is made again, and charged again.
        """
        started, passed = time.monotonic(), None
        while (waited := time.monotonic() - started) < _PATIENCE_SECONDS:
            try:
                async with self._request(
                    method, path, data=body or None, headers=headers, timeout=_PATIENT, skip_auto_headers=_AGENTS_OWN
                ) as response:
                    queued = response.headers.get(QUEUED_HEADER)
                    empty = Piece(response.status, end_to_end(response.headers), b"", waited + float(queued or 0))
                    if response.content_length is None:
                        while chunk := await response.content.readany():
                            await pass_on(passed := Piece(empty.status, empty.headers, chunk, empty.queued))
                        return empty
                    if queued or response.status != 503:
                        return empty._replace(body=await response.read(), lost=not queued)
            except (aiohttp.ClientError, TimeoutError):
                if passed:
                    return passed._replace(body=b"", broken=True, lost=True)
            await asyncio.sleep(0.5)
        silent = b'{"error": {"message": "The gateway does not answer."}}'
        return Piece(502, {"content-type": "application/json", "x-should-retry": "false"}, silent, waited, lost=True)
