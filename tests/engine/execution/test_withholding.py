import json

from hone.engine.execution import withholding
from hone.engine.execution.withholding import WITHHELD
from hone.ports.executor import Report
from tests import runs

bench = runs.bench


def echoing(text, profile):
    return {"kind": "exit", "message": f'It cannot parse "{text}".', "stderr": f"got: {text}\nKeyError: 'model'"}


async def test_an_agent_that_always_crashes_keeps_its_error_in_the_status_and_not_the_task(bench):
    bench.agent = echoing
    handle = await bench.finished(generators=[])
    status = handle.status
    assert status.summary.startswith("The baseline failed on every task")
    assert status.summary.endswith(f"KeyError: 'model'\n{WITHHELD}")
    assert status.failures[0].message == WITHHELD
    assert "ticket" not in json.dumps(status.dump())
    assert "ticket" in handle.receipts()[0].failure.stderr


async def test_a_sandbox_that_fails_in_the_final_measurement_quotes_no_held_back_task(bench, monkeypatch):
    monkeypatch.setattr(withholding, "_TASKS_AT_ONCE", 3)
    handle = await bench.start(generators=runs.authored("better", "worse"))
    await handle.reach_holdout()
    await handle.work()
    output = "The end of its output:\nGET: holdout ticket 2\nsaid: answer to holdout ticket 19\npanic: out of files"
    bench.executor.reports[handle.lanes[0]] = Report(problem=f'Container "sidecar-crm" ended with status 2. {output}')
    summary = (await handle.finish()).summary
    assert summary.endswith(f"ended with status 2. The end of its output:\npanic: out of files\n{WITHHELD}")
    await bench.restart()
    assert (await handle.edit(suspend=False, budget={"executions": 2000})).summary == summary


async def test_a_failure_in_the_search_is_given_whole(bench):
    bench.agent = echoing
    status = (await bench.finished(generators=runs.authored("better", "worse"))).status
    assert "ticket" in status.summary and "holdout" not in status.summary and WITHHELD not in status.summary
