import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.criteria import Criterion
from hone.api.errors import InvalidSpec
from hone.api.tasks import ScorerSpec
from hone.ports.adapters import Case
from hone_adapters.scorers.state import State
from hone_adapters.scorers.tool_calls import ToolCalls


def call(name, result="ok", **arguments):
    return {"name": name, "arguments": arguments, "result": result}


def wanted(name, **arguments):
    return {"name": name, "arguments": arguments}


def scorer(**options):
    return ToolCalls(ScorerSpec.parse({"type": "tool-calls", "toolCalls": options}, "scorer"))


def graded(calls, expected, **options):
    turns = [{"user": "hi", "reply": "ok", "toolCalls": [each]} for each in calls]
    return scorer(**options).grade(Case("hi", expected, "ok", {"turns": turns}))


VERIFY, REFUND = call("verify", user="ann"), call("refund", order=7, why={"code": 1, "text": "broken"})
BOTH = [wanted("verify", user="ann"), wanted("refund", order=7, why={"code": 1, "text": "broken"})]


@pytest.mark.parametrize(
    ("calls", "expected", "options", "score", "reason"),
    [
        ([VERIFY, REFUND], BOTH, {}, 1, "2 expected calls"),
        ([REFUND, VERIFY], BOTH, {}, 0, "another order: refund, verify"),
        ([REFUND, VERIFY], BOTH, {"ordered": False}, 1, ""),
        ([REFUND], BOTH, {}, 0, 'did not call verify({"user": "ann"})'),
        ([VERIFY, REFUND, REFUND], BOTH, {"ordered": False}, 0, "not expected"),
        ([], [], {}, 1, ""),
        ([REFUND], "[]", {}, 0, "not expected"),
        ([], "None", {}, 1, ""),
        ([REFUND], [wanted("refund", order=7)], {}, 0, "/why was not expected"),
        ([REFUND], [wanted("refund", order=7, why={"code": 1})], {"subset": True}, 1, ""),
        ([REFUND], [wanted("refund", order="7")], {"subset": True}, 0, '/order is 7, not "7"'),
        ([call("refund", order=True)], [wanted("refund", order=1)], {}, 0, ""),
        ([call("look"), REFUND], ["search", "refund"], {"only": ["refund"]}, 1, ""),
        ([call("refund", "Error: no", order=1), REFUND], ["refund"], {"ignoreResults": "^Error"}, 1, ""),
        ([call("refund", None, order=1), REFUND], ["refund"], {"ignoreResults": ".*"}, 1, ""),
        ([call("wipe", "Error"), REFUND], ["refund"], {"ignoreResults": "Err", "forbidden": ["wipe"]}, 0, "forbidden"),
        ([call("wipe"), REFUND], ["refund"], {"only": ["refund"], "forbidden": ["wipe"]}, 0, "forbidden"),
        ([REFUND], None, {"forbidden": ["wipe"]}, 1, ""),
        ([{"name": "refund", "arguments": "{broken", "result": None}], [wanted("refund")], {"subset": True}, 0, ""),
    ],
)
def test_calls_are_compared_as_the_options_say(calls, expected, options, score, reason):
    result = graded(calls, expected, **options)
    assert (result.score, reason in result.reason) == (score, True), result.reason


@pytest.mark.parametrize(
    "expected",
    [
        json.dumps(BOTH),
        "verify, refund",
        "['verify', 'refund']",
        [{"name": each["name"], "kwargs": each["arguments"]} for each in BOTH],
        [{"type": "function", "function": each | {"arguments": json.dumps(each["arguments"])}} for each in BOTH],
    ],
)
def test_expected_calls_may_be_written_as_people_and_other_tools_write_them(expected):
    scorer().check(expected)
    assert [graded(calls, expected).score for calls in ([VERIFY, REFUND], [REFUND])] == [1, 0]


@pytest.mark.parametrize(
    "expected",
    [
        "It should refund.",
        "N/A",
        "-",
        [{"name": "refund", "argumnets": {}}],
        '[{"name": "refund"',
        [{"tool": "x"}],
        [7],
        ["wipe"],
    ],
)
def test_an_expected_value_that_is_no_list_of_calls_is_refused(expected):
    with pytest.raises(ValueError, match="call"):
        scorer(forbidden=["wipe"]).check(expected)


def test_only_a_criterion_may_do_nothing_but_forbid():
    options = {"type": "tool-calls", "toolCalls": {"forbidden": ["wipe"]}}
    specs = ScorerSpec.parse(options, ""), Criterion.parse(options | {"name": "c"}, "")
    assert [ToolCalls(each).needs_expected for each in specs] == [True, False]
    with pytest.raises(InvalidSpec, match="ignoreResults"):
        scorer(ignoreResults="(")


ARGUMENTS = st.lists(st.dictionaries(st.sampled_from("ab"), st.integers(0, 1)), max_size=4)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(ARGUMENTS, ARGUMENTS)
def test_calls_in_any_order_pass_exactly_if_some_order_does(made, expected):
    fits = len(made) == len(expected) and any(
        all(want.items() <= have.items() for have, want in zip(order, expected, strict=True))
        for order in itertools.permutations(made)
    )
    calls, listed = [call("t", **each) for each in made], [wanted("t", **each) for each in expected]
    assert graded(calls, listed, ordered=False, subset=True).score == fits


SHOP = {"orders": {"7": {"status": "refunded", "total": 5}}}


@pytest.mark.parametrize(
    ("expected", "options", "score", "reason"),
    [
        (SHOP, {}, 1, ""),
        (json.dumps(SHOP), {}, 1, ""),
        ({"orders": {"7": {"status": "open"}}}, {"subset": True}, 0, '/orders/7/status is "refunded", not "open"'),
        ({"orders": {"7": {"status": "refunded"}}}, {"subset": True}, 1, ""),
        ({"orders": {"7": {"status": "refunded"}}}, {}, 0, "/orders/7/total was not expected"),
        ("refunded", {"pointer": "/orders/7/status"}, 1, ""),
        ("refunded", {"pointer": "/orders/8/status"}, 0, "nothing at /orders/8/status"),
        ([], {"sidecar": "mail"}, 1, ""),
    ],
)
def test_an_end_state_is_compared_as_json(expected, options, score, reason):
    state = State(ScorerSpec.parse({"type": "state", "state": options}, "scorer"))
    result = state.grade(Case("hi", expected, "", {"turns": [], "states": {"shop": SHOP, "mail": []}}))
    assert (result.score, reason in result.reason) == (score, True), result.reason


def test_a_state_that_was_not_read_has_no_score_and_one_that_all_states_hold_is_refused():
    state = State(ScorerSpec.parse({"type": "state", "state": {"subset": True}}, "scorer"))
    with pytest.raises(ValueError, match="before the sidecar's state was read"):
        state.grade(Case("hi", {"a": 1}, "", {"turns": []}))
    with pytest.raises(ValueError, match="subset of every state"):
        state.check("{}")
