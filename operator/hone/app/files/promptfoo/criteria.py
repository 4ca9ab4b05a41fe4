"""Makes criteria of promptfoo's metrics and default assertions, so that one that falls cannot hide behind the rest."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hone.api.criteria import DECLARED
from hone.api.errors import count, quote
from hone.app.files.promptfoo.source import Source, listed
from hone.wire.canonical import Json

COLUMN = "criteria"
RUBRIC = "llm-rubric"
_NAME_LENGTH, _TOOLS = 40, 64
_TOOL = re.compile(r"[\w.:/-]{1,253}")
_FEW = 10


class Part(NamedTuple):
    """What a criterion is made of. Tests with the same part share a criterion."""

    kind: Literal["metric", "default", "calls"]
    label: str
    only: tuple[str, ...] = ()
    """The tools whose calls are compared, if not all."""
    place: int = 0
    """Which of the default assertions it is, from 1."""


Parts = dict[Part, list[Json]]
"""One test's expected value for each of its parts."""


def unweighted(assertion: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in assertion.items() if name != "weight"}


def has_rubric(assertions: Sequence[Json]) -> bool:
    return any(each["type"] == RUBRIC for each in assertions)


def of_calls(assertion: dict[str, Json]) -> Parts:
    """Convert an assertion on a trajectory, if `tool-calls` tests the same. Most allow further calls; it does not."""
    kind, value = assertion.get("type"), assertion.get("value")
    if assertion.keys() - {"type", "value", "weight"}:
        return {}
    if kind == "not-trajectory:tool-used" and (names := _tools(value)):
        only = tuple(sorted(set(names)))
        return {Part("calls", f"never {' '.join(only)}", only): []}
    steps = value.get("steps") if isinstance(value, dict) and value.get("mode") == "exact" else None
    names = _tools(steps) if kind == "trajectory:tool-sequence" else []
    return {Part("calls", "tool-sequence"): names} if names else {}


def _tools(value: Json) -> list[str]:
    """Return the names of tools, or none if any is a pattern or a matcher."""
    names = listed(value)
    return names if len(names) <= _TOOLS and all(isinstance(n, str) and _TOOL.fullmatch(n) for n in names) else []


class Chosen(NamedTuple):
    spec: dict[str, Json]
    tasks: int
    is_rare: bool
    """Whether a search's held-back tasks may well include none of its tasks."""

    @property
    def needs_tools(self) -> bool:
        """Whether it would fail a run of agent.py, which offers the model none."""
        return bool(self.spec["type"] == "tool-calls")


def chosen(tasks: Sequence[dict[str, Json]], parts: Sequence[Parts], source: Source) -> list[Chosen]:
    """Choose the run's criteria, and give each task their columns."""
    users: dict[Part, list[tuple[dict[str, Json], list[Json]]]] = defaultdict(list)
    for task, own in zip(tasks, parts, strict=True):
        for part, expected in own.items():
            users[part].append((task, expected))
    found: dict[str, Chosen] = {}
    # Those that someone has named come first, and then those of the most tests.
    for part, uses in sorted(users.items(), key=lambda each: (each[0].kind == "default", -len(each[1]))):
        where = f"{'metric' if part.kind == 'metric' else 'the assertion'} {quote(part.label)}"
        judged = 0 if part.kind == "calls" else sum(has_rubric(expected) for _, expected in uses)
        if len(uses) == len(tasks) and all(own == list(map(unweighted, task["expected"])) for task, own in uses):
            continue  # It would repeat the score that decides.
        if judged and part.kind == "default":
            source.note(
                where, "No criterion, since the judge would be asked again for it. To have one, give it a metric."
            )
            continue
        if len(found) == DECLARED:
            source.note(where, f"No criterion, since a run has at most {DECLARED}.")
            continue
        name = _name(part.label, taken=list(found))
        spec: dict[str, Json] = {"name": name, "type": "assertions", "column": f"{COLUMN}.{name}"}
        if part.kind == "calls":
            spec |= {"type": "tool-calls"} | ({"toolCalls": {"only": list(part.only)}} if part.only else {})
            source.note(where, "Its criterion is commented out in run.yaml, since agent.py offers no tools.")
        elif judged:
            spec |= {"type": "judge", "judge": {"assertions": True}}
            source.note(where, f"Its criterion asks the judge once more for each of {count(judged, 'task')}.")
        for task, expected in uses:
            task.setdefault(COLUMN, {})[name] = expected
        found[name] = Chosen(spec, len(uses), len(uses) < min(_FEW, len(tasks)))
    return list(found.values())


def _name(label: str, taken: Sequence[str]) -> str:
    plain = "".join(each for each in unicodedata.normalize("NFKD", label) if not unicodedata.combining(each))
    words = "-".join(re.findall(r"[a-z0-9]+", plain.lower())) or "metric"
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(name for end in endings if (name := words[: _NAME_LENGTH - len(end)].rstrip("-") + end) not in taken)
