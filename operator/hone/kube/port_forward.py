"""A connection to a Service's pod through the kubelet, as `kubectl port-forward` makes one."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

import aiohttp

from hone.kube.client import Client, Forbidden
from hone.kube.records import POD, path
from hone.ports.records import Unreachable

# Each message begins with the number of its channel, and each channel with the two bytes of its port.
_PROTOCOL, _DATA, _ERRORS, _PORT_BYTES = "v4.channel.k8s.io", 0, 1, 2
_PIECE_BYTES = 1 << 16
_CLOSING = aiohttp.ClientWSTimeout(ws_close=0.1)


class MissingRight(Exception):
    """The message is the verb and the resource that the user lacks."""


async def _endpoint(client: Client, namespace: str, service: str, port: str) -> tuple[str, int]:
    """Choose a ready pod, and return its name and the number of the named port."""
    slices = f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"
    try:
        found = await client.call("GET", slices, query={"labelSelector": f"kubernetes.io/service-name={service}"})
    except Forbidden:
        raise MissingRight("list endpointslices") from None
    ready = [
        (endpoint["targetRef"]["name"], offered["port"])
        for each in found["items"]
        for offered in each.get("ports") or ()
        for endpoint in each.get("endpoints") or ()
        if offered["name"] == port and endpoint["conditions"].get("ready")
    ]
    if not ready:
        raise Unreachable("No pod of the operator is ready.")
    return secrets.choice(ready)


@contextlib.asynccontextmanager
async def forwarded(
    client: Client, session: aiohttp.ClientSession, namespace: str, service: str, port: str
) -> AsyncIterator[int]:
    """Yield a port on loopback whose first connection, and no other, is carried to one of the Service's pods."""
    pod, number = await _endpoint(client, namespace, service, port)
    url, options = await client.prepared(path(POD, namespace, pod) + "/portforward", {"ports": str(number)})
    try:
        socket = await session.ws_connect(url, protocols=[_PROTOCOL], timeout=_CLOSING, **options)
    except aiohttp.WSServerHandshakeError as error:
        if error.status == 403:
            raise MissingRight("get and create pods/portforward") from None
        raise Unreachable(f'The API server answered {error.status} to a port-forward to pod "{pod}".') from None
    tunnel = _Tunnel(socket)
    async with socket:
        with contextlib.closing(await asyncio.start_server(tunnel.accept, "127.0.0.1", 0)) as listener:
            try:
                yield listener.sockets[0].getsockname()[1]
            except aiohttp.ClientError:
                if tunnel.fault:
                    raise Unreachable(f'The port-forward to pod "{pod}" failed: {tunnel.fault}') from None
                raise
            finally:
                await tunnel.aclose()


class _Tunnel:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ways: list[asyncio.Task[None]] = []
        self._writer: asyncio.StreamWriter | None = None
        self.fault = ""

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._writer:
            writer.close()
        else:
            self._writer = writer
            self._ways = [asyncio.create_task(self._send(reader)), asyncio.create_task(self._receive(writer))]

    async def aclose(self) -> None:
        for way in self._ways:
            way.cancel()
        await asyncio.gather(*self._ways, return_exceptions=True)
        if self._writer:
            self._writer.transport.abort()

    async def _send(self, reader: asyncio.StreamReader) -> None:
        while piece := await reader.read(_PIECE_BYTES):
            await self._socket.send_bytes(bytes([_DATA]) + piece)

    async def _receive(self, writer: asyncio.StreamWriter) -> None:
        unread = {_DATA: _PORT_BYTES, _ERRORS: _PORT_BYTES}
        with contextlib.closing(writer):
            async for message in self._socket:
                if message.type != aiohttp.WSMsgType.BINARY or not message.data:
                    continue
                channel = message.data[0]
                piece = message.data[1 + unread[channel] :]
                unread[channel] = max(0, unread[channel] - len(message.data) + 1)
                if channel == _DATA:
                    writer.write(piece)
                    await writer.drain()
                elif piece:
                    self.fault = piece.decode(errors="replace")[:500]
                    return
