import asyncio
import re

import pytest

from hone.api import operations
from hone.api.feedback import Feedback
from hone.api.yardstick import YardstickDecision
from hone.app.client import decisions
from hone.library import Hone
from tests import proposals as built

HOSTILE = "<script>alert(1)</script>\"'><img src=x onerror=alert(1)>{{7*7}}=1+1"
SECTIONS = ["recommendation", "happened", "change", "results", "tasks", "search", "decide", "live"]


def sections(page):
    return re.findall(r'<section id="(\w+)"', page.html)


async def test_an_empty_inbox_says_how_to_start_and_why_applying_is_off(empty):
    assert "hone init my-agent" in (await empty.get("/")).text("start")
    empty.off = "The store is not persistent."
    assert "Applying is off, so an approved change is not written. The store" in (await empty.get("/")).text()


async def test_the_inbox_puts_reviews_first_and_gives_each_target_its_profile(visitor):
    page = await visitor.get("/")
    assert sections(page) == ["waiting", "running", "targets", "health"]
    assert re.findall(r'href="/runs/(\w+)"', page.part("waiting"))[-1] == "later"
    assert built.BASE.digest[7:19] in page.text("targets")
    await visitor.press("first", "decide", "feedback", comment="A change takes stock of the store first.")
    assert visitor.proposals["later"] in (await visitor.get("/")).text("health")


async def test_an_investigation_is_in_order_and_shows_what_is_missing_as_missing(visitor):
    page = await visitor.get("/runs/first")
    assert sections(page) == SECTIONS[:-1]
    assert page.text("recommendation").startswith("Approve: this change raises the score from 0.0% to 100.0% on 10")
    assert "not captured" in page.text("happened")
    assert "Cost Not measured." in page.text("results")
    gates = (await visitor.stored("Proposal", visitor.proposals["first"]))["spec"]["sealed"]["gates"]
    assert all(gate["message"] in page.text("results") for gate in gates)
    assert page.part("search").count("<circle") == 3
    assert built.ESCAPE not in page.html


async def test_a_decided_proposal_outlives_its_run(visitor):
    await visitor.press("first", "decide", "approve")
    async with visitor.backend() as backend:
        await decisions.delete(backend, "ImprovementRun", "first")
    assert (await visitor.get("/runs/first")).status == 404
    page = await visitor.get(f"/proposals/{visitor.proposals['first']}")
    assert sections(page) == [each for each in SECTIONS if each != "search"]


@pytest.mark.parametrize(
    "path", ["/runs/%3Cb%3E", "/targets/%3Cb%3E", "/runs/first/evidence", "/proposals/..%2F", "/x"]
)
async def test_what_does_not_exist_gets_a_page_that_says_so(visitor, path):
    page = await visitor.get(path)
    assert (page.status, "There is no" in page.text("error"), "<b>" in page.html) == (404, True, False)


async def test_other_peoples_text_stays_text_on_every_page(empty):
    call = {"type": "function_call", "call_id": "c", "name": HOSTILE, "arguments": "{}"}
    refused = {"type": "function_call_output", "call_id": "c", "output": "approval policy is Never"}
    trace = [{"type": "response_item", "timestamp": "2026-01-01T00:00:00Z", "payload": p} for p in (call, refused)]
    change = {"set": {"prompt.md": f"Shout {HOSTILE}\n" + "more\n" * 20000 + "The end.\n"}}
    run = built.run("run", change, evidence={"sources": [{"inline": trace}]})
    for row in run["spec"]["tasks"]["sources"][0]["inline"]:
        row |= {
            "input": HOSTILE + row["input"],
            "expected": HOSTILE,
            "tags": ["<script>"],
            "id": f"<img>{row['input']}",
        }

    def agent(text, profile):
        return HOSTILE if "Shout" in profile["prompt.md"] else f"\u202e{HOSTILE}"

    await asyncio.to_thread(Hone(empty.folder, agent=agent).apply, built.target(), run)
    measure = {"name": HOSTILE, "direction": "higher", "scope": HOSTILE}
    decision = YardstickDecision(goal=HOSTILE, measure=measure, next={"method": HOSTILE, "bound": HOSTILE})
    async with empty.backend() as backend:
        await backend.call(operations.RECORD_YARDSTICK, built.TARGET, decision)
        await backend.call(operations.ADD_FEEDBACK, built.TARGET, Feedback(comment=HOSTILE, input={HOSTILE: 1}))
        await backend.call(operations.ADD_FEEDBACK, built.TARGET, Feedback(comment="between us", private=True))
    await empty.press("run", "tasks", "open")
    await empty.press("run", "decide", "approve", comment=HOSTILE)

    pages = {path: await empty.get(path) for path in ("/runs/run?q=<script>", "/targets/profile", "/runs/run/evidence")}
    for page in pages.values():
        assert HOSTILE in page.text()
        assert re.findall(r"<script[^>]*>|<img|\u202e|between us", page.html) == [
            '<script src="/static/hone.js" defer>'
        ]
    run, target, _ = pages.values()
    assert all(HOSTILE in run.text(each) for each in ("change", "tasks", "decide"))
    assert all(HOSTILE in target.text(each) for each in ("history", "yardsticks", "feedback"))
    # The Proposal holds only the start of so long a diff.
    assert "The end." in run.text("change")


async def test_the_live_result_is_drawn_look_by_look(empty):
    live = {"type": "feedback", "initialDelay": "0s", "minSamples": 1}
    hone = Hone(empty.folder, agent=lambda text, profile: text.upper() if "Shout" in profile["prompt.md"] else text)
    await asyncio.to_thread(hone.apply, built.target(), built.run("run", live=live))
    async with empty.backend() as backend:
        await backend.call(operations.ADD_FEEDBACK, built.TARGET, Feedback(score=0, digest=built.BASE.digest))
    assert "After: Not measured" in (await empty.press("run", "decide", "approve")).text("live").replace(", of 0", ": ")
    async with empty.backend() as backend:
        for score in (1, 0, 1):
            await backend.call(
                operations.ADD_FEEDBACK, built.TARGET, Feedback(score=score, digest=built.CHANGED.digest)
            )
    page = await empty.get("/runs/run")
    assert len(re.search(r'class="trend" points="([^"]*)"', page.html)[1].split()) == 3
    assert ("66.7%" in page.text("live"), "measuring" in (await empty.get("/")).text("targets")) == (True, True)


async def test_events_give_the_whole_version_so_a_reconnect_misses_nothing(visitor):
    async def event(response):
        lines = (line.decode().strip() async for line in response.content)
        return await anext(line.removeprefix("data: ") async for line in lines if line.startswith("data: "))

    def version(page):
        return re.search(r'data-version="(\w+)"', page.html)[1]

    async with visitor.http.get("/runs/first/events") as response:
        assert await event(response) == version(await visitor.get("/runs/first"))
    after = version(await visitor.press("first", "decide", "feedback", comment="While away."))
    async with visitor.http.get("/runs/first/events") as response:
        assert await event(response) == after
        await visitor.press("first", "decide", "reject")
        assert await event(response) != after
    async with visitor.http.get("/runs/gone/events") as response:
        assert "There is no ImprovementRun" in await event(response)
