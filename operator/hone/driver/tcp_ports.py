"""Ports on localhost. A task that reached another program's port would be scored as the agent's own answer."""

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
    """The workers of a server that was just killed may hold its port for a moment."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while await accepts(port):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.05)
    return True


@contextlib.asynccontextmanager
async def claimed() -> AsyncIterator[int]:
    """A free TCP port. Holding it would keep the server out, so drivers hold the UDP port of that number instead."""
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
