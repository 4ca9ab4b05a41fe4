import gzip
import json
from pathlib import Path

import pytest

from hone.api.tasks import Columns
from hone.app.files import traces
from hone.observe.rules import RULES
from hone.tasks.drafts import column_names, drafts
from hone.tasks.rows import format_of, read_rows
from tests.observe.rows import KEY, SESSIONS, answered, asked, claude_session, delegated, failing, jsonl, used


def write(name, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(jsonl(rows))
    return name


def loaded(name):
    rows = read_rows(Path(name).read_bytes(), name, format_of(name), column_names(Columns()))
    return [(each.input, each.expected, each.group) for each in drafts(rows, name, Columns(), None, None)]


@pytest.fixture
def trace():
    return write("s.jsonl", claude_session())


def test_findings_come_first_and_nothing_is_written(hone, trace):
    shown = hone.bare("observe", trace).prose
    assert '"mcp__crm__find" failed: 3 times, in 1 session. Try: mcp, then tools.' in shown
    assert shown.index("hypothesis") < shown.index("Cost unavailable. No price is recorded.")
    assert [path.name for path in Path().iterdir()] == [trace]


def test_json_has_the_promised_fields(hone, trace):
    report = hone.json("observe", trace)
    expected = {"coverage": "complete", "sessions": 1, "modelCalls": 8, "toolCalls": 7, "toolErrors": 3, "subagents": 1}
    expected |= {"tokens": {"input": 16, "output": 110, "cacheRead": 800, "cacheWrite": 240}, "cost": None}
    assert {name: report[name] for name in expected} == expected
    assert {"pattern", "surface", "count", "evidence"} < report["findings"][0].keys()


def test_the_manual_names_every_field_and_rule(hone, trace):
    manual = (Path(__file__).parents[3] / "docs/reference/trace-summary.md").read_text()
    report = hone.json("observe", trace)
    names = [*report, *report["trajectory"], *report["findings"][0], *report["subagentTree"][0]]
    assert [name for name in names if f"`{name}`" not in manual] == []
    assert [name for name, rule in RULES.items() if f"| `{name}` | {rule.least} | {rule.weight} |" not in manual] == []


def test_a_file_named_twice_linked_or_copied_counts_once(hone, trace):
    Path("link").symlink_to(trace)
    write("copy.gz", gzip.compress(Path(trace).read_bytes()))
    report = hone.json("observe", trace, trace, "link", "copy.gz")
    assert (report["files"], report["rows"], report["modelCalls"]) == (1, 19, 8)


def test_subagents_are_found_in_every_layout(hone):
    places = {"b": "p", "c": "p/s/subagents", "d": "p/s/subagents/workflows/w"}
    calls = [row for at, name in enumerate("abcd") for row in delegated(at, name)]
    write("p/s.jsonl", [asked(), *calls, answered("a", 5, agent="a")])
    for name, folder in places.items():
        write(f"{folder}/agent-{name}.jsonl", [answered(name, 5, agent=name)])
    journal = write(f"{places['d']}/journal.jsonl", [{"type": "started", "agentId": "e"}])
    report = hone.json("observe", "p")
    assert [(each["parent"], each["modelCalls"]) for each in report["subagentTree"]] == [("main", 1)] * 4
    assert (report["sessions"], report["coverage"], report["skipped"]) == (1, "complete", [journal])


def test_stdin_is_read(hone):
    assert hone.json("observe", "-", stdin=gzip.compress(jsonl(claude_session())))["modelCalls"] == 8


def test_a_packed_folder_gives_the_same_bytes_and_figures(hone):
    for name, session in SESSIONS.items():
        write(f"all/{name}.jsonl", session())
    for name in "ab":
        traces.pack(Path("all"), Path(name))
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert hone.json("observe", "a")["tokens"] == hone.json("observe", "all")["tokens"]


def test_what_is_no_trace_is_refused_with_the_cause(hone):
    Path("empty").mkdir()
    assert "traces" in hone.refused_as("BadOption", "observe")
    assert "gone.jsonl" in hone.refused("observe", "gone.jsonl")
    assert "empty" in hone.refused_as("NotFound", "observe", "empty")
    assert "notes.md" in hone.refused_as("Malformed", "observe", write("notes.md", b"# Notes"))


def test_an_estimate_is_apart_from_cost_and_names_what_it_leaves_out(hone):
    trace = write("s.jsonl", [answered("a", 1), answered("b", 2, model="home-made")])
    assert hone.json("observe", trace)["estimatedCost"] is None
    report = hone.json("observe", trace, "--estimate-cost")
    estimate = report["estimatedCost"]
    assert float(estimate["usd"]) == pytest.approx((2 * 3 + 10 * 15 + 100 * 0.3 + 30 * 3.75) / 1e6, abs=1e-6)
    assert (report["cost"], estimate["unpriced"], "estimate" in estimate["label"]) == (None, {"home-made": 1}, True)
    assert "not what was billed" in hone("observe", trace, "--estimate-cost").prose


@pytest.mark.parametrize("name", ["tasks.jsonl", "tasks.json", "tasks.yaml"])
def test_the_tasks_written_load_as_tasks(hone, name):
    texts = {"s": f"Use {KEY}\u2028née", "t": "no"}
    files = [write(s, [asked(text, session=s), *failing("find", "Down", 1, session=s)]) for s, text in texts.items()]
    assert "Wrote 2 tasks" in hone("observe", *files, "--tasks-out", name).err
    assert loaded(name) == [("Use [masked]\u2028née", None, "s"), ("no", None, "t")]


@pytest.mark.parametrize("name", ["tasks.jsonl", "tasks.json", "tasks.yaml"])
def test_a_conversation_loads_as_one_beside_a_single_request(hone, name):
    said = ["no", "12", "null", '["a"]', '{"role": "x"}', " a\u2028b\x85c\x00\x1b \n", "- é: 😀\r\n# d", "2026-01-31"]
    rows = [asked(text, 2 * n) for n, text in enumerate(said)]
    rows += [*failing("find", "Down", 1, at=0.5), *failing("find", "Down", 1, at=20)]
    assert "in place of an input: 1." in hone("observe", write("s", rows), "--tasks-out", name).err
    tasks = drafts(read_rows(Path(name).read_bytes(), name, None, column_names(Columns())), name, Columns(), None, None)
    assert {task.conversation: task.input for task in tasks} == {False: "no", True: {"turns": said}}


def test_a_file_of_tasks_is_replaced_only_by_force(hone, trace):
    write("tasks.jsonl", b"mine")
    assert "--force" in hone.refused_as("AlreadyExists", "observe", trace, "--tasks-out", "tasks.jsonl")
    assert ".jsonl" in hone.refused_as("BadOption", "observe", trace, "--tasks-out", "tasks.txt")
    assert Path("tasks.jsonl").read_text() == "mine"
    hone("observe", trace, "--tasks-out", "tasks.jsonl", "--force")
    assert loaded("tasks.jsonl") == [("Mend the build.", None, "s")]


def test_tasks_never_replace_a_trace(hone, trace):
    assert "one of the traces" in hone.refused_as("BadOption", "observe", trace, "--tasks-out", trace, "--force")


def test_only_public_feedback_reaches_findings_and_tasks(hone):
    metadata = {"name": "profile", "labels": {"hone.dev/target": "true"}}
    hone.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"prompt.md": "Route."}})
    hone("feedback", "add", "profile", "--input", "Open", "--corrected", "billing", "--session", "c")
    hone("feedback", "add", "profile", "--input", "Confidential", "--corrected", "Confidential too", "--private")
    report = hone.json("observe", "--target", "profile", "--tasks-out", "tasks.jsonl")
    assert (report["feedback"], report["findings"][0]["count"], "Confidential" in str(report)) == (1, 1, False)
    assert loaded("tasks.jsonl") == [("Open", "billing", "c")]


