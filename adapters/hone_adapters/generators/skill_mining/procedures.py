"""Finds the runs of tool calls that successful attempts share."""

import itertools
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hone.wire.canonical import Json
from hone.wire.generator import Step

_LONGEST = 8


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Json]
    """The call's arguments, which are empty if they were not recorded or were clipped."""

    @property
    def action(self) -> str:
        """The tool's name and, for a shell, the program that it runs."""
        command = self.arguments.get("command") or self.arguments.get("cmd")
        return " ".join([self.tool, *command.split()[:1]]) if isinstance(command, str) else self.tool


class Procedure(NamedTuple):
    actions: tuple[str, ...]
    uses: Mapping[str, Sequence[Call]]
    """The calls that make up the procedure, by task."""


def calls_of(steps: Sequence[Step]) -> list[Call]:
    """Return the tool calls that succeeded. One that is repeated at once counts once."""
    calls = [Call(s["name"], _fields(s["arguments"])) for s in steps if s["kind"] == "tool" and not s["failed"]]
    return [call for call, _ in itertools.groupby(calls)]


def repeated(attempts: Mapping[str, Sequence[Call]], least: int) -> list[Procedure]:
    """Return the procedures that at least `least` tasks share, by the calls that they cover, without overlaps."""
    uses: dict[tuple[str, ...], dict[str, Sequence[Call]]] = defaultdict(dict)
    for task, calls in attempts.items():
        actions = [call.action for call in calls]
        for start in range(len(calls)):
            for end in range(start + 2, min(len(calls), start + _LONGEST) + 1):
                uses[tuple(actions[start:end])].setdefault(task, calls[start:end])
    shared = [Procedure(*each) for each in uses.items() if len(each[1]) >= least and len(set(each[0])) > 1]
    kept: list[Procedure] = []
    for each in sorted(shared, key=lambda each: (-len(each.actions) * len(each.uses), each.actions)):
        if not any(_overlap(each, other) for other in kept):
            kept.append(each)
    return kept


def _overlap(one: Procedure, other: Procedure) -> bool:
    """Whether most consecutive pairs of steps in the shorter procedure are also in the longer."""
    pairs, others = (set(itertools.pairwise(each.actions)) for each in (one, other))
    return 2 * len(pairs & others) > min(len(pairs), len(others))


def _fields(arguments: str | None) -> Mapping[str, Json]:
    try:
        value = json.loads(arguments or "{}")
    except ValueError:
        return {} if not arguments or arguments.endswith("…") else {"input": arguments}
    return value if isinstance(value, dict) else {"input": value}
