"""Schedules with --local, where `hone apply` is the timer."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from hone.api import names
from hone.engine.schedules import children
from hone.ports.clock import Clock
from tests import proposals
from tests.cli.conftest import Shell

WORDS = ["lost card", "new address", "late refund", "wrong size", "no receipt", "gift wrap", "cancel it", "say hi"]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tasks.csv").write_text("input,expected\n12,12\n")
    Path("prompt.md").write_text("Shout.\n")
    made, made.hours = Shell(), 0
    start = datetime(2030, 1, 1, tzinfo=UTC)
    monkeypatch.setattr(Clock, "now", lambda self: start + timedelta(hours=made.hours))
    made.apply(proposals.target())
    return made


def schedule(run=None, **spec):
    given = {"tasks": {"sources": [{"file": "tasks.csv"}, {"feedback": True, "representative": True}]}} | (run or {})
    template = {"spec": proposals.run("run", {"set": {"prompt.md": {"file": "prompt.md"}}})["spec"] | given}
    metadata = {"name": "learn"}
    return {
        "apiVersion": names.API_VERSION,
        "kind": names.SCHEDULE,
        "metadata": metadata,
        "spec": spec | {"template": template},
    }


def test_new_corrections_become_a_proposal_and_the_next_tick_does_nothing(shell):
    hourly = schedule(schedule="@hourly", budget={"period": "24h", "executions": 600})
    assert "Apply the schedule again" in shell.apply(hourly).prose
    shell.hours = 1
    assert "needs-measurement" in shell.apply(hourly).out
    shell.hours = 2
    assert "learn: Unchanged" in shell.apply(hourly).out
    shell.hours = 3
    for text in WORDS:
        shell("feedback", "add", "profile", "--input", text, "--corrected", text.upper())
    shell.apply(proposals.target())
    assert len(shell.names("runs")) == 1
    assert "9" in shell.apply(hourly, flags=["--dry-run"]).out
    shell.apply(hourly, flags=["--expect", "proposed"])
    shell.hours = 4
    waiting = shell.apply(hourly)
    (proposal,) = shell.names("proposals")
    assert "AwaitingReview" in waiting.out and proposal in shell.paste(waiting.command("show")).out
    assert "18 of 600 executions, in the last 24h" in shell("show", "learn").prose
    assert "AwaitingReview" in shell("get", "schedules").out and "learn" in shell("doctor").out

    shell("store", "backup", "hone.zip")
    shell("delete", "schedule", "learn")
    assert [shell.names(kind) for kind in ("schedules", "runs", "candidates", "proposals")] == [[]] * 4
    assert "It holds 0 runs" in shell("doctor").out
    shell("store", "restore", "hone.zip")
    shell.hours = 5
    assert "AwaitingReview" in shell.apply(hourly).out
    shell("verify", proposal)


def test_an_edited_file_makes_one_run_and_a_worse_agent_fails_the_command(shell):
    rows = "".join(f"{number},{number}\n" for number in range(12))
    Path("tasks.csv").write_text(f"input,expected\n{rows}")
    model = Path("model").absolute()
    model.write_text("cat")
    watch = schedule({"generators": [], "agent": {"command": ["sh", str(model)]}})
    assert "is the reference" in shell.apply(watch).prose
    model.write_text("echo no")
    shell.apply(watch)
    assert len(shell.names("runs")) == 1
    Path("tasks.csv").write_text(f"input,expected\n{rows}12,12\n")
    assert "learn: the agent has got worse" in shell.apply(watch, status=1).out
    assert "-100.0 points on 12 tasks" in shell("doctor").prose


def test_a_run_that_outlasts_the_next_tick_does_not_keep_the_command_going(shell, monkeypatch):
    hourly = schedule({"generators": []}, schedule="@hourly")
    shell.apply(hourly)
    shell.hours, build = 1, children.build

    def slowly(*arguments):
        shell.hours = min(shell.hours + 1, 3)
        return build(*arguments)

    monkeypatch.setattr(children, "build", slowly)
    shell.apply(hourly)
    assert len(shell.names("runs")) == 1


def test_a_template_is_checked_before_anything_is_written(shell):
    def refused(obj):
        return shell.refused("apply", "-f", "-", stdin=yaml.safe_dump(obj).replace("'007'", "007"))

    assert 'ImprovementSchedule "learn": ConfigMap "gone"' in refused(
        schedule({"target": {"configMapRef": {"name": "gone"}}})
    )
    assert "Put it in quotes" in refused(schedule({"tasks": {"sources": [{"inline": [{"input": "007"}]}]}}))
    assert "spec.template" in refused(schedule() | {"spec": {"template": "text"}})
    assert shell.names("schedules") == []
