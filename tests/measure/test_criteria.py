from dataclasses import replace

import pytest

from hone.measure import criteria, stopping
from hone.measure.evaluation import evaluation
from hone.measure.receipts import Mark
from hone.measure.selection import ranking, validation_gate
from tests.measure import runs
from tests.measure.criteria_simulation import CHANGED, UNCHANGED, blocked, criterion, sealed_with

ABSENT = "absent"


def marked(tasks, marks, scores=None, **fields):
    return [
        runs.receipt(task.id, score, criteria={} if mark == ABSENT else {"c": Mark(score=mark)}, **fields)
        for task, mark, score in zip(tasks, marks, scores or [0.0] * len(tasks), strict=True)
    ]


def compared(before, after, tasks=None, gains=None):
    """The candidate wins the first `gains` tasks, or else all, on the scorer that decides."""
    tasks = tasks or runs.tasks(len(before))
    scores = [float(gains is None or n < gains) for n in range(len(tasks))]
    return runs.of_receipts(tasks, marked(tasks, before), marked(tasks, after, scores))


def falling(losses, tasks, wins=0, **more):
    rest = [1] * (tasks - losses - wins)
    return compared([1] * losses + [0] * wins + rest, [0] * losses + [1] * wins + rest, **more)


def decided(held, *listed, tasks=None, **sealing):
    sealed = sealed_with(list(listed), len(held.tasks), **sealing)
    found = criteria.findings(sealed, held, tasks or held.tasks)
    return criteria.gate(found), found[0].change


def test_a_gain_that_brings_a_leak_is_not_proposed():
    held = falling(13, 43)
    verdict = runs.verdict(sealed_with([criterion()], 43), held)
    assert (verdict.outcome, [(each.name, each.result) for each in verdict.gates]) == (
        "no-improvement",
        [("holdout", "passed"), ("criteria", "failed")],
    )
    assert "from 100% to 70% on 43 tasks: 13 got worse" in verdict.gates[-1].message
    (change,) = runs.figures(sealed_with([criterion()], 43), held).criteria
    assert (change.result, change.baseline, change.losses, change.interval.high < 0) == ("failed", 1, 13, True)
    assert change.candidate == pytest.approx(30 / 43)


@pytest.mark.parametrize(("losses", "wins", "result"), [(5, 0, "passed"), (6, 0, "failed"), (12, 6, "passed")])
def test_by_default_only_a_drop_that_is_shown_blocks(losses, wins, result):
    assert decided(falling(losses, 100, wins), criterion())[0].result == result


def test_a_stricter_look_does_not_make_a_drop_harder_to_show():
    sealed, held = sealed_with([criterion()], 100).at_look(50), falling(6, 100)
    assert criteria.gate(criteria.findings(sealed, held, held.tasks)).result == "failed"


@pytest.mark.parametrize(
    ("losses", "tasks", "result", "unsettled"),
    [(0, 36, "passed", False), (0, 35, "failed", True), (8, 400, "passed", False), (30, 100, "failed", False)],
)
def test_a_margin_must_be_shown_to_hold_and_allows_a_drop_within_it(losses, tasks, result, unsettled):
    answer, _ = decided(falling(losses, tasks), criterion(margin=0.1))
    assert (answer.result, answer.unsettled) == (result, unsettled)


def test_a_missing_score_cannot_help_to_show_a_margin():
    answer, change = decided(compared([1] * 60, [None] * 10 + [1] * 50), criterion(margin=0.1))
    assert (answer.result, change.unavailable, change.delta) == ("unavailable", 10, 0)


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ([1] * 40, [None] * 10 + [1] * 30, "unavailable"),
        ([None] * 10 + [1] * 30, [0] * 10 + [1] * 30, "unavailable"),
        ([None] * 25 + [1] * 15, [None] * 25 + [1] * 15, "unavailable"),
        ([None] * 40, [None] * 40, "unavailable"),
        ([None] * 30 + [0.5] * 10, [0.5] * 40, "passed"),
        ([None] * 20 + [1, 0, 0] * 20, [1, 0, 0] * 26 + [0, 1], "passed"),
        ([None] * 10 + [1] * 30, [1] * 30 + [None] * 10, "passed"),
    ],
)
def test_missing_scores_block_only_if_they_could_hide_a_drop(before, after, result):
    assert decided(compared(before, after), criterion())[0].result == result


