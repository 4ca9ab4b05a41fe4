import json
import shlex
from pathlib import Path

import pytest
import yaml

from hone.cli.commands.yardstick import _measure
from tests.runs import config_map, improvement_run, inline, rows
from tests.yardsticks import fields

FLAGS = shlex.split(
    "--goal 'Tickets get solved' --measure 'reopened tickets:lower:production' "
    "--proxy 'exact match: higher: held-back tasks' --next 'Add tasks from reopened tickets' --bound 'two runs'"
)


@pytest.fixture(autouse=True)
def target(hone):
    hone.apply(config_map())


def test_flags_yaml_and_json_say_the_same(hone):
    assert "has no yardstick" in hone("yardstick", "show", "profile").err
    first = hone.json("yardstick", "record", "configmap/profile", *FLAGS)
    Path("decision.json").write_text(json.dumps(fields(), indent="\t"))
    assert "recorded before" in hone("yardstick", "record", "profile", "-f", "decision.json").out
    assert "recorded before" in hone("yardstick", "record", "profile", "-f", "-", stdin=yaml.safe_dump(fields())).out
    hone("yardstick", "record", "profile", "-f", "decision.json", "--bound", "a\x1b[2J day", "--after", first["id"])
    late = hone("yardstick", "record", "profile", *FLAGS, "--decided-at", "2020-01-01T00:00:00Z")
    assert "is newer, and stays current" in late.out
    states = [line.split()[1] for line in hone("yardstick", "history", "profile").out.splitlines()]
    assert states == ["STATE", "superseded", "current", "late"]
    shown = hone("yardstick", "show", "profile").prose
    assert "Measure reopened tickets; lower is better. Scope: production" in shown and r"Bound a\x1b[2J day" in shown
    assert hone.json("yardstick", "show", "profile", first["id"])["current"] is False


def test_bad_input_says_the_way_out(hone):
    assert "Give --measure, --next, --bound" in hone.refused_as(
        "BadOption", "yardstick", "record", "profile", "--goal", "x"
    )
    assert "NAME:higher|lower:SCOPE" in hone.refused("yardstick", "record", "profile", *FLAGS, "--proxy", "x:up:y")
    assert "one decision" in hone.refused_as("InvalidSpec", "yardstick", "record", "profile", "-f", "-", stdin="- 1")
    assert "folder" in hone.refused_as("BadOption", "yardstick", "record", "profile", "-f", ".")
    assert 'no yardstick "x"' in hone.refused_as("NotFound", "yardstick", "show", "profile", "x")
    assert 'Did you mean "profile"' in hone.refused("yardstick", "history", "profil")


def test_a_run_shows_the_cue_with_a_command_that_works(hone):
    hone("yardstick", "record", "profile", *FLAGS)
    hone.apply(improvement_run(agent={"command": ["cat"]}, tasks=inline(rows(holdout=1)), yardstick={"enabled": True}))
    shown = hone("show", "run")
    assert "Yardstick Goal: Tickets get solved. Judge by reopened tickets" in shown.prose
    assert "Bound two runs" in hone.paste(shown.command("yardstick")).prose


def test_a_direction_may_have_capitals():
    assert _measure("--measure", "Reopened: Lower :production")["direction"] == "lower"
