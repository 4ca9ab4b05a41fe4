"""Finds out what a task takes, so that the final measurement's tokens and dollars can be set aside before search."""

import functools
from decimal import Decimal

from hone.api.budget import Budget
from hone.api.reasons import Why
from hone.engine.budget import execution_budget, output_limits, token_budget
from hone.engine.execution import health
from hone.engine.runtime import lanes
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Amount
from hone.measure.manifest import Manifest
from hone.measure.receipts import Step

# A candidate may add examples, so a task may use many times what the baseline did: as much as half the budget allows.
_LEAST_MULTIPLE, _MOST_MULTIPLE = 3, 20
_JUDGE_MULTIPLE = 2
_TEMPLATE_TOKENS = 2500
_UNPILOTED_JUDGE_TOKENS = 1024


def begin(run: Run) -> None:
    """Plan the pilot's trials, unless that is done. Call it inside a transaction."""
    manifest = run.manifest
    phase: Step = "train" if manifest.train else "validation"
    run.plan_trials(lanes.SEARCH, phase, manifest.base_digest, [(number, 0) for number in manifest.pilot])


def final_measurement(manifest: Manifest, task: Amount, judging: Amount) -> Amount:
    """Return what to set aside: every task at its limit, and room for the last call's worst-case reservation."""
    headroom = Amount()
    for model in (each for each in manifest.models if each.roles != ["generator"]):
        output = max(output_limits.first_limit(manifest, model), task.tokens)
        headroom = headroom.at_least(
            token_budget.worst(model, 4 * (task.tokens + judging.tokens) + _TEMPLATE_TOKENS, output)
        )
    return (task + judging).scaled(manifest.plan.reserve) + headroom


def at_the_limit(manifest: Manifest, tokens: int) -> Amount:
    """Return the cost of a task that uses so many tokens, all at the dearest rate."""
    dearest = Amount()
    for model in manifest.models_for("agent"):
        dearest = dearest.at_least(token_budget.worst(model, tokens, 0)).at_least(token_budget.worst(model, 0, tokens))
    return dearest


def shortfall(needed: Amount, budget: Budget, spent: str) -> str | None:
    if needed.within(budget):
        return None
    return (
        f"{spent}, because the budget cannot cover the final measurement. {execution_budget.raise_to(needed, budget)} "
        "Or run again with fewer held-back tasks or a lower agent.maxTokensPerTask."
    )


def conclude(run: Run) -> None:
    """End the pilot, once no trial is open, and begin the search. An unaffordable run waits for a higher budget."""
    manifest, budget = run.manifest, run.state.budget
    usages = [receipt.usage for receipt in run.receipts() if receipt.usage and receipt.score is not None]
    amounts = [Amount(tokens=each.tokens.total, usd=Decimal(each.usd or 0)) for each in usages]
    tasks = max(1, len(manifest.pilot))
    with run.transaction() as state:
        if broken := health.broken(state):
            return run.end("failed", broken)
        if manifest.pilot and manifest.models_for("agent") and not usages:
            causes = " ".join(each.message for each in state.failures.values())
            unscored = f"No task of the pilot could be scored. {causes} Mend that and run again."
            return run.end("failed", Why("ScoresMissing", unscored))
        if any(each.unreported for each in usages):
            # Without usage, every call costs its reservation.
            amounts = [token_budget.line(run, "agent").amount.scaled(1, tasks)]
        beside = (state.spent[name].amount for name in ("pilot/judge", "pilot/user") if name in state.spent)
        judging = sum(beside, Amount()).scaled(1, tasks)
        if manifest.models_for("judge") and not manifest.pilot:
            judging = token_budget.worst(manifest.models_for("judge")[0], _UNPILOTED_JUDGE_TOKENS, 0)
        state.largest = functools.reduce(Amount.at_least, amounts, Amount())
        state.judging = judging.scaled(_JUDGE_MULTIPLE)
        task = _task_limit(run, state.largest, state.judging)
        state.typical = (sum(amounts, Amount()).scaled(1, len(amounts)) if amounts else task) + judging
        set_limits(run)
        if short := shortfall(
            token_budget.committed(run) + _least_search(run) + state.one_call, budget, "Only the pilot was run"
        ):
            return run.end("budget-exhausted", Why("BudgetTooSmall", short))
        state.phase = "search"
    run.notify()
    return None


def set_limits(run: Run) -> None:
    """Set aside the final measurement's part of the present budget. Call it in a transaction, before the arms."""
    state, manifest = run.state, run.manifest
    task = _task_limit(run, state.largest, state.judging)
    state.task_tokens, state.set_aside = task.tokens or None, final_measurement(manifest, task, state.judging)
    if not manifest.agent.max_tokens_per_task:
        # A margin must not keep a run from going on that its budget is expected to cover.
        pilot = sum((each.amount for name, each in state.spent.items() if name.startswith("pilot/")), Amount())
        spare = state.set_aside.at_most(state.budget, pilot + _least_search(run).scaled(2) + state.one_call)
        state.set_aside = spare.at_least(state.typical.scaled(manifest.plan.reserve))


def _least_search(run: Run) -> Amount:
    """Return what it is expected to take to validate the baseline and one candidate."""
    return run.state.typical.scaled(2 * len(run.manifest.validation) * len(run.manifest.repeats))


def _task_limit(run: Run, largest: Amount, judging: Amount) -> Amount:
    manifest = run.manifest
    if manifest.agent.max_tokens_per_task:
        return at_the_limit(manifest, manifest.agent.max_tokens_per_task)
    for multiple in range(_MOST_MULTIPLE, _LEAST_MULTIPLE, -1):
        if final_measurement(manifest, largest.scaled(multiple), judging).scaled(2).within(run.state.budget):
            return largest.scaled(multiple)
    return largest.scaled(_LEAST_MULTIPLE)
