"""Tells a page, by server-sent events, that what it shows has changed."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from aiohttp import web

from hone.api.errors import printable
from hone.web.site import Site

_PAUSE_SECONDS = 0.5
# Looking takes at most about a tenth of the time, however many resources there are.
_PAUSES_A_LOOK = 10


async def stream(request: web.Request, site: Site, look: Callable[[], Awaitable[str]]) -> web.StreamResponse:
    """Send the version of what a page shows whenever it changes, until the page goes away.

    Each event is the whole version, never a step, so a page that was cut off has nothing to catch up on.
    """
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    last = None
    with contextlib.suppress(ConnectionError):
        await response.write(b"retry: 1000\n\n")
        while True:
            began = time.monotonic()
            seen = await site.ask(look())
            event = f"event: version\ndata: {seen.value}" if seen.value else f"event: trouble\ndata: {_line(seen.why)}"
            # Even a comment fails once the page has gone, which ends this.
            await response.write(f"{':' if event == last else event}\n\n".encode())
            last = event
            await asyncio.sleep(max(_PAUSE_SECONDS, _PAUSES_A_LOOK * min(1, time.monotonic() - began)))
    return response


def _line(text: str) -> str:
    return " ".join(printable(text).split())
