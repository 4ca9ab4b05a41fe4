from collections import Counter

import pytest

from hone.engine.proof.verify import verify
from tests import runs
from tests.runs import CONTAINER_SCORER, exact, failure

bench = runs.bench


def crashing_on(text, times):
    seen = Counter()

    def scorer(given, profile):
        seen[given["input"], given["output"]] += 1
        return failure() if given["input"] == text and seen[text, given["output"]] <= times else exact(given, profile)

    return scorer


@pytest.mark.parametrize(("crashes", "unavailable"), [(4, 0), (5, 1)])
async def test_a_scorers_crash_is_retried_without_running_the_agent_again_and_then_unavailable(
    bench, crashes, unavailable
):
    bench.scorer = crashing_on("holdout ticket 1", crashes)
    handle = await bench.finished(scorer=CONTAINER_SCORER)
    holdout = (await handle.proposal())["spec"]["sealed"]["evidence"]["holdout"]
    assert (holdout["unavailable"], holdout["losses"], handle.status.spend.executions) == (unavailable, 0, 56)
    assert [(r.failure.kind, r.score) for r in handle.receipts() if r.failure] == [("scorer", None)] * 2 * unavailable


@pytest.mark.parametrize("printed", ["0.5", "2", "-1", "NaN", "yes", "[1]", '"1"', '{"grade": 1}', failure()])
async def test_a_scorer_that_never_gives_a_valid_score_fails_the_run(bench, printed):
    bench.scorer = lambda given, profile: printed
    handle = await bench.finished(scorer=CONTAINER_SCORER)
    assert handle.status.outcome == "failed"
    assert handle.status.reason_code == "ScorerFailed"
    assert {receipt.score for receipt in handle.receipts()} == {None}


async def test_a_run_that_fails_keeps_a_receipt_of_each_answer_that_awaited_its_score(bench):
    handle = await bench.start(scorer=CONTAINER_SCORER)
    await handle.reach_holdout()
    await handle.work("baseline")
    bench.executor.images["candidate"] = "image@2"
    await handle.pod("candidate")
    assert (await handle.reconcile()).outcome == "failed"
    assert [(r.failure.kind, bool(r.output)) for r in handle.receipts("final")] == [("stopped", True)] * 8


async def test_an_installed_scorer_that_raises_leaves_the_task_unavailable(bench, monkeypatch):
    def score(self, output, expected):
        if expected.endswith("holdout ticket 1"):
            raise RuntimeError("boom")
        return float(output == expected)

    monkeypatch.setattr(bench.world.adapters.scorers["exact"], "score", score)
    proposal = await (await bench.finished()).proposal()
    assert proposal["spec"]["sealed"]["evidence"]["holdout"]["unavailable"] == 1
    assert (await verify(proposal, bench.world.records, bench.world.runs)).verified


async def test_a_real_container_scorer_reads_the_answer_and_prints_a_fraction(bench):
    bench.executor.real.add("scorer")
    command = ["sh", "-c", """if grep -q 'no idea'; then echo 0.25; else echo '{"score": 1}'; fi"""]
    handle = await bench.finished(scorer={"type": "container", "container": {"command": command}})
    holdout = (await handle.proposal())["spec"]["sealed"]["evidence"]["holdout"]
    assert (holdout["method"], holdout["baseline"], holdout["candidate"]) == ("betting", 0.4375, 1.0)


async def test_what_looks_like_a_key_is_masked_in_a_failure(bench):
    key = "sk-" + "a1" * 16
    bench.agent = lambda text, profile: failure(stderr=f"bad key {key}")
    handle = await bench.finished()
    assert handle.status.reason_code == "AgentFailed"
    assert handle.status.summary.endswith("bad key [masked]")
    assert key not in "".join(handle.run.store.receipts())


async def test_quick_crashes_do_not_stop_a_run_whose_slower_tasks_succeed(bench):
    bench.agent = lambda text, profile: failure() if runs.number(text) % 3 == 0 else runs.router(text, profile)
    handle = await bench.start(tasks=runs.inline(runs.rows(holdout=90)))
    await handle.reach_holdout()
    pod = await handle.pod("baseline")
    await pod.exchange(want=90)
    pod.held.sort(key=lambda work: runs.number(work["input"]) % 3)
    await pod.exchange(pod.answer(30))
    assert (await handle.finish()).outcome == "proposed"
