"""What a gate of the final measurement answers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from hone.tasks.task import Task

SEE_FAILURES = "status.failures says why; mend that and run again."


class Wanted(NamedTuple):
    """Further trials, of both arms, that would let a gate decide. If they have been run already, it cannot."""

    tasks: Sequence[Task]
    repeats: Sequence[int]


class GateAnswer(NamedTuple):
    result: Literal["passed", "failed", "unavailable"]
    message: str
    unsettled: bool = False
    """Whether more or cleaner data could still pass the gate."""
    wanted: Wanted | None = None
    suspects: Sequence[Task] = ()
    """The tasks that stopped it one by one, for safety or for a strict criterion."""
