"""What a format of trace implements, and what it is given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Protocol, runtime_checkable

from hone.api.names import Object
from hone.observe.spans import Place, Span

Doubt = Literal["tokens", "calls"]
"""What may be undercounted: only tokens, or calls of any kind and their tokens."""


class Sink(Protocol):
    """Receives what a format reads from a row. Nothing that a row gives it is kept if reading that row then fails."""

    @property
    def place(self) -> Place:
        """The row being read."""

    def add(self, span: Span) -> None:
        """Takes a span, or a part of one. Unless it has a line, it is given the place of the row being read."""

    def session(self, name: str) -> None: ...

    def moment(self, value: object) -> float | None:
        """Parse a time, in seconds since 1970 or ISO 8601, into seconds, and note it in the time range.

        Return None if it is absent, or impossible, which is reported.
        """

    def impossible(self, field: str, reason: str, place: Place | None = None) -> None:
        """Reports a value that is left out. `field` is the trace summary's field that it would have gone into."""

    def left_out(self, what: str) -> None:
        """Counts something that a format repeats by design, or that only looks like a call."""

    def not_understood(self, doubt: Doubt, what: str, name: object) -> None:
        """Reports something that is not counted though it may count, such as the "usage field" `name`."""


class TraceFormat(Protocol):
    """A reader of one trace format. One is made for each observation, and is given the rows of each file in turn.

    A class that inherits from it needs only `recognises` and `read`.
    """

    def recognises(self, row: Object) -> bool: ...

    def pieces(self, head: bytes) -> str | None:
        """Given a document's first bytes, return the ijson prefix of the parts to read as rows, or None."""
        return None

    def read(self, row: Object) -> Iterable[Object] | None:
        """Read a row into the sink. For a row that only holds others, return those, and each is read as a row.

        A ValueError, TypeError, LookupError or AttributeError makes the row a corruption receipt.
        """

    def end_file(self) -> None:
        return None

    def figures(self) -> Object | None:
        """What only this format records, once everything is read.

        Its `summary`, a list of sentences, is what a terminal shows.
        """
        return None


@runtime_checkable
class Repeating(Protocol):
    """A format in which some spans turn out to repeat others only once every file is read."""

    def repeats(self) -> set[str]:
        """The ids of the spans, or of whole traces, to leave out."""


Formats = Mapping[str, Callable[[Sink], TraceFormat]]
