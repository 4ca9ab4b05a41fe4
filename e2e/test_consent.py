"""What admission lets the operator's ServiceAccount write. Each request is a dry run in its name."""

import contextlib
import json

import pytest

from e2e import objects
from e2e.chart import render
from e2e.cluster import IMAGE, OPERATOR, execute
from e2e.test_deployed import ROLLOUTS, made
from hone.kube.client import Client, Forbidden
from hone.kube.records import path

AS_OPERATOR = {"Impersonate-User": "system:serviceaccount:hone-system:hone"}
MARK = "hone.dev/idempotency-key"
RESTART, OF_SANDBOX = {"hone.dev/restart": "true"}, {"hone.dev/run-uid": "u", "hone.dev/lane": "baseline"}
COPY, OF_CANARY = "agent-canary-0123abcd", {"hone.dev/canary-of": "a"}
# No node has this label, so nothing runs.
POD = {
    "nodeSelector": {"absent": "true"},
    "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [
        {
            "name": "agent",
            "image": IMAGE,
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
    ],
}


def workload(kind, name, labels, selector=None):
    selector = selector or {"app": name}
    spec = {"selector": {"matchLabels": selector}, "template": {"metadata": {"labels": selector}, "spec": POD}}
    spec |= {} if kind == "DaemonSet" else {"replicas": 0}
    spec |= {"serviceName": name} if kind == "StatefulSet" else {}
    return made(kind, name, labels, "argoproj.io/v1alpha1" if kind == "Rollout" else "apps/v1", spec=spec)


def backup(state):
    return made("ConfigMap", f"hone-backup-{state}", {"hone.dev/backup-of": "u", "hone.dev/write": state})


def job(name, labels):
    spec = {"suspend": True, "template": {"spec": POD | {"restartPolicy": "Never"}}}
    return made("Job", name, labels, "batch/v1", spec=spec)


def policy(name, labels, selects):
    return made("NetworkPolicy", name, labels, "networking.k8s.io/v1", spec={"podSelector": {"matchLabels": selects}})


def pod(name, **annotations):
    obj = made("Pod", name, {}, spec=POD)
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


@pytest.fixture(scope="module")
def team(spaces):
    space = spaces()
    # Another journey may be making it too.
    space.apply(ROLLOUTS, check=False)
    execute("kubectl", "wait", "--for=condition=Established", "crd/rollouts.argoproj.io")
    kinds = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")
    theirs = [made("ConfigMap", "theirs", {}), made("Secret", "theirs", {}), job("theirs", {}), pod("theirs")]
    space.apply(
        objects.target(),
        *theirs,
        objects.run("theirs", suspend=True),
        policy("theirs", {}, {"app": "theirs"}),
        policy("hone-sandboxes", {}, OF_SANDBOX),
        *(workload(kind, "theirs", {"hone.dev/canary": "true"}) for kind in kinds),
        *(workload(kind, "agent", RESTART) for kind in kinds),
        *map(backup, ("open", "applied")),
        *(pod(name, **{MARK: "key"}) for name in ("unready", "ready")),
    )
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    space.kubectl("patch", "pod/ready", "--subresource=status", "-p", json.dumps(ready))
    return space


@pytest.fixture
async def client():
    async with contextlib.aclosing(await Client.connect()) as connected:
        yield connected


async def check(client, method, where, body, expected):
    """Expect the policy to deny the request with these words, or with None the request to succeed."""
    denied = pytest.raises(Forbidden, match=f"'hone-consent'.*{expected}")
    with denied if expected else contextlib.nullcontext():
        async with client.open(method, where, body, {"dryRun": "All"}, AS_OPERATOR):
            pass


def path_of(what, space):
    kind, name = what.split("/")
    return path(kind, space.name, name)


def label(name, value="true"):
    return {"metadata": {"labels": {name: value}}}


def template(**fields):
    return {"spec": {"template": fields}}


def merged(obj, change):
    for key, value in change.items():
        obj[key] = merged(obj.get(key) or {}, value) if isinstance(value, dict) else value
    return obj


