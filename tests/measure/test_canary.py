from dataclasses import replace

import numpy as np
import pytest

from hone.api.base import Interval
from hone.engine.activation.canary_traffic import Scope, _steps
from hone.measure import canary
from hone.measure.live import boundary
from tests.measure.canary_simulation import latencies, shares, traffic


def day(seed=0, samples=15_000, **conditions):
    return traffic(np.random.default_rng(seed), samples, **conditions)


def change(seen, **options):
    return canary.change(seen, 0.02, **{"bounded": True, "held": False} | options)


def width(found):
    return found.interval.high - found.interval.low


def test_under_drift_an_unchanged_agent_is_written_and_a_drop_of_five_points_is_stopped():
    same, worse = shares(200, 15_000, looks=48), shares(200, 3000, drop=0.05, looks=48)
    assert (same["stopped"] <= 0.025, same["written"] >= 0.8) == (True, True), same
    assert (worse["written"], worse["stopped"] >= 0.8) == (0, True), worse


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"rate": 0.99, "drift": 0},
        {"connections": 20},
        {"connections": 20, "even": True},
        {"connections": 20, "even": True, "replicas": 2},
        {"connections": 20, "life": 0.02},
    ],
    ids=str,
)
def test_a_drop_of_the_margin_is_seldom_written_however_the_clients_connect(conditions):
    # So few runs leave room for chance. docs/measurements/canary.md has the figures from many.
    assert shares(80, 15_000, drop=0.02, looks=12, **conditions)["written"] < 0.05


def test_a_mean_on_nodes_of_different_speeds_seldom_passes_at_its_margin():
    assert shares(80, 15_000, margin=0.2, looks=12, mean={"rise": 0.2, "nodes": 0.1})["written"] < 0.05


def test_the_boundary_holds_over_a_thousand_looks():
    looks = np.arange(1, 1001)
    walks = (0.1 * np.random.default_rng(0).standard_normal((4000, 1000))).cumsum(1) / looks
    crossed = (walks > [boundary(0.01 / each, 0.02, 0.025) for each in looks]).any(1).mean()
    assert 0.005 < crossed <= 0.025


def test_a_copy_that_gets_more_of_the_easy_hours_shows_no_gain():
    rates, wholes = np.repeat([0.5, 0.9], 24), np.array([np.repeat([900, 1100], 24), np.repeat([1100, 900], 24)], float)
    seen = canary.Traffic(np.array(["canary", "control"]), rates * wholes, wholes, np.ones(wholes.shape))
    assert seen.counts("canary").rate - seen.counts("control").rate == pytest.approx(0.04)
    assert change(seen).delta == 0


def test_swapping_the_copies_mirrors_the_estimate():
    seen = day(drop=0.03, replicas=0)
    one, other = change(seen), change(replace(seen, roles=seen.roles[::-1]))
    assert (one.delta, one.interval.low) == (-other.delta, -other.interval.high)


def test_counters_that_are_scraped_twice_are_no_more_certain():
    seen = day()
    tenfold = replace(seen, parts=10 * seen.parts, wholes=10 * seen.wholes)
    assert width(change(tenfold)) > 0.7 * width(change(seen))


def test_bursts_widen_the_interval_even_with_no_other_pod_to_compare():
    assert width(change(day(replicas=0, connections=5, life=0.02))) > 1.5 * width(change(day(replicas=0)))


def test_two_copies_that_both_fail_unlike_the_original_do_not_pass():
    seen = day()
    broken = replace(seen, parts=seen.parts * (seen.roles == "original")[:, None])
    assert canary.verdict(change(broken).interval, 0.02) == "inconclusive"


def test_a_short_run_of_successes_is_not_taken_for_certainty():
    seen = day(samples=120, rate=1, drift=0)
    assert canary.verdict(change(seen).interval, 0.02) == "inconclusive"


def test_a_few_stretches_of_time_give_no_estimate_however_many_requests():
    seen = day(samples=10**7)
    brief = canary.Traffic(seen.roles, seen.parts[:, :9], seen.wholes[:, :9], seen.sizes[:, :9])
    assert (change(brief), canary.load(brief)) == (None, None)


def test_held_connections_and_lost_requests_show_in_the_load():
    assert [sum(canary.load(day(seed, **each)).held for seed in range(10)) for each in ({}, {"connections": 50})] == [
        0,
        10,
    ]
    assert [canary.load(day(lost=each)).differs for each in (0, 0.1, -0.1)] == [False, True, True]
    assert width(change(day(), held=True)) > width(change(day()))


@pytest.mark.parametrize(("canarys", "controls", "delta"), [(0, 0, 0), (0, 1, -1), (3, 2, 0.5), (1e-9, 2e-9, -0.5)])
def test_a_mean_is_compared_as_a_ratio_at_any_scale(canarys, controls, delta):
    seen = day()
    means = np.where(seen.roles == "canary", canarys, controls)[:, None]
    assert change(replace(seen, parts=means * seen.wholes), bounded=False).delta == pytest.approx(delta, abs=0.001)


def test_a_rise_in_a_skewed_mean_lies_in_its_interval():
    found = change(latencies(np.random.default_rng(0), day(), rise=0.5), bounded=False)
    assert 0.3 < found.interval.low < 0.5 < found.interval.high < 0.7


@pytest.mark.parametrize(
    ("low", "high", "verdict"), [(-0.019, -0.01, "no-worse"), (-0.03, -0.001, "worse"), (-0.02, 0.0, "inconclusive")]
)
def test_a_drop_within_the_margin_passes_and_any_other_that_is_shown_does_not(low, high, verdict):
    assert canary.verdict(Interval(low=low, high=high), 0.02) == verdict


def test_a_gap_keeps_its_requests_a_reset_is_left_out_and_a_late_counter_starts_from_zero():
    nan = float("nan")
    part, whole = np.array([nan, nan, 2, nan, 6, 1, 3, nan]), np.array([10, 12, 15, nan, 31, 2, 6, nan])
    assert _steps(part, whole).tolist() == [[0, 2, 2, 2, 0, 2, 0], [2, 3, 8, 8, 0, 4, 0], [1, 1, 1, 1, 0, 1, 0]]


def test_the_steps_lie_within_the_time_that_is_measured():
    for start, end in np.sort(np.random.default_rng(0).uniform(0, 10.0 ** np.arange(2, 7)[:, None], (5, 2))):
        times = Scope("a", "b", (), start, end).times
        assert start <= times[0] < times[-1] <= end
        assert len(times) <= 201


def test_two_pods_that_were_apart_are_not_taken_for_alike_at_the_moment_they_meet():
    wholes, apart = np.full((3, 24), 1000.0), np.array([[0], [1], [-1]]) * np.repeat([4, -4], 12)
    roles = np.array(["canary", "control", "original"])
    steady, met = (canary.Traffic(roles, 0.8 * wholes + each, wholes, np.ones(wholes.shape)) for each in (0, apart))
    assert [canary.verdict(change(each).interval, 0.02) for each in (steady, met)] == ["no-worse", "inconclusive"]


def test_what_lasts_in_short_lived_pods_is_scaled_up_to_the_life_of_the_copies():
    seen = day(connections=20, even=True)
    quarter = np.arange(seen.wholes.shape[1]) * 4 // seen.wholes.shape[1]
    pieces = [
        np.vstack([table[:2], *(table[2:] * (quarter == each) for each in range(4))])
        for table in (seen.parts, seen.wholes, seen.sizes)
    ]
    replaced = canary.Traffic(np.array([*seen.roles[:2], *["original"] * 32]), *pieces)
    assert width(change(replaced)) > 0.7 * width(change(seen))
