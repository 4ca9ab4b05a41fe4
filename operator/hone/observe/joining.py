"""Joins the parts of calls whose ids may be used again, as a relay or a proxy may do. The order of events decides."""

from collections import deque
from collections.abc import Iterable, Iterator

from hone.observe.spans import Span

# How many spans may come between a call's first part and its last. This bounds the memory of a long session.
_REACH = 10_000


def joined(spans: Iterable[Span]) -> Iterator[Span]:
    """Yield one trace's spans, which come in order of time, with the parts of each call joined."""
    waiting: deque[Span] = deque()
    latest: dict[tuple[str, str, str], tuple[Span, int]] = {}
    turn = 0
    for span in spans:
        if span.part_of:
            key = span.kind, span.agent, span.part_of
            if (known := latest.get(key)) and _continues(known[0], span, same_turn=known[1] == turn):
                known[0].absorb(span)
                continue
            latest[key], span.id = (span, turn), span.part_of
        elif span.kind == "turn":
            turn += 1
        waiting.append(span)
        if len(waiting) > _REACH:
            oldest = waiting.popleft()
            if (known := latest.get(key := (oldest.kind, oldest.agent, oldest.part_of))) and known[0] is oldest:
                del latest[key]
            yield oldest
    yield from waiting


def _continues(call: Span, part: Span, *, same_turn: bool) -> bool:
    if call.kind == "tool":
        if not part.name or not call.name:
            return True
        return same_turn and call.failed is None and (call.name, call.arguments) == (part.name, part.arguments)
    # One reply has one input, though its rows may give zero or an estimate until the last of them.
    before, now = _input(call), _input(part)
    return same_turn and (before == now or (not call.final and (part.final or not before)))


def _input(span: Span) -> int:
    uncached, _, reads, writes = span.tokens or (0, 0, 0, 0)
    return (uncached or 0) + (reads or 0) + (writes or 0)
