"""Reads OpenTelemetry's JSON, with the attributes that `conventions` lists."""

import base64
import re
from array import array
from collections.abc import Iterator

from hone.api.names import Object
from hone.observe import duplicate_calls
from hone.observe.attributes import by_name, whole
from hone.observe.formats import Sink, TraceFormat
from hone.observe.spans import Span, Usage
from hone.wire.canonical import Json, as_text
from hone_adapters.traces import conventions, frameworks, tools, values

# Tempo and Jaeger wrap a document in `trace` or `result`.
_START = re.compile(rb'\s*(\[\s*)?\{\s*(?:"(trace|result)"\s*:\s*\{\s*)?"(resourceSpans|batches)"')
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans")
_NO_DOCUMENTS: tuple[Json, ...] = ([], {"documents": []})
_FAILED = (2, "2", "STATUS_CODE_ERROR")


class Otlp(TraceFormat):
    """Reads spans. It does nothing at the end of a file, since a trace may go on in the next one."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._lone: dict[str, duplicate_calls.Call] = {}
        """By trace, the calls of client libraries that are a trace of their own."""
        self._others = array("d")
        """The numbers of every other model call, one call after another."""

    def recognises(self, row: Object) -> bool:
        if "spanId" in row and "traceId" in row:
            return True
        document = _unwrapped(row)
        return "resourceSpans" in document or _is_tempo(document.get("batches"))

    def pieces(self, head: bytes) -> str | None:
        if (start := _START.match(head)) is None:
            return None
        scopes = b"instrumentationLibrarySpans" if b'"instrumentationLibrarySpans"' in head else b"scopeSpans"
        parts = (start[1] and b"item", start[2], start[3], b"item", scopes, b"item.spans.item")
        return b".".join(filter(None, parts)).decode()

    def read(self, row: Object) -> list[Object] | None:
        """Read a span, or return a document's spans as rows, so that one bad span does not cost the others."""
        if "spanId" not in row and ("resourceSpans" in (document := _unwrapped(row)) or "batches" in document):
            return list(_spans(document))
        self._sink.add(span := self._span(row))
        if span.kind == "model" and (call := duplicate_calls.call_of(span)):
            if span.role != "client":
                self._others.extend(call)
            elif not span.parent:
                self._lone[span.trace] = call
        return None

    def repeats(self) -> set[str]:
        others = (duplicate_calls.Call(*self._others[at : at + 4]) for at in range(0, len(self._others), 4))
        return duplicate_calls.repeated(self._lone, others) if self._lone else set()

    def _span(self, given: Object) -> Span:
        trace, own, parent = _hex(given["traceId"]), _hex(given["spanId"]), _hex(given.get("parentSpanId") or "")
        if not trace or not own:
            raise ValueError("a span has no id")
        start, end = self._time(given.get("startTimeUnixNano")), self._time(given.get("endTimeUnixNano"))
        span = Span("step", f"{trace}/{own}", trace, start, end, given.get("name") or "")
        span.nested, span.parent = True, f"{trace}/{parent}" if parent.strip("0") else ""
        status = given.get("status")
        span.failed = status.get("code") in _FAILED if status else False
        if (listed := given.get("attributes")) and (attributes := conventions.by_meaning(self._sink, listed)):
            self._describe(span, attributes)
            if whose := attributes.get("unlabelled"):
                mark = Span("mark", f"{trace}/examples/{own}", trace, start, start, "missing-examples")
                mark.nested, mark.parent, mark.subject = True, span.id, str(whose)
                self._sink.add(mark)
        if span.failed:
            span.text = values.message(_exception(given) or (status and status.get("message")) or span.text)
        return span

    def _describe(self, span: Span, attributes: Object) -> None:
        get = attributes.get
        operation, span.session = str(get("kind") or "unknown").lower(), str(get("session") or "")
        if (kind := conventions.KINDS.get(operation)) is None:
            self._sink.not_understood("calls", "kind of span", get("kind"))
            kind = "step"
        if error := get("error"):
            span.failed, span.text = True, str(error)
        numbers = get("input"), get("output"), get("reads"), get("writes")
        if numbers != (None, None, None, None) and operation not in conventions.VERCEL_WRAPPERS:
            span.tokens = self._usage(numbers, operation, attributes)
            kind = "model" if kind == "step" else kind
        if "cost" in attributes:
            span.cost = values.dollars(self._sink, attributes["cost"])
        span.kind = kind
        if kind == "model":
            span.name, span.role = str(get("model") or ""), "client" if span.name in conventions.CLIENTS else ""
        elif kind == "agent":
            span.name, span.role = str(get("agent") or span.name), "" if get("agent") else "workflow"
        elif operation == "create_agent":
            span.role = "setup"
        elif kind == "tool":
            result, refused = frameworks.tool_result(get("result", get("returned")))
            name = str(get("tool") or span.name.removeprefix("execute_tool ") or "unknown")
            arguments = values.parsed(get("arguments", get("given", get("prompt"))))
            tools.describe(span, name, frameworks.tool_arguments(arguments))
            tools.finish(span, None if result is None else as_text(result), failed=bool(span.failed) or refused)
            span.server = str(get("server") or span.server)
        elif kind == "retrieval":
            # Without content, an export says nothing of what was found.
            span.output_bytes = 0 if values.parsed(get("documents", get("returned"))) in _NO_DOCUMENTS else None
        if kind == "agent" or span.parent == "":
            *earlier, span.request = frameworks.requests(get("given"), get("messages"), get("prompt"))
            span.earlier = tuple(earlier)

    def _usage(self, recorded: tuple[Json, ...], operation: str, attributes: Object) -> Usage | None:
        given, output, reads, writes = map(whole, recorded)
        numbers: Usage = given, 0 if output is None and operation in conventions.EMBEDDINGS else output, reads, writes
        if "langchain usage" in attributes:
            numbers = frameworks.with_langchain_cache(numbers, attributes["langchain usage"])
        if "provider usage" in attributes:
            numbers = frameworks.with_anthropic_cache(numbers, attributes["provider usage"])
        return values.usage(self._sink, numbers, input_includes_cache=True)

    def _time(self, nanoseconds: Json) -> float | None:
        try:
            return self._sink.moment(int(nanoseconds) / 1e9)
        except (ValueError, TypeError, OverflowError):
            return self._sink.moment(nanoseconds)


def _is_tempo(batches: Json) -> bool:
    """Whether these are the batches of a Tempo trace, since other JSON has batches too."""
    first = batches[0] if isinstance(batches, list) and batches else None
    return isinstance(first, dict) and not first.keys().isdisjoint(("resource", *_SCOPES))


def _unwrapped(row: Object) -> Object:
    inner = row.get("trace") or row.get("result")
    return inner if isinstance(inner, dict) else row


def _spans(document: Object) -> Iterator[Object]:
    for resource in document.get("resourceSpans") or document.get("batches") or ():
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or ():
            yield from scope.get("spans") or ()


def _hex(identifier: str) -> str:
    """Return an ID of 8 or 16 bytes as hex. In base64 those end in padding, which hex never does."""
    return base64.urlsafe_b64decode(identifier).hex() if identifier[-1:] == "=" else identifier.lower()


def _exception(span: Object) -> str | None:
    for event in span.get("events") or ():
        if event.get("name") == "exception":
            fields = by_name(event.get("attributes"))
            return ": ".join(str(fields[name]) for name in ("exception.type", "exception.message") if name in fields)
    return None
