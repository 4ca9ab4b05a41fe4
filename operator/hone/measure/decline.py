"""Tests whether an unchanged agent scores lower than it did in a reference run, again and again.

The reference stays the same, so that a slow slide adds up. Its luck is then part of every check, and the checks are
far from independent. So each gets a share of one chance of error, which holds however they depend on each other.
"""

from typing import NamedTuple

from hone.api.base import Interval
from hone.api.figures import Method, Verdict
from hone.measure.bounds import across_processes, verdict_of
from hone.measure.comparison import Comparison, rounded
from hone.measure.manifest import Manifest
from hone.measure.paired import interval
from hone.measure.table import Tasks

# Half of the chance of error goes to so many checks, and the other half to all the later ones.
_EARLY_CHECKS = 10


class Decline(NamedTuple):
    verdict: Verdict
    delta: float
    """The difference on the tasks that have every score."""
    at_worst: float
    """The difference if every missing score was a loss."""
    interval: Interval
    confidence: float


def confidence_at(check: int, overall: float) -> float:
    """Return the confidence of the k-th check. The chances of error of all checks add up to 1 - `overall`."""
    return 1 - (1 - overall) * _EARLY_CHECKS / ((check + _EARLY_CHECKS - 1) * (check + _EARLY_CHECKS))


def compare(manifest: Manifest, whole: Comparison, shared: Tasks, method: Method, check: int) -> Decline | None:
    """Compare a run with the reference, which is the baseline of `whole`, on the `shared` tasks.

    `whole` has all the run's tasks in their sealed order. It returns None if no task has a score in both.
    """

    def only(part: Comparison) -> Comparison:
        return part.where(part.tasks.within(shared))

    held, confidence = only(whole), confidence_at(check, manifest.gates.confidence)
    if not held.tasks or held.score is None:
        return None
    low, high = interval(method, held.differences, confidence)
    if held.unavailable:
        high = interval(method, held.at_best().differences, confidence)[1]
    strict = manifest.model_copy(update={"gates": manifest.gates.model_copy(update={"confidence": confidence})})
    ends = across_processes(strict, whole, Interval(low=rounded(low), high=rounded(high)), only)
    return Decline(verdict_of(ends, manifest.margin), held.score.delta, held.counted.delta, ends, confidence)
