"""Two deployed agents get the same change. It suits the traffic of one, and harms that of the other."""

import os

from e2e import objects, prometheus
from e2e.cluster import IMAGE

AGENT = """
import json, os
from http.server import *
prompt, served = open("/profile/prompt.md").read(), {"true": 0, "false": 0}
class Agent(BaseHTTPRequestHandler):
    def reply(self, text):
        self.send_response(200); self.send_header("Content-Type", "text/plain"); self.end_headers()
        self.wfile.write(text.encode())
    def do_GET(self):
        self.reply("".join(f'answers_total{{correct="{k}"}} {n}\\n' for k, n in served.items()))
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = asked["input"].upper() if "upper" in prompt else asked["input"]
        served[json.dumps(answer == asked.get("wanted"))] += 1
        self.reply(json.dumps({"output": answer}))
    def log_message(self, *_): pass
HTTPServer(("", 8080), Agent).serve_forever()
"""
TRAFFIC = """
import json, random, sys, time, urllib.request
while True:
    time.sleep(0.02)
    body = json.dumps({"input": "hello", "wanted": "HELLO" if random.random() < float(sys.argv[1]) else "hello"})
    try: urllib.request.urlopen("http://localhost:8080", body.encode()).read()
    except OSError: pass
"""


def deployed(name, shouting):
    """The agent, with a neighbour that sends it requests, of which this share wants upper case."""
    locked = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    agent = {
        "name": "agent",
        "command": ["python3", "-c", AGENT],
        "volumeMounts": [{"name": "p", "mountPath": "/profile"}],
    }
    traffic = {"name": "traffic", "command": ["python3", "-c", TRAFFIC, str(shouting)]}
    # Without a request, a busy node would starve them, and the traffic would be too thin to judge.
    common = {"image": IMAGE, "securityContext": locked, "resources": {"requests": {"cpu": "100m"}}}
    pod = {
        "containers": [each | common for each in (agent, traffic)],
        "volumes": [{"name": "p", "configMap": {"name": name}}],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "terminationGracePeriodSeconds": 0,
    }
    labels, metadata = {"app": name}, {"name": name, "labels": {"hone.dev/restart": "true"}}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    service = {"selector": labels, "ports": [{"port": 8080}]}
    return [
        objects.target(name),
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service},
    ]


def run(name, on, **more):
    counters = {
        "successes": f'answers_total{{job="{on}:8080",correct="true"}}',
        "total": f'answers_total{{job="{on}:8080"}}',
    }
    whole = objects.run(
        name,
        target={"configMapRef": {"name": on}, "restart": [{"name": on}]},
        live={
            "type": "prometheus",
            "prometheus": counters | {"secretRef": {"name": "prometheus"}},
            "initialDelay": "3s",
            "window": "8s",
            "minSamples": 30,
            "onRegression": "revert",
        },
        yardstick={"enabled": True},
        **more,
    )
    whole["spec"]["agent"] = {"from": {"deployment": on, "container": "agent"}, "http": {}}
    return whole


def test_a_good_change_is_confirmed_and_a_harmful_one_is_reverted_with_no_ones_help(space, tmp_path):
    space.apply(*deployed("good", 0.9), *deployed("harmed", 0.1))
    services = [f"{space.name}/{name}:8080" for name in ("good", "harmed")]
    with prometheus.scraping(tmp_path, services, os.environ["HONE_CLUSTER_HOST"]) as value:
        metadata = {"name": "prometheus", "labels": {"hone.dev/endpoint": "true"}}
        space.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"baseUrl": value.url}})
        good, harmed = space.proposals(run("good", "good"), run("harmed", "harmed"))
        # A whole baseline, in both.
        value('min(count_over_time(answers_total{correct="true"}[1m])) > 16')
        for name in (good, harmed):
            assert space.get(f"proposal/{name}")["spec"]["sealed"]["deployedAgent"]["image"] == IMAGE
            space.review(name)

        def verdict(name):
            ended = lambda each: each["status"].get("live", {}).get("verdict", "measuring") != "measuring"  # noqa: E731
            return space.until(f"activation/{name}", ended)["status"]["live"]

        confirmed, regressed = verdict(good), verdict(harmed)
        assert confirmed["verdict"] == "improved", confirmed["message"]
        assert regressed["verdict"] == "regressed", regressed["message"]
        assert (regressed["baseline"]["rate"] > 0.7, regressed["current"]["rate"] < 0.3) == (True, True)

        rolled = lambda each: [one["state"] for one in each["status"].get("restarts", [])] == ["done"]  # noqa: E731
        assert space.until(f"activation/{regressed['revert']}", rolled)["status"]["outcome"] == "applied"
        right, every = (
            f'sum(increase(answers_total{{job="harmed:8080"{only}}}[3s]))' for only in (',correct="true"', "")
        )
        assert value(f"{right} / ({every} > 30) > 0.7")

    assert space.get("configmap/harmed")["data"] == objects.target()["data"]
    assert space.get("configmap/good")["data"] == {"prompt.md": "Use upper case."}
    assert len(space.get("activations")["items"]) == 3

    space.apply(run("next", "harmed", suspend=True))
    cue = space.until("run/next", lambda each: each["status"].get("manifest"))["status"]["yardstick"]
    assert "hone yardstick show harmed" in str(cue)
