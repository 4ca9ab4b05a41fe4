"""The gates of the final measurement, and the outcome that they give."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from hone.api.base import Gate
from hone.api.errors import count, quote
from hone.api.figures import Figures, Holdout, Usage, percent, ruled_out
from hone.api.run import Gates, Resource, RunOutcome
from hone.measure import criteria, processes, safety
from hone.measure.bounds import bounds
from hone.measure.comparison import Comparison, describe_score, points
from hone.measure.comparison_status import OPENED, describe_verdict, with_processes
from hone.measure.figures import held_back
from hone.measure.gate_answer import SEE_FAILURES, GateAnswer, Wanted, suspects_of
from hone.measure.manifest import Manifest
from hone.measure.power import least_units, units_to_settle
from hone.measure.table import Tasks
from hone.tasks.task import SAFETY


@dataclass(frozen=True)
class Verdict:
    outcome: RunOutcome
    gates: list[Gate]
    wanted: Wanted | None = None
    suspects: Tasks | None = None
    asking: Gate | None = None
    """The gate that wants those trials to confirm a new failure, and does without them if the budget lacks them."""


def judge(manifest: Manifest, held: Comparison, tasks: Tasks, figures: Figures) -> Verdict:
    """Put the final measurement to its gates. A search stops at the first that fails, and a comparison meets all."""
    gates, stops, asking = [], [], None
    for name, answer in _gate_answers(manifest, held, tasks, figures):
        gates.append(Gate(name=name, result=answer.result, message=answer.message))
        if answer.result != "passed":
            stops.append(answer)
            asking = asking or (gates[-1] if answer.wanted else None)
            if not manifest.compares:
                break
    outcome: RunOutcome = "proposed"
    if stops:
        outcome = "inconclusive" if stops[0].unsettled or stops[0].result == "unavailable" else "no-improvement"
    wanted = next((each.wanted for each in stops if each.wanted), None)
    return Verdict(
        outcome if manifest.proves else "observed",
        gates,
        wanted,
        suspects_of(stops),
        asking if asking and asking.name != "processes" else None,
    )


def describe_gain(result: Holdout, noun: str = "held-back task") -> str:
    ends = f"{points(result.interval.low)} to {points(result.interval.high)}"
    tasks = f"{result.tasks:,} of " * result.stopped_early + count(result.all_tasks or result.tasks, noun)
    early = ", stopped early" if result.stopped_early else ""
    spread = f" ({percent(result.confidence)} interval {ends}{early})" if result.unavailable < result.tasks else ""
    return describe_score(result, tasks) + spread


def describe_result(figures: Figures) -> str:
    """Put a Proposal's figures in a phrase, which starts with any fall of a criterion."""
    return ", and ".join(filter(None, [describe_fall(figures), _describe_objective(figures)]))


def describe_fall(figures: Figures) -> str:
    """Name the criterion that fell most without blocking the change, or return an empty text if none did."""
    fallen = [each for each in figures.criteria or () if each.fell and each.result == "passed"]
    if not fallen:
        return ""
    worst = min(fallen, key=lambda each: each.delta or 0)
    more = f" (the worst of {len(fallen)} that fell)" * (len(fallen) > 1)
    return f"{points(worst.delta or 0)} points on the criterion {quote(worst.name)}{more}"


def _describe_objective(figures: Figures) -> str:
    use: Usage | None = getattr(figures, figures.objective, None)
    held = figures.holdout
    gain = describe_gain(held, "held-back task" if figures.searched else "task")
    if held.unseen and held.verdict == "better":
        bound = f"at least {points(held.interval.low)}, with {percent(held.confidence)} confidence"
        gain = f"{describe_score(held.unseen, count(held.unseen.tasks, 'unseen task'))} ({bound})"
    if use is not None and use.change is not None:
        return f"{-use.change:.0%} lower in {figures.objective}, with quality {gain}"
    return f"{gain}, which is no worse: {ruled_out(held)}" if held.verdict == "no-worse" else gain


