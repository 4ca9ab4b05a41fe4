"""The cluster as a user meets it: kubectl, helm and the hone command."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from e2e import preloaded
from e2e.form import LONG

ROOT = Path(__file__).parent.parent
IMAGE = "localhost/hone-router:dev"
ON_BARE_NODE = os.environ.get("HONE_CLUSTER") == "bare"
bare_only = pytest.mark.skipif(not ON_BARE_NODE, reason="it needs the bare node's firewall or process table")
_spawn = functools.partial(subprocess.run, capture_output=True, text=True)


def execute(*command, given=None, check=True, env=None, run=_spawn):
    done = run(list(map(str, command)), input=given, timeout=420, env=env)
    assert done.returncode == 0 or not check, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def install(*settings):
    execute("bash", ROOT / "e2e/install.sh", *(word for each in settings for word in ("--set", each)))


def message(obj, type_="Ready"):
    return next((each["message"] for each in obj["status"].get("conditions", []) if each["type"] == type_), "")


def holds(obj, type_):
    return any(c["type"] == type_ and c["status"] == "True" for c in obj.get("status", {}).get("conditions", []))


class Space:
    """One namespace."""

    def __init__(self, name):
        self.name = name

    def kubectl(self, *words, **options):
        return execute("kubectl", "--namespace", self.name, *words, **options)

    def hone(self, *words, **options):
        command = (Path(sys.executable).with_name("hone"), "--namespace", self.name, *words)
        return execute(*command, run=_spawn if LONG else preloaded.run, **options)

    def apply(self, *objects, user=None, check=True):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.kubectl("apply", "-f", "-", *([f"--as={user}"] if user else []), given=text, check=check)

    def patch(self, what, change, user=None, check=True):
        who = [f"--as={user}"] if user else []
        return self.kubectl("patch", what, "--type", "merge", "-p", json.dumps(change), *who, check=check)

    def get(self, *words):
        return json.loads(self.kubectl("get", *words, "-o", "json").stdout)

    def until(self, what, condition, *selectors, seconds=240):
        """The first version of an object, or of any of a kind, that meets the condition."""
        kind, _, name = what.partition("/")
        command = ["kubectl", "--namespace", self.name, "get", kind, "--watch", f"--request-timeout={seconds}s"]
        command += ["-o", 'jsonpath={@}{"\\n"}', *selectors, *([f"--field-selector=metadata.name={name}"] * bool(name))]
        last = None
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watch:
            try:
                for line in watch.stdout:
                    if condition(last := json.loads(line)):
                        return last
            finally:
                watch.kill()
        pytest.fail(f"{what} never got there. Its last status: {last and last.get('status')}")

    def outcome(self, what):
        return self.until(what, lambda obj: obj["status"].get("outcome"))

    def commands(self, what, cue):
        """The kubectl commands of an object's message, once that holds the cue."""
        said = message(self.until(what, lambda obj: cue in message(obj)))
        return said.partition("\nWith kubectl:\n")[2].splitlines()

    def paste(self, line, user=None, **options):
        """Run a line in a shell whose kubectl is that of this user, in this namespace."""
        flags = f"--namespace {self.name}" + (f" --as={user}" if user else "")
        return execute("sh", "-c", f'kubectl() {{ command kubectl {flags} "$@"; }}\n{line}', **options)

    def receipts(self, run, *flags):
        return json.loads(self.hone("get", "receipts", run, *flags, "-o", "json").stdout)["items"]

    def review(self, proposal, decision="approve", user=None, check=True, **fields):
        me = user or execute("kubectl", "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").stdout
        review = {"decision": decision, "reviewer": me} | fields
        return self.patch(f"proposal/{proposal}", {"spec": {"review": review}}, user, check)

    def grant(self, user, role):
        self.kubectl("create", "rolebinding", f"{user}-{role}", "--clusterrole", role, "--user", user)

    def proposals(self, *runs):
        self.apply(*runs)
        ended = [self.outcome(f"run/{run['metadata']['name']}") for run in runs]
        assert [run["status"]["outcome"] for run in ended] == ["proposed"] * len(runs), list(map(message, ended))
        return [run["status"]["proposal"] for run in ended]


OPERATOR = Space("hone-system")


def operator_processes():
    """Only on the bare node, whose process table holds only the cluster's own processes."""
    for process in Path("/proc").glob("[0-9]*") if ON_BARE_NODE else ():
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes() == b"python\0-m\0hone.app.operator\0":
                yield process


def kill_operator():
    """With SIGKILL on the bare node."""
    for process in operator_processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(process.name), signal.SIGKILL)
    # A new pod spares the wait that the kubelet puts before a restart.
    OPERATOR.kubectl("delete", "pods", "--all", "--grace-period=1")
    OPERATOR.until("pods", lambda pod: any(each["ready"] for each in pod["status"].get("containerStatuses", [])))
