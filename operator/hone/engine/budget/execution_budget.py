"""Limits executions and time. An execution is charged before it starts, in the transaction that hands it out."""

import math
from decimal import ROUND_UP, Decimal

from hone.api.budget import Budget
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Amount

# The part of a duration after which a search that has a finalist stops.
_SEARCH_TIME = 0.6


def available(run: Run) -> float:
    """Executions that may still start. Search cannot touch what is set aside for the final measurement."""
    state = run.state
    if state.dry:
        return 0
    if state.budget.executions is None:
        return math.inf
    return state.budget.executions - state.executions - (0 if state.phase == "holdout" else run.manifest.plan.reserve)


def starved(run: Run) -> bool:
    """Whether work waits, nothing is in flight, and the budget lets nothing more start."""
    trials = run.trials
    if run.state.dry:
        return not trials.leased() and not run.open_calls
    return available(run) <= 0 and trials.any_open() and not trials.leased() and not run.unscored(1)


def out_of_time(run: Run, part: float = 1.0) -> bool:
    limit = run.state.budget.seconds
    return limit is not None and run.state.elapsed >= part * limit


def search_is_late(run: Run) -> bool:
    return out_of_time(run, _SEARCH_TIME)


def race_is_due(run: Run) -> bool:
    """Whether to race the candidates now, so that a slow generator cannot keep them from being measured in time."""
    return out_of_time(run, _SEARCH_TIME / 2)


def raise_to(needed: Amount, budget: Budget) -> str:
    """Word the advice to raise the budget well above what the next call needs, since later ones need more."""
    if budget.usd is None or needed.tokens > (budget.tokens or math.inf):
        return f"Raise budget.tokens well above {needed.tokens:,} to go on."
    return f"Raise budget.usd well above {needed.usd.quantize(Decimal('0.0001'), ROUND_UP)} to go on."


def raise_models(run: Run) -> str:
    worst = "A call is charged its worst case first, its output limit included."
    return f"{worst} {raise_to(run.state.needed, run.state.budget)}"


def exhausted(run: Run) -> str | None:
    state = run.state
    progress = f"with {state.done:,} of {state.planned:,} executions done"
    if out_of_time(run):
        return f"The duration of {state.budget.duration} ran out {progress}. Raise budget.duration to go on from there."
    if state.dry and starved(run):
        return f"The next model call's worst case does not fit the budget, {progress}. {raise_models(run)}"
    if starved(run):
        needed = (state.budget.executions or 0) + state.planned - state.done
        cause = "Retries, and the repeats that a gate needs to decide," if state.confirming else "Retries"
        return f"{cause} used up the executions, {progress}. Raise budget.executions to {needed:,} or more to go on."
    return None
