"""Power analysis: how many units a verdict needs."""

import bisect
import math
import statistics

from hone.api.figures import Method
from hone.api.run import Gates
from hone.measure import noise
from hone.measure.arrays import Series, floats
from hone.measure.paired import interval

POWER = 0.8
_SURE = 0.9
# A stored figure rests on this bound.
_MOST_SOUGHT = 10_000
# Even a clear gain breaks about a tenth of the tasks that passed; half are taken to pass.
ASSUMED_LOSSES = 0.05


def least_units(method: Method, gates: Gates) -> int:
    """Return the fewest units with which a candidate can pass: by winning all, or, against a margin, tying all."""
    best = 1.0 if gates.min_gain >= 0 else 0.0

    def enough(units: int) -> bool:
        return interval(method, [best] * units, gates.confidence)[0] > gates.min_gain

    # The answer is nearly always small, and a long series is slow to bet on.
    most = next((units for units in (16, 128, 1024) if enough(units)), _MOST_SOUGHT)
    return bisect.bisect_left(range(1, most), True, key=enough) + 1


def units_for_gain(gain: float, gates: Gates, method: Method) -> int:
    """About how many pass-or-fail units show a true gain of this size."""
    return _units(gain, min(1.0, gain + 2 * ASSUMED_LOSSES) - gain**2, gates, method)


def units_to_settle(differences: Series, gates: Gates, method: Method) -> int:
    """About how many units would show the observed gain, if it is the true one."""
    needed = _units(statistics.fmean(floats(differences)), statistics.pvariance(floats(differences)), gates, method)
    return max(needed, math.ceil(1.5 * len(differences)))


def detectable_gain(units: int, gates: Gates, method: Method) -> float | None:
    """The smallest true gain, in steps of a tenth of a point, that so many units show four times in five."""
    gains = (step / 1000 for step in range(1, 1001))
    return next((g for g in gains if g > gates.min_gain and units_for_gain(g, gates, method) <= units), None)


def repeats_for(disagreement: float, units: int, margin: float, confidence: float, most: int) -> int:
    """Return the fewest repeats, up to `most`, that show a harmless change to be no worse about nine times in ten.

    `disagreement` is the mean squared difference between two runs of the baseline on one task. If no number of
    repeats is enough, they stop where doubling them would buy little.
    """
    # A pilot is small, and too few repeats cost the verdict, so half a standard error is added to what it found.
    variance = disagreement + math.sqrt(disagreement * (1 - disagreement) / noise.TASKS) / 2

    def ruled_out(repeats: int) -> float:
        error = math.sqrt(variance / repeats / units)
        terms = _terms("betting" if repeats > 1 else "mcnemar-exact", confidence, _SURE)
        return max(spread * error + toll / units for spread, toll in (terms, _capped(confidence, _SURE, -margin)))

    # With too few units even for an agent without noise, repeats serve only to show a gain or a loss.
    worthwhile = 0.05 if (1 - margin) ** units <= (1 - confidence) / 2 else 0.2

    def enough(repeats: int) -> bool:
        return ruled_out(repeats) <= margin or ruled_out(2 * repeats) > (1 - worthwhile) * ruled_out(repeats)

    return next(filter(enough, range(1, most)), most)


def _units(gain: float, variance: float, gates: Gates, method: Method) -> int:
    margin, (spread, toll) = gain - gates.min_gain, _terms(method, gates.confidence, POWER)
    units = spread**2 * variance / margin**2 + 2 * toll / margin
    if method == "betting":
        spread, toll = _capped(gates.confidence, POWER, gates.min_gain)
        noise = spread * math.sqrt(variance)
        units = max(units, ((noise + math.sqrt(noise**2 + 4 * toll * margin)) / (2 * margin)) ** 2)
    return max(6, math.ceil(units))


def _terms(method: Method, confidence: float, power: float) -> tuple[float, float]:
    """How far a true gain must lie above the bar to be shown: so many standard errors, and a toll shared by the units.

    The toll is the correction for continuity. What betting adds, here and in `_capped`, is fitted by simulation.
    """
    quantile = statistics.NormalDist().inv_cdf
    return quantile(0.5 + confidence / 2) * (1.08 if method == "betting" else 1) + quantile(power), 1


def _capped(confidence: float, power: float, bar: float) -> tuple[float, float]:
    """The same where there is little noise. It then takes units to rule out a rare, whole loss."""
    return statistics.NormalDist().inv_cdf(power) + 0.75, math.log(2 / (1 - confidence)) * (1 + bar)
