import pytest

from hone.api import names
from hone.library import Hone
from tests import runs
from tests.engine.activation import bench

stage = bench.stage


def replay(tasks, executions=500):
    asked = {"tasks": runs.inline(tasks), "budget": {"executions": executions}}
    return {"type": "replay", "replay": asked, "initialDelay": "0s", "minSamples": 20, "onRegression": "revert"}


def fresh(word, number=30):
    return [runs.row(f"{word} ticket {n}", "train") for n in range(number)]


def agent(text, profile):
    if text.startswith("foreign"):
        return f"answer to {text}" if profile["prompt.md"] == "base" else "?"
    return runs.router(text, profile)


@pytest.mark.parametrize(
    ("live", "verdict", "words", "prompt"),
    [
        (replay([*fresh("new"), *runs.rows()]), "improved", "of 30 to 100.0% of 30", "better"),
        (replay(fresh("foreign")), "regressed", "This is a replay", "base"),
        (replay(fresh("foreign", 19)), "unavailable", "spent: live.minSamples is 20, and only 19", "better"),
        (replay(runs.rows()), "unavailable", "Give fresh ones", "better"),
        (
            replay([runs.row(f"Hi, {each['input']}?", "train") for each in runs.rows()]),
            "unavailable",
            "Give fresh ones",
            "better",
        ),
        (replay(fresh("foreign"), 59), "unavailable", "needs 60 executions", "better"),
    ],
)
def test_a_replay_measures_both_profiles_on_fresh_tasks_alone(tmp_path, live, verdict, words, prompt):
    hone = Hone(tmp_path, agent=agent)
    _, run = hone.apply(runs.config_map(), runs.improvement_run(live=live))
    hone.review(run["status"]["proposal"], "approve")

    status = hone.get(names.ACTIVATION, run["status"]["proposal"])["status"]["live"]
    assert (status["type"], status["verdict"]) == ("replay", verdict)
    assert status["reasonCode"] == ("ReplayFailed" if verdict == "unavailable" else "Measured")
    assert words in status["message"]
    assert hone.get(names.CONFIG_MAP, "profile")["data"] == {"prompt.md": prompt}
    assert hone.get(names.RUN, status["run"])["spec"]["replays"] == run["status"]["proposal"]
    assert len(hone.find(names.PROPOSAL)) == 1


async def started(stage):
    stage.bench.agent = agent
    await stage.approve(live=replay(fresh("foreign")))
    return await stage.get(names.RUN, (await stage.after(1)).live.run)


async def test_tasks_without_a_score_count_neither_way(stage):
    handle = runs.Handle(stage.bench, await started(stage))
    await handle.reconcile()
    await handle.work()
    with handle.run.transaction():
        handle.run.state.planned -= handle.run.trials.cancel()
    assert (await handle.reconcile()).replayed.tasks == 8
    assert ((await stage.after(1)).live.verdict, await stage.reverts()) == ("inconclusive", [])


async def test_a_run_that_only_has_the_replays_name_gives_no_verdict(stage):
    obj = await started(stage)
    await stage.bench.records.delete(obj)
    await stage.bench.records.create(obj | {"spec": obj["spec"] | {"tasks": runs.inline(fresh("new"))}})
    live = (await stage.after(1)).live
    assert (live.verdict, live.reason_code) == ("unavailable", "ReplayFailed")
    assert "approved" in live.message
