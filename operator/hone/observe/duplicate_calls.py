"""Finds model calls that were recorded twice: by a framework, and by the client library that it called.

The two instrumentations may not share a context, so that the client's span is not below the framework's.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hone.observe.spans import Span

# Instrumentations round their clocks differently.
_SLACK_SECONDS = 0.001
# How many calls with equal usage may be under way at once. This keeps the search linear.
_AT_ONCE = 256


class Call(NamedTuple):
    given: float
    """Input tokens, cached ones included."""
    output: float
    start: float
    end: float


def call_of(span: Span) -> Call | None:
    if not (span.tokens and span.start and span.end):
        return None
    uncached, output, reads, writes = span.tokens
    return Call((uncached or 0) + (reads or 0) + (writes or 0), output or 0, span.start, span.end)


def repeated(clients: dict[str, Call], frameworks: Iterable[Call]) -> set[str]:
    """The clients' calls that each lie within a different framework call of the same usage."""
    wanted = {call[:2] for call in clients.values()}
    around: dict[tuple[float, float], list[tuple[float, float]]] = defaultdict(list)
    for call in sorted({call for call in frameworks if call[:2] in wanted}):
        around[call[:2]].append((call.start - _SLACK_SECONDS, call.end + _SLACK_SECONDS))
    found = set()
    # Taking the latest end first, and for it the latest start, pairs as many as can be paired.
    for name, call in sorted(clients.items(), key=lambda item: (-item[1].end, item[0])):
        free = around[call[:2]]
        begun = bisect_right(free, call.start, key=lambda each: each[0])
        for at in reversed(range(max(0, begun - _AT_ONCE), begun)):
            if free[at][1] >= call.end:
                del free[at]
                found.add(name)
                break
    return found
