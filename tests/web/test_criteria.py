import json

import pytest

from hone.api import names
from hone.engine.notifications import messages
from hone.ports.clock import Clock
from hone.web.resources import Proposal
from tests import criteria_runs
from tests.cli.test_criteria import in_order, interval


@pytest.fixture
def runs(empty, tmp_path_factory):
    return criteria_runs.copy(tmp_path_factory, empty.folder)


async def test_a_proposals_page_gives_a_criterion_that_fell_before_it_advises_approval(empty, runs):
    page, fell = await empty.get("/runs/fell"), 'lowers the criterion "zebra-cites" from 100.0% to 96.7%, and raises'
    assert page.text("recommendation").startswith(f"Look closer before you approve: this change {fell}")
    assert in_order(page.text("criteria"), f"zebra-cites 30 100.0% 96.7% -3.3 {interval(runs['fell'])}", "%) fell")
    assert in_order(page.html, 'id="criteria"', 'id="results"') and "could be chance" in page.text("decide")
    assert fell in (await empty.get("/")).text("waiting")
    clean = await empty.get("/runs/passed-over")
    assert clean.text("recommendation").startswith("Approve: ") and "held (strict)" in clean.text("criteria")
    assert "Validation passed it over" in clean.text("search")


async def test_the_page_of_a_run_gives_its_criteria(empty, runs):
    blocked, mixed, talk = [await empty.get(f"/runs/{each}") for each in ("blocked", "mixed", "talk")]
    assert blocked.text("recommendation").startswith('Keep what you have: the criterion "zebra-email" blocks')
    assert mixed.text("recommendation").startswith('Look closer: the criterion "zebra-cites" fell.')
    assert "The score alone is better" in mixed.text("results")
    assert "mixed a criterion fell" in (await empty.get("/")).text("finished")
    assert "zebra-calls 3 33.3%" in talk.text("criteria") and "okapi" not in talk.html


async def test_a_held_back_task_that_got_worse_on_a_criterion_is_listed_first_with_its_scores(empty, runs):
    await empty.press("fell", "tasks", "open")
    tasks = (await empty.get("/runs/fell")).text("tasks")
    assert in_order(tasks, "Worse 1", "worse on zebra-cites", "zebra-cites: 1", "zebra-cites: 0")


async def test_a_notification_gives_a_criterion_that_fell_first_and_links_no_name(empty, runs):
    obj = await empty.stored(names.PROPOSAL, runs["fell"]["proposal"])
    sealed, sent = Proposal.of(obj).sealed, []
    sealed.evidence.criteria[0].name = "example.com"
    async with empty.backend() as backend:
        store = backend.world.store
        store.outbox.add = sent.append
        await messages.proposal_waits(obj, sealed, backend.records, store, Clock())
    body = json.loads(sent[0].body)
    assert 'awaits review: -3.3 points on the criterion "example[.]com", and +66.7 points' in body["text"]
    assert body["data"]["criteria"] == [each.dump() for each in sealed.evidence.criteria]
