"""Tries each stated limit exactly and one past it, with `hone --local` under a cap on memory and time.

python -m benchmarks.limits [WORD…]   only the limits whose name has one of the words
"""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# Stated here again, so that a limit which drifts from the docs is a failure.
KIB, MIB, GIB = 2**10, 2**20, 2**30
SECONDS = 1200
# Python 3.11 waits for each child in a thread, whose 8 MiB of stack count toward the cap although they are not used.
_MANY_CHILDREN = 3 * GIB
_AGENT = 'grep -q Shout "$HONE_PROFILE/prompt.md" && head -c 30 | tr a-z A-Z || echo no'
_CALLER = """
import os, sys, urllib.error, urllib.request
start, end = b'{"model": "main", "max_tokens": 1, "messages": [{"role": "user", "content": "', b'"}]}'
body = start + b"x" * (int(sys.argv[1]) - len(start + end)) + end
try:
    print(len(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).read()))
except urllib.error.HTTPError as error:
    sys.exit(error.read().decode())
"""


class Refused(Exception):
    """With what Hone said."""


def _row(split: str, number: int, padding: int = 0) -> dict[str, str]:
    text = f"{split} ticket {number}".ljust(30, ".")
    return {"input": text + "." * padding, "expected": text.upper(), "split": split}


def _object(kind: str, name: str, label: str, **fields: Any) -> dict[str, Any]:
    metadata = {"name": name, "labels": {f"hone.dev/{label}": "true"}}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


class Project:
    """A small run that ends with a Proposal. Each limit's function makes one side of it large."""

    def __init__(self, folder: Path, memory: int = GIB) -> None:
        self.folder, self.memory, self.peak = folder, memory, 0
        self.stack = contextlib.ExitStack()
        self.profile = {"prompt.md": "Repeat it."}
        self.rows = [_row(split, n) for split, size in (("holdout", 8), ("validation", 2)) for n in range(size)]
        self.more_rows: Iterator[dict[str, str]] = iter(())
        self.objects: list[dict[str, Any]] = []
        self.spec: dict[str, Any] = {
            "target": {"configMapRef": {"name": "profile"}},
            "agent": {"command": ["sh", "-c", _AGENT], "timeout": "10m"},
            "tasks": {"sources": [{"file": "tasks.jsonl"}]},
            "generators": [{"type": "authored", "authored": {"set": {"prompt.md": "Shout."}}}],
            "measurement": {},
            "budget": {"executions": 100_000},
        }

    def _cap(self) -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (self.memory, self.memory))
        signal.alarm(SECONDS)

    def hone(self, *words: str) -> Any:
        command = [str(Path(sys.executable).with_name("hone")), "--local", "state", "--quiet", "-o", "json", *words]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            process = subprocess.Popen(command, cwd=self.folder, stdout=out, stderr=err, preexec_fn=self._cap)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode, self.peak = os.waitstatus_to_exitcode(status), max(self.peak, usage.ru_maxrss * KIB)
            out.seek(0), err.seek(0)
            said, complaint = out.read(), err.read()
        if process.returncode not in (0, 1, 2) or "Traceback" in complaint:
            raise RuntimeError(f"hone {words[0]} ended with {process.returncode}: {complaint[-1500:]}")
        if process.returncode == 2:
            raise Refused(json.loads(said)["error"])
        return json.loads(said)

    def run(self, name: str = "run", namespace: str = "default") -> list[dict[str, Any]]:
        run = {"apiVersion": "hone.dev/v1alpha1", "kind": "ImprovementRun", "metadata": {"name": name}}
        objects = [_object("ConfigMap", "profile", "target", data=self.profile), run | {"spec": self.spec}]
        return [each | {"metadata": each["metadata"] | {"namespace": namespace}} for each in objects]

    def apply(self, *flags: str) -> Any:
        with (self.folder / "tasks.jsonl").open("w") as file:
            for rows in (self.rows, self.more_rows):
                file.writelines(json.dumps(row) + "\n" for row in rows)
        (self.folder / "run.json").write_text(json.dumps({"kind": "List", "items": self.objects + self.run()}))
        return self.hone("apply", "-f", "run.json", *flags)

    def finish(self) -> None:
        """Raises Refused unless every attempt worked, and the run ends with a Proposal that verifies."""
        self.apply()
        status = self.hone("get", "run", "run")["status"]
        if status.get("failures"):
            receipts = self.hone("get", "receipts", "run", "--open")["items"]
            raise Refused(str(next(each["failure"] for each in receipts if each.get("failure"))))
        if status["outcome"] != "proposed":
            raise Refused(status["conditions"][0]["message"])
        if not self.hone("verify", status["proposal"])["verified"]:
            raise RuntimeError("The Proposal does not verify.")

    def on_one_task(self, script: str, *arguments: str) -> None:
        """Before the agent answers one of the validation tasks."""
        self.rows.append({"id": "special", **_row("validation", 99)})
        first = f'if [ "$HONE_TASK_ID" = special ]; then {script}; fi; '
        self.spec["agent"]["command"] = ["sh", "-c", first + _AGENT, *arguments]


