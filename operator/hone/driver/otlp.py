"""Reads an OTLP export of traces, and keeps of each span what the gateway has a use for."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hone.wire.canonical import Json

# Whole conversations, repeated in each model call. They would use up the bound, and no step shows them.
_BULK = re.compile(
    r"gen_ai\.(input\.|output\.messages|prompt|completion|system_instructions|tool\.definitions)"
    r"|llm\.(input_messages|output_messages|prompts|tools)|embedding\.embeddings"
)
_SERVER_KINDS = (2, "SPAN_KIND_SERVER")


class Exported(NamedTuple):
    trace: str
    id: str
    parent: str
    start: int
    """Nanoseconds since 1970."""
    serves: bool
    """Whether it is a server span, which covers one request."""
    line: str
    """OTLP's JSON, in ASCII."""


def decode(body: bytes, content_type: str, mask: Callable[[str], str]) -> list[Exported]:
    """Parse an OTLP export into masked spans. If the body is not one, the parser's own error is raised."""
    document = json.loads(body) if content_type == "application/json" else _from_protobuf(body)
    return [_exported(span, mask) for span in _spans(document)]


def _from_protobuf(body: bytes) -> Json:
    # Only here, since most agents export nothing and their drivers should start fast.
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    return MessageToDict(ExportTraceServiceRequest.FromString(body))


def _spans(document: Json) -> Iterator[Json]:
    for resource in document.get("resourceSpans", ()):
        for scope in resource.get("scopeSpans", ()):
            yield from scope.get("spans", ())


def _exported(span: Json, mask: Callable[[str], str]) -> Exported:
    trace, own, parent = _hex(span["traceId"]), _hex(span["spanId"]), _hex(span.get("parentSpanId") or "")
    start = int(span["startTimeUnixNano"])
    said = {
        "name": span.get("name"),
        "status": span.get("status"),
        "attributes": [each for each in span.get("attributes", ()) if not _BULK.match(each["key"])],
        "events": [each for each in span.get("events", ()) if each.get("name") == "exception"],
    }
    ids = {"traceId": trace, "spanId": own, "parentSpanId": parent}
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(int(span["endTimeUnixNano"]))}
    line = json.dumps(ids | times | _masked(said, mask), separators=(",", ":"))
    return Exported(trace, own, parent if parent.strip("0") else "", start, span.get("kind") in _SERVER_KINDS, line)


def _hex(identifier: str) -> str:
    """Return an ID as hex. Protobuf's JSON gives base64, which for 8 or 16 bytes always ends in padding."""
    return (base64.b64decode(identifier) if identifier.endswith("=") else bytes.fromhex(identifier)).hex()


def _masked(value: Json, mask: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        # In base64, a secret would pass the mask.
        return {name: _masked(member, mask) for name, member in value.items() if name != "bytesValue"}
    if isinstance(value, list):
        return [_masked(member, mask) for member in value]
    return mask(value) if isinstance(value, str) else value
