import random

import pytest

from hone.engine.proof.verify import verify
from hone.ports.store import RunRef
from hone.wire import limits
from tests import runs
from tests.runs import CONTAINER_SCORER, authored, config_map, from_secret, inline, rows, secret

bench = runs.bench

AGENT = {"command": ["unused"]}
DETERMINISTIC = {"agent": AGENT | {"deterministic": True}}


def reused(handle):
    return [each for each in handle.receipts() if each.reused]


async def test_a_later_search_reuses_the_baseline_even_after_the_run_is_deleted(bench):
    first = await bench.finished()
    spent, manifest = first.status.spend.executions, first.status.manifest
    await first.delete()
    await bench.restart()
    second = await bench.finished(generators=authored("better", "other"))
    assert {(each.phase, each.reused, each.profile) for each in reused(second)} == {
        ("validation", manifest, second.run.manifest.base_digest)
    }
    assert (second.status.progress.reused, second.status.spend.executions) == (8, spent - 8 + 8)
    sealed = (await second.proposal())["spec"]["sealed"]
    assert (sealed["evidence"]["holdout"]["reused"], sealed.get("warnings", [])) == (0, [])
    assert (await verify(await second.proposal(), bench.world.records, bench.world.runs)).verified


async def test_training_results_are_reused_too(bench):
    for name, expected in (("first", 0), ("second", 8)):
        handle = await bench.start(name, generators=runs.BY_HAND)
        await handle.during(
            handle.scope().evaluate({"tasks": [task.id for task in handle.run.tasks(handle.run.manifest.train)]})
        )
        handle.scope().finish()
        await handle.finish()
        assert (len(reused(handle)), handle.status.spend.executions) == (expected, 8 - expected)


async def test_held_back_results_are_reused_for_a_deterministic_agent_and_the_proposal_says_so(bench):
    first, second = [await bench.finished(name, **DETERMINISTIC) for name in ("first", "second")]
    before, after = [(await each.proposal())["spec"]["sealed"] for each in (first, second)]
    assert second.status.spend.executions == first.status.spend.executions // 2
    stricter = {name: after["evidence"]["holdout"][name] for name in ("interval", "confidence", "stageConfidence")}
    assert after["evidence"]["holdout"] == before["evidence"]["holdout"] | stricter | {"reused": 20, "looks": 2}
    assert "earlier run supplied 20 held-back results" in after["warnings"][0]
    assert "not timed together" in after["evidence"]["latency"]["unavailable"]
    assert (await verify(await second.proposal(), bench.world.records, bench.world.runs)).verified


@pytest.mark.parametrize(
    "changed",
    [
        {"criteria": [{"name": "says", "type": "regex", "regex": {"pattern": "a"}}]},
        {"agent": AGENT | {"timeout": "61s"}},
        {"agent": AGENT | {"env": [{"name": "MODE", "value": "fast"}]}},
        {"scorer": {"type": "contains"}},
        {"measurement": {"seed": 1}},
        {"namespace": "other"},
        {"tasks": inline([each | {"expected": each["expected"] + " "} for each in rows()])},
        {"gates": {"maxLatencyIncrease": 1}},
    ],
    ids=lambda changed: next(iter(changed)),
)
async def test_any_change_of_the_run_misses(bench, changed):
    await bench.finished("first")
    assert not reused(await bench.finished("changed", **changed))
    assert reused(await bench.finished("same"))


async def test_another_profile_image_or_week_misses(bench):
    await bench.finished("first")
    bench.executor.images = dict.fromkeys(("search", "baseline", "candidate"), "image@2")
    assert not reused(await bench.finished("image"))
    await bench.put(config_map(data={"prompt.md": "edited"}))
    assert not reused(await bench.finished("profile"))
    bench.clock.seconds = 7 * 24 * 3600
    assert reused(await bench.finished("same"))
    bench.clock.seconds += 1
    assert not reused(await bench.finished("late"))


