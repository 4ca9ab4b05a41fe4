import json

import pytest

from hone.api import names
from hone.api.errors import InvalidSpec
from hone.api.feedback import Feedback, Retraction
from hone.api.run import RunSpec
from hone.api.tasks import Source
from hone.engine.proof.verify import verify
from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending, Sources, gather
from hone.engine.targets import feedback
from tests import runs
from tests.runs import BY_HAND, config_map

KEY = "sk-" + "a1" * 16
CORRECTED = {"sources": [{"feedback": True, "representative": True}]}
BESIDE_A_FILE = {"sources": [{"inline": runs.rows()}, {"feedback": True}]}

bench = runs.bench


@pytest.fixture(autouse=True)
async def target(bench):
    await bench.put(config_map())


async def say(bench, **fields):
    await feedback.add("default", "profile", Feedback(**fields), bench.records, bench.world.store, bench.clock)
    bench.clock.seconds += 1


async def correct(bench, numbers, **fields):
    for number in numbers:
        await say(bench, input=f"ticket {number}", corrected=f"answer to ticket {number}", **fields)


def corrected(handle):
    return {json.dumps(task.input).strip('"'): task for task in handle.run.tasks() if "feedback" in task.tags}


async def test_representative_corrections_alone_lead_to_a_proposal_that_verifies(bench):
    await correct(bench, range(60))
    handle = await bench.finished(tasks=CORRECTED)

    assert (await verify(await handle.proposal(), bench.records, bench.world.runs)).verified
    assert len(corrected(handle)) == 60


async def test_only_public_standing_corrections_of_an_input_become_tasks(bench):
    await say(bench, input="kept", corrected="right")
    await say(bench, input="whispered", corrected="hush", private=True)
    await say(bench, id="oops", input="withdrawn", corrected="hush")
    await feedback.retract("default", "profile", Retraction(id="oops"), bench.records, bench.world.store, bench.clock)
    await say(bench, input="only scored", score=0)
    await say(bench, corrected="of nothing")
    await say(bench, input=" ", corrected="of a blank")

    assert list(corrected(await bench.start(tasks=BESIDE_A_FILE))) == ["kept"]


async def test_a_session_is_a_group_and_the_latest_correction_stands_in_the_first_group(bench):
    await say(bench, input="Where is it?", corrected="old", session="one")
    await say(bench, input="And then?", corrected="next", session="one")
    await say(bench, input="where  is it?", corrected="new", session="two")
    await say(bench, input="Elsewhere", corrected="there", session="two")
    tasks = corrected(await bench.start(tasks=BESIDE_A_FILE))

    assert {name: task.expected for name, task in tasks.items()} == {
        "Where is it?": "new",
        "And then?": "next",
        "Elsewhere": "there",
    }
    assert tasks["Where is it?"].unit == tasks["And then?"].unit != tasks["Elsewhere"].unit


async def test_splits_stay_put_as_feedback_grows(bench):
    await correct(bench, range(30))
    before = corrected(await bench.start("first", tasks=CORRECTED, generators=[]))
    await correct(bench, range(20, 50), session="later")
    after = corrected(await bench.start("second", tasks=CORRECTED, generators=[]))

    assert len({task.home for task in before.values()}) == 3 and len(after) == 50
    assert all(after[name].home == task.home for name, task in before.items())


async def test_the_columns_of_files_do_not_apply(bench):
    await say(bench, input={"b": 1, "a": 2}, corrected="right")
    rows = [{"text": each["input"], "label": "x", "side": each["split"]} for each in runs.rows()]
    columns = {"input": "text", "expected": "label", "split": "side"}
    handle = await bench.start(tasks={"sources": [{"inline": rows}, {"feedback": True}], "columns": columns})

    assert [(task.input, task.expected) for task in corrected(handle).values()] == [({"a": 2, "b": 1}, "right")]


