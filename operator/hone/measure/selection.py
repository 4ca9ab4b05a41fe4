"""Ranks candidates by their scores on the same validation tasks, to choose one finalist."""

from collections.abc import Mapping
from typing import Literal

from hone.api.base import Gate
from hone.api.errors import count
from hone.api.run import Objective, Resource
from hone.measure.comparison import Comparison, describe_score
from hone.measure.criteria import Objection, objection
from hone.measure.manifest import Manifest
from hone.measure.usage import mean_use

# In standard errors.
_CLEAR_GAIN = 1.5


def validation_gate(comparison: Comparison, manifest: Manifest) -> Gate:
    return _with(objection(manifest, comparison), _by_objective(comparison, manifest.objective))


def _with(against: Objection | None, gate: Gate) -> Gate:
    if against is None:
        return gate
    result = "failed" if against.blocks else gate.result
    return Gate(name=gate.name, result=result, message=f"{against.message} By the scorer: {gate.message}")


def _by_objective(comparison: Comparison, objective: Objective) -> Gate:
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


def ranking(comparisons: Mapping[str, Comparison], changed_bytes: Mapping[str, int], manifest: Manifest) -> list[str]:
    """The digests that pass, best first. Ties go to the smaller change, never to whichever finished first.

    One that a criterion may block comes after any other that clearly gains. It does not give way to a gain that may be
    noise, since its own drop may be.
    """
    objective = manifest.objective
    against = {digest: objection(manifest, each) for digest, each in comparisons.items()}
    passing = [
        d for d, each in comparisons.items() if _with(against[d], _by_objective(each, objective)).result == "passed"
    ]
    doubted = any(against[digest] for digest in passing)

    def rank(digest: str) -> tuple[bool, float, float, int, str]:
        each = comparisons[digest]
        sure = not against[digest] and (objective.resource or each.counted.delta >= _CLEAR_GAIN * each.standard_error)
        use = _use(each, objective.resource)[1] if objective.resource else None
        return doubted and not sure, use or 0.0, -each.counted.delta, changed_bytes[digest], digest

    return sorted(passing, key=rank)


def _use(comparison: Comparison, resource: Resource) -> tuple[float | None, float | None]:
    before, after = (
        mean_use(arm, comparison.tasks, comparison.repeats, resource)
        for arm in (comparison.baseline, comparison.candidate)
    )
    return before, after
