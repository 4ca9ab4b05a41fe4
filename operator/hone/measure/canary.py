"""Compares a canary with its control over the same minutes, with an interval that holds however often it is checked.

Requests are independent only if each is routed by itself. So chance is measured at three levels, and the largest
counts: among requests, among stretches of time, and among pods on the same bytes. docs/guides/canary.md says more.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from hone.api.base import Interval
from hone.measure.comparison import rounded
from hone.measure.live import TAIL, Counts, Estimate, boundary, relative

Table = NDArray[np.float64]
"""A row for each pod, and a column for each step of time."""
Verdict = Literal["no-worse", "worse", "inconclusive"]
Role = Literal["canary", "control", "original"]

LEAST_BLOCKS = 10
_BLOCKS = 24
# A level whose variance is this unlikely to be only that of the level below has a cause of its own.
_SUSPECT = 0.05
# Loads closer than the first are alike, however many requests there are. Past the second they plainly differ.
_EVEN, _UNEVEN = 0.02, 1.5


@dataclass(frozen=True)
class Traffic:
    roles: NDArray[np.str_]
    parts: Table
    """The successes, the events or the amount."""
    wholes: Table
    """The requests."""
    sizes: Table
    """How many pods the row stands for in that step: 0 while it was not seen."""

    def counts(self, role: Role) -> Counts:
        return Counts(float(self.parts[self.roles == role].sum()), float(self.wholes[self.roles == role].sum()))


class Load(NamedTuple):
    ratio: float
    """The requests to a pod of the canary, over those to a pod of the control."""
    differs: bool
    """Whether the two plainly serve different traffic."""
    held: bool
    """Whether some pods keep getting more than others, as when clients hold their connections open."""


class _Level(NamedTuple):
    variance: float
    freedom: float
    suspect: bool
    """Whether it is an estimate that has to stand by itself, so that its own error counts."""
    lasting: float = 0.0
    """Among pods, the most that the variance has been in the later half of the blocks."""


def load(traffic: Traffic) -> Load | None:
    """Compare how many requests the pods got. Return None if the copies have not served together for long enough."""
    each_pod = traffic.wholes.sum(0) / np.maximum(traffic.sizes.sum(0), 1e-9)
    due = replace(traffic, parts=traffic.wholes, wholes=traffic.sizes * each_pod)
    if (found := _levels(_in_blocks(due), bounded=False)) is None:
        return None
    canary, control, levels = found
    ratio = (canary + 1e-9) / (control + 1e-9)
    loads = due.parts.sum(1)[seen := due.wholes.sum(1) > 0] / due.wholes.sum(1)[seen]
    held = len(levels) > 1 and levels[-1].suspect and float(loads.std()) > _EVEN / 2
    beyond_chance = abs(math.log(ratio)) > max(_EVEN, _reach(levels, _EVEN, TAIL))
    return Load(rounded(ratio), beyond_chance or abs(math.log(ratio)) > math.log(_UNEVEN), held)


def change(traffic: Traffic, margin: float, *, bounded: bool, held: bool, tail: float = TAIL) -> Estimate | None:
    """Return the canary's rate minus the control's, or unless `bounded` the relative change of a mean.

    Each end of the interval errs with the chance `tail`. None says that they have not served together for long enough.
    """
    if (found := _levels(_in_blocks(traffic), bounded=bounded)) is None:
        return None
    canary, control, levels = found
    if held:
        levels[-1] = levels[-1]._replace(suspect=True)
    if not bounded:
        return relative(control, canary, _reach(levels, math.log1p(margin), tail))
    delta, reach = canary - control, _reach(levels, margin, tail)
    return Estimate(rounded(delta), Interval(low=rounded(max(-1, delta - reach)), high=rounded(min(1, delta + reach))))


def verdict(interval: Interval, margin: float) -> Verdict:
    """A drop that is within the margin passes, even if there is traffic enough to show it."""
    return "no-worse" if interval.low > -margin else "worse" if interval.high < 0 else "inconclusive"


def guard_verdict(rise: Interval, margin: float) -> Verdict:
    return "no-worse" if rise.high < margin else "worse" if rise.low > margin else "inconclusive"


def _reach(levels: list[_Level], margin: float, tail: float) -> float:
    sequential = (boundary(each.variance, margin, tail, each.freedom if each.suspect else math.inf) for each in levels)
    # A few pods can agree by luck, so their spread takes Student's quantile even when it looks innocent. What lasts
    # is much the same at every look, so half of the tail is allowance enough for looking again.
    lasting = (-float(scipy.special.stdtrit(each.freedom, tail / 2)) * math.sqrt(each.lasting) for each in levels)
    return max([*sequential, *lasting])


def _in_blocks(traffic: Traffic) -> Traffic:
    """Join the steps into blocks of about equal traffic, so that quiet hours make no empty ones."""
    requests = traffic.wholes[traffic.roles != "original"].sum(0)
    before = np.cumsum(requests) - requests
    starts = np.unique(np.floor(_BLOCKS * before / (requests.sum() or 1)).clip(max=_BLOCKS - 1), return_index=True)[1]
    tables = (traffic.parts, traffic.wholes, traffic.sizes)
    return Traffic(traffic.roles, *(np.add.reduceat(each, starts, axis=1) for each in tables))


def _levels(blocks: Traffic, *, bounded: bool) -> tuple[float, float, list[_Level]] | None:
    """Return the canary's and the control's means, and the variance of their difference as each level gives it.

    Unless `bounded`, the variance is that of the logarithm of their ratio.
    """
    rows = [blocks.roles == role for role in ("canary", "control")]
    parts, wholes = (np.array([table[each].sum(0) for each in rows]) for table in (blocks.parts, blocks.wholes))
    both = (wholes > 0).all(0)
    if (number := int(both.sum())) < LEAST_BLOCKS:
        return None
    # Both sides take the same weight for a block, so whatever moves both at once cancels.
    means, weights = parts[:, both] / wholes[:, both], 1 / (1 / wholes[:, both]).sum(0)
    sides, weight = means @ weights / weights.sum(), float(weights.sum())
    units = np.ones(2) if bounded else np.maximum(sides, 1e-12)
    apart = np.subtract(*((means - sides[:, None]) / units[:, None]))
    over_time, levels = float(np.square(weights * apart).sum()) / weight**2 * number / (number - 1), []
    if bounded:
        # Two more of each result, so that a rate at 0 or 1 is not taken for certain.
        rates = (np.minimum(parts[:, both].sum(1), wholes[:, both].sum(1)) + 2) / (wholes[:, both].sum(1) + 4)
        levels.append(_Level(float((rates * (1 - rates) / wholes[:, both].sum(1)).sum()), math.inf, False))
    alone = not bounded or scipy.special.chdtrc(number - 1, (number - 1) * over_time / levels[0].variance) < _SUSPECT
    levels.append(_Level(over_time, number - 1, bool(alone)))
    if among := _among_pods(blocks, units):
        levels.append(among._replace(variance=among.variance / weight, lasting=among.lasting / weight))
    return float(sides[0]), float(sides[1]), levels


def _among_pods(blocks: Traffic, units: Table) -> _Level | None:
    """Return the variance for one request that would explain how far pods on the same bytes stay apart."""
    so_far, passing, freedom, cells = np.zeros(blocks.wholes.shape[1]), 0.0, 0, 0
    for group, unit in zip((blocks.roles == "canary", blocks.roles != "canary"), units, strict=True):
        served = group & (blocks.wholes.sum(1) > 0)
        parts, wholes = blocks.parts[served] / unit, blocks.wholes[served]
        off = parts - wholes * parts.sum(0) / np.maximum(wholes.sum(0), 1e-9)
        by_pod = (np.square(off.cumsum(1)) / np.maximum(wholes.cumsum(1), 1e-9)).sum(0)
        so_far += by_pod
        passing += float((np.square(off) / np.maximum(wholes, 1e-9)).sum() - by_pod[-1])
        freedom += len(wholes) - 1
        cells += int(np.count_nonzero(wholes) - np.count_nonzero(wholes.sum(0))) - (len(wholes) - 1)
    if freedom < 1 or cells < 1:
        return None
    variance = float(so_far[-1]) / freedom
    suspect = scipy.special.fdtrc(freedom, cells, variance / max(passing / cells, 1e-12)) < _SUSPECT
    # Two pods that differ will now and then seem alike, and a look at that moment must not take it for agreement.
    most = float(so_far[len(so_far) // 2 :].max()) / freedom
    # What lasts grows with a pod's life, and the copies may have lived longer than the original's pods.
    longer = 1 / float((blocks.sizes[blocks.wholes.sum(1) > 0] > 0).mean()) - 1
    variance, most = (each + longer * max(0.0, each - passing / cells) for each in (variance, most))
    return _Level(variance, freedom, bool(suspect), most)
