"""One contract, for subprocesses and for a function in this process."""

import pytest

from hone.api.agent import Program
from hone.engine.runtime import lanes
from hone.local.function import FunctionExecutor
from tests import runs
from tests.runs import BY_HAND, router

bench = runs.bench

ROUTER = """read text
if [ "$(cat $HONE_PROFILE/prompt.md)" = better ] || [ $((${text##* } % 4)) = 0 ]; then echo "answer to $text"
else echo no idea; fi"""
AGENT = {"command": ["sh", "-c", ROUTER]}


@pytest.fixture(params=["subprocess", "function"])
def executor(request, bench):
    if request.param == "function":
        bench.executor.local = FunctionExecutor(router, bench.executor.local)
    bench.executor.real.add("agent")
    return bench.executor.local


async def test_a_run_gets_the_same_figures(bench, executor):
    handle = await bench.finished(agent=AGENT, measurement={"parallelism": 2})
    assert handle.status.summary.startswith("+75.0 points on 20 held-back tasks")
    assert handle.status.spend.executions == 56


async def test_ensure_starts_a_lane_once_and_retain_stops_only_the_others_of_that_run(bench, executor):
    first, second = [await bench.start(name, agent=AGENT, generators=BY_HAND) for name in ("first", "second")]
    sandboxes = [lanes.sandbox(handle.run, "search") for handle in (first, second)]

    async def pods():
        return [list((await executor.ensure(sandbox)).pods) for sandbox in sandboxes]

    before = await pods()
    assert [len(each) for each in before] == [1, 1]
    await executor.retain("default", first.uid, ["search"])
    await executor.retain("default", "no-such-run", ())
    assert await pods() == before
    await executor.retain("default", first.uid, ())
    after = await pods()
    assert (after[0] != before[0], after[1]) == (True, before[1])


async def test_there_are_no_images_and_a_program_needs_a_command(bench, executor):
    sandbox = lanes.sandbox((await bench.start(suspend=True)).run, "search")
    assert await executor.image_id(sandbox, "pod") is None
    assert "command is required" in executor.refusal(Program(image="generator:1"))
    assert executor.refusal(Program(command=["true"])) is None


async def test_a_lane_that_the_gateway_turns_away_is_reported_with_the_cause(bench, executor, monkeypatch):
    monkeypatch.setattr(lanes, "bearer", lambda token, secret: None)
    status = (await bench.finished(agent=AGENT, generators=BY_HAND)).status
    assert status.outcome == "failed"
    assert (status.reason_code, status.summary.startswith("The agent")) == ("SandboxFailed", True)
    assert "Send the lane's credential" in status.summary
