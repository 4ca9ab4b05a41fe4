import json

import pytest

from hone.api import names
from hone.api.errors import BadInput
from hone.api.feedback import Feedback
from hone.app.operator.metrics import Metrics
from hone.engine.service import export
from hone.engine.targets import feedback
from hone.measure import canary as statistics
from hone.ports.records import Key, Refused
from hone.reconcile import activation, proposal
from tests import runs
from tests.app.operator.test_metrics import scraped
from tests.engine.activation import canary_bench
from tests.engine.activation.bench import COUNTERS, HOUR
from tests.engine.activation.canary_bench import CANARY, ERRORS, LATENCY, LIVE, Killed, autoscaler, deployment, staged

stage = canary_bench.stage
DAY, SUCCESSES = 24 * HOUR, COUNTERS["successes"]


async def _patch(stage):
    world = stage.bench.world
    return await export.patch("default", stage.name, world.records, world.runs, world.admission, world.clock)


async def unwritten(stage, status, outcome, reason):
    assert (status.outcome, status.reason_code) == (outcome, reason), status.summary
    assert (await stage.prompt(), await stage.copies(), status.canary.running) == ("base", {}, False)
    assert ("replace", names.CONFIG_MAP, "profile") not in stage.cluster.writes


async def test_the_copies_hold_the_measured_and_the_present_bytes_and_the_original_is_left_alone(stage):
    status = await stage.begin()
    canary, control = await stage.copies()
    held = [await stage.get(names.CONFIG_MAP, name) for name in (canary, control)]
    assert [(each["data"]["prompt.md"], each["immutable"]) for each in held] == [("better", True), ("base", True)]
    for each in (*held, *stage.cluster.named(names.DEPLOYMENT, "agent-")):
        meta = each["metadata"]
        assert (list(meta["labels"]), "annotations" in meta) == ([names.CANARY_OF], False)
        # So a Deployment whose creation arrives after the canary has ended is garbage.
        owner = await stage.get(*(names.ACTIVATION, stage.name) if each in held else (names.CONFIG_MAP, meta["name"]))
        assert [(ref["apiVersion"], ref["uid"]) for ref in meta["ownerReferences"]] == [
            (owner["apiVersion"], owner["metadata"]["uid"])
        ]
    assert (status.canary.pods, status.canary.pod_share, await stage.prompt()) == (1, 0.1, "base")
    assert not [each for each in stage.cluster.writes if each[2] == "agent"]


async def test_a_change_within_the_margin_is_written_once_and_then_measured_live(stage):
    await stage.begin()
    assert (await stage.after(HOUR)).outcome is None
    with pytest.raises(BadInput, match="only if it passes its canary"):
        await _patch(stage)
    status = await stage.after(4 * HOUR)
    assert (status.outcome, status.canary.state, status.canary.reason_code) == ("applied", "passed", "CanaryPassed")
    assert (status.canary.control.rate, status.canary.delta, status.canary.traffic_share) == (0.8, 0, 0.1)
    assert -0.02 < status.canary.interval.low < 0
    assert (await stage.prompt(), await stage.copies(), status.live.verdict) == ("better", {}, "measuring")
    assert ("CanaryPassed", False) in stage.cluster.events
    assert (await _patch(stage))["data"] == {"prompt.md": "better"}
    assert (await stage.request("second", proposal=stage.name)).outcome == "already-applied"
    assert (await stage.copies(), stage.cluster.writes.count(("replace", names.CONFIG_MAP, "profile"))) == ({}, 1)


async def test_a_worse_change_is_stopped_and_nothing_can_have_it_written(stage):
    stage.changed = {SUCCESSES: 0.75}
    await stage.begin()
    await unwritten(stage, status := await stage.after(HOUR), "stopped", "CanaryWorse")
    assert (status.canary.delta, ("Stopped", True) in stage.cluster.events) == (-0.05, True)
    assert (await stage.handle.proposal())["status"]["state"] == "stopped"

    await stage.bench.records.delete(await stage.get(names.ACTIVATION, stage.name))
    # As a second canary would, if it began just as this one ended.
    await proposal.note_canary("default", stage.name, None, stage.cluster, stage.bench.clock)
    stage.changed = {}
    for name, more in (("again", {}), ("anyway", {"promote": True})):
        assert (await stage.request(name, proposal=stage.name, **more)).outcome == "stopped"
    with pytest.raises(BadInput, match="does harm"):
        await _patch(stage)
    assert (await stage.prompt(), await stage.copies()) == ("base", {})


