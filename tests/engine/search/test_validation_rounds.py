import asyncio
import random
from collections import Counter

import pytest

from hone.engine.budget import generator_shares
from hone.engine.phases.advance import advance
from hone.engine.runtime.state import Amount
from hone.ports.adapters import NoAllowance
from tests import runs
from tests.measure import simulation
from tests.measure.runs import of_receipts, receipts
from tests.runs import BETTER, BY_HAND, authored, inline, rows

bench = runs.bench

SPEC = {"tasks": inline(rows(holdout=20, validation=100)), "budget": {"executions": 20_000}}


async def statuses(handle):
    return {each["spec"]["generator"]: each["status"] for each in await handle.candidates()}


def given(statuses):
    return {name: status["measurements"]["validation"]["tasks"] for name, status in statuses.items()}


async def test_clearly_worse_candidates_are_left_behind_and_say_so(bench):
    handle = await bench.finished(generators=authored("better", "same", "alike"), **SPEC)
    found = await statuses(handle)
    assert handle.status.outcome == "proposed"
    assert given(found) == {"better": 100, "same": 32, "alike": 32}
    assert found["same"]["reason"].endswith(
        "on the first 32 of 100 validation tasks: too unlikely to come out on top to be given the rest."
    )
    assert {each.name: each.spend.executions for each in handle.status.generators} == given(found)
    assert handle.status.spend.executions == handle.status.progress.planned == 2 * 100 + 2 * 32 + 2 * 20


async def test_without_early_stop_every_candidate_gets_every_task(bench):
    handle = await bench.finished(generators=authored("better", "same"), measurement={"earlyStop": False}, **SPEC)
    assert given(await statuses(handle)) == {"better": 100, "same": 100}


async def test_a_generator_that_asks_for_scores_gets_them_all(bench):
    handle = await bench.start(generators=BY_HAND, **SPEC)
    submitted = await handle.scope().submit({"changes": BETTER})
    scores = await handle.during(handle.scope().validation_scores(submitted["digest"]))
    assert scores["candidate"] == [1.0] * 100
    assert None not in scores["baseline"]


async def test_a_slow_generator_does_not_keep_a_candidate_from_the_holdout(bench):
    handle = await bench.start(generators=BY_HAND, tasks=SPEC["tasks"], budget={"duration": "100s"})
    await handle.scope().submit({"changes": BETTER})
    await handle.until(lambda: handle.status.progress.done == 64)
    bench.clock.seconds = 31
    await handle.until(lambda: handle.status.progress.done == 200)
    bench.clock.seconds = 61
    assert (await handle.finish()).outcome == "proposed"


async def test_short_of_time_the_best_candidate_goes_on_alone_and_to_the_end(bench):
    def agent(text, profile):
        return (
            f"answer to {text}"
            if runs.number(text) % 16 < {"base": 4, "best": 16}.get(profile["prompt.md"], 15)
            else "no"
        )

    bench.agent = agent
    handle = await bench.start(generators=BY_HAND, tasks=SPEC["tasks"], budget={"duration": "100s"})
    for name in ("close", "best", "near"):
        await handle.scope().submit({"changes": {"set": {"prompt.md": name}}})
    await handle.until(lambda: handle.status.progress.done == 4 * 32)
    # It does not wait for a candidate that has only just come.
    await handle.scope().submit({"changes": {"set": {"prompt.md": "late"}}})
    bench.clock.seconds = 31
    await handle.reconcile()
    given = {each.spec.changes.set["prompt.md"]: each.tasks for each in handle.run.candidates()}
    assert given == {"close": 32, "best": 100, "near": 32, "late": 32}


async def test_a_candidate_whose_round_ends_while_the_next_is_planned_goes_on(bench):
    def agent(text, profile):
        right = runs.number(text) % 16 < {"base": 8, "better": 16, "bad": 0}[profile["prompt.md"]]
        return f"answer to {text}" if right else "no"

    bench.agent = agent
    handle = await bench.start(generators=BY_HAND, tasks=inline(rows(40, 100)), budget={"duration": "100s"})
    await handle.scope().submit({"changes": {"set": {"prompt.md": "bad"}}})
    await handle.until(lambda: handle.status.progress.done == 64)
    await handle.scope().submit({"changes": BETTER})
    pod = await handle.pod("search")
    await pod.exchange(want=32)
    handle.scope().finish()
    bench.clock.seconds = 31
    planning = asyncio.create_task(advance(handle.run, bench.records, bench.executor, bench.world.runs))
    await asyncio.sleep(0)
    await pod.exchange(pod.answer())
    await planning
    assert (await handle.finish()).outcome == "proposed"


