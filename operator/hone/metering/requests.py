"""A caller's request: what it can cost at most, and the bytes that go to the provider."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hone.api.errors import quote
from hone.api.names import Object
from hone.metering import prompts
from hone.metering.events import events
from hone.metering.loose import mapping, parse
from hone.metering.refusals import Malformed, check_options
from hone.wire.models import Api, Message

LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict")
_CHOICES = ("n", "best_of", "n_cmpl")
_LARGEST = 2**31 - 1
"""The largest count allowed in a request. Past it, a server's own integer could wrap around to "no limit"."""


@dataclass(frozen=True)
class Asked:
    """A request as its caller made it, for the provider's name of the model."""

    api: Api
    fields: Object
    body: bytes
    """The caller's own bytes, unless the model's name had to change."""
    stream: bool
    prompt: str
    input_tokens: int
    """An upper bound on the input tokens, cached or not."""
    choices: int
    predicted: int
    """An upper bound on the predicted tokens. Those that the model rejects are billed as output."""
    limits: Mapping[str, int]
    """The caller's own output limits. To some servers, one that is not positive means "no limit"."""
    limit_fields: tuple[str, ...]
    """The fields in which this provider may take a limit, the likeliest first."""

    def output_tokens(self, each: int) -> int:
        """Return the most output tokens over all choices, if each choice has at most `each`."""
        return (each + self.predicted) * self.choices


@dataclass(frozen=True)
class Shape:
    """What Hone changes in a request, and how long a choice can then be."""

    most_output: int
    limit: int | None = None
    """Hone's output limit. The caller's own limits that are higher are lowered to it."""
    field: str | None = None
    """The field that is added to hold the limit."""
    asks_usage: bool = False
    """Whether a stream is made to end with its usage."""


def decoded(body: bytes) -> tuple[Object, bytes | None]:
    """Parse a request into fields and bytes to send on. The bytes are None if a name repeats, which is ambiguous."""
    repeats = False

    def members(pairs: list[tuple[str, object]]) -> Object:
        nonlocal repeats
        repeats |= len(found := dict(pairs)) < len(pairs)
        return found

    try:
        fields = json.loads(body, object_pairs_hook=members)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Malformed("The request must be a JSON object.")
    return fields, None if repeats else body


def measured(api: Api, request: Object, model: str, *, openai_hosted: bool, body: bytes | None = None) -> Asked:
    """Check a request and bound its tokens, or raise Unbounded. `request` is not changed; `body` is its bytes."""
    choices = max(1, *(_whole(request, name) for name in _CHOICES))
    try:
        check_options(request)
        prompt, fields = prompts.measure(api, request), request | {"model": model}
        encoded = _encode(fields)
        predicted = prompts.size(request["prediction"]) if request.get("prediction") else 0
    except RecursionError:
        raise Malformed("The request is nested too deeply. Flatten it.") from None
    return Asked(
        api=api,
        fields=fields,
        body=body if body and request.get("model") == model else encoded,
        stream=_streams(api, request),
        prompt=prompt.text,
        # OpenAI counts the prompt once. Another server may count it for each choice.
        input_tokens=prompt.most_tokens * (1 if openai_hosted else choices),
        choices=choices,
        predicted=predicted,
        limits={name: _whole(request, name) for name in LIMITS if request.get(name) is not None},
        limit_fields=_limit_fields(api, openai_hosted),
    )


def sent(asked: Asked, shape: Shape) -> bytes:
    changes: Object = {}
    if limit := shape.limit:
        changes |= {name: limit for name, own in asked.limits.items() if not 0 < own <= limit}
        changes |= {shape.field: limit} if shape.field else {}
    if shape.asks_usage:
        changes["stream_options"] = mapping(asked.fields.get("stream_options")) | {"include_usage": True}
    return _encode(asked.fields | changes) if changes else asked.body


def _limit_fields(api: Api, openai_hosted: bool) -> tuple[str, ...]:
    if api != "chat":
        return {"responses": ("max_output_tokens",), "messages": ("max_tokens",), "embeddings": ()}[api]
    # OpenAI's reasoning models reject the older name, and some other servers ignore the newer one.
    return ("max_completion_tokens", "max_tokens") if openai_hosted else ("max_tokens", "max_completion_tokens")


def _streams(api: Api, request: Object) -> bool:
    stream = request.get("stream")
    if stream is not None and not isinstance(stream, bool):
        raise Malformed(f"stream must be true or false, not {quote(stream)}.")
    if stream and api == "embeddings":
        raise Malformed("Embeddings cannot be streamed. Remove stream.")
    return bool(stream)


def _whole(request: Object, name: str) -> int:
    value = request.get(name)
    if value is None:
        return 0
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= _LARGEST or value % 1:
        raise Malformed(f"{name} must be a whole number of at most {_LARGEST:,}, not {quote(value)}.")
    return int(value)


def _encode(sent: Object) -> bytes:
    try:
        return json.dumps(sent, allow_nan=False, separators=(",", ":")).encode()
    except ValueError:
        raise Malformed("The request holds a number that JSON does not allow, such as NaN. Remove it.") from None


def as_asked(shape: Shape, body: bytes) -> bytes:
    """The answer without the chunk that only Hone asked for, on which `chunk.choices[0]` would break."""
    if not shape.asks_usage:
        return body
    return b"".join(event.raw for event in events(body) if not _only_usage(mapping(parse(event.data))))


def _only_usage(chunk: Object) -> bool:
    return bool(chunk.get("usage")) and not chunk.get("choices") and not chunk.get("error")


def question(api: Literal["chat", "messages"], messages: Sequence[Message], *, seed: int | None) -> Object:
    """Build a request without its model and output limit. It has no temperature, which reasoning models reject."""
    if api == "chat":
        # Some servers keep the seed in 32 bits, where all ones means "at random".
        return {"messages": [dict(turn) for turn in messages]} | ({} if seed is None else {"seed": seed % 2**31})
    system = "\n\n".join(turn["content"] for turn in messages if turn["role"] == "system")
    turns = [dict(turn) for turn in messages if turn["role"] != "system"]
    return {"messages": turns, "system": system} if system else {"messages": turns}
