"""Which result belongs to which call."""

import json

import pytest

from hone.engine.llm import tool_calls
from hone.engine.runtime.state import AttemptCalls
from hone.metering.tool_calls import Requested
from tests import runs

bench = runs.bench


def history(*pairs):
    """A request that repeats each call, as an id and an order, and gives its result."""
    calls = [{"id": own, "function": {"name": "look", "arguments": json.dumps({"n": n})}} for own, n in pairs]
    results = [{"role": "tool", "tool_call_id": own, "content": f"found {n}"} for own, n in pairs]
    return {"messages": [{"role": "assistant", "tool_calls": calls}, *results]}


def asking(*pairs):
    return [Requested(own, "look", f'{{"n":{n}}}') for own, n in pairs]


@pytest.mark.parametrize(
    ("exchanges", "results"),
    [
        ([({}, asking(("a", 1), ("b", 2))), (history(("b", 2), ("a", 1)), [])], ["found 1", "found 2"]),
        ([({}, asking(("", 1), ("", 2))), (history(("x", 1), ("y", 2)), [])], ["found 1", "found 2"]),
        (
            [({}, asking(("a", 1))), (history(("a", 1)), asking(("a", 2))), (history(("a", 1), ("a", 2)), [])],
            ["found 1", "found 2"],
        ),
        ([({}, asking(("a", 1))), (history(("a", 1)), []), (history(("a", 9)), [])], ["found 1"]),
        ([({}, asking(("a", 1))), (history(("b", 1)), [])], [None]),
        (
            [
                ({}, asking(("a", 1))),
                ({"input": [{"type": "function_call_output", "call_id": "a", "output": "x"}]}, []),
            ],
            ["x"],
        ),
    ],
    ids=["in parallel", "without ids", "with one id", "a later rewrite", "another call's", "a stored response's"],
)
async def test_each_call_gets_its_own_result(bench, exchanges, results):
    run, made = (await bench.start()).run, AttemptCalls()
    with run.transaction():
        for request, calls in exchanges:
            tool_calls.note(run, "1.1", made, request, calls)
        assert [call["result"] for _, call in tool_calls.take(run, "1.1", made)] == results
    assert run.store.documents("tool") == []


async def test_a_secrets_value_in_a_call_is_not_stored_and_is_put_back(bench):
    run, made, value = (await bench.start()).run, AttemptCalls(), "plain-words-in-a-row"
    run.secrets.learn([value])
    with run.transaction():
        tool_calls.note(run, "1.1", made, {}, [Requested("a", "look", json.dumps({"key": value}), f"It is {value}")])
        assert value not in "".join([*run.store.documents("tool"), made.model_dump_json()])
        taken = tool_calls.take(run, "1.1", made)
    assert taken == [(0, {"name": "look", "arguments": {"key": value}, "result": f"It is {value}"})]
