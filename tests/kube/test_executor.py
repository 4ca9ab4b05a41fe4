"""What the executor makes of Jobs that a cluster holds back. e2e/test_quota.py has a real quota."""

from dataclasses import replace

import pytest

from hone.api.agent import Agent
from hone.engine.runtime.given import Given
from hone.kube import pods
from hone.kube.executor import JobExecutor
from hone.ports.executor import Sandbox
from hone.ports.records import Key, Refused, Unreachable
from tests.kube.test_health import starting
from tests.reasons import refused_as

OPERATOR = pods.Operator("hone", "Never", "hone-system", {}, 8080, 8082, require_network_policy=True)
QUEUE = {"kueue.x-k8s.io/queue-name": "team"}
SCHEDULING = {"tolerations": [{"key": "spot", "operator": "Exists"}], "priorityClassName": "batch"}
AGENT = Agent.parse({"image": "agent", "command": ["agent"], "labels": QUEUE} | SCHEDULING, "agent")
SEARCH = Sandbox("run", "uid", "team", "search", "agent", AGENT, AGENT, 2, "http://gateway", "token", 86400, None)
GENERATOR = replace(SEARCH, lane="gen-own", role="generator", program=None)
QUOTA = "exceeded quota: small, requested: pods=1, used: pods=1, limited: pods=1"


class Server:
    def __init__(self):
        self.objects, self.pods, self.failures, self.refusal = {}, [], [], None
        self.annotations = {}
        self.ensure = JobExecutor(self, OPERATOR).ensure

    @property
    def job(self):
        return next((obj for key, obj in self.objects.items() if key.kind == "Job"), None)

    async def get(self, *key):
        return self.objects.get(key)

    async def namespace(self, name):
        return {"metadata": {"name": name, "annotations": self.annotations}}

    async def find(self, kind, namespace, labels):
        return self.pods

    async def events(self, obj, reason):
        return [{"message": text, "lastTimestamp": str(n)} for n, text in enumerate(self.failures)]

    async def create(self, obj):
        if obj["kind"] == "Job" and self.refusal:
            raise self.refusal
        self.objects[Key.of(obj)] = obj | {"metadata": obj["metadata"] | {"uid": "1"}}

    async def delete(self, obj):
        del self.objects[Key.of(obj)]


@pytest.fixture
def server():
    return Server()


def pod(phase="Pending", **status):
    return {"metadata": {"name": phase.lower() + str(len(status))}, "status": {"phase": phase} | status}


@pytest.mark.parametrize("sandbox", [SEARCH, GENERATOR, replace(SEARCH, lane="scorer", role="scorer")])
def test_every_job_is_scheduled_as_the_user_says_and_has_no_deadline_before_its_pods_start(sandbox):
    job = pods.job(Given(sandbox, {}), OPERATOR)
    template = job["spec"]["template"]
    assert (QUEUE | pods.selector(sandbox)).items() <= job["metadata"]["labels"].items()
    assert template["metadata"]["labels"] == job["metadata"]["labels"]
    assert (SCHEDULING | {"activeDeadlineSeconds": 86400}).items() <= template["spec"].items()
    assert "activeDeadlineSeconds" not in job["spec"]


@pytest.mark.parametrize("sandbox", [SEARCH, GENERATOR])
async def test_the_charts_pull_secrets_are_used_where_a_namespace_has_them_and_consents(server, sandbox):
    def hold(name, labels):
        secret = {"kind": "Secret", "metadata": {"name": name, "namespace": "team", "labels": labels}}
        server.objects[Key.of(secret)] = secret

    ensure = JobExecutor(server, replace(OPERATOR, pull_secrets=("absent", "registry", "own"))).ensure
    agent = Agent.parse({"image": "agent", "command": ["agent"], "imagePullSecrets": [{"name": "own"}]}, "agent")
    hold("own", {"hone.dev/sandbox": "true"})
    hold("registry", {})
    refused = await ensure(replace(sandbox, agent=agent))
    assert "registry hone.dev/sandbox=true" in refused.command
    assert server.job is None
    hold("registry", {"hone.dev/sandbox": "true"})
    await ensure(replace(sandbox, agent=agent))
    assert server.job["spec"]["template"]["spec"]["imagePullSecrets"] == [{"name": "own"}, {"name": "registry"}]


