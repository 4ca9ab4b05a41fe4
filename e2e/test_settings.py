"""The chart at its strictest: a closed network, a proxy, applying off, a distinct reviewer and a confined operator."""

import json
import os

import pytest
import yaml

from e2e import objects, tinyproxy
from e2e.cluster import OPERATOR, bare_only, execute, holds, install, message

pytestmark = pytest.mark.alone

SPREAD = ("maxSkew=1", "topologyKey=kubernetes.io/hostname", "whenUnsatisfiable=DoNotSchedule")
PLATFORM = (
    *(f"topologySpreadConstraints[0].{each}" for each in SPREAD),
    "podDisruptionBudget.enabled=true",
    "priorityClassName=system-cluster-critical",
    "caBundle.configMap.name=kube-root-ca.crt",
    "sandbox.imagePullSecrets[0].name=registry",
)


def start(space, *runs):
    """`hone apply` names the author."""
    space.hone("apply", "-f", "-", given=yaml.safe_dump_all(runs))


def refusal(done):
    assert done.returncode != 0, done.stdout
    return done.stderr


@pytest.fixture(scope="module")
def strict(spaces, tmp_path_factory):
    space = spaces()
    space.apply(objects.target("a"), objects.target("b"))
    space.grant("reviewer", "hone-reviewer")
    start(space, objects.run("waiting", on="b"))
    space.written, space.unsigned = space.proposals(objects.run("written", on="a"), objects.run("unsigned", on="b"))
    space.waiting = space.outcome("run/waiting")["status"]["proposal"]
    space.hone("review", space.written, "approve")
    teams = ("review.distinctReviewer=true", "confined=true", f"namespaces={{{space.name}}}")
    space.kubectl("create", "secret", "docker-registry", "registry", "--docker-username=me", "--docker-password=word")
    space.kubectl("label", "secret/registry", "hone.dev/sandbox=true")
    with tinyproxy.running(tmp_path_factory.mktemp("proxy"), os.environ["HONE_CLUSTER_HOST"]) as (proxy, proxied):
        closed = ("sandbox.requireNetworkPolicy=true", f"http_proxy={proxy}", f"https_proxy={proxy}")
        install(*closed, "persistence.enabled=false", *teams, *PLATFORM)
        yield space
        install()
    # The operator has spoken only to the API server and to sandboxes.
    assert proxied == []


def test_a_run_names_its_true_author_who_cannot_approve_it(strict):
    me = execute("kubectl", "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").stdout
    run, posing = objects.run("new", on="a"), {"metadata": {"annotations": {"hone.dev/author": "someone-else"}}}
    assert f'hone.dev/author: "{me}"' in refusal(strict.apply(run, check=False))
    run["metadata"] |= posing["metadata"]
    assert f'hone.dev/author: "{me}"' in refusal(strict.apply(run, check=False))
    run["metadata"]["annotations"] = {"hone.dev/author": me}
    strict.kubectl("create", "-f-", "--dry-run=server", given=json.dumps(run))
    for what in ("run/waiting", f"proposal/{strict.waiting}"):
        assert "hone.dev/author cannot" in refusal(strict.patch(what, posing, check=False))
    assert "You are the author" in refusal(strict.review(strict.waiting, check=False))
    assert "named no author" in refusal(strict.review(strict.unsigned, user="reviewer", check=False))


def test_a_schedule_cannot_make_runs_in_the_name_of_nobody(strict):
    spec = {"suspend": True, "template": {"spec": objects.run(on="a")["spec"]}}
    schedule, unsigned = objects.resource("ImprovementSchedule", "signed", spec), {"hone.dev/author": None}
    assert "name yourself" in refusal(strict.apply(schedule, check=False))
    start(strict, schedule)
    edit = {"metadata": {"annotations": unsigned}, "spec": {"template": {"metadata": {"labels": {"again": "yes"}}}}}
    assert "name yourself" in refusal(strict.patch("schedule/signed", edit, check=False))
    assert holds(strict.until("schedule/signed", lambda obj: obj["status"].get("reasonCode") == "Suspended"), "Ready")


def test_a_confined_operator_serves_its_namespaces_and_has_no_rights_elsewhere(strict, spaces):
    outside, operator = spaces(), "--as=system:serviceaccount:hone-system:hone"
    may = [each.kubectl("auth", "can-i", "get", "secrets", operator, check=False).stdout for each in (strict, outside)]
    assert [answer.split()[0] for answer in may] == ["yes", "no"]
    assert "does not serve this namespace" in refusal(outside.apply(objects.run(), check=False))
    # The store is new, so start-up found no evidence for the open Proposals. Reading that takes a token and a UID.
    checks = json.loads(strict.hone("doctor", "-o", "json").stdout)["checks"]
    assert any(each["name"] == "quarantine" and strict.waiting in each["message"] for each in checks), checks


def test_without_a_persistent_store_applying_is_off_and_reverting_is_not(strict):
    strict.review(strict.waiting, user="reviewer")
    refused = strict.outcome(f"activation/{strict.waiting}")
    assert refused["status"]["outcome"] == "unsupported"
    assert "not persistent" in message(refused)
    assert strict.hone("verify", strict.written, check=False).returncode == 1
    strict.hone("revert", strict.written, "--expect", "applied")
    assert strict.get("configmap/a")["data"] == strict.get("configmap/b")["data"] == objects.target()["data"]


@bare_only
def test_an_open_network_stalls_the_run_before_any_task(strict):
    start(strict, objects.run("open", on="a"))
    run = strict.outcome("run/open")
    assert holds(run, "Stalled")
    assert "does not enforce NetworkPolicy" in message(run)
    assert run["status"]["spend"]["executions"] == 0


@bare_only
def test_a_closed_network_is_found_and_recorded(strict):
    # The bare node has no network plug-in that enforces policies, so a firewall rule does what one would.
    rule = (
        "FORWARD",
        "-d",
        OPERATOR.get("pods")["items"][0]["status"]["podIP"],
        "-p",
        "tcp",
        "--dport",
        "8082",
        "-j",
        "DROP",
    )
    egress = [{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}]
    execute("iptables", "-I", *rule)
    try:
        start(strict, objects.run("closed", on="a", agent={"egress": egress}))
        own = strict.until("networkpolicies", lambda policy: "ownerReferences" in policy["metadata"])
        job = strict.until("jobs", bool, "--selector=hone.dev/run=closed")
        name = strict.outcome("run/closed")["status"]["proposal"]
    finally:
        execute("iptables", "-D", *rule)
    evidence = strict.get(f"proposal/{name}")["spec"]["sealed"]["evidence"]
    assert (evidence["networkIsolation"], evidence["egress"]) == ("enforced", True)
    assert job["spec"]["template"]["spec"]["imagePullSecrets"] == [{"name": "registry"}]
    assert own["spec"]["egress"][0] == egress[0]
    shared = strict.get("networkpolicy/hone-sandboxes")["spec"]
    assert (shared["policyTypes"], "ingress" in shared) == (["Ingress", "Egress"], False)
    ((gateway,), (port,)) = (shared["egress"][0]["to"], shared["egress"][0]["ports"])
    assert (
        gateway["podSelector"]["matchLabels"].items() <= OPERATOR.get("pods")["items"][0]["metadata"]["labels"].items(),
        port["port"],
    ) == (True, 8080)
