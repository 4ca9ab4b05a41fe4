"""Finds free ports on localhost, so that another program's answer is never scored as the agent's."""

import asyncio
import contextlib
import errno
import random
import socket
import time
from collections.abc import AsyncIterator

# Below the ports that Linux and macOS hand out by themselves, so that none is given away while a server starts.
_UNASSIGNED = range(20_000, 30_000)
_EXIT_SECONDS = 5


async def accepts(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection("localhost", port)
    except OSError:
        return False
    writer.close()
    return True


async def is_vacant(port: int) -> bool:
    """Whether nothing listens on the port, after a short wait: a killed server's workers may still hold it."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while await accepts(port):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.05)
    return True


@contextlib.asynccontextmanager
async def claimed() -> AsyncIterator[int]:
    """Reserve a free TCP port among drivers by holding the UDP port of that number, so the server can bind it."""
    first = random.SystemRandom().randrange(len(_UNASSIGNED))
    for step in range(len(_UNASSIGNED)):
        port = _UNASSIGNED[(first + step) % len(_UNASSIGNED)]
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind(("127.0.0.1", port))
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            # localhost may be IPv6 too.
            if not await accepts(port):
                yield port
                return
    raise OSError(errno.EADDRINUSE, f"No port from {_UNASSIGNED[0]} to {_UNASSIGNED[-1]} is free.")
