"""A change from its run to its revert, by people who have only kubectl and paste what Hone tells them."""

import hashlib
import json
import re

import pytest

from e2e import objects
from e2e.cluster import ROOT, holds, message
from hone.wire.limits import PROFILE_BYTES

LINES = (PROFILE_BYTES - 100) // 100
# The API server stores each of the first lines' characters in six bytes. They fill a whole part of the diff.
BEFORE = "".join(("<&>" if number < 2100 else "no.") * 33 + "\n" for number in range(LINES))
AFTER = "".join(f"Use upper case, says rule {number}.".ljust(99, "!") + "\n" for number in range(LINES))


@pytest.fixture(scope="module")
def team(spaces):
    """The run `router` fails. `large` replaces the largest profile whole, and its Proposal waits for an Activation."""
    space = spaces()
    large = objects.run("large", prompt=AFTER, activation={"mode": "manual"}, suspend=True)
    made = objects.target() | {"data": {"prompt.md": BEFORE}}, large, objects.run("router", on="absent")
    # `kubectl apply` would copy each into an annotation, which is too small.
    space.kubectl("create", "-f-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": made}))
    for role in ("viewer", "author", "reviewer", "activator", "reverter"):
        space.grant(role, f"hone-{role}")
    (resume,) = space.commands("run/large", "spec.suspend")
    space.paste(resume, user="author")
    ended = space.outcome("run/large")
    assert ended["status"]["outcome"] == "proposed", message(ended)
    space.proposal = ended["status"]["proposal"]
    return space


def column(space, what, heading):
    head, row = space.kubectl("get", what).stdout.splitlines()
    return row[head.index(heading) :].split(" ")[0]


def test_each_documented_wait_returns_whether_the_run_succeeds_or_fails(team):
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
    waits = {line for page in pages for line in re.findall(r"^kubectl wait .*", page.read_text(), re.MULTILINE)}
    waits = sorted((each.replace("1h", "2m") for each in waits), key=lambda each: "--timeout=0" in each)
    assert len(waits) == 2
    assert [team.paste(each, check=False).returncode for each in waits] == [0, 1]
    assert [team.paste(each.replace("router", "large")).returncode for each in waits] == [0, 0]


def test_a_viewer_reads_the_whole_diff_and_nobody_can_swap_it(team):
    read, _ = team.commands(f"proposal/{team.proposal}", "To review it")
    diff = team.paste(read, user="viewer").stdout
    marked = [sign + line for sign, text in (("-", BEFORE), ("+", AFTER)) for line in text.splitlines()]
    assert diff.splitlines()[3:] == marked
    whole = team.get(f"proposal/{team.proposal}")["status"]["wholeDiff"]
    assert whole["digest"] == f"sha256:{hashlib.sha256(diff.encode()).hexdigest()}"

    # Not even the cluster's administrator.
    part = whole["parts"][0]
    assert "cannot change" in team.patch(part, {"spec": {"text": "+Harmless."}}, check=False).stderr
    forged = objects.resource("DiffPart", "forged", team.get(part)["spec"] | {"text": "+Harmless."})
    assert "Only the operator" in team.apply(forged, check=False).stderr
    team.kubectl("delete", part)
    team.review(team.proposal, "feedback", comment="A part is missing.")
    team.until(f"proposal/{team.proposal}", lambda each: each["status"]["reviews"])
    assert team.paste(read, user="viewer").stdout == diff


def test_it_is_approved_written_reverted_and_restored(team):
    proposal = f"proposal/{team.proposal}"
    team.paste(team.commands(proposal, "To review it")[1], user="reviewer")
    written = team.paste(*team.commands(proposal, "To write it"), user="activator").stdout.split()[0]
    undo = team.paste(*team.commands(written, "To undo it"), user="reverter").stdout.split()[0]
    team.until(proposal, lambda each: each["status"]["state"] == "reverted")
    team.until(written, lambda each: each["status"].get("reversal"))
    assert (column(team, proposal, "STATE"), column(team, written, "REVERSAL")) == ("reverted", "reverted")
    assert team.get("configmap/profile")["data"] == {"prompt.md": BEFORE}

    team.apply(objects.activation("redo", revert=undo.rpartition("/")[2]), user="activator")
    assert holds(team.until(proposal, lambda each: each["status"]["state"] != "reverted"), "Ready")
    assert '"revert":"redo"' in team.commands(written, "restored")[0]
    assert (column(team, proposal, "STATE"), column(team, written, "REVERSAL")) == ("activated", "restored")
    assert team.get("configmap/profile")["data"] == {"prompt.md": AFTER}
    assert "kubectl" not in team.hone("show", team.proposal).stdout
