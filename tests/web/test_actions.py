import pytest

from hone.api import names
from hone.app.client import decisions
from hone.cli.options import Options
from hone.web import actions, case
from tests import proposals as built
from tests.reasons import refused_as


async def test_an_approval_is_written_and_one_action_returns_to_the_prior_state(visitor):
    page = await visitor.press("first", "decide", "approve", comment="Fine.\r\nShip it.")
    assert await visitor.profile() == built.CHANGED
    assert page.text("recommendation").startswith("This change is in place.")
    spec = (await visitor.stored("Proposal", visitor.proposals["first"]))["spec"]
    assert (spec["review"]["comment"], spec["review"]["digest"]) == ("Fine.\nShip it.", spec["digest"])

    form = page.form("live") | {"do": "revert"}
    assert (await visitor.post("/runs/first", form | {"activation": "another"})).status == 409
    page = await visitor.post("/runs/first", form)
    assert await visitor.profile() == built.BASE
    assert page.text("recommendation").startswith("This change was written and then undone.")
    assert 'id="revert"' not in page.html
    assert "first undone" in (await visitor.get("/")).text("finished")
    again = await visitor.post("/runs/first", form)
    assert (again.status, "no longer in place" in again.text()) == (409, True)

    history = (await visitor.get("/targets/profile")).text("history")
    undone, made = history.split("Change from first")
    assert "Revert of the change from first" in undone
    assert ("\N{MINUS SIGN}Shout." in undone, "+Shout." in made) == (True, True)


async def test_approving_again_from_an_old_page_says_that_the_change_was_reverted(visitor):
    form = (await visitor.get("/runs/first")).form("decide") | {"do": "approve"}
    await visitor.post("/runs/first", form)
    await visitor.press("first", "live", "revert")
    page = await visitor.post("/runs/first", form)
    assert (page.status, "To get it back" in page.text(), await visitor.profile()) == (409, True, built.BASE)


@pytest.mark.parametrize("digest", ["", "rival"])
async def test_a_decision_binds_only_the_digest_that_was_shown(visitor, digest):
    other = digest and (await visitor.get(f"/runs/{digest}")).form("decide")["digest"]
    page = await visitor.press("first", "decide", "approve", digest=other, comment="Long thoughts.")
    assert (page.status, "nothing was done" in page.text()) == (409, True)
    assert ">Long thoughts.</textarea>" in page.html
    assert "review" not in (await visitor.stored("Proposal", visitor.proposals["first"]))["spec"]


async def test_the_digest_is_checked_again_as_the_decision_is_recorded(visitor):
    async with visitor.backend() as backend:
        read = await case.of_run(backend, "first")
        # As if the Proposal had been replaced since it was read.
        shown = read.proposal.spec.digest = "sha256:" + "0" * 64
        with refused_as("InvalidSpec", "digest"):
            await actions.perform(visitor.site, backend, read, {"do": "approve", "digest": shown})


async def test_a_comment_leaves_it_open_and_asking_for_changes_needs_one(visitor):
    for do in ("request-changes", "feedback"):
        assert "Write a comment first" in (await visitor.press("first", "decide", do, comment=" ")).text()
    assert 'id="approve"' in (await visitor.press("first", "decide", "feedback", comment="Why?")).html
    form = (await visitor.get("/runs/first")).form("decide")
    page = await visitor.post("/runs/first", form | {"do": "request-changes", "comment": "Less loud."})
    assert f"follows: {visitor.proposals['first']}" in page.text("recommendation")
    assert ("Why?" in page.text("decide"), 'id="approve"' in page.html) == (True, False)
    late = await visitor.post("/runs/first", form | {"do": "approve", "comment": "Mine."})
    assert ("final decision" in late.text(), "not sent: Mine." in late.text()) == (True, True)
    assert await visitor.profile() == built.BASE


