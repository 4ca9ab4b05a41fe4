"""The time that a task adds with an HTTP agent on loopback, on each store, beside a bare loop and other tools.

python -m benchmarks.http_agent [--rounds 1] [--scale 1] [--peers]
"""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import peers, slope, workload
from benchmarks.slope import Contender
from e2e import postgres

MOST_TIMES = 2.5
_BARE, _HONE = "a bare aiohttp loop", "Hone on SQLite"
_AGENT = {"command": workload.SERVER, "http": {}}
_CRITERION = {"name": "mentions", "type": "contains"}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


@contextlib.contextmanager
def _serving(folder: Path, port: int) -> Iterator[None]:
    env = os.environ | workload.write_profile(folder) | {"PORT": str(port)}
    with subprocess.Popen(workload.SERVER, env=env) as server:
        try:
            while not _accepts(port):
                if server.poll() is not None:
                    raise SystemExit(f"The agent ended with status {server.returncode}.")
                time.sleep(0.01)
            yield
        finally:
            server.kill()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _script(python: str | Path, name: str, executions: int) -> Contender:
    def prepare(folder: Path, executions: int) -> Callable[[], None]:
        tasks, port = workload.write_tasks(folder, executions), _free_port()
        command = [python, workload.PROGRAMS / name, tasks, str(workload.AT_ONCE), f"http://127.0.0.1:{port}/"]

        def execute() -> None:
            with _serving(folder, port):
                said = slope.output(*command, cwd=folder, env=peers.environment(folder))
            slope.check_score(name, int(said.split()[-1]), executions)

        return execute

    return Contender(prepare, executions)


def _promptfoo(executions: int) -> Contender:
    """With no cache, table or progress bar. It records its results, as it does by default."""
    command = [peers.promptfoo(), "eval", "--no-cache", "--no-table", "--no-progress-bar", "-j", str(workload.AT_ONCE)]

    def prepare(folder: Path, executions: int) -> Callable[[], None]:
        port = _free_port()
        request = {"url": f"http://127.0.0.1:{port}/", "method": "POST", "body": {"input": "{{prompt}}"}}
        config = {
            "prompts": ["{{input}}"],
            "providers": [{"id": "http", "config": request | {"transformResponse": "json.output"}}],
            "tests": [
                {"vars": {"input": task["input"]}, "assert": [{"type": "equals", "value": task["expected"]}]}
                for task in workload.tasks(executions)
            ],
        }
        (folder / "promptfooconfig.json").write_text(json.dumps(config))
        env = peers.environment(folder) | {"PROMPTFOO_FAILED_TEST_EXIT_CODE": "0", "NO_COLOR": "1"}

        def execute() -> None:
            with _serving(folder, port):
                said = slope.output(*command, cwd=folder, env=env)
            passed = re.search(r"([\d,]+) passed", said)
            slope.check_score("promptfoo", int(passed[1].replace(",", "")) if passed else 0, executions)

        return execute

    return Contender(prepare, executions)


def _others() -> dict[str, Contender]:
    return {
        "DSPy's `Evaluate`": _script(peers.python(), "with_dspy.py", 5000),
        "Inspect AI": _script(peers.python(), "with_inspect.py", 600),
        "promptfoo": _promptfoo(600),
    }


def main() -> None:
    parser = slope.parser(__doc__)
    parser.add_argument("--peers", action="store_true", help="install and time the other evaluation tools too")
    options = parser.parse_args()
    others = _others() if options.peers else {}
    with tempfile.TemporaryDirectory(prefix="hone-bench-") as folder, postgres.serving(Path(folder)) as server:
        contenders = {
            _BARE: _script(sys.executable, "bare_http.py", 20_000),
            _HONE: slope.hone(_AGENT, 20_000),
            f"{_HONE}, with a criterion": slope.hone(_AGENT, 20_000, criteria=[_CRITERION]),
            "Hone on PostgreSQL": slope.hone(_AGENT, 10_000, server.fresh),
        }
        measured = slope.slopes(contenders | others, options.rounds, options.scale)
    print("| HTTP agent | added time a task | CPU time | times the bare loop | target |\n" + "|---" * 5 + "|")
    for name, each in measured.items():
        ratio, target = each.clock / measured[_BARE].clock, ""
        if name.startswith(_HONE):
            target = f"at most {MOST_TIMES}: {'met' if 0 < ratio <= MOST_TIMES else 'missed'}"
        elif name in others:
            target = f"Hone is quicker: {'met' if 0 < measured[_HONE].clock < each.clock else 'missed'}"
        print(f"| {name} | {each.clock:.2f} ms | {each.cpu:.2f} ms | {ratio:.2f} | {target} |")


if __name__ == "__main__":
    main()
