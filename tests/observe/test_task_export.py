import pytest

from hone.api.feedback import Feedback
from hone.observe.task_export import Harvest
from tests.observe.rows import CHAT, KEY, asked, failing, look, span, used


def tasks(*files, said=()):
    harvest = Harvest()
    look(*files, said={f"f{n}": each for n, each in enumerate(said)}, listener=harvest.note)
    return [{name: value for name, value in task.items() if name != "id"} for task in harvest.tasks()]


def test_a_failure_gives_its_request_and_no_answer():
    rows = [asked("Fine"), *used("Read", 1), asked("Find Ann", 2), *failing("find", "Down", 2, at=3)]
    assert tasks(rows) == [{"input": "Find Ann", "group": "s", "tags": ["failing-tool", "tools"]}]


def test_what_an_editor_attached_is_not_the_request():
    blocks = [{"type": "text", "text": text} for text in ("<ide_opened_file>a.py</ide_opened_file>", "Find Ann")]
    assert tasks([asked(blocks), *failing("find", "Down", 1)])[0]["input"] == "Find Ann"


def test_a_failure_after_a_slash_command_is_not_the_earlier_requests():
    assert tasks([asked(), asked("<command-name>/review</command-name>", 1), *failing("find", "Down", 1, at=2)]) == []


def test_a_request_with_no_time_still_owns_what_follows_it():
    rows = [asked("One"), *used("Read", 1), asked("Two", 2, timestamp=None), *failing("find", "Down", 1, at=3)]
    assert tasks(rows)[0]["input"] == "Two"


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
    harvest = Harvest()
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
