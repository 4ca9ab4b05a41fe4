"""Criteria: further scores of what an agent did, which can block a change and never prove one."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Interval, Model, Rule, ShortName, Word
from hone.api.tasks import ScorerSpec

DECLARED = 16
"""How many criteria a run may list. Its container scorer may print as many more."""


class Criterion(ScorerSpec):
    name: ShortName
    """What it is called in figures and messages."""
    column: Word | None = None
    """The column with its expected value. It then applies only to the tasks that have that column filled.
    Unless given, a scorer that needs a value takes the task's expected one."""
    negate: bool = False
    """Score 1 where the scorer gives 0, and the reverse. Use it for what the agent must never say."""
    margin: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
    """The drop that must be ruled out; 0.1 is ten points. Unless given, only a drop that is shown blocks a change."""
    strict: bool = False
    """Block a change that fails it on any one task that passed before, once repeats have confirmed that."""

    rules = (
        *ScorerSpec.rules,
        Rule(
            "!has(self.margin) || !has(self.strict) || !self.strict",
            "margin allows a drop, and strict allows none. Set only one of them",
            lambda criterion: not (criterion.margin and criterion.strict),
        ),
    )


class CriterionScore(Model):
    """How one arm scores on a criterion. Means are over units: a task, or its group."""

    name: Word
    """The criterion."""
    tasks: Count
    """How many tasks it applies to."""
    unavailable: Count
    """How many of them lack a score, and are left out of the means."""
    score: float | None = None
    """The mean score. It is absent if no task has one."""
    interval: Interval | None = None
    """The confidence interval of the score."""


class CriterionChange(Model):
    """How a candidate compares with the baseline on a criterion. The figures are absent if no task has both scores."""

    name: Word
    """The criterion."""
    result: Literal["passed", "failed", "unavailable"]
    """Only passed lets the change go on. The gate named criteria says why."""
    tasks: Count
    """How many of the measured tasks it applies to."""
    unavailable: Count
    """How many of them lack a score in an arm, and are left out of the means."""
    baseline: float | None = None
    """The baseline's mean score."""
    candidate: float | None = None
    """The candidate's mean score."""
    delta: float | None = None
    """The candidate's mean minus the baseline's."""
    interval: Interval | None = None
    """The confidence interval of that difference."""
    confidence: float
    """The interval's confidence."""
    wins: Count
    """Tasks on which the candidate scored higher."""
    losses: Count
    """Tasks on which it scored lower."""
    margin: float | None = None
    """The drop that must be ruled out."""
    strict: bool = False
    """Whether one confirmed new failure blocks the change."""

    @property
    def fell(self) -> bool:
        return (self.delta or 0) < 0


CriterionScores = Annotated[list[CriterionScore], Field(max_length=2 * DECLARED)]
CriterionChanges = Annotated[list[CriterionChange], Field(max_length=2 * DECLARED)]