def test_a_criterion_with_a_column_applies_only_to_the_tasks_that_have_it():
    tasks = [*runs.tasks(8, "with", criteria={"c": "x"}), *runs.tasks(92)]
    held = compared([1] * 8 + [ABSENT] * 92, [0] * 8 + [ABSENT] * 92, tasks)
    answer, change = decided(held, criterion(selective=True))
    assert (answer.result, change.tasks, change.unavailable, change.delta) == ("failed", 8, 0, -1)
    (score,) = evaluation(sealed_with([criterion(selective=True)], 100), held.tasks, held.baseline).criteria
    assert (score.tasks, score.score, round(score.interval.low, 2)) == (8, 1, 0.63)
    assert decided(held.on(held.tasks[8:]), criterion(selective=True))[0].result == "unavailable"


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ([1] * 20, [0] * 20, "failed"),
        ([1] * 20, [ABSENT] * 20, "unavailable"),
        ([ABSENT] * 20, [1] * 20, "passed"),
        ([1] * 5, [0] * 5, "unavailable"),
    ],
)
def test_a_criterion_that_a_container_printed_blocks_too(before, after, result):
    assert decided(compared(before + [ABSENT] * 30, after + [ABSENT] * 30))[0].result == result


def test_opening_the_tasks_that_fail_a_criterion_does_not_hide_them():
    whole = falling(13, 56)
    held = replace(whole, tasks=whole.tasks[13:], aside=whole.tasks[:13])
    assert decided(held, criterion())[0].result == "failed"


def test_one_unlucky_process_is_no_drop_but_a_drop_in_many_is():
    sealed = sealed_with([criterion()], 120)
    sealed.processes = list(range(10, 121, 10))
    spread = compared([1] * 120, [float(n % 10 > 0) for n in range(120)])
    results = [criteria.gate(criteria.findings(sealed, each, each.tasks)).result for each in (falling(10, 120), spread)]
    assert results == ["passed", "failed"]


def repeat(recorded, wanted, before, after):
    for number in wanted.repeats:
        for receipts, mark in zip(recorded, (before, after), strict=True):
            receipts += marked(wanted.tasks, [mark(number)] * len(wanted.tasks), repeat=number)


@pytest.mark.parametrize(
    ("again", "result"), [(lambda n: 0, "failed"), (lambda n: 1, "passed"), (lambda n: float(n != 9), "failed")]
)
def test_a_strict_criterion_repeats_a_new_failure_whatever_else_was_mended(again, result):
    tasks = runs.tasks(100)
    recorded = marked(tasks, [1] * 100), marked(tasks, [0] + [1] * 99)
    while (
        answer := decided(runs.of_receipts(tasks, *recorded), criterion(strict=True))[0]
    ).wanted and answer.wanted.repeats:
        assert [task.id for task in answer.wanted.tasks] == ["t0"]
        repeat(recorded, answer.wanted, lambda n: 1, again)
    assert answer.result == result
    assert decided(falling(1, 100, wins=20), criterion(strict=True), confirmations=0)[0].result == "failed"