async def test_a_stop_holds_from_its_first_write_even_if_the_activation_is_then_deleted(stage):
    stage.changed = {SUCCESSES: 0.5}
    await stage.begin()
    stage.cluster.fuse = len(stage.cluster.writes) + 1
    with pytest.raises(Killed):
        await stage.after(HOUR)
    await stage.bench.records.delete(await stage.get(names.ACTIVATION, stage.name))
    promotion = await stage.request("promote", proposal=stage.name, promote=True)
    assert (promotion.reason_code, await stage.prompt()) == ("CanaryWorse", "base")


async def test_a_canary_that_is_promoted_during_its_last_look_does_not_claim_that_nothing_was_written(stage):
    stage.changed, find = {SUCCESSES: 0.5}, stage.cluster.find
    await stage.begin()

    async def and_promote(kind, namespace, labels=None):
        if kind == names.AUTOSCALER and not await stage.get(names.ACTIVATION, "z"):
            wanted = names.activation({"name": "z", "namespace": "default"}, proposal=stage.name, promote=True)
            obj = await stage.bench.records.create(wanted)
            await activation.reconcile(Key.of(obj), obj, stage.bench.world)
        return await find(kind, namespace, labels)

    stage.cluster.find = and_promote
    status = await stage.after(HOUR)
    assert (status.outcome, status.canary.state, await stage.prompt()) == ("already-applied", "promoted", "better")
    assert ("ended as stopped" in status.summary, status.commands) == (True, ["hone revert z -n default"])


async def test_an_ending_has_its_notification_and_its_metric(stage):
    await stage.secret("hone-notifications", url="http://127.0.0.1:1")
    stage.changed, sent = {SUCCESSES: 0.5}, []
    stage.bench.world.store.outbox.add = sent.append
    await stage.begin()
    await stage.after(HOUR)
    body = json.loads(sent[-1].body)
    assert (body["type"], body["data"]["outcome"], body["data"]["reason"]) == (
        "activation.finished",
        "stopped",
        "CanaryWorse",
    )
    assert (body["data"]["canary"]["delta"], "-30.0 points" in body["text"]) == (-0.3, True)

    metrics, obj = Metrics(stage.bench.clock), await stage.get(names.ACTIVATION, stage.name)
    metrics.saw(Key.of(obj), obj)
    labels = f"activation={stage.name},namespace=default,reason=CanaryWorse,state=stopped,target=profile"
    assert scraped(metrics, "hone_canary") == {labels: 1}
    assert scraped(metrics, "hone_canary_change") == {"namespace=default,target=profile": -0.3}


async def test_a_canary_that_never_succeeds_is_stopped_although_it_exports_no_such_counter(stage):
    stage.changed = {SUCCESSES: 0}
    await stage.begin()
    await unwritten(stage, await stage.after(600), "stopped", "CanaryWorse")


@pytest.mark.parametrize(
    ("setting", "value", "why"),
    [
        ("load", 0.5, "different traffic"),
        ("load", 0.95, "different traffic"),
        ("load", 0, "No series of requests_total"),
        ("stalled", True, "last scrape of the canary failed"),
        ("label", "kubernetes_pod_name", "podLabel"),
        ("usual", {"requests_total": 1}, "no samples"),
        ("usual", {"requests_total": 1, SUCCESSES: 2}, "Check the two selectors"),
        ("usual", {"requests_total": 0.001, SUCCESSES: 0.001}, "live.minSamples"),
    ],
)
async def test_what_cannot_be_compared_times_out_and_says_why(stage, setting, value, why):
    setattr(stage, setting, value)
    await stage.begin()
    assert (await stage.after(DAY - 60)).canary.interval is None
    await unwritten(stage, status := await stage.after(60), "timed-out", "CanaryTimedOut")
    assert why in status.summary
    assert status.commands == [f"hone promote {stage.name} -n default"]


