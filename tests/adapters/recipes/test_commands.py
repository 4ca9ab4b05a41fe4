"""`hone recipe check` and `run`, as a user meets them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.adapters.recipes.building import EXAMPLE, SUPPORT, lines, page, saved


@pytest.fixture
def folder():
    return shutil.copytree(EXAMPLE / "profile", Path("triage"))


def test_check_passes_a_sound_recipe_in_either_layout(hone):
    flat = hone.bare("recipe", "check", saved(Path("flat"), SUPPORT)).out
    Path("tree/agents").mkdir(parents=True)
    tree = saved(Path("tree"), {key.replace("--", "/"): text for key, text in SUPPORT.items()})
    assert hone.bare("recipe", "check", tree).out == flat
    assert flat.startswith('The recipe is valid: 3 steps, 4 edges.\nStep "classify" is provisional.')


def test_check_exits_with_2_and_every_fault_and_nothing_is_run(hone):
    touching = page("classify", {"ticket": "string"}, {"teem": "string"}, command=["touch", "ran"])
    broken = saved(Path("broken"), SUPPORT | touching)
    faults = json.loads(hone.bare("recipe", "check", broken, "-o", "json", status=2).out)["faults"]
    assert [each["step"] for each in faults] == ["classify", "respond"]
    assert 'Step "respond": Its input team' in hone.refused("recipe", "run", broken, stdin="Help.")
    assert not (broken / "ran").exists()


def test_check_sees_that_a_script_is_missing(hone, folder):
    (folder / "verify.py").unlink()
    told = hone.bare("recipe", "check", folder, status=2).out
    assert told.startswith('agents--verify.md line 6: Step "verify": Its command runs "verify.py", which is not')


def test_a_recipe_that_sends_no_spans_loads_no_exporter():
    code = "import sys, hone_adapters.recipes.commands.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"opentelemetry.exporter", "google.protobuf"} & set(loaded)


def test_one_input_is_answered_on_stdout_from_the_profile_of_a_run(hone, folder, monkeypatch):
    monkeypatch.setenv("HONE_PROFILE", str(folder))
    assert hone.bare("recipe", "run", stdin="My invoices are wrong.\n").out == "billing\n"
    told = hone.json("recipe", "run", stdin='{"ticket": "Not about billing: what discounts are there?"}')
    assert (told["output"], told["steps"]) == ("sales", ["classify", "verify"] * 2)


def test_spans_become_findings_that_name_the_step_at_fault_and_where_labels_are_needed(hone, folder):
    shelves = {"agents--classify.examples.jsonl": lines(("zebra crossing", "data"))}
    saved(folder, shelves | {"agents--classify.acme.examples.jsonl": lines(("zebra stripes", "sales"))})
    verify = folder / "verify.py"
    verify.write_text(verify.read_text() + "assert 'crash' not in ticket\n")
    rows = ["Ticket;Tenant", "zebra;acme", "zebra;globex", "a zebra;globex", "crash;", "crash again;"]
    Path("items.csv").write_text("\n".join(rows))

    ran = hone.bare("recipe", "run", folder, "--items", "items.csv", "--traces", "spans.jsonl", status=1)

    results = sorted(map(json.loads, ran.out.splitlines()), key=lambda each: each["id"])
    assert [each.get("output") for each in results] == ["sales", "data", "data", None, None]
    assert "classify fell back on shared examples 2 times for globex" in ran.err
    findings = json.loads(hone.bare("observe", "spans.jsonl", "-o", "json").out)["findings"]
    assert [(each["rule"], each["subject"], each["count"], each["surface"]) for each in findings] == [
        ("failing-step", "verify", 2, "subagents"),
        ("missing-examples", "classify for globex", 2, "subagents"),
    ]


@pytest.mark.parametrize(
    ("words", "items", "told"),
    [
        (["absent"], "", "absent is not a folder"),
        (["triage"], "", "There is no input"),
        (["modelled"], "", "Set OPENAI_BASE_URL"),
        (["triage", "--tenant", "a.b"], "", "--tenant cannot be used"),
        (["triage", "--items", "absent"], "", "No such file"),
        (["triage", "--items", "items"], "text\nHello\n", "items has no column ticket"),
        (["triage", "--items", "items"], "ticket\n", "items has no rows"),
        (["triage", "--items", "items"], '{"ticket": "a"}\n{"ticket": 3}', 'line 2: The input has "3" as ticket'),
        (["triage", "--items", "items"], '{"text": "a"}', "line 1: The input lacks the field ticket"),
    ],
)
def test_bad_input_is_refused_with_the_way_out(hone, folder, words, items, told):
    saved(Path("modelled"), SUPPORT)
    Path("items").write_text(items)
    assert told in hone.refused("recipe", "run", *words, stdin="")
