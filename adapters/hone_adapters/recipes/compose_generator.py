"""The generator `recipe-compose`: the composer's recipe as a candidate, if it is runnable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hone.api.base import Message as Text
from hone.api.base import Model
from hone.api.generators import GeneratorSpec
from hone.ports.adapters import GeneratorFailed, Offer, Search, Situation
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire.models import Message
from hone_adapters.recipes import checks, keys
from hone_adapters.recipes.chat import UNREPORTED, Reply
from hone_adapters.recipes.contents import Contents
from hone_adapters.recipes.contracts import Values


class Options(Model):
    use_case: Annotated[Text, Field(min_length=1)]
    draft: bool = False
    repairs: Annotated[int, Field(ge=0, le=10)] = 2


@dataclass(frozen=True)
class _Metered:
    """The run's model for generators. Hone counts its tokens."""

    search: Search

    async def ask(self, messages: Sequence[Message], schema: Values, model: str | None = None) -> Reply:
        return Reply((await self.search.ask(messages))["text"] or "", UNREPORTED)


class RecipeCompose:
    automatic = False
    writes_capability = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        Options.parse(spec.config or {}, "config")
        if not situation.has_model:
            return Offer(0, "The run has no model with the role generator.")
        if not Surfaces(situation.globs).of(keys.RECIPE):
            return Offer(0, f"{keys.RECIPE} is in no surface, so it cannot change.")
        return Offer(1, f"It can write {keys.RECIPE}.", executions=0)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        # The operator loads every generator, and has no use for a tracer.
        from hone_adapters.recipes.composer import Composer

        options, baseline = Options.parse(spec.config or {}, "config"), Profile.of(search.context["baseline"])
        contents = Contents.of(baseline)
        present, composer = checks.check(contents).recipe, Composer(_Metered(search), contents.library, options.repairs)
        # The tasks fit the inputs of the recipe that is there.
        made = await composer.compose(options.use_case, draft=options.draft, inputs=present.inputs if present else None)
        if not made.runnable:
            raise GeneratorFailed(" ".join(["It composed no runnable recipe.", *made.problems()])[:2000])
        rationale = f"Composes a recipe that reuses {', '.join(made.reused) or 'no specialist'}."
        if made.drafted:
            rationale += f" It drafts {', '.join(made.drafted)}, provisional until evaluated and approved."
        await search.submit({"set": made.files}, rationale)
