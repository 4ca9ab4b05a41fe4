import random

import pytest

from hone.engine.proof.verify import verify
from hone.engine.runtime import lanes
from tests import runs
from tests.runs import BETTER, BY_HAND, CONTAINER_SCORER, Pod, check_ledger

bench = runs.bench


async def in_holdout(bench, **spec):
    handle = await bench.start(**spec)
    await handle.reach_holdout()
    return handle


@pytest.mark.parametrize("seed", range(12))
async def test_no_mishap_loses_or_repeats_recorded_work_or_passes_the_budget(bench, seed):
    chance, budget = random.Random(seed), 60
    scorer = CONTAINER_SCORER if seed % 2 else {}
    handle = await bench.start(budget={"executions": budget}, generators=BY_HAND, scorer=scorer)
    await handle.scope().submit({"changes": BETTER})
    handle.scope().finish()
    await handle.reconcile()
    pods, sent, recorded = [], [], []
    for step in range(250):
        pods = [pod for pod in pods if pod.lane in handle.lanes]
        for lane in handle.lanes:
            if sum(pod.lane == lane for pod in pods) < 2:
                pods.append(await Pod(bench, handle.uid, lane, f"{lane}-{step}").hello())
        if handle.status.outcome == "budget-exhausted":
            await handle.edit(budget={"executions": (budget := budget + chance.randint(1, 20))})
            continue
        if handle.status.outcome:
            break
        pod, mishap = chance.choice(pods), chance.random()
        results, want = pod.answer(chance.randint(0, 4)), chance.randint(0, 4)
        sent.append((pod, pod.request(results, want)))
        if mishap < 0.06:  # The reply is lost, so the request is sent again.
            await pod.send(sent[-1][1])
        await pod.exchange(results + results[:1], want)
        if 0.06 <= mishap < 0.10:  # An old request arrives late.
            sender, request = chance.choice(sent)
            await sender.send(request)
        elif 0.10 <= mishap < 0.13:
            pods.remove(pod)
            bench.executor.alive.discard(pod.name)
        elif 0.13 <= mishap < 0.15:
            await bench.restart()
        elif 0.15 <= mishap < 0.16:
            await handle.edit(suspend=True)
            await handle.edit(suspend=False)
        elif 0.16 <= mishap < 0.40:
            bench.clock.seconds += chance.choice([1, 1, 1, 20])
            await handle.reconcile()
        check_ledger(handle.run)
        before, recorded = recorded, list(handle.run.store.receipts())
        assert recorded[: len(before)] == before

    bench.executor.alive.clear()
    for _ in range(2):
        bench.clock.seconds += 60
        await handle.edit(budget={"executions": budget + 100})
    assert (await handle.finish()).outcome == "proposed"
    assert (await verify(await handle.proposal(), bench.world.records, bench.world.runs)).verified
    assert all(receipt.score is None for receipt in handle.receipts() if receipt.failure)
    assert len({(r.profile, r.task) for r in handle.receipts("final")}) == 40


async def test_the_arms_interleave_with_the_same_seeds(bench):
    handle = await in_holdout(bench, measurement={"repeats": 2, "seed": 7})
    pod = await handle.pod("candidate")
    while await pod.exchange(pod.answer(), want=1):
        pass
    assert len(handle.receipts("final")) == 3 * 2
    await handle.finish()
    arms = {}
    for receipt in handle.receipts("final"):
        arms.setdefault(receipt.profile, []).append((receipt.task, receipt.repeat, receipt.seed))
    baseline, candidate = arms.values()
    assert baseline == candidate
    assert len({seed for _, _, seed in baseline}) == 40


async def test_a_pod_changes_profile_only_when_it_holds_nothing(bench):
    handle = await bench.start(generators=BY_HAND)
    await handle.scope().submit({"changes": BETTER})
    pod = await handle.pod("search")
    assert len(await pod.exchange(want=100)) == 8
    assert await pod.exchange(pod.answer(7), want=100) == []
    assert len(await pod.exchange(pod.answer(), want=100)) == 8
    assert handle.run.profile(pod.profile).data == {"prompt.md": "better"}


