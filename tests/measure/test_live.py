import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import beta, binomtest

from hone.api.base import Interval
from hone.api.live import Drift
from hone.measure import live
from hone.measure.live import Counts, change, drift, verdict
from tests.measure.live_simulation import cyclic_rates, rates

STILL = Drift(windows=0)
counts = st.integers(1, 10**9).flatmap(lambda total: st.builds(Counts, st.floats(0, total), st.just(total)))


def test_an_unchanged_agent_under_steady_traffic_is_seldom_reverted_in_100_looks_even_with_no_margin():
    hone, naive = rates(600, 5000, margin=0)
    assert hone <= 0.025 < naive


def test_drift_between_windows_seldom_passes_for_harm():
    hone, naive = rates(400, 20_000, drifts=0.03)
    assert hone <= 0.05
    assert naive > 0.15


@pytest.mark.parametrize("baseline", [24, 4])
@pytest.mark.parametrize("measure", [{"swing": 0.1}, {"swing": 0.6, "mean": True, "worse": 0.2}])
def test_a_daily_cycle_seldom_passes_for_harm(measure, baseline):
    hone, alone = cyclic_rates(80, 200_000, baseline=baseline, **measure)
    assert hone <= 0.025 < alone


@pytest.mark.parametrize("measure", [{"swing": 0.1, "worse": 0.1}, {"swing": 0.6, "mean": True, "worse": 0.5}])
def test_harm_is_caught_through_a_daily_cycle(measure):
    assert cyclic_rates(40, 200_000, **measure)[0] >= 0.9


def test_a_real_drop_is_caught():
    assert rates(100, 500, drop=0.2)[0] >= 0.8


def test_the_bound_on_the_current_rate_holds_at_every_single_sample():
    chance, missed = np.random.default_rng(1), 0
    for _ in range(1000):
        successes, totals = (chance.random(3000) < 0.3).cumsum(), np.arange(1, 3001)
        worst = np.argsort((0.3 * totals - successes) / np.sqrt(totals + 100))[:2]
        missed += any(live._anytime_low(Counts(successes[each], totals[each]), 0.0125) > 0.3 for each in worst)
    assert missed <= 12


def test_both_bounds_agree_with_independent_computations():
    assert live._clopper_pearson_high(Counts(80, 100), 0.0125) == pytest.approx(
        binomtest(80, 100).proportion_ci(0.975).high
    )
    low = live._anytime_low(Counts(80, 100), 0.0125)
    mixed, _ = quad(
        lambda p: (p / low) ** 80 * ((1 - p) / (1 - low)) ** 20 * beta.pdf(p, 100 * low, 100 - 100 * low), 0, 1
    )
    assert mixed == pytest.approx(1 / 0.0125, rel=1e-4)


@settings(derandomize=True, deadline=None)
@given(counts, counts, st.floats(0, 0.5))
def test_the_interval_holds_the_estimate_and_drift_only_widens_it(before, after, spread):
    still, moving = change(before, after, STILL), change(before, after, Drift(windows=7, spread=spread))
    assert -1 <= moving.low <= still.low <= after.rate - before.rate + 1e-6
    assert 1 >= moving.high >= still.high >= after.rate - before.rate - 1e-6


def test_drift_is_the_spread_beyond_sampling_and_needs_three_windows():
    large = [Counts(each * 10**7, 10**7) for each in (0.77, 0.8, 0.83)]
    assert drift(large, 100).spread == pytest.approx(0.03, abs=1e-5)
    assert drift([Counts(each, 100) for each in (77, 80, 83)], 100).spread == 0
    assert drift([*large[:2], Counts(1, 99)], 100) == Drift(windows=2)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (-0.3, -0.021, "regressed"),
        (-0.3, -0.02, "inconclusive"),
        (-0.02, 0.5, "inconclusive"),
        (-0.019, -0.01, "no-worse"),
        (0, 0.1, "no-worse"),
        (0.001, 0.1, "improved"),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, expected):
    assert verdict(Interval(low=low, high=high), 0.02) == expected
