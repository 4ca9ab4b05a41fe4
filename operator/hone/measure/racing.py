"""Racing on validation: a candidate gets more tasks only while it could still come out on top.

This only saves executions. It decides nothing about the finalist's worth, so it has no bearing on promise 3.
"""

import bisect
import math
from collections.abc import Collection, Mapping, Sequence

from hone.api.run import Objective
from hone.measure.arrays import mean
from hone.measure.comparison import Comparison
from hone.tasks.task import Task, unit_ends

_LEAST_UNITS = 32
_GROWTH = 1.5
# In standard errors. Less loses the best candidate too often, and more saves too little: benchmarks/verdicts.py.
_DOUBT = 1.8


def rounds(validation: Sequence[Task]) -> list[int]:
    """How many tasks a candidate has had at the end of each round but the last. No unit is split."""
    ends, sizes = unit_ends(validation), []
    units = max(_LEAST_UNITS, len(ends) // _LEAST_UNITS)
    while units <= 0.8 * len(ends):
        sizes.append(ends[units - 1])
        units = int(units * _GROWTH)
    return sizes


def next_round(
    so_far: Mapping[str, Comparison], sizes: Sequence[int], objective: Objective, barred: Collection[str] = ()
) -> dict[str, int]:
    """Return how many tasks each surviving candidate should have had after the next round.

    `sizes` ends with all of them. No state is kept, so one that waited behind a lucky leader goes on when that falls
    back. Those `barred` cannot be chosen ahead of another, so they hold no one back.
    """
    if objective.resource:
        bar = -objective.quality_margin
    else:
        bar = max([0.0, *(each.counted.delta for digest, each in so_far.items() if digest not in barred)])
    return {
        digest: sizes[bisect.bisect_right(sizes, len(each.tasks))]
        for digest, each in so_far.items()
        if len(each.tasks) < sizes[-1] and _hope(each, sizes[-1]) >= bar
    }


def _hope(so_far: Comparison, tasks: int) -> float:
    """Return an optimistic estimate of the gain on all tasks. Only those not yet run add uncertainty."""
    best = so_far.at_best() if so_far.unavailable else so_far
    return mean(best.differences) + _DOUBT * best.standard_error * math.sqrt(1 - len(so_far.tasks) / tasks)
