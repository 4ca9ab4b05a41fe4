"""What the speed benchmarks give to Hone and to its references alike: tasks, and an agent that does next to nothing."""

import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

PROGRAMS = Path(__file__).resolve().with_name("programs")
HONE = Path(sys.executable).with_name("hone")
SERVER = [sys.executable, str(PROGRAMS / "server.py")]
AT_ONCE = 8
BASELINE, CANDIDATE = 50, 70
"""The percentage of tasks that each profile passes."""

_TEAMS = ("accounts", "billing", "data", "integrations", "mobile", "reliability", "sales", "security")
_WORDS = ("invoice", "export", "cannot", "since", "today", "the", "our", "login", "report", "fails", "please", "sync")


def cached() -> dict[str, str]:
    """This process's variables, but Python finds the benchmarks, and may keep bytecode as for any package."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return kept | {"PYTHONPATH": str(PROGRAMS.parent.parent)}


def tasks(count: int, size: int | None = None) -> Iterator[dict[str, str]]:
    """Tickets that are each led by their difficulty and team. They have about 200 characters, or lines of `size`."""
    rng = random.Random(0)
    for number in range(count):
        team = rng.choice(_TEAMS)
        words = rng.choices(_WORDS, k=size // 5 if size else 30)
        task = {"input": f"{number % 100} {team} #{number} {' '.join(words)}", "expected": team}
        yield task | {"input": task["input"][: size - len(json.dumps(task | {"input": ""})) - 1]} if size else task


def passing(count: int, skill: int) -> int:
    return sum(number % 100 < skill for number in range(count))


def write_tasks(folder: Path, count: int, size: int | None = None) -> Path:
    with (folder / "tasks.jsonl").open("w") as file:
        file.writelines(json.dumps(task) + "\n" for task in tasks(count, size))
    return folder / "tasks.jsonl"


def write_profile(folder: Path) -> dict[str, str]:
    """The baseline, for a reference. Returns the variable that leads the agent to it."""
    (folder / "prompt.md").write_text(f"{BASELINE}\n")
    return {"HONE_PROFILE": str(folder)}


def _target(name: str) -> dict[str, Any]:
    metadata = {"name": name, "labels": {"hone.dev/target": "true"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"prompt.md": f"{BASELINE}\n"}}


def _run(name: str, target: str, agent: dict[str, Any], count: int, **fields: Any) -> dict[str, Any]:
    spec = {
        "target": {"configMapRef": {"name": target}},
        # The two arms run side by side.
        "agent": {"image": "unused", "concurrency": AT_ONCE // 2, **agent},
        "measurement": {"parallelism": 1, "earlyStop": False},
        "budget": {"executions": 3 * count},
    }
    return {
        "apiVersion": "hone.dev/v1alpha1",
        "kind": "ImprovementRun",
        "metadata": {"name": name},
        "spec": spec | fields,
    }


def write_run(
    folder: Path, count: int, agent: dict[str, Any], split: str | None = None, size: int | None = None, **fields: Any
) -> Path:
    """A run with one authored candidate, which measures every task that it may. `fields` are added to its spec."""
    sources = [{"file": write_tasks(folder, count, size).name, "split": split}]
    fields["tasks"] = {"sources": sources, **fields.get("tasks", {})}
    fields["generators"] = [{"type": "authored", "authored": {"set": {"prompt.md": f"{CANDIDATE}\n"}}}]
    (folder / "run.yaml").write_text(
        yaml.safe_dump_all([_target("bench"), _run("bench", "bench", agent, count, **fields)])
    )
    return folder / "run.yaml"


def write_evaluations(folder: Path, runs: int, count: int, agent: dict[str, Any]) -> Path:
    """So many evaluations of another target, each on `count` short tasks."""
    with (folder / "others.jsonl").open("w") as file:
        file.writelines(json.dumps({"input": f"0 sales #{n}", "expected": "sales"}) + "\n" for n in range(count))
    fields = {"tasks": {"sources": [{"file": "others.jsonl"}]}, "generators": []}
    others = [_run(f"other-{number}", "other", agent, count, **fields) for number in range(runs)]
    (folder / "others.json").write_text("\n".join(map(json.dumps, [_target("other"), *others])))
    return folder / "others.json"
