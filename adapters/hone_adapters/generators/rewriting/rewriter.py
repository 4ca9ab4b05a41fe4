"""The base class of generators that have a model rewrite text: when they apply, and how their work ends."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Generic, TypeVar

from pydantic.alias_generators import to_snake

from hone.api.errors import count, found
from hone.api.generators import GeneratorSpec, RewriteOptions
from hone.ports.adapters import NoAllowance, Offer, Search, Situation
from hone.profiles.profile import Profile
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.support.follow_up import from_seed
from hone_adapters.generators.support.keys import require_changeable

Options = TypeVar("Options", bound=RewriteOptions)
_NAMED_KEYS = 3
# A skill's folder also holds scripts and data, which edits meant for prose would break.
_NOT_PROSE = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".xml", ".py", ".sh", ".js", ".ts", ".sql")


class Rewriter(ABC, Generic[Options]):
    automatic = True
    member: ClassVar[str]
    """Where its options are in a GeneratorSpec, as a user spells it."""
    options_type: type[Options]
    passes: ClassVar[int] = 1
    """How often a step runs its batch."""
    lacking: ClassVar[str] = "No key of the prompt or skills surface holds prose."
    surface: ClassVar[str] = "prompt"

    def options(self, spec: GeneratorSpec) -> Options:
        return getattr(spec, to_snake(self.member)) or self.options_type()

    @abstractmethod
    async def rewrite(self, options: Options, climb: Climb) -> None: ...

    def wanted(self, options: Options, baseline: Profile, surfaces: Mapping[str, str]) -> list[str]:
        prose = [key for key in sorted(baseline.data) if not key.lower().endswith(_NOT_PROSE)]
        usual = [key for surface in ("prompt", "skills") for key in prose if surfaces.get(key) == surface]
        return list(dict.fromkeys(options.keys or usual))

    def suitable(self, options: Options, baseline: Profile, surfaces: Mapping[str, str]) -> list[str]:
        wanted = self.wanted(options, baseline, surfaces)
        return [key for key in wanted if len(baseline.data[key]) <= options.max_text_length]

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        situation = situation.from_seed()
        options, baseline, surfaces = self.options(spec), situation.baseline, situation.surfaces
        for key in options.keys or ():
            require_changeable(key, baseline, surfaces, f"{self.member}.keys")
        if not situation.has_model:
            return Offer(0, "It needs a model. Add one to spec.models, with generator among its roles.")
        if not situation.training_tasks:
            return Offer(0, "There are no training tasks. Add tasks, or give some the split train.")
        if not self.wanted(options, baseline, surfaces):
            known = found(self.surface, sorted(baseline.data))
            return Offer(0, f"{self.lacking} Name one in {self.member}.keys. {known}")
        if not (keys := self.suitable(options, baseline, surfaces)):
            too_long = f"Each key that it could change has over {options.max_text_length:,} characters."
            return Offer(0, f"{too_long} Raise {self.member}.maxTextLength.")
        named = ", ".join(keys) if len(keys) <= _NAMED_KEYS else count(len(keys), "key")
        executions = options.steps * self.passes * min(options.batch, situation.training_tasks)
        return Offer(options.steps, f"It can change {named}.", executions, executions // options.steps)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        search = from_seed(search, spec)
        options, context = self.options(spec), search.context
        keys = self.suitable(options, Profile.of(context["baseline"]), context["surfaces"])
        climb = Climb(search, keys, [task async for task in search.training_tasks()])
        with contextlib.suppress(NoAllowance):
            await self.rewrite(options, climb)
        climb.require_a_usable_reply()
