"""A run's candidates: which came from which, and what each scored for what it used."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hone.api.candidate import CandidateSpec, CandidateStatus
from hone.api.names import Object
from hone.measure.comparison import rounded


@dataclass
class Candidate:
    name: str
    spec: CandidateSpec
    status: CandidateStatus
    number: int = 0
    parent: int | None = None
    """The number of the candidate that it was derived from."""
    depth: int = 0

    @property
    def chosen(self) -> bool:
        return self.status.measurements.holdout is not None or self.status.stage == "finalist"


class Point(NamedTuple):
    label: str
    role: str
    use: float
    quality: float


class Plot(NamedTuple):
    resource: str
    points: list[Point]


def lineage(objects: Sequence[Object]) -> list[Candidate]:
    """Number a run's candidates as a tree: each after its parent, and among siblings the best first."""
    every = [
        Candidate(
            each["metadata"]["name"],
            CandidateSpec.model_validate(each["spec"], extra="ignore"),
            CandidateStatus.model_validate(each.get("status", {}), extra="ignore"),
        )
        for each in objects
    ]
    every.sort(key=_rank)
    known, children = {each.status.digest for each in every}, defaultdict(list)
    for each in every:
        children[each.spec.parent].append(each)
    ordered: list[Candidate] = []
    # Those left over name each other as parents.
    for root in [each for each in every if each.spec.parent is None or each.spec.parent not in known] + every:
        pending = [root]
        while pending:
            if (each := pending.pop()).number:
                continue
            ordered.append(each)
            each.number = len(ordered)
            for child in reversed(children[each.status.digest] if each.status.digest else []):
                if not child.number:
                    child.parent, child.depth = each.number, each.depth + 1
                    pending.append(child)
    return ordered


def _rank(each: Candidate) -> tuple[bool, float, str]:
    score = each.status.measurements.validation
    return not each.chosen, -score.delta if score else math.inf, each.name


def plot(candidates: Sequence[Candidate]) -> Plot | None:
    """Place each candidate's score against what it uses: money if that was measured, else tokens, else time.

    The chosen one comes last, so that it is drawn on top.
    """
    for resource in ("cost", "tokens", "latency"):
        gains, baseline, widest = [], None, 0
        for each in reversed(candidates):
            measured = each.status.measurements
            score, used, before = measured.validation, measured.use, measured.baseline_use
            if score is None or score.unavailable or used is None or getattr(used, resource) is None:
                continue
            gains.append(
                Point(f"#{each.number}", "chosen" if each.chosen else "other", getattr(used, resource), score.delta)
            )
            if before and getattr(before, resource) is not None and score.tasks >= widest:
                baseline, widest = Point("Before", "baseline", getattr(before, resource), score.baseline), score.tasks
        if baseline and (baseline.quality or any(each.quality for each in gains)):
            # One that was left behind had only some of the tasks, so its gain is comparable and its mean is not.
            points = [each._replace(quality=min(1, max(0, rounded(baseline.quality + each.quality)))) for each in gains]
            return Plot(resource, sorted([baseline, *points], key=lambda point: point.role != "other"))
    return None
