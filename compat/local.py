"""Uses `hone --local` as a person does, in one folder."""

import json
import subprocess
import sys
from pathlib import Path

from compat.provider import KEY

HERE = Path(__file__).parent
PYTHON = str(HERE / ".venv/bin/python")
"""Has the frameworks, and not Hone."""
PROGRAMS = HERE / "node_modules/.bin"


def endpoint(base_url, name="model", key=KEY):
    metadata = {"name": name, "labels": {"hone.dev/endpoint": "true"}}
    strings = {"baseUrl": base_url, "apiKey": key}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": strings}


def target(data, name="profile"):
    metadata = {"name": name, "labels": {"hone.dev/target": "true"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def improvement_run(spec, name="case"):
    return {"apiVersion": "hone.dev/v1alpha1", "kind": "ImprovementRun", "metadata": {"name": name}, "spec": spec}


def tool_calls(receipt):
    return [call for turn in receipt["transcript"]["turns"] for call in turn.get("toolCalls", [])]


class Hone:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, statuses=(0,)):
        """Run the command, and return what it printed."""
        command = [Path(sys.executable).with_name("hone"), "--local", ".hone", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode in statuses, done.stdout + done.stderr
        return done.stdout

    def apply(self, *manifests, name="case"):
        """Apply the manifests, and return the status of the run once it has ended, however it did."""
        (self.folder / "run.yaml").write_text("\n---\n".join(map(json.dumps, manifests)))
        print(self("apply", "-f", "run.yaml", "--wait", statuses=(0, 1)))
        return json.loads(self("-o", "json", "get", "runs", name))["status"]

    def receipts(self, name="case"):
        return [json.loads(line) for line in self("get", "receipts", name, "--open").splitlines()]
