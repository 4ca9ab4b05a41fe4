"""Intervals for the difference between two arms measured on the same units.

docs/concepts/statistics.md gives the reasons.
"""

import bisect
import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import scipy  # It loads its subpackages, which are slow to import, when they are first used.

from hone.api.figures import Method
from hone.measure.arrays import Floats, Series, floats, total
from hone.measure.manifest import ASSESSMENT

_MOST_ROUNDS = 4096
# A betting bound is a whole number of steps, so the last digits of a machine's arithmetic do not show in it.
_STEPS = 2**18
_ROOT_TAU = math.sqrt(math.tau)
_TRUNCATION = 0.99
_RESAMPLES = 2000
_DRAWS_AT_ONCE = 2**15
_EDGE = 1e-9
# Figures are rounded to six places, and a bound above zero must stay so.
_LEAST_SHOWN = 1e-6


def interval(method: Method, differences: Series, confidence: float, version: int = ASSESSMENT) -> tuple[float, float]:
    """A two-sided interval for the mean difference, as this version of the assessment computes it.

    Differences are one a unit, in the sealed order.
    """
    differences = np.asarray(differences, dtype=np.float64)
    if method == "betting":
        bound = betting_interval if version >= 3 else _plug_in_interval
        low, high = bound((differences + 1) / 2, confidence)
        return 2 * low - 1, 2 * high - 1
    wins, losses, pairs = total(differences > 0), total(differences < 0), len(differences)
    if version >= 3 and not wins + losses:
        unseen = _clopper_pearson(0, pairs, confidence)[1]
        return -unseen, unseen
    # The correction is fitted to exact sums of the error. Without ties, the net wins move in steps of two.
    correction = 0.25 + 0.9 * ((wins + losses) / pairs) ** 4 if version >= 3 else 0.0
    low, high = tango_interval(wins, losses, pairs, confidence, correction)
    tail = (1 - confidence) / 2

    def agreeing(bound: float, ahead: int, behind: int) -> float:
        # The score interval is approximate. Where it and the exact test disagree about zero, it gives way.
        return max(bound, _LEAST_SHOWN) if mcnemar_p(ahead, behind) <= tail else min(bound, 0.0)

    return agreeing(low, wins, losses), -agreeing(-high, losses, wins)


def mean_interval(scores: Series, confidence: float, *, pass_fail: bool = False) -> tuple[float, float]:
    """A two-sided interval for one arm's mean. Scores are one a unit, from 0 to 1, in the sealed order."""
    if pass_fail:
        return _clopper_pearson(round(sum(floats(scores))), len(scores), confidence)
    return betting_interval(np.asarray(scores, dtype=np.float64), confidence)


def _clopper_pearson(passes: int, units: int, confidence: float) -> tuple[float, float]:
    def low(count: int) -> float:
        return float(scipy.special.betaincinv(count, units - count + 1, (1 - confidence) / 2)) if count else 0.0

    return low(passes), 1 - low(units - passes)


