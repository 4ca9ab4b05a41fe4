"""The sidecar of a user's generator: `python -m hone.driver.relay PORT` carries plain connections on to the gateway.

It listens on the pod's loopback and speaks TLS outwards, so the generator's HTTP client needs no certificate.
It passes bytes on unread, and holds no credential.
"""

import asyncio
import contextlib
import functools
import os
import signal
import ssl
import sys
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from hone.wire.tls import Trust

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_PIECE_BYTES = 1 << 16
_CONNECT_SECONDS, _PAUSE_SECONDS, _PATIENCE_SECONDS = 10, 0.5, 900


async def _pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while piece := await reader.read(_PIECE_BYTES):
            writer.write(piece)
            await writer.drain()


async def _carry(
    connect: Callable[[], Awaitable[Streams]], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        # The startup probe connects and sends nothing.
        if not (first := await reader.read(_PIECE_BYTES)):
            return
        async with asyncio.timeout(_PATIENCE_SECONDS):
            from_gateway, to_gateway = await connect()
        to_gateway.write(first)
        # When either side hangs up, so does the relay, since the gateway stops the work of a caller that is gone.
        ways = [asyncio.create_task(_pass_on(*each)) for each in ((reader, to_gateway), (from_gateway, writer))]
        try:
            await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
        finally:
            to_gateway.close()
            for way in ways:
                way.cancel()


async def relaying(gateway: str, trust: Trust, port: int) -> asyncio.Server:
    address, context, told = urlsplit(gateway), trust.context(), set[str]()

    async def connect() -> Streams:
        """Wait for an operator that restarts. Nothing has been sent yet, so nothing is repeated."""
        while True:
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    return await asyncio.open_connection(
                        address.hostname, address.port, ssl=context, server_hostname=trust.name
                    )
            except OSError as error:
                if isinstance(error, ssl.SSLCertVerificationError) and error.verify_message not in told:
                    told.add(error.verify_message)
                    print(f"The gateway's certificate is not accepted: {error.verify_message}", file=sys.stderr)
                await asyncio.sleep(_PAUSE_SECONDS)

    return await asyncio.start_server(functools.partial(_carry, connect), "127.0.0.1", port)


async def _main(port: int) -> None:
    trust = Trust.of(os.environ)
    assert trust is not None
    await (await relaying(os.environ["HONE_GATEWAY"], trust, port)).serve_forever()


if __name__ == "__main__":
    # A container's first process gets no default handler, and the pod would wait out its grace period.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    asyncio.run(_main(int(sys.argv[1])))