async def test_the_label_of_the_pod_can_be_named(stage):
    stage.label = "instance_pod"
    await stage.begin(live=LIVE | {"prometheus": COUNTERS | {"podLabel": "instance_pod"}})
    assert (await stage.after(5 * HOUR)).outcome == "applied"


@pytest.mark.parametrize("timed_out", [False, True])
async def test_a_canary_without_a_verdict_can_be_promoted(stage, timed_out):
    stage.load = 0
    await stage.begin()
    await stage.after(DAY if timed_out else HOUR)
    promoted = await stage.request("promote", proposal=stage.name, promote=True)
    status = await stage.after(0)
    assert (promoted.outcome, promoted.canary, await stage.prompt(), await stage.copies()) == (
        "applied",
        None,
        "better",
        {},
    )
    expected = ("timed-out", "timed-out") if timed_out else ("already-applied", "promoted")
    assert (status.outcome, status.canary.state) == expected
    assert (await stage.request("twice", proposal=stage.name, promote=True)).outcome == "already-applied"


@pytest.mark.parametrize("spec", [{}, CANARY])
async def test_a_change_that_was_never_tried_cannot_be_promoted(stage, spec):
    await stage.approve(**spec | {"activation": spec.get("activation", {}) | {"mode": "manual"}})
    assert (await stage.request("promote", proposal=stage.name, promote=True)).reason_code == "NothingToPromote"
    assert await stage.prompt() == "base"


async def test_a_revert_aborts_a_canary_which_can_then_be_tried_again_but_not_promoted(stage):
    await stage.begin()
    abort = await stage.request("abort", revert=stage.name)
    await unwritten(stage, await stage.after(0), "aborted", "CanaryAborted")
    assert (abort.outcome, abort.holds("Ready")) == ("aborted", True)
    assert (await stage.request("promote", proposal=stage.name, promote=True)).reason_code == "NothingToPromote"
    assert (await stage.request("again", proposal=stage.name)).canary.state == "measuring"


async def test_an_abort_that_comes_during_the_last_look_still_wins(stage):
    await stage.begin()
    find = stage.cluster.find

    async def and_abort(kind, namespace, labels=None):
        if kind == names.AUTOSCALER and not await stage.reverts():
            await stage.bench.records.create(names.activation({"name": "z", "namespace": "default"}, revert=stage.name))
        return await find(kind, namespace, labels)

    stage.cluster.find = and_abort
    await unwritten(stage, await stage.after(5 * HOUR), "aborted", "CanaryAborted")


@pytest.mark.parametrize(
    ("canary", "control", "outcome", "reason"),
    [(3, 0, "stopped", "CanaryCrashed"), (3, 3, "failed", "CanaryRefused"), (1, 0, "timed-out", "CanaryTimedOut")],
)
async def test_good_figures_do_not_make_up_for_pods_that_crash(stage, canary, control, outcome, reason):
    await stage.begin()
    stage.crash("canary", canary)
    stage.crash("control", control)
    await unwritten(stage, await stage.after(DAY), outcome, reason)


@pytest.mark.parametrize(
    ("phase", "outcome", "reason"), [("Running", "stopped", "CanaryCrashed"), ("Pending", "failed", "CanaryRefused")]
)
async def test_a_canary_that_is_not_ready_is_blamed_only_if_its_pods_run(stage, phase, outcome, reason):
    await stage.begin()
    stage.cluster.named(names.POD, "-canary-")[0]["status"] |= {"phase": phase, "conditions": []}
    stage.cluster.named(names.DEPLOYMENT, "-canary-")[0]["status"]["availableReplicas"] = 0
    await unwritten(stage, await stage.after(5 * HOUR), outcome, reason)


async def _swap_bytes(stage):
    obj = await stage.get(names.CONFIG_MAP, next(iter(await stage.copies())))
    await stage.bench.records.delete(obj)
    await stage.bench.records.create(obj | {"data": {"prompt.md": "base"}})


def _of_the_canary(change):
    async def disturb(stage):
        change(stage.cluster.named(names.DEPLOYMENT, "-canary-")[0]["spec"])

    return disturb


def _adding(obj):
    async def disturb(stage):
        stage.cluster.put(obj)

    return disturb


