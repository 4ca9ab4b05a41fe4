"""What each of the chart's values renders. These need Helm, but no cluster."""

import json
import shutil

import pytest
import yaml

from e2e.chart import CHART, environment_of, pod_of, render
from e2e.cluster import ROOT

DATABASE = "database.urlSecret.name=postgres"
DIGEST = "sha256:" + "0a" * 32
SELECTOR = {"app.kubernetes.io/name": "hone", "app.kubernetes.io/component": "operator"}


def brief(*settings, **options):
    """Without the CRDs, which take most of the time."""
    return render("crds.enabled=false", *settings, **options)


def container_of(objects):
    return pod_of(objects)["containers"][0]


def test_a_database_takes_the_place_of_the_volume_and_lets_replicas_reach_each_other():
    alone, shared = brief(), brief(DATABASE, "replicas=3", "persistence.existingClaim=old")
    assert "HONE_DATABASE_URL" not in environment_of(alone)
    assert alone["PersistentVolumeClaim", "hone"]["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    assert environment_of(shared)["HONE_DATABASE_URL"] == {"secretKeyRef": {"name": "postgres", "key": "url"}}
    assert shared["Deployment", "hone"]["spec"]["replicas"] == 3
    assert all("emptyDir" in each for each in pod_of(shared)["volumes"])
    assert {"podSelector": {"matchLabels": SELECTOR}} in shared["NetworkPolicy", "hone"]["spec"]["ingress"][0]["from"]
    assert ("PersistentVolumeClaim", "hone") not in brief(DATABASE)
    assert environment_of(brief(DATABASE, "persistence.enabled=false"))["HONE_STORE_PERSISTENT"] == "true"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["strategy.type=RollingUpdate"], "Recreate"),
        ([DATABASE], "Recreate"),
        ([DATABASE, "strategy.type=RollingUpdate"], "RollingUpdate"),
        ([DATABASE, "strategy.type=RollingUpdate", "maintenance=true"], "Recreate"),
    ],
)
def test_without_sight_of_the_cluster_pods_overlap_only_on_a_database_and_on_request(settings, expected):
    assert brief(*settings)["Deployment", "hone"]["spec"]["strategy"]["type"] == expected


def test_in_maintenance_there_is_one_pod_and_the_service_sends_it_nothing():
    chart = brief(DATABASE, "replicas=3", "maintenance=true")
    assert chart["Deployment", "hone"]["spec"]["replicas"] == 1
    assert not {"ports", "livenessProbe", "readinessProbe"} & container_of(chart).keys()
    named = [each["name"] for each in container_of(brief())["ports"]]
    assert [each["targetPort"] for each in chart["Service", "hone"]["spec"]["ports"]] == named


@pytest.mark.parametrize(
    ("setting", "values", "expected"),
    [
        ("image.tag=1.10", "", ":1.10"),
        ("image.tag=20270101", "", ":20270101"),
        ("image.tag=0123", "", ":0123"),
        ("image.tag=1234e56", "", ":1234e56"),
        ("image.pullPolicy=Never", 'image: {tag: "1.10"}', ":1.10"),
        (f"image.digest={DIGEST}", "", f"@{DIGEST}"),
    ],
)
def test_the_operator_and_its_sandboxes_run_the_image_as_it_was_written(setting, values, expected):
    chart = brief(setting, values=values)
    assert container_of(chart)["image"] == environment_of(chart)["HONE_IMAGE"] == "localhost/hone" + expected


@pytest.mark.parametrize(
    ("values", "way_out"),
    [
        *((f"image: {{tag: {tag}}}", "--set-string") for tag in ("1.10", "2.0", "0123", "1234e56", "20270101")),
        ("image: {digest: 0a0a}", "digest"),
        ("replicas: 2", "database.urlSecret.name"),
        ("{replicas: 2, maintenance: true}", "database.urlSecret.name"),
        ("replicaCount: 2", "replicaCount"),
        ("extraEnv: [{name: HONE_APPLY, value: 'true'}]", "extraEnv cannot set HONE_APPLY"),
        ("{https_proxy: 'http://proxy', extraEnv: [{name: no_proxy, value: a}]}", "extraEnv cannot set no_proxy"),
        ("extraEnv: [{name: HONE_DATABASE_URL, value: 'postgresql://host'}]", "database.urlSecret.name"),
        ("https_proxy: socks5://proxy", "must name an HTTP proxy"),
        ("podLabels: {app.kubernetes.io/name: other}", "podLabels cannot set"),
        ("podLabels: {hone.dev/lane: search}", "podLabels cannot set"),
        ("podLabels: {version: 1.10}", "string"),
        ("volumes: [{name: store, emptyDir: {}}]", "another name"),
        ("podDisruptionBudget: {enabled: true, minAvailable: 1, maxUnavailable: 1}", "not both"),
    ],
)
def test_values_that_cannot_work_are_refused_with_the_way_out(values, way_out):
    assert way_out in brief(values=values, check=False)


