"""A Search in which the best profile so far is the baseline, and the allowance is one step's part."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from hone.api.generators import Changes, GeneratorSpec
from hone.ports.adapters import Search
from hone.profiles.profile import Profile
from hone.wire import generator as wire
from hone.wire.models import Message
from hone_adapters.generators.support.allowance import Spending
from hone_adapters.generators.support.validation_scores import Standing


class Best(NamedTuple):
    profile: Profile
    digest: str | None = None
    """The candidate's digest. It is None, like the standing, while the best is the run's baseline."""
    standing: Standing | None = None
    gain: float = 0.0
    """Its gain in quality over the run's baseline."""


class Rebased:
    def __init__(self, search: Search, best: Best, step: GeneratorSpec, allowance: wire.Allowance, seed: int) -> None:
        self._search, self._best, self._type = search, best, step.type
        self._original = Profile.of(search.context["baseline"])
        self.spending = Spending(search, allowance)
        self.accepted: dict[str, Profile] = {}
        self.context = search.context.copy()
        self.context.update(
            {
                "generator": step.dump(),
                "baseline": best.profile.fields(),
                "baseDigest": best.profile.digest,
                "allowance": allowance,
                "seed": seed,
                # What earlier steps lost is no longer there to lose.
                "qualityMargin": max(0.0, search.context["qualityMargin"] + best.gain),
            }
        )

    def training_tasks(self) -> AsyncIterator[wire.TrainingTask]:
        return self._search.training_tasks()

    def documents(self) -> AsyncIterator[wire.Document]:
        return self._search.documents()

    async def ask(self, messages: Sequence[Message]) -> wire.Answer:
        return await self._search.ask(messages)

    async def evaluate(self, tasks: Sequence[str], changes: wire.ChangeSet | None = None) -> list[wire.Observation]:
        whole = self._from_original(self._profile(changes or {}))
        self.spending.require_evaluation(tasks, whole)
        return await self.spending.evaluate(tasks, whole)

    async def submit(self, changes: wire.ChangeSet, rationale: str, parent: str | None = None) -> wire.Submitted:
        profile = self._profile(changes)
        whole = self._from_original(profile)
        self.spending.require_submission(whole)
        submitted = await self.spending.submit(whole, f"{self._type}: {rationale}", parent or self._best.digest)
        if submitted["accepted"]:
            self.accepted[submitted["digest"]] = profile
        return submitted

    async def validation_scores(self, digest: str) -> wire.ValidationScores:
        result = (await self._search.validation_scores(digest)).copy()
        if self._best.standing:
            result["baseline"], result["baselineUsage"] = self._best.standing
        return result

    def _profile(self, changes: wire.ChangeSet) -> Profile:
        return self._best.profile.apply(Changes.parse(changes, "changes"))

    def _from_original(self, profile: Profile) -> wire.ChangeSet:
        keys = self._original.changed_keys(profile)
        return {
            "set": {key: profile.data[key] for key in keys if key in profile.data},
            "remove": [key for key in keys if key not in profile.data],
        }
