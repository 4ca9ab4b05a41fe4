import json
import socket

import pytest
from aiohttp import web

from hone.api import names
from hone.api.feedback import Feedback, Retraction
from hone.api.objects import validate
from hone.app.operator.metrics import Metrics
from hone.engine.activation.live_comparison import Windows
from hone.engine.targets import feedback
from hone.ports.records import Conflict, Key, Refused, Unreachable
from tests import runs
from tests.engine.activation import bench
from tests.engine.activation.bench import COUNTERS, HOUR, LIVE, TOKEN
from tests.engine.activation.canary_bench import ERRORS, LATENCY
from tests.reasons import refused_as

stage = bench.stage
OVER = 2 * HOUR


@pytest.mark.parametrize(
    ("after", "per_second", "verdict"),
    [(0.9, 1, "improved"), (0.8, 100, "no-worse"), (0.78, 1, "inconclusive"), (0.1, 0.02, "inconclusive")],
)
async def test_the_verdict_comes_when_the_window_ends_and_only_harm_reverts(stage, after, per_second, verdict):
    stage.rates, stage.per_second = (0.8, after), per_second
    await stage.approve(live=LIVE)
    assert (await stage.after(HOUR)).live.verdict == "measuring"
    live = (await stage.after(OVER)).live

    assert (live.verdict, live.baseline.rate, live.current.rate) == (verdict, 0.8, after)
    assert live.baseline.samples == live.current.samples == HOUR * per_second
    assert live.reason_code == "Measured"
    assert ("not randomized" if live.interval else "a verdict needs 100") in live.message
    assert await stage.prompt() == "better"


async def test_the_baseline_is_the_equal_window_before_and_the_delay_is_in_neither(stage):
    await stage.approve(live=LIVE)
    assert ((await stage.after(59)).live.current, stage.queries) == (None, [])
    await stage.after(OVER)
    windows = [window for selector, *window in stage.queries if selector == "requests_total"]
    assert windows == [*([-(n + 1) * HOUR, -n * HOUR] for n in range(7)), [60, 60 + HOUR]]


async def test_a_regression_makes_one_ordinary_revert_without_waiting_for_the_window(stage):
    stage.rates = (0.8, 0.5)
    await stage.approve(live=LIVE)
    status = await stage.after(600)

    (revert,) = await stage.reverts()
    assert (status.live.verdict, status.live.revert) == ("regressed", revert["metadata"]["name"])
    assert status.live.interval.high < -0.02
    assert (revert["spec"], revert["status"]["outcome"]) == ({"revert": stage.name}, "applied")
    assert await stage.prompt() == "base"
    await stage.bench.records.delete(revert)
    assert ((await stage.after(OVER)).live, await stage.reverts()) == (status.live, [])


async def test_a_regression_is_only_reported_by_default(stage):
    stage.rates = (0.8, 0.5)
    await stage.approve(live={key: value for key, value in LIVE.items() if key != "onRegression"})
    live = (await stage.after(600)).live
    assert (live.verdict, await stage.reverts(), await stage.prompt()) == ("regressed", [], "better")
    assert f"hone revert {stage.name}" in live.message


@pytest.mark.parametrize("created", [False, True])
async def test_a_crash_around_the_revert_still_gives_one_revert_and_the_verdict(stage, created):
    async def create(obj):
        del stage.workloads.create
        if created:
            await stage.bench.records.create(obj)
        raise Unreachable

    stage.rates = (0.8, 0.5)
    await stage.approve(live=LIVE)
    stage.workloads.create = create
    with pytest.raises(Unreachable):
        await stage.after(600)
    await stage.bench.restart()
    stage.attach()

    # The request may yet arrive, so better figures take nothing back.
    stage.rates = (0.8, 0.8)
    live = (await stage.after(600)).live
    assert (live.verdict, len(await stage.reverts()), await stage.prompt()) == ("regressed", 1, "base")
    assert live.revert


@pytest.mark.parametrize("obstacle", [Refused("Over quota."), Conflict("Another has that name.")])
async def test_a_revert_that_cannot_be_made_leaves_the_regression_to_a_person(stage, obstacle):
    async def create(obj):
        raise obstacle

    stage.rates = (0.8, 0.5)
    await stage.approve(live=LIVE)
    stage.workloads.create = create
    live = (await stage.after(600)).live
    assert (live.verdict, live.revert, await stage.prompt()) == ("regressed", None, "better")
    assert str(obstacle) in live.message
    assert f"hone revert {stage.name}" in live.message


