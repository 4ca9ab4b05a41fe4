"""Deployed agents get a change that wins offline. It is tried on a share of their traffic before it is written."""

import json
import os

import pytest

from e2e import objects, prometheus, served
from e2e.cluster import message

BASE, CHANGED = objects.target()["data"], {"prompt.md": "Use upper case."}
_LENGTH = {"sum": 'prompt_characters_total{agent="good"}', "count": 'answers_total{agent="good"}'}
PROMPT_LENGTH = {"name": "prompt-length", "type": "mean", "mean": _LENGTH, "margin": 1}


def run(name, timeout="200s", prompt=CHANGED["prompt.md"], **live):
    return objects.run(
        name,
        prompt=prompt,
        target={"configMapRef": {"name": name}, "restart": [{"name": name}]},
        live={"type": "prometheus", "prometheus": served.counters(name), "initialDelay": "2s", "minSamples": 50} | live,
        activation={"canary": {"percent": 25, "timeout": timeout}},
    )


def autoscaler(name):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "maxReplicas": 5}
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def state(wanted):
    return lambda obj: obj["status"].get("canary", {}).get("state") == wanted


def copies(space):
    return space.get("deployments,configmaps", "-l", "hone.dev/canary-of")["items"]


@pytest.fixture
def scraped(space, tmp_path):
    with prometheus.scraping(tmp_path, host=os.environ["HONE_CLUSTER_HOST"], pods_of=[space.name]) as value:
        space.apply(served.endpoint(value.url))
        yield value


def test_a_good_change_is_written_and_one_that_harms_traffic_never_is(space, scraped):
    space.apply(*served.deployed("good", 2, {"track": "stable"}), autoscaler("good"), *served.deployed("harmed", 2))
    space.apply(served.clients("good", 0.9), served.clients("harmed", 0.1), *served.deployed("frail"))
    runs = run("good", guards=[PROMPT_LENGTH]), run("harmed"), run("frail", prompt="Use upper case, and crash.")
    good, harmed, frail = space.proposals(*runs)
    space.review(frail)
    before = space.get("configmap/harmed")["metadata"]["resourceVersion"]
    assert "in its canary" in space.hone("review", good, "approve").stdout
    space.review(harmed)

    assert space.until(f"activation/{good}", state("measuring"))["status"]["canary"]["podShare"] == 0.25
    assert len(space.get("pods", "-l", "app=good,track=stable")["items"]) == 2
    assert len(space.get("pods", "-l", "app=good")["items"]) == 4
    assert space.get("configmap/good")["data"] == BASE

    written, stopped = (space.outcome(f"activation/{name}") for name in (good, harmed))
    assert (written["status"]["outcome"], written["status"]["canary"]["state"]) == ("applied", "passed"), message(
        written
    )
    assert (stopped["status"]["outcome"], stopped["status"]["reasonCode"]) == ("stopped", "CanaryWorse"), message(
        stopped
    )
    passed, worse = written["status"]["canary"], stopped["status"]["canary"]
    assert passed["canary"]["rate"] > 0.7 > 0.3 > passed["control"]["rate"]
    assert worse["canary"]["rate"] < 0.3 < 0.7 < worse["control"]["rate"]
    assert passed["trafficShare"] == pytest.approx(0.25, abs=0.1)
    assert [(each["verdict"], each["delta"]) for each in passed["guards"]] == [
        ("no-worse", pytest.approx(15 / 9 - 1, abs=0.001))
    ]
    assert space.outcome(f"activation/{frail}")["status"]["reasonCode"] == "CanaryCrashed"
    assert copies(space) == []
    assert space.get("configmap/frail")["data"] == BASE
    assert space.get("configmap/good")["data"] == CHANGED
    assert space.get("configmap/harmed")["metadata"]["resourceVersion"] == before
    assert space.get("deployment/harmed")["metadata"]["generation"] == 1
    assert scraped(f'hone_canary{{activation="{harmed}",state="stopped",reason="CanaryWorse"}}') == 1
    assert space.get("events", f"--field-selector=involvedObject.name={harmed},reason=Stopped,type=Warning")["items"]
    assert "did harm in its canary" in space.hone("show", harmed).stdout.splitlines()[0]

    # Not even once the record of the canary is deleted.
    space.kubectl("delete", "activation", harmed)
    space.apply(objects.activation("anyway", proposal=harmed, promote=True))
    assert space.outcome("activation/anyway")["status"]["outcome"] == "stopped"
    assert space.get("configmap/harmed")["metadata"]["resourceVersion"] == before


def test_without_a_verdict_only_an_activator_can_have_the_change_written(space, tmp_path):
    space.apply(*served.deployed("idle"), served.endpoint("http://127.0.0.1:1"), autoscaler("idle"))
    (tmp_path / "run.json").write_text(json.dumps(run("idle", "40s")))
    dry_run = ("apply", "-f", tmp_path / "run.json", "--dry-run")
    assert "would count the copies" in " ".join(space.hone(*dry_run, check=False).stderr.split())
    space.kubectl("delete", "hpa", "idle")
    assert "33% of the pods each" in " ".join(space.hone(*dry_run).stdout.split())

    (name,) = space.proposals(run("idle", "40s"))
    space.review(name)
    space.until(f"activation/{name}", lambda each: each["status"].get("canary", {}).get("podShare"))
    assert len(copies(space)) == 4
    assert f"abort {name}" in space.hone("revert", "configmap/idle", check=False).stderr
    space.paste(*space.commands(f"activation/{name}", "hone abort"))
    assert (space.outcome(f"activation/{name}")["status"]["outcome"], copies(space)) == ("aborted", [])
    space.hone("abort", name)

    space.apply(objects.activation("again", proposal=name))
    assert (space.outcome("activation/again")["status"]["outcome"], copies(space)) == ("timed-out", [])
    assert space.get("configmap/idle")["data"] == BASE
    space.grant("oncall", "hone-reverter")
    (promote,) = space.commands("activation/again", "hone promote")
    assert "hone-activator" in space.paste(promote, user="oncall", check=False).stderr
    assert space.outcome(space.paste(promote).stdout.split()[0])["status"]["outcome"] == "applied"
    assert "already-applied" in space.hone("promote", "again", check=False).stdout
    assert space.get("configmap/idle")["data"] == CHANGED
