"""Chains generators, each starting from the best profile so far."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import entry_points
from typing import NamedTuple

from hone.api.errors import BadInput, InvalidSpec, found, quote
from hone.api.generators import GeneratorSpec
from hone.api.observation import Diagnosed
from hone.ports.adapters import Generator, GeneratorFailed, NoAllowance, Offer, Search, Situation
from hone.profiles.profile import Profile
from hone.wire.generator import Allowance
from hone_adapters.generators.support import training
from hone_adapters.generators.support.follow_up import from_seed
from hone_adapters.generators.support.rebased_search import Best, Rebased
from hone_adapters.generators.support.validation_scores import improvement


class _Step(NamedTuple):
    number: int
    spec: GeneratorSpec
    generator: Generator
    offer: Offer


class Composed:
    automatic = False

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        steps = list(_steps(spec, situation.from_seed()))
        chosen = [step for step in steps if step.offer.candidates]
        said = [f"It chains {', '.join(step.spec.type for step in chosen)}."] if chosen else []
        said += [f"It skips {step.spec.type}: {step.offer.reason}" for step in steps if not step.offer.candidates]
        needs = [step.offer.executions for step in chosen]
        executions = None if None in needs else sum(filter(None, needs))
        least = max((step.offer.least_executions for step in chosen), default=0)
        return Offer(sum(step.offer.candidates for step in chosen), " ".join(said), executions, least)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        search = from_seed(search, spec)
        context = search.context
        best, left = Best(Profile.of(context["baseline"])), context["allowance"].copy()
        labels = [training.answer(task, context) is not None async for task in search.training_tasks()]
        situation = Situation(
            best.profile,
            context["surfaces"],
            training_tasks=len(labels),
            labelled=any(labels),
            has_model=bool(context["models"]),
            agent_is_metered=context.get("agentIsMetered", False),
            globs=context.get("globs", {}),
            findings=[Diagnosed.received(each) for each in context.get("findings", [])],
            corrections=len(context.get("corrections", ())),
            listed=True,
            documents=context.get("documents", 0),
            today=context.get("today", ""),
        )
        steps = [step for step in _steps(spec, situation) if step.offer.candidates]
        for index, step in enumerate(steps):
            # Earlier steps may have changed the profile so that this one no longer applies.
            now = replace(situation, baseline=best.profile)
            if not (offer := step.generator.offer(step.spec, now)).candidates:
                continue
            # Another seed, so that each step learns from other training tasks.
            view = Rebased(search, best, step.spec, _part(left, offer, len(steps) - index), context["seed"] + index)
            try:
                with contextlib.suppress(NoAllowance):
                    await step.generator.generate(step.spec, view)
            except GeneratorFailed as error:
                raise GeneratorFailed(f"Step {step.number}, {step.spec.type}: {error}") from error
            left["candidates"] -= view.spending.candidates
            if left["executions"] is not None:
                left["executions"] -= view.spending.executions
            for digest, profile in view.accepted.items():
                if better := await improvement(search, digest, best.standing):
                    best = Best(profile, digest, better.standing, better.gain)


def _steps(spec: GeneratorSpec, situation: Situation) -> Iterator[_Step]:
    assert spec.composed
    installed = entry_points(group="hone.generators")
    for index, step in enumerate(spec.composed.steps):
        where, own = f"composed.steps[{index}]", GeneratorSpec.model_validate(step.dump())
        if step.type not in installed.names:
            known = found(step.type, sorted(installed.names - {"composed"}))
            raise InvalidSpec(f"{where}.type: there is no generator {quote(step.type)}. {known}")
        generator = installed[step.type].load()()
        try:
            offer = generator.offer(own, situation)
        except BadInput as error:
            raise error.reworded(f"{where}.{error.message}") from None
        yield _Step(index + 1, own, generator, offer)


def _part(left: Allowance, offer: Offer, steps: int) -> Allowance:
    """Return one step's allowance: an equal part of what is left, but if possible enough to submit a candidate."""
    part = left.copy()
    part["candidates"] = min(left["candidates"], offer.candidates)
    if left["executions"] is not None:
        least = left["executionsPerCandidate"] + (offer.executions or 0) // offer.candidates
        part["executions"] = min(left["executions"], max(least, left["executions"] // steps))
    return part
