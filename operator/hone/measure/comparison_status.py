"""Puts a final measurement as a verdict: better, no worse, worse or inconclusive, and what would settle it."""

import math
from collections.abc import Sequence

from hone.api.base import Gate, Interval
from hone.api.comparison import ComparisonStatus
from hone.api.errors import count
from hone.api.figures import Figures, Holdout, percent
from hone.measure.bounds import across_processes, over_tasks, verdict_of
from hone.measure.comparison import Comparison, describe_score, points
from hone.measure.manifest import Manifest
from hone.measure.noise import disagreement
from hone.measure.power import least_units, units_to_settle

OPENED = "The interval also allows for losses on tasks that someone opened, since a change can be fitted to those."
_WORDS = {"better": "Better", "no-worse": "No worse", "worse": "Worse", "inconclusive": "Inconclusive"}


def comparison_status(
    manifest: Manifest, held: Comparison, figures: Figures, gates: Sequence[Gate]
) -> ComparisonStatus | None:
    """Return the comparison as a run's status shows it, or None if no task has a score in both arms."""
    if held.score is None or figures.holdout.verdict is None:
        return None
    result = figures.holdout
    if not manifest.compares and not any((each.name, each.result) == ("processes", "passed") for each in gates):
        result = with_processes(manifest, held, result)
    result = _widened(manifest, result, over_tasks(held, result.interval))
    return ComparisonStatus(
        **dict(result),
        message=describe_verdict(manifest, held, result),
        ruled_out=max(0.0, -result.interval.low),
        tasks_to_settle=_tasks_to_settle(manifest, held) if result.verdict == "inconclusive" else None,
        criteria=figures.criteria,
        tokens=figures.tokens,
        cost=figures.cost,
        latency=figures.latency,
        first_token=figures.first_token,
        withheld=figures.withheld,
        failures=figures.failures,
        tags=figures.tags,
        gates=[each for each in gates if each.name != "holdout"],
    )


def with_processes(manifest: Manifest, held: Comparison, result: Holdout) -> Holdout:
    """Return a search's result with the luck of its processes in the interval, for where no gate has ruled that out."""
    return _widened(manifest, result, across_processes(manifest, held, result.interval))


def _widened(manifest: Manifest, result: Holdout, ends: Interval) -> Holdout:
    verdict = result.verdict if ends == result.interval else verdict_of(ends, manifest.margin)
    return result.model_copy(update={"interval": ends, "verdict": verdict})


def describe_verdict(manifest: Manifest, held: Comparison, result: Holdout) -> str:
    low, high, margin = result.interval.low, result.interval.high, f"the margin of {100 * manifest.margin:g}"
    spread = f"{percent(result.confidence)} interval {points(low)} to {points(high)}"
    said = [
        f"{_WORDS[result.verdict or 'inconclusive']}: {describe_score(result, count(result.tasks, 'task'))} ({spread})."
    ]
    if result.baseline == result.candidate == 0:
        return f"{said[0]} Neither arm scored on any task, so a drop could not show. Check the outputs and the scorer."
    if result.verdict == "worse":
        said.append(f"It loses at least {-100 * high:.1f} points.")
    elif low >= 0:
        said.append(f"Any drop{' in that score' * bool(held.candidate.criteria)} is ruled out.")
    else:
        enough = "within" if result.verdict == "no-worse" else "not within"
        said.append(f"A drop of more than {-100 * low:.1f} points is ruled out, which is {enough} {margin}.")
    if result.verdict == "inconclusive":
        said.append(_way_out(manifest, held))
    if seen := len(held.tasks) - len(held.unseen.tasks):
        rest = f": {describe_score(result.unseen, 'the others')}" if result.unseen else ""
        said.append(f"{seen:,} of the tasks had been seen, and cannot show a gain{rest}.")
    if (manifest.opened or held.aside) and result.verdict != "worse":
        said.append(OPENED)
    if manifest.compares and manifest.compares.profile == manifest.base_digest and manifest.differs_in_profile_alone:
        said.append("Both arms ran the same profile and agent.")
    return " ".join(said)


def _way_out(manifest: Manifest, held: Comparison) -> str:
    if held.task_delta <= -manifest.margin < held.counted.delta:
        return f"With each task weighted equally it is {points(held.task_delta)}. Look at the largest groups."
    more = f"About {_tasks_to_settle(manifest, held):,} tasks would settle it"
    if held.unavailable:
        return f"Missing scores widen the interval: status.failures says why. {more} otherwise."
    if manifest.chooses_repeats and disagreement(held):
        return f"{more}. The agent is noisy, so a larger budget, which pays for more repeats, may help too."
    return f"{more}."


def _tasks_to_settle(manifest: Manifest, held: Comparison) -> int:
    """About how many tasks would give the nearest verdict, if the measured difference is the true one."""
    differences, method, needed = held.scored.differences, manifest.method, []
    if (delta := held.scored.counted.delta) > -manifest.margin:
        within = manifest.gates.model_copy(update={"min_gain": -manifest.margin})
        needed.append(max(units_to_settle(differences, within, method), least_units(method, within)))
    if delta:
        apart = manifest.gates.model_copy(update={"min_gain": 0})
        needed.append(units_to_settle(math.copysign(1, delta) * differences, apart, method))
    return math.ceil(min(needed) * len(held.scored.tasks) / len(differences))
