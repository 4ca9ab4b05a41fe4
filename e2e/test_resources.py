"""What the API server itself holds: schemas, CEL rules and documentation."""

import pytest

from e2e import objects
from e2e.cluster import IMAGE, ROOT, execute, holds, message

HTTP = {"http": {"body": {"messages": [{"text": "$input"}]}}}
SHOP = {"name": "shop", "image": IMAGE, "port": 9000}
POLITE = {"name": "polite", "type": "regex", "regex": {"pattern": "please"}}


@pytest.fixture(scope="module")
def suspended(spaces):
    space = spaces()
    space.apply(objects.target(), objects.run(agent=HTTP, suspend=True, gates={"minGain": 0.01}, criteria=[POLITE]))
    return space


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"agent": {"image": "other"}}, "agent cannot change"),
        ({"agent": {"http": {"body": {"messages": "$input"}}}}, "agent cannot change"),
        ({"tasks": {"sources": [{"inline": [objects.row("other"), *objects.rows()[1:]]}]}}, "tasks cannot change"),
        ({"criteria": None}, "criteria cannot change"),
        ({"criteria": [POLITE | {"margin": 0.5}]}, "criteria cannot change"),
        ({"gates": None}, "gates cannot change"),
        ({"measurement": {"seed": 1}}, "measurement cannot change"),
        ({"budget": {"executions": 10}}, "can only be raised"),
        ({"budget": {"executions": None, "duration": "1h"}}, "can only be raised"),
    ],
)
def test_a_run_cannot_be_edited(suspended, change, refusal):
    assert refusal in suspended.patch("run/run", {"spec": change}, check=False).stderr


def test_a_suspended_run_is_sealed_starts_nothing_and_takes_a_higher_budget(suspended):
    suspended.patch("run/run", {"spec": {"budget": {"executions": 6000}}})
    run = suspended.until("run/run", lambda run: run["status"]["observedGeneration"] == 2)
    assert run["status"]["manifest"].startswith("sha256:")
    assert not holds(run, "Ready")
    assert suspended.get("jobs")["items"] == []


@pytest.mark.parametrize(
    ("run", "refusal"),
    [
        (objects.run("r" * 41), "at most 40 characters"),
        (objects.run("new", budget={}), "set at least one of"),
        (objects.run("new", budget={"execution": 5}), 'unknown field "execution"'),
        (objects.run("new", gates={"confidence": 0.9}), "greater than or equal to 0.95"),
        (objects.run("new", scorer={"regex": {}}), "regex goes only with type: regex"),
        (objects.run("new", generators=[{"type": "authored"}]), "type: authored needs authored"),
        (objects.run("new", agent={"timeout": "0s"}), "timeout must be above zero"),
        (objects.run("new", agent={"sidecars": [SHOP | {"statePath": "/state"}]}), "statePath needs resetPath"),
        (objects.run("new", agent={"sidecars": [{"name": "shop", "resetPath": "/reset"}]}), "resetPath needs port"),
        (
            objects.run("new", agent={"sidecars": [SHOP | {"resetPath": "/reset"}], "concurrency": 2}),
            "attempts may not share a sidecar",
        ),
        (objects.run("new", criteria=[POLITE | {"margin": 0.1, "strict": True}]), "Set only one of them"),
        (objects.run("new", criteria=[POLITE | {"toolCalls": {}}]), "toolCalls goes only with type: tool-calls"),
        (
            objects.resource(
                "ImprovementRun", "new", objects.run()["spec"] | {"tasks": {"sources": [{"file": "t.csv"}]}}
            ),
            "hone upload",
        ),
        (objects.activation("new", proposal="a", revert="b"), "exactly one of proposal, revert"),
    ],
)
def test_a_malformed_object_is_refused_in_plain_words(suspended, run, refusal):
    assert refusal in suspended.apply(run, check=False).stderr


def test_an_unlabelled_target_is_refused_with_the_command_that_mends_it(space):
    unlabelled = objects.target()
    unlabelled["metadata"]["labels"] = {}
    space.apply(unlabelled, objects.run(tasks=objects.rows(holdout=3)))
    refused = space.outcome("run/run")
    assert (refused["status"]["outcome"], holds(refused, "Stalled")) == ("failed", True)
    execute(*message(refused).partition("To allow it: ")[2].split())
    space.until("run/run", lambda run: run["status"].get("outcome") == "needs-measurement")


def test_kubectl_explains_a_field():
    assert "Default: 0.95" in execute("kubectl", "explain", "improvementrun.spec.gates.confidence").stdout.replace(
        "\n   ", ""
    )


def test_the_chart_renders_its_options_and_refuses_a_misspelt_one():
    chart = ("helm", "template", ROOT / "charts/hone")
    assert "kind: ServiceMonitor" not in execute(*chart).stdout
    rendered = execute(
        *chart, "--set", "serviceMonitor.enabled=true,persistence.enabled=false,namespaces={team}"
    ).stdout
    assert "kind: ServiceMonitor" in rendered
    assert "kind: PersistentVolumeClaim" not in rendered
    assert 'name: hone-author\n  namespace: "team"' in rendered
    assert "enable" in execute(*chart, "--set", "apply.enable=true", check=False).stderr
