"""RUN: takes it from upload to activation and export in one process, as an operator would. Prints a line a step."""

import contextlib
import importlib
import io
import json
import resource
import sys
import time
from typing import Any

from hone.cli.main import app

# On a cluster, the process also holds kopf, the Kubernetes client and the metrics.
importlib.import_module("hone.app.operator.process")


def hone(*arguments: str) -> Any:
    with contextlib.redirect_stdout(io.StringIO()) as said:
        status = app(["--local", "state", "--quiet", "-o", "json", *arguments], standalone_mode=False)
    if status:
        raise SystemExit(f"hone {' '.join(arguments)} ended with status {status}:\n{said.getvalue()}")
    return json.loads(said.getvalue())


def step(name: str, *arguments: str) -> Any:
    started = time.perf_counter()
    result = hone(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([name, time.perf_counter() - started, peak / 1e6]), flush=True)
    return result


run = step("upload, seal, search, holdout and Proposal", "apply", "-f", sys.argv[1], "--expect", "proposed")
proposal = run["items"][-1]["status"]["proposal"]
step("verify", "verify", proposal)
step("approve and activate", "review", proposal, "approve")
if [each["status"]["outcome"] for each in hone("get", "activations")["items"]] != ["applied"]:
    raise SystemExit("The approved change was not applied.")
step("export", "export", proposal, "-f", "bundle.zip")
step("export, deidentified", "export", proposal, "--deidentify", "-f", "deidentified.zip")
