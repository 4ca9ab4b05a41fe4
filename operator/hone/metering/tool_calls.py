"""Reads tool calls from a model's replies, and their results from the requests that follow, in each of the APIs."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hone.api.names import Object
from hone.metering.loose import mapping, mappings, string

_TEXTS = ("text", "input_text", "output_text")
_NO_ARGUMENTS = {"type", "id", "call_id", "status", "output", "result", "results", "outputs", "error"}


class Requested(NamedTuple):
    """A call that a model asked for."""

    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""
    result: str | None = None
    """It is known at once only for a tool that the provider ran itself."""


class Returned(NamedTuple):
    """A result that an agent gave its model."""

    id: str
    call: Requested | None
    """The call that it answers, if the request repeats that."""
    result: str


def _text(value: object) -> str:
    return string(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _result(content: object) -> str:
    if content is None:
        return ""
    blocks = mappings(content)
    if not blocks or not all("type" in block for block in blocks):
        return _text(content)
    return "\n".join(map(_block, blocks))


def _block(block: Object) -> str:
    if block["type"] in _TEXTS:
        return string(block.get("text"))
    return "[image]" if "image" in string(block["type"]) else _text(block)


def of_item(item: Object) -> Requested | None:
    """Read an item of the Responses API, if it is a call. A built-in tool is named for its type, as `shell` is."""
    if not (kind := string(item.get("type"))).endswith("_call"):
        return None
    rest = {name: value for name, value in item.items() if name not in _NO_ARGUMENTS}
    arguments = next((item[name] for name in ("arguments", "input", "action", "operation") if name in item), rest)
    result = item.get("error") or item.get("output")
    name = string(item.get("name")) or kind.removesuffix("_call")
    return Requested(string(item.get("call_id")), name, _text(arguments), None if result is None else _result(result))


def of_blocks(blocks: list[Object]) -> list[Requested]:
    """Read the calls among the blocks of a message of Anthropic's, with the results of those that the provider ran."""
    ran = {string(each.get("tool_use_id")): _result(each.get("content")) for each in blocks if "tool_use_id" in each}
    return [
        Requested(own := string(each.get("id")), string(each.get("name")), _text(each.get("input")), ran.get(own))
        for each in blocks
        if string(each.get("type")).endswith("tool_use")
    ]


def _of_message(message: Object) -> Iterator[Requested]:
    for call in [*mappings(message.get("tool_calls")), {"function": message.get("function_call")}]:
        if made := mapping(call.get("function") or call.get("custom")):
            arguments = _text(made.get("arguments", made.get("input")))
            yield Requested(string(call.get("id")), string(made.get("name")), arguments)
    yield from of_blocks(mappings(message.get("content")))
    yield from filter(None, [of_item(message)])


def _results(message: Object) -> Iterable[tuple[object, object]]:
    if message.get("role") in ("tool", "function"):
        return [(message.get("tool_call_id"), message.get("content"))]
    if string(message.get("type")).endswith("_output"):
        return [(message.get("call_id") or message.get("id"), message.get("output", message.get("tools")))]
    blocks = (each for each in mappings(message.get("content")) if each.get("type") == "tool_result")
    return [(each.get("tool_use_id"), each.get("content")) for each in blocks]


def offered(request: Object) -> list[str]:
    """Name the tools that a request offers its model."""
    tools = mappings(request.get("tools") or request.get("functions"))
    tools += [inner for each in tools for inner in mappings(each.get("tools"))]
    return [
        string(mapping(each.get("function") or each.get("custom") or each).get("name") or each.get("type"))
        for each in tools
    ]


def returned(request: Object) -> list[Returned]:
    """Return a request's results in order. Ids repeat, or are missing, so each is paired with the next open call."""
    unanswered: defaultdict[str, deque[Requested]] = defaultdict(deque)
    found = []
    for message in mappings(request.get("messages") or request.get("input")):
        for call in _of_message(message):
            unanswered[call.id].append(call)
        for given, content in _results(message):
            calls = unanswered[own := string(given)]
            found.append(Returned(own, calls.popleft() if calls else None, _result(content)))
    return found
