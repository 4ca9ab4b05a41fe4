"""Conversations with real processes: an agent, its sidecar, and the driver between them and the gateway."""

from tests import conversations, metered
from tests.conversations import USER, by_model, evaluated
from tests.provider import Provider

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
    assert ["Zebedee" in call.prompt for call in conversations.asked(provider, "customer")] == [True] * 3
    assert ["Zebedee" in call.prompt for call in conversations.asked(provider, "scripted")] == [False] * 4
    lines = {each["role"]: each for each in ended.spend["breakdown"]}
    assert (lines["user"]["calls"], receipt["usage"]["calls"]) == (3, 4)
    assert lines["user"]["tokens"] + lines["agent"]["tokens"] == ended.spend["tokens"] == provider.counted
    assert sum(receipt["usage"]["tokens"].values()) == lines["agent"]["tokens"]
