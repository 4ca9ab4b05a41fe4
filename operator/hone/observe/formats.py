"""What a format of trace implements, and what it is given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Protocol, runtime_checkable

from hone.api.names import Object
from hone.observe.spans import Place, Span

Doubt = Literal["tokens", "calls"]
"""What may be undercounted: only tokens, or calls of any kind and their tokens."""


class Sink(Protocol):
    """Nothing that a row gives it is kept if reading that row then fails."""

    @property
    def place(self) -> Place:
        """The row being read."""

    def add(self, span: Span) -> None:
        """Takes a span, or a part of one. Unless it has a line, it is given the place of the row being read."""

    def session(self, name: str) -> None: ...

    def moment(self, value: object) -> float | None:
        """Seconds since 1970, from those or from ISO 8601, and noted in the time range.

        None if it is absent, or impossible, which is reported.
        """

    def impossible(self, field: str, reason: str, place: Place | None = None) -> None:
        """Reports a value that is left out. `field` is the report's field that it would have gone into."""

    def left_out(self, what: str) -> None:
        """Counts something that a format repeats by design, or that only looks like a call."""

    def not_understood(self, doubt: Doubt, what: str, name: object) -> None:
        """Reports something that is not counted though it may count, such as the "usage field" `name`."""


class TraceFormat(Protocol):
    """One is made for each observation, and is given the rows of one file after another."""

    def recognises(self, row: Object) -> bool: ...

    def pieces(self, head: bytes) -> str | None:
        """For a document that starts so: the ijson prefix of its parts, which are then read as rows one by one."""

    def read(self, row: Object) -> Iterable[Object] | None:
        """A ValueError, TypeError, LookupError or AttributeError makes the row a corruption receipt.

        For a row that only holds others, it returns those, and each is then read as a row.
        """

    def end_file(self) -> None: ...

    def figures(self) -> Object | None:
        """What only this format records, once everything is read.

        Its `summary`, a list of sentences, is what a terminal shows.
        """


@runtime_checkable
class Repeating(Protocol):
    """A format in which some spans turn out to repeat others only once every file is read."""

    def repeats(self) -> set[str]:
        """The ids of the spans, or of whole traces, to leave out."""


Formats = Mapping[str, Callable[[Sink], TraceFormat]]
