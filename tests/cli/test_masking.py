import json
from pathlib import Path

import pytest

from hone.api.masking import MASK
from tests import keys
from tests.cli.conftest import FOLDER
from tests.keys import KEY, RUN, SAMPLE, TARGET, leaks


@pytest.fixture
def proposal(tmp_path_factory, hone):
    return keys.copy(tmp_path_factory, Path(FOLDER))


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_command_shows_a_key(hone, proposal, form):
    kinds = ("runs", "candidates", "proposals", "activations")
    commands = [
        *(["get", kind] for kind in kinds),
        *(["show", f"{kind}/{name}"] for kind in (*kinds, "configmaps") for name in hone.names(kind)),
        ["show", RUN],
        ["show", proposal, "--diff"],
        ["get", "receipts", RUN],
        ["verify", proposal],
        ["live"],
        *(["feedback", "list", TARGET, *flags] for flags in ([], ["--all"], ["--private"])),
        ["feedback", "add", TARGET, "-m", KEY],
        ["yardstick", "history", TARGET],
        ["observe", "--target", TARGET],
        *(["export", proposal, "--format", each] for each in ("markdown", "html", "csv")),
        ["report", RUN, "-f", "report.md"],
        ["revert", f"configmap/{TARGET}"],
    ]
    for words in commands:
        ran = hone(*words, "-o", form)
        assert not leaks(ran.out + ran.err), words
        assert form == "text" or json.loads(ran.out)
    assert not leaks(Path("report.md").read_text())


def test_no_refusal_repeats_a_key(hone, proposal):
    goal = ["--measure", "tickets,lower,production", "--next", "a", "--bound", "b", "--goal", KEY]
    for words in (["show", "." * 40 + " " + KEY], ["get", KEY], ["yardstick", "record", TARGET, *goal]):
        ran = hone(*words, "-o", "json", status=2)
        assert not leaks(ran.out + ran.err), words


def test_a_name_that_starts_like_a_key_is_shown(hone, proposal):
    assert hone.names("proposals") == [proposal]
    assert proposal in hone("show", RUN).out


def test_a_reviewer_sees_that_a_line_adds_a_secret(hone, proposal):
    for words in (["show", proposal], ["show", proposal, "--diff"], ["export", proposal, "--format", "markdown"]):
        assert f"+Mended with {MASK}" in hone(*words).out


def test_what_must_be_exact_is_not_masked(hone, proposal):
    written = f"Use {KEY}\nMended with {SAMPLE}\n"
    hone("profile", "export", TARGET, "out")
    assert Path("out/prompt.md").read_text() == hone.profile().data["prompt.md"] == written
    hone("export", proposal, "-f", "bundle.zip")
    assert hone.json("verify", "bundle.zip")["digest"] == hone.json("get", "proposal", proposal)["spec"]["digest"]
    hone("store", "backup", "backup.zip")
    hone("store", "restore", "backup.zip", "--dry-run")


def test_a_patch_is_exact(hone, proposal):
    assert KEY in hone("export", proposal, "--patch").out
    assert KEY in hone.json("export", proposal, "--patch")["data"]["prompt.md"]
