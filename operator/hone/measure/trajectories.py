"""Compares how the arms got to their answers. Doing less is no merit in an attempt that went wrong."""

from collections import Counter
from statistics import fmean

from hone.api.figures import NO_SPANS, Trajectories, TrajectoryMeans
from hone.api.trajectory import Trajectory
from hone.measure.comparison import Comparison, rounded


def trajectories(held: Comparison) -> Trajectories:
    arms = (held.baseline, held.candidate)
    by_task = [[arm.of(task.id, held.repeats) for arm in arms] for task in held.tasks]
    if not any(each.trajectory or each.untraced for pair in by_task for tries in pair for each in tries):
        return Trajectories(unavailable=NO_SPANS)
    right = [pair for pair in by_task if all(each.score == 1 for tries in pair for each in tries)]
    if not right:
        return Trajectories(unavailable="There is no held-back task that both arms got fully right.")
    compared = [pair for pair in right if all(each.trajectory for tries in pair for each in tries)]
    if not compared:
        reasons = Counter(each.untraced for pair in right for tries in pair for each in tries if each.untraced)
        why = f" {reasons.most_common(1)[0][0]}" if reasons else ""
        return Trajectories(unavailable=f"No task that both arms got right has the spans of both.{why}")
    # Every task has as many repeats, so the mean of attempts is the mean of tasks.
    sides = [
        [_figures(each.trajectory) for pair in compared for each in pair[arm] if each.trajectory] for arm in (0, 1)
    ]
    recorded = [name for name in TrajectoryMeans.model_fields if all(name in each for side in sides for each in side)]
    baseline, candidate = (
        TrajectoryMeans(**{name: rounded(fmean(each[name] for each in side)) for name in recorded}) for side in sides
    )
    return Trajectories(tasks=len(compared), baseline=baseline, candidate=candidate)


def _figures(trajectory: Trajectory) -> dict[str, int]:
    """Return the trajectory's counts by name, leaving out those that were not recorded."""
    figures = dict(trajectory) | {"revisits": sum(trajectory.revisits.values())}
    if trajectory.gross_mutation_bytes is None:
        # With no editing tool in sight, files may still have been changed through a shell.
        del figures["edits"], figures["revisits"]
    return {name: value for name, value in figures.items() if isinstance(value, int)}