async def _point_both_at_the_target(stage):
    for each in stage.cluster.named(names.DEPLOYMENT, "agent-"):
        each["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"] = "profile"


async def _delete_the_control(stage):
    await stage.cluster.delete(stage.cluster.named(names.DEPLOYMENT, "-control-")[0])


async def _delete_the_proposal(stage):
    await stage.bench.records.delete(await stage.handle.proposal())


async def _turn_applying_off(stage):
    stage.bench.world.settings.applying_is_off = "It is off."


@pytest.mark.parametrize(
    ("disturb", "outcome", "reason"),
    [
        (_swap_bytes, "failed", "CanaryDisturbed"),
        (_point_both_at_the_target, "failed", "CanaryDisturbed"),
        (_delete_the_control, "failed", "CanaryDisturbed"),
        (_of_the_canary(lambda spec: spec.update(replicas=5)), "failed", "CanaryDisturbed"),
        (_of_the_canary(lambda spec: spec["template"]["spec"].update(nodeName="fast")), "failed", "CanaryDisturbed"),
        (_adding(deployment(container={"image": "agent:2"})), "failed", "CanaryDisturbed"),
        (_adding(autoscaler()), "failed", "CanaryRefused"),
        (_delete_the_proposal, "failed", "NotFound"),
        (_turn_applying_off, "unsupported", "ApplyingOff"),
    ],
)
async def test_a_trial_that_is_no_longer_the_one_begun_ends_without_a_write(stage, disturb, outcome, reason):
    await stage.begin()
    await disturb(stage)
    await unwritten(stage, await stage.after(5 * HOUR), outcome, reason)


async def test_an_edit_of_the_target_ends_the_canary_at_once(stage):
    await stage.begin()
    await stage.bench.put(runs.config_map(data={"prompt.md": "by hand"}))
    assert ((await stage.after(0)).outcome, await stage.copies(), await stage.prompt()) == ("conflict", {}, "by hand")


async def test_no_copy_is_made_for_a_write_that_would_be_refused(stage):
    await stage.propose(**CANARY)
    stage.bench.blob((await stage.handle.proposal())["spec"]["sealed"]["candidateDigest"]).write_text("{}")
    status = await stage.approve()
    assert (status.reason_code, status.canary, await stage.copies()) == ("Unverified", None, {})


async def test_a_second_canary_waits_for_the_first(stage):
    await stage.begin()
    assert (await stage.request("second", proposal=stage.name)).canary.state == "queued"
    assert len(await stage.copies()) == 2
    await stage.request("abort", revert=stage.name)
    assert ((await stage.status("second")).canary.state, len(await stage.copies())) == ("measuring", 2)


async def test_a_copy_that_arrives_late_or_outlives_its_activation_is_removed(stage):
    stage.bench.world.settings.write_lifetime = 65
    await stage.begin()
    (late,) = stage.cluster.named(names.DEPLOYMENT, "-canary-")
    await stage.request("abort", revert=stage.name)
    stage.cluster.put(late)
    assert not (await stage.after(0)).canary.copies_removed
    stage.cluster.put(late)
    assert ((await stage.after(65)).canary.copies_removed, await stage.copies()) == (True, {})

    stage.cluster.put(late)
    await activation.reconcile(Key(names.ACTIVATION, "default", stage.name), None, stage.bench.world)
    assert await stage.copies() == {}


async def test_copies_that_the_cluster_refuses_end_the_canary(stage):
    async def refuse(obj):
        raise Refused("exceeded quota")

    stage.cluster._create = refuse
    await unwritten(stage, status := await stage.approve(**CANARY), "failed", "CanaryRefused")
    assert "exceeded quota" in status.summary


