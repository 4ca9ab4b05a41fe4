"""In every format, what may count and is not understood degrades the report and is named."""

import pytest

from hone.cli.observe_view import render
from hone.observe.read_log import DOUBTS
from tests.observe.rows import CHAT, KEY, SESSIONS, USAGE, answered, event, look, row, span, total


def claude(**usage):
    reply = answered("late", 20)
    reply["message"]["usage"] |= usage
    return "claude-code", reply


def codex(**usage):
    count = total(20, 4)
    count["payload"]["info"]["total_token_usage"] |= usage
    return "codex", count


def otlp(attributes):
    return "otlp", span(9, 1, CHAT | USAGE | attributes)


UNKNOWN = {
    "search_tokens": claude(search_tokens=5),
    "extras": claude(extras={"tokens": [5]}),
    "critic": claude(iterations=[{"type": "critic", "input_tokens": 5}]),
    "spare_tokens": claude(iterations=[{"type": "message", "spare_tokens": 5}]),
    "robot_use": ("claude-code", answered("late", 20, {"type": "robot_use"})),
    "title-call": ("claude-code", row("title-call", 20, usage={"input_tokens": 5})),
    "tool_tokens": codex(tool_tokens=5),
    "robot_call": ("codex", event("robot_call", 20, "response_item")),
    "review_usage": ("codex", event("review_usage", 20, usage={"input_tokens": 5})),
    "side_usage": ("codex", event("any", 20, "side_usage", spent={"input_tokens": 5})),
    "gen_ai.usage.search_tokens": otlp({"gen_ai.usage.search_tokens": 5}),
    "details.advisor_input_tokens": otlp({"gen_ai.usage.details.advisor_input_tokens": 5}),
    "acme.cached_tokens": otlp({"acme.cached_tokens": "5"}),
    "dream": ("otlp", span(9, 1, {"gen_ai.operation.name": "dream"})),
    "PLANNER": ("otlp", span(9, 1, {"openinference.span.kind": "PLANNER"})),
}
HARMLESS = [
    claude(search_tokens=0, tier="fast", cache_creation={"ephemeral_1h_input_tokens": 30}),
    claude(output_tokens_details={"thinking_tokens": 4}, server_tool_use={"web_search_requests": 1}),
    ("claude-code", row("custom-title", 20, customTitle="Build 7")),
    codex(reasoning_output_tokens=3, total_tokens=428),
    ("codex", event("thread_goal_updated", 20)),
    ("codex", event("compaction", 20, "response_item")),
    otlp({"gen_ai.usage.total_tokens": 107, "llm.token_count.completion_details.reasoning": 3}),
    otlp({"gen_ai.request.max_tokens": 9, "acme.max_output_tokens": 9, "process.cpu.usage": 0.5}),
    ("otlp", span(9, 1, {"openinference.span.kind": "GUARDRAIL"})),
]


@pytest.mark.parametrize("name", UNKNOWN)
def test_it_degrades_the_report_and_is_named(name):
    session, extra = UNKNOWN[name]
    report = look([*SESSIONS[session](), extra])
    assert (report.coverage, report.field_coverage["tokens"], report.corrupt) == ("degraded", "degraded", 0)
    assert [name in what for what in report.not_understood] == [True]
    assert name in report.lower_bounds["tokens"]
    assert name in render(report)


@pytest.mark.parametrize(("session", "extra"), HARMLESS)
def test_what_adds_no_call_or_token_is_harmless(session, extra):
    report = look([*SESSIONS[session](), extra])
    assert (report.coverage, report.not_understood) == ("complete", {})


def test_the_names_are_masked_and_bounded():
    report = look([claude(**{KEY: 1})[1], claude(**{f"field{number}": 1 for number in range(2 * DOUBTS)})[1]])
    assert (len(report.not_understood), sum(report.not_understood.values())) == (DOUBTS + 1, 2 * DOUBTS + 1)
    assert KEY not in report.model_dump_json()
