import json
from contextlib import closing

import pytest

from hone.api.feedback import Feedback
from hone.observe.task_export import Harvest
from tests.observe.rows import CHAT, KEY, TOOL, agent, asked, failing, look, meta, ran, span, turn, used


def tasks(*files, said=()):
    with closing(Harvest()) as harvest:
        look(
            *files, said={f"f{n}": each for n, each in enumerate(said)}, listener=harvest.note, on_request=harvest.asked
        )
        return [{name: value for name, value in task.items() if name != "id"} for task in harvest.tasks()]


def said_in(*files, said=()):
    return sorted(task.get("turns") or [task["input"]] for task in tasks(*files, said=said))


def traced(trace, at, text, session="c", error="KeyError: 'q'"):
    root = span(at, None, agent("lead") | {"input.value": text} | ({"session.id": session} if session else {}), trace)
    return [root, span(at + 1, at, TOOL, trace, error)]


def test_a_failure_gives_its_request_and_no_answer():
    rows = [asked("Find Ann"), *failing("find", "Down", 2), asked("Fine", 5), *used("Read", 6)]
    assert tasks(rows) == [{"input": "Find Ann", "group": "s", "tags": ["failing-tool", "tools"]}]


def test_what_an_editor_attached_is_not_the_request():
    blocks = [{"type": "text", "text": text} for text in ("<ide_opened_file>a.py</ide_opened_file>", "Find Ann")]
    assert tasks([asked(blocks), *failing("find", "Down", 1)])[0]["input"] == "Find Ann"


def test_a_failure_after_a_slash_command_is_not_the_earlier_requests():
    assert tasks([asked(), asked("<command-name>/review</command-name>", 1), *failing("find", "Down", 1, at=2)]) == []


def test_a_request_with_no_time_still_owns_what_follows_it():
    rows = [asked("One"), *used("Read", 1), asked("Two", 2, timestamp=None), *failing("find", "Down", 1, at=3)]
    assert tasks(rows)[0]["turns"] == ["One", "Two"]


def test_exploration_waste_and_the_providers_faults_give_none():
    rows = [asked(), *failing("Grep", "No matches", 1), *used("Read", 2, output="x" * 60_000)]
    assert tasks(rows, [span(1, None, CHAT | {"input.value": "Hi"}, error="429")]) == []


def test_the_latest_correction_is_the_answer():
    said = [Feedback(input="Route it", corrected=answer, session="c") for answer in ("sales", "billing")]
    assert [(task["group"], task["expected"]) for task in tasks(said=said)] == [("c", "billing")]


@pytest.mark.parametrize("fields", [{}, {"corrected": "sales"}])
def test_an_answer_that_was_rated_bad_is_never_expected(fields):
    (task,) = tasks(said=[Feedback(input="Route it", output="sales", score=0, **fields)])
    assert "expected" not in task


def test_a_failure_with_no_request_is_only_counted():
    with closing(Harvest()) as harvest:
        look(failing("find", "Down", 1), said={"f": Feedback(input=" ", score=0)}, listener=harvest.note)
        assert (harvest.tasks(), harvest.without_request) == ([], 2)


def test_secrets_are_redacted_by_their_shape_or_their_field():
    given = {"text": [f"Use {KEY}."], "db_password": "hunter2", "max_tokens": "5", KEY: 1}
    (task,) = tasks(said=[Feedback(input=given, corrected=KEY, session=KEY)])
    assert task["input"] == {"text": ["Use [masked]."], "db_password": "[masked]", "max_tokens": "5", "[masked]": 1}
    assert (task["expected"], task["group"]) == ("[masked]", "[masked]")


def test_a_finding_shows_no_credential_from_feedback():
    (finding,) = look(said={"f": Feedback(input={"password": "hunter2"}, corrected="No")}).findings
    assert "hunter2" not in finding.model_dump_json()


