"""Turns Codex's running totals into model calls: a call is a change in the total."""

from typing import NamedTuple

from hone.observe.formats import Sink
from hone.observe.spans import Place, Usage
from hone_adapters.traces import values

_NOTHING: Usage = (0, 0, 0, 0)


class Total(NamedTuple):
    time: float
    line: int
    counts: Usage
    """The running total as Codex counts it: the input includes cached tokens."""
    last: Usage | None
    """What the row says of the latest call."""
    model: str
    ancestor: str
    """The thread whose history it replays, if it does."""
    dated: bool
    """Whether its turn's id says which thread made it. Otherwise `ancestor` is only a guess."""

    def order(self) -> tuple[float, int]:
        """Return a sort key of time and then size, since a fork writes many totals in one millisecond."""
        return self.time, (self.counts[0] or 0) + (self.counts[1] or 0)

    def before(self) -> tuple[int, int]:
        """Return the input and output totals without the latest call."""
        last = self.last or _NOTHING
        return (self.counts[0] or 0) - (last[0] or 0), (self.counts[1] or 0) - (last[1] or 0)


def change(sink: Sink, file: str, total: Total, previous: Usage | None) -> Usage | None:
    given, output, reads, writes = total.counts
    if previous:
        given, output = given and given - (previous[0] or 0), output and output - (previous[1] or 0)
        reads, writes = reads and reads - (previous[2] or 0), writes and writes - (previous[3] or 0)
    grown: Usage = (given, output, reads, writes)
    place = Place(file, total.line)
    if min(given or 0, output or 0, reads or 0, writes or 0) < 0:
        # The client was restarted, and counts from zero again.
        grown = total.last or total.counts
    elif total.last and any(total.last) and total.last[:2] != grown[:2]:
        if previous is None:
            sink.impossible("tokens", "The total includes calls from before this file.", place)
            grown = total.last
        else:
            sink.impossible("modelCalls", "The total grew by more than this call: rows are missing.", place)
    return values.usage(sink, grown, input_includes_cache=True, place=place)