async def test_no_secret_is_sealed_and_an_unusable_correction_stops_nothing(bench):
    await say(bench, input=f"My key is {KEY}", corrected="7")
    await say(bench, input="Which key?", corrected=f"7 or {KEY}")
    await say(bench, input="How many?", corrected="no idea")
    handle = await bench.start(tasks=CORRECTED, scorer={"type": "numeric"}, generators=[])

    assert list(corrected(handle)) == ["My key is [masked]"]
    run = runs.improvement_run(tasks=CORRECTED, scorer={"type": "numeric"}, generators=[])
    assert (await forecast(run, bench.world.sealer, bench.world.locks, Pending())).unusable_corrections == 2


async def test_a_correction_that_the_agents_request_cannot_carry_stops_only_a_run_with_no_other_task(bench):
    spec = {"agent": {"command": ["unused"], "http": {"body": {"q": "$input.q"}}}, "tasks": CORRECTED, "generators": []}
    await say(bench, input="plain text", corrected="no")
    assert "has no field" in (await bench.start("alone", **spec)).status.condition("Ready").message

    await say(bench, input={"q": "one"}, corrected="yes")
    run = runs.improvement_run(**spec)
    assert (await forecast(run, bench.world.sealer, bench.world.locks, Pending())).unusable_corrections == 1
    assert list(corrected(await bench.start(**spec))) == ['{"q": "one"}']


async def test_no_corrections_yet_stop_only_a_run_with_no_other_tasks(bench):
    alone, beside = await bench.start("alone", tasks=CORRECTED), await bench.start("beside", tasks=BESIDE_A_FILE)

    assert alone.status.reason_code == "BadTask"
    assert "hone feedback add profile --input" in alone.status.condition("Ready").message
    assert beside.run.manifest.splits.holdout == 20


async def test_the_search_is_shown_only_the_corrections_of_training_tasks(bench):
    for number in range(60):
        # The task's input is masked and the feedback's is not, so their texts differ.
        await say(bench, input={"n": number, "token": "abc"}, corrected=f"desk {number}", session=f"s{number}")
        await say(bench, comment=f"It ignored desk {number}", score=0, session=f"s{number}")
    handle = await bench.start(tasks=CORRECTED, evidence={"feedback": True}, generators=BY_HAND)
    training = {task.expected for task in corrected(handle).values() if task.split == "train"}

    assert {each["corrected"] for each in handle.scope().context()["corrections"]} == training != set()
    assert handle.status.evidence.withheld == 2 * (60 - len(training))


@pytest.mark.parametrize("generators", [BY_HAND, runs.authored("better")])
async def test_a_correction_that_a_generator_has_seen_cannot_prove_a_gain(bench, generators):
    await correct(bench, range(40))
    await bench.start("first", evidence={"feedback": True}, generators=BY_HAND)
    await correct(bench, range(40, 100))
    tasks = corrected(await bench.start("second", tasks=CORRECTED, generators=generators))

    proving = {runs.number(name) for name, task in tasks.items() if task.split == "holdout"}
    assert min(proving) >= 40


async def test_feedback_that_was_quoted_in_a_finding_is_seen_once_it_is_corrected(bench):
    for number in range(5):
        await say(bench, input=f"ticket {number}", score=0)
    await bench.start("first", evidence={"feedback": True}, generators=BY_HAND)
    await correct(bench, range(40))
    tasks = corrected(await bench.start("second", tasks=CORRECTED))

    assert {runs.number(name) for name, task in tasks.items() if task.split != "holdout"} == set(range(5))


@pytest.mark.parametrize(("proofs", "shown"), [(None, True), ([], False)])
async def test_a_dry_run_shows_feedback_only_to_a_local_caller(bench, proofs, shown):
    await correct(bench, range(40))
    run = runs.improvement_run(tasks=CORRECTED, generators=BY_HAND)
    expected = await forecast(run, bench.world.sealer, bench.world.locks, Pending(proofs=proofs))

    assert expected.first_tasks and ("ticket" in expected.model_dump_json()) == shown