def test_a_later_message_comes_with_those_before_it_in_its_session():
    rows = [asked(f"Use {KEY}"), asked("Go on", 1), asked(" ", 2), asked("Go on", 3), *failing("find", "Down", 2, at=4)]
    other = [asked("Other", 1, session="t"), *failing("find", "Down", 1, at=2, session="t")]
    assert tasks([*rows, asked("Thanks", 9)], other) == [
        {"turns": ["Use [masked]", "Go on", "Go on"], "group": "s", "tags": ["failing-tool", "tools"]},
        {"input": "Other", "group": "t", "tags": ["failing-tool", "tools"]},
    ]


def test_messages_that_the_user_went_back_on_are_no_part_of_what_came_later():
    said = [("Hi", None), ("Red", "a"), ("Why red?", "b"), ("Blue", "a"), ("Why blue?", "c")]
    rows = [asked(text, 2 * n, parentUuid=parent) for n, (text, parent) in enumerate(said)]
    rows += [*failing("find", "Down", 1, at=5), *failing("find", "Down", 1, at=9)]
    assert said_in(rows) == [["Hi", "Blue", "Why blue?"], ["Hi", "Red", "Why red?"]]


def test_a_codex_thread_keeps_its_turns():
    rows = [meta(0), *turn(1, 1), *turn(3, 2), *ran(4, "tool call error: down", "mcp__crm__find"), *turn(6, 3)]
    assert said_in(rows) == [["Request 1", "Request 2"]]


def test_the_traces_of_a_session_are_its_turns_in_order_of_time_and_a_retry_is_no_turn():
    rows = [*traced(1, 30, "Three"), *traced(2, 10, "One", error=None), *traced(3, 20, "Two"), *traced(4, 25, "Two")]
    assert said_in([*rows, *traced(5, 40, "Alone", None)]) == [["Alone"], ["One", "Two"], ["One", "Two", "Three"]]


@pytest.mark.parametrize("session", ["c", None])
def test_a_request_that_records_its_history_has_the_users_part_of_that(session):
    said = [("system", "Help."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Order 7")]
    history = json.dumps({"messages": [{"role": role, "content": text} for role, text in said]})
    assert said_in([*traced(1, 10, "Hi", session, None), *traced(2, 20, history, session)]) == [["Hi", "Order 7"]]


def test_feedback_has_the_earlier_public_messages_of_its_session():
    said = [
        Feedback(input="Hi", score=1, session="c"),
        Feedback(input="My PIN", score=1, session="c", private=True),
        Feedback(input="Order 7", corrected="Sent.", session="c"),
        Feedback(input="Hi", score=0, session="c"),
        Feedback(input={"q": "Why?"}, score=0, session="c"),
        Feedback(input="No session", score=0),
    ]
    assert {json.dumps(task.get("turns") or task["input"]): task.get("expected") for task in tasks(said=said)} == {
        '["Hi", "Order 7"]': "Sent.",
        '"Hi"': None,
        '{"q": "Why?"}': None,
        '"No session"': None,
    }


def test_feedback_on_a_traced_session_joins_the_traces_task():
    rows = [asked("Hi"), asked("Order 7", 1), *failing("find", "Down", 1, at=2)]
    (task,) = tasks(rows, said=[Feedback(input="Order 7", corrected="Sent.", session="s")])
    assert (task["turns"], task["expected"]) == (["Hi", "Order 7"], "Sent.")


@pytest.mark.parametrize(
    ("messages", "padding", "kept"), [(205, "", 200), (5, "é " * 100_000, 3)], ids=["turns", "bytes"]
)
def test_past_a_limit_the_latest_turns_are_kept(messages, padding, kept):
    rows = [*(asked(f"{padding}{n}", n) for n in range(messages)), *failing("find", "Down", 1, at=300)]
    with closing(Harvest()) as harvest:
        look(rows, listener=harvest.note, on_request=harvest.asked)
        (task,) = harvest.tasks()
    assert [int(each.split()[-1]) for each in task["turns"]] == list(range(messages))[-kept:]
    assert harvest.shortened == {task["id"]}