def test_what_a_platform_team_sets_reaches_the_pod():
    spread = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}
    password = {"secretKeyRef": {"name": "proxy", "key": "password"}}
    given = {
        "extraEnv": [{"name": "PASSWORD", "valueFrom": password}, {"name": "HTTPS_PROXY", "value": "http://proxy"}],
        "http_proxy": "http://me:$(PASSWORD)@proxy",
        "volumes": [{"name": "plugins", "emptyDir": {}}],
        "volumeMounts": [{"name": "plugins", "mountPath": "/plugins"}],
        "podLabels": {"team": "1.10"},
        "podAnnotations": {"note": "{{ a }}: b"},
        "securityContext": {"runAsUser": 1000650000, "seccompProfile": {"type": "Localhost", "localhostProfile": "a"}},
        "containerSecurityContext": {"readOnlyRootFilesystem": False},
        "serviceAccount": {"annotations": {"iam.example.com/role": "hone"}},
        "priorityClassName": "platform",
        "topologySpreadConstraints": [spread, spread | {"labelSelector": {}}],
        "podDisruptionBudget": {"enabled": True, "minAvailable": "50%"},
        "sandbox": {"imagePullSecrets": [{"name": "first"}, {"name": "second"}]},
    }
    chart = brief(values=json.dumps(given))
    pod, container, env = pod_of(chart), container_of(chart), environment_of(chart)
    # The kubelet expands only a variable that comes earlier.
    assert container["env"][:2] == given["extraEnv"]
    assert (env["HTTP_PROXY"], env["HONE_SANDBOX_PULL_SECRETS"]) == (given["http_proxy"], "first second")
    assert (pod["volumes"][-1:], container["volumeMounts"][-1:]) == (given["volumes"], given["volumeMounts"])
    metadata = chart["Deployment", "hone"]["spec"]["template"]["metadata"]
    assert (SELECTOR | given["podLabels"]).items() <= metadata["labels"].items()
    assert (metadata["annotations"], pod["priorityClassName"]) == (given["podAnnotations"], "platform")
    assert chart["ServiceAccount", "hone"]["metadata"]["annotations"] == given["serviceAccount"]["annotations"]
    usual = brief()
    assert pod["securityContext"] == pod_of(usual)["securityContext"] | given["securityContext"]
    assert container["securityContext"] == container_of(usual)["securityContext"] | given["containerSecurityContext"]
    assert [each["labelSelector"] for each in pod["topologySpreadConstraints"]] == [{"matchLabels": SELECTOR}, {}]
    budget = chart["PodDisruptionBudget", "hone"]["spec"]
    assert (budget["minAvailable"], budget.get("maxUnavailable")) == ("50%", None)
    assert ("PodDisruptionBudget", "hone") not in usual
    assert brief("podDisruptionBudget.enabled=true")["PodDisruptionBudget", "hone"]["spec"]["maxUnavailable"] == 1


@pytest.mark.parametrize(
    ("resources", "limit"),
    [
        ("{}", "1Gi"),
        ("{requests: {memory: 1024Mi}}", "1Gi"),
        ("{requests: {memory: 1.5Gi}}", "1.5Gi"),
        ("{requests: {memory: 1100M}}", "1100M"),
        ("{requests: {memory: 4000000000}}", 4000000000),
        ("{requests: {memory: 4Gi}, limits: {memory: 8Gi}}", "8Gi"),
        ("{limits: null}", None),
        ("{requests: null}", "1Gi"),
    ],
)
def test_the_default_memory_limit_gives_way_to_a_larger_request(resources, limit):
    assert container_of(brief(values=f"resources: {resources}"))["resources"].get("limits", {}).get("memory") == limit


def test_the_values_of_the_last_release_render_as_the_present_defaults_do(tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "hone")
    shutil.copy(ROOT / "e2e/released_values.yaml", chart / "values.yaml")
    present = render("resources.limits=null")
    assert render(chart=chart) == present
    assert {kind for kind, _ in present.keys() - brief().keys()} == {"CustomResourceDefinition"}
    assert ("PodDisruptionBudget", "hone") in render(DATABASE, "podDisruptionBudget.enabled=true", chart=chart)


def test_the_schema_and_the_guide_cover_every_value():
    schema, guide = json.loads((CHART / "values.schema.json").read_text()), ROOT / "docs/guides/operating.md"
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert schema["properties"].keys() - {"global"} == values.keys()
    assert [name for name in values if f"`{name}" not in guide.read_text()] == []
