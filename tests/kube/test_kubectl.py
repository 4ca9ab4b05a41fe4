"""The kubectl commands that follow a message. The journeys paste them into a shell."""

import json
import shlex

import pytest

from hone.api import names
from hone.api.base import MESSAGE_LENGTH
from hone.kube import kubectl

REVERT = "hone revert it -n team"


def resource(kind, message, *commands, **status):
    conditions = [{"type": "Ready", "status": "True", "message": message}]
    return {
        "kind": kind,
        "metadata": {"name": "it", "namespace": "team"},
        "spec": {"proposal": "change", "digest": "sha256:0"},
        "status": {"conditions": conditions, "commands": list(commands)} | status,
    }


def ready(obj):
    return obj["status"]["conditions"][0]["message"]


def commands(message):
    return message.partition("\nWith kubectl:\n")[2].splitlines()


@pytest.mark.parametrize(
    ("command", "spec"),
    [
        (REVERT, {"revert": "it"}),
        ("hone revert later -n team", {"revert": "later"}),
        ("hone abort it -n team", {"revert": "it"}),
        ("hone promote it -n team", {"proposal": "change", "promote": True}),
    ],
)
def test_reverting_aborting_and_promoting_each_create_an_activation(command, spec):
    obj = resource(names.ACTIVATION, f"To do it: {command}", command)
    (line,) = commands(ready(kubectl.added(obj)))
    _, manifest, *rest = shlex.split(line)
    assert (json.loads(manifest)["spec"], " ".join(rest)) == (spec, "| kubectl create -n team -f -")
    assert kubectl.removed(kubectl.added(obj)) == obj


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("hone resume it -n team", "kubectl patch improvementrun it -n team "),
        ("hone show change", "kubectl describe proposal/change -n team"),
        ("hone show run/first -n team", "kubectl describe run/first -n team"),
        ("hone delete run first -n team", "kubectl delete improvementrun first -n team"),
        ("hone get activations", "kubectl get activations -n team"),
    ],
)
def test_each_other_step_has_its_command(command, start):
    (line,) = commands(ready(kubectl.added(resource(names.RUN, f"Then: {command}", command))))
    assert line.startswith(start)


def test_a_live_verdict_gives_the_revert_that_it_suggests():
    obj = resource(names.ACTIVATION, "Written.", live={"message": f"It regressed. To undo it: {REVERT}"})
    added = kubectl.added(obj)
    assert (ready(added), len(commands(added["status"]["live"]["message"]))) == ("Written.", 1)
    assert kubectl.removed(added) == obj


@pytest.mark.parametrize(("stale", "verbs"), [("False", ["get", "patch"]), ("True", ["get"])])
def test_a_proposal_is_read_and_then_approved_unless_it_is_stale(stale, verbs):
    obj = resource(names.PROPOSAL, "To review it: hone show it", "hone show it")
    obj["status"]["conditions"].append({"type": "Stale", "status": stale, "message": ""})
    assert [line.split()[1] for line in commands(ready(kubectl.added(obj)))] == verbs


@pytest.mark.parametrize("output", ["hone delete run other -n team", "boom\nWith kubectl:\nrm -r /"])
def test_an_agents_output_gets_no_command_and_stays_as_it_is(output):
    obj = resource(names.RUN, f"The agent printed: {output}")
    assert "kubectl delete" not in ready(kubectl.added(obj))
    assert kubectl.removed(kubectl.added(obj)) == obj


def test_a_full_message_gives_up_its_middle_and_never_a_command():
    full = f"Cause. {'x' * MESSAGE_LENGTH}"[: MESSAGE_LENGTH - len(REVERT)] + REVERT
    message = ready(kubectl.added(resource(names.ACTIVATION, full, REVERT)))
    assert len(message) <= MESSAGE_LENGTH and message.startswith("Cause.") and REVERT in message
    assert commands(message) == commands(ready(kubectl.added(resource(names.ACTIVATION, REVERT, REVERT))))
