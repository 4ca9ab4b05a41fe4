"""Tokens and dollars. A call's worst case is charged, and on disk, before the call goes out.

So a call whose usage never arrives, even because the operator was killed, keeps its reservation by itself. While many
calls are open, several are charged in advance, so that the next few need not wait for the disk.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from hone.api.models import ModelRole
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Advance, Amount, Spent
from hone.measure.manifest import SealedModel
from hone.metering import prices
from hone.metering.usage import Tokens

# A kill leaves the advance charged, so it is taken only beside more calls than it covers, and from a large budget.
_ADVANCE_CALLS, _BUSY_CALLS, _ADVANCE_PARTS = 8, 8, 20


class OutOfBudget(Exception):
    """The call's worst case does not fit, and no call in flight could make room for it."""


@dataclass(frozen=True)
class Account:
    role: ModelRole
    generator: str | None = None
    """The generator whose share it counts against."""
    for_report: bool = False
    """Whether the call is for `hone report`, which asks after the run has ended."""


@dataclass(frozen=True)
class Reservation:
    line: str
    account: Account
    amount: Amount


def used(model: SealedModel, tokens: Tokens) -> Amount:
    return Amount(tokens=tokens.total, usd=prices.cost(model.price, tokens) if model.price else Decimal(0))


def worst(model: SealedModel, input_tokens: int, output_tokens: int) -> Amount:
    usd = prices.worst_cost(model.price, input_tokens, output_tokens) if model.price else Decimal(0)
    return Amount(tokens=input_tokens + output_tokens, usd=usd)


def line(run: Run, role: ModelRole) -> Spent:
    return run.state.spent.setdefault(_line_name(run, Account(role)), Spent())


def _line_name(run: Run, account: Account) -> str:
    phase = "report" if account.for_report else "search" if run.state.phase == "choosing" else run.state.phase
    return f"{phase}/{account.role}"


def calls(run: Run, account: Account) -> int:
    return run.state.spent.get(_line_name(run, account), Spent()).calls


def spent(run: Run) -> Amount:
    return sum((each.amount for each in run.state.spent.values()), Amount())


def committed(run: Run) -> Amount:
    """What is spent, and until the final measurement begins, what is set aside for it."""
    return spent(run) + (Amount() if run.state.phase == "holdout" else run.state.set_aside)


def fits(run: Run, amount: Amount) -> bool:
    return (committed(run) + amount).within(run.state.budget)


def could_fit(run: Run, amount: Amount) -> bool:
    """Whether the amount fits the budget now, or might once the calls in flight have settled."""
    return fits(run, amount) or (run.open_calls > 0 and amount.within(run.state.budget))


async def reserve(run: Run, account: Account, worst: Callable[[], Amount]) -> Reservation:
    """Charge a call's worst case, once it fits. The calls that it waits for may show that its bound can be lower."""
    while not fits(run, amount := worst()):
        if run.advance:
            _release_advance(run)
        elif run.open_calls:
            await run.changed(math.inf)
        else:
            with run.transaction() as state:
                state.needed = state.needed.at_least(committed(run) + amount)
            raise OutOfBudget
    reservation = Reservation(_line_name(run, account), account, amount)
    covered = run.advance and run.advance.covers(amount)
    with run.transaction(synced=not covered):
        _hold(run, reservation)
        run.state.spent[reservation.line].calls += 1
        advance = run.advance if covered else _next_advance(run, reservation)
    run.advance, run.open_calls = advance and advance.drawn(amount if covered else Amount()), run.open_calls + 1
    return reservation


def settle(run: Run, reservation: Reservation, actual: Amount | None) -> None:
    """Replace a reservation with the actual use. `actual` is None if that is unknown, and the reservation stays."""
    run.open_calls -= 1
    if actual is not None:
        with run.transaction():
            _replace(run, reservation, actual)
    if run.advance and not run.open_calls:
        _release_advance(run)
    run.notify()


def _next_advance(run: Run, call: Reservation) -> Advance | None:
    """Replace the advance with a new one, if calls are many and the budget large. Call it in a synced transaction."""
    if run.advance:
        _replace(run, _as_reservation(run.advance), Amount())
    amount = call.amount.scaled(_ADVANCE_CALLS)
    if (
        run.open_calls < _BUSY_CALLS
        or not amount.scaled(_ADVANCE_PARTS).within(run.state.budget)
        or not fits(run, amount)
    ):
        return None
    advance = Advance(call.line, amount, amount)
    _hold(run, _as_reservation(advance))
    return advance


def _release_advance(run: Run) -> None:
    # Commits reach the disk in order, so the release cannot outlive the charges that the advance stood for.
    if advance := run.advance:
        with run.transaction():
            _replace(run, _as_reservation(advance), Amount())
        run.advance = None


def _as_reservation(advance: Advance) -> Reservation:
    return Reservation(advance.line, Account("agent"), advance.amount)


def _hold(run: Run, reservation: Reservation) -> None:
    run.state.spent.setdefault(reservation.line, Spent()).unconfirmed += reservation.amount.tokens
    _charge(run, reservation, reservation.amount)


def _replace(run: Run, reservation: Reservation, actual: Amount) -> None:
    run.state.spent[reservation.line].unconfirmed -= reservation.amount.tokens
    _charge(run, reservation, actual - reservation.amount)


def _charge(run: Run, reservation: Reservation, amount: Amount) -> None:
    run.state.spent[reservation.line].amount += amount
    if generator := run.state.generators.get(reservation.account.generator or ""):
        if reservation.account.role == "generator":
            generator.asked += amount
        else:
            generator.measured += amount
