import json
import re
from pathlib import Path

import pytest

from hone.cli.terminal import wrapped
from hone.profiles.profile import Profile
from tests.proposals import BASE, ESCAPE, run, target


def test_get_prints_the_printer_columns(hone, first):
    hone("review", first, "approve")

    def cells(*words):
        header, row = hone("get", *words).out.splitlines()
        return {name[0].strip(): row[name.start() :].split(" ")[0] for name in re.finditer(r"\S+ *", header)}

    assert cells("runs", "first").items() >= {"OUTCOME": "proposed", "PROPOSAL": first}.items()
    assert cells(f"proposal/{first}").items() >= {"GAIN": "+1.000", "STATE": "activated", "STALE": "False"}.items()
    assert cells("activations.hone.dev").items() >= {"OUTCOME": "applied", "DRIFTED": "False"}.items()
    assert cells("cm", "profile").items() >= {"TARGET": "true", "KEYS": "3"}.items()
    header, *candidates = (line.split() for line in hone("get", "candidates").out.splitlines())
    assert (header[-1], [row[-1].isdigit() for row in candidates]) == ("TASKS", [True] * 5)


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


def test_a_proposal_fits_one_screen_and_says_what_a_reviewer_needs(hone, first):
    shown = hone("show", first)
    assert len(shown.out.splitlines()) <= 36 and max(map(len, shown.out.splitlines())) <= 100
    for part in (
        "prompt.md (prompt, changed: +1 -2 lines)",
        "knowledge.md: +Added.",
        "prompt.md: +Shout.",
        "Better by 100.0 points: from 0.0% to 100.0%, on 10 held-back tasks.",
        "95% confident that the true gain is between +",
        "0 tasks got worse, and 10 got better.",
        "Tokens, cost: not measured.",
        "no isolation",
    ):
        assert part in shown.prose
    assert "\n+Shout.\n" in hone("show", first, "--diff").out
    assert "-Repeat it, é 😀 \r\n" in hone.json("show", "first", "--diff")["diff"]


def test_a_run_shows_its_proposal_and_the_way_to_its_search(hone, first):
    search = hone.paste(hone("show", "first").command("run/first"))
    assert " of 500 executions" in search.prose
    assert search.prose.index(": proposed. +100.0") < search.prose.index(": stopped. At the validation gate")
    assert "Failures 3 exit" in search.prose and ESCAPE not in search.out


def test_candidates_activations_and_targets_are_shown_too(hone, first):
    candidate = hone.json("get", "proposal", first)["spec"]["sealed"]["candidate"]
    assert "holdout passed." in hone("show", candidate).prose
    assert "prompt prompt.md, 22 bytes" in hone("show", "profile").prose
    hone("review", first, "approve")
    assert f"Profile From {BASE.digest[7:19]} to " in hone("show", f"activation/{first}").prose


@pytest.mark.parametrize(
    "command", ["Run: hone show " + "long-name " * 20 + "-n a", "x " * 45 + "`hone get runs -n a` lists"]
)
def test_a_command_is_never_wrapped(command):
    whole = command.removeprefix("Run: ") if "`" not in command else "`hone get runs -n a`"
    assert whole in wrapped(command, "Label", 7)


def test_a_run_does_not_ask_for_a_review_that_has_been_given(hone, first):
    hone("review", first, "approve")
    shown = hone("show", "run/first")
    assert "To review" not in shown.out
    assert f"Proposal {first}: activated" in hone.paste(shown.command("show")).out


def test_a_candidate_that_only_lost_to_another_says_so(hone):
    changes = [{"set": {"prompt.md": text}} for text in ("Shout.", "Shout now.")]
    listed = [{"type": "authored", "name": f"g{n}", "authored": each} for n, each in enumerate(changes)]
    hone.apply(target(), run("tie", generators=listed))
    assert "ranked higher on validation." in hone("show", "run/tie").prose


@pytest.mark.parametrize("more", [{}, {"CLAUDE.md": "Added."}])
def test_the_changed_part_of_a_long_line_is_what_is_shown(hone, more):
    start = "Be brief - and kind. " * 9
    hone.apply(
        target(Profile({"prompt.md": f"{start}Mumble.\n"})),
        run("long", {"set": {"prompt.md": f"{start}Shout.\n"} | more}),
    )
    shown = hone("show", "long").out
    assert re.search(r"-….* kind\. Mumble\.\n.*\+….* kind\. Shout\.\n *… cut", shown)


def test_a_read_only_run_says_why_it_has_no_receipts(hone):
    hone.apply(target(), run("look", readOnly=True, evidence={"feedback": True}))
    assert "is read-only" in hone.refused("get", "receipts", "look")


def test_git_ignores_a_folder_of_state_but_only_one_that_hone_made(hone):
    hone.apply(target())
    assert Path("my state/.gitignore").read_text() == "*\n"
    hone.bare("--local", ".", "get", "runs")
    assert not Path(".gitignore").exists()
