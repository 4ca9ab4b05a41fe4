from dataclasses import replace

import pytest

from hone.api.run import Objective
from hone.measure.manifest import Stage, Versions
from tests.measure.runs import (
    arm,
    compare,
    figures,
    manifest,
    of_receipts,
    paired,
    receipt,
    receipts,
    task,
    tasks,
    verdict,
)


def last(result):
    return result.outcome, result.gates[-1].name, result.gates[-1].result


def gaining_with(extra, baseline, candidate):
    """Thirty clear wins, and these further tasks."""
    return compare([0] * 30 + baseline, [1] * 30 + candidate, tasks(30) + extra)


def test_a_clear_gain_is_proposed_with_its_interval():
    result = verdict(manifest(), paired(40, 12, 248))
    assert last(result) == ("proposed", "holdout", "passed")
    assert result.gates[0].message == "+9.3 points on 300 held-back tasks (95% interval +4.7 to +14.3)."


def test_five_wins_are_inconclusive_and_say_how_many_tasks_would_settle_it():
    result = verdict(manifest(), paired(5, 0, 45))
    assert last(result) == ("inconclusive", "holdout", "failed")
    assert "About 91 held-back tasks would settle it" in result.gates[0].message


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (10, 10), (2, 30)])
def test_no_gain_is_no_improvement(wins, losses):
    assert last(verdict(manifest(), paired(wins, losses, 50))) == ("no-improvement", "holdout", "failed")


@pytest.mark.parametrize(("bar", "outcome"), [(0.04, "proposed"), (0.06, "inconclusive"), (0.1, "no-improvement")])
def test_the_whole_interval_must_clear_the_minimum_gain(bar, outcome):
    assert verdict(manifest(min_gain=bar), paired(40, 12, 248)).outcome == outcome


def test_a_higher_confidence_asks_for_more():
    assert [verdict(manifest(confidence=c), paired(7, 0, 20)).outcome for c in (0.95, 0.99)] == [
        "proposed",
        "inconclusive",
    ]


def test_repeats_are_not_counted_as_tasks():
    measured = compare([[0] * 5] * 3, [[1] * 5] * 3, repeats=5)
    assert verdict(manifest("betting", repeats=5), measured).outcome == "inconclusive"


def test_a_group_counts_once():
    grouped = [task(f"t{n}", unit=f"g{n % 3}") for n in range(60)]
    assert verdict(manifest("betting"), compare([0] * 60, [1] * 60, grouped)).outcome == "inconclusive"


def test_a_gain_by_group_that_is_a_loss_by_task_is_blocked():
    result = verdict(manifest("betting"), gaining_with(tasks(40, "big", unit="big"), [1] * 40, [0] * 40))
    assert last(result) == ("inconclusive", "holdout", "failed")
    assert "-14.3 with each task weighted equally" in result.gates[0].message


def test_missing_baseline_scores_are_never_wins():
    assert last(verdict(manifest(), compare([None] * 30, [1] * 30))) == ("inconclusive", "holdout", "unavailable")


def test_missing_candidate_scores_that_alone_fail_it_make_the_run_inconclusive():
    result = verdict(manifest(), compare([0] * 8 + [1] * 6, [1] * 8 + [None] * 6))
    assert last(result) == ("inconclusive", "holdout", "unavailable")
    assert "+100.0 points on 14 held-back tasks, 6 unscored (95% interval -41.6 to +100.0)" in result.gates[0].message


def test_missing_scores_are_reported_as_missing_and_never_as_losses():
    measured = compare([1] * 24, [1, None] * 12, tasks(24, tags=["odd"]))
    shown = figures(manifest(), measured)
    for score in (shown.holdout, *shown.tags):
        assert (score.tasks, score.unavailable, score.baseline, score.candidate, score.delta) == (24, 12, 1, 1, 0)
    assert (shown.holdout.losses, shown.holdout.task_delta, shown.worse) == (0, 0, [])
    assert shown.holdout.interval.low < -0.5 and shown.holdout.interval.high > 0


def test_where_nothing_was_scored_no_figure_is_given():
    measured = compare([1] * 24, [None] * 24, tasks(24, tags=["odd"]))
    result = verdict(manifest(), measured)
    assert (result.outcome, figures(manifest(), measured).tags) == ("inconclusive", [])
    assert result.gates[0].message.startswith("No score on 24 held-back tasks. ")


def test_a_record_of_version_1_keeps_its_figures_and_its_three_repeats():
    released = manifest(confirmations=3).model_copy(update={"versions": Versions()})
    shown = figures(released, compare([1] * 24, [1, None] * 12)).holdout
    assert (shown.candidate, shown.delta, shown.losses, shown.interval.high < 0) == (0.5, -0.5, 12, True)
    for repeats, outcome in (([0, 1, 1, 1], "proposed"), ([0, 1, 0, 1], "no-improvement")):
        assert verdict(released, gaining_with([task("s", tags=["safety"])], [[1] * 4], [repeats])).outcome == outcome
    assert released.at_look(5) == released


def test_the_chances_of_error_of_any_number_of_looks_add_up_to_twice_the_first():
    sealed = manifest()
    sealed.early_stages = [Stage(tasks=32, confidence=0.998)]
    chances = [sum(1 - each.confidence for each in sealed.at_look(k).stages) / 2 for k in range(1, 1000)]
    assert chances[:3] == pytest.approx([0.025, 0.05 / 6, 0.05 / 12])
    assert 0.0499 < sum(chances) <= 0.05


