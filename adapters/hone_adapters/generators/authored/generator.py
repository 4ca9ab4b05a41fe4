"""Submits a person's change, so that it meets the same gates as any other."""

from hone.api.generators import AuthoredChange, GeneratorSpec
from hone.ports.adapters import Offer, Search, Situation


class Authored:
    automatic = False

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        return Offer(1, "A person's change.", executions=0)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        change = spec.authored or AuthoredChange()
        await search.submit({"set": change.set, "remove": change.remove}, change.rationale)
