"""Keeps a process's own randomness from counting as a gain. docs/concepts/statistics.md gives the reasons.

A server or a stand-in service answers many tasks, and whatever it drew at start-up colours them all. So the held-back
tasks are cut into parts, each arm runs each part in fresh processes, and a gain must hold from part to part.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hone.api.run import Resource
from hone.measure.arrays import Floats, floats
from hone.measure.comparison import Comparison
from hone.measure.manifest import Manifest
from hone.tasks.task import Task, unit_ends

Part = tuple[float, int]
"""What one pair of processes measured: the sum of the differences over its units, and the number of those."""

# Of the chance of error: this much for each early stage, and of the rest this much before the tasks are run again.
_EARLY_SHARE, _FIRST_SHARE = 0.12, 0.75
# With fewer, an early stage could hardly pass.
_FIRST_STAGE_PARTS = 24
_LEAST_TIMED_PARTS = 8
_GRID = 240


def parts(manifest: Manifest, held: Sequence[Task]) -> list[int]:
    """Return the task at which each part ends. A command with no sidecar has no parts: each task has a new process."""
    if not any(agent.keeps_processes for agent in manifest.agents) or not held:
        return []
    ends, wanted, found = unit_ends(held), manifest.measurement.processes, []
    if manifest.judges_latency:
        # The first answers of a process are not timed, so each part needs more than those.
        wanted = min(wanted, max(_LEAST_TIMED_PARTS, len(ends) // (2 * manifest.tasks_at_once)))
    done = 0
    for stage in manifest.stages:
        units = bisect.bisect_right(ends, stage.tasks) - done
        share = max(wanted * units / len(ends), 0 if done else min(wanted, _FIRST_STAGE_PARTS))
        number = min(units, math.ceil(share / len(manifest.repeats)))
        found += [ends[done + units * (each + 1) // number - 1] for each in range(number)]
        done += units
    return found


def shared(manifest: Manifest, held: Comparison) -> bool:
    """Whether any process answered more than one unit. If none did, the test over units is enough."""
    return 0 < bisect.bisect_right(manifest.processes, len(held.tasks)) < held.units


def chance_of_error(manifest: Manifest, held: Comparison, *, again: bool) -> float:
    """Return this test's share of the run's one-sided chance of error, which the stages and second pass divide."""
    whole = (1 - manifest.gates.confidence) / 2
    if len(held.tasks) < len(manifest.holdout):
        return whole * _EARLY_SHARE
    return whole * (1 - _EARLY_SHARE * len(manifest.early_stages)) * (1 - _FIRST_SHARE if again else _FIRST_SHARE)


def gains(manifest: Manifest, held: Comparison, repeats: Sequence[int]) -> list[Part]:
    return by_process(manifest, held, repeats, lambda part: part.differences)


def savings(manifest: Manifest, held: Comparison, repeats: Sequence[int], resource: Resource) -> list[Part]:
    def saved(part: Comparison) -> Floats:
        before, after = (arm.values(resource, part.tasks, part.repeats) for arm in (part.baseline, part.candidate))
        saving = before - after
        return saving[~np.isnan(saving)]

    return by_process(manifest, held, repeats, saved)


def by_process(
    manifest: Manifest, held: Comparison, repeats: Sequence[int], values: Callable[[Comparison], Floats]
) -> list[Part]:
    """Sum `values` for each part and repeat, which has its own processes. `held` starts the sealed order."""
    ends = manifest.processes[: bisect.bisect_right(manifest.processes, len(held.tasks))]
    measured = (
        values(replace(held, tasks=held.tasks[start:end], repeats=[repeat]))
        for start, end in zip([0, *ends], ends, strict=False)
        for repeat in repeats
    )
    return [(math.fsum(floats(each)), len(each)) for each in measured]


def chance(measured: Sequence[Part], mean: float = 0.0) -> float:
    """Return the exact p-value of a sign-flip test that the parts gain more than `mean` a unit.

    For a change with no effect, a part is as likely to fall below as above, whatever the processes draw. Rounding
    treats both signs alike, so the test stays exact on the grid.
    """
    excess = np.array([round(total - mean * units, 12) for total, units in measured])
    if not excess.any():
        return 1.0
    steps = np.rint(excess * _GRID / np.abs(excess).max()).astype(np.int64)
    # The total is as high as it was if the parts that fall below add up to no more than those that did.
    ways = np.zeros(1 - steps[steps < 0].sum())
    ways[0] = 1
    for size in np.abs(steps[steps != 0]):
        ways = (ways + np.concatenate((np.zeros(size), ways))[: len(ways)]) / 2
    return float(ways.sum())


def interval(measured: Sequence[Part], confidence: float) -> tuple[float, float]:
    """The mean differences, in steps of a tenth of a point, that `chance` does not reject."""

    def low(side: Sequence[Part]) -> float:
        means = [step / 1000 for step in range(-1000, 1001)]
        kept = bisect.bisect_left(means, True, key=lambda mean: chance(side, mean) > (1 - confidence) / 2)
        return means[min(kept, len(means) - 1)]

    return low(measured), -low([(-total, units) for total, units in measured])
