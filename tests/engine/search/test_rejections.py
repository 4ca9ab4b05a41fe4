import pytest

from hone.api import names
from tests.runs import BY_HAND, bench, config_map, inline, rows  # noqa: F401
from tests.schedules import review

# ruff: noqa: F811

BASE, CHANGED = "Route.\n\nBe brief.\n", "Route better.\n\nBe brief.\n"
TASKS = inline(rows(holdout=24, validation=4, train=1))


def change(*texts):
    return [{"type": "authored", "name": f"g{n}", "authored": {"set": {"prompt.md": t}}} for n, t in enumerate(texts)]


@pytest.fixture
async def first(bench):
    bench.agent = lambda text, profile: f"answer to {text}" if "better" in profile["prompt.md"] else "no idea"
    await bench.put(config_map(data={"prompt.md": BASE}))
    return await bench.finished("first", generators=change(CHANGED), tasks=TASKS)


async def assert_stopped(bench, proposal, **spec):
    handle = await bench.finished(tasks=TASKS, **({"generators": change(CHANGED)} | spec))
    assert (handle.status.reason_code, handle.status.spend.executions, handle.run.state.looks) == ("NoFinalist", 0, 0)
    assert f"hone delete proposal {proposal}" in handle.status.summary
    return handle


@pytest.mark.parametrize(
    ("now", "again"),
    [
        ({"prompt.md": BASE}, CHANGED),
        ({"prompt.md": BASE, "notes.md": "Another key."}, CHANGED),
        ({"prompt.md": BASE.replace("brief", "kind")}, CHANGED.replace("brief", "kind")),
        ({"prompt.md": "Rewritten."}, CHANGED),
    ],
)
async def test_a_rejected_change_costs_nothing_again_though_its_run_is_gone(bench, first, now, again):
    await review(bench, first.status.proposal, "reject")
    await first.delete()
    await bench.put(config_map(data=now))
    await assert_stopped(bench, first.status.proposal, generators=change(again))


async def test_a_change_whose_canary_did_harm_counts_as_rejected(bench, first):
    await review(bench, first.status.proposal, "approve", canary={"activation": "tried", "state": "stopped"})
    assert "canary did harm" in (await assert_stopped(bench, first.status.proposal)).status.summary


async def test_a_run_that_follows_it_proposes_another_change_or_none(bench, first):
    await review(bench, first.status.proposal, "reject")
    await assert_stopped(bench, first.status.proposal, follows=first.status.proposal)
    other = change(CHANGED + "Say please.\n")
    answered = await bench.finished("answered", follows=first.status.proposal, generators=other, tasks=TASKS)
    assert (await answered.proposal())["spec"]["sealed"]["generator"] == "g0"


@pytest.mark.parametrize("way", ["label", "delete"])
async def test_the_bar_can_be_lifted_and_another_target_never_had_it(bench, first, way):
    await review(bench, first.status.proposal, "reject")
    await bench.put(config_map("other", {"prompt.md": BASE}))
    elsewhere = {"target": {"configMapRef": {"name": "other"}}}
    assert (await bench.finished("other", generators=change(CHANGED), tasks=TASKS, **elsewhere)).status.proposal
    rejected = await first.proposal()
    rejected["metadata"]["labels"][names.RECONSIDER] = "true"
    await (bench.records.replace if way == "label" else bench.records.delete)(rejected)
    assert (await bench.finished(generators=change(CHANGED), tasks=TASKS)).status.proposal


async def test_a_rejection_during_the_search_leaves_the_place_to_the_next_best(bench, first):
    handle = await bench.start(generators=BY_HAND, tasks=TASKS)
    for text in (CHANGED, CHANGED + "Say please.\n"):
        assert (await handle.scope().submit({"changes": {"set": {"prompt.md": text}}}))["accepted"]
    await review(bench, first.status.proposal, "reject")
    handle.scope().finish()
    await handle.finish()
    assert "Say please." in (await handle.proposal())["spec"]["sealed"]["diff"]


async def test_a_rejection_during_the_final_measurement_leaves_no_proposal(bench, first):
    handle = await bench.start(generators=change(CHANGED), tasks=TASKS)
    await handle.reach_holdout()
    await review(bench, first.status.proposal, "reject")
    assert (await handle.finish()).reason_code == "ChangeRejected"
    assert len(await bench.records.find(names.PROPOSAL, "default")) == 1
