"""The time that one more execution adds: the slope between a small and a large run, which leaves out starting up."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import workload

_SMALL = 200


class Contender(NamedTuple):
    prepare: Callable[[Path, int], Callable[[], None]]
    """Writes the files for so many executions, untimed. What it returns makes them, and checks the score."""
    executions: int
    """How many more the large run has: enough to take some seconds."""


class Slope(NamedTuple):
    """In milliseconds an execution. CPU time is that of every process, the agent's included."""

    clock: float
    cpu: float


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=1, help="take the median of so many, interleaved")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the large runs")
    return parser


def slopes(contenders: Mapping[str, Contender], rounds: int, scale: float) -> dict[str, Slope]:
    measured: dict[str, list[Slope]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (prepare, executions) in contenders.items():
            more = 2 * max(1, round(executions * scale / 2))
            # The large one goes first, so that cold caches cannot flatten the slope.
            large, small = _timed(prepare, _SMALL + more), _timed(prepare, _SMALL)
            measured[name].append(Slope(*(1000 * (a - b) / more for a, b in zip(large, small, strict=True))))
    return {name: Slope(*map(statistics.median, zip(*each, strict=True))) for name, each in measured.items()}


def _timed(prepare: Callable[[Path, int], Callable[[], None]], executions: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(prefix="hone-bench-") as folder:
        execute = prepare(Path(folder), executions)
        clock, cpu = time.perf_counter(), _children_cpu()
        execute()
        return time.perf_counter() - clock, _children_cpu() - cpu


def _children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def output(*command: str | Path, **settings: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **{"env": workload.cached(), **settings})
    if done.returncode:
        raise SystemExit(f"{command[0]} ended with status {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def check_score(who: str, passed: int, executions: int) -> None:
    if passed != (expected := workload.passing(executions, workload.BASELINE)):
        raise SystemExit(f"{who} passed {passed:,} tasks and not {expected:,}, so its time says nothing.")


def hone(agent: dict[str, Any], executions: int, database: Callable[[], str] | None = None, **fields: Any) -> Contender:
    """All of `hone apply`, from reading the tasks to the Proposal. Each task is held back, and so runs in both arms.

    `database` gives the URL of an empty store in PostgreSQL, and `fields` are added to the run's spec.
    """

    def prepare(folder: Path, executions: int) -> Callable[[], None]:
        # The slope leaves out the starts of servers, so more of them would only add time and noise.
        measurement = {"parallelism": 1, "earlyStop": False, "processes": 12}
        run = workload.write_run(folder, executions // 2, agent, "holdout", measurement=measurement, **fields)
        command = [sys.executable, "-m", "benchmarks.operated", run, *([database()] if database else [])]

        def execute() -> None:
            status = json.loads(output(*command, cwd=folder))
            if (status["outcome"], status["spend"]["executions"]) != ("proposed", executions):
                raise SystemExit(f"Hone did not propose after {executions:,} executions: {status}")

        return execute

    return Contender(prepare, executions)
