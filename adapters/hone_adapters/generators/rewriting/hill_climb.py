"""Edits the best texts so far, and keeps an edit only if validation improves."""

import itertools
import random
from collections.abc import Mapping, Sequence

from hone.wire.canonical import fingerprint
from hone_adapters.generators.rewriting.cases import TrainingCase
from hone_adapters.generators.rewriting.edits import Edit, applied
from hone_adapters.generators.rewriting.text_search import TextSearch
from hone_adapters.generators.support.validation_scores import Standing, improves, standings


class Climb:
    def __init__(self, text_search: TextSearch) -> None:
        self._text_search = text_search
        self.texts = dict(text_search.baseline)
        self._digest: str | None = None
        self._standing: Standing | None = None
        self._cases: dict[str, TrainingCase] = {}
        self._tried = {fingerprint(self.texts)}
        self._keys = itertools.cycle(text_search.baseline)
        # Every generator takes the same order, so the baseline's results are paid for once.
        self._order = itertools.cycle(
            random.Random(text_search.context["seed"]).sample(list(text_search.tasks), len(text_search.tasks))
        )

    def next_key(self) -> str:
        return next(self._keys)

    async def observe(self, batch: int) -> list[TrainingCase]:
        """Run the next training tasks. Returns all that is known of the best texts, the newest first."""
        tasks = list(itertools.islice(self._order, self._text_search.affordable(batch)))
        self._cases = {case.id: case for case in await self._text_search.run(tasks, self.texts)} | self._cases
        return list(self._cases.values())

    async def attempt(self, key: str, edits: Sequence[Edit], rationale: str) -> str | None:
        """Submit the edits. Returns why they were not kept, or None if they were."""
        return await self.attempt_texts({key: applied(edits, self.texts[key])}, rationale)

    async def attempt_texts(self, changed: Mapping[str, str], rationale: str) -> str | None:
        texts = {**self.texts, **changed}
        if (mark := fingerprint(texts)) in self._tried:
            return "It was tried before."
        self._tried.add(mark)
        submitted = await self._text_search.submit(texts, rationale, self._digest)
        if not submitted["accepted"]:
            return submitted["reason"]
        result = await self._text_search.search.validation_scores(submitted["digest"])
        if not improves(result, self._standing, self._text_search.context):
            return "It did no better."
        self.texts, self._digest, self._standing, self._cases = texts, submitted["digest"], standings(result)[1], {}
        return None
