"""Power analysis: how many units a verdict needs."""

import bisect
import math
import statistics
from collections.abc import Sequence

from hone.api.figures import Method
from hone.api.run import Gates
from hone.measure.paired import interval
from hone.wire import limits

POWER = 0.8
# Even a clear gain breaks about a tenth of the tasks that passed; half are taken to pass.
ASSUMED_LOSSES = 0.05


def least_units(method: Method, gates: Gates) -> int:
    """Return the fewest units with which a candidate can pass: by winning all, or, against a margin, tying all."""
    best = 1.0 if gates.min_gain >= 0 else 0.0

    def enough(units: int) -> bool:
        return interval(method, [best] * units, gates.confidence)[0] > gates.min_gain

    return bisect.bisect_left(range(1, limits.TASKS // 10), True, key=enough) + 1


def units_for_gain(gain: float, gates: Gates, method: Method) -> int:
    """About how many pass-or-fail units show a true gain of this size."""
    return _units(gain, min(1.0, gain + 2 * ASSUMED_LOSSES) - gain**2, gates, method)


def units_to_settle(differences: Sequence[float], gates: Gates, method: Method) -> int:
    """About how many units would show the observed gain, if it is the true one."""
    needed = _units(statistics.fmean(differences), statistics.pvariance(differences), gates, method)
    return max(needed, math.ceil(1.5 * len(differences)))


def detectable_gain(units: int, gates: Gates, method: Method) -> float | None:
    """The smallest true gain, in steps of a tenth of a point, that so many units show four times in five."""
    gains = (step / 1000 for step in range(1, 1001))
    return next((g for g in gains if g > gates.min_gain and units_for_gain(g, gates, method) <= units), None)


def _units(gain: float, variance: float, gates: Gates, method: Method) -> int:
    normal, margin = statistics.NormalDist(), gain - gates.min_gain
    if method == "betting":
        # Bets are capped, so even a gain without noise takes units to show. The factors are fitted by simulation.
        target = math.log(2 / (1 - gates.confidence))
        spread, toll = math.sqrt(2 * target) + normal.inv_cdf(POWER) / 2, 1.1 * target * (1 + gates.min_gain)
    else:
        # The toll is the correction for continuity, which an exact test pays.
        spread, toll = normal.inv_cdf(0.5 + gates.confidence / 2) + normal.inv_cdf(POWER), 2
    return max(6, math.ceil(spread**2 * variance / margin**2 + toll / margin))
