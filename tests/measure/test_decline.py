from hone.measure import decline
from tests.measure import runs
from tests.measure.decline_simulation import Agent, first_alarm


def test_the_chances_of_error_of_all_checks_add_up_to_the_stated_one():
    assert 0.0499 < sum(1 - decline.confidence_at(check, 0.95) for check in range(1, 20_000)) < 0.05


def test_an_unchanged_agent_is_seldom_reported_however_often_it_is_checked():
    alarms = [first_alarm(Agent(tasks=40, flaky=1), [0] * 40, seed) for seed in range(80)]
    assert sum(map(bool, alarms)) <= 2


def test_the_luck_of_a_process_is_no_regression():
    assert not any(first_alarm(Agent(tasks=80, flaky=0, processes=4), [0] * 2, seed) for seed in range(12))


def test_a_large_drop_is_reported_at_once():
    assert [first_alarm(Agent(), [0.2], seed) for seed in range(10)] == [1] * 10


def test_missing_scores_cannot_make_an_agent_worse_or_no_worse():
    def verdict(scores):
        whole = runs.compare([1] * 400, scores)
        result = decline.compare(runs.manifest(), whole, whole.tasks, "mcnemar-exact", 1)
        return result and result.verdict

    assert [verdict([lost] * 40 + [1] * 360) for lost in (0, None, 1)] == ["worse", "inconclusive", "no-worse"]
    assert verdict([None] * 400) is None
