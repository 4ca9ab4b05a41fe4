import pytest

from hone.measure.receipts import Failure
from tests.measure.runs import (
    compare,
    figures,
    manifest,
    of_receipts,
    paired,
    receipt,
    receipts,
    task,
    tasks,
)


def test_means_wins_and_losses_are_over_units_with_repeats_averaged_first():
    held = [task("a", unit="g"), task("b", unit="g"), task("c")]
    measured = compare([[0, 0], [0, 1], [1, 1]], [[1, 1], [1, 1], [1, 0]], held, repeats=2)
    result = figures(manifest("betting", repeats=2), measured).holdout
    assert (result.tasks, result.units, result.wins, result.losses) == (3, 2, 1, 1)
    assert (result.baseline, result.candidate, result.delta, result.task_delta) == (0.625, 0.75, 0.125, 0.333333)


def test_a_missing_score_is_zero_for_the_candidate_and_one_for_the_baseline():
    result = figures(manifest(), compare([None, 0], [0, None])).holdout
    assert (result.baseline, result.candidate, result.unavailable) == (0.5, 0, 2)


def test_what_was_not_measured_is_unavailable_and_not_zero():
    result = figures(manifest(), paired(6, 0))
    for usage in (result.tokens, result.cost, result.latency):
        assert list(usage.dump()) == ["unavailable"]


def test_latency_shows_the_tail_beside_the_mean():
    held = tasks(20)
    measured = of_receipts(held, receipts(held, [0] * 20, [10.0] * 20), receipts(held, [1] * 20, [10.0] * 19 + [210.0]))
    latency = figures(manifest(), measured).latency
    assert (latency.change, latency.candidate.dump()) == (1, {"mean": 20, "p95": 20, "max": 210})
    assert "approximate" in latency.method


def test_an_expected_value_is_named_only_if_five_tasks_share_it():
    held = tasks(5, "a", expected="billing") + tasks(4, "b", expected="a private answer")
    assert [each.name for each in figures(manifest(), compare([1] * 9, [0] * 9, held)).worse] == ["billing"]


def test_protected_tags_come_first_then_the_worst_of_at_most_fifty():
    held = [task(f"t{n}", tags=[f"tag{n}"]) for n in range(80)]
    tags = figures(manifest(protected_tags=["TAG7"]), compare([0] * 79 + [1], [1] * 79 + [0], held)).tags
    assert (len(tags), tags[0].name, tags[1].name) == (50, "tag7", "tag79")


@pytest.mark.parametrize("network", ["enforced", "open", "none"])
def test_isolation_is_claimed_only_if_every_pod_had_it(network):
    held = tasks(6)
    measured = of_receipts(held, receipts(held, [0] * 6), [*receipts(held, [1] * 6), receipt("t0", 1, network=network)])
    assert figures(manifest(), measured).network_isolation == network


def test_the_last_attempt_gives_the_score_and_earlier_failures_are_still_counted():
    lost = Failure(kind="lost", message="The pod went away.")
    recorded = [receipt("t0", None, failure=lost), receipt("t0", 1, attempt=2), receipt("t0", 0, phase="train")]
    result = figures(manifest(), of_receipts(tasks(1), receipts(tasks(1), [0]), recorded))
    assert (result.holdout.candidate, result.failures.candidate) == (1, {"lost": 1})


def test_each_task_and_repeat_has_its_own_seed_of_31_bits():
    seeds = {manifest().seed_for(name, repeat) for name in "abcd" for repeat in range(5)}
    assert len(seeds) == 20
    assert max(seeds) < 2**31
