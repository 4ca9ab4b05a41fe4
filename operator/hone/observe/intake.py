"""The Sink of one observation. What a row gives is held until all of the row has been read."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from hone.observe.formats import Doubt
from hone.observe.read_log import Ledger, shown
from hone.observe.span_buffer import Pool
from hone.observe.spans import EARLIEST, LATEST, Place, Span


class Intake:
    def __init__(self, pool: Pool) -> None:
        self.names: list[str] = []
        """The name of every file, in the order read. A span's `file` is an index into these."""
        self.sessions: set[str] = set()
        self.start, self.end = math.inf, -math.inf
        self.page = Ledger()
        """The ledger of the file being read."""
        self.line = self._file = 0
        self._now = 0.0
        self._keep = pool.add
        self._spans: list[Span] = []
        self._times: list[float] = []
        self._notes: list[Callable[[], None]] = []

    def open(self, name: str) -> None:
        self._file, self.line, self._now, self.page = len(self.names), 0, 0.0, Ledger()
        self.names.append(name)

    def commit(self) -> None:
        if times := self._times:
            for seconds in times:
                if seconds < self.start:
                    self.start = seconds
                if seconds > self.end:
                    self.end = seconds
            self._now = seconds
            times.clear()
        if spans := self._spans:
            for span in spans:
                self._keep(span)
            spans.clear()
        if self._notes:
            for note in self._notes:
                note()
            self._notes.clear()

    def discard(self) -> None:
        self._spans, self._times, self._notes = [], [], []

    @property
    def place(self) -> Place:
        return Place(self.names[self._file], self.line)

    def add(self, span: Span) -> None:
        if not (type(span.id) is type(span.trace) is type(span.name) is type(span.agent) is str and span.id):
            raise TypeError("an id or a name is not text")
        span.file, span.line = self._file, span.line or self.line
        if span.start is None and span.end is None:
            span.after = self._now
        self._spans.append(span)

    def session(self, name: str) -> None:
        if name not in self.sessions:
            if type(name) is not str:
                raise TypeError("a session's id is not text")
            self._notes.append(partial(self.sessions.add, name))

    def moment(self, value: object) -> float | None:
        if type(value) is str:
            try:
                parsed = datetime.fromisoformat(value)
                seconds = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
            except ValueError:
                seconds = math.nan
        elif type(value) is float or type(value) is int:
            seconds = value
        elif value is None:
            return None
        else:
            seconds = math.nan
        if EARLIEST <= seconds < LATEST:
            self._times.append(seconds)
            return seconds
        fault = "ISO 8601" if math.isnan(seconds) else "between 2001 and 2100"
        self.impossible("timeRange", f"The time {shown(value)} is not {fault}.")
        return None

    def impossible(self, field: str, reason: str, place: Place | None = None) -> None:
        self._notes.append(partial(self.page.impossible, field, place or self.place, reason))

    def left_out(self, what: str) -> None:
        self._notes.append(partial(self._count, what))

    def not_understood(self, doubt: Doubt, what: str, name: object) -> None:
        self._notes.append(partial(self.page.doubt, doubt, f"the {what} {shown(name)}"))

    def _count(self, what: str) -> None:
        self.page.left_out[what] += 1
