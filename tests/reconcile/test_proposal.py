import pytest

from hone.api.names import ACTIVATION, CANDIDATE, CONFIG_MAP, PROPOSAL, RUN
from hone.api.proposal import REVIEWS_KEPT
from hone.engine.runtime.run import unreadable
from hone.ports.records import Refused
from hone.ports.store import Unavailable
from tests.proposals import BASE, CHANGED, TARGET, condition


@pytest.mark.parametrize(
    ("decision", "state", "writes"),
    [("approve", "activated", [CHANGED]), ("reject", "rejected", []), ("request-changes", "changes-requested", [])],
)
async def test_feedback_is_kept_and_leaves_room_for_one_final_decision(bench, decision, state, writes):
    await bench.review("first", "feedback", "author", comment="Why?")
    await bench.settle()
    assert (await bench.proposal())["status"]["state"] == "awaiting-review"
    await bench.review("first", decision)
    await bench.settle()
    status = (await bench.proposal())["status"]
    reviews = [(each["reviewer"], each["decision"], each.get("comment")) for each in status["reviews"]]
    assert reviews == [("author", "feedback", "Why?"), ("reviewer", decision, None)]
    assert (status["state"], bench.watched.writes) == (state, writes)
    assert bench.watched.events.count((PROPOSAL, state.title().replace("-", ""), False)) == 1
    with pytest.raises(Refused, match="final decision"):
        await bench.review("first", "feedback")


async def test_only_the_latest_reviews_are_kept(bench):
    for number in range(REVIEWS_KEPT + 1):
        await bench.review("first", "feedback", comment=str(number))
        await bench.step(PROPOSAL, bench.proposals["first"])
    comments = [each["comment"] for each in (await bench.proposal())["status"]["reviews"]]
    assert comments == [str(number + 1) for number in range(REVIEWS_KEPT)]


async def test_in_manual_mode_an_approval_waits_for_an_activation(bench):
    assert await bench.approve("manual") is None
    assert ((await bench.proposal("manual"))["status"]["state"], bench.watched.writes) == ("approved", [])
    await bench.activate("write", proposal=bench.proposals["manual"])
    assert ((await bench.proposal("manual"))["status"]["state"], bench.watched.writes) == ("activated", [CHANGED])


async def test_a_deleted_automatic_activation_is_not_made_again(bench):
    bench.world.settings.applying_is_off = "Applying is off."
    await bench.records.delete(await bench.approve())
    bench.world.settings.applying_is_off = None
    await bench.settle()
    assert (await bench.records.find(ACTIVATION, "default"), bench.watched.writes) == ([], [])


async def test_stale_follows_the_target_without_a_resync_and_warns_once(bench):
    async def stale_after(change):
        await change
        await controller.queue.idle()
        stale = condition(await bench.proposal(), "Stale")
        return stale["status"], stale["reason"]

    async with bench.operator() as controller:
        assert await stale_after(bench.edit(metadata={"annotations": {}})) == ("False", "TargetUnchanged")
        assert await stale_after(bench.edit({"notes.txt": "Edited."})) == ("True", "TargetChanged")
        assert await stale_after(bench.edit({"notes.txt": "Again."})) == ("True", "TargetChanged")
        # One for each Proposal that was fresh.
        assert bench.watched.events == [(PROPOSAL, "Stale", True)] * 3
        assert await stale_after(bench.edit(BASE.data)) == ("False", "TargetUnchanged")
        assert await stale_after(bench.remake_target(BASE)) == ("True", "TargetChanged")
        assert await stale_after(bench.delete(CONFIG_MAP, TARGET)) == ("True", "TargetGone")


async def test_a_write_makes_rivals_stale_but_not_its_own_proposal(bench):
    await bench.approve()
    stale = [condition(await bench.proposal(run), "Stale")["status"] for run in ("first", "rival", "later")]
    assert stale == ["False", "True", "False"]


async def test_a_conditions_time_moves_only_when_its_status_does(bench):
    before = await bench.proposal()
    await bench.edit({"notes.txt": "Edited."})
    await bench.review("first", "reject")
    await bench.settle()
    after = await bench.proposal()
    assert condition(after, "Ready")["lastTransitionTime"] == condition(before, "Ready")["lastTransitionTime"]
    assert condition(after, "Stale")["lastTransitionTime"] == "2100-01-01T00:00:00Z"


async def test_a_deleted_run_takes_undecided_proposals_and_leaves_decided_ones_their_evidence(bench):
    await bench.approve("manual")
    await bench.review("first", "feedback")
    for run in bench.proposals:
        await bench.delete(RUN, run)
    await bench.settle()
    assert [each["metadata"]["name"] for each in await bench.records.find(PROPOSAL, None)] == [
        bench.proposals["manual"]
    ]
    assert ([ref.name for ref in bench.store.runs()], await bench.records.find(CANDIDATE, None)) == (["manual"], [])
    assert (await bench.activate("write", proposal=bench.proposals["manual"]))["status"]["outcome"] == "applied"
    async with bench.controller() as controller:
        await bench.delete(PROPOSAL, bench.proposals["manual"])
        await controller.queue.idle()
    assert bench.store.runs() == []


def health(obj):
    lost = condition(obj, "EvidenceLost")
    return condition(obj, "Ready")["status"], lost and lost["reason"]


async def test_a_proposal_whose_run_the_store_has_lost_is_not_ready(bench):
    await bench.approve()
    for ref in bench.store.runs():
        if ref.name != "later":
            bench.world.runs.forget(bench.world.runs.get(ref.uid))
    await bench.settle()
    lost = [health(await bench.proposal(run)) for run in ("first", "rival", "later")]
    assert lost == [("False", "RunGone"), ("False", "RunGone"), ("True", None)]


async def test_an_approved_proposal_is_ready_again_once_its_run_leaves_quarantine(bench):
    await bench.approve("manual")
    (ref,) = bench.store.runs("default", "manual")
    bench.store.quarantine.revise([unreadable(ref, "It cannot be read.")])
    async with bench.operator() as controller:
        # The first resync after start-up reads each target, which wakes its Proposals anyway.
        await controller.resync()
        await controller.queue.idle()
        assert health(await bench.proposal("manual")) == ("False", "Quarantined")
        bench.store.quarantine.revise(release=[ref.uid])
        await controller.resync()
        await controller.queue.idle()
    assert health(await bench.proposal("manual")) == ("True", None)


async def test_a_store_that_is_down_has_lost_nothing(bench, monkeypatch):
    def down(uid):
        raise Unavailable

    await bench.review("first")
    before = await bench.proposal()
    monkeypatch.setattr(bench.world.runs, "get", down)
    with pytest.raises(Unavailable):
        await bench.step(PROPOSAL, bench.proposals["first"])
    assert (await bench.proposal(), await bench.records.find(ACTIVATION, None)) == (before, [])
