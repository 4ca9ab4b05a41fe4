"""A write's Activation and its Proposal say whether it is undone now."""

import pytest

from hone.api.names import ACTIVATION, PROPOSAL
from hone.ports.store import Unavailable
from tests.proposals import condition


@pytest.fixture
async def written(bench):
    return (await bench.approve())["metadata"]["name"]


async def said(bench, *activations):
    statuses = [(await bench.get(ACTIVATION, name))["status"] for name in activations]
    return [(await bench.proposal())["status"]["state"], *(each.get("reversal", {}).get("state") for each in statuses)]


async def test_each_revert_of_a_revert_turns_the_answer_round_without_a_resync(bench, written):
    async def revert(name, of):
        await bench.create(name, revert=of)
        await controller.queue.idle()

    async with bench.operator() as controller:
        assert await said(bench, written) == ["activated", None]
        await revert("undo", written)
        assert await said(bench, written, "undo") == ["reverted", "reverted", None]
        for kind in (PROPOSAL, ACTIVATION):
            ready = condition(await bench.get(kind, written), "Ready")["message"]
            assert ready.startswith('Activation "undo" has reverted it.') and "hone revert" not in ready
        await revert("redo", "undo")
        assert await said(bench, written, "undo", "redo") == ["activated", "restored", "reverted", None]
        assert (await bench.get(ACTIVATION, written))["status"]["commands"] == ["hone revert redo -n default"]
        await revert("again", "redo")
        assert await said(bench, written, "undo", "redo") == ["reverted", "reverted", "restored", "reverted"]


async def test_deleting_the_records_of_a_revert_takes_nothing_back(bench, written):
    await bench.activate("undo", revert=written)
    for each in [await bench.get(ACTIVATION, "undo"), *await bench.backups()]:
        await bench.records.delete(each)
    await bench.settle()
    assert await said(bench, written) == ["reverted", "reverted"]


async def test_a_proposal_whose_activation_was_deleted_learns_of_the_revert(bench, written):
    await bench.delete(ACTIVATION, written)
    await bench.activate("undo", revert=written)
    assert await said(bench) == ["reverted"]


async def test_a_revert_that_has_not_written_is_not_counted(bench, written):
    async def lost(method, arguments, call):
        if method == "replace":
            raise ConnectionError
        return await call()

    await bench.create("undo", revert=written)
    bench.watched.around = lost
    with pytest.raises(ConnectionError):
        await bench.step(ACTIVATION, "undo")
    assert len(await bench.backups()) == 2
    for kind in (PROPOSAL, ACTIVATION):
        await bench.step(kind, written)
    assert await said(bench, written) == ["activated", None]


async def test_a_revert_is_shown_while_the_store_is_down(bench, written, monkeypatch):
    def down(uid):
        raise Unavailable

    await bench.create("undo", revert=written)
    await bench.step(ACTIVATION, "undo")
    monkeypatch.setattr(bench.world.runs, "get", down)
    with pytest.raises(Unavailable):
        await bench.step(PROPOSAL, written)
    assert await said(bench) == ["reverted"]
