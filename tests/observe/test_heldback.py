import json
from dataclasses import replace

import pytest

from hone.api.feedback import Feedback
from hone.observe.heldback import repeats_held_back
from hone.tasks.task import Task
from tests.observe.rows import TOOL, asked, failing, look, rules, span

LONG = 'Refund the "blue" kettle that came with a dented lid'
LABEL = "send it to the billing department"


def task(given, expected=None, split="holdout"):
    return Task("t", given, expected, [], split, "u", "k")


repeats = repeats_held_back(
    [
        task(LONG, LABEL),
        task("Hi there", "Our shop in Lyon opens at nine on Sundays"),
        task({"b": 1, "a": "x"}),
        task("Worn out", split="retired"),
        task("A training task of some length", LABEL, "train"),
        task("A validation task of some length", split="validation"),
    ]
)


@pytest.mark.parametrize(
    "text",
    [
        "  hi THERE\n",
        "Worn out",
        f"Please: {LONG.upper()}. Thanks",
        json.dumps({"q": LONG}),
        "Say: our shop in Lyon opens at nine on Sundays.",
        '{"a":"x","b":1}',
        'It fails "Hi there" every time.',
        "Wrong:\nHi there\nAnd slow.",
        json.dumps({"q": "Hi there"}),
    ],
)
def test_a_held_back_input_or_answer_is_recognised(text):
    assert repeats(text)


@pytest.mark.parametrize(
    "text", ["", "Hi there, all", LABEL, "A training task of some length", "A validation task of some length"]
)
def test_other_text_passes(text):
    assert not repeats(text)


def test_a_session_that_repeats_one_is_withheld_from_then_on():
    held = [asked(LONG), asked("And now?", 1), *failing("a", "KeyError", 1, at=2)]
    heard = []
    report = look(held, failing("b", "No such tool", 1, session="t"), withhold=repeats, listener=heard.append)
    assert (rules(report), report.withheld, len(heard)) == (["missing-tool"], 1, 1)


def test_so_are_its_later_traces():
    first, second = (
        span(1, None, {"session.id": "c", "input.value": q}, trace=n) for n, q in enumerate((LONG, "More"), 1)
    )
    assert look([first, second, span(2, 1, TOOL, trace=2, error="KeyError")], withhold=repeats).withheld == 1


@pytest.mark.parametrize("field", ["input", "output", "corrected", "comment"])
def test_feedback_that_repeats_one_in_any_field_is_withheld(field):
    report = look(said={"f": Feedback(**{"corrected": "x", field: "Hi there"})}, withhold=repeats)
    assert (report.findings, report.withheld) == ([], 1)


def test_a_message_that_quotes_one_is_withheld():
    assert look(failing("a", f"KeyError: {LONG}", 1), withhold=repeats).findings == []


@pytest.mark.parametrize("part", ["workspace", "tests"])
def test_the_files_of_a_held_back_task_are_recognised_but_not_those_that_training_shows(part):
    shared, own = "from the_shop.cart import total", "assert total([3, 8]) == 11, 'a sum'"
    held = replace(task("Mend it."), **{part: {"a.py": own, "b.py": shared}})
    repeats = repeats_held_back([held, replace(task("Other.", split="train"), workspace={"b.py": shared})])
    assert (repeats(f"AssertionError at: {own}"), repeats(shared)) == (True, False)


@pytest.mark.parametrize("asked_in", ["trace", "feedback"])
def test_feedback_on_a_session_that_repeats_one_is_withheld(asked_in):
    said = {"late": Feedback(session="s", corrected="billing"), "other": Feedback(session="t", corrected="sales")}
    if asked_in == "feedback":
        said["first"] = Feedback(session="s", input=LONG, score=1)
    report = look([asked(LONG if asked_in == "trace" else "Hello")], said=said, withhold=repeats)
    assert ([each.evidence for each in report.findings], report.withheld) == ([["feedback/other"]], 1)


@pytest.mark.parametrize(
    "text",
    [
        "Hello! refund the blue kettle, that came with a dented lid? Thanks",
        "It said: Refund the bleu kettle that came with a dentd lid, and then crashed",
        "GET /ask?q=Refund+the+%22blue%22+kettle+that+came+with+a+dented+lid 500",
        "Refund the &quot;blue&quot; kettle that came with a dented lid",
        "Wron out!",
        "Hello, worn out. Thanks",
        "KeyError: worn out",
    ],
)
def test_a_near_copy_is_recognised(text):
    assert repeats(text)


def test_a_short_input_with_a_number_is_recognised_in_running_text_and_another_number_is_not():
    repeats = repeats_held_back([task("Where is order 17?"), task("?!")])
    assert repeats("For where is order 17 it should say lost") and repeats("?!")
    assert not repeats("Where is order 170?") and not repeats("Where is order 18?")


def test_each_member_of_a_list_in_a_cell_is_a_held_back_answer():
    answers = ["Our shop in Lyon opens at nine on Sundays", "It is open from nine, seven days a week"]
    assert repeats_held_back([task("When do you open?", json.dumps(answers))])(f"They said: {answers[1]}.")