ROLL, OTHER = template(metadata={"annotations": {MARK: "key"}}), {"metadata": {"annotations": {"other": "a"}}}
NO_CONSENT, METADATA, WORKLOAD = "may change only its own", "labels, owners or finalizers", "Of a workload"
UPDATES = [
    ("ConfigMap/profile", {"data": {"a": "b"}, "metadata": {"annotations": {MARK: "key"}}}, None),
    ("ConfigMap/profile", {"metadata": {"annotations": {"hone.dev/fenced-version": "1"}}}, None),
    ("ConfigMap/profile", OTHER, "Of a target"),
    ("ConfigMap/profile", {"immutable": True}, "Of a target"),
    ("ConfigMap/profile", label("hone.dev/sandbox"), METADATA),
    ("ConfigMap/profile", label("hone.dev/canary-of"), METADATA),
    ("ConfigMap/profile", {"metadata": {"finalizers": ["example.com/a"]}}, METADATA),
    ("ConfigMap/theirs", {"data": {"a": "b"}}, NO_CONSENT),
    ("ConfigMap/theirs", label("hone.dev/target"), NO_CONSENT),
    ("ConfigMap/hone-backup-open", label("hone.dev/write", "applied"), None),
    ("ConfigMap/hone-backup-open", label("hone.dev/target"), METADATA),
    ("ConfigMap/hone-backup-applied", label("hone.dev/write", "open"), "only to record, once"),
    *((f"{kind}/agent", ROLL, None) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
    *((f"{kind}/theirs", ROLL, NO_CONSENT) for kind in ("Deployment", "StatefulSet", "DaemonSet", "Rollout")),
    ("Deployment/theirs", label("hone.dev/restart"), NO_CONSENT),
    ("Deployment/agent", {"spec": {"replicas": 3}}, WORKLOAD),
    ("Deployment/agent", template(spec={"serviceAccountName": "other"}), WORKLOAD),
    ("Deployment/agent", template(**OTHER), WORKLOAD),
    ("Deployment/agent", template(**label("other")), WORKLOAD),
    ("Deployment/agent", OTHER, WORKLOAD),
    ("Rollout/agent", {"spec": {"restartAt": "2030-01-01T00:00:00Z"}}, None),
    ("Rollout/agent", {"spec": {"replicas": 3}}, WORKLOAD),
    ("NetworkPolicy/theirs", {"spec": {"podSelector": {"matchLabels": OF_SANDBOX}}}, NO_CONSENT),
    ("NetworkPolicy/hone-sandboxes", {"spec": {"podSelector": None}}, "select only sandboxes"),
]


@pytest.mark.parametrize(("what", "change", "expected"), UPDATES)
async def test_it_changes_only_what_consents_and_no_more_than_it_needs_to(team, client, what, change, expected):
    obj = merged(await client.call("GET", where := path_of(what, team)), change)
    # Its controller may write its status meanwhile.
    if obj["kind"] != "Rollout":
        del obj["metadata"]["resourceVersion"]
    await check(client, "PUT", where, obj, expected)


NOT_OWN = "may create only"
TOKEN = {"type": "kubernetes.io/service-account-token"}
CREATIONS = [
    (backup("new"), None),
    (made("ConfigMap", COPY, OF_CANARY), None),
    (made("ConfigMap", "new", {}), NOT_OWN),
    (made("ConfigMap", "hone-ca", {}), NOT_OWN),
    (made("ConfigMap", "new", OF_CANARY), NOT_OWN),
    (made("ConfigMap", COPY, OF_CANARY | {"hone.dev/target": "true"}), "label of consent"),
    (made("Secret", "new", OF_SANDBOX), None),
    (made("Secret", "new", {}), NOT_OWN),
    (
        merged(
            made("Secret", "new", OF_SANDBOX, **TOKEN),
            {"metadata": {"annotations": {"kubernetes.io/service-account.name": "default"}}},
        ),
        "Opaque",
    ),
    (workload("Deployment", COPY, OF_CANARY, {"hone.dev/copy": COPY}), None),
    (workload("Deployment", COPY, OF_CANARY), "only its own pods"),
    (workload("Deployment", "new", {}), NOT_OWN),
    (job("new", {}), NOT_OWN),
    (policy("new", OF_SANDBOX, {"app": "theirs"}), "select only sandboxes"),
    (objects.run("new"), NOT_OWN),
    (objects.activation("new", proposal="any", promote=True), NOT_OWN),
]


@pytest.mark.parametrize(("obj", "expected"), CREATIONS)
async def test_it_creates_only_what_is_marked_as_its_own(team, client, obj, expected):
    await check(client, "POST", path(obj["kind"], team.name), obj, expected)


async def test_it_has_only_one_lease(client):
    lease = made("Lease", "other", {}, "coordination.k8s.io/v1")
    await check(client, "POST", path("Lease", OPERATOR.name), lease, NOT_OWN)


KEPT = ["ConfigMap/profile", "ConfigMap/hone-backup-applied", "Deployment/agent", "Pod/ready"]
KEPT += [f"{kind}/theirs" for kind in ("ConfigMap", "Secret", "Job", "Pod", "NetworkPolicy", "ImprovementRun")]


@pytest.mark.parametrize("what", ["ConfigMap/hone-backup-open", "Pod/unready", *KEPT])
async def test_it_deletes_only_its_own_and_the_unready_pods_of_a_write(team, client, what):
    # A deletion takes its options from its body.
    await check(client, "DELETE", path_of(what, team), {"dryRun": ["All"]}, "may delete only" if what in KEPT else None)


def test_the_policy_covers_every_write_that_the_operators_roles_allow():
    chart = render()
    rules = chart["ValidatingAdmissionPolicy", "hone-consent"]["spec"]["matchConstraints"]["resourceRules"]
    covered = {
        (resource, verb.lower()) for rule in rules for resource in rule["resources"] for verb in rule["operations"]
    }
    bindings = [each for (kind, _), each in chart.items() if kind.endswith("RoleBinding")]
    own = [each["roleRef"] for each in bindings if any(subject["name"] == "hone" for subject in each["subjects"])]
    allowed = {
        (resource, verb)
        for role in own
        for rule in chart[role["kind"], role["name"]]["rules"]
        for resource in rule["resources"]
        for verb in set(rule["verbs"]) - {"get", "list", "watch", "activate"}
    }
    left = {resource for resource, _ in allowed - covered if not resource.endswith(("/status", "reviews"))}
    assert left == {"candidates", "proposals", "diffparts"}
