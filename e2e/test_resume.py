"""Faults of the cluster that pass, or that someone mends."""

from e2e import objects
from e2e.cluster import message


def reason(run):
    return next((each["reason"] for each in run["status"].get("conditions", []) if each["type"] == "Ready"), None)


def test_a_failing_image_pull_is_waited_for_and_named(space):
    space.apply(objects.target(), objects.run(agent={"image": "localhost/absent:none"}))
    waiting = space.until("run/run", lambda run: reason(run) == "Retrying")
    assert "localhost/absent:none" in message(waiting)
    space.kubectl("delete", "run/run")


def test_a_run_that_gave_up_goes_on_from_its_recorded_work(space):
    metadata = {"name": "keys", "labels": {"hone.dev/sandbox": "true"}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"key": "a-long-value"}}
    env = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}}]
    space.apply(objects.target(), secret, objects.run(agent={"env": env}))
    space.until("jobs", lambda job: job["metadata"]["labels"]["hone.dev/lane"] == "search")
    space.kubectl("label", "secret/keys", "hone.dev/sandbox-")
    stopped = space.outcome("run/run")
    assert (reason(stopped), stopped["status"]["progress"]["done"]) == ("GaveUp", 4), message(stopped)

    space.paste(*space.commands("run/run", "hone resume"))
    space.until("run/run", lambda run: run["status"]["observedGeneration"] == 2 and reason(run) == "GaveUp")
    space.apply(secret)
    space.hone("resume", "run", "--wait")
    status = space.get("run/run")["status"]
    assert (status["outcome"], status["spend"]["executions"]) == ("proposed", status["progress"]["done"])
    assert "a verdict is final" in space.hone("resume", "run", check=False).stderr
