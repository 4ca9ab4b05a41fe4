from hone.engine.service import holdout_view
from tests import runs
from tests.exports import SECRET
from tests.reasons import refused_as

bench = runs.bench


async def opened(bench, name="run", namespace="default"):
    world = bench.world
    return [each async for each in await holdout_view.compared(namespace, name, world.records, world.store, world.runs)]


def looks(handle):
    tasks = handle.run.tasks()
    counted = handle.bench.world.store.looks(handle.run.ref.tenant).counted([task.key for task in tasks], "")
    return {(task.split, counted.get(task.key, 0)) for task in tasks}


async def test_each_opening_is_recorded_and_only_the_first_is_a_look(bench):
    handle = await bench.finished()
    assert (handle.status.openings, looks(handle)) == (0, {("holdout", 1), ("validation", 0), ("train", 0)})
    await opened(bench)
    await bench.restart()
    await opened(bench, handle.status.proposal)
    assert (await handle.reconcile()).openings == 2
    assert looks(handle) == {("holdout", 2), ("validation", 0), ("train", 0)}
    later = await (await bench.finished("later")).proposal()
    assert later["spec"]["sealed"]["evidence"]["holdout"]["looks"] == 3


async def test_it_gives_both_arms_of_the_held_back_tasks_alone(bench):
    await bench.finished()
    tasks = {each.input: each for each in await opened(bench)}
    assert set(tasks) == {f"holdout ticket {n}" for n in range(20)}
    mended = tasks["holdout ticket 1"]
    assert (mended.change, mended.baseline.output, mended.candidate.output) == ("better", "no idea", mended.expected)
    assert tasks["holdout ticket 4"].change == "same"


async def test_repeats_show_their_mean_and_the_worst_answer_cut_and_masked(bench):
    seen = set()

    def agent(text, profile):
        first, _ = (text, profile["prompt.md"]) not in seen, seen.add((text, profile["prompt.md"]))
        if text == "holdout ticket 1" and not first:
            return f"{SECRET} {'x' * 9000}" if profile["prompt.md"] == "better" else runs.failure()
        return runs.router(text, profile)

    bench.agent = agent
    tasks = [each | {"id": f"{SECRET} {n}", "tags": SECRET} for n, each in enumerate(runs.rows())]
    await bench.finished(measurement={"repeats": 2}, tasks=runs.inline(tasks))
    (task,) = (each for each in await opened(bench) if each.input == "holdout ticket 1")
    assert (task.baseline.score, task.candidate.score, len(task.candidate.output)) == (0, 0.5, 4000)
    assert task.candidate.output.startswith("[masked] x") and SECRET not in task.model_dump_json()


async def test_nothing_is_opened_while_it_is_measured_or_without_a_finalist_or_for_another_namespace(bench):
    measuring, empty = await bench.start(), await bench.finished("empty", generators=runs.authored("same"))
    await measuring.reach_holdout()
    with refused_as("WrongState"):
        await opened(bench)
    assert await opened(bench, "empty") == []
    await measuring.finish()
    with refused_as("NotFound"):
        await opened(bench, namespace="other")
    bench.blob(measuring.status.manifest).unlink()
    await bench.restart()
    with refused_as("Corrupt"):
        await opened(bench)
    assert measuring.run.state.openings == empty.run.state.openings == 0
