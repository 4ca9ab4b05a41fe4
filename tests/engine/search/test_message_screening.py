import asyncio

import pytest

from hone.engine.runtime import lanes
from hone.engine.search.message_screening import WITHHELD
from tests import runs
from tests.engine.execution.test_code_check import started, submit
from tests.runs import BY_HAND

bench = runs.bench

LOG = "POST 'holdout tikcet 3'\nPOST 'validation ticket 2'\nKeyError: train ticket 1"


async def observed(handle):
    task = next(each for each in handle.scope().training_tasks(0)["tasks"] if each["input"] == "train ticket 1")
    (result,) = (await handle.during(handle.scope().evaluate({"tasks": [task["id"]]})))["results"]
    return result


async def test_a_failure_reaches_a_generator_without_the_lines_that_quote_other_tasks(bench):
    bench.agent = lambda text, profile: runs.failure(stderr=LOG) | {"message": "Still on holdout ticket 3."}
    handle = await bench.start(generators=BY_HAND)
    result = await observed(handle)
    assert (result["failure"], result["stderr"]) == (WITHHELD, f"KeyError: train ticket 1\n{WITHHELD}")
    assert handle.receipts("train")[0].failure.stderr == LOG


async def test_a_failure_that_quotes_none_is_given_whole(bench):
    bench.agent = lambda text, profile: runs.failure(stderr=f"KeyError: {text}\n")
    assert (await observed(await bench.start(generators=BY_HAND)))["stderr"] == "KeyError: train ticket 1\n"


@pytest.mark.parametrize("asked_again", [False, True])
async def test_the_output_of_a_check_is_screened_too(bench, asked_again):
    handle = await started(bench)
    asking = asyncio.ensure_future(submit(handle, "true"))
    await handle.run.changed(float("inf"))
    pod = await handle.pod(lanes.SEARCH)
    (work,) = await pod.exchange(want=8)
    pod.held.clear()
    await pod.exchange([{"lease": work["lease"], "output": "", "latencyMs": 1.0, "failure": runs.failure(stderr=LOG)}])
    submitted = await asking
    reason = (await submit(handle, "true") if asked_again else submitted)["reason"]
    assert reason.endswith(f"The end of its output:\nKeyError: train ticket 1\n{WITHHELD}")


async def test_so_is_the_message_of_a_failed_step(bench, monkeypatch):
    step = {"kind": "tool", "name": "look_up", "arguments": None, "failed": True, "message": LOG}
    handle = await bench.start(generators=BY_HAND)
    await observed(handle)
    receipt = handle.receipts("train")[0].model_copy(update={"steps": [step]})
    monkeypatch.setattr(handle.run, "receipts", lambda *_: [receipt])
    assert (await observed(handle))["steps"] == [step | {"message": f"KeyError: train ticket 1\n{WITHHELD}"}]
    assert receipt.steps[0]["message"] == LOG