def test_hones_own_labels_cannot_be_set():
    with refused_as("InvalidSpec", "prefix"):
        Agent.parse({"labels": {"hone.dev/lane": "scorer"}}, "agent")


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [
        (f'jobs.batch "x" is forbidden: {QUOTA}', "held"),
        ('admission webhook "policy" denied the request: still loading', "faulty"),
        ('Job.batch "x" is invalid: spec.template.spec.tolerations[0].operator: Unsupported value', "problem"),
    ],
)
async def test_a_refused_job_waits_unless_it_is_invalid_and_leaves_no_credential(server, refusal, expected):
    server.refusal = Refused(refusal)
    report = await server.ensure(SEARCH)
    assert [each for each in ("held", "faulty", "problem") if getattr(report, each)] == [expected]
    assert [key.name for key in server.objects] == ["hone-sandboxes"]


async def test_a_job_that_may_have_been_created_keeps_its_credential(server):
    server.refusal = Unreachable("The API server answered 500: failed calling webhook")
    report = await server.ensure(SEARCH)
    assert (report.faulty, report.problem, "failed calling webhook" in report.waiting) == (True, None, True)
    assert "Secret" in [key.kind for key in server.objects]


@pytest.mark.parametrize(("cause", "held"), [(QUOTA, True), ("no PriorityClass with name batch was found", False)])
async def test_a_job_without_pods_gives_the_latest_cause(server, cause, held):
    await server.ensure(SEARCH)
    server.failures = ["Earlier.", f'Error creating: pods "run-x7k2p" is forbidden: {cause}']
    report = await server.ensure(SEARCH)
    assert (report.held, cause in report.waiting, "x7k2p" in report.waiting) == (held, True, False)
    assert report.faulty == report.refused != held
    server.pods = [pod("Running")]
    assert (await server.ensure(SEARCH)).waiting is None


async def test_a_suspended_job_keeps_its_place_in_the_queue(server):
    await server.ensure(SEARCH)
    server.job["spec"]["suspend"], server.job["status"] = True, {"failed": 1}
    report = await server.ensure(SEARCH)
    assert (report.held, 'waiting for quota in queue "team"' in report.waiting, bool(server.job)) == (True,) * 3


async def test_a_lane_is_held_while_none_of_its_pods_has_a_node(server):
    await server.ensure(SEARCH)
    server.pods = [pod(conditions=[{"type": "PodScheduled", "status": "False", "message": "Insufficient cpu."}])]
    report = await server.ensure(SEARCH)
    assert (report.held, report.waiting.endswith("Insufficient cpu.")) == (True, True)
    server.pods.append(pod())
    assert not (await server.ensure(SEARCH)).held


@pytest.mark.parametrize(("active", "fails"), [(60, False), (86401, True)])
async def test_a_generator_times_out_only_if_the_run_was_active_for_that_long(server, active, fails):
    await server.ensure(GENERATOR)
    server.pods = [pod("Failed", reason="DeadlineExceeded")]
    assert bool((await server.ensure(replace(GENERATOR, elapsed=active))).problem) == fails


@pytest.mark.parametrize("sandbox", [SEARCH, GENERATOR])
async def test_a_job_is_replaced_when_the_gateway_has_moved(server, sandbox):
    for _ in range(2):
        await server.ensure(sandbox)
        assert server.job
    await server.ensure(replace(sandbox, gateway="http://reinstalled"))
    assert server.job is None


async def test_a_spent_job_takes_its_credential_with_it_since_its_lane_may_not_start_again(server):
    await server.ensure(SEARCH)
    server.job["status"] = {"failed": 1}
    await server.ensure(SEARCH)
    assert [key.kind for key in server.objects] == ["NetworkPolicy"]


@pytest.mark.parametrize("half_deleted", [True, False])
async def test_a_job_whose_pod_cannot_start_is_replaced_only_if_its_credential_is_gone(server, half_deleted):
    await server.ensure(SEARCH)
    first, server.pods = server.job, [starting("CreateContainerConfigError")]
    if half_deleted:
        del server.objects[Key("Secret", "team", first["metadata"]["name"])]
    for _ in range(2):
        await server.ensure(SEARCH)
    assert {key.kind for key in server.objects} == {"NetworkPolicy", "Secret", "Job"}
    assert (server.job is not first) == half_deleted


async def test_a_job_whose_sidecars_are_used_is_replaced_once_its_other_pods_have_finished(server):
    await server.ensure(SEARCH)
    server.job["status"], server.pods = {"succeeded": 1}, [pod("Succeeded"), pod("Running")]
    await server.ensure(SEARCH)
    assert server.job
    server.pods.pop()
    assert not (await server.ensure(SEARCH)).problem
    assert server.job is None
