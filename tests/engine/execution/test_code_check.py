import asyncio

import pytest

from hone.engine.runtime import lanes
from hone.ports.adapters import NoAllowance
from tests import runs
from tests.runs import BY_HAND, config_map, inline, rows

bench = runs.bench

TARGET = {"configMapRef": {"name": "profile"}, "surfaces": {"code": ["*.txt"], "prompt": ["prompt.md"]}}


async def started(bench, command=("sh", "agent.txt"), candidates=10):
    await bench.put(config_map(data={"prompt.md": "base", "agent.txt": "exit 1"}))
    generators = [BY_HAND[0] | {"container": BY_HAND[0]["container"] | {"candidates": candidates}}]
    check = {"command": list(command), "timeout": "2s"}
    return await bench.start(target=TARGET, gates={"check": check}, generators=generators, agent={"command": ["cat"]})


def submit(handle, text, key="agent.txt"):
    return handle.scope().submit({"changes": {"set": {key: text}}})


def static(handle, submitted):
    return next(each for each in handle.run.candidate(submitted["digest"]).status.gates if each.name == "static")


async def test_only_code_that_passes_the_runs_check_reaches_validation(bench):
    bench.executor.real.add("agent")
    handle = await started(bench)
    broken = await handle.during(submit(handle, "echo 1 failed; exit 3"))
    assert (broken["accepted"], static(handle, broken).result) == (False, "failed")
    assert broken["reason"].endswith("status 3. The end of its output:\n1 failed")
    absent = await handle.during(submit(handle, "no-such-program"))
    assert (absent["accepted"], static(handle, absent).result) == (False, "unavailable")
    assert (handle.run.state.executions, handle.receipts()) == (0, [])
    # The baseline's code fails the check, so a change to the prompt alone shows that it is not put to it.
    assert (await submit(handle, "better", "prompt.md"))["accepted"]
    assert (await handle.during(submit(handle, "test -f prompt.md")))["accepted"]


async def test_a_check_outlives_a_restart_and_is_not_run_twice(bench):
    handle = await started(bench, candidates=1)
    asking = asyncio.ensure_future(submit(handle, "true"))
    await handle.run.changed(float("inf"))
    asking.cancel()
    await bench.restart()
    pod = await handle.pod(lanes.SEARCH)
    (work,) = await pod.exchange(want=8)
    pod.held.clear()
    await pod.exchange([{"lease": work["lease"], "output": "", "latencyMs": 1.0}])
    with pytest.raises(NoAllowance):
        await submit(handle, "true # another")
    submitted = await submit(handle, "true")
    assert submitted["accepted"] and static(handle, submitted).message.endswith("The run's check passes.")


async def test_a_check_whose_pod_is_always_lost_is_unavailable_and_blocks(bench):
    handle = await started(bench)
    asking = asyncio.ensure_future(submit(handle, "true"))
    await handle.run.changed(float("inf"))
    pod = await handle.pod(lanes.SEARCH)
    for _ in range(6):
        await pod.exchange(want=8)
        pod.held.clear()
    assert static(handle, await asking).result == "unavailable"
    handle.scope().finish()
    status = await handle.finish()
    assert (status.outcome, status.reason_code) == ("inconclusive", "GateNotPassed")
    assert "could not be run" in status.summary


SERVER = {"command": ["unused"], "http": {}}
HIDDEN = {"type": "container", "container": {"command": ["unused"], "hiddenTests": "compare"}}


@pytest.mark.parametrize(
    ("spec", "code", "way_out"),
    [
        ({"gates": {"check": {"command": ["true"]}}}, "InvalidSpec", "target.surfaces"),
        ({"agent": SERVER, "scorer": HIDDEN}, "InvalidSpec", "agent.http"),
        (
            {"agent": SERVER, "tasks": inline([each | {"workspace": {"a": ""}} for each in rows()])},
            "InvalidSpec",
            "agent.http",
        ),
        ({"tasks": inline(rows()) | {"columns": {"tests": "input"}}}, "InvalidSpec", "hiddenTests"),
        (
            {"scorer": HIDDEN, "tasks": inline([each | {"expected": ""} for each in rows()])},
            "BadTask",
            "expected value",
        ),
    ],
)
async def test_what_could_never_work_is_refused_at_sealing(bench, spec, code, way_out):
    status = (await bench.start(**spec)).status
    assert (status.outcome, status.reason_code, way_out in status.summary) == ("failed", code, True), status.summary
