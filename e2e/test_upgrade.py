"""The last release, with its own chart and image, is upgraded while it has work in hand."""

import contextlib
import io
import json
import os
import socket
import sqlite3
import zipfile

import pytest

from e2e import objects, released
from e2e.chart import CHART, helm
from e2e.cluster import OPERATOR, bare_only, execute, install, message
from e2e.form import LONG
from e2e.test_store import in_the_pod

pytestmark = [pytest.mark.alone, bare_only, pytest.mark.skipif(not LONG, reason="the long form builds the old image")]

# On one task, the changed agent calls the test and waits until that hangs up.
HANGS = """
import contextlib, socket
if text.endswith("task {}") and "upper" in prompt:
    with contextlib.suppress(OSError):
        socket.create_connection({}).recv(1)
"""
# Task 9 is for the search, and task 7 is held back.
IN_FLIGHT = {"searching": 9, "measuring": 7}


def remove_hone():
    helm("uninstall", "hone", "--wait")
    definitions = [each for each in execute("kubectl", "get", "crds", "-o=name").stdout.split() if ".hone.dev" in each]
    execute("kubectl", "delete", *definitions)
    kept = "validatingadmissionpolicybindings,validatingadmissionpolicies,persistentvolumeclaims"
    OPERATOR.kubectl("delete", kept, "--selector=app.kubernetes.io/name=hone")


@pytest.fixture
def last_release(tmp_path):
    source = released.unpack(tmp_path)
    remove_hone()
    try:
        execute("bash", source / "e2e/install.sh", f"--set=image.tag={released.COMMIT}")
        yield
    finally:
        install()


@contextlib.contextmanager
def in_flight(space):
    """Start runs, and hold each in the middle of a task."""
    with socket.create_server((os.environ["HONE_CLUSTER_HOST"], 0)) as server, contextlib.ExitStack() as calls:
        server.settimeout(120)
        for name, task in IN_FLIGHT.items():
            behaviour = HANGS.format(task, server.getsockname())
            space.apply(objects.run(name, on=name, behaviour=behaviour, agent={"timeout": "10m"}))
        for _ in IN_FLIGHT:
            calls.enter_context(server.accept()[0])
        yield


def results(receipts):
    fields = ("phase", "profile", "task", "repeat", "attempt", "score", "latencyMs")
    return {tuple(each[field] for field in fields) for each in receipts if each.get("score") is not None}


def backed_up(runs, folder):
    """Each run's results, from the backup that a user takes before an upgrade."""
    backup = zipfile.ZipFile(io.BytesIO(in_the_pod("backup", "-").stdout))
    query = "SELECT body FROM receipts JOIN runs ON runs.id = run WHERE name = ?"
    with contextlib.closing(sqlite3.connect(backup.extract("store.db", folder))) as store:
        return {name: results(json.loads(body) for (body,) in store.execute(query, [name])) for name in runs}


# With TLS, the sandboxes in flight are replaced. Without it, the old drivers go on with the new gateway.
@pytest.mark.parametrize("tls", [True, False])
def test_an_upgrade_from_the_last_release_loses_nothing(space, last_release, tmp_path, tls):
    space.apply(*map(objects.target, ("written", "open", *IN_FLIGHT)))
    written, still_open = space.proposals(objects.run("written", on="written"), objects.run("open", on="open"))
    space.review(written)
    assert space.outcome(f"activation/{written}")["status"]["outcome"] == "applied"
    runs, switch = ("written", "open", *IN_FLIGHT), [] if tls else ["--set=tls.enabled=false"]

    with in_flight(space):
        before = backed_up(runs, tmp_path)
        assert all(before.values())
        helm("upgrade", "hone", CHART, "--reuse-values", "--set=image.tag=dev", *switch, "--wait")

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
