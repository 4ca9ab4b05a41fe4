"""Estimates the change in a live rate, with an interval that stays valid however often it is checked.

docs/guides/live.md gives the reasons.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import scipy

from hone.api.base import Interval
from hone.api.live import Drift, LiveVerdict
from hone.measure.comparison import rounded

WINDOWS = 7
"""How many windows before the change are read, the baseline first."""

TAIL = 0.025
"""How often each end of an interval may err, over all the looks at it."""

# The mixture's weight, in samples. With it the bound is tightest at about ten times as many.
_PRIOR = 100
# At the default margin, this keeps false reverts under 5% when windows drift by 3 points.
_DRIFT_QUANTILE = 0.9
_LEAST_WINDOWS = 3
_EDGE = 1e-12
_USUAL_MARGIN = 0.02
_LARGEST_RATIO = 1e6


class Counts(NamedTuple):
    successes: float
    """The sum of scores from 0 to 1."""
    total: float

    @property
    def rate(self) -> float:
        return self.successes / self.total


class Estimate(NamedTuple):
    delta: float
    interval: Interval


def boundary(variance: float, margin: float, tail: float, freedom: float = math.inf) -> float:
    """Return how far an estimate of this variance may be off, at any look, by Robbins's normal mixture.

    The mixture is tightest for differences near the margin. A variance that is itself estimated, with so many degrees
    of freedom, takes Student's quantile of the same tail.
    """
    if variance <= 0:
        return 0.0
    information = (1.25 * (margin or _USUAL_MARGIN)) ** 2 / variance
    normal = math.sqrt(2 * (1 + 1 / information) * math.log1p(math.sqrt(1 + information) / (2 * tail)))
    # Far from the margin the mixture is already wide, and Student's tail would add its width a second time.
    usual = min(normal, -float(scipy.special.ndtri(tail / 20)))
    student = -float(scipy.special.stdtrit(freedom, float(scipy.special.ndtr(-usual)))) if freedom < math.inf else 0.0
    return max(normal, student) * math.sqrt(variance)


def relative(before: float, after: float, reach: float) -> Estimate:
    """Return the relative change of a mean, whose logarithm is known to within `reach`."""
    log = math.log((after + _EDGE) / (before + _EDGE))
    low, delta, high = (rounded(math.expm1(min(log + each, math.log(_LARGEST_RATIO)))) for each in (-reach, 0, reach))
    return Estimate(delta, Interval(low=low, high=high))


class Cycle(NamedTuple):
    """The counts of an earlier window at the baseline's hours, and at the hours measured since the change."""

    baseline_hours: Counts
    current_hours: Counts


def baselines(before: Counts, cycle: Cycle | None, least: int, ceiling: float = 1.0) -> list[Counts]:
    """Return the baseline as it was counted and, if the cycle is known, as it would have been at the current hours."""
    if cycle is None or min(each.total for each in cycle) < least:
        return [before]
    rate = before.rate + cycle.current_hours.rate - cycle.baseline_hours.rate
    total = min(before.total, cycle.current_hours.total)
    return [before, Counts(min(max(0.0, rate), ceiling) * total, total)]


def spanning(intervals: Sequence[Interval]) -> Interval:
    return Interval(low=min(each.low for each in intervals), high=max(each.high for each in intervals))


def drift(windows: Sequence[Counts], least: int) -> Drift:
    """How much the true rate differs from one window to another."""
    usable = [each for each in windows if each.total >= max(2, least)]
    if len(usable) < _LEAST_WINDOWS:
        return Drift(windows=len(usable))
    sampling = statistics.fmean(each.rate * (1 - each.rate) / (each.total - 1) for each in usable)
    beyond = statistics.variance(each.rate for each in usable) - sampling
    return Drift(windows=len(usable), spread=rounded(math.sqrt(max(0.0, beyond))))


def change(before: Counts, after: Counts, moving: Drift, tail: float = TAIL) -> Interval:
    """Return the interval of the change in a rate. Half of `tail` goes to the baseline, and half to the later looks."""
    # Both windows drift, hence the root of two.
    widening = 0.0
    if moving.spread:
        widening = float(scipy.special.stdtrit(moving.windows - 1, _DRIFT_QUANTILE)) * math.sqrt(2) * moving.spread
    flipped_before, flipped_after = (Counts(each.total - each.successes, each.total) for each in (before, after))

    def fall(old: Counts, new: Counts) -> float:
        """The greatest fall from `old` to `new` that the data allow."""
        unsure = _clopper_pearson_high(old, tail / 2) - old.rate
        return min(1.0, old.rate + math.hypot(unsure, widening) - _anytime_low(new, tail / 2))

    return Interval(low=rounded(-fall(before, after)), high=rounded(fall(flipped_before, flipped_after)))


def drift_of_mean(windows: Sequence[Counts], least: int) -> Drift:
    """How much a mean differs from one window to another. Counters do not say how much of that is sampling."""
    logs = [math.log(each.rate + _EDGE) for each in windows if each.total >= least]
    return Drift(windows=len(logs), spread=rounded(statistics.stdev(logs)) if len(logs) >= _LEAST_WINDOWS else None)


def change_of_mean(
    before: Sequence[Counts], after: Counts, moving: Drift, margin: float, tail: float
) -> Estimate | None:
    """Return the relative change of a mean from its `baselines`, or None with too few windows to know its spread."""
    if moving.spread is None:
        return None

    def against(old: Counts, spread: float) -> Estimate:
        # A window that is not full varies more.
        variance = spread**2 * sum(max(1.0, before[0].total / each.total) for each in (old, after))
        return relative(old.rate, after.rate, boundary(variance, math.log1p(margin), tail, moving.windows - 1))

    found = [against(each, moving.spread) for each in before]
    return Estimate(found[0].delta, spanning([each.interval for each in found]))


def change_of_rate(before: Sequence[Counts], after: Counts, moving: Drift, tail: float = TAIL) -> Estimate:
    """Return the change of a rate from its `baselines`. The interval holds whichever of them is the fair one."""
    interval = spanning([change(each, after, moving, tail) for each in before])
    return Estimate(rounded(after.rate - before[0].rate), interval)


def verdict(interval: Interval, margin: float) -> LiveVerdict:
    if interval.high < -margin:
        return "regressed"
    return "improved" if interval.low > 0 else "no-worse" if interval.low > -margin else "inconclusive"


def _clopper_pearson_high(counts: Counts, tail: float) -> float:
    failures = counts.total - counts.successes
    return float(scipy.special.betaincinv(counts.successes + 1, failures, 1 - tail)) if failures > 0 else 1.0


def _anytime_low(counts: Counts, tail: float) -> float:
    """Return an anytime-valid lower bound, by Robbins's beta-binomial mixture (Howard and others, 2021)."""
    successes, failures = counts.successes, counts.total - counts.successes

    def excess(mean: float) -> float:
        a, b = _PRIOR * mean, _PRIOR * (1 - mean)
        mixed = float(scipy.special.betaln(successes + a, failures + b) - scipy.special.betaln(a, b))
        return mixed - successes * math.log(mean) - failures * math.log1p(-mean) + math.log(tail)

    highest = min(counts.rate, 1 - _EDGE)
    if highest <= _EDGE or excess(_EDGE) <= 0:
        return 0.0
    return float(scipy.optimize.brentq(excess, _EDGE, highest, xtol=1e-10))
