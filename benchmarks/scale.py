"""The operator's time and peak memory for the largest runs, from upload to export.

python -m benchmarks.scale tasks [--tasks 1000000] [--pooled]   beside a tenth as many
python -m benchmarks.scale bytes [--mebibytes 1024]             and how long other runs wait while they are sealed
python -m benchmarks.scale waits [--mebibytes 1024]             the same, up to the end of sealing
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import slope, workload

MOST_TIMES, MOST_MB, MOST_MB_FOR_BYTES, MOST_WAIT = 11, 400, 500, 0.1
_AGENT = {"command": workload.SERVER, "http": {}}
_SPLITS = {"train": 40, "validation": 20, "holdout": 40}
_TASK_BYTES = 2**30 // 100_000
_OTHER_RUNS, _OTHER_TASKS = 4, 4000


class Step(NamedTuple):
    name: str
    seconds: float
    cpu: float
    megabytes: float
    """The peak until its end."""
    waits: Sequence[float] = ()


def _lifetime(folder: Path, *arguments: str | Path) -> list[Step]:
    said = slope.output(sys.executable, "-m", "benchmarks.lifetime", *arguments, cwd=folder)
    steps = [Step(**json.loads(line)) for line in said.splitlines()]
    times = sum(step.seconds for step in steps), sum(step.cpu for step in steps)
    return [*steps, Step("in all", *times, steps[-1].megabytes)]


def _verdict(met: bool) -> str:
    return "met" if met else "missed"


def _time(step: Step) -> str:
    return f"{step.seconds:.1f} s (CPU {step.cpu:.1f})"


def by_tasks(tasks: int, *, pooled: bool) -> None:
    def measure(count: int) -> list[Step]:
        with tempfile.TemporaryDirectory(prefix="hone-bench-") as folder:
            splits: dict[str, Any] = {} if pooled else {"splitPercent": _SPLITS}
            return _lifetime(Path(folder), workload.write_run(Path(folder), count, _AGENT, tasks=splits))

    few, many = measure(tasks // 10), measure(tasks)
    print(f"| step | {tasks // 10:,} tasks | {tasks:,} tasks | ratio | peak memory so far |\n" + "|---" * 5 + "|")
    for small, large in zip(few, many, strict=True):
        ratio = f"{large.seconds / small.seconds:.1f}"
        memory = f"{small.megabytes:.0f} and {large.megabytes:.0f} MB"
        if large is many[-1]:
            ratio += f"; at most {MOST_TIMES}: {_verdict(large.seconds <= MOST_TIMES * small.seconds)}"
            memory += f"; under {MOST_MB}: {_verdict(large.megabytes < MOST_MB)}"
        print(f"| {large.name} | {_time(small)} | {_time(large)} | {ratio} | {memory} |")


def by_bytes(size: int, *, to_export: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="hone-bench-") as name:
        folder = Path(name)
        # Each of the others needs a task for every request that it will make.
        others = workload.write_evaluations(folder, _OTHER_RUNS, _OTHER_TASKS + size // 2**16, _AGENT)
        run = workload.write_run(folder, size // _TASK_BYTES, _AGENT, tasks={"splitPercent": _SPLITS}, size=_TASK_BYTES)
        steps = _lifetime(folder, run, others, *([] if to_export else ["sealing"]))
    print(f"| step | {size / 2**20:,.0f} MiB of tasks | peak memory so far |\n|---|---|---|")
    for step in steps if to_export else steps[:1]:
        target = f"; under {MOST_MB_FOR_BYTES}: {_verdict(step.megabytes < MOST_MB_FOR_BYTES)}" * (step is steps[-1])
        print(f"| {step.name} | {_time(step)} | {step.megabytes:.0f} MB{target} |")
    waits = steps[0].waits
    prompt = sum(each <= MOST_WAIT for each in waits) / len(waits)
    figures = statistics.median(waits), statistics.quantiles(waits, n=100)[-1], max(waits)
    print("\n| other runs' requests | median | 99th percentile | slowest | within 100 ms |\n" + "|---" * 5 + "|")
    shown = " | ".join(f"{1000 * each:,.0f} ms" for each in figures)
    print(f"| {len(waits):,} | {shown} | {prompt:.2%}; at least 99%: {_verdict(prompt >= 0.99)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["tasks", "bytes", "waits"])
    parser.add_argument("--tasks", type=int, default=1_000_000, help="the size of the larger run")
    parser.add_argument("--pooled", action="store_true", help="run every task in both arms, with no search")
    parser.add_argument("--mebibytes", type=int, default=1024)
    given = parser.parse_args()
    if given.what == "tasks":
        by_tasks(given.tasks, pooled=given.pooled)
    else:
        by_bytes(given.mebibytes * 2**20, to_export=given.what == "bytes")


if __name__ == "__main__":
    main()
