"""Parses each API's answer, streamed or not, into one shape."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from hone.api.errors import cut
from hone.api.names import Object
from hone.metering.events import events
from hone.metering.loose import mapping, mappings, parse, string
from hone.wire.models import Api

_ARGUMENTS_LENGTH = 500
_LIMITED = ("length", "max_tokens")
_CHAT_CUT_SHORT = (*_LIMITED, "content_filter", "model_length")
_MESSAGE_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal", "pause_turn")


@dataclass(frozen=True)
class Reply:
    text: str = ""
    truncated: bool = False
    usage: Object = field(default_factory=dict)
    error: object = None
    limited: bool = False


def tool_call(name: object, arguments: object) -> str:
    shown = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return f"[calls {string(name)}({cut(string(shown), _ARGUMENTS_LENGTH)})]"


def whole(api: Api, body: bytes) -> Reply | None:
    """Parse an answer that was not streamed, or return None if the body is not this API's."""
    answer = mapping(parse(body))
    if answer.get("error"):
        return _failed(answer)
    return {"chat": _completion, "responses": _response, "messages": _message, "embeddings": _vectors}[api](answer)


def streamed(api: Api, body: bytes) -> Reply | None:
    """Parse a streamed answer, or return None if it lacks its last event or one of its events cannot be read."""
    seen: list[Object] = []
    for data in (event.data for event in events(body) if event.data):
        if data == b"[DONE]":
            return _completion_of(seen) if api == "chat" else None
        event = parse(data)
        if not isinstance(event, dict):
            return None
        kind = event.get("type")
        if event.get("error") or kind == "error":
            return Reply(error=event.get("error") or event)
        if api == "responses" and kind in ("response.completed", "response.incomplete", "response.failed"):
            return _response(mapping(event.get("response")))
        if api == "messages" and kind == "message_stop":
            return _message_of(seen)
        seen.append(event)
    return None


def _failed(answer: Object) -> Reply:
    return Reply(usage=mapping(answer.get("usage")), error=answer.get("error") or "the answer failed")


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(part for part in parts if part)


def _said(content: object) -> str:
    return string(content) or "".join(string(part.get("text") or part.get("refusal")) for part in mappings(content))


def _vectors(answer: Object) -> Reply | None:
    return Reply(usage=mapping(answer.get("usage"))) if mappings(answer.get("data")) else None


def _calls(message: Object) -> list[tuple[str, str, str]]:
    """The place, name and arguments of each tool call, or of the piece of it that a chunk holds."""
    found = []
    for place, call in enumerate([*mappings(message.get("tool_calls")), {"function": message.get("function_call")}]):
        if made := mapping(call.get("function") or call.get("custom")):
            arguments = string(made.get("arguments") or made.get("input"))
            found.append((str(call.get("index", place)), string(made.get("name")), arguments))
    return found


def _completion(answer: Object) -> Reply | None:
    choices = mappings(answer.get("choices"))
    if not choices or not isinstance(choices[0].get("message"), dict):
        return None
    first = _choice([choices[0]], "message", {} if _counts_one_choice([answer]) else mapping(answer.get("usage")))
    return replace(first, limited=_any_limited([answer]))


def _completion_of(chunks: list[Object]) -> Reply | None:
    pieces = [choice for chunk in chunks for choice in mappings(chunk.get("choices")) if not choice.get("index")]
    if not any(piece.get("finish_reason") for piece in pieces):
        return None
    # Some servers send a running count with each chunk. Only one from the end covers the whole reply.
    end = max(
        place
        for place, chunk in enumerate(chunks)
        if any(choice.get("finish_reason") for choice in mappings(chunk.get("choices")))
    )
    usages = [usage for chunk in chunks[end:] if (usage := mapping(chunk.get("usage")))]
    first = _choice(pieces, "delta", usages[-1] if usages and not _counts_one_choice(chunks) else {})
    return replace(first, limited=_any_limited(chunks))


