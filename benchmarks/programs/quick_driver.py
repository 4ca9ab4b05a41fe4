"""GATEWAY POD [SECONDS]: stands in for a driver and for the agent of server.py, which it answers for at once.

It takes as many tasks as the gateway gives. With SECONDS it takes one so often, until its stdin closes, and then prints
when each request was due and how long after that it was answered. The credential is in $TOKEN.
"""

import functools
import http.client
import json
import os
import select
import sys
import time
from typing import Any
from urllib.parse import urlsplit

gateway, pod = http.client.HTTPConnection(urlsplit(sys.argv[1]).netloc), sys.argv[2]
pause = float(sys.argv[3]) if sys.argv[3:] else 0.0


def call(path: str, body: object = None) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    gateway.request("POST" if body else "GET", f"/sandbox/v1/{path}", json.dumps(body) if body else None, headers)
    response = gateway.getresponse()
    if response.status != 200:
        sys.exit(f"{path}: {response.status} {response.read().decode()}")
    return json.load(response)


@functools.cache
def skill(profile: str) -> int:
    return int(call(f"profiles/{profile}")["data"]["prompt.md"])


def result(work: dict[str, Any], profile: str) -> dict[str, object]:
    difficulty, team, _ = work["input"].split(" ", 2)
    output = team if int(difficulty) < skill(profile) else "unknown"
    return {"lease": work["lease"], "output": output, "latencyMs": 1 + work["seed"] % 1000 / 1000}


call("hello", {"pod": pod, "network": "none"})
request: dict[str, Any] = {"pod": pod, "results": [], "holding": [], "profile": None, "process": 0}
due, timed = time.time(), []
while not (reply := call("exchange", request | {"want": 1 if pause else 512}))["finished"]:
    if pause:
        # From when it was due, so that a stall counts against every request that it held up.
        timed.append((due, time.time() - due))
        due += pause
    request["results"] = [result(each, reply["profile"]) for each in reply["work"]]
    if reply["work"]:
        request |= {"profile": reply["profile"], "process": reply["process"]}
    if pause and select.select([sys.stdin], [], [], max(0.0, due - time.time()))[0]:
        print(json.dumps(timed), flush=True)
        pause = 0.0