@pytest.mark.parametrize(("gone", "seconds"), [(True, 1), (False, 31)], ids=["gone", "silent"])
async def test_the_work_of_a_lost_pod_is_handed_out_again_and_its_late_results_are_dropped(bench, gone, seconds):
    handle = await in_holdout(bench)
    lost, other = await handle.pod("baseline", "lost"), await handle.pod("baseline", "other")
    tasks = [work["task"] for work in await lost.exchange(want=2)]
    if gone:
        bench.executor.alive.remove("lost")
    bench.clock.seconds += seconds
    await handle.reconcile()
    assert [work["task"] for work in await other.exchange(want=2)] == tasks
    await lost.exchange(lost.answer())
    assert [(r.failure.kind, r.score, r.pod) for r in handle.receipts("final")] == [("lost", None, "lost")] * 2


async def test_a_result_of_an_earlier_attempt_does_not_settle_the_next(bench):
    pod = await (handle := await in_holdout(bench)).pod("baseline")
    await pod.exchange(want=1)
    stale = pod.answer()
    await pod.exchange(want=1)
    await pod.exchange(stale)
    assert [receipt.score for receipt in handle.receipts("final")] == [None]


async def test_a_pod_that_outlives_the_operator_hands_in_its_work(bench):
    pod = await (handle := await in_holdout(bench)).pod("baseline")
    await pod.exchange(want=4)
    bench.clock.seconds += 600
    await bench.restart()
    await handle.reconcile()
    await pod.exchange(pod.answer())
    assert (await handle.finish()).spend.executions == 56


async def test_a_task_that_keeps_losing_its_pod_is_unavailable_and_counts_against_the_candidate(bench):
    handle = await in_holdout(bench, tasks=runs.inline(runs.rows(holdout=8)))
    pod = await handle.pod("candidate")
    for _ in range(5):
        await pod.exchange(want=4)
        pod.held.clear()
    status = await handle.finish()
    assert (status.outcome, status.reason_code) == ("inconclusive", "GateNotPassed")
    assert "8 held-back tasks, 4 unscored" in status.summary
    assert [(each.kind, each.count) for each in status.failures] == [("lost", 20)]


@pytest.mark.parametrize("latency", [-1.0, 0.0, float("inf"), float("nan")])
async def test_an_impossible_latency_is_not_recorded(bench, latency):
    pod = await (handle := await in_holdout(bench)).pod("baseline")
    await pod.exchange(want=1)
    await pod.exchange([result | {"latencyMs": latency} for result in pod.answer()])
    assert [receipt.latency_ms for receipt in handle.receipts("final")] == [None]


async def test_arms_whose_images_differ_are_not_compared(bench):
    bench.executor.images[lanes.CANDIDATE] = "image@2"
    status = (await bench.finished()).status
    assert (status.outcome, status.reason_code) == ("failed", "ImageChanged")
    assert "from image@1 to image@2" in status.summary


@pytest.mark.parametrize(
    ("required", "network", "outcome"),
    [(True, "enforced", "proposed"), (True, "open", "failed"), (True, "none", "failed"), (False, "open", "proposed")],
)
async def test_an_open_network_stalls_the_run_or_is_noted_in_the_proposal(bench, required, network, outcome):
    bench.world.settings.require_network_policy, bench.network = required, network
    handle = await bench.finished()
    assert handle.status.outcome == outcome
    if outcome == "failed":
        assert handle.status.reason_code == "NetworkOpen"
        assert "sandbox.requireNetworkPolicy=false" in handle.status.summary
        assert handle.status.spend.executions == 0
    else:
        assert (await handle.proposal())["spec"]["sealed"]["evidence"]["networkIsolation"] == network


async def test_a_driver_gets_a_conversations_messages_one_by_one_and_only_while_it_holds_the_task(bench):
    tasks = runs.inline([{"turns": ["first", "second"], "expected": "ok"}])
    handle = await bench.start(tasks=tasks, generators=[])
    pod = await handle.pod("baseline")
    (work,) = await pod.exchange(want=1)
    assert (work["input"], work["conversation"]) == (None, True)

    async def turn(*said, **other):
        so_far = {"pod": pod.name, "lease": work["lease"], "turns": [{"user": each, "reply": "ok"} for each in said]}
        return (await bench.call(handle.token("baseline"), "/sandbox/v1/turn", so_far | other))[1]

    assert [await turn(), await turn("first")] == [{"message": "first"}, {"message": "second"}]
    assert (await turn("first", "second"), "message" in await turn(pod="another")) == ({"ended": "script"}, False)
