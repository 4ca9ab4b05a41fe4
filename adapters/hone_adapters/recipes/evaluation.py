"""Scores one specialist on labels that it has neither written nor been shown."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hone.api.errors import BadTask
from hone.tasks.task import normalized
from hone.wire.canonical import Json, as_text, fingerprint
from hone_adapters.recipes.examples import Example, Shelves
from hone_adapters.recipes.retrieval import Retriever
from hone_adapters.recipes.run_specialist import Done, Performer
from hone_adapters.recipes.specialists import Specialist
from hone_adapters.scorers import answers
from hone_adapters.validators.fields import shown

# A shorter input is in the instructions by chance.
_QUOTED = 12


class Tried(NamedTuple):
    label: Example
    done: Done

    @property
    def key(self) -> str:
        return fingerprint(self.label.identity)[:16]

    @property
    def right(self) -> bool:
        given = self.done.outputs
        return not self.done.failure and all(_same(given[name], value) for name, value in self.label.expected.items())


def _same(one: Json, other: Json) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return answers.spaced(one).casefold() == answers.spaced(other).casefold()
    return answers.same_json(one, other)


def independent(
    labels: Sequence[Example], specialist: Specialist, shelves: Shelves
) -> tuple[list[Example], Counter[str]]:
    """The labels that count, and how many were set aside for each reason."""
    seen = {example.identity for example in shelves.get((specialist.name, None), ())}
    page = normalized(f"{specialist.description} {specialist.instructions}")
    kept: dict[str, Example] = {}
    aside: Counter[str] = Counter()
    for label in labels:
        longest = max((normalized(as_text(value)) for value in label.input.values()), key=len, default="")
        if label.by.casefold() == specialist.name.casefold():
            aside["written by it"] += 1
        elif label.identity in seen or (len(longest) >= _QUOTED and longest in page):
            aside["among its examples or instructions"] += 1
        elif (first := kept.setdefault(label.identity, label)) is not label:
            if not all(_same(value, first.expected.get(name, value)) for name, value in label.expected.items()):
                raise BadTask(f"Two labels disagree about {shown(label.text)}. Keep one.")
            aside["repeated"] += 1
    return list(kept.values()), aside


async def evaluate(
    specialist: Specialist, labels: Sequence[Example], shelves: Shelves, performer: Performer, concurrency: int
) -> list[Tried]:
    """Run the specialist on each label, with its shared examples and no tenant's."""
    shared = (specialist.name, None)
    retriever, slots = Retriever({shared: shelves.get(shared, [])}), asyncio.Semaphore(concurrency)

    async def tried(label: Example) -> Tried:
        async with slots:
            examples = retriever.pick(specialist.name, None, label.input).examples
            return Tried(label, await performer.perform(specialist, label.input, examples))

    return await asyncio.gather(*map(tried, labels))