def mcnemar_p(wins: int, losses: int) -> float:
    """The exact one-sided chance of so many wins, were wins and losses equally likely."""
    return float(scipy.special.bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def tango_interval(wins: int, losses: int, pairs: int, confidence: float, correction: float = 0) -> tuple[float, float]:
    """Tango's score interval for a difference of paired proportions, with a correction for continuity in pairs."""
    critical = float(scipy.special.ndtri(0.5 + confidence / 2))

    def low(ahead: int, behind: int) -> float:
        def excess(delta: float) -> float:
            linear = (2 * pairs - ahead + behind) * delta - ahead - behind
            root = math.sqrt(max(0.0, linear**2 + 8 * pairs * behind * delta * (1 - delta)))
            loss_rate = (root - linear) / (4 * pairs)
            variance = pairs * (2 * loss_rate + delta * (1 - delta))
            return ahead - behind - correction - pairs * delta - critical * math.sqrt(max(0.0, variance))

        return _crossing(excess, -1.0, (ahead - behind) / pairs)

    return low(wins, losses), -low(losses, wins)


def betting_interval(values: Floats, confidence: float) -> tuple[float, float]:
    """A bound for the mean of values in [0, 1], valid whatever their distribution.

    As in Voráček and Orabona's STaR-Bets, each stake depends on the wealth still needed and the rounds still left.
    """
    # Bets are made one after another. To bound the time, a long series is bet on in blocks, which have the same mean.
    starts = np.arange(0, len(values), math.ceil(len(values) / _MOST_ROUNDS))
    rounds = np.add.reduceat(values, starts) / np.diff(starts, append=len(values))
    paces, tail, estimate = _paces(rounds).tolist(), (1 - confidence) / 2, float(values.mean())

    def low(series: list[float], most: float) -> float:
        steps = range(1, math.floor(most * _STEPS) + 1)
        return (
            bisect.bisect_left(steps, True, key=lambda step: not _rejects(step / _STEPS, series, paces, tail)) / _STEPS
        )

    return low(rounds.tolist(), estimate), 1 - low((1 - rounds).tolist(), 1 - estimate)


def _paces(values: Floats) -> Floats:
    """How boldly to bet in each round: the inverse of the spread still to come, judged from earlier values alone.

    The constants are fitted for width. The bound is valid with any.
    """
    before = np.arange(len(values))
    squares = (values - (0.5 + np.cumsum(values)) / (before + 2)) ** 2
    # A run of ties says little about the next whole loss, so the prior is wide. It fades as partial scores come in.
    prior = 1 / (1 + np.cumsum(values % 0.5 != 0))
    variances = np.concatenate(([1.0], (prior + np.cumsum(squares))[:-1])) / (before + 8)
    # Wealth short of the goal is worth nothing after the last round, so that one is the boldest.
    return 1.3 / np.sqrt(variances * (before[::-1] + 0.01))


def _rejects(mean: float, values: list[float], paces: list[float], tail: float) -> bool:
    """Whether a gambler who starts with `tail`, and bets that the values exceed `mean`, ever has 1.

    If they do not exceed it on average, the chance of that is at most `tail` (Ville's inequality). The stake is the
    one that gets there most often on normal values, but never more than a value of 0 would take.

    The stake is concave in the wealth, and the pace does not depend on `mean`. So more wealth never leads to less,
    and every mean below a rejected one is rejected too. Bisection relies on that, and STaR's own stakes lack it.
    """
    wealth, ruin, quantile = tail, tail * _EDGE, NormalDist().inv_cdf
    for value, pace in zip(values, paces, strict=True):
        stake, most = pace * math.exp(-(quantile(wealth) ** 2) / 2) / _ROOT_TAU, wealth / mean
        wealth += min(stake, most) * (value - mean)
        if not ruin < wealth < 1:
            break
    return wealth >= 1


def _plug_in_interval(values: Floats, confidence: float) -> tuple[float, float]:
    """Waudby-Smith and Ramdas's bound, which is the betting bound of assessments 1 and 2."""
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
    # Side by side, a unit's two values are fetched at once, which halves the time for a long series.
    pairs, drawn = np.column_stack((baseline, candidate)), np.empty((batch * units, 2))
    for start in range(0, _RESAMPLES, batch):
        size = min(batch, _RESAMPLES - start) * units
        for at in range(0, size, _DRAWS_AT_ONCE):
            picked = ((bits.random_raw(min(_DRAWS_AT_ONCE, size - at)) >> 32) * units >> 32).view(np.int64)
            pairs.take(picked, axis=0, out=drawn[at : at + len(picked)], mode="clip")
        before, after = (drawn[:size, side].reshape(-1, units).sum(axis=1) for side in (0, 1))
        ratios[start : start + batch] = after / before - 1
    low, high = np.quantile(ratios, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
