"""What generators show a model of a conversation, and what they keep out of a profile."""

import json

import pytest

from hone_adapters.generators.rewriting.cases import TrainingCase, quoted
from tests.adapters.generators.fake_search import PROMPT, REWRITERS, adding
from tests.adapters.generators.rule_search import Mending
from tests.adapters.generators.test_skill_mining import release
from tests.adapters.generators.upkeep_search import Searching, task

PRIVATE = "You are Zebedee, and you give your postcode only when you are asked twice."
REASON = "It was polite. " * 25 + "It refunded before it knew who was asking." + " It was brief." * 25
CALL = {"name": "refund", "arguments": {"order": 7}, "result": "refunded"}
SEEN = {
    "transcript": {"turns": [{"user": "Money back", "toolCalls": [CALL], "reply": "Done."}], "ended": "user"},
    "feedback": REASON,
    "criteria": {"verifies": {"score": 0, "reason": "It did not call verify."}, "kind": {"score": 1, "reason": "Yes."}},
}


def talking(*replies, data=None, observed=lambda task: SEEN, **more):
    made = Mending(data or {"prompt.md": PROMPT}, *replies, observed=observed, **more)
    made.tasks = [each | {"input": {"user": PRIVATE}, "conversation": True} for each in made.tasks]
    return made


@pytest.mark.parametrize("kind", REWRITERS)
async def test_the_model_sees_the_conversation_and_the_reasons_but_not_the_users_instructions(kind):
    made = talking(adding(kind, "Mind cards."))
    await made.run(kind)
    line = next(each for each in made.asked[0].splitlines() if '"conversation"' in each)
    record = json.loads(line[line.index("{") :])
    called = {"tool": "refund", "arguments": '{"order": 7}', "result": "refunded"}
    assert record["conversation"] == [{"user": "Money back"}, called, {"agent": "Done."}]
    assert (record["feedback"], record["failedCriteria"]) == (REASON, {"verifies": "It did not call verify."})
    assert "Zebedee" not in "".join(made.asked)


async def test_nor_does_it_see_them_where_an_attempt_left_no_transcript():
    made = talking("ADD: Mind cards.", observed=lambda task: {})
    assert await made.run("skill-edit") and "Zebedee" not in "".join(made.asked)


@pytest.mark.parametrize("kind", REWRITERS)
async def test_a_rewrite_that_quotes_the_instructions_is_not_submitted(kind):
    assert await talking(adding(kind, f"Mind cards, loans, fraud and fees. {PRIVATE.upper()}")).run(kind) == []


def test_a_long_conversation_keeps_its_start_and_its_end_within_a_bound():
    calls = [CALL | {"result": "x" * 100_000}] * 10
    turns = [{"user": f"Message {n}", "toolCalls": calls, "reply": f"Reply {n}"} for n in range(200)]
    marks = {f"c{n}": {"score": 0, "reason": "y" * 5000} for n in range(32)}
    seen = {"transcript": {"turns": turns}, "feedback": "z" * 5000, "criteria": marks}
    line = quoted(TrainingCase(task("?", None), seen | {"output": "", "failure": None, "score": 0}, None))
    first, *middle, last = json.loads(line)["conversation"]
    assert (first, last, len(line) < 10_000) == ({"user": "Message 0"}, {"agent": "Reply 199"}, True)
    assert sum(each.get("leftOut", 1) for each in middle) == 200 * 12 - 2


async def test_tool_edit_finds_its_tools_in_the_transcript_and_the_reasons():
    tools = [{"name": name, "description": "Does it.", "inputSchema": {}} for name in ("refund", "verify", "weather")]
    made = talking("DESCRIBE refund: Call verify first.", data={"tools.json": json.dumps(tools)})
    ((text,),) = [each.values() for each in await made.run("tool-edit", steps=1)]
    assert "Call verify first." in text
    assert [f'{{"name": "{each["name"]}"' in made.asked[0] for each in tools] == [True, True, False]


async def test_a_mined_skill_is_cued_by_what_the_user_said():
    made = talking(observed=lambda task: SEEN | release(task | {"input": "a b"}) | {"criteria": {}}, score=lambda *_: 1)
    ((text,),) = [each.values() for each in await made.run("skill-mining")]
    assert "mentions: back, money." in text and "zebedee" not in text.lower()


@pytest.mark.parametrize("chained", [False, True])
async def test_a_conversation_never_becomes_an_example(chained):
    talk = task("talk", "Refunded.") | {"input": {"user": PRIVATE}, "conversation": True}
    made = Searching({"examples.jsonl": ""}, tasks=[talk, task("Where is it?", "cards")])
    candidates = await (made.run("composed", steps=[{"type": "examples"}]) if chained else made.run("examples"))
    assert {each["examples.jsonl"] for each in candidates} == {'{"input": "Where is it?", "expected": "cards"}\n'}


async def test_expected_calls_are_no_examples_and_contradict_no_memory():
    data = {"examples.jsonl": "", "memory.jsonl": '{"question": "Where is it?", "answer": "On its way."}\n'}
    for answers, found in ((True, True), (False, False)):
        for kind, options in (("curate", {}), ("composed", {"steps": [{"type": "examples"}]})):
            made = Searching(data, tasks=[task("Where is it?", [{"name": "track"}])], score=lambda *_: 0)
            made.context["expectsAnswers"] = answers
            assert bool(await made.run(kind, **options)) == found
