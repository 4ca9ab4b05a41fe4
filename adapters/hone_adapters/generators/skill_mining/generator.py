"""Drafts a skill from a procedure that successful attempts repeat."""

import itertools
import random
import re
from collections.abc import Mapping, Sequence

from hone.api.errors import count
from hone.api.generators import GeneratorSpec
from hone.api.rule_options import SkillMiningOptions
from hone.ports.adapters import Offer, Search, Situation
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone_adapters.formats import paths, skills
from hone_adapters.generators.skill_mining.drafts import draft
from hone_adapters.generators.skill_mining.procedures import Procedure, calls_of, repeated
from hone_adapters.generators.support import training
from hone_adapters.generators.support.allowance import Spending

_PROBE, _CITED = 4, 8


class SkillMining:
    automatic = True
    writes_capability = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        options, baseline = spec.skill_mining or SkillMiningOptions(), situation.baseline
        if not (under := _folder(baseline, situation.globs)):
            return Offer(0, "No key such as skills--NAME--SKILL.md is in the skills surface. See target.surfaces.")
        pointed = any("skills" in each.surfaces for each in situation.findings)
        if not (situation.listed or pointed or skills.find(baseline.keys)):
            return Offer(0, "The profile has no skill, so the agent may not read one. To run it anyway, list it.")
        if min(situation.training_tasks, options.batch) < options.min_tasks:
            needed = count(options.min_tasks, "training task")
            return Offer(0, f"It needs {needed}. Add tasks, raise skillMining.batch or lower skillMining.minTasks.")
        reason = f"It can add skills under {paths.path_of(under)}, if the agent exports its tool calls as spans."
        return Offer(options.skills, reason, min(options.batch, situation.training_tasks), options.min_tasks)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        options, context = spec.skill_mining or SkillMiningOptions(), search.context
        baseline = Profile.of(context["baseline"])
        tasks = {task["id"]: task async for task in search.training_tasks()}
        order = random.Random(context["seed"]).sample(list(tasks), len(tasks))
        order = order[: min(options.batch, Spending(search).spare)]
        seen = await search.evaluate(order[:_PROBE])
        # An agent that answers and exports nothing is not worth the rest of the batch.
        if not any(each.get("steps") or each["failure"] for each in seen):
            return
        seen += await search.evaluate(order[_PROBE:])
        attempts = {each["task"]: calls_of(each.get("steps", [])) for each in seen if training.is_exemplary(each)}
        asked = {each["task"]: training.asked(tasks[each["task"]], each) for each in seen}
        inputs = {task: asked[task] for task in attempts}
        failed = [asked[task] for task in order if task not in attempts]
        fresh = [each for each in repeated(attempts, options.min_tasks) if not _written(each, baseline)]
        under, taken = _folder(baseline, context.get("globs", {})), {each.name for each in skills.find(baseline.keys)}
        for procedure in fresh[: options.skills] if under else ():
            name, description, body = draft(procedure, inputs, failed)
            names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
            taken.add(name := next(each for each in names if each not in taken))
            key, text = skills.write(name, description, body, under=under)
            await search.submit({"set": {key: text}}, _rationale(procedure, len(attempts)))


def _folder(baseline: Profile, globs: Mapping[str, Sequence[str]]) -> str:
    """Return the prefix of a new skill's key, beside any other skills, or "" if no key would be in the surface."""
    beside = [paths.key_of(each.folder.rpartition("/")[0]) for each in skills.find(baseline.keys)]
    usual = [".claude--skills"] * any(key.startswith(".claude--") for key in baseline.keys)
    named = [re.split(r"[*?\[]", glob.lstrip("*"))[0].rstrip("-") for glob in globs.get("skills", ())]
    surfaces = Surfaces(globs)
    places = [*sorted(beside, key=beside.count, reverse=True), *usual, *named, "skills"]
    return next((each for each in places if each and surfaces.of(f"{each}--a--{skills.ENTRY}") == "skills"), "")


def _written(procedure: Procedure, baseline: Profile) -> bool:
    """Whether some skill already names these calls, in this order."""
    wanted = re.findall(r"\w+", " ".join(procedure.actions))
    texts = (iter(re.findall(r"\w+", baseline.data.get(each.key, ""))) for each in skills.find(baseline.keys))
    return any(all(word in words for word in wanted) for words in texts)


def _rationale(procedure: Procedure, successes: int) -> str:
    tasks = list(procedure.uses)
    cited = ", ".join(tasks[:_CITED]) + f" and {len(tasks) - _CITED} more" * (len(tasks) > _CITED)
    return f"{len(tasks)} of {successes} successful training tasks called {', '.join(procedure.actions)}: {cited}."
