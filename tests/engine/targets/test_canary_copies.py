import copy
import zipfile
from io import BytesIO

import pytest

from hone.api import names
from hone.api.errors import BadInput
from hone.api.run import RunRequest
from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending
from hone.engine.service import export
from hone.engine.targets.canary_copies import Original, name_of, selects, share
from tests import runs
from tests.engine.activation import canary_bench
from tests.engine.activation.canary_bench import CANARY, ERRORS, LIVE, autoscaler, deployment, made, service

stage = canary_bench.stage
TRACKED = {"app": "agent", "track": "stable"}


async def original(stage, *objects):
    for each in objects:
        stage.cluster.put(each)
    return await Original.read("default", "agent", "profile", stage.cluster)


async def dry_run(stage, **spec):
    await stage.bench.put(runs.config_map())
    world = stage.bench.world
    return await forecast(runs.improvement_run(**CANARY | spec), world.sealer, world.locks, Pending())


async def test_a_copy_reads_its_own_config_map_wherever_the_original_reads_the_target(stage):
    reads = {
        "env": [{"name": "P", "valueFrom": {"configMapKeyRef": {"name": "profile", "key": "prompt.md"}}}],
        "envFrom": [{"configMapRef": {"name": "profile"}}, {"configMapRef": {"name": "other"}}],
    }
    projected = {"name": "p", "projected": {"sources": [{"configMap": {"name": "profile"}}]}}
    obj = deployment(container=reads, volumes=[projected], initContainers=[{"name": "i"} | copy.deepcopy(reads)])
    found = await original(stage, obj)
    before = copy.deepcopy(found.obj)
    copied = found.copied({"name": "sibling"}, 2)

    pod = str(copied["spec"]["template"]["spec"])
    assert (pod.count("'sibling'"), pod.count("'profile'"), pod.count("'other'")) == (5, 0, 2)
    assert (copied["metadata"], copied["spec"]["replicas"], found.obj) == ({"name": "sibling"}, 2, before)
    assert not selects(copied["spec"]["selector"], obj["spec"]["template"]["metadata"]["labels"])


async def test_the_copies_leave_the_originals_selector_but_not_its_service(stage):
    found = await original(stage, deployment(labels=TRACKED), autoscaler())
    found.check(["prompt.md"])
    assert found.labels == {"app": "agent"}


