import json
import re
from unittest import mock

import pytest

from hone.api import operations
from hone.api.reports import TaskSelection
from hone.engine.service import holdout_view, seen
from hone.tasks.task import Seen
from tests import runs
from tests.engine.phases.test_comparison import STEADY, compared, half, passing, search_plan, tasks
from tests.reasons import refused_as
from tests.reconcile.test_run_faults import gave_up_in_the_holdout
from tests.runs import CONTAINER_SCORER, authored, config_map, failure, inline, number, rows

bench = runs.bench


async def read(handle, **asked):
    service = handle.bench.world.service("default")
    listing, found = await service.call(operations.READ_TASKS, handle.key.name, TaskSelection(**asked))
    return listing, [each async for each in found]


async def receipts(handle, operation=operations.RECEIPTS):
    lines = await handle.bench.world.service("default").call(operation, handle.key.name)
    return [json.loads(line) async for line in lines]


def marks(handle):
    by_key = {task.key: task.id for task in handle.run.tasks()}
    return {by_key[key]: each for key, each in handle.run.store.looks.seen(by_key).items()}


def looks(handle):
    return set(handle.run.store.looks.counted([task.key for task in handle.run.tasks()], "").values())


def homed(handle, *homes):
    return [task.id for task in handle.run.tasks() if task.home in homes]


def named(held_back=20):
    return inline([each | {"id": each["input"].replace(" ticket ", "-")} for each in rows(held_back)])


async def test_a_task_is_shown_without_the_attempts_that_only_chose_the_repeats(bench):
    handle = await compared(bench, count=4, agent={"command": ["unused"]})
    assert len(list(handle.run.receipts())) > 8
    _, (task,) = await read(handle, id=homed(handle, "train", "validation", "holdout")[0], open=True)
    assert [each.repeat for each in task.baseline.attempts] == [0]


async def test_a_list_is_worst_first_and_spends_nothing(bench):
    def agent(text, profile):
        changed = profile["prompt.md"] == "other"
        if changed and number(text) == 7:
            return failure()
        return "right" if number(text) not in ((3, 5) if changed else (1, 3)) else "wrong"

    bench.agent = agent
    given = [{"id": f"t{n}", "input": f"ticket {n}", "expected": "right", "tags": "odd" * (n % 2)} for n in range(10)]
    handle = await compared(bench, tasks=inline(given))
    listing, listed = await read(handle)
    assert [each.id for each in listed] == ["t5", "t7", "t3", "t0", "t2", "t4", "t6", "t8", "t9", "t1"]
    assert (listed[1].candidate.failures, listing.unseen, marks(handle)) == ({"exit": 1}, 10, {})
    assert not re.search("ticket|right|wrong|It failed", str(listed))
    for asked, ids in (("worse", "57"), ("failed", "573")):
        assert [each.id[1] for each in (await read(handle, **{asked: True}))[1]] == list(ids)
    assert (await read(handle, tags=["ODD"]))[0].listed == 5
    with refused_as("NotFound", '"odd"'):
        await read(handle, tags=["od"])

    listing, (lost, crashed) = await read(handle, worse=True, open=True)
    assert (lost.input, lost.candidate.output, crashed.candidate.failure) == ("ticket 5", "wrong", "It failed (exit).")
    # The change has one win for its two losses.
    loss = Seen(
        picked=True, base=handle.run.manifest.base_digest, variant=handle.run.state.finalist, luck=0.5, share=0.5
    )
    assert (listing.opened, marks(handle), looks(handle)) == (2, {"t5": loss, "t7": loss}, set())
    assert [each.id for each in (await read(handle))[1] if each.input] == ["t5", "t7"]


async def test_a_held_back_task_opens_only_when_asked_and_any_other_becomes_seen(bench):
    bench.agent = passing(base=half)
    handle = await bench.finished(agent=STEADY, tasks=tasks(20), generators=[])
    held, free = homed(handle, "holdout")[0], homed(handle, "train")[0]
    with mock.patch.object(bench.records, "post_event") as posted:
        with refused_as("Unsafe", f"hone tasks run {held} --open"):
            await read(handle, id=held)
        assert (await read(handle, id=free))[0].opened == 1 and not posted.called
        assert (await read(handle, id=held, open=True))[0].opened == 1
    assert posted.call_args.args[1] == "HeldBackOpened"
    await bench.restart()
    assert (await read(handle, id=held))[0].opened == 0
    scores = {each: half(int(each[1:])) for each in (held, free)}
    assert ({name: each.score for name, each in marks(handle).items()}, looks(handle)) == (scores, set())
    with refused_as("BadOption", "--failed"):
        await read(handle, worse=True)


