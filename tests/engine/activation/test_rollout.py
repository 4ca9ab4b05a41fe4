"""A rollout that fails is a regression, if the write is what made it fail."""

import json

import pytest

from hone.api import names
from hone.api.run import RunRequest
from hone.app.operator.metrics import Metrics
from hone.engine.activation import workloads
from hone.ports.records import Key, Refused
from tests import runs
from tests.engine.activation import bench
from tests.engine.activation.bench import HOUR, KINDS, LIVE
from tests.reasons import refused_as

stage = bench.stage
REVERT = {"onRegression": "revert"}
UNFINISHED = {"updatedReplicas": 1, "updatedNumberScheduled": 1}


async def approved(stage, kind="Deployment", before=(), **spec):
    stage.workloads.deploy(kind=kind)
    for name in before:
        pod(stage, name, restarts=9)
    restart = [{"kind": kind, "name": "agent"}]
    await stage.approve(target={"configMapRef": {"name": "profile"}, "restart": restart}, **spec)
    stage.bench.clock.seconds += 1
    stage.workloads.report(**UNFINISHED)


def pod(stage, name="new", restarts=0, ready=False, owner="agent", **container):
    """As the workload's controller would make it now. One that has restarted is down unless it is ready."""
    workload, now = stage.workloads.held["agent"], stage.bench.clock.timestamp()
    kind, owner = ("ReplicaSet", f"{owner}-1a") if workload["kind"] == "Deployment" else (workload["kind"], owner)
    metadata = workload["spec"]["template"].get("metadata", {}) | {
        "name": name,
        "creationTimestamp": now,
        "labels": {"pod-template-hash": "1a"},
        "ownerReferences": [{"kind": kind, "name": owner}],
    }
    state = {"waiting": {"reason": "CrashLoopBackOff"}} if restarts and not ready else {"running": {}}
    last = {"terminated": {"exitCode": 3, "finishedAt": now, "message": "the-agents-secret"}} if restarts else {}
    status = {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": now}],
        "containerStatuses": [{"name": "main", "restartCount": restarts, "state": state, "lastState": last}],
    }
    made = {"kind": names.POD, "metadata": metadata, "spec": {"containers": [container]}, "status": status}
    stage.workloads.pods[name] = made
    return made


def pass_deadline(stage, time=None):
    exceeded = {"reason": "ProgressDeadlineExceeded", "lastUpdateTime": time or stage.bench.clock.timestamp()}
    stage.workloads.report(conditions=[{"type": "Progressing"} | exceeded], **UNFINISHED)


def notified(stage):
    outbox, now, types = stage.bench.world.store.outbox, stage.bench.clock.now().timestamp(), []
    while letters := outbox.due(now):
        types.append(json.loads(letters[0].body)["type"])
        outbox.close(letters[0], 0)
    return types


@pytest.mark.parametrize(("kind", "live"), [*((kind, REVERT) for kind in KINDS), ("Deployment", LIVE)])
async def test_new_pods_that_keep_crashing_are_reported_and_reverted_at_once(stage, kind, live):
    await approved(stage, kind, live=live)
    pod(stage, restarts=3)
    status = await stage.after(40)
    assert (status.live.verdict, status.holds("Stalled"), await stage.prompt()) == ("regressed", True, "base")
    assert [each["metadata"]["name"] for each in await stage.reverts()] == [status.live.revert]
    assert stage.workloads.events.count(("RolloutFailed", True)) == notified(stage).count("activation.regressed") == 1
    assert status.bad_news == "its rollout failed and it was reverted"
    assert "the-agents-secret" not in status.model_dump_json()


@pytest.mark.parametrize("spec", [{}, {"live": {"onRegression": "report"}}])
async def test_without_leave_to_revert_it_is_reported_with_the_command(stage, spec):
    await approved(stage, **spec)
    pod(stage, restarts=3)
    status = await stage.after(40)
    assert (status.live.verdict, await stage.prompt()) == ("regressed", "better")
    assert status.live.reason_code == "RolloutFailed"
    assert status.commands == [f"hone revert {stage.name} -n default"]


async def test_a_few_restarts_and_the_pods_of_others_are_no_failure(stage):
    await approved(stage, live=REVERT)
    pod(stage, "twice", restarts=2)
    pod(stage, "recovered", restarts=4, ready=True)
    pod(stage, "neighbour", restarts=9, owner="agent-two")
    pod(stage, "old", restarts=9)["metadata"]["annotations"] = {}
    pod(stage, "evicted", restarts=9)["status"]["phase"] = "Failed"
    assert (await stage.after(40)).restarts[0].state == "rolling"


async def test_a_deployments_own_deadline_counts_and_that_of_an_earlier_rollout_does_not(stage):
    await approved(stage, live=REVERT)
    pass_deadline(stage, "2029-12-31T23:00:00Z")
    assert (await stage.after(600)).restarts[0].state == "rolling"
    pass_deadline(stage)
    assert ((await stage.after(1)).restarts[0].state, await stage.prompt()) == ("failed", "base")


