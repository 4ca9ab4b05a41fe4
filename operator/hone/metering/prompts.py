"""A request's input: as readable text, and as the most tokens that it can become.

No tokenizer makes more than one token of a byte, so bytes bound what the caller sent. The allowances cover what
the provider adds.
"""

import json
import unicodedata
from dataclasses import dataclass, field

from hone.api.errors import quote
from hone.api.names import Object
from hone.metering.loose import mapping, mappings, string
from hone.metering.refusals import STORED, Malformed, Unbounded, check_cache, listed
from hone.metering.replies import tool_call
from hone.wire.models import Api

TEMPLATE = 1024
"""The tokens allowed for a chat template and its default system prompt."""
TURN = 16
"""The tokens allowed for the marks around one message, or one input to embed."""
TOOLS = 1024
"""The tokens allowed for the provider's instructions on calling tools or keeping to a schema."""
IMAGE = 50_000
"""The tokens allowed for an image of any size, as providers rescale it. The most known is 48,169, by gpt-4o-mini."""

_SCHEMAS = ("tools", "functions", "response_format", "text", "output_config", "output_format")
_TEXTS = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning_text")
_CALLS = ("tool_use", "function_call", "custom_tool_call")


@dataclass(frozen=True)
class Prompt:
    text: str
    most_tokens: int


def size(value: object) -> int:
    """Return the value's size in bytes as JSON, or its size once normalized if that is more, as a tokenizer may do."""
    text = json.dumps(value, ensure_ascii=False)
    return max(len(form.encode(errors="backslashreplace")) for form in (text, unicodedata.normalize("NFKC", text)))


def measure(api: Api, request: Object) -> Prompt:
    if api == "embeddings":
        return _to_embed(request.get("input"))
    walk = _Walk()
    lines = [f"system: {walk.content(request[name])}" for name in ("system", "instructions") if request.get(name)]
    name = "input" if api == "responses" else "messages"
    given = request.get(name)
    turns = [{"content": given}] if api == "responses" and isinstance(given, str) else listed(given, name)
    lines += [line for turn in turns if (line := walk.turn(turn))]
    # A template lays schemas out in its own way, often indented and with every other character escaped.
    schemas = sum(len(json.dumps(request[name], indent=1)) for name in _SCHEMAS if request.get(name))
    most = size(request) + TEMPLATE + TURN * len(turns) + (TOOLS + schemas if schemas else 0)
    return Prompt("\n\n".join(lines), most + sum(IMAGE - len(data) for data in walk.images))


def _to_embed(given: object) -> Prompt:
    inputs = given if isinstance(given, list) and not _is_tokens(given) else [given]
    lines, most = [], 0
    for one in inputs:
        if isinstance(one, str):
            lines.append(string(one))
            most += size(one) + TURN
        elif isinstance(one, list) and _is_tokens(one):
            lines.append(f"[{len(one)} tokens]")
            most += len(one) + TURN
        else:
            raise Malformed("input must be a text, a list of tokens, or a list of those.")
    return Prompt("\n\n".join(lines), most)


def _is_tokens(values: list[object]) -> bool:
    return all(type(value) is int for value in values)


@dataclass
class _Walk:
    """Renders a request's turns as text. It refuses unknown kinds of content, whose size may not be in the request."""

    images: list[str] = field(default_factory=list)

    def turn(self, turn: Object) -> str:
        check_cache(turn)
        kind = turn.get("type")
        if kind == "item_reference" or turn.get("audio") or (turn.get("id") and set(turn) <= {"id", "type"}):
            raise Unbounded(f"An item given by its id {STORED}.")
        if kind == "reasoning":
            if not turn.get("encrypted_content") and not turn.get("content"):
                raise Unbounded(f'A reasoning item {STORED}: ask for it with include=["reasoning.encrypted_content"].')
            return ""
        if kind in ("function_call_output", "custom_tool_call_output"):
            return f"tool: {self.content(turn.get('output'))}"
        if kind not in (None, "message"):
            return f"assistant: {self.part(turn)}"
        calls = [mapping(call.get("function") or call.get("custom")) for call in mappings(turn.get("tool_calls"))]
        said = [self.content(turn.get("content")), *map(_call, calls)]
        return f"{string(turn.get('role')) or 'user'}: " + "\n".join(filter(None, said))

    def content(self, content: object) -> str:
        if content is None or isinstance(content, str):
            return string(content)
        return "\n".join(filter(None, map(self.part, listed(content, "content that is not text"))))

    def part(self, part: Object) -> str:
        check_cache(part)
        kind, source = part.get("type"), mapping(part.get("source"))
        if kind in _TEXTS:
            return string(part.get("text") or part.get("refusal"))
        if kind in _THOUGHTS:
            return ""
        if kind in _CALLS:
            return _call(part)
        if kind in ("image", "image_url", "input_image"):
            return self.image(part)
        if kind == "tool_result":
            return f"[result] {self.content(part.get('content'))}"
        if kind == "document" and source.get("type") == "text":
            # Citations have the provider mark every sentence.
            if mapping(part.get("citations")).get("enabled"):
                raise Unbounded("Citations add input of a size that Hone cannot see. Turn them off.")
            return string(source.get("data"))
        raise Unbounded(
            f"Hone cannot bound the tokens of {quote(kind)} content. Send text, inline images or function calls."
        )

    def image(self, part: Object) -> str:
        source, address = mapping(part.get("source")), part.get("image_url")
        address = string(mapping(address).get("url", address))
        if part["type"] == "image":
            data = string(source.get("data")) if source.get("type") == "base64" else ""
        else:
            data = address if address.startswith("data:image/") and not part.get("file_id") else ""
        if not data:
            raise Unbounded("An image given by its address or id could be any file. Send it inline, as base64.")
        self.images.append(data)
        return "[image]"


def _call(call: Object) -> str:
    return tool_call(call.get("name"), call.get("arguments", call.get("input", "")))
