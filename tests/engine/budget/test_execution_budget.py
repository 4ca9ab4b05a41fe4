import re

from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending
from tests import runs
from tests.runs import BETTER, BY_HAND, CONTAINER_SCORER, config_map, improvement_run

bench = runs.bench


async def lose(handle, lane, tasks):
    pod = await handle.pod(lane)
    assert len(await pod.exchange(want=tasks)) == tasks
    pod.held.clear()
    await pod.exchange()


def asked_for(status):
    return int(re.search(r"Raise budget.executions to (?:at least )?(\d+)", status.summary)[1])


async def test_a_budget_too_small_to_start_names_one_that_is_enough(bench):
    handle = await bench.start(budget={"executions": 10})
    assert (handle.status.reason_code, handle.status.spend.executions) == ("BudgetTooSmall", 0)
    await handle.edit(budget={"executions": asked_for(handle.status)})
    status = await handle.finish()
    assert (status.outcome, status.spend.executions) == ("proposed", 56)


async def test_retries_exhaust_the_final_measurement_and_the_raise_that_it_names_finishes_it(bench):
    handle = await bench.start(budget={"executions": 56})
    await handle.reach_holdout()
    await lose(handle, "baseline", 5)
    status = await handle.finish()
    assert (status.outcome, status.spend.executions, asked_for(status), handle.lanes) == (
        "budget-exhausted",
        56,
        61,
        [],
    )
    await bench.restart()
    await handle.edit(budget={"executions": 61})
    status = await handle.finish()
    assert (status.outcome, status.spend.executions) == ("proposed", 61)
    assert (await handle.proposal())["spec"]["sealed"]["evidence"]["holdout"]["looks"] == 1


async def test_search_cannot_spend_what_is_set_aside_for_the_final_measurement(bench):
    handle = await bench.start(budget={"executions": 56}, generators=BY_HAND)
    await handle.scope().submit({"changes": BETTER})
    handle.scope().finish()
    await lose(handle, "search", 8)
    status = await handle.finish()
    assert (status.outcome, status.spend.executions) == ("budget-exhausted", 56 - 40)
    await handle.edit(budget={"executions": asked_for(status)})
    assert (await handle.finish()).outcome == "proposed"


async def test_a_starved_search_that_has_a_finalist_goes_on_with_it(bench):
    handle = await bench.start(budget={"executions": 56}, generators=BY_HAND)
    await handle.scope().submit({"changes": BETTER})
    await lose(handle, "search", 1)
    status = await handle.finish()
    assert (status.outcome, status.spend.executions) == ("proposed", 56)


async def test_a_duration_runs_out_and_a_raise_goes_on_from_there(bench):
    handle = await bench.start(budget={"duration": "1m"})
    await handle.reach_holdout()
    await handle.work()
    bench.clock.seconds += 61
    status = await handle.reconcile()
    assert (status.outcome, status.spend.duration, handle.lanes) == ("budget-exhausted", "1m1s", [])
    assert status.reason_code == "BudgetSpent"
    assert "32 of 56" in status.summary and "budget.duration" in status.summary
    bench.clock.seconds += 3600
    await handle.edit(budget={"duration": "2m"})
    status = await handle.finish()
    assert (status.outcome, status.spend.executions) == ("proposed", 56)


async def test_a_late_search_closes_and_answers_that_await_a_score_keep_their_receipts(bench):
    handle = await bench.start(budget={"duration": "100s"}, generators=BY_HAND, scorer=CONTAINER_SCORER)
    await handle.scope().submit({"changes": BETTER})
    await handle.until(lambda: handle.status.progress.done == 16)
    await handle.scope().submit({"changes": {"set": {"prompt.md": "late"}}})
    await handle.work("search")
    await (await handle.pod("scorer")).exchange(want=3)
    bench.clock.seconds += 61
    assert (await handle.reconcile()).phase == "holdout"
    assert [(r.failure.kind, r.score, bool(r.output)) for r in handle.receipts()[16:]] == [("stopped", None, True)] * 8
    assert (await handle.finish()).outcome == "proposed"


async def test_a_forecast_writes_nothing_and_gives_the_spend_of_the_run(bench):
    expected = await forecast(improvement_run(), bench.world.sealer, bench.world.locks, Pending([config_map()]))
    assert (bench.world.store.runs(), await bench.records.find("ConfigMap", None)) == ([], [])
    status = (await bench.finished()).status
    assert (expected.expected_executions, expected.splits) == (status.spend.executions, status.splits)


async def test_a_raise_that_arrives_while_a_dry_run_drains_is_not_lost(bench):
    handle = await bench.start()
    await handle.reach_holdout()
    with handle.run.transaction() as state:
        state.dry = True
    await handle.edit(budget={"executions": 2000})
    assert (await handle.finish()).outcome == "proposed"