async def test_another_image_of_the_scorer_misses(bench):
    async def run(name, image):
        bench.executor.images = {"scorer": image}
        handle = await bench.start(name, scorer=CONTAINER_SCORER)
        await handle.pod("scorer")
        await handle.finish()
        return len(reused(handle))

    assert [await run("first", "a"), await run("same", "a"), await run("other", "b")] == [0, 8, 0]


@pytest.mark.parametrize("unknown", ["egress", "secret", "image", "network"])
async def test_an_environment_that_is_not_wholly_known_is_never_cached(bench, unknown):
    await bench.put(secret("value"))
    agent = AGENT | {"egress": {"egress": [{}]}, "secret": {"env": [from_secret("KEY")]}}.get(unknown, {})
    bench.network = "open" if unknown == "network" else "enforced"
    bench.executor.images = dict.fromkeys(("search", "baseline", "candidate")) if unknown == "image" else {}
    for name in ("first", "second"):
        handle = await bench.finished(name, agent=agent)
        assert (handle.status.outcome, reused(handle)) == ("proposed", [])


async def test_a_run_on_an_open_network_takes_nothing_from_one_on_a_closed_one(bench):
    await bench.finished("closed")
    bench.network = "open"
    assert not reused(await bench.finished("open"))


@pytest.mark.parametrize(("broken", "outcome"), [(True, "failed"), (False, "proposed")])
async def test_reused_results_do_not_vouch_for_fresh_pods(bench, broken, outcome):
    await bench.finished("first", tasks=inline(rows(holdout=10)), **DETERMINISTIC)

    def agent(text, profile):
        crashes = broken and profile["prompt.md"] != "better" and "holdout" in text
        return runs.failure() if crashes else runs.router(text, profile)

    bench.agent = agent
    second = await bench.finished("second", **DETERMINISTIC)
    assert (second.status.outcome, sum(each.phase == "final" for each in reused(second))) == (outcome, 9)


async def test_a_baseline_that_sometimes_times_out_keeps_its_score_from_run_to_run(bench):
    chance, means = random.Random(0), []
    bench.agent = lambda text, profile: runs.failure("timeout") if chance.random() < 0.3 else f"answer to {text}"
    for name in ("first", "second", "third"):
        handle = await bench.finished(name, tasks=inline(rows(validation=30)))
        scores = [each.score for each in handle.run.receipts("validation", handle.run.manifest.base_digest)]
        means.append(sum(scores) / len(scores))
    assert len(reused(handle)) == 30
    assert means[0] == means[1] == means[2] < 0.9


async def test_a_passing_fault_on_held_back_tasks_never_becomes_a_later_gain(bench):
    def agent(text, profile):
        fails = profile["prompt.md"] == "base" and troubled and runs.number(text) % 2
        return runs.failure("timeout") if fails else f"answer to {text}"

    bench.agent, alone = agent, {"tasks": inline(rows(validation=0, train=0))} | DETERMINISTIC
    troubled = True
    await bench.finished("first", **alone)
    troubled = False
    second = await bench.finished("second", **alone)
    assert (second.status.outcome, reused(second)) == ("no-improvement", [])


async def test_a_baseline_that_never_worked_leaves_nothing_for_the_run_after_its_mending(bench):
    bench.agent = lambda text, profile: runs.failure()
    assert (await bench.finished("first")).status.outcome == "failed"
    bench.agent = runs.router
    assert not reused(await bench.finished("second"))


def test_a_tenant_keeps_only_its_newest_results_and_loses_them_with_its_namespace(bench, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 10)
    store = bench.world.store
    one, other = (store.create(RunRef(each, each, each, "run"), [], [], "").baselines for each in ("one", "other"))
    for cache, key in ((other, "a"), (one, "a"), (one, "b"), (one, "c")):
        cache.put("environment", {key: "12345"}, 1, 0)
    assert [bool(one.get("environment", key, 0)) for key in "abc"] == [False, True, True]
    store.drop_tenant("one")
    assert [cache.holds("environment", 0) for cache in (one, other)] == [False, True]