async def test_a_stale_proposal_says_so_before_the_click_and_can_still_be_rejected(visitor):
    await visitor.press("first", "decide", "approve")
    page = await visitor.get("/runs/rival")
    assert page.text("recommendation").startswith("Do not approve: this change is out of date.")
    assert page.disabled == {"approve"}
    assert "out of date" in (await visitor.get("/")).text("waiting")
    assert (await visitor.press("rival", "decide", "approve")).status == 409
    assert "was rejected" in (await visitor.press("rival", "decide", "reject")).text("recommendation")


async def test_the_command_that_mends_a_stale_proposal_goes_to_the_same_cluster(visitor):
    async with visitor.backend() as backend:
        proposal = await backend.records.get(names.PROPOSAL, "default", visitor.proposals["first"])
        built.condition(proposal, "Stale").update(status="True", message="To allow it: kubectl label deployment a b=c")
        await backend.records.replace_status(proposal)
    object.__setattr__(visitor.site, "with_flags", Options(context="there").with_flags)
    page = await visitor.press("first", "decide", "approve")
    assert (page.status, "kubectl label" in page.text()) == (409, False)
    assert "kubectl --context there label" in page.text("decide")


async def test_a_manual_proposal_is_written_by_a_second_action(visitor):
    page = await visitor.press("manual", "decide", "approve")
    assert ("waits for someone" in page.text("recommendation"), await visitor.profile()) == (True, built.BASE)
    visitor.lacking = {"activate"}
    assert (await visitor.get("/runs/manual")).disabled == {"activate"}
    await visitor.press("manual", "live", "activate")
    assert await visitor.profile() == built.CHANGED


async def test_what_a_role_lacks_is_disabled_with_the_reason(visitor):
    assert (await visitor.get("/runs/first")).disabled == set()
    visitor.lacking = {"approve", "create"}
    page = await visitor.get("/runs/first")
    assert page.disabled == {"approve", "reject", "request-changes", "feedback", "open"}
    assert ("hone-reviewer" in page.text("decide"), "hone-exporter" in page.text("tasks")) == (True, True)
    async with visitor.backend() as backend:
        await decisions.review(backend, visitor.proposals["first"], "approve", None)
    page = await visitor.get("/runs/first")
    assert ("revert" in page.disabled, "hone-reverter" in page.text("live")) == (True, True)


async def test_held_back_tasks_are_shown_only_once_opened_and_turning_pages_is_no_other_opening(visitor):
    assert "first holdout" not in (await visitor.get("/runs/first?show=all&q=holdout")).html
    assert (await visitor.post("/runs/first", {"do": "open", "run": "an earlier run of this name"})).status == 409
    page = await visitor.press("first", "tasks", "open")
    assert "Better 10" in page.text("tasks")
    found = (await visitor.get("/runs/first?q=Holdout+7&page=x")).text("tasks")
    assert "Before: score 0 first holdout 7 After: score 1 FIRST HOLDOUT 7" in found
    assert "holdout 6" not in found
    assert (await visitor.stored("ImprovementRun", "first"))["status"]["openings"] == 1
    assert "rival holdout" not in (await visitor.get("/runs/rival")).html
    for run in ("rival", "manual", "later"):
        await visitor.press(run, "tasks", "open")
    assert "first holdout" not in (await visitor.get("/runs/first")).html


async def test_an_approved_change_that_went_stale_cannot_be_written(visitor):
    await visitor.press("manual", "decide", "approve")
    await visitor.press("rival", "decide", "approve")
    page = await visitor.press("manual", "live", "activate")
    assert (page.status, page.disabled) == (409, {"activate"})


@pytest.mark.parametrize(("run", "button"), [("manual", "activate"), ("first", "revert")])
async def test_no_second_write_is_offered_while_one_is_under_way(visitor, run, button):
    await visitor.press(run, "decide", "approve")
    metadata = {"name": "pending", "namespace": "default"}
    obj = {"apiVersion": names.API_VERSION, "kind": names.ACTIVATION, "metadata": metadata}
    async with visitor.backend() as backend:
        await backend.records.create(obj | {"spec": {"proposal": visitor.proposals[run]}})
    page = await visitor.get(f"/runs/{run}")
    assert (page.disabled, "A write is under way." in page.text("live")) == ({button}, True)
