import json

import pytest

from hone.app.operator.metrics import Metrics
from tests.runs import CONTAINER_SCORER, bench, config_map, exact, failure, inline, number, rows  # noqa: F401
from tests.schedules import Scheduled

# ruff: noqa: F811

TASKS = rows(40, 0, 0)


def wrong_on(bench, first):
    """Make the agent, which nobody has changed, get so many tasks wrong."""
    bench.agent = lambda text, profile: "no idea" if number(text) < first else f"answer to {text}"


def notifications(bench):
    sent, outbox = [], bench.world.store.outbox
    while due := outbox.due(float("inf")):
        sent.append(json.loads(due[0].body))
        outbox.close(due[0], 0)
    return sent


async def watching(bench, **run):
    wrong_on(bench, 0)
    agent = {"command": ["unused"], "deterministic": True}
    evaluation = {"generators": [], "tasks": inline(TASKS), "agent": agent} | run
    made = await Scheduled.of(bench, evaluation, schedule="@hourly", successfulRunsHistoryLimit=0)
    await made.tick()
    assert made.status.evaluation.verdict == "reference"
    return made


@pytest.fixture
async def hourly(bench):
    return await watching(bench)


async def test_a_slow_slide_is_reported_once_against_the_first_run(bench, hourly):
    reference, verdicts = hourly.status.last_run.name, []
    for wrong in (4, 8, 12, 16):
        wrong_on(bench, wrong)
        status = (await hourly.tick()).status
        assert (status.spend.executions, status.progress.reused) == (40, None)
        verdicts.append(hourly.status.evaluation.verdict)
    assert verdicts == ["inconclusive", "inconclusive", "worse", "worse"]
    assert (await hourly.runs(), hourly.status.evaluation.reference.checks) == ([reference], 4)
    assert hourly.status.holds("Regressed") and hourly.status.summary.startswith("The unchanged agent has got worse")
    assert hourly.watched.events.count(("ImprovementSchedule", "Regressed", True)) == 1
    (sent,) = notifications(bench)
    assert (sent["type"], sent["data"]["delta"], sent["data"]["reference"]) == ("schedule.regressed", -0.3, reference)
    metrics = Metrics(bench.clock)
    metrics.saw(hourly.key, await hourly.get())
    labels = {"namespace": "default", "schedule": "nightly"}
    shown = [
        metrics.registry.get_sample_value(f"hone_schedule_{n}", labels) for n in ("regressed", "change", "stalled")
    ]
    assert shown == [1, -0.4, 0]


async def test_a_regression_stands_until_it_is_made_up_and_a_second_is_told_again(bench, hourly):
    regressed = []
    for wrong in (12, 8, 2, 20):
        wrong_on(bench, wrong)
        await hourly.tick()
        regressed.append(hourly.status.holds("Regressed"))
    assert (regressed, len(notifications(bench))) == ([True, True, False, True], 2)


async def test_what_was_not_measured_is_neither_a_loss_nor_a_recovery(bench):
    hourly = await watching(bench, scorer=CONTAINER_SCORER)

    def unable_below(first):
        bench.scorer = lambda given, profile: failure() if number(given["expected"]) < first else exact(given, profile)

    unable_below(20)
    await hourly.tick()
    assert (hourly.status.evaluation.verdict, hourly.status.evaluation.delta) == ("inconclusive", 0)
    unable_below(0)
    wrong_on(bench, 20)
    await hourly.tick()
    for first, verdict in ((20, "inconclusive"), (40, "unavailable")):
        unable_below(first)
        await hourly.tick()
        assert (hourly.status.evaluation.verdict, hourly.status.holds("Regressed")) == (verdict, True)


async def test_only_the_shared_tasks_count_and_mostly_new_ones_make_a_new_reference(bench, hourly):
    harder = [each | {"expected": "never"} for each in rows(0, 60, 0)]
    changed = [each | {"expected": "another"} for each in TASKS[:10]]
    first = hourly.status.evaluation.reference.run
    for tasks, shared, kept in (([*harder[:20], *changed, *TASKS[10:]], 30, True), ([*harder, *TASKS], 40, False)):
        await hourly.edit(run={"tasks": inline(tasks)})
        await hourly.tick()
        trend = hourly.status.evaluation
        assert (trend.tasks, trend.delta, trend.reference.run == first) == (shared, 0, kept)


@pytest.mark.parametrize("change", ["target", "agent", "scorer", "deleted"])
async def test_a_change_that_someone_made_starts_a_new_reference(bench, hourly, change):
    if change == "target":
        await bench.put(config_map(data={"prompt.md": "edited"}))
    elif change == "deleted":
        await (await hourly.run()).delete()
    else:
        await hourly.edit(run={change: {"agent": {"command": ["other"]}, "scorer": {"type": "contains"}}[change]})
    wrong_on(bench, 30)
    name = (await hourly.tick()).key.name
    assert (hourly.status.evaluation.verdict, await hourly.runs(), notifications(bench)) == ("reference", [name], [])
