"""The generator `recipe-examples`: examples for one specialist at a time, kept only where they are measured to help."""

import contextlib
import itertools
import json
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from hone.api.base import Model
from hone.api.errors import count
from hone.api.generators import GeneratorSpec
from hone.api.masking import MASK
from hone.io.text import BOM
from hone.ports.adapters import Offer, Search, Situation
from hone.profiles.content import violation
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire.generator import Observation, TrainingTask
from hone_adapters.formats.text import saved_like
from hone_adapters.generators.support import training
from hone_adapters.generators.support.allowance import baseline_results
from hone_adapters.generators.support.sequences import fitting, in_turns
from hone_adapters.generators.support.validation_scores import Improvement, improvement
from hone_adapters.recipes import checks, keys
from hone_adapters.recipes.contents import Contents
from hone_adapters.recipes.contracts import Breach, filled
from hone_adapters.recipes.examples import Example
from hone_adapters.recipes.recipe import INPUTS, Recipe, Step
from hone_adapters.recipes.validator import has_recipe

_WHOSE = (
    "The recipe has tenants, and these tasks may be one tenant's. "
    "List this generator with config.tenant, or with none to show them to every tenant."
)


class Options(Model):
    size: Annotated[int, Field(ge=1, le=20000)] = 512
    batch: Annotated[int, Field(ge=0, le=2000)] = 64
    tenant: Annotated[str, Field(max_length=63, pattern=rf"^{keys.NAME}$")] | None = None


class _Lesson(NamedTuple):
    key: str
    text: str
    what: str


class RecipeExamples:
    automatic = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options = Options.parse(spec.config or {}, "config")
        if not has_recipe(situation.baseline):
            return Offer(0, f"The profile has no {keys.RECIPE} with steps.")
        recipe, flaws = checks.check(Contents.of(situation.baseline))
        if recipe is None:
            return Offer(0, f"The recipe has {count(len(flaws), 'fault')}. The first: {flaws[0]}")
        owners = filter(None, map(keys.examples_of, situation.baseline.keys))
        if not (situation.listed or options.tenant) and any(tenant for _, tenant in owners):
            return Offer(0, _WHOSE)
        if not (names := _teachable(recipe, options, situation.globs)):
            return Offer(0, f"No key such as {keys.examples('NAME', options.tenant)} may change.")
        if not situation.training_tasks:
            return Offer(0, "There are no training tasks.")
        batch = min(options.batch, situation.training_tasks)
        return Offer(2 * len(names) - 1, f"It can add examples to {', '.join(names)}.", batch)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = Options.parse(spec.config or {}, "config"), search.context
        baseline = Profile.of(context["baseline"])
        contents = Contents.of(baseline)
        recipe = checks.check(contents).recipe
        # More examples are never cheaper.
        if recipe is None or context["objective"] != "quality":
            return
        tasks = [task async for task in search.training_tasks()]
        random.Random(context["seed"]).shuffle(tasks)
        names = _teachable(recipe, options, context.get("globs", {}))
        answered = [task for task in tasks if training.answer(task, context) is not None]
        labelled = {name: list(_from_tasks(recipe, name, answered)) for name in names}
        room, helped = context["allowance"]["profileBytes"] - baseline.size, []
        attempts = [] if all(labelled.values()) else await _successes(search, tasks[: options.batch], len(names))
        for name in sorted(names, key=lambda each: not labelled[each]):
            found = labelled[name] or list(_from_attempts(recipe, name, attempts))
            if lesson := _lesson(contents, name, found, options, room):
                submitted = await search.submit({"set": {lesson.key: lesson.text}}, f"Adds {lesson.what}.")
                if submitted["accepted"] and (better := await improvement(search, submitted["digest"])):
                    helped.append((lesson, better))
        if helped:
            await _combine(search, helped)


