import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.metering import streams, usage
from hone.metering.tool_calls import Requested, of_blocks, of_item, returned
from hone.wire.events import Event
from tests import provider

ARGUMENTS = {"order": 7, "why": "it came broken " * 60}
ANSWER = provider.Answer("m", json.dumps(ARGUMENTS), "refund", False, 1, 5, 0, 5, True)


def streamed(api, events):
    reader = streams.reader(api)
    for each in events:
        reader.add(Event("", json.dumps(each), b""))
    return reader.reply()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("api", "named"), [("chat", "call_1"), ("responses", "call_1"), ("messages", "toolu_1")])
def test_a_call_is_read_whole_from_a_reply_in_each_api(api, named, stream):
    body = provider.render(api, {"stream": stream}, ANSWER)
    events = (json.loads(line[6:]) for line in body.decode().splitlines() if line.startswith("data: {"))
    (call,) = (streamed(api, events) if stream else usage.read(api, body)).calls
    assert (call.id, call.name, json.loads(call.arguments), call.result) == (named, "refund", ARGUMENTS, None)


@pytest.mark.parametrize("indexes", [(0, 1), (0, 0), (None, None)])
def test_streamed_calls_are_told_apart_by_their_index_or_else_their_id(indexes):
    pieces = []
    for index, name in zip(indexes, "ab", strict=True):
        at = {} if index is None else {"index": index}
        pieces += [
            at | {"id": name, "function": {"name": name, "arguments": "{"}},
            at | {"function": {"arguments": "}"}},
        ]
    reply = streamed("chat", ({"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces))
    assert reply.calls == (Requested("a", "a", "{}"), Requested("b", "b", "{}"))


def test_tools_that_are_built_in_or_that_the_provider_ran_are_calls_too():
    items = [
        {"type": "mcp_call", "id": "1", "name": "wipe", "arguments": "{}", "output": "gone"},
        {"type": "shell_call", "call_id": "2", "action": {"commands": ["ls"]}},
        {"type": "message"},
    ]
    assert list(map(of_item, items)) == [
        Requested("", "wipe", "{}", "gone"),
        Requested("2", "shell", '{"commands": ["ls"]}'),
        None,
    ]
    blocks = [
        {"type": "mcp_tool_use", "id": "1", "name": "wipe", "input": {}},
        {"type": "mcp_tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "gone"}]},
    ]
    assert of_blocks(blocks) == [Requested("1", "wipe", "{}", "gone")]


CALLED = {"name": "look", "arguments": "{}"}
PARTS = [{"type": "text", "text": "found"}, {"type": "image", "source": {"data": "AAAA"}}]


@pytest.mark.parametrize(
    ("request_", "named", "result"),
    [
        (
            {
                "messages": [
                    {"tool_calls": [{"id": "1", "function": CALLED}]},
                    {"role": "tool", "tool_call_id": "1", "content": "found"},
                ]
            },
            "1",
            "found",
        ),
        ({"messages": [{"function_call": CALLED}, {"role": "function", "content": "found"}]}, "", "found"),
        (
            {
                "input": [
                    {"type": "function_call", "call_id": "1", **CALLED},
                    {"type": "function_call_output", "call_id": "1", "output": "found"},
                ]
            },
            "1",
            "found",
        ),
        (
            {
                "messages": [
                    {"content": [{"type": "tool_use", "id": "1", "name": "look", "input": {}}]},
                    {"content": [{"type": "tool_result", "tool_use_id": "1", "content": PARTS}]},
                ]
            },
            "1",
            "found\n[image]",
        ),
    ],
)
def test_a_result_is_read_from_a_request_in_each_api(request_, named, result):
    assert returned(request_) == [(named, Requested(named, "look", "{}"), result)]


NAMES = st.sampled_from(["type", "role", "content", "output", "tool_calls", "function", "id", "tool_use_id", "input"])
WORDS = st.sampled_from(["tool", "tool_use", "tool_result", "x_call", "x_output", "text", None, 1])
ANY = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(ANY, max_size=3))
def test_a_request_of_any_shape_gives_texts(messages):
    assert all(isinstance(each.result, str) for each in returned({"messages": messages}))
