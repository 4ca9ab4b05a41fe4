"""Compares each evaluation of a schedule with the first one of the same agent, which is the reference."""

import contextlib
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from hone.api.errors import count
from hone.api.schedule import Reference, Trend
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.measurements import measurements
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.schedules.children import Child
from hone.measure import decline
from hone.measure.arm import Arm
from hone.measure.arrays import total, where
from hone.measure.comparison import Comparison, points
from hone.measure.manifest import Manifest
from hone.measure.table import Tasks
from hone.measure.text_index import TextIndex
from hone.tasks.task import Task
from hone.wire.canonical import fingerprint

# With more scores missing, a reference would hide a drop for good, so a fuller run takes its place.
_MOST_MISSING = 0.05
_VERDICTS = {
    "worse": "The unchanged agent has got worse",
    "better": "The unchanged agent has got better",
    "no-worse": "The agent is no worse",
    "inconclusive": "The agent is not shown to be worse",
}


@dataclass(frozen=True)
class _Measured:
    manifest: Manifest
    tasks: Tasks
    arm: Arm

    @classmethod
    def of(cls, run: Run) -> "_Measured":
        tasks, arms = measurements(run, "final")
        return cls(run.manifest, tasks, arms["final", run.manifest.base_digest])

    @property
    def missing(self) -> float:
        return total(~self.arm.complete(self.tasks, self.manifest.repeats)) / len(self.tasks)


class _Check(NamedTuple):
    result: decline.Decline | None
    shared: int
    outgrown: bool
    """Whether the run would make a better reference: most of its tasks are new, or the reference lacks scores."""


async def after(previous: Trend | None, child: Child, runs: Runs) -> Trend:
    """Return the trend once this evaluation has ended."""
    reference, regression = (previous.reference, previous.regression) if previous else (None, None)
    trend = Trend(run=child.name, verdict="unavailable", message="", reference=reference, regression=regression)
    run, own = runs.get(child.uid), Reference(run=child.name, uid=child.uid)
    if not (run and run.readable_manifest and child.status.evaluation):
        trend.message = f'Run "{child.name}" measured nothing, so it is not known whether the agent has got worse.'
        return trend
    trend.score, check = child.status.evaluation.score, None
    if reference and (earlier := runs.get(reference.uid)) and earlier.ref.tenant == run.ref.tenant:
        with contextlib.suppress(Damaged):
            check = await in_thread(run, _check, earlier, run, reference.checks + 1)
    if reference is None or check is None or not check.shared:
        first = f'Run "{child.name}" scores {trend.score:.1%}, and is the reference for later runs of this agent.'
        return Trend(run=child.name, verdict="reference", message=first, score=trend.score, reference=own)
    trend.tasks, trend.reference = check.shared, reference.model_copy(update={"checks": reference.checks + 1})
    _set_result(trend, check.result, reference.run)
    if check.outgrown and trend.regression is None:
        trend.reference = own
        trend.message += " This run has more tasks with a score, and is the reference from now on."
    return trend


def _set_result(trend: Trend, result: decline.Decline | None, reference: str) -> None:
    if result is None:
        trend.message = f'No task has a score both in run "{trend.run}" and in the reference, "{reference}".'
        return
    trend.verdict, trend.delta, trend.interval = result.verdict, result.delta, result.interval
    trend.confidence = round(result.confidence, 12)
    trend.message = (
        f"{_VERDICTS[result.verdict]}: {points(result.delta)} points on {count(trend.tasks or 0, 'task')} "
        f'since run "{reference}" (interval {points(result.interval.low)} to {points(result.interval.high)}).'
    )
    if result.verdict == "worse":
        trend.regression = result.delta
    elif trend.regression is not None and result.at_worst > trend.regression / 2:
        # A run that merely fails to show the drop again, or that lacks scores, does not end it.
        trend.regression = None


def _check(reference: Run, run: Run, number: int) -> _Check | None:
    """Compare the runs, or return None if they did not measure the same agent in the same way. It is thread-safe."""
    if _subject(reference.manifest) != _subject(run.manifest):
        return None
    then, now = _Measured.of(reference), _Measured.of(run)
    known, pairs = _paired(then.tasks, now.tasks)
    before, repeats = then.arm.renumbered(known, pairs), now.manifest.repeats
    method = now.manifest.method if then.manifest.method == now.manifest.method else "betting"
    result = decline.compare(now.manifest, Comparison(now.tasks, before, now.arm, repeats), pairs, method, number)
    outgrown = 2 * len(pairs) < len(now.tasks) or then.missing > max(_MOST_MISSING, now.missing)
    return _Check(result, len(pairs), outgrown)


def _paired(earlier: Tasks, later: Tasks) -> tuple[Tasks, Tasks]:
    """Pair tasks by what they ask and expect, since ids can change from one run to the next.

    Of tasks that are alike, the last of the earlier run goes with the first of the later.
    """
    firsts = TextIndex(map(_content, chain(later, earlier))).firsts()[len(later) :]
    partners, matched = np.full(len(later), -1, np.int32), where(firsts < len(later))
    np.maximum.at(partners, firsts[matched], matched)
    return earlier[partners[partners >= 0]], later[partners >= 0]


def _content(task: Task) -> str:
    return fingerprint(task.input, task.expected, task.workspace, task.tests, task.state)


def _subject(manifest: Manifest) -> object:
    """Return all that the user chose and that bears on a score. What a name or a tag stands for may change unseen."""
    models = [
        (each.name, each.model, each.endpoint, each.roles, each.max_output_tokens)
        for each in manifest.models
        if set(each.roles) - {"generator"}
    ]
    agent = manifest.base_digest, manifest.agent.dump(), manifest.given, manifest.services, models
    return agent, manifest.scorer.dump(), manifest.versions.scorer, manifest.max_turns, manifest.repeats
