"""What executions use: tokens, money and time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from hone.api.base import Interval
from hone.api.figures import WITHHELD, Summary, Usage
from hone.api.masking import masked
from hone.api.run import Resource
from hone.measure.arm import Arm
from hone.measure.arrays import Floats, Groups, mean
from hone.measure.comparison import Comparison, rounded
from hone.measure.manifest import Manifest
from hone.measure.paired import relative_change_interval
from hone.measure.table import Tasks

RESOURCES: tuple[Resource, ...] = ("tokens", "cost", "latency")
_Measure = Resource | Literal["first_token"]
_UNITS: dict[_Measure, str] = {"tokens": "tokens", "cost": "USD", "latency": "ms", "first_token": "ms"}
_TIMES = ("latency", "first_token")
_LEAST_WARM = 6


def mean_use(arm: Arm, tasks: Tasks, repeats: Sequence[int], resource: Resource) -> float | None:
    """Return the mean use over the executions that have a score, or None unless each of them was measured."""
    values = arm.values(resource, tasks, repeats)[arm.known("score", tasks, repeats)]
    return None if not len(values) or np.isnan(values).any() else _precise(mean(values))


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
    stopped = compared.candidate.known("stopped", compared.tasks, compared.repeats)
    if manifest.versions.assessment > 3 and resource != "first_token" and stopped.any():
        return Usage(
            unavailable="Some attempts were stopped before their end, so what they would have used is not known."
        )
    # Zero dollars are a measurement only if there were tokens to price.
    if resource == "cost" and (unpriced := _unavailable(manifest, "tokens", _paired(manifest, compared, "tokens"))):
        return Usage(unavailable=unpriced)
    paired = _paired(manifest, compared, resource)
    if reason := _unavailable(manifest, resource, paired):
        return Usage(unavailable=reason)
    measured = Usage(unit=_UNITS[resource], baseline=_summary(paired.baseline), candidate=_summary(paired.candidate))
    before, after = (
        np.bincount(paired.units.numbers, weights=values).astype(np.float64, copy=False) for values in paired[1:]
    )
    del paired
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


class _Paired(NamedTuple):
    """What each arm used in the executions that both have a score for."""

    units: Groups
    baseline: Floats
    candidate: Floats


def _paired(manifest: Manifest, compared: Comparison, resource: _Measure) -> _Paired:
    tasks, repeats = _warm(manifest, compared.tasks) if resource == "latency" else compared.tasks, compared.repeats
    kept = compared.baseline.known("score", tasks, repeats) & compared.candidate.known("score", tasks, repeats)
    before, after = (arm.values(resource, tasks, repeats) for arm in (compared.baseline, compared.candidate))
    if resource in _TIMES:
        # An agent that never started has no time.
        for times in (before, after):
            kept &= ~np.isnan(times) & (times != 0)
    before = before[kept]
    after = after[kept]
    return _Paired(Groups(np.broadcast_to(tasks.unit_codes[:, None], kept.shape)[kept]), before, after)


def _warm(manifest: Manifest, held: Tasks) -> Tasks:
    """Leave out each fresh process's first tasks, whose slow start in both arms would hide a change in latency."""
    warm = np.ones(len(held), np.bool_)
    for start in [0, *manifest.processes[:-1]] if manifest.processes else []:
        warm[start : start + manifest.tasks_at_once] = False
    return held[warm] if len(held[warm].units) >= _LEAST_WARM else held


def _unavailable(manifest: Manifest, resource: _Measure, paired: _Paired) -> str | None:
    if resource == "cost" and not all(model.price for model in manifest.models_for("agent")):
        return "A model of the agent's has no price."
    if len(paired.units) < 2:
        return f"Fewer than two units were {'timed' if resource == 'latency' else 'scored'} in both arms."
    if np.isnan(paired.baseline).any() or np.isnan(paired.candidate).any():
        if resource == "cost":
            return "Some calls used a provider's own tools or tiers, whose fees are not in the model's price."
        return "The provider did not report the usage of some calls."
    if resource == "tokens" and not (paired.baseline.any() or paired.candidate.any()):
        return "The agent made no call through Hone."
    return None


def _precise(value: float) -> float:
    """Round to nine significant digits, since a call can cost a millionth of a dollar."""
    return float(f"{value:.9g}")


def _summary(values: Floats) -> Summary:
    return Summary(
        mean=_precise(values.mean()), p95=_precise(float(np.quantile(values, 0.95))), max=_precise(values.max())
    )
