import pytest

from hone.api import names
from hone.cli import proposal_view
from hone.cli.options import Options
from hone.engine.proof import looks
from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending
from hone.engine.service import holdout_view
from hone.library import Hone
from tests import runs
from tests.runs import authored, config_map, improvement_run, inline, row, rows

bench = runs.bench


def respelt(spelling):
    return inline([each | {"input": spelling(each["input"]), "split": "train"} for each in rows()])


async def planned(bench, **spec):
    return await forecast(improvement_run("planned", **spec), bench.world.sealer, bench.world.locks, Pending())


async def held(handle):
    return (await handle.proposal())["spec"]["sealed"]["evidence"]["holdout"]


async def test_each_further_look_has_a_stricter_level_which_the_forecast_shows(bench):
    await bench.put(config_map())
    gains = []
    for look in (1, 2, 3):
        plan, level = await planned(bench), pytest.approx(0.1 / (look * (look + 1)))
        result = await held(handle := await bench.finished(f"run-{look}"))
        assert (plan.look, plan.level, result["looks"], 1 - result["confidence"]) == (look, level, look, level)
        gains.append(plan.detectable_gain)
    assert gains[0] < gains[1] < gains[2]
    shown = " ".join(proposal_view.render(await handle.proposal(), Options()).split())
    assert "look 3 at these held-back tasks, held to the level 0.0083" in shown


@pytest.mark.parametrize("spelling", ["{}.".format, "Hi team, {}".format, lambda text: text.replace("cket", "ket")])
async def test_near_copies_inherit_the_looks_of_a_deleted_run_and_stay_held_back(bench, spelling):
    await (await bench.finished()).delete()
    await bench.restart()
    plan = await planned(bench, tasks=respelt(spelling))
    assert (plan.look, plan.splits.holdout, plan.splits.kept_back) == (2, 20, 20)


async def test_fresh_tasks_start_again_but_not_beside_worn_ones(bench):
    await bench.finished()
    fresh = [row(f"fresh ticket {n}", "holdout") for n in range(20)]
    assert [(await planned(bench, tasks=inline(each))).look for each in (fresh, [*fresh, rows()[0]])] == [1, 2]


@pytest.mark.parametrize("order", [1, -1])
async def test_runs_on_near_copies_that_are_sealed_together_count_each_others_looks(bench, order):
    copies = inline([each | {"input": f"Hello, {each['input']}"} for each in rows()])
    bench.agent = lambda text, profile: runs.router(text.removeprefix("Hello, "), profile)
    handles = [await bench.start("plain"), await bench.start("greeted", tasks=copies)][::order]
    for handle in handles:
        await handle.finish()
    assert [(await held(handle))["looks"] for handle in handles] == [1, 2]


async def test_tasks_too_few_for_the_level_cost_no_look_whether_known_at_sealing_or_later(bench):
    few = inline(rows(holdout=6))
    first, second = [await bench.start(name, tasks=few) for name in ("first", "second")]
    await first.finish()
    assert ((await second.finish()).outcome, second.receipts("final")) == ("needs-measurement", [])
    plan = await planned(bench, tasks=few)
    assert (plan.look, plan.outcome) == (2, "needs-measurement")
    assert all("level 0.017" in each and "at least 7" in each for each in (plan.message, second.status.summary))


async def test_the_count_starts_again_only_once_for_a_change_and_a_later_opening_counts(bench):
    handle = await bench.finished()
    await looks.start_again(handle.run)
    await holdout_view.record(handle.run, bench.world.records)
    await bench.restart()
    await looks.start_again(handle.run)
    assert (await planned(bench)).look == 2


def test_an_applied_change_starts_the_count_again_for_its_own_target_and_its_tasks_stay_held_back(tmp_path):
    hone = Hone(tmp_path, agent=runs.router)
    hone.apply(config_map(), config_map("other"), improvement_run("first"))
    hone.review(hone.apply(improvement_run("second"))[0]["status"]["proposal"], "approve")
    hone.delete(names.RUN, "first")
    later = {"tasks": respelt(str), "generators": authored("best")}
    ours, theirs = (
        hone.apply(improvement_run("later", target={"configMapRef": {"name": name}}, **later), dry_run=True)[0]
        for name in ("profile", "other")
    )
    assert (ours["look"], ours["splits"]["keptBack"], theirs["look"]) == (1, 20, 3)


async def test_the_forecast_counts_near_copies(bench):
    await bench.put(config_map())
    copies = [row(f"holdout ticket 1{mark}", "holdout") for mark in ".?"]
    plan = await planned(bench, tasks=inline([*rows(), *copies]))
    assert (plan.near_copies, plan.splits.holdout, plan.units) == (2, 22, 20)
