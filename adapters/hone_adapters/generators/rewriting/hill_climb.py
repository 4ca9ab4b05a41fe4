"""Edits the best texts so far, and keeps an edit only if validation improves."""

import itertools
import random
from collections.abc import Mapping, Sequence
from functools import partial

from hone.ports.adapters import Search
from hone.wire.canonical import fingerprint
from hone.wire.generator import TrainingTask
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase
from hone_adapters.generators.rewriting.edits import Edit, applied, read_edits
from hone_adapters.generators.rewriting.text_search import TextSearch
from hone_adapters.generators.support.validation_scores import Standing, improvement_in


class Climb(TextSearch):
    def __init__(self, search: Search, keys: Sequence[str], tasks: Sequence[TrainingTask]) -> None:
        super().__init__(search, keys, tasks)
        self.texts = dict(self.baseline)
        self._digest: str | None = None
        self._standing: Standing | None = None
        self._cases: dict[str, TrainingCase] = {}
        self._tried = {fingerprint(self.texts)}
        self._keys = itertools.cycle(self.baseline)
        # Every generator takes the same order, so the baseline's results are paid for once.
        self._order = itertools.cycle(random.Random(self.context["seed"]).sample(list(self.tasks), len(self.tasks)))

    def next_key(self) -> str:
        return next(self._keys)

    async def observe(self, batch: int) -> list[TrainingCase]:
        """Run the next training tasks. Returns all that is known of the best texts, the newest first."""
        tasks = list(itertools.islice(self._order, self.affordable(batch)))
        self._cases = {case.id: case for case in await self.run(tasks, self.texts)} | self._cases
        return list(self._cases.values())

    async def ask_edits(self, key: str, *parts: str, most: int = 1) -> list[Edit] | None:
        """Ask for edits to the lines of a key. The `parts` stand between its text and the form of the reply."""
        text, form = self.texts[key], prompts.edit_form(most, shorten=self.shorten)
        return await self.ask(prompts.numbered(key, text), *parts, form, read=partial(read_edits, text=text, most=most))

    async def attempt(self, key: str, edits: Sequence[Edit], rationale: str) -> str | None:
        """Submit the edits. Returns why they were not kept, or None if they were."""
        return await self.attempt_texts({key: applied(edits, self.texts[key])}, rationale)

    async def attempt_texts(self, changed: Mapping[str, str], rationale: str) -> str | None:
        texts = {**self.texts, **changed}
        if (mark := fingerprint(texts)) in self._tried:
            return "It was tried before."
        self._tried.add(mark)
        if self.pastes_instructions(texts):
            return "It quotes what a simulated user was told."
        submitted = await self.submit(texts, rationale, self._digest)
        if not submitted["accepted"]:
            return submitted["reason"]
        result = await self.validate(submitted["digest"], self.texts, texts)
        if not (better := improvement_in(result, self.context, self._standing)):
            return "A criterion blocked it." if result.get("blocked") else "It did no better."
        self.texts, self._digest, self._standing, self._cases = texts, submitted["digest"], better.standing, {}
        return None
