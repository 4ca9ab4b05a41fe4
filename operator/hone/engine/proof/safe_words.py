"""The fixed words that Hone itself uses. A deidentified bundle or an issue draft keeps a text only if it is one."""

from collections.abc import Collection
from functools import cache
from importlib.metadata import entry_points
from typing import get_args

from hone.wire.sandbox import AgentFailure, Unmeasured

OTHER = "other"
AGENT_FAILURES = (*get_args(AgentFailure), "tokens", "overflow", "bad-call")
FAILURES = (
    *AGENT_FAILURES,
    "provider",
    "broken",
    "budget",
    "limit",
    "unmetered",
    *get_args(Unmeasured),
    "criterion",
    "scorer",
    "lost",
    "stopped",
)
GATES = (
    *("schema", "containment", "content", "size", "semantics", "static", "permissions", "base", "validation", "leak"),
    *("notes", "holdout", "objective", "criteria", "processes", "safety", "protected-tags", "cost", "latency"),
)


def kept(word: str, allowed: Collection[str]) -> str:
    return word if word in allowed else OTHER


@cache
def built_in(group: str) -> frozenset[str]:
    """The types of generator or scorer that come with Hone. A plug-in's name may be a company's."""
    points = entry_points(group=f"hone.{group}")
    return frozenset({"container", *(point.name for point in points if point.module.startswith("hone_adapters."))})
