"""What frameworks say only inside the JSON of an attribute."""

import re
from typing import NamedTuple

from hone.observe.spans import Usage
from hone.wire.canonical import Json, as_text
from hone_adapters.traces import values

# LangSmith writes these as JSON or as a Python literal. A service tier puts its name in front.
_CACHED = re.compile(r"""["'](?:priority_|flex_)?cache_(read|creation)["']: ?(\d{1,12})\b""")


class Result(NamedTuple):
    output: Json
    failed: bool


def with_langchain_cache(numbers: Usage, details: Json) -> Usage:
    found = {kind: int(number) for kind, number in _CACHED.findall(str(details))}
    given, output, reads, writes = numbers
    return given, output, reads or found.get("read", reads), writes or found.get("creation", writes)


def with_anthropic_cache(numbers: Usage, metadata: Json) -> Usage:
    """Add cached tokens to the input count, as version 5 of the Vercel AI SDK passes on Anthropic's without them."""
    raw = _within(values.parsed(metadata), "anthropic", "usage")
    if not isinstance(raw, dict):
        return numbers
    given, output = numbers[:2]
    reads, writes = raw.get("cache_read_input_tokens"), raw.get("cache_creation_input_tokens")
    if given is not None and given == raw.get("input_tokens"):
        given += (reads or 0) + (writes or 0)
    return given, output, reads, writes


def tool_arguments(recorded: Json) -> Json:
    """Unwrap a LangChain tool's arguments from OpenLLMetry's metadata, which differs for each call."""
    if isinstance(recorded, dict) and {"input_str", "metadata"} <= recorded.keys():
        return recorded.get("inputs") or recorded["input_str"]
    return recorded


def tool_result(recorded: Json) -> Result:
    """Read a tool's result. LangChain returns an error as a ToolMessage, which every exporter calls a success."""
    if isinstance(recorded, str) and recorded.startswith("{") and '"tool_call_id"' in recorded:
        whole = values.parsed(recorded)
        for path in ((), ("data",), ("kwargs",), ("output",), ("output", "kwargs")):
            message = _within(whole, *path)
            if isinstance(message, dict) and message.get("type") == "tool" and "tool_call_id" in message:
                return Result(message.get("content"), message.get("status") == "error")
    return Result(recorded, False)


def requests(given: Json, messages: Json, prompt: Json) -> list[str]:
    """What was asked, from the first of these attributes that says: one text, or the user's in a conversation."""
    if given:
        return _user_texts(_within(values.parsed(given), "messages")) or [as_text(given)]
    if asked := _user_texts(values.parsed(messages)):
        return asked
    whole = values.parsed(prompt)
    whole = _within(whole, "inputs") or _within(whole, "prompt") or whole
    return _user_texts(_within(whole, "messages") or whole) or [as_text(whole or "")]


def _user_texts(messages: Json) -> list[str]:
    """Return the user's texts. A tool's result may also have the role of the user, but it has no text."""
    found = []
    for each in messages if isinstance(messages, list) else ():
        if isinstance(each, dict) and each.get("role") == "user":
            parts = each.get("parts") or each.get("content")
            if isinstance(parts, list):
                texts = [part for part in parts if isinstance(part, dict) and part.get("type") == "text"]
                parts = "\n".join(str(part.get("content") or part.get("text") or "") for part in texts)
            if parts and isinstance(parts, str):
                found.append(parts)
    return found


def _within(value: Json, *path: str) -> Json:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