async def test_a_stateful_set_has_ten_minutes_beyond_its_startup_probe_and_its_revert_is_not_left_stuck(stage):
    await approved(stage, "StatefulSet", live=REVERT)
    pod(stage, "hangs", startupProbe={"failureThreshold": 30, "periodSeconds": 10})
    pod(stage, "serves", ready=True)
    assert (await stage.after(890)).restarts[0].state == "rolling"
    assert ((await stage.after(20)).restarts[0].state, len(stage.workloads.pods)) == ("failed", 2)
    stage.workloads.report(**UNFINISHED)
    pod(stage, "restored")
    await stage.after(1)
    assert sorted(stage.workloads.pods) == ["restored", "serves"]


async def test_pods_that_crash_soon_after_the_rollout_overturn_a_good_verdict_across_an_operator_restart(stage):
    stage.rates, stage.per_second = (0.5, 0.9), 20
    await approved(stage, live=LIVE | {"window": "1m", "initialDelay": "1s"})
    stage.workloads.report()
    await stage.after(1)
    assert (await stage.after(120)).live.verdict == "improved"
    await stage.bench.restart()
    stage.attach()
    pod(stage, restarts=3)
    live = (await stage.after(120)).live
    assert (live.verdict, live.delta, await stage.prompt()) == ("regressed", None, "base")


@pytest.mark.parametrize(("restarts", "prompt"), [(0, "better"), (1, "base")])
async def test_the_watch_ends_after_ten_minutes_unless_a_pod_has_just_restarted(stage, restarts, prompt):
    await approved(stage, live=REVERT)
    stage.workloads.report()
    await stage.after(1)
    await stage.after(500)
    pod(stage, restarts=restarts, ready=True)
    await stage.after(110)
    pod(stage, restarts=3)
    await stage.after(60)
    assert await stage.prompt() == prompt


async def test_a_workload_that_was_crashing_already_is_reported_and_not_reverted(stage):
    await approved(stage, before=["old"], live=LIVE)
    pod(stage, restarts=3)
    assert "1 failing pod before" in (await stage.after(40)).restarts[0].message
    pass_deadline(stage)
    status = await stage.after(1)
    assert (status.restarts[0].state, status.live.verdict, await stage.prompt()) == ("stalled", "unavailable", "better")
    assert ("RolloutFailed", True) in stage.workloads.events
    assert "activation.rollout_failed" in notified(stage)


async def test_one_pod_that_was_crashing_already_does_not_excuse_more(stage):
    await approved(stage, before=["old"], live=REVERT)
    for name in ("first", "second"):
        pod(stage, name, restarts=3)
    await stage.after(40)
    assert await stage.prompt() == "base"


@pytest.mark.parametrize("done", [False, True])
async def test_the_write_is_not_blamed_for_someone_elses_new_image(stage, done):
    await approved(stage, live=REVERT)
    stage.workloads.report(**({} if done else UNFINISHED))
    await stage.after(1)
    stage.workloads.held["agent"]["spec"]["template"]["spec"]["containers"][0]["image"] = "agent:broken"
    pod(stage, restarts=3)
    assert ((await stage.after(40)).live, await stage.prompt()) == (None, "better")


async def test_pods_still_count_when_a_gitops_tool_has_taken_the_mark_away(stage):
    await approved(stage, live=REVERT)
    del stage.workloads.held["agent"]["spec"]["template"]["metadata"]
    assert workloads.mark(pod(stage, restarts=3)) is None
    await stage.after(40)
    assert await stage.prompt() == "base"


async def test_a_reverts_failed_rollout_is_reported_and_blamed_on_no_earlier_write(stage):
    await approved(stage, live=REVERT)
    stage.workloads.report()
    await stage.after(1)
    await stage.bench.records.create(names.activation({"name": "undo", "namespace": "default"}, revert=stage.name))
    await stage.after(1)
    pod(stage, restarts=3)
    status, (undo,) = await stage.after(40), await stage.reverts()
    assert (status.restarts[0].state, status.live, undo["status"]["restarts"][0]["state"]) == ("done", None, "failed")
    assert ("activation.rollout_failed" in notified(stage), await stage.prompt()) == (True, "base")


async def test_a_webhook_that_refuses_the_restart_for_a_moment_is_waited_out(stage, monkeypatch):
    async def refuse(obj):
        raise Refused("admission webhook denied the request")

    with monkeypatch.context() as patched:
        replace = stage.workloads.replace
        patched.setattr(stage.workloads, "replace", lambda obj: (refuse if obj["kind"] in KINDS else replace)(obj))
        await approved(stage, live=LIVE)
    status = await stage.after(10)
    assert (status.restarts[0].state, status.live.verdict) == ("rolling", "measuring")


async def test_the_metric_outlasts_an_automatic_revert_by_an_hour(stage):
    await approved(stage, live=REVERT)
    pod(stage, restarts=3)
    await stage.after(40)
    metrics = Metrics(stage.bench.clock)
    for obj in await stage.bench.records.find(names.ACTIVATION, None):
        metrics.saw(Key.of(obj), obj)
    labels = {"namespace": "default", "target": "profile", "activation": stage.name, "workload": "Deployment/agent"}
    assert metrics.registry.get_sample_value("hone_rollout_failed", labels) == 1
    stage.bench.clock.seconds += HOUR
    assert metrics.registry.get_sample_value("hone_rollout_failed", labels) is None


def test_live_with_no_source_needs_a_workload_to_watch():
    with refused_as("InvalidSpec", r"target\.restart"):
        RunRequest.parse(runs.improvement_run(live=REVERT)["spec"], "spec")
