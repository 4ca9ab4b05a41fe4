"""Intervals for the difference between two arms measured on the same units.

docs/concepts/statistics.md gives the reasons.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import scipy  # It loads its subpackages, which are slow to import, when they are first used.
from numpy.typing import NDArray

from hone.api.figures import Method

Floats = NDArray[np.float64]

_TRUNCATION = 0.99
_RESAMPLES = 2000
_DRAWS_AT_ONCE = 2**15
_EDGE = 1e-9
# Figures are rounded to six places, and a bound above zero must stay so.
_LEAST_SHOWN = 1e-6


def interval(method: Method, differences: Sequence[float], confidence: float) -> tuple[float, float]:
    """A two-sided interval for the mean difference. Differences are one a unit, in the sealed order."""
    if method == "betting":
        low, high = betting_interval((np.asarray(differences, dtype=np.float64) + 1) / 2, confidence)
        return 2 * low - 1, 2 * high - 1
    wins, losses = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    low, high = tango_interval(wins, losses, len(differences), confidence)
    tail = (1 - confidence) / 2

    def agreeing(bound: float, ahead: int, behind: int) -> float:
        # The score interval is approximate. Where it and the exact test disagree about zero, it gives way.
        return max(bound, _LEAST_SHOWN) if mcnemar_p(ahead, behind) <= tail else min(bound, 0.0)

    return agreeing(low, wins, losses), -agreeing(-high, losses, wins)


def mcnemar_p(wins: int, losses: int) -> float:
    """The exact one-sided chance of so many wins, were wins and losses equally likely."""
    return float(scipy.special.bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def tango_interval(wins: int, losses: int, pairs: int, confidence: float) -> tuple[float, float]:
    """Tango's score interval for a difference of paired proportions."""
    critical = float(scipy.special.ndtri(0.5 + confidence / 2))

    def low(ahead: int, behind: int) -> float:
        def excess(delta: float) -> float:
            linear = (2 * pairs - ahead + behind) * delta - ahead - behind
            root = math.sqrt(max(0.0, linear**2 + 8 * pairs * behind * delta * (1 - delta)))
            loss_rate = (root - linear) / (4 * pairs)
            variance = pairs * (2 * loss_rate + delta * (1 - delta))
            return ahead - behind - pairs * delta - critical * math.sqrt(max(0.0, variance))

        return _crossing(excess, -1.0, (ahead - behind) / pairs)

    return low(wins, losses), -low(losses, wins)


def betting_interval(values: Floats, confidence: float) -> tuple[float, float]:
    """Waudby-Smith and Ramdas's bound for the mean of values in [0, 1], valid whatever their distribution."""
    target = math.log(2 / (1 - confidence))
    steps = np.arange(2, len(values) + 2)
    means = (0.5 + np.cumsum(values)) / steps
    variances = (0.25 + np.cumsum((values - means) ** 2)) / steps
    # Each bet may depend only on the values before it.
    bets = np.sqrt(2 * target / (len(values) * np.concatenate(([0.25], variances[:-1]))))

    def low(series: Floats) -> float:
        def excess(mean: float) -> float:
            wealth = np.cumsum(np.log1p(np.minimum(bets, _TRUNCATION / mean) * (series - mean)))
            return float(wealth.max()) - target

        return _crossing(excess, 0.0, float(series.mean()))

    return low(values), 1 - low(1 - values)


def _crossing(excess: Callable[[float], float], floor: float, estimate: float) -> float:
    """The greatest value up to the estimate that the data reject, where `excess` is positive for rejected ones."""
    lowest, highest = floor + _EDGE, estimate - _EDGE
    if highest <= lowest or excess(lowest) <= 0:
        return floor
    return estimate if excess(highest) >= 0 else float(scipy.optimize.brentq(excess, lowest, highest, xtol=1e-12))


def relative_change_interval(baseline: Floats, candidate: Floats, confidence: float, seed: int) -> tuple[float, float]:
    """A paired percentile bootstrap of the ratio of sums, minus one. Approximate. The baseline must be positive."""
    # A bit generator's raw stream is frozen, so a later numpy recomputes the same interval.
    bits, units = np.random.PCG64(seed), len(baseline)
    ratios, batch = np.empty(_RESAMPLES), max(1, _DRAWS_AT_ONCE // units)
    for start in range(0, _RESAMPLES, batch):
        draws = bits.random_raw((min(batch, _RESAMPLES - start), units))
        picked = ((draws >> 32) * units >> 32).view(np.int64)
        ratios[start : start + batch] = candidate[picked].sum(axis=1) / baseline[picked].sum(axis=1) - 1
    low, high = np.quantile(ratios, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