def _any_limited(parts: list[Object]) -> bool:
    return any(choice.get("finish_reason") in _LIMITED for part in parts for choice in mappings(part.get("choices")))


def _counts_one_choice(parts: list[Object]) -> bool:
    """Whether the usage covers only one of several choices, as with llama.cpp, which is known by its timings."""
    several = any(choice.get("index") for part in parts for choice in mappings(part.get("choices")))
    return several and any("timings" in part for part in parts)


def _choice(pieces: list[Object], member: str, usage: Object) -> Reply:
    said: list[str] = []
    names: dict[str, str] = {}
    arguments: defaultdict[str, list[str]] = defaultdict(list)
    for piece in pieces:
        if piece.get("error") or piece.get("finish_reason") == "error":
            return _failed(piece)
        message = mapping(piece.get(member))
        said.append(_said(message.get("content")) or string(message.get("refusal")))
        for place, name, more in _calls(message):
            names[place] = names.get(place) or name
            arguments[place].append(more)
    calls = [tool_call(name, "".join(arguments[place])) for place, name in names.items()]
    truncated = any(piece.get("finish_reason") in _CHAT_CUT_SHORT for piece in pieces)
    return Reply(_lines(["".join(said), *calls]), truncated, usage)


def _response(answer: Object) -> Reply | None:
    status = answer.get("status")
    if answer.get("error") or status in ("failed", "cancelled"):
        return _failed(answer)
    if not isinstance(answer.get("output"), list) or status in ("queued", "in_progress"):
        return None
    parts = []
    for item in mappings(answer["output"]):
        if item.get("type") == "message":
            parts.append(_said(item.get("content")))
        elif item.get("type") in ("function_call", "custom_tool_call"):
            parts.append(tool_call(item.get("name"), item.get("arguments") or item.get("input") or ""))
    limited = status == "incomplete" and mapping(answer.get("incomplete_details")).get("reason") != "content_filter"
    return Reply(_lines(parts), status == "incomplete", mapping(answer.get("usage")), limited=limited)


def _message(answer: Object) -> Reply | None:
    if not isinstance(answer.get("content"), list):
        return None
    blocks = mappings(answer["content"])
    said = "".join(string(block.get("text")) for block in blocks if block.get("type") == "text")
    calls = [tool_call(block.get("name"), block.get("input")) for block in blocks if block.get("type") == "tool_use"]
    stop, usage = answer.get("stop_reason"), mapping(answer.get("usage"))
    return Reply(_lines([said, *calls]), stop in _MESSAGE_CUT_SHORT, usage, limited=stop in _LIMITED)


def _message_of(seen: list[Object]) -> Reply | None:
    starts = [mapping(event.get("message")) for event in seen if event.get("type") == "message_start"]
    ends = [event for event in seen if event.get("type") == "message_delta"]
    if not starts or not ends:
        return None
    # Counts are running totals, and the first event's output count is only a placeholder.
    usage = mapping(starts[0].get("usage")) | {"output_tokens": None}
    for end in ends:
        usage |= {name: count for name, count in mapping(end.get("usage")).items() if count or not usage.get(name)}
    blocks: dict[str, Object] = {}
    pieces: defaultdict[str, list[str]] = defaultdict(list)
    for event in seen:
        place, delta = str(event.get("index")), mapping(event.get("delta"))
        if event.get("type") == "content_block_start":
            blocks[place] = mapping(event.get("content_block"))
        elif event.get("type") == "content_block_delta":
            pieces[place].append(string(delta.get("text") or delta.get("partial_json")))
    for place, block in blocks.items():
        more = "".join(pieces[place])
        block |= {"text": string(block.get("text")) + more, "input": more or block.get("input")}
    stop = mapping(ends[-1].get("delta")).get("stop_reason")
    return _message({"content": list(blocks.values()), "stop_reason": stop, "usage": usage})
