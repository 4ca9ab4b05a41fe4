"""Trials as pairs of a task's number and a repeat, which are made as they are needed and never listed."""

from collections.abc import Iterable, Iterator, Sequence

from hone.engine.runtime.run import Run
from hone.measure.receipts import Step

_AT_ONCE = 500


def pairs(numbers: Iterable[int], repeats: Sequence[int]) -> Iterator[tuple[int, int]]:
    return ((number, repeat) for number in numbers for repeat in repeats)


def unplanned(
    run: Run, phase: Step, profile: str, numbers: Sequence[int], repeats: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """Yield those of the tasks' repeats that the profile has not been given in this phase."""
    for start in range(0, len(numbers), _AT_ONCE):
        known = run.trials.known(phase, profile, some := numbers[start : start + _AT_ONCE])
        yield from (pair for pair in pairs(some, repeats) if pair not in known)
