"""Compares how the arms got to their answers. Doing less is no merit in an attempt that went wrong."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hone.api.figures import NO_SPANS, Trajectories, TrajectoryMeans
from hone.measure.arrays import floats, mean
from hone.measure.comparison import Comparison, rounded


def trajectories(held: Comparison) -> Trajectories:
    arms, tasks, repeats = (held.baseline, held.candidate), held.tasks, held.repeats
    if not any(arm.known(each, tasks, repeats).any() for arm in arms for each in ("trajectory", "untraced")):
        return Trajectories(unavailable=NO_SPANS)
    for arm in arms:
        tasks = tasks[np.asarray((arm.values("score", tasks, repeats) == 1).all(axis=1))]
    if not (right := tasks):
        return Trajectories(unavailable="There is no held-back task that both arms got fully right.")
    for arm in arms:
        tasks = tasks[np.asarray(arm.known("trajectory", tasks, repeats).all(axis=1))]
    if not tasks:
        reasons = Counter(_untraced(held.on(right)))
        why = f" {reasons.most_common(1)[0][0]}" if reasons else ""
        return Trajectories(unavailable=f"No task that both arms got right has the spans of both.{why}")
    recorded = [
        name
        for name in TrajectoryMeans.model_fields
        if all(arm.known(("trajectory", name), tasks, repeats).all() for arm in arms)
    ]
    # Every task has as many repeats, so the mean of attempts is the mean of tasks.
    baseline, candidate = (
        TrajectoryMeans(
            **{name: rounded(mean(arm.values(("trajectory", name), tasks, repeats).ravel())) for name in recorded}
        )
        for arm in arms
    )
    return Trajectories(tasks=len(tasks), baseline=baseline, candidate=candidate)


def _untraced(compared: Comparison) -> Iterator[str]:
    """Yield the reason of each attempt whose spans gave no trajectory, task by task."""
    before, after = (
        arm.values("untraced", compared.tasks, compared.repeats) for arm in (compared.baseline, compared.candidate)
    )
    reasons = [*compared.baseline.untraced, *compared.candidate.untraced]
    codes = np.hstack((before, after + len(compared.baseline.untraced)))
    return (reasons[int(each)] for each in floats(codes[~np.isnan(codes)]))
