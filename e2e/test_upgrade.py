"""The last release, with its own chart, image and command, is upgraded while it has work in hand."""

import json
import os
import sys

import pytest

from e2e import objects, released
from e2e.chart import CHART, helm
from e2e.cluster import OPERATOR, execute, install, message
from e2e.form import LONG

pytestmark = [pytest.mark.alone, pytest.mark.skipif(not LONG, reason="only the long form builds the last release")]

# Tasks 0 to 7 are held back, and 8 and 9 are for the search.
HANGS = """
import time
while text.endswith("task {}") and "upper" in prompt and not os.path.exists("/tmp/go"):
    open("/tmp/hanging", "w").close()
    time.sleep(0.1)
"""
IN_FLIGHT = {"searching": ("search", 9), "measuring": ("candidate", 7)}


def remove_hone():
    helm("uninstall", "hone", "--wait")
    definitions = [each for each in execute("kubectl", "get", "crds", "-o=name").stdout.split() if ".hone.dev" in each]
    execute("kubectl", "delete", *definitions)
    kept = "validatingadmissionpolicybindings,validatingadmissionpolicies,persistentvolumeclaims"
    OPERATOR.kubectl("delete", kept, "--selector=app.kubernetes.io/name=hone")


@pytest.fixture
def earlier(space, tmp_path):
    """Install the last release on an empty cluster, and give its hone command."""
    source = released.unpack(tmp_path)
    remove_hone()
    try:
        execute("bash", source / "e2e/install.sh", f"--set=image.tag={released.COMMIT}")
        env = os.environ | {"PYTHONPATH": f"{source}/operator:{source}/adapters"}
        command = (sys.executable, "-c", "from hone.cli.main import main; main()", "--namespace", space.name)
        yield lambda *words: execute(*command, *words, env=env).stdout
    finally:
        install()


def in_the_agent(space, run, script, image):
    """Run a script in the pod that hangs, once it is one whose driver has this image."""

    def has_started(pod):
        alive = pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        return alive and pod["spec"]["containers"][0]["image"] == f"localhost/hone:{image}"

    pod = space.until("pods", has_started, f"--selector=hone.dev/run={run},hone.dev/lane={IN_FLIGHT[run][0]}")
    space.kubectl("exec", pod["metadata"]["name"], "--container=agent", "--", "sh", "-c", script)


def results(receipts):
    fields = ("phase", "profile", "task", "repeat", "attempt", "score", "latencyMs")
    return {tuple(each[field] for field in fields) for each in receipts if each.get("score") is not None}


# With TLS, the sandboxes in flight are replaced. Without it, the old drivers go on with the new gateway.
@pytest.mark.parametrize("tls", [True, False])
def test_an_upgrade_from_the_last_release_loses_nothing(space, earlier, tls):
    space.apply(*map(objects.target, ("written", "open", *IN_FLIGHT)))
    written, still_open = space.proposals(objects.run("written", on="written"), objects.run("open", on="open"))
    earlier("review", written, "approve")
    assert space.outcome(f"activation/{written}")["status"]["outcome"] == "applied"
    for name, (_, task) in IN_FLIGHT.items():
        space.apply(objects.run(name, on=name, behaviour=HANGS.format(task), agent={"timeout": "10m"}))
    for name in IN_FLIGHT:
        in_the_agent(space, name, "until [ -e /tmp/hanging ]; do sleep 0.1; done", released.COMMIT)
    runs = ("written", "open", *IN_FLIGHT)
    before = {name: results(json.loads(earlier("get", "receipts", name, "-o=json"))["items"]) for name in runs}
    assert all(before.values())

    switch = [] if tls else ["--set=tls.enabled=false"]
    helm("upgrade", "hone", CHART, "--reuse-values", "--set=image.tag=dev", *switch, "--wait")

    for name in IN_FLIGHT:
        in_the_agent(space, name, "touch /tmp/go", "dev" if tls else released.COMMIT)
    ended = {name: space.outcome(f"run/{name}") for name in runs}
    for name, run in ended.items():
        assert run["status"]["outcome"] == "proposed", message(run)
        after = results(space.receipts(name))
        assert before[name] <= after
        # As many as the run that nothing disturbed, and no task is counted twice.
        assert len(after) == len({each[:4] for each in after}) == len(before["open"])

    for name, run in ended.items():
        space.hone("verify", proposal := run["status"]["proposal"])
        if proposal != written:
            space.review(proposal)
            assert space.outcome(f"activation/{proposal}")["status"]["outcome"] == "applied"
        assert space.get(f"configmap/{name}")["data"] == {"prompt.md": "Use upper case."}
        space.hone("revert", proposal, "--expect", "applied")
        assert space.get(f"configmap/{name}")["data"] == objects.target()["data"]
    assert ended["open"]["status"]["proposal"] == still_open
