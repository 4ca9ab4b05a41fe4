import asyncio
import threading

import pytest

from hone.api import names
from hone.ports.records import Key
from hone.reconcile import controller as controlling
from tests.proposals import BASE, CHANGED, run
from tests.runs import PATIENCE

CROWD = 100


async def crowd(bench):
    for number in range(CROWD):
        wanted = run(f"waiting-{number}")
        wanted["metadata"]["namespace"] = "default"
        await bench.records.create(wanted)


async def outcome(bench, name):
    async with asyncio.timeout(PATIENCE):
        while not (found := ((await bench.get(names.ACTIVATION, name)) or {}).get("status", {}).get("outcome")):
            await asyncio.sleep(0)
    return found


async def approve_and_revert(bench):
    await bench.review("first")
    assert (await outcome(bench, bench.proposals["first"]), await bench.profile()) == ("applied", CHANGED)
    await bench.create("undo", revert=bench.proposals["first"])
    assert (await outcome(bench, "undo"), await bench.profile()) == ("applied", BASE)


async def test_an_approval_and_a_revert_go_ahead_of_runs_that_wait_to_be_sealed(bench):
    async with bench.operator(), bench.world.locks.named("seal"):
        await crowd(bench)
        await approve_and_revert(bench)


async def test_an_approval_gets_a_thread_while_runs_hold_all_of_theirs(bench):
    release = threading.Event()
    async with bench.operator():
        busy = [asyncio.get_running_loop().run_in_executor(None, release.wait) for _ in range(CROWD)]
        try:
            await approve_and_revert(bench)
        finally:
            release.set()
            await asyncio.gather(*busy)


@pytest.fixture
def passes(monkeypatch):
    """An event for each kind, which a pass sets. The pass of an object named "waiting-…" never ends instead."""
    reached = {kind: asyncio.Event() for kind in (names.RUN, names.ACTIVATION)}

    async def reconcile(key, obj, world):
        if key.name.startswith("waiting"):
            await asyncio.Event().wait()
        reached[key.kind].set()

    for kind in reached:
        monkeypatch.setitem(controlling._RECONCILERS, kind, reconcile)
    return reached


async def test_a_sealed_run_goes_ahead_of_those_that_wait_to_be_sealed(bench, passes):
    async with bench.controller() as controller, asyncio.timeout(PATIENCE):
        await crowd(bench)
        controller.queue.add(Key(names.RUN, "default", "first"))
        assert await passes[names.RUN].wait()


async def test_an_activation_does_not_wait_behind_runs_in_the_backlog(bench, passes):
    async with bench.controller() as controller, asyncio.timeout(PATIENCE):
        for number in range(CROWD):
            controller.queue.defer(Key(names.RUN, "default", f"waiting-{number}"))
        controller.queue.defer(Key(names.ACTIVATION, "default", "measured"))
        assert await passes[names.ACTIVATION].wait()


async def test_a_revert_does_not_wait_behind_activations_that_are_being_measured(bench, passes):
    async with bench.controller(), asyncio.timeout(PATIENCE):
        for number in range(CROWD):
            obj = await bench.create(f"waiting-{number}", proposal="any")
            await bench.records.replace_status(obj | {"status": {"outcome": "applied"}})
        await bench.create("undo", revert="waiting-0")
        assert await passes[names.ACTIVATION].wait()
