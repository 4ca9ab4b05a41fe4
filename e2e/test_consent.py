"""What admission lets the operator's ServiceAccount write. Each request is a dry run in its name."""

import copy
import json

import pytest

from e2e import objects
from e2e.chart import render
from e2e.cluster import IMAGE, OPERATOR, execute
from e2e.test_deployed import ROLLOUTS, made

AS_OPERATOR = ("--as=system:serviceaccount:hone-system:hone", "--dry-run=server")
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


def check(done, expected):
    """Expect the policy to deny the request with these words, or with None the request to succeed."""
    if expected is None:
        assert done.returncode == 0, done.stderr
    else:
        assert "'hone-consent'" in done.stderr and expected in done.stderr, done.stderr or done.stdout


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
    ("configmap/profile", {"data": {"a": "b"}, "metadata": {"annotations": {MARK: "key"}}}, None),
    ("configmap/profile", {"metadata": {"annotations": {"hone.dev/fenced-version": "1"}}}, None),
    ("configmap/profile", OTHER, "Of a target"),
    ("configmap/profile", {"immutable": True}, "Of a target"),
    ("configmap/profile", label("hone.dev/sandbox"), METADATA),
    ("configmap/profile", label("hone.dev/canary-of"), METADATA),
    ("configmap/profile", {"metadata": {"finalizers": ["example.com/a"]}}, METADATA),
    ("configmap/theirs", {"data": {"a": "b"}}, NO_CONSENT),
    ("configmap/theirs", label("hone.dev/target"), NO_CONSENT),
    ("configmap/hone-backup-open", label("hone.dev/write", "applied"), None),
    ("configmap/hone-backup-open", label("hone.dev/target"), METADATA),
    ("configmap/hone-backup-applied", label("hone.dev/write", "open"), "only to record, once"),
    *((f"{kind}/agent", ROLL, None) for kind in ("deployment", "statefulset", "daemonset")),
    *((f"{kind}/theirs", ROLL, NO_CONSENT) for kind in ("deployment", "statefulset", "daemonset", "rollout")),
    ("deployment/theirs", label("hone.dev/restart"), NO_CONSENT),
    ("deployment/agent", {"spec": {"replicas": 3}}, WORKLOAD),
    ("deployment/agent", template(spec={"serviceAccountName": "other"}), WORKLOAD),
    ("deployment/agent", template(**OTHER), WORKLOAD),
    ("deployment/agent", template(**label("other")), WORKLOAD),
    ("deployment/agent", OTHER, WORKLOAD),
    ("rollout/agent", {"spec": {"restartAt": "2030-01-01T00:00:00Z"}}, None),
    ("rollout/agent", {"spec": {"replicas": 3}}, WORKLOAD),
    ("networkpolicy/theirs", {"spec": {"podSelector": {"matchLabels": OF_SANDBOX}}}, NO_CONSENT),
    ("networkpolicy/hone-sandboxes", {"spec": {"podSelector": None}}, "select only sandboxes"),
]


@pytest.mark.parametrize(("what", "change", "expected"), UPDATES)
def test_it_changes_only_what_consents_and_no_more_than_it_needs_to(team, what, change, expected):
    obj = merged(team.get(what), copy.deepcopy(change))
    # Its controller may write its status meanwhile.
    if obj["kind"] != "Rollout":
        del obj["metadata"]["resourceVersion"]
    check(team.kubectl("replace", "-f-", *AS_OPERATOR, given=json.dumps(obj), check=False), expected)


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
def test_it_creates_only_what_is_marked_as_its_own(team, obj, expected):
    check(team.kubectl("create", "-f-", *AS_OPERATOR, given=json.dumps(obj), check=False), expected)


def test_it_has_only_one_lease():
    lease = json.dumps(made("Lease", "other", {}, "coordination.k8s.io/v1"))
    check(OPERATOR.kubectl("create", "-f-", *AS_OPERATOR, given=lease, check=False), NOT_OWN)


KEPT = ["configmap/profile", "configmap/hone-backup-applied", "deployment/agent", "pod/ready"]
KEPT += [f"{kind}/theirs" for kind in ("configmap", "secret", "job", "pod", "networkpolicy", "improvementrun")]


@pytest.mark.parametrize("what", ["configmap/hone-backup-open", "pod/unready", *KEPT])
def test_it_deletes_only_its_own_and_the_unready_pods_of_a_write(team, what):
    check(team.kubectl("delete", what, *AS_OPERATOR, check=False), "may delete only" if what in KEPT else None)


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
