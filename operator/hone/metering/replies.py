"""Parses each API's answer into one shape."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from hone.api.errors import cut
from hone.api.names import Object
from hone.metering.loose import mapping, mappings, parse, string
from hone.metering.tool_calls import Requested, of_blocks, of_item
from hone.wire.models import Api

LIMITED = ("length", "max_tokens")
_ARGUMENTS_LENGTH = 500
_CHAT_CUT_SHORT = (*LIMITED, "content_filter", "model_length")
_MESSAGE_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal", "pause_turn")
_FUNCTION_CALLS = ("function_call", "custom_tool_call")
_AGENTS_CALLS = (*_FUNCTION_CALLS, "computer_call", "local_shell_call", "shell_call", "apply_patch_call")
"""The items of a response that ask the agent to run a tool."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    truncated: bool = False
    usage: Object = field(default_factory=dict)
    error: object = None
    limited: bool | None = False
    """Whether an output limit stopped any of the choices, or None if the provider gave no reason for stopping."""
    ended: bool = True
    """Whether the provider marked its end. A stream without that may have been cut by a proxy."""
    ran_tools: bool | None = None
    """Whether the provider ran a tool of its own, or None if this API does not tell."""
    calls: tuple[Requested, ...] = ()


def tool_call(name: object, arguments: object) -> str:
    shown = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return f"[calls {string(name)}({cut(string(shown), _ARGUMENTS_LENGTH)})]"


def whole(api: Api, body: bytes) -> Reply | None:
    """Parse an answer that was not streamed, or return None if the body is not this API's."""
    answer = mapping(parse(body))
    if answer.get("error"):
        return _failed(answer)
    return {"chat": _completion, "responses": response, "messages": message, "embeddings": _vectors}[api](answer)


def _failed(answer: Object) -> Reply:
    return Reply(usage=mapping(answer.get("usage")), error=answer.get("error") or "the answer failed")


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(part for part in parts if part)


def _said(content: object) -> str:
    return string(content) or "".join(string(part.get("text") or part.get("refusal")) for part in mappings(content))


def _vectors(answer: Object) -> Reply | None:
    return Reply(usage=mapping(answer.get("usage"))) if mappings(answer.get("data")) else None


class Choice:
    """Puts a chat completion's choice together, from its message or from each of its deltas."""

    def __init__(self) -> None:
        self.reason: object = None
        self.error: object = None
        self._said: list[str] = []
        self._names: dict[str, str] = {}
        self._ids: dict[str, str] = {}
        self._places: dict[str, str] = {}
        self._arguments: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, choice: Object, said: Object) -> None:
        self.reason = choice.get("finish_reason") or self.reason
        if choice.get("error") or self.reason == "error":
            self.error = _failed(choice).error
        self._said.append(_said(said.get("content")) or string(said.get("refusal")))
        for number, call in enumerate([*mappings(said.get("tool_calls")), {"function": said.get("function_call")}]):
            if made := mapping(call.get("function") or call.get("custom")):
                place = self._place(str(call.get("index", number)), string(call.get("id")), string(made.get("name")))
                given = made.get("arguments") or made.get("input")
                self._arguments[place].append(string(json.dumps(given) if isinstance(given, dict) else given))

    def _place(self, index: str, own: str, name: str) -> str:
        """Say which call a piece belongs to. Some servers give every call one index, and only its id is new."""
        place = self._places.setdefault(index, index)
        if name and own and self._names.get(place) and self._ids.get(place) not in ("", own):
            place = self._places[index] = f"{index}/{own}"
        self._names[place], self._ids[place] = self._names.get(place) or name, self._ids.get(place) or own
        return place

    def reply(self, usage: Object) -> Reply:
        if self.error:
            return Reply(error=self.error)
        calls = tuple(Requested(self._ids[at], name, "".join(self._arguments[at])) for at, name in self._names.items())
        text = _lines(["".join(self._said), *(tool_call(each.name, each.arguments) for each in calls)])
        limited = self.reason in LIMITED if self.reason else None
        return Reply(text, self.reason in _CHAT_CUT_SHORT, usage, limited=limited, calls=calls)


def _completion(answer: Object) -> Reply | None:
    if not isinstance(answer.get("choices"), list):
        return None
    choices, first = mappings(answer["choices"]), Choice()
    for choice in choices[:1]:
        first.add(choice, mapping(choice.get("message")))
    # llama.cpp, which is known by its timings, counts only one of several choices.
    reply = first.reply({} if choices[1:] and "timings" in answer else mapping(answer.get("usage")))
    return replace(reply, limited=any(each.get("finish_reason") in LIMITED for each in choices) or reply.limited)


def response(answer: Object) -> Reply | None:
    status = answer.get("status")
    if answer.get("error") or status in ("failed", "cancelled"):
        return _failed(answer)
    if status in ("queued", "in_progress"):
        return Reply() if answer.get("background") else None
    if not isinstance(answer.get("output"), list):
        return None
    parts, ran_tools = [], False
    for item in mappings(answer["output"]):
        if (kind := string(item.get("type"))) == "message":
            parts.append(_said(item.get("content")))
        elif kind in _FUNCTION_CALLS:
            parts.append(tool_call(item.get("name"), item.get("arguments") or item.get("input") or ""))
        elif kind not in (*_AGENTS_CALLS, "reasoning", "compaction"):
            ran_tools |= item.get("execution") != "client"
    limited = status == "incomplete" and mapping(answer.get("incomplete_details")).get("reason") != "content_filter"
    usage, calls = mapping(answer.get("usage")), tuple(filter(None, map(of_item, mappings(answer["output"]))))
    return Reply(_lines(parts), status == "incomplete", usage, limited=limited, ran_tools=ran_tools, calls=calls)


def message(answer: Object) -> Reply | None:
    if not isinstance(answer.get("content"), list):
        return None
    blocks = mappings(answer["content"])
    said = "".join(string(block.get("text")) for block in blocks if block.get("type") == "text")
    calls = [tool_call(block.get("name"), block.get("input")) for block in blocks if block.get("type") == "tool_use"]
    stop, usage = answer.get("stop_reason"), mapping(answer.get("usage"))
    ran_tools = any(mapping(usage.get("server_tool_use")).values()) or any(
        string(block.get("type")).endswith(("_tool_use", "_tool_result")) for block in blocks
    )
    text, limited = _lines([said, *calls]), stop in LIMITED if stop else None
    return Reply(
        text, stop in _MESSAGE_CUT_SHORT, usage, limited=limited, ran_tools=ran_tools, calls=tuple(of_blocks(blocks))
    )
