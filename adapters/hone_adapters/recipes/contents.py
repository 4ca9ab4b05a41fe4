"""A profile's specialists and their examples, each read only once."""

from dataclasses import dataclass
from functools import cached_property

from hone.profiles.profile import Profile
from hone_adapters.recipes import examples, specialists
from hone_adapters.recipes.examples import Shelves
from hone_adapters.recipes.faults import Flaw
from hone_adapters.recipes.specialists import Library


@dataclass(frozen=True)
class Contents:
    profile: Profile
    library: Library

    @classmethod
    def of(cls, profile: Profile) -> "Contents":
        return cls(profile, specialists.library(profile))

    @cached_property
    def _examples(self) -> tuple[Shelves, list[Flaw]]:
        flaws: list[Flaw] = []
        return examples.read_all(self.profile, self.library, flaws), flaws

    @property
    def shelves(self) -> Shelves:
        """The specialists' examples, without those that are at fault."""
        return self._examples[0]

    @property
    def example_flaws(self) -> list[Flaw]:
        return self._examples[1]
