import json

import pytest

from e2e import objects
from e2e.cluster import ROOT, bare_only, message
from e2e.form import MEASUREMENT
from e2e.launcher.places import AUDIT_LOG

TRACES = ROOT.parent / "shared/data/traces"
REFUSED = [
    {"type": "response_item", "payload": {"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"}},
    {
        "type": "response_item",
        "payload": {"type": "function_call_output", "call_id": "c", "output": "approval policy is Never"},
    },
]


@pytest.mark.skipif(not TRACES.is_dir(), reason="the recorded traces are not beside the repository")
def test_real_traces_and_feedback_choose_the_generators_and_stand_in_the_proposal(space, tmp_path):
    space.hone("init", tmp_path)
    space.kubectl("apply", "-f", tmp_path / "profile.yaml")
    wrong = ["--input", "Do you have an office in Lisbon?", "--answer", "data", "--corrected", "sales", "--down"]
    space.hone("feedback", "add", "router-profile", "--id", "lisbon", *wrong)
    space.hone("feedback", "add", "router-profile", "--private", "--down", "-m", "It crashed, between us.")
    space.hone("feedback", "add", "router-profile", "--input", "demo request", "--up")
    with (tmp_path / "run.yaml").open("a") as run:
        run.write(f"  evidence: {json.dumps({'sources': [{'file': str(TRACES)}], 'feedback': True})}\n")
        run.write(f"  measurement: {json.dumps(MEASUREMENT)}\n")
    space.hone("apply", "-f", tmp_path / "run.yaml", "--expect", "proposed")

    status = space.get("run/router")["status"]
    assert (status["coverage"], status["evidence"]["feedback"]) == ("degraded", 2)
    assert status["evidence"]["modelCalls"] == 83 + 12 + 13 + 15 + 36 + 9 + 5 + 4
    assert [(each["rule"], each.get("surface")) for each in status["findings"]] == [
        ("permission", "profile"),
        ("corrected-answers", "memory"),
        ("provider-error", None),
    ]
    generators = {each["name"]: each for each in status["generators"]}
    assert generators["examples"]["reason"].startswith("A finding points to memory")
    assert (generators["examples"]["state"], generators["gepa"]["state"]) == ("selected", "skipped")
    assert "It needs a model" in generators["gepa"]["reason"]
    sealed = space.get(f"proposal/{status['proposal']}")["spec"]["sealed"]
    assert sealed["findings"] == status["findings"]
    assert sealed["findings"][1]["evidence"] == ["feedback/lisbon"]
    assert "People corrected its answers" in space.hone("show", "router").stdout


@bare_only
def test_a_read_only_run_writes_nothing_but_its_status_and_events(space):
    space.apply(objects.target())
    spec = objects.run()["spec"] | {"readOnly": True, "evidence": {"sources": [{"inline": REFUSED}], "feedback": True}}
    least = {"readOnly": True, "evidence": {"sources": [{"inline": REFUSED}]}}
    space.apply(objects.resource("ImprovementRun", "whole", spec), objects.resource("ImprovementRun", "least", least))
    for name in ("whole", "least"):
        ended = space.outcome(f"run/{name}")
        assert ended["status"]["outcome"] == "observed", message(ended)
        assert ended["status"]["findings"][0]["rule"] == "permission"
        assert ended["status"]["spend"]["duration"] != "0s"
        space.until("events", lambda event, name=name: event["involvedObject"]["name"] == name)

    def writes():
        entries = (json.loads(line)["objectRef"] for line in AUDIT_LOG.read_text().split("\n")[:-1])
        return {(each["resource"], each.get("subresource")) for each in entries if each.get("namespace") == space.name}

    assert writes() == {("improvementruns", "status"), ("events", None)}
    # The log would have shown more.
    space.proposals(objects.run())
    assert {("jobs", None), ("proposals", None)} < writes()


@pytest.mark.parametrize(
    ("spec", "refusal"),
    [
        ({"readOnly": True}, "readOnly needs evidence"),
        ({"readOnly": True, "evidence": {"feedback": True}}, "evidence.feedback needs target"),
        ({"evidence": {"sources": [{"inline": REFUSED}]}}, "budget is required, unless readOnly"),
    ],
)
def test_the_api_server_holds_a_run_to_what_it_needs(space, spec, refusal):
    assert refusal in space.apply(objects.resource("ImprovementRun", "run", spec), check=False).stderr
