"""A deployed agent that counts its right answers, with clients that reach it through its Service."""

from e2e import objects
from e2e.cluster import IMAGE

AGENT = """
import json, os
from http.server import *
prompt, served, characters = open("/profile/prompt.md").read(), {"true": 0, "false": 0}, [0]
name = os.environ["AGENT"]
if "crash" in prompt: raise SystemExit(3)
class Agent(BaseHTTPRequestHandler):
    def reply(self, text):
        self.send_response(200); self.send_header("Content-Type", "text/plain"); self.end_headers()
        self.wfile.write(text.encode())
    def do_GET(self):
        counts = "".join(f'answers_total{{agent="{name}",correct="{k}"}} {n}\\n' for k, n in served.items())
        self.reply(counts + f'prompt_characters_total{{agent="{name}"}} {characters[0]}\\n')
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = asked["input"].upper() if "upper" in prompt else asked["input"]
        served[json.dumps(answer == asked.get("wanted"))] += 1
        characters[0] += len(prompt)
        self.reply(json.dumps({"output": answer}))
    def log_message(self, *_): pass
HTTPServer(("", 8080), Agent).serve_forever()
"""
CLIENTS = """
import json, os, random, socket, sys, time
address = os.environ[sys.argv[1].upper().replace("-", "_") + "_SERVICE_HOST"], 8080
while True:
    time.sleep(0.015)
    body = json.dumps({"input": "hello", "wanted": "HELLO" if random.random() < float(sys.argv[2]) else "hello"})
    try:
        with socket.create_connection(address, 1) as connection:
            connection.sendall(f"POST / HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n{body}".encode())
            while connection.recv(4096): pass
    except OSError: pass
"""


def _pod(container, **more):
    locked = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    # Without a request, a busy node would starve it, and the traffic would be too thin to judge.
    common = {"image": IMAGE, "securityContext": locked, "resources": {"requests": {"cpu": "30m"}}}
    return {
        "containers": [container | common],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "terminationGracePeriodSeconds": 0,
    } | more


def deployed(name, replicas=1, selector=None):
    """The target, the Deployment that mounts it, and its Service. `selector` has further labels of the Deployment's."""
    agent = {
        "name": "agent",
        "command": ["python3", "-c", AGENT],
        "env": [{"name": "AGENT", "value": name}],
        "ports": [{"name": "metrics", "containerPort": 8080}],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
        "volumeMounts": [{"name": "p", "mountPath": "/profile"}],
    }
    labels, metadata = {"app": name} | (selector or {}), {"name": name, "labels": {"hone.dev/restart": "true"}}
    pod = _pod(agent, volumes=[{"name": "p", "configMap": {"name": name}}])
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    service = {"selector": {"app": name}, "ports": [{"port": 8080}]}
    return [
        objects.target(name),
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec | {"replicas": replicas}},
    ]


def clients(name, shouting):
    """A pod with a connection for each request, of which this share wants upper case. Create the Service first."""
    container = {"name": "clients", "command": ["python3", "-Sc", CLIENTS, name, str(shouting)]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"{name}-clients"}, "spec": _pod(container)}


def counters(name):
    successes, total = f'answers_total{{agent="{name}",correct="true"}}', f'answers_total{{agent="{name}"}}'
    return {"secretRef": {"name": "prometheus"}, "successes": successes, "total": total}


def endpoint(url):
    metadata = {"name": "prometheus", "labels": {"hone.dev/endpoint": "true"}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"baseUrl": url}}
