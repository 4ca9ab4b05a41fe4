"""Computes how one arm scores by itself."""

import heapq
import math

import numpy as np

from hone.api.base import Interval
from hone.api.comparison import EvaluationStatus, TagScore
from hone.api.criteria import CriterionScore
from hone.api.errors import count
from hone.api.figures import Method, percent
from hone.api.masking import masked
from hone.measure import criteria, processes
from hone.measure.arm import Arm
from hone.measure.arrays import Floats, Numbers, mean, total
from hone.measure.comparison import Comparison, rounded
from hone.measure.manifest import Manifest
from hone.measure.paired import mean_interval
from hone.measure.table import Tasks
from hone.measure.usage import usage, withheld


def evaluation(manifest: Manifest, tasks: Tasks, arm: Arm) -> EvaluationStatus | None:
    """Return the arm's figures, or None if no task has a score."""
    # Compared with itself, an arm has each missing score counted as 1 on one side and as 0 on the other.
    whole = Comparison(tasks, arm, arm, manifest.repeats)
    if whole.score is None:
        return None
    passes = np.zeros(len(whole.scored.tasks), np.int32)
    for repeat in whole.repeats:
        passes += arm.values("score", whole.scored.tasks, [repeat])[:, 0] == 1
    return EvaluationStatus(
        tasks=len(tasks),
        units=whole.units,
        score=whole.score.baseline,
        interval=_interval(manifest, whole, whole.score.baseline, manifest.method),
        confidence=manifest.gates.confidence,
        unavailable=whole.unavailable,
        failed=total(passes < len(whole.repeats)),
        repeats=len(whole.repeats),
        pass_k=_pass_k(whole.scored, passes),
        criteria=[_criterion(manifest, each) for each in criteria.measured(manifest, whole)] or None,
        tags=_tags(whole),
        failures=arm.failures(tasks),
        tokens=usage(manifest, whole, "tokens").baseline,
        cost=usage(manifest, whole, "cost").baseline,
        latency=usage(manifest, whole, "latency").baseline,
        first_token=usage(manifest, whole, "first_token").baseline,
        withheld=withheld(whole),
    )


def describe_evaluation(result: EvaluationStatus) -> str:
    spread = f"{percent(result.confidence)} interval {result.interval.low:.1%} to {result.interval.high:.1%}"
    unscored = f", {result.unavailable:,} unscored" * bool(result.unavailable)
    return f"The agent scores {result.score:.1%} on {count(result.tasks, 'task')}{unscored} ({spread})."


def _criterion(manifest: Manifest, each: criteria.Measured) -> CriterionScore:
    own = each.own
    result = CriterionScore(name=each.name, tasks=len(own.tasks), unavailable=own.unavailable)
    if own.tasks and own.score:
        result.score = own.score.baseline
        result.interval = _interval(manifest, each.arms, result.score, each.method, each.only)
    return result


def _interval(
    manifest: Manifest, whole: Comparison, score: float, method: Method, only: criteria.Counted = lambda part: part
) -> Interval:
    confidence, exact = manifest.gates.confidence, method == "mcnemar-exact"

    def ends(side: int) -> list[float]:
        def scores(part: Comparison) -> Floats:
            return only(part).by_unit[side]

        found = [*mean_interval(scores(whole), confidence, pass_fail=exact)]
        if processes.shared(manifest, whole):
            found += processes.interval(processes.by_process(manifest, whole, whole.repeats, scores), confidence)
        return found

    every = [score, *ends(0), *(ends(1) if only(whole).unavailable else ())]
    return Interval(low=rounded(max(0.0, min(every))), high=rounded(min(1.0, max(every))))


def _pass_k(scored: Comparison, passes: Numbers) -> list[float]:
    """For each k, the chance that k of a task's repeats, drawn without replacement, all pass. It is unbiased."""
    repeats = len(scored.repeats)

    def chance(k: int) -> float:
        ways = np.array([math.comb(each, k) for each in range(repeats + 1)], np.float64)
        return rounded(mean(scored.tasks.units.means(ways[passes])) / math.comb(repeats, k))

    return [chance(k) for k in (range(1, repeats + 1) if repeats > 1 else ())]


def _tags(whole: Comparison) -> list[TagScore]:
    scores = (
        TagScore(name=masked(tag)[:253], tasks=score.tasks, score=score.baseline, unavailable=score.unavailable)
        for tag, tasks in whole.tasks.by_tag()
        if (score := whole.on(tasks).score)
    )
    return heapq.nsmallest(50, scores, key=lambda each: (each.score, each.name))
