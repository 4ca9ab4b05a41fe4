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

# Of the 2.5% on each side, half goes to the baseline and half to all the looks after the change.
_TAIL = 0.0125
# The mixture's weight, in samples. With it the bound is tightest at about ten times as many.
_PRIOR = 100
# At the default margin, this keeps false reverts under 5% when windows drift by 3 points.
_DRIFT_QUANTILE = 0.9
_LEAST_WINDOWS = 3
_EDGE = 1e-12


class Counts(NamedTuple):
    successes: float
    """The sum of scores from 0 to 1."""
    total: float

    @property
    def rate(self) -> float:
        return self.successes / self.total


def drift(windows: Sequence[Counts], least: int) -> Drift:
    """How much the true rate differs from one window to another."""
    usable = [each for each in windows if each.total >= max(2, least)]
    if len(usable) < _LEAST_WINDOWS:
        return Drift(windows=len(usable))
    sampling = statistics.fmean(each.rate * (1 - each.rate) / (each.total - 1) for each in usable)
    beyond = statistics.variance(each.rate for each in usable) - sampling
    return Drift(windows=len(usable), spread=rounded(math.sqrt(max(0.0, beyond))))


def change(before: Counts, after: Counts, moving: Drift) -> Interval:
    # Both windows drift, hence the root of two.
    widening = 0.0
    if moving.spread:
        widening = float(scipy.special.stdtrit(moving.windows - 1, _DRIFT_QUANTILE)) * math.sqrt(2) * moving.spread
    flipped_before, flipped_after = (Counts(each.total - each.successes, each.total) for each in (before, after))

    def fall(old: Counts, new: Counts) -> float:
        """The greatest fall from `old` to `new` that the data allow."""
        unsure = _clopper_pearson_high(old) - old.rate
        return min(1.0, old.rate + math.hypot(unsure, widening) - _anytime_low(new))

    return Interval(low=rounded(-fall(before, after)), high=rounded(fall(flipped_before, flipped_after)))


def verdict(interval: Interval, margin: float) -> LiveVerdict:
    if interval.high < -margin:
        return "regressed"
    return "improved" if interval.low > 0 else "no-worse" if interval.low > -margin else "inconclusive"


def _clopper_pearson_high(counts: Counts) -> float:
    failures = counts.total - counts.successes
    return float(scipy.special.betaincinv(counts.successes + 1, failures, 1 - _TAIL)) if failures > 0 else 1.0


def _anytime_low(counts: Counts) -> float:
    """Return an anytime-valid lower bound, by Robbins's beta-binomial mixture (Howard and others, 2021)."""
    successes, failures = counts.successes, counts.total - counts.successes

    def excess(mean: float) -> float:
        a, b = _PRIOR * mean, _PRIOR * (1 - mean)
        mixed = float(scipy.special.betaln(successes + a, failures + b) - scipy.special.betaln(a, b))
        return mixed - successes * math.log(mean) - failures * math.log1p(-mean) + math.log(_TAIL)

    highest = min(counts.rate, 1 - _EDGE)
    if highest <= _EDGE or excess(_EDGE) <= 0:
        return 0.0
    return float(scipy.optimize.brentq(excess, _EDGE, highest, xtol=1e-10))
