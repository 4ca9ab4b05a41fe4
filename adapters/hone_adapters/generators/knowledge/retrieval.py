"""Recall and mean reciprocal rank, on tasks that name their sources with tags such as source:returns.md."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from hone.tasks.task import normalized
from hone.wire.canonical import as_text
from hone.wire.generator import Observation, TrainingTask
from hone_adapters.formats.knowledge import Passage
from hone_adapters.generators.knowledge.chunking import Cut
from hone_adapters.ranking import Index

_TAG = "source:"
Ranked = Mapping[str, Sequence[str]]
"""By task, the source of each passage retrieved, best first."""


def wanted(task: TrainingTask) -> set[str]:
    return {tag.removeprefix(_TAG) for tag in task["tags"] if tag.startswith(_TAG)} - {""}


class Sources:
    """Resolves the names by which a tag may mean a source: in full, by its file, or by that without the ending."""

    def __init__(self, cuts: Iterable[Cut]) -> None:
        self._aliases = {name: each.names for each in cuts for name in each.names}

    def names(self, source: str) -> set[str]:
        # A tag cannot hold spaces or commas.
        whole = {re.sub(r"[\s,;|]+", "-", normalized(name)) for name in self._aliases.get(source, [source])}
        files = {name.rpartition("/")[2] for name in whole}
        return whole | files | {name.rpartition(".")[0] for name in files if "." in name}


def reported(observation: Observation) -> list[str] | None:
    """What the agent says that it retrieved: in its spans, or else in the `sources` of a JSON answer."""
    lists = [step["retrieved"] for step in observation.get("steps", ()) if "retrieved" in step]
    if lists:
        return list(dict.fromkeys(itertools.chain(*lists)))
    with contextlib.suppress(ValueError, RecursionError):
        answer = json.loads(observation["output"] or "")
        if isinstance(answer, dict) and isinstance(listed := answer.get("sources"), list):
            return [as_text(each.get("source", each.get("id")) if isinstance(each, dict) else each) for each in listed]
    return None


def by_agent(observations: Iterable[Observation], held: Sequence[Passage]) -> Ranked:
    """Return the sources that the agent says it retrieved, whether it named them by id, key, path or source."""
    source_of = {name: each.source for each in held if each.source for name in (each.id, each.id.replace("--", "/"))}
    said = {each["task"]: reported(each) for each in observations}
    return {task: [source_of.get(name, name) for name in names] for task, names in said.items() if names is not None}


def by_bm25(tasks: Iterable[TrainingTask], held: Sequence[Passage], top: int) -> Ranked:
    index = Index(held)
    return {
        task["id"]: [each.source for each in itertools.islice(index.search(as_text(task["input"])), top)]
        for task in tasks
    }


class Figures(NamedTuple):
    recall: float
    mrr: float


def figures(tasks: Sequence[TrainingTask], ranked: Ranked, sources: Sources, top: int) -> Figures:
    recalls, reciprocals = [], []
    for task in tasks:
        hits = [wanted(task) & sources.names(source) for source in ranked[task["id"]][:top]]
        recalls.append(len(set[str]().union(*hits)) / len(wanted(task)))
        reciprocals.append(next((1 / rank for rank, hit in enumerate(hits, 1) if hit), 0.0))
    return Figures(fmean(recalls), fmean(reciprocals))
