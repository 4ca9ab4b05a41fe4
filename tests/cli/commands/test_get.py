import json
import re
from pathlib import Path

from tests.proposals import run, target


def test_get_prints_the_printer_columns(hone, first):
    hone("review", first, "approve")

    def cells(*words):
        header, row = hone("get", *words).out.splitlines()
        return {name[0].strip(): row[name.start() :].split(" ")[0] for name in re.finditer(r"\S+ *", header)}

    assert cells("runs", "first").items() >= {"OUTCOME": "proposed", "PROPOSAL": first}.items()
    assert cells(f"proposal/{first}").items() >= {"GAIN": "+100.0", "STATE": "activated", "STALE": "False"}.items()
    assert cells("activations.hone.dev").items() >= {"OUTCOME": "applied", "DRIFTED": "False"}.items()
    assert cells("cm", "profile").items() >= {"TARGET": "true", "KEYS": "3"}.items()
    header, *candidates = (line.split() for line in hone("get", "candidates").out.splitlines())
    assert (header[-2:], [row[5].isdigit() for row in candidates]) == (["TASKS", "REASON"], [True] * 5)


def test_an_empty_list_is_said_on_stderr_and_a_misspelt_folder_is_not_made(hone):
    assert (hone("get", "runs").out, hone.names("runs"), Path("my state").exists()) == ("", [], False)
    Path("my state").mkdir()
    assert hone("get", "runs").err == 'There are no ImprovementRuns in namespace "default".\n'


def test_a_namespace_sees_nothing_of_another(hone, first):
    assert hone.json("get", "proposals", "-n", "other")["items"] == []
    for words in (["show"], ["verify"], ["get", "receipts"], ["delete", "proposal"], ["revert"]):
        assert 'namespace "other"' in hone.refused(*words, first, "-n", "other")


def test_receipts_are_json_lines_or_one_json_value(hone, first):
    lines = [json.loads(line) for line in hone("get", "receipts", "first").out.splitlines()]
    assert lines == hone.json("get", "receipts", first)["items"]
    assert len(lines) == hone.json("get", "run/first")["status"]["spend"]["executions"]


def test_a_read_only_run_says_why_it_has_no_receipts(hone):
    hone.apply(target(), run("look", readOnly=True, evidence={"feedback": True}))
    assert "read-only" in hone.refused_as("WrongState", "get", "receipts", "look")


def test_git_ignores_a_folder_of_state_but_only_one_that_hone_made(hone):
    hone.apply(target())
    assert Path("my state/.gitignore").read_text() == "*\n"
    hone.bare("--local", ".", "get", "runs")
    assert not Path(".gitignore").exists()
