"""One request to a provider."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import aiohttp

from hone.wire import limits

# The official clients wait ten minutes for each read, so a stream may take longer than that in all.
_TIMEOUT = aiohttp.ClientTimeout(total=3600, sock_read=600, connect=15)


@dataclass(frozen=True)
class Exchange:
    status: int = 0
    """0 if no whole answer came."""
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    sent: bool = True
    """False only if the provider certainly never got it."""
    fault: str = ""


async def post(url: str, headers: Mapping[str, str], body: bytes) -> Exchange:
    """A stream is read to its end before any of it is passed on, so that one that is cut can be tried again unseen."""
    try:
        # A connection of its own: on a reused one, "closed before it was read" looks like "lost after it was billed".
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False) as response,
        ):
            answer = bytearray()
            async for chunk in response.content.iter_any():
                answer += chunk
                if len(answer) > limits.MODEL_CALL_BYTES:
                    return Exchange(fault="Its answer passed the limit of 32 MiB.")
            return Exchange(response.status, bytes(answer), response.headers)
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
        return Exchange(sent=False, fault=f"No connection could be made ({type(error).__name__}). Check baseUrl.")
    except (aiohttp.ClientError, TimeoutError) as error:
        return Exchange(fault=f"Its answer never came whole ({type(error).__name__}).")
