"""Asks a model, over Chat Completions at $OPENAI_BASE_URL. In a run, that is Hone's metered endpoint."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import aiohttp

from hone.api.errors import NotSetUp
from hone.io import http
from hone.metering.thoughts import without_thoughts
from hone.wire import limits
from hone.wire.canonical import Json
from hone.wire.models import Message
from hone_adapters.recipes.contracts import Values
from hone_adapters.validators.fields import shown

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=1800)


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    unreported: int = 0
    """The number of calls whose tokens the provider did not give. With any, the sums are lower bounds."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    def dump(self) -> Values:
        return dict(zip(("calls", "inputTokens", "outputTokens", "unreported"), vars(self).values(), strict=True))


UNREPORTED = Usage(calls=1, unreported=1)


class Reply(NamedTuple):
    text: str
    usage: Usage
    model: str = ""


class ModelDown(Exception):
    """No reply came, which says nothing of the specialist."""


class Chat(Protocol):
    async def ask(self, messages: Sequence[Message], schema: Values, model: str | None = None) -> Reply:
        """Ask the model for JSON that keeps to `schema`, which it may ignore. Raises ModelDown."""


def json_in(reply: str) -> Json:
    """The object in a reply, whatever thoughts, prose or fences are around it; None if there is none."""
    text = without_thoughts(reply) or ""
    with contextlib.suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return None


class Endpoint:
    def __init__(self, pool: aiohttp.BaseConnector, url: str, key: str, model: str | None, more: Values) -> None:
        self._pool, self._url, self._key, self._model, self._more = pool, url.rstrip("/"), key, model, more
        self._naming = asyncio.Lock()

    async def ask(self, messages: Sequence[Message], schema: Values, model: str | None = None) -> Reply:
        model = model or await self._default()
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        request = {"model": model, "messages": messages, "response_format": form} | self._more
        match answer := await self._call("chat/completions", request):
            case {"usage": {"prompt_tokens": int(given), "completion_tokens": int(made)}}:
                usage = Usage(1, given, made)
            case _:
                usage = UNREPORTED
        match answer:
            case {"choices": [{"message": {"content": str(text)}}, *_]}:
                return Reply(text, usage, model)
        return Reply("", usage, model)

    async def _default(self) -> str:
        async with self._naming:
            match self._model or await self._call("models", None):
                case str(name) | {"data": [{"id": str(name)}]}:
                    self._model = name
                    return name
        raise ModelDown("The endpoint does not offer just one model. Name one with --model.")

    async def _call(self, route: str, body: Json) -> Json:
        url, headers = f"{self._url}/{route}", {"Authorization": f"Bearer {self._key}"} if self._key else {}
        headers |= {"Content-Type": "application/json"} if body else {}
        try:
            sent = json.dumps(body).encode() if body else None
            response = await http.send(
                url, headers, sent, timeout=_TIMEOUT, limit=limits.MODEL_CALL_BYTES, pool=self._pool
            )
            said = response.body.decode(errors="replace")
            if response.status == 200:
                return json.loads(said)
        except (http.NoAnswer, http.TooLarge, ValueError, RecursionError) as error:
            cause = error if isinstance(error, http.NoAnswer) else type(error).__name__
            raise ModelDown(f"The model gave no answer ({cause}). Check $OPENAI_BASE_URL.") from None
        # Providers quote a refused key, in part.
        if response.status in (401, 403):
            raise ModelDown(f"The model's endpoint answered {response.status}. Check $OPENAI_API_KEY.")
        said = said.replace(self._key, "…") if self._key else said
        raise ModelDown(f"The model's endpoint answered {response.status}: {shown(said, 300)}")


@contextlib.asynccontextmanager
async def connected(
    model: str | None, max_tokens: int, temperature: float | None, *, needed: bool = True
) -> AsyncIterator[Endpoint]:
    url, key = os.environ.get("OPENAI_BASE_URL", ""), os.environ.get("OPENAI_API_KEY", "").strip()
    if needed and not url.startswith(("http://", "https://")):
        raise NotSetUp(
            "This needs a model. Set OPENAI_BASE_URL to its http(s) address, and OPENAI_API_KEY; "
            "or, in a run, list one under models."
        )
    async with http.new_pool() as pool:
        # Some models refuse any temperature.
        warmth = {} if temperature is None else {"temperature": temperature}
        yield Endpoint(pool, url, key, model, {"max_completion_tokens": max_tokens, **warmth})
