"""The time that a task adds with a command agent, beside a bare subprocess loop.

python -m benchmarks.command_agent [--rounds 1] [--scale 1]
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import slope, workload
from benchmarks.slope import Contender

MOST_TIMES = 1.3
# Each with the number of executions. -S leaves out site-packages, so that the time does not depend on what is there.
AGENTS = {
    "a Python script": ([sys.executable, "-S", str(workload.PROGRAMS / "command.py")], 1500),
    "a shell script": (["/bin/sh", str(workload.PROGRAMS / "command.sh")], 4000),
}


def _bare(agent: list[str], executions: int) -> Contender:
    def prepare(folder: Path, executions: int) -> Callable[[], None]:
        tasks = workload.write_tasks(folder, executions)
        command = [sys.executable, workload.PROGRAMS / "bare_command.py", tasks, str(workload.AT_ONCE), *agent]
        # What Hone passes on, since variables can slow a program's start.
        env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"} | workload.write_profile(folder)
        return lambda: slope.check_score("The bare loop", int(slope.output(*command, env=env)), executions)

    return Contender(prepare, executions)


def main() -> None:
    options = slope.parser(__doc__).parse_args()
    print("| command agent | a bare subprocess loop | Hone | ratio | target |\n" + "|---" * 5 + "|")
    for name, (agent, executions) in AGENTS.items():
        contenders = {"bare": _bare(agent, executions), "hone": slope.hone({"command": agent}, executions)}
        bare, hone = slope.slopes(contenders, options.rounds, options.scale).values()
        times = " | ".join(f"{each.clock:.2f} ms (CPU {each.cpu:.2f})" for each in (bare, hone))
        verdict = "met" if 0 < (ratio := hone.clock / bare.clock) <= MOST_TIMES else "missed"
        print(f"| {name} | {times} | {ratio:.2f} | at most {MOST_TIMES}: {verdict} |", flush=True)


if __name__ == "__main__":
    main()