@pytest.mark.parametrize(
    "needs",
    [
        made(names.NETWORK_POLICY, "in", podSelector={"matchLabels": {"track": "stable"}}),
        made(
            names.NETWORK_POLICY, "db", podSelector={}, ingress=[{"from": [{"podSelector": {"matchLabels": TRACKED}}]}]
        ),
        made(names.SERVICE, "metrics", selector={"track": "stable"}),
        deployment(
            labels=TRACKED,
            container={"env": [{"name": "T", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['track']"}}}]},
        ),
    ],
)
async def test_a_label_that_something_else_needs_is_kept_and_then_an_autoscaler_rules_out_the_canary(stage, needs):
    found = await original(stage, deployment(labels=TRACKED), needs)
    found.check(["prompt.md"])
    assert found.labels == TRACKED
    with pytest.raises(BadInput, match='"hpa" would count the copies'):
        (await original(stage, autoscaler())).check(["prompt.md"])


@pytest.mark.parametrize(
    ("operator", "values", "expected"),
    [("In", ["x"], [True, False, False]), ("NotIn", ["x"], [False, True, True]),
     ("Exists", [], [True, True, False]), ("DoesNotExist", [], [False, False, True])],
)  # fmt: skip
def test_expressions_select_as_kubernetes_does(operator, values, expected):
    selector = {"matchExpressions": [{"key": "k", "operator": operator, "values": values}]}
    assert [selects(selector, labels) for labels in ({"k": "x"}, {"k": "y"}, {})] == expected


def test_the_copies_come_as_near_to_the_percentage_as_whole_pods_can():
    for replicas in range(1, 60):
        for percent in range(1, 41):
            pods = Original(deployment(replicas), "profile", [], [], []).pods_for(percent)
            nearest = min(abs(share(replicas, each) - percent / 100) for each in range(1, 200))
            assert abs(share(replicas, pods) - percent / 100) == nearest


def test_the_name_of_a_copy_is_whole_in_its_pods_names():
    assert len(name_of("a" * 24 + "." + "b" * 200, "control", "uid")) + len("-0123456789-") <= 58
    assert ".-" not in name_of("a" * 24 + ".b", "control", "uid")


_ONE_KEY = [{"name": "p", "configMap": {"name": "profile", "items": [{"key": "other", "path": "other"}]}}]
_CLAIM = [{"name": "p", "configMap": {"name": "profile"}}, {"name": "d", "persistentVolumeClaim": {"claimName": "d"}}]
_BOTH = [{"name": "p", "mountPath": "/p"}, {"name": "d", "mountPath": "/d"}]


@pytest.mark.parametrize(
    ("obj", "why"),
    [
        (deployment(container={"volumeMounts": []}), "take no volume or variable"),
        (deployment(volumes=_ONE_KEY), 'do not read "prompt.md"'),
        (deployment(volumes=_CLAIM, container={"volumeMounts": _BOTH}), 'can write the volume "d"'),
        (deployment(hostNetwork=True), "port of their node"),
        (deployment(container={"ports": [{"containerPort": 80, "hostPort": 80}]}), "port of their node"),
        (deployment(0), "scaled to zero"),
        (
            deployment() | {"metadata": made("", "agent")["metadata"]},
            "kubectl label deployment agent hone.dev/canary=true",
        ),
        (service(selector={"app": "another"}), "No Service selects"),
        (service(selector=None), "No Service selects"),
        (service(internalTrafficPolicy="Local"), "its own node"),
        (autoscaler(), "would count the copies"),
    ],
)
async def test_a_workload_that_cannot_be_copied_is_refused_before_any_spend(stage, obj, why):
    stage.cluster.put(obj)
    with pytest.raises(BadInput, match=r"^activation\.canary: ") as refusal:
        await dry_run(stage)
    assert why in str(refusal.value)
    handle = await stage.bench.start(**CANARY)
    assert (handle.status.outcome, handle.status.spend.executions) == ("failed", 0)


@pytest.mark.parametrize(("replicas", "warns"), [(1, True), (4, False)])
async def test_a_dry_run_says_when_there_are_too_few_pods_for_a_small_difference(stage, replicas, warns):
    stage.cluster.put(deployment(replicas))
    assert ("so few pods" in (await dry_run(stage)).canary) == warns


async def test_a_volume_that_is_only_read_may_be_shared(stage):
    stage.cluster.put(deployment(volumes=_CLAIM, container={"volumeMounts": [_BOTH[0], _BOTH[1] | {"readOnly": True}]}))
    assert "10% of the pods each" in (await dry_run(stage)).canary


@pytest.mark.parametrize(
    ("activation", "why"),
    [
        ({"canary": {}}, "Name the Deployment"),
        ({"canary": {"deployment": "agent", "timeout": "168h"}}, "would expire first"),
        ({"canary": {"deployment": "agent", "timeout": "1m"}}, "during live.initialDelay"),
    ],
)
async def test_a_canary_that_could_never_pass_is_refused(stage, activation, why):
    with pytest.raises(BadInput, match=why):
        await dry_run(stage, activation=activation)


async def test_without_a_cluster_a_canary_is_refused_and_not_skipped_but_an_evaluation_ignores_it(stage):
    stage.bench.world.settings.clustered = False
    with pytest.raises(BadInput, match="needs a cluster"):
        await dry_run(stage)
    assert (await dry_run(stage, generators=[])).canary is None


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        ({"live": None}, "needs live"),
        ({"live": {"type": "feedback", "guards": [ERRORS]}}, "only with type: prometheus"),
        ({"live": LIVE | {"guards": [ERRORS, ERRORS]}}, "a name of its own"),
        ({"live": LIVE | {"guards": [ERRORS | {"margin": 5}]}}, "0.01 is one point"),
        ({"live": LIVE | {"guards": [canary_bench.LATENCY | {"margin": 20}]}}, "0.2 is 20%"),
    ],
)
def test_a_spec_that_could_not_be_measured_is_refused(spec, why):
    with pytest.raises(BadInput, match=why):
        RunRequest.parse(runs.improvement_run(**CANARY | spec)["spec"], "spec")


async def test_the_proposal_names_the_deployment_that_was_implied_and_a_deidentified_bundle_does_not(stage):
    obj = deployment()
    obj["metadata"] |= {"name": "payroll", "labels": {names.RESTART: "true"}}
    stage.cluster.put(obj)
    target = {"configMapRef": {"name": "profile"}, "restart": [{"name": "payroll"}]}
    await stage.propose(live=LIVE, target=target, activation={"canary": {}})
    sealed = (await stage.handle.proposal())["spec"]["sealed"]
    assert sealed["activation"]["canary"] == {"percent": 10, "timeout": "24h", "deployment": "payroll"}

    world = stage.bench.world
    parts = world.records, world.store, world.runs, world.adapters, world.locks
    pieces = await export.zipped("default", stage.name, *parts, deidentify=True)
    with zipfile.ZipFile(BytesIO(b"".join([each async for each in pieces]))) as bundle:
        assert b"payroll" not in b"".join(map(bundle.read, bundle.namelist()))
