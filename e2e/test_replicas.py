"""Moving to PostgreSQL and running replicas on it, with the commands of docs/guides/replicas.md."""

import json
import os

import pytest

from e2e import objects, postgres
from e2e.cluster import OPERATOR, execute, install
from e2e.test_store import in_the_pod, upgrade

pytestmark = pytest.mark.alone


@pytest.fixture
def database(tmp_path):
    with postgres.serving(tmp_path, os.environ["HONE_CLUSTER_HOST"]) as server:
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"}}
        OPERATOR.apply(secret | {"stringData": {"url": server.url}})
        try:
            yield server
        finally:
            install()
            OPERATOR.kubectl("delete", "secret/database")


def pods():
    return [each for each in OPERATOR.get("pods")["items"] if not each["metadata"].get("deletionTimestamp")]


def test_a_store_moves_with_a_run_in_flight_and_reverts_outlast_the_database(space, database, tmp_path):
    tasks = tmp_path / "tasks.jsonl"
    tasks.write_text("\n".join(map(json.dumps, objects.rows(of="later"))))
    slow = objects.run("slow", on="other", behaviour="import time; time.sleep(0.2)", tasks=objects.rows(40, of="slow"))
    space.apply(objects.target(), objects.target("other"), slow)
    (name,) = space.proposals(objects.run())
    space.patch("run/slow", {"spec": {"suspend": True}})
    before = space.until("run/slow", lambda run: run["status"]["observedGeneration"] == 2)["status"]
    backup = in_the_pod("backup", "-").stdout

    upgrade("database.urlSecret.name=database,maintenance=true")
    restored = in_the_pod("restore", "-", "--resume", given=backup)
    assert restored.returncode == 0, restored.stderr
    upgrade("maintenance=false,replicas=2")
    assert OPERATOR.get("deployment/hone")["spec"]["strategy"]["type"] == "RollingUpdate"
    assert OPERATOR.get("pvc/hone")["status"]["phase"] == "Bound"
    assert b"maintenance=true" in in_the_pod("restore", "-", given=backup).stderr

    space.patch("run/slow", {"spec": {"suspend": False}})
    digest = json.loads(space.hone("upload", tasks, "-o", "json").stdout)["digest"]
    later = objects.run("later", on="other")
    later["spec"]["tasks"] = {"sources": [{"artifact": digest}]}
    space.hone("verify", *space.proposals(later))
    status = space.outcome("run/slow")["status"]
    assert (status["outcome"], status["manifest"]) == ("proposed", before["manifest"])
    # Whichever replica is asked, the owner records the opening.
    for _ in range(3):
        assert len(space.receipts("slow", "--open")) == status["spend"]["executions"]
    space.until("run/slow", lambda run: run["status"].get("openings") == 3)
    space.review(name)
    assert space.outcome(f"activation/{name}")["status"]["outcome"] == "applied"

    database.stop(crash=True)
    leader = OPERATOR.get("lease/hone")["spec"]["holderIdentity"]
    logs = "".join(OPERATOR.kubectl("logs", each["metadata"]["name"]).stdout for each in pods())
    OPERATOR.kubectl("delete", "pod", leader, "--wait=false")
    OPERATOR.until("lease/hone", lambda lease: lease["spec"]["holderIdentity"] not in (leader, ""))
    space.hone("revert", "configmap/profile")
    assert space.get("configmap/profile")["data"] == objects.target()["data"]
    OPERATOR.until("deployment/hone", lambda deployment: not deployment["status"].get("readyReplicas"))
    database.start()
    execute("kubectl", "-n", OPERATOR.name, "wait", "deployment/hone", "--for=jsonpath={.status.readyReplicas}=2")
    space.hone("verify", name)
    logs += "".join(OPERATOR.kubectl("logs", each["metadata"]["name"]).stdout for each in pods())
    assert "Traceback" not in logs and postgres.PASSWORD not in logs, logs
