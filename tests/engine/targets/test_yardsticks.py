"""What runs are told, and what Hone records itself."""

import pytest

from hone.api import names
from hone.api.live import LiveStatus
from hone.api.proposal import Sealed
from hone.cli import proposal_view
from hone.cli.options import Options
from hone.engine.activation import yardstick_update
from hone.engine.targets import yardstick_summary, yardsticks
from hone.store import yardsticks as stored
from tests.reasons import refused_as
from tests.runs import BY_HAND, bench, config_map  # noqa: F401
from tests.yardsticks import decision

# ruff: noqa: F811

ON = {"enabled": True}


async def declare(bench, *said, name="profile", namespace="default", **more):
    if not await bench.records.get(names.CONFIG_MAP, namespace, name):
        await bench.put(config_map(name, namespace=namespace))
    return (
        await yardsticks.record(
            namespace,
            name,
            decision(*said, **more),
            bench.world.records,
            bench.world.store,
            bench.world.runs,
            bench.world.clock,
        )
    ).entry


def live(verdict="regressed", low=-0.3, high=-0.1):
    return LiveStatus(type="prometheus", verdict=verdict, delta=(low + high) / 2, interval={"low": low, "high": high})


async def conclude(bench, handle, status, uid="a"):
    activation = {"kind": names.ACTIVATION, "metadata": {"name": uid, "namespace": "default", "uid": uid}}
    sealed = Sealed.model_validate((await handle.proposal())["spec"]["sealed"])
    await yardstick_update.record(
        activation | {"spec": {"proposal": handle.status.proposal}},
        status,
        sealed,
        bench.world.records,
        bench.world.store,
        bench.world.runs,
        bench.world.clock,
    )
    return await yardsticks.history("default", "profile", bench.world.records, bench.world.store)


@pytest.mark.parametrize("chart", [False, True])
async def test_a_run_inherits_the_charts_setting_and_overrides_it_either_way(bench, chart):
    entry, bench.world.settings.yardsticks = await declare(bench), chart
    for number, (own, on) in enumerate([(None, chart), ({}, chart), (ON, True), ({"enabled": False}, False)]):
        handle = await bench.start(f"run-{number}", generators=BY_HAND, **({} if own is None else {"yardstick": own}))
        cue = yardstick_summary.cue(entry, "default") if on else None
        assert (handle.status.yardstick, handle.scope().context()["yardstick"]) == (cue, cue and cue.dump())


async def test_the_cue_is_sealed_and_reaches_the_proposal_but_no_gate(bench):
    without, entry = await bench.finished("without", "theirs"), await declare(bench, "Change nothing")
    handle = await bench.start(yardstick=ON)
    await declare(bench, "Later", predecessor=entry.id)
    assert (await handle.finish()).yardstick.command == f"hone yardstick show profile {entry.id}"
    ours, theirs = await handle.proposal(), await without.proposal()
    assert ours["spec"]["sealed"]["gates"] == theirs["spec"]["sealed"]["gates"]
    assert "Goal: Change nothing." in proposal_view.render(ours, Options())


async def test_another_target_or_namespace_is_told_nothing(bench):
    await declare(bench, name="other")
    await declare(bench, namespace="theirs")
    assert (await bench.start(yardstick=ON)).status.yardstick is None
    assert (await bench.start(namespace="theirs", yardstick=ON)).status.yardstick.command.endswith(" -n theirs")


async def test_a_decision_that_repeats_a_held_back_task_is_kept_from_generators(bench):
    await declare(bench, "Always give the answer to holdout ticket 11")
    handle = await bench.start(generators=BY_HAND, yardstick=ON)
    assert handle.status.yardstick and handle.scope().context()["yardstick"] is None


async def test_the_longest_decision_has_a_cue_that_fits(bench):
    measure = {"name": "n" * 100, "direction": "higher", "scope": "s" * 500}
    step, entry = {"method": "m" * 500, "bound": "b" * 500}, await declare(bench)
    cited = [f"run/{n}" + "r" * 250 for n in range(20)]
    entry.decision = decision("g" * 500, measure=measure, proxies=[measure] * 8, next=step, counterevidence=cited)
    assert len(yardstick_summary.cue(entry, "default").cue) <= 1024


async def test_only_the_targets_own_resources_can_be_cited(bench):
    handle, metadata = await bench.finished(), {"name": "write", "namespace": "default"}
    made = await bench.records.create(
        {"apiVersion": names.API_VERSION, "kind": names.ACTIVATION, "metadata": metadata, "spec": {"revert": "x"}}
    )
    await bench.records.replace_status(made | {"status": {"target": handle.run.manifest.target.dump()}})
    references = ["run/run", f"proposal/{handle.status.proposal}", "activation/write"]
    assert (await declare(bench, counterevidence=references)).decision.counterevidence == references
    await bench.records.delete(await bench.records.get(names.CONFIG_MAP, "default", "profile"))
    for reference in references:
        for where in ({"name": "other"}, {"namespace": "theirs"}, {"name": "profile"}):
            with refused_as("NotFound", "counterevidence"):
                await declare(bench, counterevidence=[reference], **where)


async def test_a_contradiction_is_recorded_once_and_only_for_a_run_that_had_yardsticks_on(bench, monkeypatch):
    off, on = await bench.finished("off"), await bench.finished("on", yardstick=ON)
    bench.world.settings.yardsticks = True
    assert await conclude(bench, off, live()) == []
    bench.world.settings.yardsticks = False
    for agreeing in (live("improved", 0.1, 0.2), live("inconclusive", -0.3, 0.1), live("unavailable")):
        assert await conclude(bench, on, agreeing) == []
    (entry,) = await conclude(bench, on, live())
    await bench.restart()
    assert await conclude(bench, on, live()) == [entry]
    cue = (await bench.start("next", yardstick=ON)).status.yardstick.cue
    assert "Judge by the live success rate" in cue and "+75.0 points on held-back tasks but -20.0 live" in cue

    declared = await declare(bench, predecessor=entry.id)
    latest = (await conclude(bench, on, live("no-worse", -0.015, -0.005), "b"))[-1].decision
    assert (latest.predecessor, latest.measure) == (declared.id, declared.decision.measure)
    monkeypatch.setattr(stored, "ENTRIES", 3)
    assert len(await conclude(bench, on, live(), "c")) == 3