async def test_measuring_survives_a_restart_and_reads_the_past_once(stage):
    stage.rates = (0.8, 0.9)
    await stage.approve(live=LIVE)
    await stage.after(600)
    await stage.bench.restart()
    stage.attach()
    stage.queries.clear()
    assert (await stage.after(OVER)).live.verdict == "improved"
    assert len(stage.queries) == 2


async def test_its_own_status_does_not_set_off_another_look(stage):
    await stage.approve(live=LIVE)
    await stage.after(600)
    stage.queries.clear()
    await stage.after(1)
    assert (stage.queries, stage.next) == ([], 35)


def of_successes(answer):
    return lambda selector, value: answer if "ok=" in selector else None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda *_: "", "no samples"),
        (of_successes(""), "no samples"),
        (of_successes("NaN"), "no count"),
        (of_successes("+Inf"), "no count"),
        (of_successes(-5), "no count"),
        (of_successes(10**9), "Check the two selectors"),
        (lambda *_: web.Response(status=503), "status 503"),
        (lambda *_: web.Response(status=302, headers={"Location": "/api/v1/query"}), "status 302"),
        (lambda *_: web.Response(text="<html>"), "did not answer as Prometheus does"),
        (lambda *_: web.json_response([]), "did not answer as Prometheus does"),
        (lambda *_: web.json_response({"status": "error", "error": f"bad {TOKEN}"}, status=400), "bad [masked]"),
        (lambda *_: web.json_response({"status": "success", "warnings": ["partial response"]}), "partial response"),
    ],
)
async def test_bad_data_is_never_a_pass_and_never_a_revert(stage, fault, cause):
    stage.rates = (0.8, 0.95)
    await stage.approve(live=LIVE)
    assert (await stage.after(1800)).live.interval.low > 0
    stage.fault = fault

    assert (await stage.after(60)).live.verdict == "measuring"
    live = (await stage.after(OVER)).live
    assert (live.verdict, live.interval, await stage.reverts()) == ("unavailable", None, [])
    assert (live.reason_code, cause in live.message) == ("NoData", True)
    assert TOKEN not in json.dumps(live.dump())