async def _combine(search: Search, helped: Sequence[tuple[_Lesson, Improvement]]) -> None:
    """Combine lessons that each helped alone. One joins the best only if it still helps beside them."""
    (first, best), *others = sorted(helped, key=lambda each: -each[1].gain)
    adopted = [first]
    for lesson, _ in others:
        together = [*adopted, lesson]
        rationale = f"Adds {'; '.join(each.what for each in together)}. Each helped on validation alone."
        submitted = await search.submit({"set": {each.key: each.text for each in together}}, rationale)
        if submitted["accepted"] and (better := await improvement(search, submitted["digest"], best.standing)):
            adopted, best = together, better


def _teachable(recipe: Recipe, options: Options, globs: Mapping[str, Sequence[str]]) -> list[str]:
    return [name for name in recipe.specialists if Surfaces(globs).of(keys.examples(name, options.tenant))]


def _steps(recipe: Recipe, name: str) -> list[Step]:
    return [step for step in recipe.steps.values() if step.specialist and step.specialist.name == name]


def _from_tasks(recipe: Recipe, name: str, tasks: Iterable[TrainingTask]) -> Iterator[Example]:
    """Yield examples from tasks, for a step that needs only the recipe's inputs and makes its output's field."""
    specialist, answer = recipe.specialists[name], recipe.output.rpartition(".")[2]
    made = {part for each in recipe.specialists.values() for part in each.outputs}
    own = {f"{INPUTS}.{part}": part for part in recipe.inputs} | {p: p for p in recipe.inputs if p not in made}
    required = [part for part, kind in specialist.inputs.items() if not kind.optional]
    for step in _steps(recipe, name):
        if answer in specialist.outputs and all(step.source(part) in own for part in required):
            for task in tasks:
                with contextlib.suppress(Breach):
                    given = filled(recipe.inputs, task["input"])
                    inputs = {part: given[own[step.source(part)]] for part in required}
                    yield Example.of({"input": inputs, "expected": {answer: task["expected"]}}, specialist)


async def _successes(search: Search, tasks: Sequence[TrainingTask], candidates: int) -> list[Observation]:
    results = await baseline_results(search, [task["id"] for task in tasks], candidates)
    return [result for result in results if training.is_exemplary(result)]


def _from_attempts(recipe: Recipe, name: str, attempts: Iterable[Observation]) -> Iterator[Example]:
    """Yield examples from what the specialist last did in successful attempts, marked as written by itself."""
    for attempt, step in itertools.product(attempts, _steps(recipe, name)):
        records = [each.get("record", "") for each in attempt.get("steps", ()) if each["name"] == step.name]
        # One that was clipped does not parse.
        with contextlib.suppress(ValueError, TypeError, RecursionError, Breach):
            if records and MASK not in records[-1]:
                yield Example.of(json.loads(records[-1]) | {"by": name}, recipe.specialists[name])


def _lesson(contents: Contents, name: str, found: Sequence[Example], options: Options, room: int) -> _Lesson | None:
    key = keys.examples(name, options.tenant)
    present = {example.identity for example in contents.shelves.get((name, options.tenant), ())}
    fresh = {each.identity: each for each in found if each.identity not in present}
    mixed = (each.line for each in in_turns(fresh.values(), lambda each: json.dumps(each.expected)))
    # One row that the content gate refuses would stop the whole candidate.
    sound = (line for line in mixed if not violation(line))
    lines = list(
        itertools.islice(fitting(sound, lambda line: len(line.encode()) + 1, room - len(key) - 2), options.size)
    )
    if not lines:
        return None
    old = contents.profile.data.get(key, "")
    added = saved_like("\n" * bool(old and not old.endswith("\n")) + "".join(lines), old.lstrip(BOM))
    source = "its own answers in training attempts that ended right" if found[0].by else "training tasks"
    whose = f" for {options.tenant}" if options.tenant else ""
    return _Lesson(key, old + added, f"{count(len(lines), 'example')} to the specialist {name}{whose}, from {source}")
