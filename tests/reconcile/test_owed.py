"""While the store does not answer, what undoes a change goes on, what writes one waits, and nothing is lost."""

import contextlib
import json
import math

import pytest

from hone.api import names
from hone.api.base import TargetRef
from hone.ports.records import Key
from hone.ports.store import Unavailable
from hone.reconcile import activation, proposal
from tests.engine.activation import bench, canary_bench
from tests.engine.activation.bench import HOUR, LIVE
from tests.engine.activation.canary_bench import CANARY
from tests.reconcile.test_recovery import Killed

stage = bench.stage
RESTART = {"target": {"configMapRef": {"name": "profile"}, "restart": [{"name": "agent"}]}}


@pytest.fixture
async def canary_stage(tmp_path):
    async with canary_bench.staged(tmp_path) as made:
        yield made


class Down:
    """A store, or any part of one, whose every call raises."""

    def __init__(self, on_call):
        self._on_call = on_call

    def __getattr__(self, name):
        return self

    def __call__(self, *arguments, **options):
        self._on_call()
        raise Unavailable("The database does not answer.")


@contextlib.contextmanager
def outage(stage, on_call=lambda: None):
    world = stage.bench.world
    store, world.store = world.store, Down(on_call)
    world.reopen_runs()
    yield
    world.store = store
    world.reopen_runs()


def announced(stage):
    """Empty the outbox, and return what it said of Activations."""
    outbox, found = stage.bench.world.store.outbox, []
    while due := outbox.due(math.inf):
        found.append(json.loads(due[0].body)["type"])
        outbox.close(due[0], 0)
    return sorted(each.removeprefix("activation.") for each in found if each.startswith("activation."))


async def approved(stage):
    """Approve the change, and go no further than the making of its Activation."""
    obj = await stage.handle.proposal()
    obj["spec"]["review"] = {"decision": "approve", "reviewer": "someone"}
    await proposal.reconcile(Key.of(obj), await stage.bench.records.replace(obj), stage.bench.world)
    stage.written = stage.bench.clock.now().timestamp()


async def asked_to_revert(stage):
    undo = names.activation({"name": "undo", "namespace": "default"}, revert=stage.name)
    return Key.of(await stage.bench.records.create(undo))


async def revert(stage):
    key = await asked_to_revert(stage)
    await stage.after(0)
    return (await stage.bench.records.get(*key))["status"]


async def test_a_revert_is_written_and_rolled_before_the_store_is_first_asked_and_announced_later(stage):
    stage.workloads.deploy()
    await stage.approve(**RESTART)
    assert announced(stage) == ["finished"]
    rolled = []
    with outage(stage, lambda: rolled.append(stage.workloads.rolled)):
        key = await asked_to_revert(stage)
        for _ in range(2):
            await activation.reconcile(key, await stage.bench.records.get(*key), stage.bench.world)
        assert (await stage.prompt(), rolled) == ("base", [2])
        stage.workloads.report()
        await stage.after(1)
        assert (await stage.get(names.ACTIVATION, "undo"))["status"]["restarts"][0]["state"] == "done"
        await stage.after(HOUR)
        assert stage.next
    await stage.after(0)
    assert (announced(stage), stage.next) == (["finished"], None)


async def test_a_regression_in_prometheus_is_reverted_and_its_yardstick_and_notifications_follow(stage):
    stage.rates = (0.8, 0.5)
    await stage.approve(live=LIVE, yardstick={"enabled": True})
    announced(stage)
    with outage(stage):
        status = await stage.after(HOUR)
        assert (status.live.verdict, status.owed, await stage.prompt()) == (
            "regressed",
            ["regression", "yardstick"],
            "base",
        )
    assert ((await stage.after(0)).owed, announced(stage)) == ([], ["finished", "regressed"])
    target = TargetRef.of(await stage.get(names.CONFIG_MAP, "profile"))
    assert stage.bench.world.store.yardsticks.current("local-default", target).source == "live"


async def test_a_verdict_from_feedback_waits_for_the_store(stage):
    await stage.approve(live={"type": "feedback", "window": "1h"})
    with outage(stage):
        assert ((await stage.after(2 * HOUR)).live.verdict, bool(stage.next)) == ("measuring", True)
    assert (await stage.after(0)).live.verdict == "unavailable"


@pytest.mark.parametrize("spec", [{}, CANARY], ids=["at-once", "after-a-canary"])
async def test_an_approved_change_waits_and_is_then_written(canary_stage, spec):
    stage = canary_stage
    await stage.propose(**spec)
    await approved(stage)
    with outage(stage):
        status = await stage.after(60)
        assert (status.outcome, status.condition("Reconciling").reason) == (None, "WaitingForStore")
        assert (status.attempts, await stage.prompt(), await stage.copies(), bool(stage.next)) == (
            None,
            "base",
            {},
            True,
        )
    await stage.after(0)
    assert ((await stage.after(5 * HOUR)).outcome, await stage.prompt()) == ("applied", "better")


async def test_a_change_that_waits_does_not_keep_the_target_from_reverts_while_it_asks_the_store(canary_stage):
    stage, locked = canary_stage, []
    await stage.propose()
    await approved(stage)
    with outage(stage, lambda: locked.append(stage.bench.world.locks.named("target", "default", "profile").locked())):
        await stage.after(0)
        locked.clear()
        await stage.after(60)
    assert set(locked) == {False}


@pytest.mark.parametrize("recorded", [True, False], ids=["approved-before", "approved-meanwhile"])
async def test_a_revert_gives_up_a_change_that_waits_and_leaves_its_approval(canary_stage, recorded):
    stage = canary_stage
    await stage.propose()
    if recorded:
        await approved(stage)
    with outage(stage):
        if not recorded:
            await stage.approve()
            await stage.request(stage.name, proposal=stage.name)
        assert (await stage.after(0)).condition("Reconciling").reason == "WaitingForStore"
        assert (await revert(stage))["reasonCode"] == "NothingWritten"
    assert ((await stage.after(0)).reason_code, await stage.prompt()) == ("WriteAborted", "base")
    assert (await stage.request("again", proposal=stage.name)).outcome == "applied"


@pytest.mark.parametrize(("hours", "state"), [(0, "aborted"), (5, "passed")])
async def test_a_canary_is_aborted_even_if_it_has_passed_and_waits_to_write(canary_stage, hours, state):
    stage = canary_stage
    await stage.begin()
    with outage(stage):
        await stage.after(hours * HOUR)
        assert (await revert(stage))["reasonCode"] == "NothingWritten"
        status = await stage.after(0)
        assert (status.outcome, status.canary.state, await stage.copies()) == ("aborted", state, {})
    await stage.after(0)
    assert (announced(stage), await stage.prompt()) == (["finished", "finished"], "base")


async def test_a_write_that_was_made_just_before_the_outage_is_recorded_and_its_looks_are_reset_after(canary_stage):
    stage = canary_stage
    await stage.propose()
    replace = stage.bench.records.replace

    async def killed_after_the_write(obj):
        written = await replace(obj)
        if obj["metadata"]["name"] == "profile":
            raise Killed
        return written

    stage.bench.records.replace = killed_after_the_write
    with pytest.raises(Killed):
        await stage.approve()
    with outage(stage):
        status = await stage.after(0)
        assert (status.outcome, status.owed) == ("applied", ["looks", "outcome"])
    assert not stage.handle.run.store.document("settled", "")
    await stage.after(0)
    assert stage.handle.run.store.document("settled", "")
