import random
from datetime import UTC, datetime, timedelta

from hone.api.run import RunStatus, Spend, Use
from hone.api.schedule import CHARGES, Charge, PeriodBudget
from hone.engine.schedules import ledger
from hone.ports.clock import timestamp

START = datetime(2030, 1, 1, tzinfo=UTC)


def test_no_span_of_the_period_holds_more_than_the_budget_however_many_runs_there_are():
    budget, draw, charges, spent = PeriodBudget(period="6h", executions=600), random.Random(0), [], []
    for minute in range(1500):
        now = START + timedelta(minutes=minute)
        charges = ledger.current(charges, budget, now)
        assert len(charges) <= CHARGES
        fits = ledger.refusal(charges, budget, Use(executions=5)) is None
        spent.append(draw.randint(1, 5) if fits else 0)
        charges += [Charge(time=timestamp(now), executions=spent[-1])] if fits else []
    assert max(sum(spent[start : start + 360]) for start in range(1500)) <= 600
    assert sum(spent) > 0.9 * 600 * 1500 / 360


def test_dollars_add_up_exactly():
    charges = [Charge(time=timestamp(START), usd="0.1"), Charge(time=timestamp(START), usd="0.1")]
    budget = PeriodBudget(period="1h", usd="0.3")
    assert ledger.refusal(charges, budget, Use(usd="0.1")) is None
    assert "0.2 of the 0.3 that budget.usd" in ledger.refusal(charges, budget, Use(usd="0.11")).message


def test_a_run_whose_spend_was_lost_in_a_restore_is_charged_its_worst_case():
    reserved, status = Use(executions=100), RunStatus(spend=Spend(executions=3), reason_code="NoFinalist")
    assert ledger.spent(status, reserved).executions == 3
    assert ledger.spent(status.model_copy(update={"reason_code": "StoreRestored"}), reserved) == reserved
