"""Sends one request to a model's provider, and says whether it may have been billed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import aiohttp

from hone.io import http
from hone.wire import limits

# The official clients wait ten minutes for each read, so a stream may take longer than that in all.
_TIMEOUT = aiohttp.ClientTimeout(total=3600, sock_read=600, connect=15)


@dataclass(frozen=True)
class Exchange:
    status: int = 0
    """The HTTP status, or 0 if no whole answer came."""
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    sent: bool = True
    """Whether the provider may have got the request. It is False only if it certainly did not."""
    fault: str = ""


async def post(url: str, headers: Mapping[str, str], body: bytes) -> Exchange:
    """Post a request and read the whole answer, even a stream, so that one that is cut can be retried unseen."""
    try:
        # A connection of its own: on a reused one, "closed before it was read" looks like "lost after it was billed".
        response = await http.send(url, headers, body, timeout=_TIMEOUT, limit=limits.MODEL_CALL_BYTES)
    except http.TooLarge:
        return Exchange(fault="Its answer passed the limit of 32 MiB.")
    except http.NoAnswer as error:
        if error.sent:
            return Exchange(fault=f"Its answer never came whole ({error}).")
        return Exchange(sent=False, fault=f"No connection could be made ({error}). Check baseUrl.")
    return Exchange(response.status, response.body, response.headers)