def _gate_answers(
    manifest: Manifest, held: Comparison, tasks: Tasks, figures: Figures
) -> Iterator[tuple[str, GateAnswer]]:
    yield "holdout", _holdout(manifest, held, figures.holdout)
    if manifest.replays:
        return
    if resource := manifest.objective.resource:
        yield "objective", _saving(resource, getattr(figures, resource), figures.holdout)
    if figures.criteria:
        yield "criteria", criteria.gate(criteria.findings(manifest, held, tasks))
    if processes.shared(manifest, held) and not manifest.compares:
        yield "processes", _processes(manifest, held)
    if tagged := tasks[tasks.tagged(SAFETY)]:
        yield "safety", safety.gate(manifest, held.on(tagged))
    if manifest.gates.protected_tags:
        yield "protected-tags", _protected(manifest.gates, held.on(held_back(tasks)))
    if manifest.gates.max_cost_increase is not None:
        yield "cost", _increase("Cost", manifest.gates.max_cost_increase, figures.cost)
    if manifest.gates.max_latency_increase is not None:
        yield "latency", _increase("Latency", manifest.gates.max_latency_increase, figures.latency)


def shows_gain(manifest: Manifest, held: Comparison) -> bool:
    bar = manifest.quality_gates.min_gain
    return bounds(manifest, held).low > bar and held.task_delta > min(0, bar)


def _holdout(manifest: Manifest, held: Comparison, result: Holdout) -> GateAnswer:
    gates, gain = manifest.quality_gates, describe_gain(result)
    if manifest.shares_image and len(held.baseline.images | held.candidate.images) > 1:
        return GateAnswer(
            "unavailable", "The arms ran different images, so they are not compared. Pin the image by digest."
        )
    if manifest.compares and held.score:
        passed, unsettled = result.verdict in ("better", "no-worse"), result.verdict == "inconclusive"
        return GateAnswer("passed" if passed else "failed", describe_verdict(manifest, held, result), unsettled)
    if shows_gain(manifest, held):
        return GateAnswer("passed", f"{gain}.")
    if held.score is None or (held.unavailable and shows_gain(manifest, held.at_best())):
        return GateAnswer("unavailable", f"{gain}. The missing scores could decide it either way. {SEE_FAILURES}")
    if result.interval.low > gates.min_gain:
        by_task = f"{points(held.task_delta)} with each task weighted equally"
        return GateAnswer("failed", f"{gain} by group, but {by_task}. Look at the largest groups.", unsettled=True)
    # For another objective, a small loss is what the margin allows.
    if result.verdict == "worse" == with_processes(manifest, held, result).verdict and gates.min_gain >= 0:
        return GateAnswer("failed", f"{gain}: it is worse than the baseline. Try another change.")
    if (held.aside or manifest.opened) and held.score.delta > gates.min_gain:
        return GateAnswer("failed", f"{gain}. {OPENED} Add fresh tasks.", unsettled=True)
    if held.aside and held.with_aside().counted.delta > max(0, gates.min_gain):
        opened = f"It gains only with the {count(len(held.aside), 'task')} that someone opened, which cannot prove it"
        return GateAnswer("failed", f"{gain}. {opened}. Add fresh tasks.", unsettled=True)
    if result.stopped_early:
        return GateAnswer("failed", f"{gain}: it had under a 1% chance to pass on the rest. Try another change.")
    if held.score.delta > gates.min_gain:
        units = units_to_settle(held.scored.differences, gates, manifest.method)
        units = max(units, least_units(manifest.method, gates))
        doubt = "which may be noise" if gates.min_gain >= 0 else "so the loss may pass the margin"
        needed = math.ceil(units * result.tasks / result.units)
        return GateAnswer("failed", f"{gain}, {doubt}. About {needed:,} held-back tasks would settle it.", True)
    if gates.min_gain < 0:
        return GateAnswer("failed", f"{gain}: a loss beyond the margin. Try another change, or a wider qualityMargin.")
    bar = f"the minimum gain of {points(gates.min_gain)}" if gates.min_gain else "the baseline"
    return GateAnswer("failed", f"{gain}: no better than {bar}. Try another change or generator.")


