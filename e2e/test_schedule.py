"""Schedules: the API server's rules for them, an edit that makes one run, and feedback that becomes a Proposal."""

import json

import pytest

from e2e import objects
from e2e.cluster import holds, message

AUTHOR = "hone.dev/author"


def schedule(name, run=None, author=None, **spec):
    template = {"spec": (run or objects.run(name))["spec"]}
    obj = objects.resource("ImprovementSchedule", name, {"template": template} | spec)
    obj["metadata"]["annotations"] = {AUTHOR: author} if author else {}
    return obj


def refusal(done):
    assert done.returncode != 0, done.stdout
    return done.stderr


def stands(space, name, reason, number):
    def reached(obj):
        return (obj["status"].get("reasonCode"), obj["status"].get("lastRun", {}).get("number")) == (reason, number)

    return space.until(f"schedule/{name}", reached)


def runs(space, name):
    return space.get("runs", "-l", f"hone.dev/schedule={name}")["items"]


@pytest.fixture(scope="module")
def ticking(spaces, tmp_path_factory):
    """A schedule with corrections to learn from. It starts first, so that the other tests fill its minutes."""
    space, file = spaces(), tmp_path_factory.mktemp("schedule") / "schedule.json"
    space.apply(objects.target())
    file.with_name("tasks.csv").write_text("input,expected\n12,12\n")
    run = objects.run()
    run["spec"]["tasks"] = {"sources": [{"file": "tasks.csv"}, {"feedback": True, "representative": True}]}
    file.write_text(json.dumps(schedule("learn", run, schedule="* * * * *", timeZone="Asia/Kolkata")))
    texts = ["lost card", "new address", "late refund", "wrong size", "no receipt", "gift wrap", "cancel it", "say hi"]
    for text in texts:
        space.hone("feedback", "add", "profile", "--input", text, "--corrected", text.upper())
    space.hone("apply", "-f", file)
    return space


def test_the_api_server_refuses_what_could_never_run(ticking):
    plain = {"spec": objects.run()["spec"]}
    for spec, words in (
        ({"schedule": "TZ=UTC 0 3 * * *"}, "Set timeZone"),
        ({"schedule": "@every 1h"}, "five fields"),
        ({"timeZone": "UTC"}, "need schedule"),
        ({"budget": {"period": "24h", "executions": 4999}}, "one run's worst case"),
        ({"budget": {"period": "24h", "usd": "5"}}, "needs template.spec.budget.usd"),
        ({"template": plain | {"metadata": {"annotations": {AUTHOR: "someone"}}}}, "Hone's to set"),
        ({"template": {"spec": plain["spec"] | {"suspend": True}}}, "on the schedule instead"),
        ({"template": {"spec": {"generators": []}}}, "agent is required"),
    ):
        assert words in refusal(ticking.apply(schedule("bad", **spec), check=False))
    assert "at most 31 characters" in refusal(ticking.apply(schedule("x" * 32), check=False))
    ticking.apply(schedule("typo", schedule="0 25 * * *"))
    assert "bad hour" in message(ticking.until("schedule/typo", lambda obj: holds(obj, "Stalled")))


def test_each_edit_makes_one_run_in_the_name_of_its_editor(space):
    for user in ("ada", "bob"):
        space.grant(user, "hone-author")
    evaluation = objects.run(generators=[], tasks=objects.rows(2, 0))
    assert f'{AUTHOR}: "ada"' in refusal(space.apply(schedule("edits", evaluation, "bob"), user="ada", check=False))
    space.apply(objects.target())
    space.apply(schedule("edits", evaluation, "ada", successfulRunsHistoryLimit=0), user="ada")
    first = stands(space, "edits", "Finished", 1)
    name = first["status"]["lastRun"]["name"]
    assert holds(first, "Ready") and first["status"]["evaluation"]["verdict"] == "reference"

    def refused(what, change):
        return refusal(space.patch(what, change, "bob", check=False))

    signed = {"metadata": {"annotations": {AUTHOR: "bob"}}}
    edit = {"spec": {"template": {"spec": {"budget": {"executions": 50}}}}}
    assert f'{AUTHOR}: "bob"' in refused("schedule/edits", edit)
    assert "edit of its template" in refused("schedule/edits", signed)
    assert "schedule's template" in refused(f"run/{name}", {"spec": {"budget": {"executions": 9000}}})
    assert "tie a run" in refused(f"run/{name}", {"metadata": {"labels": {"hone.dev/schedule": None}}})
    assert "tie a run" in refused(f"run/{name}", {"metadata": {"annotations": {"hone.dev/started": "{}"}}})
    forged = objects.run("forged")
    forged["metadata"]["labels"] = {"hone.dev/schedule": "edits"}
    assert "Only the operator" in refusal(space.apply(forged, user="bob", check=False))

    space.patch("schedule/edits", {"spec": {"successfulRunsHistoryLimit": 1}}, "bob")
    seen = space.until("schedule/edits", lambda obj: obj["status"]["observedGeneration"] == 2)
    assert seen["status"]["lastRun"]["number"] == 1
    space.patch("schedule/edits", edit | signed, "bob")
    second = stands(space, "edits", "Finished", 2)["status"]
    assert second["evaluation"]["delta"] == 0
    made = {run["metadata"]["annotations"][AUTHOR]: run["spec"]["budget"] for run in runs(space, "edits")}
    assert made == {"ada": {"executions": 5000}, "bob": {"executions": 50}}

    space.patch("schedule/edits", {"spec": {"successfulRunsHistoryLimit": 0}}, "bob")
    space.kubectl("wait", "--for=delete", f"run/{second['lastRun']['name']}", "--timeout=60s")
    assert [run["metadata"]["name"] for run in runs(space, "edits")] == [name]


def test_corrected_feedback_becomes_a_proposal_and_the_next_tick_does_nothing(ticking):
    skipped = stands(ticking, "learn", "AwaitingReview", 1)
    (run,) = runs(ticking, "learn")
    proposal = ticking.get(f"proposal/{run['status']['proposal']}")
    assert holds(skipped, "Ready") and skipped["status"]["lastSkip"]["time"] > skipped["status"]["lastScheduleTime"]
    assert proposal["spec"]["sealed"]["evidence"]["holdout"]["tasks"] == 9
    assert proposal["metadata"]["annotations"][AUTHOR] == skipped["metadata"]["annotations"][AUTHOR]
    events = ticking.get("events", "--field-selector", "involvedObject.name=learn")["items"]
    assert "RunStarted" in {each["reason"] for each in events}
    assert proposal["metadata"]["name"] in ticking.hone("show", "learn").stdout
    ticking.hone("delete", "schedule", "learn")
