"""Any process may be killed at any moment."""

from collections import Counter

import pytest

from e2e import objects
from e2e.chaos import plan
from e2e.chaos.campaign import conduct
from e2e.cluster import OPERATOR, bare_only, kill_operator, message
from e2e.form import LONG

pytestmark = pytest.mark.alone


@bare_only
async def test_every_invariant_holds_under_each_kind_of_fault():
    result = await conduct(plan.short(seed=1))
    assert not result.failures, str(result)


def test_killing_the_operator_and_deleting_a_pod_loses_and_repeats_no_recorded_work(space):
    holdout, validation = (120, 30) if LONG else (60, 8)
    slow = "import time; time.sleep(0.25)"
    space.apply(
        objects.target(),
        objects.run(
            behaviour=slow,
            tasks=objects.rows(holdout, validation),
            agent={"concurrency": 2},
            measurement={"earlyStop": False},
        ),
    )
    space.until("run/run", lambda run: run["status"].get("progress", {}).get("done", 0) >= 4)
    recorded = space.receipts("run")
    kill_operator()
    space.until("run/run", lambda run: run["status"]["progress"]["done"] >= 2 * validation + 10)
    space.kubectl("delete", "pods", "-l", "hone.dev/lane=candidate", "--grace-period=0", "--force")
    space.until("run/run", lambda run: any(each["kind"] == "lost" for each in run["status"]["failures"]))
    kill_operator()

    run = space.outcome("run/run")
    assert run["status"]["outcome"] == "proposed", message(run)
    receipts = space.receipts("run")
    assert receipts[: len(recorded)] == recorded
    scored = Counter((each["phase"], each["profile"], each["task"]) for each in receipts if each["score"] is not None)
    assert (len(scored), set(scored.values())) == (2 * (holdout + validation), {1})
    assert run["status"]["spend"]["executions"] == len(receipts) > len(scored)
    figures = space.get(f"proposal/{run['status']['proposal']}")["spec"]["sealed"]["evidence"]["holdout"]
    assert (figures["wins"], figures["unavailable"]) == (holdout, 0)
    assert space.hone("verify", run["status"]["proposal"]).returncode == 0


def test_a_review_is_not_replaced_before_the_operator_has_recorded_it(space):
    space.apply(objects.target())
    (name,) = space.proposals(objects.run())
    OPERATOR.kubectl("scale", "deployment/hone", "--replicas=0")
    try:
        OPERATOR.kubectl("wait", "--for=delete", "pods", "--all")
        space.review(name, "feedback")
        assert "not recorded" in space.review(name, check=False).stderr
    finally:
        OPERATOR.kubectl("scale", "deployment/hone", "--replicas=1")
    space.until(f"proposal/{name}", lambda proposal: proposal["status"].get("reviews"))
    space.review(name)
    assert space.outcome(f"activation/{name}")["status"]["outcome"] == "applied"