def tasks(project: Project, number: int) -> None:
    project.more_rows = (_row("train", n) for n in range(number - len(project.rows)))


def task_bytes(project: Project, size: int) -> None:
    left, line = size - sum(len(json.dumps(row)) + 1 for row in project.rows), len(json.dumps(_row("train", 0))) + 1
    each, over = divmod(left, number := 20_000)
    project.more_rows = (_row("train", n, each - line + (n < over)) for n in range(number))


def yaml_bytes(project: Project, size: int) -> None:
    each, over = divmod(size, number := 2000)
    line = len(json.dumps(_row("train", 0))) + len("- \n")
    rows = (_row("train", n, each - line + (n < over)) for n in range(number))
    with (project.folder / "more.yaml").open("w") as file:
        file.writelines(f"- {json.dumps(row)}\n" for row in rows)
    project.spec["tasks"]["sources"].append({"file": "more.yaml"})


def input_bytes(project: Project, size: int) -> None:
    project.rows.append(_row("holdout", 99, size - 30))


def output_bytes(project: Project, size: int) -> None:
    project.on_one_task(f"head -c {size} /dev/zero | tr '\\0' x; exit")


def inline_bytes(project: Project, size: int) -> None:
    padding = size - len(json.dumps([_row("train", 0)]))
    project.spec["tasks"]["sources"].append({"inline": [_row("train", 0, padding)]})


def profile_keys(project: Project, number: int) -> None:
    project.profile |= {f"note-{n}": "" for n in range(number - len(project.profile))}


def profile_bytes(project: Project, size: int) -> None:
    project.profile["prompt.md"] += "." * (size - sum(map(len, [*project.profile, *project.profile.values()])))


def candidates(project: Project, number: int) -> None:
    project.profile |= {"prompt-a.md": "", "prompt-b.md": ""}
    vary = [
        {"key": f"prompt-{key}.md", "values": [f"Hint {n}." for n in range(n)]} for key, n in (("a", 20), ("b", 25))
    ]
    vary.append({"key": "prompt.md", "values": ["Shout."]})
    project.spec["generators"][number - 500 :] = [{"type": "options", "options": {"vary": vary}}]


def repeats(project: Project, number: int) -> None:
    project.spec["measurement"]["repeats"] = number


def pods(project: Project, number: int) -> None:
    project.spec["measurement"]["parallelism"] = number


def _model_call(project: Project, asked: int, answered: int) -> None:
    class Provider(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            start = b'{"usage": {"prompt_tokens": 1, "completion_tokens": 1}, "choices": [{"message": {"content": "'
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(start.ljust(answered - 5, b"x") + b'"}}]}')

        def log_message(self, *words: Any) -> None:
            pass

    server = project.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Provider))
    threading.Thread(target=server.serve_forever).start()
    project.stack.callback(server.shutdown)
    secret = {"baseUrl": f"http://127.0.0.1:{server.server_port}", "apiKey": "not-a-real-key"}
    project.objects.append(_object("Secret", "provider", "endpoint", stringData=secret))
    project.spec["models"] = [{"name": "main", "model": "stand-in", "secretRef": {"name": "provider"}}]
    project.spec["agent"]["maxTokensPerTask"] = 100_000_000
    project.on_one_task(f'"$0" -I -S -c "$1" {asked}; exit', sys.executable, _CALLER)


def request_bytes(project: Project, size: int) -> None:
    _model_call(project, size, 200)


def answer_bytes(project: Project, size: int) -> None:
    _model_call(project, 200, size)


def stored(project: Project, size: int) -> None:
    """All but the last mebibyte is a sparse file."""
    (uploads := project.folder / "state/tenants/local-default/uploads").mkdir(parents=True)
    for path, length in ((uploads / ("0" * 64), size - MIB), (project.folder / "more.jsonl", MIB)):
        with path.open("wb") as file:
            file.truncate(length)
    project.hone("upload", "more.jsonl")


