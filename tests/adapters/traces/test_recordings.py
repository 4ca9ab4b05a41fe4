"""Real recordings, against the counts that come with them."""

import json
from pathlib import Path

import pytest

from hone.app.files import traces
from hone.observe.observation import observe
from tests.observe.rows import formats, tokens

ROOT = Path(__file__).parents[3]
DATA = ROOT.parent / "shared/data/traces"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="The recordings are not in ../shared/data/traces.")


def truths(folder):
    file = DATA / folder / "truth.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    return [pytest.param(DATA / folder / name, each, id=name) for name, each in known.items() if name != "_rule"]


def look(*paths):
    return observe(traces.opened(traces.files(paths)), formats())


@pytest.mark.parametrize(("path", "truth"), truths("claude-code"))
def test_claude_code(path, truth):
    report = look(path)
    assert (report.files, report.rows, report.corrupt) == (truth["files"], truth["rows"], truth["malformed_rows"])
    assert (report.start, report.end) == (truth["min_timestamp"], truth["max_timestamp"])
    assert (report.model_calls, list(report.models)) == (truth["provider_message_ids"], truth["models"])
    assert tokens(report) == (tuple(truth["tokens"].values()) if report.model_calls else None)
    assert (report.tool_calls, report.tool_errors) == (truth["tool_calls"], truth["tool_errors"])
    assert {name: use.calls for name, use in report.tools.items()} == truth["tool_calls_by_name"]
    assert {each.id: each.call for each in report.subagent_tree} == truth["agent_id_to_tool_use_id"]
    assert report.left_out.get("messages that the client wrote itself", 0) == truth["synthetic_rows"]
    assert int(report.lower_bounds.get("tokens.output", "0").split()[0]) == truth["ids_whose_last_stop_reason_is_null"]
    assert int(report.lower_bounds.get("toolErrors", "0").split()[0]) == truth["tool_calls_without_result"]
    assert report.cost is None


def codex_tokens(counts):
    cached = counts["cached_input_tokens"]
    return counts["input_tokens"] - cached, counts["output_tokens"], cached, counts.get("cache_write_input_tokens")


@pytest.mark.parametrize(("path", "truth"), truths("codex"))
def test_codex(path, truth):
    report = look(path)
    assert (report.rows, report.corrupt, report.sessions) == (truth["rows"], 0, 1)
    assert (report.model_calls, report.tool_calls) == (truth["model_calls"], truth["tool_calls"])
    assert tokens(report) == codex_tokens(truth["tokens"])
    repeats = truth["token_count_events"] - truth["null_info"] - truth["model_calls"]
    assert report.left_out.get("running totals that repeat", 0) == repeats
    assert int(report.lower_bounds.get("toolErrors", "0").split()[0]) == truth["tool_calls"] - truth["tool_outputs"]


def test_a_fork_adds_only_its_own_calls_to_its_parents():
    known = json.loads((DATA / "codex/truth.json").read_text())
    names = "rollout-fork-child-0.130.jsonl", "rollout-fork-parent-0.130.jsonl"
    child, parent = (known[name] for name in names)
    both = {name: number + child["own_tokens"][name] for name, number in parent["tokens"].items()}
    for order in (names, names[::-1]):
        report = look(*(DATA / "codex" / name for name in order))
        assert report.model_calls == parent["model_calls"] + child["own_model_calls"]
        assert (tokens(report), report.sessions, report.advice) == (codex_tokens(both), 2, [])


@pytest.mark.parametrize(("path", "truth"), truths("otlp"))
def test_otlp(path, truth):
    report = look(path)
    assert (report.rows, report.corrupt, report.unresolved_parents) == (truth["spans"], 0, truth["unresolved_parents"])
    assert (report.model_calls, report.tool_calls) == (truth["model_calls"], truth["tool_spans"])
    assert (report.tokens.input + (report.tokens.cache_read or 0), report.tokens.output) == (
        truth["input"],
        truth["output"],
    )
    assert sum(report.left_out.values()) == truth["spans_with_usage"] - truth["model_calls"]


def test_the_only_findings_are_those_that_an_owner_would_act_on():
    assert [(each.rule, each.count) for each in look(DATA).findings] == [("permission", 1), ("provider-error", 2)]
