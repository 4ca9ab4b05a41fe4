"""Finished resources cost nothing at rest, and a resync still finds what a watch has missed."""

import pytest

from hone.api.names import ACTIVATION, CONFIG_MAP, PROPOSAL, RUN
from tests.proposals import TARGET, condition


@pytest.fixture
async def resync(bench):
    """Of an operator at rest, whose watch has since gone deaf. It returns the kinds that were read one by one."""
    read = []

    def around(method, arguments, call):
        if method == "get":
            read.append(arguments[0])
        return call()

    async def again():
        read.clear()
        await controller.resync()
        await controller.queue.idle()
        return read

    for run in bench.proposals:
        await bench.review(run, "approve" if run == "first" else "reject")
    bench.watched.around = around
    async with bench.controller() as controller:
        await again()
        await again()
        bench.records.on_change = lambda obj, deleted: None
        yield again


async def test_a_resync_reads_only_the_target_when_nothing_has_changed(resync):
    assert await resync() == [CONFIG_MAP]


@pytest.mark.parametrize("reason", ["TargetChanged", "TargetGone"])
async def test_it_finds_a_change_of_the_target(bench, resync, reason):
    await (bench.delete(CONFIG_MAP, TARGET) if reason == "TargetGone" else bench.edit({"prompt.md": "Edited."}))
    await resync()
    assert condition(await bench.get(ACTIVATION, bench.proposals["first"]), "Drifted")["reason"] == reason


async def test_it_finds_a_deletion(bench, resync):
    await bench.delete(RUN, "first")
    await resync()
    assert bench.world.store.runs("default", "first")
    await bench.delete(PROPOSAL, bench.proposals["first"])
    await resync()
    assert not bench.world.store.runs("default", "first")
