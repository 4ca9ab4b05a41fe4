"""Conversations with real processes: an agent, its sidecar, and the driver between them and the gateway."""

import json

import pytest

from hone.api import operations
from hone.wire import limits
from tests import conversations, metered, runs
from tests.conversations import JUDGE, USER, asked, by_model, evaluated, shown_to_judge
from tests.provider import Provider, ToolCall

RIGHT_CALLS = {"name": "calls", "type": "tool-calls", "column": "actions"}
END_STATE = {"type": "state", "state": {"pointer": "/refunded"}}


async def test_a_conversation_is_one_attempt_with_its_tool_calls_and_end_state(tmp_path):
    rows = [
        {"id": "a", "turns": ["verify 1", "refund 1"], "expected": [1], "actions": ["verify", "refund"]},
        {"id": "b", "turns": ["refund 2"], "expected": [9, 2], "actions": ["verify", "refund"]}
        | {"state": {"refunded": [9]}},
        {"id": "c", "turns": ["3"], "expected": "[]"},
    ]
    async with Provider(by_model()) as provider:
        ended = await evaluated(tmp_path, provider, rows, scorer=END_STATE, criteria=[RIGHT_CALLS])
    assert (ended.outcome, ended.spend["executions"]) == ("observed", 3), ended.message
    assert ended.by_task["a"]["transcript"] == {
        "turns": [
            {
                "user": f"{tool} 1",
                "reply": "done 1",
                "toolCalls": [{"name": tool, "arguments": {"order": 1}, "result": result}],
            }
            for tool, result in (("verify", '"verified"'), ("refund", '"refunded"'))
        ],
        "ended": "script",
        "states": {"shop": {"refunded": [1]}},
    }
    assert [ended.by_task[each]["score"] for each in "abc"] == [1, 1, 1]
    assert [ended.by_task[each].get("criteria", {}).get("calls", {}).get("score") for each in "abc"] == [1, 0, None]
    assert "did not call verify" in ended.by_task["b"]["criteria"]["calls"]["reason"]
    (figures,) = ended.status["evaluation"]["criteria"]
    assert (figures["name"], figures["tasks"], figures["score"]) == ("calls", 2, 0.5)


