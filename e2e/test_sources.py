"""More tasks than a ConfigMap holds, given with kubectl alone."""

import gzip
import json
import os

import pytest

from e2e import objects, seaweedfs
from e2e.cluster import message
from e2e.test_evidence import REFUSED


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def large(of):
    """Ten short tasks to measure, and over 1 MiB that is only for training."""
    return lines([*objects.rows(of=of), *(objects.row(f"{of} {n} " + "long " * 6000, "train") for n in range(20))])


def secret(name, store, **keys):
    address = {"sourceUrl": f"s3://{seaweedfs.BUCKET}/team/", "AWS_ENDPOINT_URL": store.url}
    metadata = {"name": name, "labels": {"hone.dev/endpoint": "true"}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": address | seaweedfs.READER | keys}


def remote(name, **where):
    return {"sources": [{"remote": {"secretRef": {"name": name}} | where}]}


def run(name, **spec):
    made = objects.run(name)
    return made | {"spec": made["spec"] | spec}


def test_kubectl_alone_gives_tasks_and_traces_from_s3_and_from_a_packed_config_map(space, tmp_path):
    assert len(large("s3")) > 2**20
    for name, data in {"tasks.jsonl.gz": large("packed"), "traces.jsonl.gz": lines(REFUSED)}.items():
        (tmp_path / name).write_bytes(gzip.compress(data))
    space.kubectl("create", "configmap", "packed", f"--from-file={tmp_path}")
    space.kubectl("label", "configmap", "packed", "hone.dev/source=true")
    tasks, traces = (
        {"sources": [{"configMapKeyRef": {"name": "packed", "key": f"{key}.jsonl.gz"}}]} for key in ("tasks", "traces")
    )
    with seaweedfs.serving(tmp_path, os.environ["HONE_CLUSTER_HOST"]) as store:
        store.put("tasks/team/tasks/day=1/part 0.jsonl", large("s3"))
        store.put("tasks/team/session.jsonl", lines(REFUSED))
        from_s3 = run("s3", tasks=remote("bucket", prefix="tasks/"), evidence=remote("bucket", path="session.jsonl"))
        (manifests := tmp_path / "run.json").write_text(json.dumps(from_s3))
        (key := tmp_path / "secret.json").write_text(json.dumps(secret("bucket", store)))
        dry_run = ("apply", "-f", manifests, "-f", key, "--dry-run")
        space.apply(objects.target(), secret("wrong", store, AWS_SECRET_ACCESS_KEY="wrong-key-4711"))
        assert "Apply it first" in space.hone(*dry_run, check=False).stderr
        space.kubectl("apply", "-f", key)
        forecast = space.hone(*dry_run).stdout
        assert "part 0.jsonl line" in forecast and "s3 task" not in forecast
        # A run with a file is checked before anything is written, which cannot be done with a Secret that is new.
        both = {"sources": [{"file": "traces.jsonl.gz"}, *remote("new", path="session.jsonl")["sources"]]}
        observing = objects.resource("ImprovementRun", "both", {"readOnly": True, "evidence": both})
        manifests.write_text(json.dumps(observing))
        key.write_text(json.dumps(secret("new", store)))
        space.hone("apply", "-f", manifests, "-f", key, "--expect", "observed")

        space.apply(run("refused", tasks=remote("wrong", prefix="tasks/")))
        proposals = space.proposals(from_s3, run("packed", tasks=tasks, evidence=traces))
        refusal = message(space.outcome("run/refused"))

    assert "Check its AWS_SECRET_ACCESS_KEY" in refusal and "4711" not in refusal
    for name, proposal in zip(("s3", "packed"), proposals, strict=True):
        status = space.get(f"run/{name}")["status"]
        assert (status["splits"]["train"], status["findings"][0]["rule"]) == (20, "permission")
        space.hone("verify", proposal)


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ({"feedback": True, "split": "holdout"}, "feedback cannot all be held back"),
        ({"remote": {"secretRef": {"name": "bucket"}}}, "set exactly one of path, prefix"),
    ],
)
def test_the_api_server_refuses_a_source_that_cannot_work(space, source, refusal):
    assert refusal in space.apply(run("run", tasks={"sources": [source]}), check=False).stderr