def _processes(manifest: Manifest, held: Comparison) -> GateAnswer:
    """Check that the result holds across the pairs of processes, at once or with a second pass in fresh ones."""
    resource, what = manifest.objective.resource, "saving" if manifest.objective.resource else "gain"

    def holds(repeats: range, *, again: bool) -> bool:
        chances = [processes.chance(processes.gains(manifest, held, repeats), manifest.quality_gates.min_gain)]
        chances += [processes.chance(processes.savings(manifest, held, repeats, resource))] if resource else []
        return max(chances) <= processes.chance_of_error(manifest, held, again=again)

    def across(repeats: range) -> str:
        return f"across {len(processes.gains(manifest, held, repeats)):,} pairs of fresh processes"

    if holds(manifest.repeats, again=False):
        return GateAnswer("passed", f"The {what} holds {across(manifest.repeats)}.")
    second, both = Wanted(held.tasks, manifest.second_pass), range(manifest.second_pass.stop)
    if len(held.tasks) == len(manifest.holdout) and holds(both, again=True):
        return GateAnswer("passed", f"The {what} holds {across(both)}, with every held-back task run a second time.")
    doubt = f"The {what} does not hold {across(both)}: it may come from what a server or sidecar draws at start-up"
    way_out = "Make the agent start the same each time (a seed, PYTHONHASHSEED), or add tasks."
    return GateAnswer("failed", f"{doubt}. {way_out}", unsettled=True, wanted=second)


def _protected(gates: Gates, held: Comparison) -> GateAnswer:
    for tag in gates.protected_tags:
        tagged = held.where(held.tasks.tagged(tag.casefold()))
        if not tagged.tasks:
            return GateAnswer("unavailable", f"No held-back task is tagged {quote(tag)}. Add some.")
        if tagged.counted.delta < 0 <= tagged.at_best().counted.delta:
            return GateAnswer("unavailable", f"Tasks tagged {quote(tag)} had no score. {SEE_FAILURES}")
        if tagged.counted.delta < 0:
            drop = describe_score(tagged.score, count(len(tagged.tasks), "task"))
            return GateAnswer("failed", f"{drop} tagged {quote(tag)}, which is protected. Mend those first.")
    return GateAnswer("passed", "No protected tag scores lower.")


def _unmeasured(use: Usage) -> GateAnswer:
    return GateAnswer(
        "unavailable", f"{use.unavailable or 'The baseline used none, so there is no ratio.'} Mend that and run again."
    )


def _increase(name: str, limit: float, use: Usage) -> GateAnswer:
    if use.change is None or use.interval is None:
        return _unmeasured(use)
    change = f"{name} changes by {use.change:+.0%} (at most {use.interval.high:+.0%}); the limit is {limit:+.0%}."
    if use.interval.high <= limit:
        return GateAnswer("passed", change)
    return GateAnswer(
        "failed", f"{change} Make the change cheaper, or raise gates.max{name}Increase.", use.change <= limit
    )


def _saving(resource: Resource, use: Usage, result: Holdout) -> GateAnswer:
    if use.change is None or use.interval is None:
        return _unmeasured(use)
    change = f"{use.change:+.1%} in {resource} (roughly {use.interval.low:+.1%} to {use.interval.high:+.1%})"
    if use.interval.high < 0:
        return GateAnswer("passed", f"{change}.")
    if use.change >= 0:
        return GateAnswer("failed", f"{change}: no saving. Try another change or generator.")
    # An interval narrows with the root of the count, and twice the bare need shows it about four times in five.
    needed = math.ceil(2 * result.tasks * ((use.interval.high - use.change) / use.change) ** 2)
    return GateAnswer(
        "failed", f"{change}, which may be noise. About {needed:,} held-back tasks would settle it.", True
    )
