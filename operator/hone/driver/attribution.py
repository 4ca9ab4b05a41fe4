"""Decides which attempt a span belongs to. Where that is in doubt, the attempt is told so."""

import math
import secrets
import time
from collections.abc import Iterable

from hone.driver.otlp import Exported
from hone.wire import limits
from hone.wire.sandbox import Spans

_REMEMBERED = 10_000
_AMBIGUOUS = (
    "A span could belong to several tasks. Have the server continue the trace in its traceparent header, "
    "or set agent.concurrency to 1."
)
_TOO_MANY = f"The spans of one task passed the limit of {limits.SPANS:,} spans or 1 MiB."
_ORPHANS = "A span's parent never arrived, so others may be missing too."


class Watch:
    """The spans of one attempt."""

    def __init__(self, source: "Source") -> None:
        self.source, self.trace, self._caller = source, source.prefix + secrets.token_hex(12), secrets.token_hex(8)
        self.began, self.ended = time.time_ns(), math.inf
        self.fault: str | None = None
        self.spans: dict[tuple[str, str], Exported] = {}
        self.turns = 1
        self._size = 0

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace}-{self._caller}-01"

    @property
    def whole(self) -> bool:
        """Whether every span's parent has arrived. Spans are exported as they end, so parents come last."""
        return all(
            span.parent in ("", self._caller) or (span.trace, span.parent) in self.spans for span in self.spans.values()
        )

    @property
    def served(self) -> bool:
        """Whether the span around each turn's request has arrived, after which no more will."""
        requests = sum(span.serves and span.parent == self._caller for span in self.spans.values())
        return requests >= self.turns and self.whole

    def end(self) -> None:
        self.ended = min(self.ended, time.time_ns())

    def spoil(self, reason: str) -> None:
        self.fault = self.fault or reason

    def add(self, span: Exported) -> None:
        # An exporter sends a batch again if it missed the answer.
        if (span.trace, span.id) in self.spans:
            return
        if len(self.spans) >= limits.SPANS or self._size + len(span.line) + 1 > limits.SPAN_BYTES:
            self.spoil(_TOO_MANY)
        else:
            self.spans[span.trace, span.id] = span
            self._size += len(span.line) + 1

    def report(self) -> Spans | None:
        if not self.spans and not self.fault:
            return None
        lines = "\n".join(span.line for span in self.spans.values())
        return Spans(lines=lines, fault=self.fault or (None if self.whole else _ORPHANS))


class Source:
    """What exports to one URL: a command's one process, or a server with its many tasks."""

    def __init__(self, *, server: bool) -> None:
        self.server, self.name, self.prefix = server, secrets.token_hex(8), secrets.token_hex(4)
        self.open: list[Watch] = []
        self._closed: list[tuple[int, float]] = []
        self._owners: dict[str, str] = {}
        """For a trace that the server began itself, the attempt in which it was first seen."""

    def watch(self) -> Watch:
        self.open.append(Watch(self))
        return self.open[-1]

    def close(self, watch: Watch) -> None:
        self.open.remove(watch)
        # Its time is still shared with the attempts that began before it ended.
        earliest = min((each.began for each in self.open), default=math.inf)
        self._closed = [each for each in (*self._closed, (watch.began, watch.ended)) if each[1] >= earliest]

    def spoil(self, reason: str) -> None:
        for watch in self.open:
            watch.spoil(reason)

    def take(self, spans: Iterable[Exported]) -> None:
        for span in spans:
            if self.server and not span.trace.startswith(self.prefix):
                self._by_time(span)
            elif watch := next((each for each in self.open if not self.server or each.trace == span.trace), None):
                watch.add(span)

    def _by_time(self, span: Exported) -> None:
        during = [watch for watch in self.open if watch.began <= span.start <= watch.ended]
        alone = len(during) == 1 and not any(began <= span.start <= ended for began, ended in self._closed)
        here = during[0].trace if alone else ""
        if len(self._owners) > _REMEMBERED:
            del self._owners[next(iter(self._owners))]
        # A trace that was seen at another time is work that outlived its task, or that belongs to none.
        if self._owners.setdefault(span.trace, here) == here and alone:
            during[0].add(span)
        else:
            for watch in during:
                watch.spoil(_AMBIGUOUS)
