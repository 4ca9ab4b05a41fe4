"""A model's Secret, which holds its address and its key together, so that a run cannot send a key elsewhere."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar
from urllib.parse import urlsplit

from hone.api import names
from hone.api.errors import NotAvailable, NotFound, Outdated, found, quote
from hone.api.names import Object
from hone.measure.manifest import SealedModel
from hone.ports.records import Reader
from hone.wire.canonical import digest


@dataclass(frozen=True)
class Address:
    base_url: str = field(repr=False)

    @property
    def digest(self) -> str:
        return digest(self.base_url.encode())


_Read = TypeVar("_Read", bound=Address)


@dataclass(frozen=True)
class Endpoint(Address):
    key: str | None = field(repr=False)
    model: str | None

    def hidden(self, data: bytes) -> bytes:
        """Mask the key, which providers repeat in errors. A short one such as "none" may be an answer, and stays."""
        return data.replace(self.key.encode(), b"[masked]") if self.key and len(self.key) >= 8 else data

    def hidden_in_reply(self, data: bytes) -> bytes:
        """Mask the key in a reply only if it is long, since a model can write one such as "not-needed" by chance."""
        return self.hidden(data) if self._is_no_word else data

    @cached_property
    def _is_no_word(self) -> bool:
        key = self.key or ""
        return len(key) >= (16 if any(map(str.isdigit, key)) else 24)


def endpoint_of(secret: Object, credential: str = "apiKey") -> Endpoint:
    name, data = secret["metadata"]["name"], secret.get("data") or {}
    text = {key: names.secret_text(secret, key).strip() for key in data}
    if not text.get("baseUrl"):
        raise NotAvailable(f'Secret "{name}" has no key "baseUrl". {found("baseUrl", text)}')
    if credential not in text and (near := [key for key in text if "key" in key.lower()]):
        raise NotAvailable(f'Secret "{name}" has the key {quote(near[0])}. Name it "{credential}".')
    if not is_plain_address(text["baseUrl"]):
        raise NotAvailable(
            f'Secret "{name}": baseUrl must look like https://api.openai.com/v1, with no password, and no query '
            "but Azure's api-version."
        )
    if not all(" " <= character <= "~" for character in text.get(credential, "")):
        raise NotAvailable(f'Secret "{name}": {credential} must be one line of ASCII. Paste it again.')
    return Endpoint(text["baseUrl"], text.get(credential) or None, text.get("model") or None)


def is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        query = "?" in url and not re.fullmatch(r"api-version=[-\w.]+", parts.query)
        extras = parts.username or query or parts.port == 0 or "#" in url
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not extras


async def consented(name: str, sealed: str, namespace: str, records: Reader, read: Callable[[Object], _Read]) -> _Read:
    """Read what the Secret holds now. Its key may be rotated during a run; its address, which is sealed, may not."""
    secret = await records.get(names.SECRET, namespace, name)
    if secret is None:
        raise NotFound(f'Secret "{name}" is gone. Create it again.')
    if refusal := names.unlabelled(secret, names.ENDPOINT):
        raise refusal
    if (held := read(secret)).digest != sealed:
        raise Outdated(f'The address in Secret "{name}" changed during the run. Run again.')
    return held


async def current(model: SealedModel, namespace: str, records: Reader) -> Endpoint:
    return await consented(model.secret, model.endpoint, namespace, records, endpoint_of)
