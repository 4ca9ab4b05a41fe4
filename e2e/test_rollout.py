"""An approved change makes the deployed agent crash, and nothing measures it live."""

from e2e import objects
from e2e.cluster import IMAGE, holds, message
from e2e.form import LONG

AGENT = """
import sys, time
if "upper" in open("/profile/prompt.md").read():
    sys.exit(3)
time.sleep(3600)
"""
KINDS = ("Deployment", "StatefulSet", "DaemonSet") if LONG else ("Deployment",)


def workload(kind):
    name = kind.lower()
    agent = {
        "name": "agent",
        "image": IMAGE,
        "command": ["python3", "-c", AGENT],
        "volumeMounts": [{"name": "p", "mountPath": "/profile"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "containers": [agent],
        "volumes": [{"name": "p", "configMap": {"name": name}}],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "terminationGracePeriodSeconds": 0,
    }
    labels, metadata = {"app": name}, {"name": name, "labels": {"hone.dev/restart": "true"}}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    spec |= {"serviceName": name} if kind == "StatefulSet" else {}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def run(kind):
    name = kind.lower()
    return objects.run(
        name,
        target={"configMapRef": {"name": name}, "restart": [{"kind": kind, "name": name}]},
        live={"onRegression": "revert"},
    )


def test_a_change_that_makes_the_pods_crash_is_reported_and_reverted_with_no_ones_help(space):
    space.apply(*(each for kind in KINDS for each in (objects.target(kind.lower()), workload(kind))))
    proposals = space.proposals(*map(run, KINDS))
    for name in proposals:
        space.review(name)

    for kind, name in zip(KINDS, proposals, strict=True):
        failed = space.until(f"activation/{name}", lambda each: each["status"].get("live"))
        assert holds(failed, "Stalled")
        assert "status 3" in message(failed)
        space.until(
            f"activation/{failed['status']['live']['revert']}",
            lambda each: [one["state"] for one in each["status"].get("restarts", [])] == ["done"],
        )
        assert space.get(f"configmap/{kind.lower()}")["data"] == objects.target()["data"]
        assert "its rollout failed and it was reverted" in space.hone("show", name).stdout.splitlines()[0]

    warnings = space.get("events", "--field-selector=type=Warning,reason=RolloutFailed")["items"]
    assert sorted(each["involvedObject"]["name"] for each in warnings) == sorted(proposals)
