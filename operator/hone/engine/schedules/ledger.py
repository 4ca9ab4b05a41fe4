"""Keeps what a schedule's runs have spent. It is in the schedule's status, so deleting a run gives nothing back."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal

from hone.api.base import seconds
from hone.api.budget import Budget
from hone.api.reasons import Why
from hone.api.run import RunStatus, Use
from hone.api.schedule import CHARGES, LIMITS, Charge, PeriodBudget
from hone.metering.prices import money
from hone.ports.clock import epoch, from_epoch, timestamp

# Without a budget the charges are still kept, so that one which is added later counts them.
_KEPT = "744h"
_SPEND_UNKNOWN = ("StoreDamaged", "StoreRestored", "Quarantined")


def worst_case(budget: Budget | None) -> Use:
    return Use(executions=budget.executions or 0, tokens=budget.tokens, usd=budget.usd) if budget else Use()


def spent(status: RunStatus | None, reserved: Use) -> Use:
    """Return what a run is charged: its worst case if it was deleted unfinished, or if its records are lost."""
    return reserved if status is None or status.reason_code in _SPEND_UNKNOWN else total([status.spend])


def total(uses: Iterable[Use]) -> Use:
    listed = list(uses)
    tokens = [each.tokens for each in listed if each.tokens is not None]
    usd = [Decimal(each.usd) for each in listed if each.usd is not None]
    return Use(
        executions=sum(each.executions for each in listed),
        tokens=sum(tokens) if tokens else None,
        usd=money(sum(usd, Decimal())) if usd else None,
    )


def current(charges: Sequence[Charge], budget: PeriodBudget | None, now: datetime) -> list[Charge]:
    """Return the charges that still count, oldest first, and few enough for a status."""
    period = seconds(budget.period if budget else _KEPT)
    kept = [each for each in charges if _time(each) + period > now.timestamp()]
    if len(kept) <= CHARGES:
        return sorted(kept, key=_time)
    # Each moves to the end of its slice of the period, so that it counts for longer and never for less.
    first, last = min(map(_time, kept)), max(map(_time, kept))
    step, slices = math.ceil(max(period, last - first) / (CHARGES - 10)), defaultdict(list)
    for each in kept:
        slices[math.ceil(_time(each) / step) * step].append(each)
    return [Charge(time=timestamp(from_epoch(end)), **dict(total(members))) for end, members in sorted(slices.items())]


def refusal(charges: Sequence[Charge], budget: PeriodBudget | None, wanted: Use) -> Why | None:
    """Say why a run with this worst case may not start, and from when it may."""
    if budget is None or not (name := _exceeded([*charges, wanted], budget)):
        return None
    limit, used, needed = (Decimal(getattr(each, name) or 0) for each in (budget, total(charges), wanted))
    freeing = next(each for n, each in enumerate(charges, 1) if not _exceeded([*charges[n:], wanted], budget))
    return Why(
        "BudgetSpent",
        f"Runs have used {used:,f} of the {limit:,f} that budget.{name} allows in {budget.period}, and one more may "
        f"take {needed:,f}. It fits from {timestamp(from_epoch(_time(freeing) + seconds(budget.period)))}. "
        "To run sooner, raise the schedule's budget or lower the template's.",
    )


def _exceeded(uses: Sequence[Use], budget: PeriodBudget) -> str | None:
    together = total(uses)
    limited = (name for name in LIMITS if getattr(budget, name) is not None)
    return next((n for n in limited if Decimal(getattr(together, n) or 0) > Decimal(getattr(budget, n))), None)


def _time(charge: Charge) -> float:
    return epoch(charge.time)
