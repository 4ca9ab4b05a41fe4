"""What the frameworks' own exporters wrote for one conversation. tests/fixtures/exporters/record.py has its script."""

from pathlib import Path

import pytest

from tests.observe.rows import look, tokens

RECORDINGS = sorted((Path(__file__).parents[2] / "fixtures/exporters").glob("*.jsonl.gz"))


def named(part=""):
    found = [pytest.param(path, id=path.name.partition(".")[0]) for path in RECORDINGS if part in path.name]
    assert found
    return pytest.mark.parametrize("path", found)


@named()
def test_the_counts_are_those_of_the_stub(path):
    report = look(path.read_bytes())
    assert (report.coverage, report.sessions, report.turns.count, report.subagents) == ("complete", 1, 1, 0)
    assert {name: use.calls for name, use in report.models.items()} == {"gpt-5-mini": 3}
    assert {name: (use.calls, use.errors) for name, use in report.tools.items()} == {
        "find_order": (2, 0),
        "refund": (1, 1),
    }
    assert (report.failures, report.trajectory.repeated_calls) == ({"failing-tool": 1}, 0)
    # OpenTelemetry's own instrumentation of the Agents SDK does not export what was cached.
    assert tokens(report) == ((6000, 300, None, None) if "contrib" in path.name else (4464, 300, 1536, None))


@named("langchain")
def test_a_handled_error_has_its_message_and_its_request(path):
    heard = []
    look(path.read_bytes(), listener=heard.append)
    assert [(each.text, each.request) for each in heard] == [("The bank refused A1.", "Refund order A1.")]


@named("pydantic_ai")
def test_a_tools_result_is_not_taken_for_the_request(path):
    heard = []
    look(path.read_bytes(), listener=heard.append)
    assert [each.request for each in heard] == ["Refund order A1."]
