"""What executions use: tokens, money and time."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

import numpy as np

from hone.api.base import Interval
from hone.api.figures import WITHHELD, Summary, Usage
from hone.api.masking import masked
from hone.api.run import Resource
from hone.measure.comparison import Comparison, rounded
from hone.measure.manifest import Manifest
from hone.measure.paired import Floats, relative_change_interval
from hone.measure.receipts import Arm
from hone.tasks.task import Task

RESOURCES: tuple[Resource, ...] = ("tokens", "cost", "latency")
_Measure = Resource | Literal["first_token"]
_UNITS: dict[_Measure, str] = {"tokens": "tokens", "cost": "USD", "latency": "ms", "first_token": "ms"}
_TIMES = ("latency", "first_token")
_LEAST_WARM = 6


def mean_use(arm: Arm, tasks: Sequence[Task], repeats: Sequence[int], resource: Resource) -> float | None:
    """Return the mean use over the executions that have a score, or None unless each of them was measured."""
    values = [getattr(each, resource) for task in tasks for each in arm.of(task.id, repeats) if each.score is not None]
    return None if not values or None in values else _precise(fmean(values))


def first_token(manifest: Manifest, compared: Comparison) -> Usage | None:
    """Return the time to a stream's first token, or None for an agent whose calls were not streams."""
    measured = usage(manifest, compared, "first_token")
    return None if measured.unavailable else measured


def withheld(compared: Comparison) -> list[str] | None:
    return sorted(map(masked, compared.baseline.withheld | compared.candidate.withheld))[:WITHHELD] or None


def usage(manifest: Manifest, compared: Comparison, resource: _Measure) -> Usage:
    if resource in _TIMES and compared.baseline.reused:
        return Usage(unavailable="The baseline's results are an earlier run's, so the arms were not timed together.")
    if resource != "latency" and any(agent.service for agent in manifest.agents):
        return Usage(unavailable="A running service's model calls do not go through Hone.")
    if resource != "latency" and not manifest.models_for("agent"):
        return Usage(unavailable="The run names no model for the agent.")
    # Leaving out just the attempts that ran away would make a costly candidate look cheap.
    stopped = (each.stopped for task in compared.tasks for each in compared.candidate.of(task.id, compared.repeats))
    if manifest.versions.assessment > 3 and resource != "first_token" and any(stopped):
        return Usage(
            unavailable="Some attempts were stopped before their end, so what they would have used is not known."
        )
    units: dict[str, int] = {}
    rows = []
    for task in _warm(manifest, compared.tasks) if resource == "latency" else compared.tasks:
        arms = (arm.of(task.id, compared.repeats) for arm in (compared.baseline, compared.candidate))
        for ours, theirs in zip(*arms, strict=True):
            # An agent that never started has no time.
            timed = resource not in _TIMES or (getattr(ours, resource) and getattr(theirs, resource))
            if ours.score is not None and theirs.score is not None and timed:
                rows.append(
                    (units.setdefault(task.unit, len(units)), getattr(ours, resource), getattr(theirs, resource))
                )
    # Zero dollars are a measurement only if there were tokens to price.
    priced = usage(manifest, compared, "tokens").unavailable if resource == "cost" else None
    if reason := priced or _unavailable(manifest, resource, rows, len(units)):
        return Usage(unavailable=reason)
    unit, baseline, candidate = (np.array(column) for column in zip(*rows, strict=True))
    measured = Usage(unit=_UNITS[resource], baseline=_summary(baseline), candidate=_summary(candidate))
    before, after = (np.bincount(unit, weights=values).astype(np.float64) for values in (baseline, candidate))
    if not before.any() and not after.any():
        low, high, change = 0.0, 0.0, 0.0
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            confidence = manifest.stage_at(len(compared.tasks)).confidence
            low, high = relative_change_interval(before, after, confidence, manifest.measurement.seed)
            change = float(after.sum() / before.sum() - 1)
    # Against a baseline that mostly uses nothing, a ratio has no bound.
    if np.isfinite([low, high, change]).all():
        measured.change, measured.interval = rounded(change), Interval(low=rounded(low), high=rounded(high))
        measured.method = "paired bootstrap, approximate"
    return measured


def _warm(manifest: Manifest, held: Sequence[Task]) -> Sequence[Task]:
    """Leave out each fresh process's first tasks, whose slow start in both arms would hide a change in latency."""
    starts = [0, *manifest.processes[:-1]] if manifest.processes else []
    cold = {start + each for start in starts for each in range(manifest.tasks_at_once)}
    warm = [task for number, task in enumerate(held) if number not in cold]
    return warm if len({task.unit for task in warm}) >= _LEAST_WARM else held


def _unavailable(
    manifest: Manifest, resource: _Measure, rows: list[tuple[int, float | None, float | None]], units: int
) -> str | None:
    if resource == "cost" and not all(model.price for model in manifest.models_for("agent")):
        return "A model of the agent's has no price."
    if units < 2:
        return f"Fewer than two units were {'timed' if resource == 'latency' else 'scored'} in both arms."
    if any(None in row for row in rows):
        if resource == "cost":
            return "Some calls used a provider's own tools or tiers, whose fees are not in the model's price."
        return "The provider did not report the usage of some calls."
    if resource == "tokens" and not any(row[1] or row[2] for row in rows):
        return "The agent made no call through Hone."
    return None


def _precise(value: float) -> float:
    """Round to nine significant digits, since a call can cost a millionth of a dollar."""
    return float(f"{value:.9g}")


def _summary(values: Floats) -> Summary:
    return Summary(
        mean=_precise(values.mean()), p95=_precise(float(np.quantile(values, 0.95))), max=_precise(values.max())
    )