@pytest.mark.parametrize(
    ("changed", "outcome", "verdicts"),
    [
        ({"seconds_sum": 2.2}, "applied", ["no-worse", "no-worse"]),
        ({"seconds_sum": 3, SUCCESSES: 0.95}, "stopped", ["no-worse", "worse"]),
        ({"errors_total": 0.05, SUCCESSES: 0.95}, "stopped", ["worse", "no-worse"]),
        ({"errors_total": 0.011}, "timed-out", ["inconclusive", "no-worse"]),
    ],
)
async def test_every_guard_must_be_within_its_margin_whatever_the_gain(stage, changed, outcome, verdicts):
    stage.changed = changed
    await stage.begin(live=LIVE | {"guards": [ERRORS, LATENCY]})
    status = await stage.after(DAY)
    assert (status.outcome, [each.verdict for each in status.canary.guards]) == (outcome, verdicts)
    assert status.canary.guards[1].delta == pytest.approx(changed.get("seconds_sum", 2) / 2 - 1)
    assert status.canary.message.startswith("The canary is stopped, and nothing was written. The guard") == (
        outcome == "stopped"
    )


async def test_a_guard_that_is_not_measured_is_no_pass(stage):
    del stage.usual["errors_total"]
    await stage.begin(live=LIVE | {"guards": [ERRORS]})
    await unwritten(stage, status := await stage.after(DAY), "timed-out", "CanaryTimedOut")
    assert status.canary.guards[0].verdict == "unavailable"


async def _scores(stage, canary, control, by, **more):
    """Each pod gets twelve scores in each of 12 minutes, of which so many are good."""
    sealed, world = (await stage.handle.proposal())["spec"]["sealed"], stage.bench.world
    for _ in range(12):
        stage.bench.clock.seconds += 60
        for pod in (each["metadata"]["name"] for each in stage.cluster.named(names.POD, "")):
            changed = "-canary-" in pod
            source = {"pod": pod} if by == "pod" else {"digest": sealed["candidateDigest" if changed else "baseDigest"]}
            for number in range(12):
                said = Feedback(score=float(number < (canary if changed else control)), **source, **more)
                await feedback.add("default", "profile", said, world.records, world.store, world.clock)
    return await stage.after(1)


@pytest.mark.parametrize(
    ("by", "canary", "more", "outcome"),
    [
        ("pod", 12, {}, "applied"),
        ("digest", 12, {}, "applied"),
        ("pod", 2, {}, "stopped"),
        ("digest", 2, {}, "stopped"),
        ("digest", 12, {"digestAssumed": True}, None),
        ("pod", 12, {"private": True}, None),
        ("pod", 12, {"session": "one"}, None),
    ],
)
async def test_feedback_is_told_apart_by_its_pod_or_its_digest(stage, by, canary, more, outcome):
    stage.cluster.held.clear()
    for each in (deployment(2), canary_bench.service()):
        stage.cluster.put(each)
    await stage.begin(live={"type": "feedback", "initialDelay": "1s"})
    status = await _scores(stage, canary, 7, by, **more)
    assert status.outcome == outcome, status.summary
    if outcome:
        assert (status.canary.control.samples, status.canary.traffic_share) == (144 if by == "pod" else 432, 0.25)


@pytest.mark.parametrize(("rate", "outcome", "prompt"), [(0.9, "applied", "better"), (0.5, "stopped", "base")])
async def test_a_kill_at_any_write_changes_no_ending_and_leaves_no_copy(tmp_path, rate, outcome, prompt):
    async def story(name, fuse):
        (tmp_path / name).mkdir()
        async with staged(tmp_path / name) as stage:
            stage.changed = {SUCCESSES: rate}
            await stage.propose(**CANARY)
            stage.cluster.writes.clear()
            stage.cluster.fuse, steps = fuse, [stage.approve, lambda: stage.after(HOUR), lambda: stage.after(HOUR)]
            for step in steps:
                try:
                    status = await step()
                except Killed:
                    status = await stage.after(0)
            assert (status.outcome, await stage.prompt(), await stage.copies()) == (outcome, prompt, {}), fuse
            assert stage.cluster.writes.count(("replace", names.CONFIG_MAP, "profile")) == (outcome == "applied")
            assert (await stage.handle.proposal())["status"]["state"] == ("activated" if rate > 0.8 else "stopped")
            assert (stage.cluster.fuse, status.canary.copies_removed) == (None, True)
            return len(stage.cluster.writes)

    for number in range(await story("whole", None)):
        await story(str(number), number + 1)


