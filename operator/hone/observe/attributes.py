"""The attributes of a span, as OpenTelemetry's JSON spells them."""

import re

from hone.api.names import Object
from hone.wire.canonical import Json

ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "ai.toolCall.input")
_WHOLE = re.compile(r"-?[0-9]{1,19}")


def by_name(listed: list[Object] | None) -> Object:
    return {each["key"]: plain(each.get("value")) for each in listed or ()}


def plain(wrapped: Json) -> Json:
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind == "arrayValue":
            return [plain(each) for each in value.get("values") or ()]
        if kind == "kvlistValue":
            return by_name(value.get("values"))
        return whole(value) if kind == "intValue" else value
    return None


def whole(number: Json) -> Json:
    """Convert a 64-bit integer that OTLP's JSON writes as text. Any other value is returned as it is."""
    return int(number) if isinstance(number, str) and _WHOLE.fullmatch(number) and abs(int(number)) < 2**63 else number
