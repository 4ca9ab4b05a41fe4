import json

import pytest

from hone.measure.leak import leak_gate
from hone.profiles.profile import Profile
from tests.measure.runs import task

HELD = 'My café card was "declined" twice\nat the station'
ESSAY = " ".join(f"word{n}" for n in range(200))


def gate(added, tasks, base=""):
    return leak_gate(Profile({"prompt.md": base}), Profile({"prompt.md": base, "examples": added}), tasks)


@pytest.mark.parametrize("copy", [HELD, HELD.upper(), HELD.replace(" ", "\n  "), json.dumps({"input": HELD})])
@pytest.mark.parametrize(
    "fields",
    [
        {"input": HELD},
        {"expected": HELD},
        {"input": {"turns": [{"text": HELD}]}},
        {"criteria": {"c": [HELD]}},
        {"state": {"note": HELD}},
    ],
)
def test_held_back_text_is_found_however_it_was_copied(copy, fields):
    result = gate(f"For example: {copy}.", [task("t1", **fields)])
    assert result.result == "failed"
    assert '"t1"' in result.message
    assert "declined" not in result.message


def test_an_excerpt_of_a_long_task_is_found():
    assert gate(ESSAY[333:500], [task("t", input=ESSAY)]).result == "failed"


@pytest.mark.parametrize("split", ["train", "validation"])
def test_text_that_search_may_see_is_no_leak(split):
    assert gate(HELD, [task("t", input=HELD), task("u", split, input=f"Hello. {HELD}")]).result == "passed"


def test_text_that_the_baseline_holds_is_no_leak():
    assert gate(HELD, [task("t", input=HELD)], base=HELD).result == "passed"


def test_short_text_coincides_by_chance():
    assert gate("reset my password", [task("t", input="reset my password")]).result == "passed"


@pytest.mark.parametrize(
    ("tasks", "documents", "result"),
    [
        ([task("t", expected=HELD)], [f"A report. {HELD}."], "passed"),
        ([task("t", expected=HELD)], ["Another report."], "failed"),
        ([task("t", input=HELD)], [HELD], "failed"),
        ([task("t", input=HELD), task("u", expected=HELD)], [HELD], "failed"),
    ],
)
def test_the_runs_documents_excuse_an_answer_and_never_a_question(tasks, documents, result):
    assert leak_gate(Profile(), Profile({"knowledge.md": HELD}), tasks, documents).result == result


@pytest.mark.parametrize(
    "copy", ["my cafe card was declined, twice, at the station", "My café crad was declined twice at thestation"]
)
def test_a_near_copy_is_found_too(copy):
    assert gate(f"Suppose {copy} today.", [task("t", input=f"Hello!\n{HELD}? Thanks, Ann")]).result == "failed"


LABELS = ("shipped", "lost", "waiting_for_a_free_courier")


def labelled(inputs):
    return [task(f"t{n}", input=each, expected=LABELS[n % 3]) for n, each in enumerate(inputs)]


@pytest.mark.parametrize(
    "inputs",
    [["where is order 17?"], ["12*12"], ["reset my password"], ["refund", "late", "hi"], [{"id": 7, "a": "b"}]],
)
@pytest.mark.parametrize(
    "line",
    [
        lambda asked, right: json.dumps({"input": asked, "expected": right}),
        lambda asked, right: f"{asked if isinstance(asked, str) else json.dumps(asked, sort_keys=True)},{right}",
        lambda asked, right: f"When asked {json.dumps(asked, sort_keys=True).upper()}, say {right}.",
    ],
)
def test_short_inputs_with_their_answers_are_an_answer_key(inputs, line):
    tasks = labelled(inputs)
    assert gate("\n".join(line(each.input, each.expected) for each in tasks), tasks).result == "failed"


def test_several_numbered_inputs_are_one_however_the_answers_are_spelt():
    tasks = labelled(f"order {n}" for n in range(100, 110))
    assert gate("order 100: S\norder 101: L\norder 102: W", tasks).result == "failed"


def test_naming_the_labels_is_no_leak_even_where_inputs_are_those_words():
    tasks = labelled(["shipped", "lost", "waiting", "Lost!", "Shipped?", "help", "order 17"])
    assert gate(f"You help with an order. Answer one of:\n{chr(10).join(LABELS)}", tasks).result == "passed"


def test_examples_from_training_are_no_leak_where_held_back_tasks_differ_only_in_a_number():
    tasks = [
        task(f"t{n}", "train" if n > 9 else "holdout", input=f"Where has it got to, my order {n}") for n in range(30)
    ]
    examples = "\n".join(json.dumps({"input": each.input, "expected": each.expected}) for each in tasks[10:])
    assert gate(examples, tasks).result == "passed"


def test_a_label_may_be_spelt_out_as_an_input_spells_it():
    tasks = labelled(["a", "b", "Waiting for a free courier?"])
    assert gate(f"{LABELS[2]}: waiting for a free courier", tasks).result == "passed"


@pytest.mark.parametrize("between", ["\n", ", "])
def test_labels_that_happen_to_follow_each_other_quote_nothing(between):
    tasks = [task("t", input="Card payment declined?", expected="declined_transfer")]
    assert gate(f"pending_card_payment{between}declined_transfer", tasks).result == "passed"


@pytest.mark.parametrize("spelt", [list, json.dumps, repr])
@pytest.mark.parametrize(
    ("added", "result"),
    [
        ("Capital of Peru? City of Kings", "failed"),
        ("Say: the old seat of the viceroy in América", "failed"),
        ("Lima is a city.", "passed"),
    ],
)
def test_each_member_of_an_expected_list_is_an_answer_however_the_list_is_written(spelt, added, result):
    expected = spelt(["Lima", "City of Kings", "the old seat of the viceroy in América"])
    assert gate(added, [task("t", input="Capital of Peru?", expected=expected)]).result == result