async def test_a_one_off_copy_of_the_target_has_its_feedback(bench):
    await correct(bench, range(3))
    copy = config_map("copy")
    copy["metadata"]["annotations"] = {names.COPY_OF: "profile"}
    await bench.put(copy)
    handle = await bench.start(target={"configMapRef": {"name": "copy"}}, tasks=CORRECTED, generators=[])

    assert len(corrected(handle)) == 3


async def test_the_digest_of_the_tasks_changes_only_with_a_correction(bench):
    async def digest():
        spec, world = RunSpec.parse(runs.improvement_run(tasks=CORRECTED)["spec"], "spec"), bench.world
        sources = await Sources.of("default", bench.records, world.store, Pending())
        return (await gather(spec, sources, world.runs, world.settings)).digests()["tasks"]

    empty = await digest()
    await correct(bench, [1])
    first = await digest()
    await correct(bench, [1])
    await correct(bench, [2], private=True)
    await say(bench, input="ticket 3", score=0)

    assert empty != first == await digest()


_UNSPLIT = [{"input": f"question {n}", "expected": f"answer to question {n}"} for n in range(60)]
_TRADE = {"set": {"prompt.md": "better"}}


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"generators": runs.authored("better", "other")},
        {"generators": None, "compare": _TRADE},
        {"generators": None, "compare": _TRADE | {"propose": True}},
    ],
    ids=["authored", "search", "comparison", "proposing"],
)
@pytest.mark.parametrize("representative", [None, True])
async def test_a_change_that_trades_mistakes_gains_nothing_by_corrections_unless_they_are_declared_a_sample(
    bench, spec, representative
):
    bench.agent = lambda text, profile: (
        f"answer to {text}" * ((runs.number(text) % 2 == 1) == (profile["prompt.md"] == "better"))
    )
    await correct(bench, range(1, 161, 2))
    source = {"feedback": True} | ({"representative": True} if representative else {})
    status = (await bench.finished(tasks={"sources": [{"inline": _UNSPLIT}, source]}, **spec)).status

    verdict = status.comparison.verdict if status.comparison else None
    assert (status.outcome == "proposed" or verdict == "better") == bool(representative), status.summary


@pytest.mark.parametrize(("generators", "reason"), [(BY_HAND, "TooFewTasks"), (runs.authored("better"), "BadTask")])
async def test_corrections_alone_give_no_verdict_and_the_message_says_why(bench, generators, reason):
    await correct(bench, range(60))
    status = (await bench.start(tasks={"sources": [{"feedback": True}]}, generators=generators)).status

    assert (status.reason_code, status.spend.executions, "representative: true" in status.summary) == (
        reason,
        0,
        True,
    )


async def test_a_replay_on_corrections_is_refused(bench):
    handle = await bench.start(live={"type": "replay", "replay": {"tasks": CORRECTED, "budget": {"executions": 100}}})

    assert "would favour the other one" in handle.status.condition("Ready").message


@pytest.mark.parametrize(
    "more", [{"feedback": False}, {"split": "holdout"}, {"format": "csv"}, {"inline": [{"input": "a"}]}]
)
def test_feedback_takes_no_option_that_could_mislead(more):
    with pytest.raises(InvalidSpec, match="feedback"):
        Source.parse({"feedback": True} | more, "source")


async def test_a_correction_neither_follows_a_held_back_task_nor_takes_it_out_of_the_holdout(bench):
    for number in range(20):
        await say(bench, input=f"holdout ticket {number}", corrected="right", session=f"s{number}")
        await say(bench, input=f"unheard-of matter {100 + number}", corrected="right", session=f"s{number}")
    plain = [{"input": each["input"], "expected": "right"} for each in runs.rows(60)]
    tasks = {"sources": [{"inline": plain}, {"feedback": True}]}
    alone = await bench.start("alone", tasks=runs.inline(plain), generators=BY_HAND)
    both = await bench.start("both", tasks=tasks, generators=BY_HAND)

    held = [{task.input for task in each.run.tasks() if task.split == "holdout"} for each in (alone, both)]
    assert held[0] == held[1] != set()
    assert "holdout" not in {task.split for task in corrected(both).values()} != set()
