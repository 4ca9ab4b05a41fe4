"""One request to a catalog's endpoint, with a token that nothing in the answer may give away."""

import base64
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

import aiohttp

from hone.api.errors import NotAvailable, quote
from hone.api.names import Object, secret_text
from hone.engine.runtime.endpoint_secrets import Address, endpoint_of
from hone.io import http
from hone.wire import limits
from hone.wire.generator import Fetch

_SECONDS = 60
# A shorter token could be ordinary text, so it could not be masked in an answer.
_SHORTEST_TOKEN = 8


@dataclass(frozen=True)
class Access(Address):
    token: str = field(repr=False)
    username: str = field(repr=False)

    @property
    def _credential(self) -> str:
        return base64.b64encode(f"{self.username}:{self.token}".encode()).decode() if self.username else self.token

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"{'Basic' if self.username else 'Bearer'} {self._credential}"} if self.token else {}

    def hidden(self, data: bytes) -> bytes:
        for each in (self._credential, self.token, self.token.replace("/", "\\/")) if self.token else ():
            data = data.replace(each.encode(), b"[masked]")
        return data


class Answer(NamedTuple):
    status: int = 0
    content_type: str = ""
    body: bytes = b""
    fault: str = ""
    passing: bool = False
    """Whether the fault may be transient, so that another try may go better."""


def access_of(secret: Object) -> Access:
    """Read a catalog's Secret. It refuses a model's apiKey, so a run cannot spend that key outside the meter."""
    name, data = secret["metadata"]["name"], secret.get("data") or {}
    if near := [key for key in data if "key" in key.lower() or key.lower() == "password"]:
        raise NotAvailable(f'Secret "{name}" has the key {quote(near[0])}. A catalog sends only one named "token".')
    token, username = (secret_text(secret, key).strip() for key in ("token", "username"))
    if token and (len(token) < _SHORTEST_TOKEN or not all(" " < character <= "~" for character in token)):
        raise NotAvailable(f'Secret "{name}": token must be one word of 8 or more ASCII characters. Paste it again.')
    return Access(endpoint_of(secret).base_url, token, username)


async def exchange(url: str, access: Access, request: Fetch, body: bytes | None) -> Answer:
    """Send a generator's request with the catalog's token, and mask that token in the answer."""
    url += f"?{query}" if (query := urlencode(request.get("query", {}))) else ""
    headers, timeout = {**request.get("headers", {}), **access.headers}, aiohttp.ClientTimeout(_SECONDS, connect=15)
    try:
        # The body of an error is not read: it may repeat the token, in any encoding.
        response = await http.send(url, headers, body, timeout=timeout, limit=limits.FETCH_BYTES, read_if=(200,))
    except http.TooLarge:
        return Answer(fault="Its answer passed the limit of 32 MiB. Use a smaller source.")
    except http.NoAnswer as error:
        if error.timed_out:
            return Answer(fault=f"It did not answer in time (at most {_SECONDS} seconds). Check baseUrl.", passing=True)
        return Answer(fault=f"No whole answer came ({error}). Check baseUrl.", passing=True)
    if (status := response.status) != 200:
        return Answer(status, fault=_explained(status), passing=status == 429 or status >= 500)
    kind = access.hidden(response.headers.get("Content-Type", "").encode(errors="replace")).decode()
    return Answer(200, kind.partition(";")[0][:253], access.hidden(response.body))


def _explained(status: int) -> str:
    if 300 <= status < 400:
        return f"It answered {status}, a redirect, which Hone does not follow. Give the final address."
    if status in (401, 403):
        return f"It answered {status}. Check the token in its Secret."
    return f"It answered {status}. " + ("Run again later." if status == 429 or status >= 500 else "Check its address.")
