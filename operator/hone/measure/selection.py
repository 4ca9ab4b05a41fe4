"""Ranks candidates by their scores on the same validation tasks, to choose one finalist."""

from collections.abc import Mapping
from typing import Literal

from hone.api.base import Gate
from hone.api.errors import count
from hone.api.run import Objective, Resource
from hone.measure.comparison import Comparison, describe_score
from hone.measure.usage import mean_use


def validation_gate(comparison: Comparison, objective: Objective) -> Gate:
    score, tasks = comparison.counted, count(len(comparison.tasks), "validation task")

    def gate(result: Literal["passed", "failed", "unavailable"], message: str) -> Gate:
        return Gate(name="validation", result=result, message=message)

    def good_enough(delta: float) -> bool:
        return delta > -objective.quality_margin if objective.resource else delta > 0

    quality = describe_score(comparison.score, tasks)
    if not good_enough(score.delta) and good_enough(comparison.at_best().counted.delta):
        return gate("unavailable", f"{score.unavailable:,} of {tasks} have no score.")
    if not good_enough(score.delta):
        return gate(
            "failed", f"{quality}: {'outside the margin' if objective.resource else 'no better than the baseline'}."
        )
    if objective.resource is None:
        return gate("passed", f"{quality}.")
    before, after = _use(comparison, objective.resource)
    if before is None or after is None:
        return gate("unavailable", f"{quality}, but its {objective.metric} could not be measured.")
    if after >= before:
        return gate("failed", f"{quality}, but no lower in {objective.metric} than the baseline.")
    return gate("passed", f"{quality}, and {1 - after / before:.0%} lower in {objective.metric}.")


def left_behind(so_far: Comparison, tasks: int, *, outrun: bool) -> Gate:
    """The gate of a candidate that was not given all the validation tasks."""
    why = (
        "too unlikely to come out on top to be given the rest" if outrun else "the search ended before it had the rest"
    )
    quality = describe_score(so_far.score, f"the first {len(so_far.tasks):,} of {tasks:,} validation tasks")
    return Gate(name="validation", result="failed", message=f"{quality}: {why}.")


def ranking(comparisons: Mapping[str, Comparison], changed_bytes: Mapping[str, int], objective: Objective) -> list[str]:
    """The digests that pass, best first. Ties go to the smaller change, never to whichever finished first."""

    def rank(digest: str) -> tuple[float, float, int, str]:
        use = _use(comparisons[digest], objective.resource)[1] if objective.resource else None
        return use or 0.0, -comparisons[digest].counted.delta, changed_bytes[digest], digest

    return sorted(
        (d for d, each in comparisons.items() if validation_gate(each, objective).result == "passed"), key=rank
    )


def _use(comparison: Comparison, resource: Resource) -> tuple[float | None, float | None]:
    before, after = (
        mean_use(arm, comparison.tasks, comparison.repeats, resource)
        for arm in (comparison.baseline, comparison.candidate)
    )
    return before, after