async def test_every_task_that_a_proposing_comparison_took_as_proof_is_held_back(bench):
    bench.agent = passing(base=half, other=lambda n: True)
    handle = await compared(bench, count=40, compare={"propose": True})
    with refused_as("Unsafe"):
        await read(handle, id=homed(handle, "train")[0])


async def test_a_search_shows_what_its_generators_had_and_a_prefix_names_a_task(bench):
    handle = await bench.finished(tasks=named())
    _, listed = await read(handle)
    assert {(each.split, each.input is None) for each in listed} == {("holdout", True), ("validation", False)}
    assert (await read(handle, id="validation-1"))[0].opened == 0 and marks(handle) == {}
    (task,) = (await read(handle, id="holdout-1", open=True))[1]
    (before,), (after,) = task.baseline.attempts, task.candidate.attempts
    assert (task.id, before.score, after.output) == ("holdout-1", 0, task.expected)
    assert before.reason.startswith('The answer "no idea" differs from "answer to holdout ticket 1"')
    for code, asked in (("BadOption", "hold"), ("NotFound", "absent"), ("NotFound", "")):
        with refused_as(code):
            await read(handle, id=asked, open=True)
    assert (list(marks(handle)), looks(handle)) == (["holdout-1"], {1})


async def test_a_search_without_a_finalist_is_read_beside_its_nearest_candidate(bench):
    bench.agent = lambda text, profile: runs.router(text, profile) if profile["prompt.md"] != "worse" else "no idea"
    handle = await bench.finished(generators=authored("worse", "same"))
    listing, listed = await read(handle)
    assert listing.candidate in [each["metadata"]["name"] for each in await handle.candidates()]
    assert {each.change for each in listed} == {"same"}


async def test_a_run_that_can_go_on_keeps_its_unseen_tasks_closed_and_stays_resumable(bench):
    handle = await gave_up_in_the_holdout(bench)
    assert (await read(handle))[0].unseen > 0
    with refused_as("WrongState", "can still go on"):
        await read(handle, open=True)
    assert marks(handle) == {} and (await handle.edit(resumes=1)).outcome is None
    with refused_as("WrongState", "has not finished"):
        await read(handle)


async def test_each_repeat_and_a_container_scorers_reason_are_shown(bench):
    bench.scorer = lambda given, profile: json.dumps({"score": 0, "reason": f"Not \ud800 {given['expected']}."})
    handle = await bench.finished(tasks=tasks(4), generators=[], scorer=CONTAINER_SCORER, measurement={"repeats": 2})
    (task,) = (await read(handle, id="t1", open=True))[1]
    assert [(each.repeat, each.reason) for each in task.baseline.attempts] == [(0, "Not ? right."), (1, "Not ? right.")]


async def test_receipts_leave_out_the_texts_of_unseen_tasks_until_they_are_opened(bench):
    bench.agent = lambda text, profile: failure(stderr=text) if number(text) == 1 else runs.router(text, profile)
    handle = await bench.finished(tasks=named())
    await read(handle, id="holdout-2", open=True)
    given = await receipts(handle)
    quoting = {each["task"] for each in given if "holdout ticket" in json.dumps(each)}
    assert (quoting, len(given), handle.run.state.openings) == ({"holdout-2"}, len(handle.receipts()), 0)
    assert {each["task"] for each in given if "withheld" not in each} == {"holdout-2", *homed(handle, "validation")}
    assert await receipts(handle, operations.OPEN_RECEIPTS) == list(map(json.loads, handle.run.store.receipts()))
    assert (handle.run.state.openings, looks(handle), marks(handle)["holdout-2"].picked) == (1, {2}, True)


async def test_a_servers_stderr_gives_away_no_other_task(bench):
    other = "Why was my card charged twice for the same order of garden furniture?"
    given = [{"id": name, "input": text, "expected": "x"} for name, text in (("a", "Hello there"), ("b", other))]
    bench.agent = lambda text, profile: "x" if text == other else failure(stderr=f"got {other}\ngot {text}\nboom")
    handle = await bench.finished(agent={"command": ["unused"], "http": {}}, tasks=inline(given), generators=[])
    (task,) = (await read(handle, id="a", open=True))[1]
    assert task.baseline.attempts[0].stderr == f"got Hello there\nboom\n{seen.WITHHELD}"
    assert "garden" not in json.dumps(await receipts(handle))