async def test_a_deployment_that_no_longer_reads_the_change_is_not_copied(stage):
    await stage.propose(**CANARY)
    stage.cluster.put(
        deployment(volumes=[{"name": "p", "configMap": {"name": "profile", "items": [{"key": "other"}]}}])
    )
    status = await stage.approve()
    assert (status.reason_code, await stage.copies(), await stage.prompt()) == ("CanaryRefused", {}, "base")


async def test_uneven_pods_and_further_guards_each_ask_for_more_of_the_interval(stage, monkeypatch):
    asked, change = [], statistics.change
    monkeypatch.setattr(statistics, "change", lambda *given, **named: asked.append(named) or change(*given, **named))
    monkeypatch.setattr(statistics, "load", lambda traffic: statistics.Load(1, differs=False, held=True))
    await stage.begin(live=LIVE | {"guards": [ERRORS]})
    assert "hold their connections open" in (await stage.after(HOUR)).canary.message
    assert asked == [{"bounded": True, "held": True, "tail": 0.0125}] * 2


async def test_a_canary_that_looks_far_worse_on_different_traffic_ends_at_once_but_is_not_banned(stage):
    stage.changed, stage.load = {SUCCESSES: 0.05}, 1.1
    await stage.begin()
    await unwritten(stage, status := await stage.after(HOUR), "failed", "CanaryUneven")
    assert "The canary has 5.0% of" in status.summary
    assert (await stage.request("promote", proposal=stage.name, promote=True)).reason_code == "NothingToPromote"
    assert (await stage.request("again", proposal=stage.name)).canary.state == "measuring"


@pytest.mark.parametrize(
    ("restarts", "evictions", "outcome"),
    [(3, 0, "timed-out"), (0, 1, "timed-out"), (8, 0, "stopped"), (2, 6, "stopped")],
)
async def test_restarts_and_evictions_over_time_withhold_a_pass_and_only_many_are_a_stop(
    stage, restarts, evictions, outcome
):
    await stage.begin()
    (pod,) = stage.cluster.named(names.POD, "-canary-")
    pod["status"]["containerStatuses"][0]["restartCount"] = restarts
    for number in range(evictions):
        gone = pod | {"status": {"phase": "Failed", "reason": "Evicted"}}
        stage.cluster.held[names.POD, f"evicted-{number}"] = gone
    assert ((await stage.after(DAY)).outcome, await stage.prompt()) == (outcome, "base")


async def test_a_crash_loop_beside_a_control_that_never_ran_is_not_blamed_on_the_change(stage):
    await stage.begin()
    stage.crash("canary", 3)
    stage.cluster.named(names.POD, "-control-")[0]["status"] |= {"phase": "Pending", "conditions": []}
    stage.cluster.named(names.DEPLOYMENT, "-control-")[0]["status"]["availableReplicas"] = 0
    await unwritten(stage, await stage.after(HOUR), "failed", "CanaryRefused")


async def test_the_originals_pods_count_after_they_are_replaced_and_without_any_there_is_no_verdict(stage):
    await stage.begin()
    for number, pod in enumerate(stage.cluster.named(names.POD, "agent-h-")):
        pod["metadata"] |= {"name": f"agent-new-{number}", "generateName": "agent-new-"}
    status = await stage.after(HOUR)
    assert (status.canary.original_pods, status.canary.delta) == (["agent-h-", "agent-new-"], 0)
    stage.cluster.held = {key: obj for key, obj in stage.cluster.held.items() if not key[1].startswith("agent-h-")}
    await unwritten(stage, status := await stage.after(DAY), "timed-out", "CanaryTimedOut")
    assert "Fewer than three pods" in status.summary


async def test_turning_the_agent_off_ends_the_canary(stage):
    await stage.begin()
    stage.cluster.put(deployment(0))
    await unwritten(stage, await stage.after(5 * HOUR), "failed", "CanaryRefused")


async def test_bytes_that_were_stopped_are_not_written_through_another_proposal(stage):
    await stage.propose(name="twin")
    twin = stage.handle
    stage.changed = {SUCCESSES: 0.5}
    await stage.begin()
    await stage.after(HOUR)
    stage.handle, stage.name = twin, twin.status.proposal
    assert ((await stage.approve()).outcome, await stage.prompt()) == ("stopped", "base")
