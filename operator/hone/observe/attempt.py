"""Reads the spans that an agent exported during one attempt. They are its own account: no score or charge uses them."""

import contextlib
import io
import itertools
import json
from operator import attrgetter
from typing import NamedTuple

from hone.api.masking import masked
from hone.api.names import Object
from hone.api.trajectory import Trajectory
from hone.io.text import encodable
from hone.observe.attributes import ARGUMENTS, by_name
from hone.observe.formats import Formats
from hone.observe.nesting import settle
from hone.observe.reading import Reading
from hone.observe.span_buffer import Pool
from hone.observe.spans import RECORD, Span
from hone.observe.trajectory import Steps
from hone.wire import limits
from hone.wire.canonical import as_text
from hone.wire.generator import Step
from hone.wire.sandbox import Spans

_FORMAT = "otlp"
_NAME, _TEXT = 100, 400
_RETRIEVED, _RECORD = 20, 2000
_UNREADABLE = "A span could not be read."


class Account(NamedTuple):
    steps: list[Step]
    trajectory: Trajectory | None
    unavailable: str | None
    """Why there is no trajectory."""


def read(given: Spans, formats: Formats) -> Account:
    if _FORMAT not in formats or len(given["lines"]) > limits.SPAN_BYTES:
        return Account([], None, _UNREADABLE)
    try:
        return _read(given, formats)
    except Exception:  # Whatever an agent sends, its task goes on.
        return Account([], None, _UNREADABLE)


def _read(given: Spans, formats: Formats) -> Account:
    measured, spans = Steps(), []
    with contextlib.closing(Pool()) as pool:
        reading = Reading({_FORMAT: formats[_FORMAT]}, pool)
        reading.read("spans", io.BytesIO(given["lines"].encode()))
        for _, trace in itertools.groupby(pool.in_order(), attrgetter("trace")):
            spans += [span for span in settle(list(trace)).spans if span.kind not in ("turn", "mark")]
    # One attempt is one piece of work, in however many traces.
    spans.sort(key=lambda span: span.start or 0.0)
    for span in spans:
        if span.kind == "tool":
            measured.call(span)
    lines = given["lines"].split("\n")
    lost = len({span.line for span in spans if span.start}) < len(lines)
    fault = _shown(given["fault"], _TEXT) if given["fault"] else _UNREADABLE if lost else None
    return Account([_step(span, lines) for span in _telling(spans)], None if fault else measured.figures(), fault)


def _telling(spans: list[Span]) -> list[Span]:
    """Choose the spans that a receipt keeps, in order, preferring failures and then spans of a known kind."""
    kept = sorted(range(len(spans)), key=lambda n: (not spans[n].failed, spans[n].kind == "step"))[: limits.STEPS]
    return [spans[n] for n in sorted(kept)]


def _step(span: Span, lines: list[str]) -> Step:
    # A Span holds only a hash of the arguments, and nothing of the rest.
    line = lines[span.line - 1]
    told = by_name(json.loads(line).get("attributes")) if span.kind in ("tool", "retrieval") or RECORD in line else {}
    names = (*ARGUMENTS, "input.value") if span.kind == "tool" else ()
    arguments = next((told[name] for name in names if name in told), None)
    step = Step(
        kind=span.kind,
        name=_shown(span.name, _NAME),
        arguments=None if arguments is None else _shown(as_text(arguments), _TEXT),
        failed=bool(span.failed),
        message=_shown(span.text, _TEXT) if span.failed else "",
    )
    if span.kind == "retrieval" and (found := _retrieved(told)) is not None:
        step["retrieved"] = [_shown(each, _TEXT) for each in found]
    if (record := told.get(RECORD)) is not None:
        step["record"] = _shown(as_text(record), _RECORD)
    if span.start and span.end and span.end >= span.start:
        step["milliseconds"] = round(1000 * (span.end - span.start), 1)
    return step


def _retrieved(values: Object) -> list[str] | None:
    """Return the ids of retrieved documents, by the GenAI or OpenInference conventions, or None if not recorded."""
    listed = values.get("gen_ai.retrieval.documents")
    if isinstance(listed, str):
        with contextlib.suppress(ValueError):
            listed = json.loads(listed)
    if isinstance(listed, list):
        ids = [each.get("id") if isinstance(each, dict) else None for each in listed[:_RETRIEVED]]
        return None if None in ids else list(map(str, ids))
    names = (f"retrieval.documents.{n}.document.id" for n in range(_RETRIEVED))
    return [str(values[name]) for name in itertools.takewhile(values.__contains__, names)] or None


def _shown(text: str, length: int) -> str:
    # Masked before it is clipped, so that no secret is cut in two and missed.
    whole = encodable(masked(text[: length + limits.KIB]))
    return whole if len(whole) <= length else whole[: length - 1] + "…"