async def test_a_server_that_is_down_for_a_while_is_asked_again(stage):
    stage.rates = (0.8, 0.9)
    await stage.approve(live=LIVE)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        await stage.secret(baseUrl=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "cannot be reached" in (await stage.after(HOUR + 120)).live.message
    await stage.secret(baseUrl=stage.url, token=TOKEN)
    assert (await stage.after(120)).live.verdict == "improved"


async def test_a_secret_that_no_longer_consents_is_not_used(stage):
    await stage.approve(live=LIVE)
    await stage.secret(label=None, baseUrl=stage.url, token=TOKEN)
    live = (await stage.after(OVER)).live
    assert (live.verdict, stage.queries) == ("unavailable", [])
    assert (live.reason_code, "kubectl label secret prometheus" in live.message) == ("NoData", True)


async def test_measuring_ends_when_the_proposal_that_describes_it_is_deleted(stage):
    await stage.approve(live=LIVE)
    await stage.bench.records.delete(await stage.handle.proposal())
    live = (await stage.after(600)).live
    assert (live.verdict, live.reason_code, await stage.reverts()) == ("unavailable", "NotFound", [])


async def test_measuring_ends_without_a_revert_when_the_target_changes_again(stage):
    await stage.approve(live=LIVE)
    await stage.after(600)
    await stage.bench.put(runs.config_map(data={"prompt.md": "better", "other": "someone's"}))
    stage.rates = (0.8, 0.1)
    live = (await stage.after(600)).live
    assert (live.verdict, await stage.reverts()) == ("inconclusive", [])
    assert live.reason_code == "TargetChanged"


async def test_the_baseline_starts_after_the_write_before(stage):
    await stage.bench.put(runs.config_map(data={"prompt.md": "older"}))
    stage.bench.agent = lambda text, profile: f"answer to {text}" if profile["prompt.md"] == "base" else "?"
    await stage.approve(name="first", generators=runs.authored("base"))
    await stage.after(1260)
    stage.bench.agent = runs.router
    await stage.approve(live=LIVE)
    assert (await stage.after(600)).live.baseline.samples == 1200


async def test_the_latest_verdict_of_a_target_is_a_metric(stage):
    stage.rates = (0.8, 0.9)
    await stage.approve(live=LIVE)
    live, metrics = (await stage.after(OVER)).live, Metrics(stage.bench.clock)
    obj = await stage.get(names.ACTIVATION, stage.name)
    metrics.saw(Key.of(obj), obj)
    labels, value = {"namespace": "default", "target": "profile"}, metrics.registry.get_sample_value
    assert value("hone_live_verdict", labels | {"activation": stage.name, "verdict": "improved"}) == 1
    assert value("hone_live_change_low", labels) == live.interval.low


FEEDBACK = {"type": "feedback", "window": "1h", "initialDelay": "0s", "minSamples": 20, "onRegression": "revert"}


async def rate(stage, times, score, **fields):
    stage.bench.clock.seconds += 1
    said = Feedback(score=score, **fields)
    return [
        await feedback.add(
            "default", "profile", said, stage.bench.world.records, stage.bench.world.store, stage.bench.world.clock
        )
        for _ in range(times)
    ]


async def approved_on_feedback(stage):
    await stage.propose(live=FEEDBACK)
    sealed = (await stage.handle.proposal())["spec"]["sealed"]
    await rate(stage, 40, 0.9, digest=sealed["baseDigest"])
    stage.bench.clock.seconds += 1
    await stage.approve()
    return sealed["candidateDigest"]


async def test_public_scores_for_the_new_digest_can_revert_it(stage):
    await rate(stage, 40, 0.1, digest=await approved_on_feedback(stage))
    live = (await stage.after(1)).live
    assert (live.verdict, live.baseline.rate, live.current.rate) == ("regressed", 0.9, 0.1)
    assert await stage.prompt() == "base"


async def test_scores_that_are_private_retracted_or_of_no_known_digest_feed_no_verdict(stage):
    digest = await approved_on_feedback(stage)
    await rate(stage, 30, 0)
    await rate(stage, 30, 0, digest=digest, digest_assumed=True)
    await rate(stage, 30, 0, digest=digest, private=True)
    await rate(stage, 30, 0, digest="sha256:" + "0" * 64)
    for each in await rate(stage, 30, 0, digest=digest):
        await feedback.retract(
            "default",
            "profile",
            Retraction(id=each.event.id),
            stage.bench.world.records,
            stage.bench.world.store,
            stage.bench.world.clock,
        )
    live = (await stage.after(OVER)).live
    assert (live.verdict, live.current.samples, await stage.reverts()) == ("unavailable", 0, [])


@pytest.mark.parametrize(
    ("live", "message"),
    [
        ({"type": "prometheus"}, "type: prometheus needs prometheus"),
        ({"type": "feedback", "prometheus": COUNTERS}, "prometheus goes only with type: prometheus"),
        ({"type": "feedback", "window": "0s"}, "window must be 1s or more"),
        (LIVE | {"prometheus": COUNTERS | {"total": "rate(requests_total[5m])"}}, "with no function around it"),
        (LIVE | {"prometheus": COUNTERS | {"total": 'a{b="}"}[1m])) or vector(1) #}'}}, "with no function around it"),
    ],
)
def test_a_spec_that_could_measure_nothing_is_refused(live, message):
    with refused_as("InvalidSpec", message):
        validate(runs.improvement_run(live=live))


def _guarded(stage, **after):
    """Answer for the guards' counters: what a request adds to each, before the write and as given after it."""
    usual, wobble = {"errors_total": 0.01, "seconds_sum": 2}, [1, 1.02, 0.99]

    def answer(selector, value):
        if selector not in usual:
            return None
        start, end = stage.queries[-1][1:]
        return value * (
            after.get(selector, usual[selector]) if end > 1 else usual[selector] * wobble[int(start / HOUR) % 3]
        )

    stage.rates, stage.per_second, stage.fault = (0.8, 0.9), 100, answer
    return LIVE | {"guards": [ERRORS, LATENCY]}


@pytest.mark.parametrize(
    ("after", "verdict", "guards"),
    [
        ({}, "improved", ["no-worse", "no-worse"]),
        ({"seconds_sum": 4}, "regressed", ["no-worse", "worse"]),
        ({"errors_total": 0.05}, "regressed", ["worse", "inconclusive"]),
        ({"seconds_sum": 2.4}, "inconclusive", ["no-worse", "inconclusive"]),
        ({"seconds_sum": float("nan")}, "inconclusive", ["no-worse", "unavailable"]),
    ],
)
async def test_a_guard_can_revert_a_gain_and_one_in_doubt_keeps_it_from_being_confirmed(stage, after, verdict, guards):
    sent = []
    stage.bench.world.store.outbox.add = sent.append
    await stage.approve(live=_guarded(stage, **after))
    await stage.after(600)
    live = (await stage.after(OVER)).live
    assert (live.verdict, [each.verdict for each in live.guards]) == (verdict, guards)
    assert await stage.prompt() == ("base" if verdict == "regressed" else "better")
    assert live.message.startswith("The guard") == (verdict == "regressed")
    assert any("regressed profile on the guard" in each.body for each in sent) == (verdict == "regressed")


def _with_a_cycle(stage, selector, usual, unusual):
    """In minutes 1 to 11 of every hour, counted from the write, a request adds something else to this counter."""

    def answer(asked, value):
        if asked != selector:
            return None
        start, end = (round(each) for each in stage.queries[-1][1:])
        return 100 * sum(unusual if 60 <= each % HOUR < 660 else usual for each in range(start, end))

    stage.per_second, stage.fault = 100, answer


@pytest.mark.parametrize(
    ("selector", "usual", "unusual", "guards"),
    [(COUNTERS["successes"], 0.8, 0.5, []), ("errors_total", 0.01, 0.1, [ERRORS]), ("seconds_sum", 2, 8, [LATENCY])],
)
async def test_the_worst_hours_of_a_cycle_do_not_revert_an_unchanged_agent(stage, selector, usual, unusual, guards):
    _with_a_cycle(stage, selector, usual, unusual)
    await stage.approve(live=LIVE | ({"guards": guards} if guards else {}))
    assert (await stage.after(660)).live.verdict == "measuring"
    assert ((await stage.after(OVER)).live.verdict, await stage.reverts()) == ("no-worse", [])


async def test_the_best_hours_of_a_cycle_do_not_confirm_a_change_whose_window_is_cut_short(stage):
    _with_a_cycle(stage, COUNTERS["successes"], 0.8, 0.95)
    await stage.approve(live=LIVE)
    await stage.after(660)
    await stage.bench.put(runs.config_map(data={"prompt.md": "better", "other": "someone's"}))
    live = (await stage.after(1)).live
    assert (live.reason_code, live.verdict) == ("TargetChanged", "no-worse")


@pytest.mark.parametrize(
    ("start", "previous", "now", "spans"),
    [
        (101, 0, 104, ((76, 100), (77, 80))),
        (101, 0, 124.5, ((76, 100), (77, 100))),
        (101, 0, 125, None),
        (127, 0, 129, ((76, 100), (79, 81))),
        (101, 96, 104, ((72, 76), (53, 56))),
        (101, 96, 130, ((72, 76), (53, 76))),
    ],
)
def test_the_cycle_is_read_at_the_same_hours_of_a_window_without_a_write(start, previous, now, spans):
    assert Windows(written=100, length=24, start=start, previous_write=previous).cycle(now) == spans


async def test_scores_that_are_always_low_at_this_hour_revert_nothing(stage):
    await stage.propose(live=FEEDBACK)
    sealed = (await stage.handle.proposal())["spec"]["sealed"]
    await rate(stage, 20, 0.1, digest=sealed["baseDigest"])
    stage.bench.clock.seconds += HOUR / 2
    await rate(stage, 100, 1, digest=sealed["baseDigest"])
    stage.bench.clock.seconds += HOUR / 2 - 60
    await stage.approve()
    await rate(stage, 40, 0.1, digest=sealed["candidateDigest"])
    live = (await stage.after(120)).live
    assert (live.verdict, live.baseline.rate, live.current.rate) == ("measuring", 0.85, 0.1)
