"""The sequential design of the holdout. docs/concepts/statistics.md gives the reasons."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from hone.api.figures import Method, Receipts
from hone.api.run import Gates
from hone.measure import criteria
from hone.measure.arrays import Numbers, mean, where
from hone.measure.bounds import bounds, verdict_of
from hone.measure.comparison import Comparison
from hone.measure.figures import compute_figures
from hone.measure.manifest import Manifest, Stage
from hone.measure.power import least_units
from hone.measure.table import Tasks
from hone.measure.verdict import judge, shows_gain
from hone.tasks.task import SAFETY, Task, unit_ends
from hone.wire.canonical import digest

_PARTS = (8, 4, 2)
_LEAST_UNITS = 32
# With one authored change and few tasks, the exact figure is worth more than the executions saved.
_LEAST_POOLED_UNITS = 256
# Of the chance of error, for each early stage: 0.001 of 0.025.
_SHARE = 0.04
_HOPELESS = 0.01
# A bound any nearer to the bar would be shown as the bar itself.
_CLEAR = 0.0005
# Times the mean size.
_LARGE_GROUP = 2
_RUN_IN_FULL = ("safety", "protected-tags")
_UNCITED = Receipts(digest=digest(b""), count=0)


def early_stages(held: Sequence[Task], method: Method, gates: Gates, *, pooled: bool = False) -> list[Stage]:
    """Plan the early stages. There are none if their share of the error would put the last verdict out of reach."""
    cuts, confidence = unit_ends(held), round(1 - _SHARE * (1 - gates.confidence), 12)
    sizes = [len(cuts) // part for part in _PARTS]
    stages = [
        Stage(tasks=cuts[units - 1], confidence=confidence)
        for units in sizes
        if units >= (_LEAST_POOLED_UNITS if pooled else _LEAST_UNITS)
    ]
    last = Stage.last(len(held), gates.confidence, stages)
    return stages if stages and least_units(method, last.applied(gates)) <= len(cuts) else []


def numbers(manifest: Manifest, tasks: Tasks, stage: Stage) -> Numbers:
    """Return the tasks that are run by the end of a stage. Safety and protected tasks are all in the first."""
    # A seen task or a safety task can stop a change, if not prove one, and so runs whatever its split.
    run = tasks.seen | tasks.tagged(SAFETY) | (tasks.held_back & tasks.tagged(*manifest.protected_tags))
    run[: stage.tasks] = True
    return where(run)


def ends(manifest: Manifest, so_far: Comparison, tasks: Tasks) -> bool:
    """Whether the measurement stops at this early stage: more tasks would change no gate, or hardly could."""
    if not shows_gain(manifest, so_far):
        # Whoever wrote the one change also wants to know whether it does harm.
        settled = not manifest.pooled or verdict_of(bounds(manifest, so_far), manifest.margin) != "inconclusive"
        return settled and _hopeless(so_far, manifest)
    if _large_groups_could_undo(so_far, tasks[: len(manifest.holdout)], manifest.quality_gates):
        return False
    if criteria.is_falling(manifest, so_far, tasks, _LEAST_UNITS):
        return False
    figures = compute_figures(manifest, so_far, tasks, None, 0, _UNCITED)
    if manifest.versions.assessment > 2 and figures.holdout.interval.low < manifest.quality_gates.min_gain + _CLEAR:
        return False
    last = judge(manifest, so_far, tasks, figures).gates[-1]
    return last.result == "passed" or last.name in _RUN_IN_FULL


def stopped(manifest: Manifest, arms: Comparison, tasks: Tasks) -> Comparison:
    """The arms up to the first stage at which the measurement stops. Later receipts, if any, change nothing."""
    early = (arms.on(tasks[: stage.tasks]) for stage in manifest.early_stages)
    return next((each for each in early if ends(manifest, each, tasks)), arms.on(tasks[: len(manifest.holdout)]))


def _large_groups_could_undo(so_far: Comparison, held: Tasks, gates: Gates) -> bool:
    """Whether a few large groups that have not been run yet could still flip the sign of the mean over tasks."""
    sizes = held[len(so_far.tasks) :].units.sizes
    unseen = int(sizes[sizes > _LARGE_GROUP * len(held) / len(held.units)].sum())
    return ((len(held) - unseen) * so_far.task_delta - unseen) / len(held) <= min(0, gates.min_gain)


def _hopeless(so_far: Comparison, manifest: Manifest) -> bool:
    """Whether the candidate is behind, with under a 1% chance of passing. Stopping for futility adds no error."""
    best, gates, normal = so_far.at_best(), manifest.quality_gates, NormalDist()
    score = (mean(best.differences) - gates.min_gain) / best.standard_error
    seen, needed = len(so_far.tasks) / len(manifest.holdout), normal.inv_cdf(0.5 + gates.confidence / 2)
    return score < 0 and normal.cdf((score - needed * math.sqrt(seen)) / math.sqrt(1 - seen)) < _HOPELESS
