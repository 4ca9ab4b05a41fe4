"""Compares two arms on the same tasks. Repeats are averaged within a task, and tasks within their unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hone.api.candidate import Score
from hone.measure.arm import Arm
from hone.measure.arrays import Flags, Floats, floats, mean, round_each, total
from hone.measure.table import Tasks


def rounded(value: float) -> float:
    """Round a figure. It is done once, here, so that figures recompute exactly on another machine."""
    return round(value, 6) + 0.0


def points(delta: float) -> str:
    return f"{100 * delta:+.1f}"


def describe_score(score: Score | None, tasks: str) -> str:
    if score is None or score.unavailable == score.tasks:
        return f"No score on {tasks}"
    return f"{points(score.delta)} points on {tasks}" + f", {score.unavailable:,} unscored" * bool(score.unavailable)


@dataclass(frozen=True)
class Comparison:
    tasks: Tasks
    baseline: Arm
    candidate: Arm
    repeats: Sequence[int]
    missing: float = 0.0
    """What a missing score counts as for the candidate. For the baseline it counts as the opposite."""
    even: bool = False
    """Whether it counts as the same for the baseline."""
    searched: Sequence[Arm] = ()
    """What the candidate did during the search. It never counts towards a gain, but it can make a task suspect."""
    searched_baseline: Sequence[Arm] = ()
    """What the baseline did in the same phases."""
    aside: Tasks | None = None
    """Tasks that a person picked out of the proof. They are run too, since the rest may not be a fair sample."""

    def on(self, tasks: Tasks) -> "Comparison":
        return replace(self, tasks=tasks)

    def where(self, wanted: Flags) -> "Comparison":
        return self.on(self.tasks[wanted])

    def with_aside(self) -> "Comparison":
        return self.on(self.aside + self.tasks if self.aside else self.tasks)

    def at_best(self) -> "Comparison":
        """Return the comparison as if every missing score had gone the candidate's way."""
        return replace(self, missing=1.0)

    def filled(self, score: float) -> "Comparison":
        """Return the comparison with this score for each that either arm lacks."""
        return replace(self, missing=score, even=True)

    def by(self, criterion: str) -> "Comparison":
        """Return the comparison with a criterion's scores in place of the scorer's."""
        return replace(
            self,
            baseline=self.baseline.by(criterion),
            candidate=self.candidate.by(criterion),
            searched=[arm.by(criterion) for arm in self.searched],
            searched_baseline=[arm.by(criterion) for arm in self.searched_baseline],
        )

    def fell_in_search(self, tasks: Tasks) -> Flags:
        """Tell on which tasks the candidate scored lower in the search, in a repeat that both arms have."""
        fell = np.zeros(len(tasks), np.bool_)
        for before, after in zip(self.searched_baseline, self.searched, strict=False):
            for repeat in self.repeats:
                fell |= (after.values("score", tasks, [repeat]) < before.values("score", tasks, [repeat]))[:, 0]
        return fell

    @cached_property
    def by_task(self) -> tuple[Floats, Floats]:
        """The baseline's mean on each task, and the candidate's."""
        return (
            self.baseline.mean(self.tasks, self.repeats, self.missing if self.even else 1 - self.missing),
            self.candidate.mean(self.tasks, self.repeats, self.missing),
        )

    @cached_property
    def by_unit(self) -> tuple[Floats, Floats]:
        baseline, candidate = map(self.tasks.units.means, self.by_task)
        return baseline, candidate

    @property
    def units(self) -> int:
        return len(self.tasks.units)

    @cached_property
    def differences(self) -> Floats:
        baseline, candidate = self.by_unit
        # Means of the same scores in another order can differ in the last bit, which is no win.
        return round_each(candidate - baseline, 12)

    @cached_property
    def standard_error(self) -> float:
        """The mean difference's standard error, padded as if one more unit had differed, so ties never give zero."""
        middle = mean(self.differences)
        return math.sqrt(1 + sum((each - middle) ** 2 for each in floats(self.differences))) / self.units

    @cached_property
    def task_delta(self) -> float:
        baseline, candidate = self.by_task
        return rounded(mean(candidate - baseline))

    @cached_property
    def complete(self) -> Flags:
        """Which tasks have every score in both arms."""
        return self.baseline.complete(self.tasks, self.repeats) & self.candidate.complete(self.tasks, self.repeats)

    # A comparison that cached itself would be a cycle, and its columns would stay until the next collection.

    @property
    def scored(self) -> "Comparison":
        """The comparison on only the tasks that have every score in both arms."""
        return self._scored or self

    @cached_property
    def _scored(self) -> "Comparison | None":
        return None if self.complete.all() else self.where(self.complete)

    @property
    def unseen(self) -> "Comparison":
        """The comparison on only the tasks that can show a gain."""
        return self._unseen or self

    @cached_property
    def _unseen(self) -> "Comparison | None":
        return self.where(~self.tasks.seen) if self.tasks.seen.any() else None

    @property
    def unavailable(self) -> int:
        return total(~self.complete)

    @cached_property
    def counted(self) -> Score:
        """The score with a stand-in for each missing one. Gates decide by it, but it is not a figure to report."""
        baseline, candidate = map(mean, self.by_unit)
        return Score(
            tasks=len(self.tasks),
            baseline=rounded(baseline),
            candidate=rounded(candidate),
            delta=rounded(mean(self.differences)),
            unavailable=self.unavailable,
        )

    @cached_property
    def score(self) -> Score | None:
        """The score as measured, without the tasks that lack one. It is None if they all do."""
        if not self.unavailable:
            return self.counted
        if not self.scored.tasks:
            return None
        return self.scored.counted.model_copy(update={"tasks": len(self.tasks), "unavailable": self.unavailable})