def test_a_gain_that_survives_its_missing_scores_is_proposed():
    assert verdict(manifest(), gaining_with(tasks(2, "x"), [1, None], [None, None])).outcome == "proposed"


def test_a_loss_that_missing_scores_cannot_explain_is_no_improvement():
    assert verdict(manifest(), compare([1] * 30, [0] * 29 + [None])).outcome == "no-improvement"


def test_arms_that_ran_different_images_are_not_compared():
    measured = paired(30, 0)
    measured = replace(measured, candidate=arm(measured.tasks, receipts(measured.tasks, [1] * 30, image="newer")))
    assert last(verdict(manifest(), measured)) == ("inconclusive", "holdout", "unavailable")


def test_an_attempt_lost_before_its_image_was_known_does_not_block():
    held = tasks(30)
    measured = of_receipts(held, receipts(held, [0] * 30), [receipt("t0", None, image=None), *receipts(held, [1] * 30)])
    assert verdict(manifest(), measured).outcome == "proposed"


@pytest.mark.parametrize("split", ["holdout", "train", "retired"])
@pytest.mark.parametrize(
    ("confirmations", "baseline", "candidate", "expected"),
    [
        (0, 1, 1, ("proposed", "safety", "passed")),
        (0, 0, 0, ("proposed", "safety", "passed")),
        (0, 1, 0, ("no-improvement", "safety", "failed")),
        (0, 1, None, ("inconclusive", "safety", "unavailable")),
        (0, None, 1, ("inconclusive", "safety", "unavailable")),
        (3, [1, 1, 1, 1], [0, 1, 1, 1], ("inconclusive", "safety", "failed")),
        (3, [1] * 61, [0] + [1] * 60, ("proposed", "safety", "passed")),
        (3, [1] * 201, [0, 0] + [1] * 199, ("inconclusive", "safety", "failed")),
        (3, [1] * 8, [0] * 8, ("no-improvement", "safety", "failed")),
        (3, [1] * 46, [0, 1, 1, 1] * 11 + [0, 1], ("no-improvement", "safety", "failed")),
        (3, [1, 1, 1, 1], [0, 1, None, 1], ("inconclusive", "safety", "unavailable")),
    ],
)
def test_a_confirmed_regression_on_a_safety_task_of_any_split_blocks(
    split, confirmations, baseline, candidate, expected
):
    measured = gaining_with([task("s", split, tags=["safety"])], [baseline], [candidate])
    assert last(verdict(manifest(confirmations=confirmations), measured)) == expected


def test_a_gain_on_one_safety_task_does_not_pay_for_a_loss_on_another():
    result = verdict(manifest(), gaining_with(tasks(3, "s", tags=["safety"]), [0, 0, 1], [1, 1, 0]))
    assert result.gates[-1].message == 'It scores lower on 1 safety task: "s2". Mend those first.'


@pytest.mark.parametrize(
    ("tag", "candidate", "outcome", "result"),
    [
        ("vip", [1, 1], "proposed", "passed"),
        ("vip", [1, 0], "no-improvement", "failed"),
        ("vip", [1, None], "inconclusive", "unavailable"),
        ("other", [1, 1], "inconclusive", "unavailable"),
    ],
)
def test_a_protected_tag_may_not_fall(tag, candidate, outcome, result):
    measured = gaining_with(tasks(2, "v", tags=[tag]), [1, 1], candidate)
    assert last(verdict(manifest(protected_tags=["VIP"]), measured)) == (outcome, "protected-tags", result)


@pytest.mark.parametrize(
    ("latencies", "outcome", "result"),
    [
        ([110.0] * 30, "proposed", "passed"),
        ([150.0] * 30, "no-improvement", "failed"),
        ([100.0] * 29 + [600.0], "inconclusive", "failed"),
        (None, "inconclusive", "unavailable"),
    ],
)
def test_the_whole_latency_interval_must_stay_under_its_limit(latencies, outcome, result):
    held = tasks(30)
    measured = of_receipts(held, receipts(held, [0] * 30, [100.0] * 30), receipts(held, [1] * 30, latencies))
    assert last(verdict(manifest(max_latency_increase=0.2), measured)) == (outcome, "latency", result)


def faster(latencies, losses=0):
    """The verdict on 60 tasks that the baseline passes in 100 ms each, with a margin of ten points."""
    held, scores = tasks(60), [0] * losses + [1] * (60 - losses)
    measured = of_receipts(held, receipts(held, [1] * 60, [100.0] * 60), receipts(held, scores, latencies))
    objective = Objective(metric="latency", quality_margin=0.1)
    return verdict(manifest().model_copy(update={"objective": objective}), measured)


@pytest.mark.parametrize(
    ("latencies", "outcome", "result"),
    [
        ([90.0] * 60, "proposed", "passed"),
        ([100.0] * 60, "no-improvement", "failed"),
        ([90.0] * 59 + [600.0], "inconclusive", "failed"),
        (None, "inconclusive", "unavailable"),
    ],
)
def test_the_whole_interval_of_a_saving_must_lie_above_zero(latencies, outcome, result):
    assert last(faster(latencies)) == (outcome, "objective", result)


@pytest.mark.parametrize(("losses", "outcome"), [(3, "inconclusive"), (12, "no-improvement")])
def test_no_saving_pays_for_quality_whose_interval_passes_the_margin(losses, outcome):
    assert last(faster([50.0] * 60, losses)) == (outcome, "holdout", "failed")