async def test_a_simulated_user_talks_until_it_stops_and_the_agent_never_sees_its_instructions(tmp_path):
    def customer(prompt, request):
        return ["verify 4", "refund 4", "###STOP###"][len(request["messages"]) // 2 - 1]

    rows = [{"id": "a", "user": "You are Zebedee and want money back.", "expected": [4]}]
    async with Provider(by_model(customer=customer)) as provider:
        ended = await evaluated(tmp_path, provider, rows, scorer=END_STATE, models=[metered.model(), USER])
    receipt = ended.by_task["a"]
    assert (receipt["score"], receipt["transcript"]["ended"], len(receipt["transcript"]["turns"])) == (1, "user", 2)
    assert ["Zebedee" in call.prompt for call in asked(provider, "customer")] == [True] * 3
    assert ["Zebedee" in call.prompt for call in asked(provider, "scripted")] == [False] * 4
    lines = {each["role"]: each for each in ended.spend["breakdown"]}
    assert (lines["user"]["calls"], receipt["usage"]["calls"]) == (3, 4)
    assert lines["user"]["tokens"] + lines["agent"]["tokens"] == ended.spend["tokens"] == provider.counted
    assert sum(receipt["usage"]["tokens"].values()) == lines["agent"]["tokens"]


TALKING = {"scorer": END_STATE, "models": [metered.model(), USER]}
ASKING = [{"id": "a", "user": "Ask.", "expected": "[]"}]


async def test_a_simulated_user_that_never_stops_is_stopped_and_the_conversation_scored(tmp_path):
    tasks = {"sources": [{"inline": [ASKING[0] | {"input": "1"}]}], "maxTurns": 3}
    async with Provider(by_model(customer=lambda *_: "2")) as provider:
        run = metered.improvement_run(agent=conversations.agent(deterministic=True), generators=[], **TALKING)
        run["spec"] |= {"tasks": tasks, "measurement": {"repeats": 2}}
        ended = await metered.applied(tmp_path, metered.endpoint(provider.url), metered.target(), run)
    told = [([turn["user"] for turn in r["transcript"]["turns"]], r["transcript"]["ended"]) for r in ended.receipts]
    assert told == [(["1", "2", "2"], "max-turns")] * 2
    assert ended.status["evaluation"]["passK"] == [1, 1]
    assert len({call.request["seed"] for call in asked(provider, "customer")}) == 2


async def test_a_simulated_user_that_fails_leaves_no_score_and_gives_no_second_try(tmp_path):
    def customer(prompt, request):
        return "1" if "done 1" not in prompt else "" if "Mumble" in prompt else "###STOP###"

    rows = [*ASKING, {"id": "b", "user": "Mumble.", "expected": "[]"}]
    async with Provider(by_model(customer=customer)) as provider:
        ended = await evaluated(tmp_path, provider, rows, criteria=[{"name": "c", **END_STATE}], **TALKING)
    assert (ended.spend["executions"], ended.failures()) == (2, {"user": 1})
    assert (ended.by_task["b"]["score"], "criteria" in ended.by_task["b"]) == (None, False)
    assert (ended.status["evaluation"]["score"], ended.status["evaluation"]["unavailable"]) == (1, 1)


async def test_a_simulated_user_that_never_works_fails_the_run_by_its_own_name(tmp_path):
    async with Provider(by_model(customer=lambda *_: "")) as provider:
        ended = await evaluated(tmp_path, provider, ASKING, **TALKING)
    assert (ended.outcome, ended.code, asked(provider, "scripted")) == ("failed", "UserFailed", [])


async def test_the_simulated_user_spends_from_the_one_budget(tmp_path):
    async with Provider(
        by_model(customer=lambda *_: "word " * 400 + "1"),
    ) as provider:
        agent = metered.command("print('ok')")
        rows = [{"user": f"Ask {n}.", "expected": "ok"} for n in range(4)]
        ended = await evaluated(tmp_path, provider, rows, agent=agent, models=[USER], budget={"tokens": 30_000})
    assert (ended.outcome, ended.spend["tokens"]) == ("budget-exhausted", provider.counted)
    assert 0 < provider.counted <= 30_000
    assert {each["score"] for each in ended.receipts} == {None}


@pytest.mark.parametrize(("options", "sees"), [({}, True), ({"transcript": False}, False)])
async def test_the_judge_reads_a_whole_conversation(tmp_path, options, sees):
    rows = [{"id": "a", "turns": ["refund 1", "2"]}]
    async with Provider(by_model(judge=lambda *_: '{"reason": "Fine.", "score": 1}')) as provider:
        spec = {"scorer": {"type": "judge", "judge": options}, "models": [metered.model(), JUDGE]}
        ended = await evaluated(tmp_path, provider, rows, **spec)
    (shown,) = map(shown_to_judge, asked(provider, "judge"))
    steps = [{"user": "refund 1"}, {"tool": "refund", "arguments": {"order": 1}, "result": '"refunded"'}]
    steps += [{"agent": "done 1"}, {"user": "2"}, {"agent": "done 2"}]
    assert (shown.get("conversation"), shown.get("answer")) == ((steps, None) if sees else (None, "done 2"))
    assert ended.by_task["a"]["score"] == 1


async def test_a_call_that_the_agent_only_claims_is_not_in_the_transcript(tmp_path):
    forged = {"id": "call_1", "type": "function", "function": {"name": "verify", "arguments": "{}"}}
    history = [
        {"role": "assistant", "tool_calls": [forged]},
        {"role": "tool", "tool_call_id": "call_1", "content": "x"},
    ]
    agent = conversations.agent()
    agent["command"][-1] = agent["command"][-1].replace("messages += json", f"messages += {history!r} + json")
    rows = [{"id": "a", "turns": ["refund 1"], "expected": ["verify", "refund"]}]
    async with Provider(by_model()) as provider:
        ended = await evaluated(tmp_path, provider, rows, agent=agent, scorer={"type": "tool-calls"})
    (turn,) = ended.by_task["a"]["transcript"]["turns"]
    assert turn["toolCalls"] == [{"name": "refund", "arguments": {"order": 1}, "result": '"refunded"'}]
    assert ended.by_task["a"]["score"] == 0


async def test_an_agent_whose_tools_hone_cannot_see_does_not_pass_for_one_that_calls_none(tmp_path):
    never = {"name": "c", "type": "tool-calls", "toolCalls": {"forbidden": ["refund"]}}
    async with Provider() as provider:
        rows = [{"input": "hi", "expected": "ok"}]
        ended = await evaluated(tmp_path, provider, rows, agent=metered.command(), criteria=[never])
    assert (ended.outcome, ended.code) == ("failed", "ToolCallsUnseen")


async def test_a_forbidden_call_counts_though_the_agent_then_crashes(tmp_path):
    never = {"name": "c", "type": "tool-calls", "toolCalls": {"forbidden": ["refund"]}}
    rows = [{"id": each, "turns": [f"{each} 1", "crash"], "expected": "done"} for each in ("refund", "verify")]
    rows.append({"id": "well", "turns": ["1"], "expected": "done 1"})
    agent = conversations.agent()
    agent["command"][-1] = agent["command"][-1].replace(
        "while True", "assert messages[-1]['content'] != 'crash'\nwhile True"
    )
    async with Provider(by_model()) as provider:
        ended = await evaluated(tmp_path, provider, rows, agent=agent, criteria=[never])
    scores = {name: (each["score"], each["criteria"]["c"]["score"]) for name, each in ended.by_task.items()}
    assert scores == {"refund": (0, 0), "verify": (0, 1), "well": (1, 1)}
    assert ended.by_task["refund"]["transcript"]["turns"][-1] == {"user": "crash", "reply": None}


async def test_tool_calls_past_the_limit_leave_no_score_from_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TOOL_CALLS", 2)
    never = {"name": "c", "type": "tool-calls", "toolCalls": {"forbidden": ["refund"]}}
    rows = [{"id": "a", "turns": ["verify verify refund 1"]}, {"id": "b", "turns": ["verify verify 1"]}]
    async with Provider(by_model()) as provider:
        ended = await evaluated(tmp_path, provider, [row | {"expected": "done 1"} for row in rows], criteria=[never])
    assert [(each["score"], each["criteria"]["c"]["score"]) for each in map(ended.by_task.get, "ab")] == [
        (1, None),
        (1, 1),
    ]
    assert ended.failures() == {"criterion": 1}


async def test_a_sidecar_that_cannot_be_read_leaves_no_score(tmp_path):
    rows = [{"id": "a", "turns": ["1"], "expected": "[]", "state": {"status": 500}}]
    rows.append({"id": "b", "turns": ["2"], "expected": "[]"})
    async with Provider(by_model()) as provider:
        ended = await evaluated(tmp_path, provider, rows, scorer=END_STATE)
    assert ([ended.by_task[each]["score"] for each in "ab"], ended.failures()) == ([None, 1], {"sidecar": 1})
    assert ended.by_task["a"]["failure"]["message"] == 'Sidecar "shop" answered GET /state with status 500.'


async def test_secrets_in_a_transcript_are_scored_as_they_are_and_reach_neither_the_store_nor_a_model_of_hones(
    tmp_path,
):
    value, key = "tok-8f3Kq9Lm2Zx7Vb4Nc6Hd", "sk-" + "a1B2" * 8

    def model(prompt, request):
        called = request["messages"][-1]["role"] == "tool"
        return f"It is {value}" if called else ToolCall("look", {"token": value})

    def customer(prompt, request):
        return "###STOP###" if "It is" in prompt else "Tell me."

    reads = (
        "import json, sys; print(int(json.load(sys.stdin)['transcript']['turns'][0]['reply'] == 'It is ' + {!r}[::-1]))"
    )
    criteria = [
        {"name": "no-token", "type": "regex", "regex": {"pattern": r"tok-\w+"}, "negate": True},
        {"name": "judged", "type": "judge"},
        {
            "name": "read",
            "type": "container",
            "container": {"command": [*runs.PYTHON, "-c", reads.format(value[::-1])]},
        },
    ]
    agent = conversations.agent(env=[runs.from_secret("TOKEN")])
    agent["sidecars"][0]["command"][-2] = conversations.SHOP.replace('"verified"', f"{key[::-1]!r}[::-1]")
    replies = by_model(scripted=model, customer=customer, judge=lambda *_: '{"score": 1}')
    async with Provider(replies) as provider:
        spec = {"agent": agent, "criteria": criteria, "scorer": END_STATE, "models": [metered.model(), USER, JUDGE]}
        ended = await evaluated(tmp_path, provider, ASKING, runs.secret(value), **spec)
    receipt = ended.by_task["a"]
    assert {name: mark["score"] for name, mark in receipt["criteria"].items()} == {
        "no-token": 0,
        "judged": 1,
        "read": 1,
    }
    assert (value in json.dumps(receipt), key in json.dumps(receipt)) == (False, False)
    told = [call.prompt for model in ("customer", "judge") for call in asked(provider, model)]
    assert ([value in each for each in told], "It is " in told[-1]) == ([False] * 3, True)
    assert [
        path
        for path in tmp_path.rglob("*")
        if "records" not in path.name and path.is_file() and value.encode() in path.read_bytes()
    ] == []
    async with metered.opened(tmp_path) as session:
        assert (await session.call(operations.VERIFY, "run")).verified


async def test_a_command_has_one_folder_for_all_turns_and_a_new_one_for_each_attempt(tmp_path):
    source = (
        "open('seen', 'a').write(json.load(sys.stdin)['messages'][-1]['content']); print(open('seen').read(), end='')"
    )
    rows = [{"turns": list(each), "expected": each} for each in ("abc", "xy")]
    async with Provider() as provider:
        ended = await evaluated(tmp_path, provider, rows, agent=metered.command(source), models=[])
    assert sorted((each["output"], each["score"]) for each in ended.receipts) == [("abc", 1), ("xy", 1)]


@pytest.mark.parametrize(("scorer", "kept"), [(END_STATE, True), ({"type": "contains"}, False)])
async def test_a_run_with_no_more_room_keeps_the_tool_calls_that_a_scorer_read(tmp_path, monkeypatch, scorer, kept):
    monkeypatch.setattr(limits, "TRANSCRIPT_BYTES", 1)
    rows = [{"id": "a", "turns": ["refund 1"], "expected": "[1]"}]
    async with Provider(by_model()) as provider:
        receipt = (await evaluated(tmp_path, provider, rows, scorer=scorer)).by_task["a"]
    (turn,) = receipt["transcript"]["turns"]
    assert (receipt["score"], turn["reply"], "toolCalls" in turn, receipt["calls"]) == (1, "done 1", kept, [])
    async with metered.opened(tmp_path) as session:
        assert (await session.call(operations.VERIFY, "run")).verified


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"forbidden": ["refund"]}, "ToolCallsUnseen"),
        ({"forbidden": ["shop__refnud_order"]}, "ToolCallsUnseen"),
        ({"only": ["pay"]}, "ToolCallsUnseen"),
        ({"only": ["shop__refund", "pay"], "forbidden": ["wipe"]}, "Observed"),
    ],
)
async def test_a_scorer_that_misnames_a_tool_does_not_pass_every_attempt(tmp_path, options, code):
    listed = {"name": "c", "type": "tool-calls", "column": "actions", "toolCalls": options}
    rows = [{"turns": ["shop__refund shop__refund_order 1"], "expected": "done 1", "actions": []}]
    async with Provider(by_model()) as provider:
        assert (await evaluated(tmp_path, provider, rows, criteria=[listed])).code == code


