"""What a gate of the final measurement answers."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Literal, NamedTuple

from hone.measure.table import Tasks

SEE_FAILURES = "status.failures says why; mend that and run again."


class Wanted(NamedTuple):
    """Further trials, of both arms, that would let a gate decide. If they have been run already, it cannot."""

    tasks: Tasks
    repeats: Sequence[int]


class GateAnswer(NamedTuple):
    result: Literal["passed", "failed", "unavailable"]
    message: str
    unsettled: bool = False
    """Whether more or cleaner data could still pass the gate."""
    wanted: Wanted | None = None
    suspects: Tasks | None = None
    """The tasks that stopped it one by one, for safety or for a strict criterion."""


def suspects_of(answers: Iterable[GateAnswer]) -> Tasks | None:
    suspects = [each.suspects for each in answers if each.suspects]
    return reduce(Tasks.__add__, suspects) if suspects else None
