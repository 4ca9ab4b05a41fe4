"""Says why a run could not give a verdict, before it spends anything."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hone.api.errors import count, quote
from hone.api.reasons import Reason
from hone.api.run import RunOutcome, RunSpec
from hone.engine.phases import pilot
from hone.engine.proof import looks
from hone.engine.runtime.state import Amount
from hone.engine.sealing import execution_plan, task_selection, trace_findings
from hone.measure import criteria
from hone.measure.arm import Arm
from hone.measure.comparison import Comparison
from hone.measure.manifest import Manifest
from hone.measure.power import least_units, units_for_gain
from hone.measure.table import Tasks
from hone.tasks.task import Task

_USEFUL_GAIN = 0.10


_OUTCOMES: dict[Reason, RunOutcome] = {"BudgetTooSmall": "budget-exhausted", "NoGeneratorApplies": "no-improvement"}


class Obstacle(NamedTuple):
    """Why a run ends before it spends anything."""

    reason: Reason
    message: str

    @property
    def outcome(self) -> RunOutcome:
        return _OUTCOMES.get(self.reason, "needs-measurement")


def first(
    manifest: Manifest, spec: RunSpec, tasks: Sequence[Task], units: int, look: int, division: execution_plan.Division
) -> Obstacle | None:
    if not manifest.proves:
        return _unaffordable(manifest, division)
    return (
        _no_evidence(manifest)
        or _too_few_tasks(manifest, spec, tasks, units, look)
        or _criterion_cannot_pass(manifest, tasks, look)
        or _nothing_to_try(manifest, spec)
        or _unaffordable(manifest, division)
    )


def _no_evidence(manifest: Manifest) -> Obstacle | None:
    why = trace_findings.unusable(manifest.evidence) if manifest.evidence else None
    return Obstacle("EvidenceUnusable", why) if why else None


def _too_few_tasks(manifest: Manifest, spec: RunSpec, tasks: Sequence[Task], units: int, look: int) -> Obstacle | None:
    splits, gates = manifest.splits, manifest.at_look(look).easiest_gates
    least = least_units(manifest.method, gates)
    if gates.max_looks and look > gates.max_looks:
        return Obstacle("TasksWornOut", f"{looks.stricter(manifest, look)}, past gates.maxLooks. Use fresh tasks.")
    if units < least:
        have = f"{count(splits.holdout, 'task')} held back" + (
            f" in {count(units, 'group')}" if units < splits.holdout else ""
        )
        have += f", since {splits.seen:,} more have been seen" if splits.seen and not manifest.compares else ""
        share = 0 if manifest.pooled else spec.tasks.split_percent.holdout
        useful = max(least, units_for_gain(min(1.0, gates.min_gain + _USEFUL_GAIN), gates, manifest.method))
        need = f"A verdict needs at least {least} independent held-back tasks"
        need += f" (about {math.ceil(100 * least / share)} tasks in all)" if share else ""
        need += (
            f", and about {useful:,} to show a gain of 10 points"
            if gates.min_gain >= 0
            else " to hold quality within the margin"
        )
        if any(each.feedback and not each.representative for each in spec.tasks.sources):
            need += f". {task_selection.CORRECTIONS}"
        if splits.worn and gates.max_looks:
            worn = f"{count(splits.worn, 'held-back task')} were already measured by {count(gates.max_looks, 'run')}"
            return Obstacle("TasksWornOut", f"{worn} (gates.maxLooks), which leaves {have}. {need}. Add fresh tasks.")
        if look > 1:
            why = looks.stricter(manifest, look)
            return Obstacle("TooFewTasks", f"Too few tasks: {have}. {why}. {need}. Add tasks, or use fresh ones.")
        return Obstacle("TooFewTasks", f"Too few tasks: {have}. {need}. Add tasks.")
    held = tasks[: splits.holdout]
    if absent := [tag for tag in gates.protected_tags if not any(tag.casefold() in task.tags for task in held)]:
        return Obstacle(
            "ProtectedTagMissing", f"No held-back task has the protected tag {quote(absent[0])}. Add more such tasks."
        )
    if not splits.validation and sum(share.candidates for share in manifest.plan.generators) > 1:
        return Obstacle("TooFewTasks", "There are no validation tasks to choose among the candidates. Add some.")
    return None


def _criterion_cannot_pass(manifest: Manifest, tasks: Sequence[Task], look: int) -> Obstacle | None:
    if not manifest.criteria:
        return None
    held = Comparison(Tasks.of(tasks[: manifest.splits.holdout]), Arm(), Arm(), manifest.repeats)
    for each in criteria.measured(manifest, held):
        within = manifest.at_look(look).gates.model_copy(update={"min_gain": -(each.margin or 0)})
        least, why = each.least_units, "a drop could show only on {} or more. Make it strict, or add"
        if each.margin:
            least, why = least_units(each.method, within), "its margin needs at least {}. Widen that, or add"
        elif each.strict:
            least, why = 1, "it needs at least {}. Add"
        if (units := each.own.units) < least:
            have = f"The criterion {quote(each.name)} applies to {count(units, 'independent held-back task')}"
            return Obstacle("TooFewTasks", f"{have}, and {why.format(least)} tasks that it applies to.")
    return None


def _nothing_to_try(manifest: Manifest, spec: RunSpec) -> Obstacle | None:
    if manifest.plan.selected():
        return None
    reasons = " ".join(f"{share.name}: {share.reason}" for share in manifest.plan.generators)
    if not spec.generators:
        reasons = "Most need a model in models, or a key such as examples.jsonl; `-o json` has each one's reason."
    return Obstacle(
        "NoGeneratorApplies", f"No generator applies, so nothing was measured. {reasons} Or list one in generators."
    )


def _unaffordable(manifest: Manifest, division: execution_plan.Division) -> Obstacle | None:
    if manifest.has_pilot and (limit := manifest.agent.max_tokens_per_task):
        needed = pilot.final_measurement(manifest, pilot.at_the_limit(manifest, limit), Amount())
        if short := pilot.shortfall(needed, manifest.budget, "Nothing was spent"):
            return Obstacle("BudgetTooSmall", short)
    budget = manifest.budget.executions
    if budget is None or budget >= division.least:
        return None
    search = division.least - manifest.plan.reserve
    needs = f"the final measurement needs {manifest.plan.reserve:,} executions and the smallest search {search:,}"
    needs = f"the run needs {division.least:,} executions" if manifest.pooled else needs
    return Obstacle(
        "BudgetTooSmall",
        f"Nothing was spent: {needs}, but the budget is {budget:,}. "
        f"Raise budget.executions to at least {division.least:,}.",
    )