def _at_once(project: Project, namespaces: list[str]) -> None:
    """Each run's generator waits until every run has either started or queued. Then all must finish."""
    wait = ["sh", "-c", 'until [ -e "$0" ]; do sleep 1; done', str(gate := project.folder / "go")]
    project.spec["generators"] = [{"type": "container", "container": {"command": wait}}]
    project.spec["tasks"] = {"sources": [{"inline": project.rows}]}
    objects = [each for n, namespace in enumerate(namespaces) for each in project.run(f"run-{n}", namespace)]
    (project.folder / "runs.json").write_text("\n".join(dict.fromkeys(map(json.dumps, objects))))

    def statuses() -> list[dict[str, Any]]:
        return [run["status"] for each in set(namespaces) for run in project.hone("get", "runs", "-n", each)["items"]]

    applying = threading.Thread(target=project.hone, args=("apply", "-f", "runs.json"))
    applying.start()
    try:
        while applying.is_alive() and sum("phase" in each for each in statuses()) < len(namespaces):
            time.sleep(1)
        queued = [each["conditions"][0]["message"] for each in statuses() if each.get("phase") == "queued"]
    finally:
        gate.touch()
        applying.join()
    if sum(each.get("phase") == "finished" for each in statuses()) != len(namespaces) or len(queued) > 1:
        raise RuntimeError(f"{len(queued)} runs queued, or not all of them finished.")
    if queued:
        raise Refused(queued[0])


def runs_in_a_namespace(project: Project, number: int) -> None:
    _at_once(project, ["default"] * number)


def runs_in_all(project: Project, number: int) -> None:
    _at_once(project, [f"team-{n // 10}" for n in range(number)])


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    reach: Callable[[Project, int], None]
    named: str
    """What a refusal must say."""
    then_run: bool = True
    memory: int = GIB

    def attempt(self, folder: Path, size: int) -> tuple[str | None, int]:
        """The refusal, if there was one, and the peak memory of the largest process."""
        project = Project(folder, self.memory)
        try:
            with project.stack:
                self.reach(project, size)
                if self.then_run:
                    project.finish()
        except Refused as refusal:
            return str(refusal), project.peak
        return None, project.peak


LIMITS = (
    Limit("1,000,000 tasks", 1_000_000, tasks, "1,000,000 tasks"),
    Limit("1 GiB of tasks", GIB, task_bytes, "1 GiB"),
    Limit("64 MiB of YAML", 64 * MIB, yaml_bytes, "64 MiB"),
    Limit("1 MiB an input", MIB, input_bytes, "1 MiB"),
    Limit("1 MiB an output", MIB, output_bytes, "1 MiB"),
    Limit("256 KiB inline", 256 * KIB, inline_bytes, "256 KiB"),
    Limit("1,000 keys a profile", 1000, profile_keys, "1,000 keys"),
    Limit("900 KiB a profile", 900 * KIB, profile_bytes, "900 KiB"),
    Limit("500 candidates", 500, candidates, "500 candidates"),
    Limit("20 repeats", 20, repeats, "repeats: Input should be less than or equal to 20"),
    Limit("64 pods an arm", 64, pods, "parallelism: Input should be less than or equal to 64", memory=_MANY_CHILDREN),
    Limit("32 MiB a model request", 32 * MIB, request_bytes, "32 MiB"),
    Limit("32 MiB a model answer", 32 * MIB, answer_bytes, "32 MiB"),
    Limit("20 GiB a namespace", 20 * GIB, stored, "20 GiB", then_run=False),
    Limit("10 active runs a namespace", 10, runs_in_a_namespace, "10 runs are active", then_run=False),
    Limit("50 active runs in all", 50, runs_in_all, "50 runs are active", then_run=False, memory=_MANY_CHILDREN),
)


def _cell(limit: Limit, over: int) -> str:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        try:
            refusal, peak = limit.attempt(Path(folder), limit.most + over)
        except RuntimeError as error:
            return f"FAILED: {error}"
    if not (limit.named in (refusal or "") if over else refusal is None):
        return f"FAILED: {refusal or 'it was accepted'}"
    verb = "works" if not over else "queues" if "active" in limit.name else "refused"
    return f"{verb}: {time.monotonic() - started:.0f} s, {peak / 1e6:,.0f} MB"


def main(words: list[str]) -> int:
    print("| limit | memory cap | at it | one past it |\n|---|---|---|---|")
    failed = False
    for limit in LIMITS:
        if not words or any(word in limit.name for word in words):
            row = f"| {limit.name} | {limit.memory // GIB} GiB | {_cell(limit, 0)} | {_cell(limit, 1)} |"
            print(row, flush=True)
            failed |= "FAILED" in row
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
