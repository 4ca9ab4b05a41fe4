"""A sandbox's client for the gateway. It retries, so that it outlasts a restart of the operator."""

import asyncio
import json
import time
from collections.abc import Mapping
from typing import NamedTuple

import aiohttp

from hone.wire.canonical import Json
from hone.wire.models import QUEUED_HEADER

_PATIENCE_SECONDS = 900


class Finished(Exception):
    """The run no longer needs this sandbox."""


class GatewayError(Exception):
    def __init__(self, status: int, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


class Relayed(NamedTuple):
    status: int
    body: bytes
    content_type: str
    queued: float
    lost: bool = False


class Gateway:
    def __init__(self, url: str, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        self._session = aiohttp.ClientSession(
            url,
            connector=aiohttp.TCPConnector(limit=0),
            headers=headers,
            timeout=aiohttp.ClientTimeout(sock_connect=3, sock_read=60),
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def call(self, path: str, body: Json = None) -> Json:
        """Send a GET, or a POST if there is a body, and return its JSON. Every request is safe to retry."""
        delay, waited = 0.05, 0.0
        while waited < _PATIENCE_SECONDS:
            try:
                async with self._session.request("GET" if body is None else "POST", path, json=body) as response:
                    status, data = response.status, await response.read()
            except (aiohttp.ClientError, TimeoutError):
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

    async def relay(self, path: str, body: bytes, headers: Mapping[str, str]) -> Relayed:
        """Forward a model call. One that an operator's restart cuts off is made again, and charged again."""
        started, patient = time.monotonic(), aiohttp.ClientTimeout(sock_connect=3)
        while (waited := time.monotonic() - started) < _PATIENCE_SECONDS:
            try:
                async with self._session.post(path, data=body, headers=headers, timeout=patient) as response:
                    data, queued = await response.read(), response.headers.get(QUEUED_HEADER)
                    if queued or response.status != 503:
                        return Relayed(
                            response.status, data, response.content_type, waited + float(queued or 0), lost=not queued
                        )
            except (aiohttp.ClientError, TimeoutError):
                pass
            await asyncio.sleep(0.5)
        return Relayed(
            502, b'{"error": {"message": "The gateway does not answer."}}', "application/json", waited, lost=True
        )
