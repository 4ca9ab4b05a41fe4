import numpy as np
import pytest
from scipy.stats import binom

from hone.api.run import Gates
from hone.measure import stopping
from hone.measure.figures import holdout
from hone.measure.paired import interval, mcnemar_p
from hone.measure.power import least_units
from tests.measure import runs
from tests.measure.simulation import sealed_for


def designed(tasks, method="mcnemar-exact", **gates):
    sealed = runs.manifest(method, **gates)
    sealed.splits.holdout = len(tasks)
    sealed.early_stages = stopping.early_stages(tasks, method, sealed.gates)
    return sealed


def stop(sealed, baseline, candidate, tasks):
    arms = runs.compare(baseline, candidate, tasks)
    return len(stopping.stopped(sealed, arms, arms.tasks).tasks)


@pytest.mark.parametrize(
    ("tasks", "stages"),
    [
        (63, [(63, 0.95)]),
        (64, [(32, 0.998), (64, 0.952)]),
        (1200, [(150, 0.998), (300, 0.998), (600, 0.998), (1200, 0.956)]),
    ],
)
def test_the_stages_share_the_chance_of_error(tasks, stages):
    assert [(each.tasks, each.confidence) for each in designed(runs.tasks(tasks)).stages] == stages


def test_a_stricter_confidence_makes_every_stage_stricter():
    stages = designed(runs.tasks(1200), confidence=0.99).stages
    assert [each.confidence for each in stages] == [0.9996, 0.9996, 0.9996, 0.9912]


def test_no_stage_splits_a_group():
    tasks = [runs.task(f"t{n}-{member}", unit=f"g{n}") for n in range(130) for member in range(1 + n % 3)]
    cuts = [each.tasks for each in designed(tasks, "betting").early_stages]
    assert [(tasks[cut - 1].unit, tasks[cut].unit) for cut in cuts] == [("g31", "g32"), ("g64", "g65")]


def test_stages_never_put_a_verdict_out_of_reach():
    margin = Gates().model_copy(update={"min_gain": -0.02})
    least = least_units("mcnemar-exact", margin)
    assert not stopping.early_stages(runs.tasks(least), "mcnemar-exact", margin)
    assert stopping.early_stages(runs.tasks(least + 30), "mcnemar-exact", margin)


@pytest.mark.parametrize("discordant", [0.05, 0.3, 1.0])
def test_the_exact_chance_of_passing_a_useless_candidate_at_any_stage_is_within_the_promise(discordant):
    sealed, chance, seen = designed(runs.tasks(256)), 0.0, 0
    going = np.zeros((257, 257))
    going[0, 0] = 1
    p = np.array([[mcnemar_p(wins, losses) for losses in range(257)] for wins in range(257)])
    for stage in sealed.stages:
        for _ in range(stage.tasks - seen):
            going = (1 - discordant) * going + discordant / 2 * (np.roll(going, 1, 0) + np.roll(going, 1, 1))
        passing, seen = p <= (1 - stage.confidence) / 2, stage.tasks
        chance += going[passing].sum()
        going[passing] = 0
    assert 0.005 < chance <= 0.025


def test_a_bound_that_would_be_shown_as_the_bar_does_not_stop_the_measurement():
    tasks, baseline = runs.tasks(64), [0] * 64
    low = interval("mcnemar-exact", [1] * 32, 0.998)[0]
    designs = [designed(tasks, min_gain=low - gap) for gap in (0.0001, 0.001)]
    assert [stop(sealed, baseline, [1] * 64, tasks) for sealed in designs] == [64, 32]


def test_the_interval_at_an_early_stop_is_the_stricter_one():
    sealed, held = designed(runs.tasks(400)), runs.paired(20, 2, 28)
    result = holdout(sealed, held, 1)
    assert (result.stopped_early, result.confidence, result.stage_confidence) == (True, 0.95, 0.998)
    assert result.interval.low == pytest.approx(interval("mcnemar-exact", held.differences, 0.998)[0], abs=1e-6)
    assert result.interval.low < interval("mcnemar-exact", held.differences, 0.95)[0] - 0.05


def test_intervals_cover_the_true_gain_wherever_the_test_stops():
    random, tasks, gain = np.random.default_rng(0), runs.tasks(256, expected=None), 0.2
    sealed, missed, stops = sealed_for([], tasks), 0, set()
    for _ in range(150):
        draw = random.random(256)
        arms = runs.compare((draw < 0.05).astype(float), (draw > 0.95 - gain).astype(float), tasks)
        result = holdout(sealed, stopping.stopped(sealed, arms, arms.tasks), 1)
        missed += not result.interval.low <= gain <= result.interval.high
        stops.add(result.tasks)
    assert stops == {32, 64, 128, 256}
    assert missed <= binom.ppf(0.5, 150, 0.05)


@pytest.mark.parametrize(
    ("baseline", "candidate", "stops_at"),
    [
        ([0, 0], [1, 0], 50),
        ([1, 0], [0, 0], 50),
        # Only ties so far: a rare gain is still possible.
        ([1, 0], [1, 0], 400),
        # A missing score is no reason to give up, and none to pass.
        ([0, 0], [None, None], 400),
    ],
)
def test_it_stops_for_a_clear_gain_and_for_a_hopeless_one(baseline, candidate, stops_at):
    tasks = runs.tasks(400)
    assert stop(designed(tasks), baseline * 200, candidate * 200, tasks) == stops_at


def test_a_gain_that_a_single_test_would_pass_does_not_stop_it():
    tasks = runs.tasks(400)
    assert stop(designed(tasks), [0] * 400, [1] * 9 + [0] * 391, tasks) == 400
    assert stop(designed(tasks), [0] * 400, [1] * 11 + [0] * 389, tasks) == 50


@pytest.mark.parametrize(("size", "stops_at"), [(2, 50), (600, 999)])
def test_it_goes_on_while_a_large_group_that_has_not_run_could_turn_the_mean_over_tasks(size, stops_at):
    tasks = [*runs.tasks(399), *(runs.task(f"last-{n}", unit="last") for n in range(size))]
    assert stop(designed(tasks, "betting"), [0] * 399 + [1] * size, [1] * 399 + [0] * size, tasks) == stops_at


def test_it_goes_on_while_a_limit_on_latency_is_in_doubt():
    tasks = runs.tasks(400)
    before = runs.receipts(tasks, [0] * 400, [10.0] * 400)
    after = runs.receipts(tasks, [1] * 400, [100.0] + [10.0] * 399)
    arms = runs.of_receipts(tasks, before, after)
    assert len(stopping.stopped(designed(tasks, max_latency_increase=5), arms, arms.tasks).tasks) == 50
    assert len(stopping.stopped(designed(tasks, max_latency_increase=0.1), arms, arms.tasks).tasks) > 100