def everywhere(text):
    """A trace that has the text in each field that a report shows."""
    return [
        asked(text, session=text),
        *failing(text, f"KeyError: {text}", 1, session=f" {text}", model=text),
        *failing(f"mcp__crm {text}__a", "Down", 3, at=2),
        *failing("Skill", "Unknown skill", 1, {"skill": text}, at=6),
        *used("Agent", 7, {"subagent_type": text}, details={"agentId": text}, session=f"a {text}"),
        *delegated(8, f"b {text}", agent=text),
        *delegated(9, f"c {text}", session=f"b {text}"),
        *delegated(10, f"c {text}"),
        answered("m", 11, timestamp=f"{'x' * 40} {text}", output=f"{'x' * 40} {text}", costUSD=text),
        *failing("cut", f"{' ' * 970}KeyError: {text}", 1, at=12),
    ]


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_output_shows_a_secret(hone, form):
    write(f"all/{KEY}.jsonl", everywhere(KEY)), write(f"all/{KEY}.txt", b"Notes")
    ran = hone("observe", "all", "--estimate-cost", "--tasks-out", "t.json", *["-o", "json"] * (form == "json"))
    assert "[masked]" in ran.out
    assert KEY[:7] not in ran.out + ran.err + Path("t.json").read_text()


def test_other_peoples_text_cannot_steer_a_terminal_or_forge_a_line(hone):
    text = "\x1b[2J\x9b\u202e\r\n  Forged"
    shown = hone("observe", write(f"{text}.jsonl", everywhere(text)), "--estimate-cost").out
    assert "\\x1b" in shown
    assert all(line.isprintable() for line in shown.split("\n"))
    assert not any(line.startswith(" " * 14 + "Forged") for line in shown.split("\n"))
    assert json.loads(hone("observe", f"{text}.jsonl", "-o", "json").out)
