"""A namespace's webhook, and one signed request to it, as the Standard Webhooks specification has them."""

import base64
import contextlib
import hmac
import math
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

import aiohttp

import hone
from hone.api.errors import NotSetUp
from hone.api.names import Object, secret_text
from hone.io import http

SECRET = "hone-notifications"
"""The name of the webhook's Secret. It is fixed because the operator may get Secrets, but not list them."""
_KEY_BYTES = range(24, 65)
_KEYS = 4


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    """The webhook's URL. With Slack it is a credential, so no message may repeat it."""
    keys: tuple[bytes, ...] = field(repr=False)

    def signature(self, message: str, timestamp: int, body: bytes) -> str:
        signed = f"{message}.{timestamp}.".encode() + body
        return " ".join("v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in self.keys)


class Reply(NamedTuple):
    fault: str | None = None
    retry_after: int = 0
    gone: bool = False


def webhook_of(secret: Object) -> Webhook:
    url, keys = (secret_text(secret, key).strip() for key in ("url", "signingKey"))
    if not _is_address(url):
        raise NotSetUp(f'Secret "{SECRET}" needs the key "url", with an address that starts with https:// or http://.')
    try:
        decoded = tuple(base64.b64decode(each.removeprefix("whsec_"), validate=True) for each in keys.split())
    except ValueError:
        decoded = ()
    if not 0 < len(decoded) <= _KEYS or any(len(each) not in _KEY_BYTES for each in decoded):
        raise NotSetUp(
            f'Secret "{SECRET}" needs the key "signingKey", with 24 to 64 random bytes in base64. '
            "To make one: echo whsec_$(openssl rand -base64 32)"
        )
    return Webhook(url, decoded)


def _is_address(url: str) -> bool:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and len(url.split()) == 1
    return False


async def send(webhook: Webhook, message: str, timestamp: int, body: bytes, seconds: float) -> Reply:
    """Send one signed request. The answer's body is never read, and a fault names only a status or kind of error."""
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"hone/{hone.__version__}",
        "webhook-id": message,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": webhook.signature(message, timestamp, body),
    }
    # aiohttp would otherwise round the wait up to a whole second.
    timeout = aiohttp.ClientTimeout(seconds, ceil_threshold=math.inf)
    try:
        response = await http.send(webhook.url, headers, body, timeout=timeout, limit=0, read_if=())
    except http.NoAnswer as error:
        return Reply(f"The webhook did not answer ({error}).")
    status, wait = response.status, response.headers.get("Retry-After", "")
    if 200 <= status < 300:
        return Reply()
    advice = " Redirects are not followed." if 300 <= status < 400 else ""
    return Reply(f"The webhook answered {status}.{advice}", int(wait[:9]) if wait.isdecimal() else 0, status == 410)
