"""The Helm release is upgraded, removed and installed again, with tasks in flight."""

import json
import time
from datetime import datetime, timedelta

import pytest
import yaml

from e2e import objects
from e2e.chart import CHART, helm
from e2e.cluster import OPERATOR, execute, install, message
from e2e.form import LONG

pytestmark = pytest.mark.alone

POLICIES = "validatingadmissionpolicybindings,validatingadmissionpolicies"
HANGS_ON_ONE_TASK = """
import time
while text.endswith("task 9") and "upper" in prompt and not os.path.exists("/tmp/go"):
    time.sleep(0.1)
"""


def hanging(space, name, executions=4):
    return space.until(f"run/{name}", lambda run: run["status"].get("spend", {}).get("executions", 0) >= executions)


def uids(space, kinds):
    return {each["metadata"]["uid"] for each in space.get(kinds)["items"]}


def created(obj):
    return datetime.fromisoformat(obj["metadata"]["creationTimestamp"])


def trusted_from(*name):
    """Hone trusts a new policy from three seconds after its creation, and honours nothing that is written sooner."""
    return max(map(created, OPERATOR.get(POLICIES, *name)["items"])) + timedelta(seconds=3)


def await_trust(space, proposal):
    time.sleep(max(0, trusted_from().timestamp() - time.time()))
    # Any change makes the operator look at the Proposal now, and not at its next round.
    space.kubectl("annotate", f"proposal/{proposal}", "test=waiting")
    since = trusted_from("hone-proposals")
    space.until(f"proposal/{proposal}", lambda each: created(each) >= since or each["status"].get("undecidedUnder"))


def planned(*settings):
    """The Deployment's spec after such an upgrade."""
    words = ("--reuse-values", "--dry-run=server", "--output=json", "--set=crds.enabled=false")
    release = json.loads(helm("upgrade", "hone", CHART, *words, *(f"--set={each}" for each in settings)))
    rendered = filter(None, yaml.safe_load_all(release["manifest"]))
    return next(each["spec"] for each in rendered if each["kind"] == "Deployment")


def test_a_pod_on_sqlite_ends_before_one_on_postgresql_starts_whatever_the_values_say():
    settings = ("database.urlSecret.name=database", "replicas=2", "strategy.type=RollingUpdate")
    assert planned(*settings)["strategy"] == {"type": "Recreate"}


@pytest.mark.skipif(not LONG, reason="only the long form spends a restart on it")
def test_a_whole_number_that_was_set_as_the_tag_outlasts_the_next_upgrade():
    try:
        helm("upgrade", "hone", CHART, "--reuse-values", "--set=image.tag=20270101,image.pullPolicy=Never")
        assert planned()["template"]["spec"]["containers"][0]["image"] == "localhost/hone:20270101"
        words = ("upgrade", "hone", CHART, "--namespace", OPERATOR.name, "--dry-run=server", "--values=-")
        assert "--set-string" in execute("helm", *words, given="image: {tag: 20270101.10}", check=False).stderr
    finally:
        install()


def test_an_upgrade_loses_nothing_and_a_reinstall_finds_what_an_uninstall_left(space):
    for name in ("first", "second"):
        run = objects.run(name, on=name, behaviour=HANGS_ON_ONE_TASK, agent={"timeout": "10m"})
        space.apply(objects.target(name), run)
    hanging(space, "first")
    values, before = helm("get", "values", "hone", "--output=json"), uids(OPERATOR, "pods")
    helm("upgrade", "hone", CHART, "--reuse-values", "--set=yardstick.enabled=true", "--wait")
    assert not before & uids(OPERATOR, "pods")

    (pod,) = space.get("pods", "-l", "hone.dev/run=first,hone.dev/lane=search")["items"]
    space.kubectl("exec", pod["metadata"]["name"], "-c", "agent", "--", "touch", "/tmp/go")
    status = (first := space.outcome("run/first"))["status"]
    assert (status["outcome"], status["failures"]) == ("proposed", []), message(first)
    assert status["spend"]["executions"] == status["progress"]["done"]
    space.review(name := status["proposal"])
    assert space.outcome(f"activation/{name}")["status"]["outcome"] == "applied"

    hanging(space, "second")
    space.apply(objects.target())
    (waiting,) = space.proposals(objects.run("waiting"))
    history, written = uids(space, "hone,configmaps"), space.get("configmap/first")
    helm("uninstall", "hone", "--wait")
    assert (uids(space, "hone,configmaps"), space.get("configmap/first")) == (history, written)
    forged = space.review(waiting, check=False, reviewer="someone-else")
    assert "must be your own name" in forged.stderr
    helm("install", "hone", CHART, "--values=-", "--wait", given=values)

    assert space.hone("verify", name).returncode == 0
    space.hone("revert", name, "--expect", "applied")
    assert space.get("configmap/first")["data"] == objects.target()["data"]
    # The gateway has another address, so a new pod has taken over the task that was in flight.
    assert [each["kind"] for each in hanging(space, "second", executions=5)["status"]["failures"]] == ["lost"]


def test_what_is_written_while_the_policies_are_absent_is_not_honoured_once_they_are_back(space):
    runs = [objects.run(name, on=name, activation={"mode": "manual"}) for name in ("forged", "real")]
    space.apply(objects.target("forged"), objects.target("real"))
    forged, real = space.proposals(*runs)
    space.review(real)
    space.until(f"proposal/{real}", lambda each: each["status"]["state"] == "approved")

    values = helm("get", "values", "hone", "--output=json")
    helm("uninstall", "hone", "--wait")
    execute("kubectl", "delete", POLICIES, "--selector=app.kubernetes.io/name=hone")
    # The API server takes a moment to forget them.
    assert any(space.review(forged, check=False, reviewer="someone-else").returncode == 0 for _ in range(100))
    space.apply(objects.activation("in-the-gap", proposal=real), objects.activation("forged", proposal=forged))
    # Under another name, which has to take over what the first release left.
    helm("install", "other", CHART, "--values=-", "--wait", "--take-ownership", given=values)
    try:
        space.until("events", lambda event: event["reason"] == "ReviewVoid")
        space.until(f"proposal/{forged}", lambda each: "review" not in each["spec"] and each["status"].get("state"))
        for name in ("in-the-gap", "forged"):
            assert space.outcome(f"activation/{name}")["status"]["outcome"] == "failed"
        assert [space.get(f"configmap/{name}")["data"] for name in ("forged", "real")] == [objects.target()["data"]] * 2

        await_trust(space, forged)
        space.hone("review", forged, "approve")
        for name in (forged, real):
            again = json.dumps(objects.activation(name, proposal=name))
            space.hone("apply", "-f", "-", "--expect", "applied", given=again)
    finally:
        helm("uninstall", "other", "--wait")
        helm("install", "hone", CHART, "--values=-", "--wait", "--take-ownership", given=values)