async def test_a_search_that_is_late_and_has_a_finalist_plans_no_more(bench):
    handle = await bench.start(generators=BY_HAND, tasks=SPEC["tasks"], budget={"duration": "100s"})
    whole = await handle.scope().submit({"changes": BETTER})
    await handle.scope().submit({"changes": {"set": BETTER["set"] | {"prompt-more.md": "more"}}})
    await handle.during(handle.scope().validation_scores(whole["digest"]))
    bench.clock.seconds = 61
    assert (await handle.finish()).outcome == "proposed"
    (other,) = [each["status"] for each in await handle.candidates() if each["status"]["stage"] == "stopped"]
    assert other["reason"].endswith("first 32 of 100 validation tasks: the search ended before it had the rest.")


async def test_the_tokens_for_the_baselines_later_rounds_are_kept_from_generators(bench):
    handle = await bench.start(generators=BY_HAND, tasks=SPEC["tasks"], budget={"tokens": 1000})
    await handle.scope().submit({"changes": BETTER})
    handle.run.state.typical = Amount(10)
    (name,) = handle.run.state.generators
    generator_shares.require(handle.run, name, asking=Amount(1000 - 10 * (100 - 32)))
    with pytest.raises(NoAllowance):
        generator_shares.require(handle.run, name, asking=Amount(1001 - 10 * (100 - 32)))


async def test_a_leader_that_leaks_leaves_no_one_behind(bench):
    tasks = [runs.row(f"a held-back question that is long enough to leak {n}", "holdout") for n in range(20)]
    leaking = {"type": "authored", "name": "leaking", "authored": {"set": {"prompt.md": tasks[0]["input"]}}}

    def agent(text, profile):
        right = {"base": 1, "honest": 2}.get(profile["prompt.md"], 4)
        return f"answer to {text}" if runs.number(text) % 4 < right or (right > 1 and "held" in text) else "no"

    bench.agent = agent
    spec = SPEC | {"tasks": inline([*tasks, *rows(holdout=0, validation=100)])}
    found = await statuses(await bench.finished(generators=[leaking, *authored("honest")], **spec))
    assert (found["leaking"]["gates"][-1]["name"], found["honest"]["stage"]) == ("leak", "proposed")


async def test_a_run_spends_what_the_simulation_says_although_it_is_restarted(bench):
    def passes(text, prompt):
        before, draw = random.Random(text).random() < 0.5, random.Random(f"{prompt} {text}").random()
        return before if prompt == "base" else draw >= 0.15 if before else draw < (0.5 if prompt == "good" else 0.15)

    bench.agent = lambda text, profile: f"answer to {text}" if passes(text, profile["prompt.md"]) else "no"
    names = ["good", "a", "b", "c", "d"]
    handle = await bench.start(generators=authored(*names), **SPEC | {"tasks": inline(rows(300, 150))})
    for done in (200, 400):
        await handle.until(lambda done=done: handle.status.progress.done >= done)
        await bench.restart()
    await handle.finish()

    def compared(tasks, name):
        arms = (receipts(tasks, [float(passes(task.input, each)) for task in tasks]) for each in ("base", name))
        return of_receipts(tasks, *arms)

    manifest = handle.run.manifest
    validation, held = handle.run.tasks(manifest.validation), handle.run.tasks(manifest.holdout)
    validated = {name: compared(validation, name) for name in names}
    expected = simulation.decide(simulation.sealed_for(validation, held), validated, lambda name: compared(held, name))
    assert (handle.status.outcome, expected.proposed) == ("proposed", "good")
    assert handle.status.spend.executions == expected.executions
    phases = Counter(each.phase for each in handle.receipts())
    assert phases["validation"] < 6 * 150 and phases["final"] < 2 * 300