def test_a_strict_criterion_reruns_a_failure_that_the_search_saw():
    tasks = [*runs.tasks(40), *runs.tasks(2, "v")]
    recorded = marked(tasks[:40], [1] * 40), marked(tasks[:40], [1] * 40)

    def answered():
        whole = runs.of_receipts(tasks, *recorded)
        before, after = (runs.arm(whole.tasks, marked(tasks[40:], each)) for each in ([1, 1], [0, 1]))
        held = replace(whole, tasks=whole.tasks[:40], searched=[after], searched_baseline=[before])
        return decided(held, criterion(strict=True), tasks=whole.tasks)[0]

    answer = answered()
    assert (answer.result, [task.id for task in answer.wanted.tasks]) == ("failed", ["v0"])
    while (answer := answered()).wanted:
        repeat(recorded, answer.wanted, lambda n: 1, lambda n: 0)
    assert (answer.result, [task.id for task in answer.suspects]) == ("failed", ["v0"])


def test_a_strict_criterion_needs_each_of_the_candidates_scores():
    assert decided(compared([1] * 40, [None] + [1] * 39), criterion(strict=True))[0].result == "unavailable"
    assert decided(compared([None] + [1] * 39, [1] * 40), criterion(strict=True))[0].result == "passed"


@pytest.mark.parametrize(
    ("losses", "rule", "tasks_run"), [(0, {}, 50), (1, {}, 400), (0, {"strict": True}, 400), (0, {"margin": 0.05}, 200)]
)
def test_an_early_stop_waits_for_a_criterion(losses, rule, tasks_run):
    held, sealed = falling(losses, 400), sealed_with([criterion(**rule)], 400)
    sealed.early_stages = stopping.early_stages(held.tasks, sealed.method, sealed.gates)
    assert len(stopping.stopped(sealed, held, held.tasks).tasks) == tasks_run


@pytest.mark.parametrize(
    ("losses", "rule", "confirmations", "result"),
    [
        (8, {}, 3, "failed"),
        (2, {}, 3, "passed"),
        (1, {"strict": True}, 0, "failed"),
        (1, {"strict": True}, 3, "passed"),
        (8, {"margin": 0.3}, 3, "passed"),
        (25, {"margin": 0.3}, 3, "failed"),
    ],
)
def test_validation_stops_a_candidate_that_a_criterion_would_block(losses, rule, confirmations, result):
    gate = validation_gate(falling(losses, 40), sealed_with([criterion(**rule)], 0, confirmations=confirmations))
    assert (gate.result, result == "passed" or f"{losses} got worse" in gate.message) == (result, True)


@pytest.mark.parametrize(("gains", "order"), [(10, ["clean", "doubted"]), (1, ["doubted", "clean"])])
@pytest.mark.parametrize(("losses", "rule"), [(1, {"strict": True}), (8, {"margin": 0.1})])
def test_a_candidate_in_doubt_gives_way_only_to_a_clear_gain(losses, rule, gains, order):
    measured = {"doubted": falling(losses, 40), "clean": falling(0, 40, gains=gains)}
    assert ranking(measured, dict.fromkeys(measured, 1), sealed_with([criterion(**rule)], 0)) == order


@pytest.mark.parametrize("scenario", [UNCHANGED[0], UNCHANGED[3]], ids=lambda each: each.name)
def test_five_unchanged_criteria_seldom_block_a_good_candidate(scenario):
    assert blocked(scenario._replace(tasks=60), 150) <= 15


def test_one_that_falls_among_five_blocks():
    assert blocked(CHANGED[0], 10) == 10


@pytest.mark.parametrize(("every", "last", "tasks_run"), [(20, 400, 400), (4, 400, 200), (4, 40, 50)])
def test_an_early_stop_waits_until_a_criterion_has_had_enough_of_its_own_tasks(every, last, tasks_run):
    applies = [n % every == 0 and n < last for n in range(400)]
    tasks = [runs.task(f"t{n}", criteria={"c": "x"} if own else {}) for n, own in enumerate(applies)]
    marks = [1 if own else ABSENT for own in applies]
    sealed = sealed_with([criterion(selective=True)], 400)
    sealed.early_stages = stopping.early_stages(tasks, sealed.method, sealed.gates)
    held = compared(marks, marks, tasks)
    assert len(stopping.stopped(sealed, held, held.tasks).tasks) == tasks_run
