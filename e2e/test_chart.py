"""What the chart renders. These need Helm and promtool, but no cluster."""

import json

import yaml

from e2e.chart import render
from e2e.cluster import ROOT, execute

MONITORING = ROOT / "charts/hone/files/monitoring"
POLICIES = ("hone-proposals", "hone-runs", "hone-activations", "hone-reapplying", "hone-journal")


def test_each_alert_fires_when_it_should_and_only_then():
    tests = ROOT / "e2e/alerts_test.yaml"
    execute("promtool", "test", "rules", tests)
    (group,) = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"] if rule["alert"] not in tests.read_text()] == []


def test_the_rules_and_the_dashboard_are_shipped_whole_and_every_query_parses(tmp_path):
    chart = render("alerts.enabled=true", "dashboard.enabled=true")
    assert chart["PrometheusRule", "hone"]["spec"] == yaml.safe_load((MONITORING / "alerts.yaml").read_text())
    panels = json.loads(chart["ConfigMap", "hone-dashboard"]["data"]["hone.json"])["panels"]
    queries = [target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    execute("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_confinement_moves_every_right_over_namespaced_objects_into_roles():
    confined = render("confined=true", "namespaces={team}")
    wide, own = (confined[kind, "hone-operator"]["rules"] for kind in ("ClusterRole", "Role"))
    assert [(*rule["resources"], *rule["verbs"], *rule.get("resourceNames", [])) for rule in wide] == [
        ("namespaces", "get", "team"),
        ("tokenreviews", "create"),
        ("subjectaccessreviews", "create"),
        ("validatingadmissionpolicies", "validatingadmissionpolicybindings", "get", *POLICIES),
    ]
    assert own == render()["ClusterRole", "hone-operator"]["rules"][:-4]
    assert "at least one namespace" in render("confined=true", check=False)


def test_every_admission_policy_and_its_binding_outlast_an_uninstall():
    kept = {
        key
        for key, each in render().items()
        if key[0].startswith("Validating") and each["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    }
    assert kept == {(f"ValidatingAdmissionPolicy{part}", name) for name in POLICIES for part in ("", "Binding")}