@pytest.mark.parametrize(("compare", "counted"), [(None, {1}), ({}, {1}), ({"propose": True}, {2})])
async def test_opening_all_makes_them_seen_and_costs_a_later_search_one_look(bench, compare, counted):
    bench.agent = passing(base=half, other=lambda n: True)
    spec = (
        {"compare": None, "generators": []}
        if compare is None
        else {"compare": {"set": {"prompt.md": "other"}} | compare}
    )
    handle = await bench.finished(**{"agent": STEADY, "tasks": tasks(), "generators": None} | spec)
    before = (await search_plan(bench)).splits
    for _ in range(2):
        await holdout_view.record(handle.run, bench.records)
    assert {(each.baseline.output, each.baseline.score) for each in holdout_view.compare(handle.run)} == {
        ("right", 1),
        ("wrong", 0),
    }
    assert (list(marks(handle).values()), looks(handle)) == ([Seen(picked=False)] * 80, counted)
    assert (await search_plan(bench)).splits == before


async def proposing(bench, prompt, **spec):
    handle = await compared(bench, prompt, "proof", compare={"propose": True}, **spec)
    return handle.status.comparison.verdict


async def test_patching_the_failures_of_an_evaluated_draft_does_not_make_it_better(bench):
    bench.agent = passing(base=half, draft=lambda n: half(n) != (n < 20), patched=lambda n: half(n) or n < 20)
    await bench.put(config_map(data={"prompt.md": "draft"}))
    await read(await bench.finished(tasks=tasks(), generators=[]), failed=True, open=True)
    await bench.put(config_map())
    assert await proposing(bench, "patched") == "no-worse"


async def test_what_was_read_of_an_earlier_baseline_costs_a_later_change_nothing(bench):
    bench.agent = passing(base=lambda n: n >= 20 and half(n), next=half, last=lambda n: half(n) or n > 60)
    first = await bench.finished(tasks=tasks(), generators=[])
    for each in range(0, 20, 2):
        await read(first, id=f"t{each}", open=True)
    await compared(bench, "next", "step")
    await bench.put(config_map(data={"prompt.md": "next"}))
    assert await proposing(bench, "last") == "better"


@pytest.mark.parametrize(("opened", "verdict"), [(16, "inconclusive"), (3, "no-worse")])
async def test_a_mended_drop_is_ruled_out_only_by_the_losses_that_were_not_read(bench, opened, verdict):
    bench.agent = passing(base=half, other=lambda n: half(n) and n >= 32, mended=half)
    first = await compared(bench)
    for each in range(opened):
        await read(first, id=f"t{2 * each}", open=True)
    assert await proposing(bench, "mended") == verdict


async def test_moving_the_losses_that_were_read_to_training_does_not_make_a_change_better(bench):
    bench.agent = passing(base=half, other=lambda n: half(n) != (n < 60))
    await read(await compared(bench), worse=True, open=True)
    moved = tasks()
    for row in moved["sources"][0]["inline"]:
        row["split"] = "train" if half(number(row["input"])) else "holdout"
    moved["sources"][0]["inline"][1]["split"] = "validation"
    status = (await bench.finished("proof", tasks=moved, generators=authored("other"))).status
    assert (status.comparison.losses, status.outcome) == (0, "inconclusive")


async def test_no_criterion_shows_the_expected_value_of_hidden_tests(bench):
    hidden = inline([each | {"tests": {"check.sh": "true"}} for each in rows(4)])
    scorer = {"type": "container", "container": {"command": ["unused"], "hiddenTests": "compare"}}
    bench.agent, bench.scorer = lambda text, profile: "wrong", lambda given, profile: "other"
    handle = await bench.finished(
        generators=[], tasks=hidden, scorer=scorer, criteria=[{"name": "says", "type": "contains"}]
    )
    _, (task,) = await read(handle, id=homed(handle, "train")[0])
    assert "answer to" in next(handle.run.receipts()).criteria["says"].reason
    assert task.baseline.attempts[0].criteria["says"].score == 0 and "answer to" not in task.model_dump_json()
