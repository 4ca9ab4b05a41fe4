"""Compares two arms on the same tasks. Repeats are averaged within a task, and tasks within their unit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from hone.api.candidate import Score
from hone.measure.receipts import Arm
from hone.tasks.task import Task


def rounded(value: float) -> float:
    """Round a figure. It is done once, here, so that figures recompute exactly on another machine."""
    return round(value, 6) + 0.0


def points(delta: float) -> str:
    return f"{100 * delta:+.1f}"


def describe_score(score: Score | None, tasks: str) -> str:
    if score is None or score.unavailable == score.tasks:
        return f"No score on {tasks}"
    return f"{points(score.delta)} points on {tasks}" + f", {score.unavailable:,} unscored" * bool(score.unavailable)


def _means(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    baseline, candidate = zip(*pairs, strict=True)
    return fmean(baseline), fmean(candidate)


@dataclass(frozen=True)
class Comparison:
    tasks: Sequence[Task]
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
    aside: Sequence[Task] = ()
    """Tasks that a person picked out of the proof. They are run too, since the rest may not be a fair sample."""

    def on(self, tasks: Sequence[Task]) -> "Comparison":
        return replace(self, tasks=tasks)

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

    def fell_in_search(self, task: Task) -> bool:
        """Whether the candidate scored lower on the task in the search, in a repeat that both arms have."""
        return any(
            old.score is not None and new.score is not None and new.score < old.score
            for before, after in zip(self.searched_baseline, self.searched, strict=False)
            for old, new in zip(before.of(task.id, self.repeats), after.of(task.id, self.repeats), strict=True)
        )

    @cached_property
    def by_task(self) -> list[tuple[float, float]]:
        return [
            (
                self.baseline.mean(t.id, self.repeats, self.missing if self.even else 1 - self.missing),
                self.candidate.mean(t.id, self.repeats, self.missing),
            )
            for t in self.tasks
        ]

    @cached_property
    def by_unit(self) -> list[tuple[float, float]]:
        units = defaultdict(list)
        for task, pair in zip(self.tasks, self.by_task, strict=True):
            units[task.unit].append(pair)
        return [pairs[0] if len(pairs) == 1 else _means(pairs) for pairs in units.values()]

    @cached_property
    def differences(self) -> list[float]:
        # Means of the same scores in another order can differ in the last bit, which is no win.
        return [round(candidate - baseline, 12) for baseline, candidate in self.by_unit]

    @cached_property
    def standard_error(self) -> float:
        """The mean difference's standard error, padded as if one more unit had differed, so ties never give zero."""
        mean = fmean(self.differences)
        return math.sqrt(1 + sum((each - mean) ** 2 for each in self.differences)) / len(self.differences)

    @cached_property
    def task_delta(self) -> float:
        return rounded(fmean(candidate - baseline for baseline, candidate in self.by_task))

    @cached_property
    def scored(self) -> "Comparison":
        """The comparison on only the tasks that have every score in both arms."""
        baseline, candidate = self.baseline.complete, self.candidate.complete
        return self.on([t for t in self.tasks if baseline(t.id, self.repeats) and candidate(t.id, self.repeats)])

    @cached_property
    def unseen(self) -> "Comparison":
        """The comparison on only the tasks that can show a gain."""
        return self.on([task for task in self.tasks if not task.seen]) if any(t.seen for t in self.tasks) else self

    @property
    def unavailable(self) -> int:
        return len(self.tasks) - len(self.scored.tasks)

    @cached_property
    def counted(self) -> Score:
        """The score with a stand-in for each missing one. Gates decide by it, but it is not a figure to report."""
        baseline, candidate = _means(self.by_unit)
        return Score(
            tasks=len(self.tasks),
            baseline=rounded(baseline),
            candidate=rounded(candidate),
            delta=rounded(fmean(self.differences)),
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