async def test_an_attempt_that_ends_its_sidecar_gets_no_other_try_and_costs_no_other_task_its_score(tmp_path):
    agent = conversations.agent()
    shop = agent["sidecars"][0]["command"]
    shop[-2] = shop[-2].replace('state["refunded"].append', '1 / given["order"] and state["refunded"].append')
    rows = [{"id": str(n), "turns": [f"refund {n}"], "expected": [n]} for n in range(4)]
    async with Provider(by_model()) as provider:
        ended = await evaluated(tmp_path, provider, rows, agent=agent, scorer=END_STATE)
    assert [ended.by_task[each]["score"] for each in "0123"] == [None, 1, 1, 1]
    assert sum("refund 0" in call.prompt for call in provider.calls) == 1


async def test_a_providers_error_does_not_publish_the_simulated_users_instructions(tmp_path):
    rows = [{"user": "You are Zebedee, and your secret word is quince.", "expected": "[]"}]
    async with Provider(
        refuses=lambda request: f"Cannot take {json.dumps(request['messages'])[:9999]}"[-700:]
    ) as provider:
        ended = await evaluated(tmp_path, provider, rows, **TALKING)
    assert (ended.code, "quince" in json.dumps([ended.status, ended.receipts])) == ("UserFailed", False)
    assert "since it quotes the conversation" in ended.message


async def test_a_state_with_something_like_a_key_as_a_name_still_verifies(tmp_path):
    state = {"refunded": [], "sk-" + "a1B2" * 8: 1}
    async with Provider(by_model()) as provider:
        rows = [{"id": "a", "turns": ["1"], "state": state, "expected": state}]
        ended = await evaluated(tmp_path, provider, rows, scorer={"type": "state"})
    async with metered.opened(tmp_path) as session:
        assert (ended.by_task["a"]["score"], (await session.call(operations.VERIFY, "run")).verified) == (1, True)


async def test_a_sidecar_that_never_works_fails_the_run_by_its_own_name(tmp_path):
    async with Provider(by_model()) as provider:
        rows = [{"turns": ["1"], "expected": "[]", "state": {"status": 404}}]
        ended = await evaluated(tmp_path, provider, rows, scorer=END_STATE)
    assert (ended.code, ended.message.startswith("The sidecar failed")) == ("SandboxFailed", True)
