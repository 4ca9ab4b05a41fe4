"""After SkillOpt: a few edits a step, from failures and successes, with a memory of those that were rejected."""

import math
from collections import defaultdict

from hone.api.generators import EditOptions
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import failures, quoted, rejection, successes
from hone_adapters.generators.rewriting.edits import described
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter

_FAILURES, _SUCCESSES, _REJECTIONS = 4, 2, 4
_GOAL = "Edit the instructions to mend what the failures share, without breaking the successes."


class SkillEdit(Rewriter[EditOptions]):
    member, options_type = "skillEdit", EditOptions

    async def rewrite(self, options: EditOptions, climb: Climb) -> None:
        rejected: defaultdict[str, list[str]] = defaultdict(list)
        for step in range(options.steps):
            cases = await climb.observe(options.batch)
            failed, passed = failures(cases)[:_FAILURES], successes(cases)[:_SUCCESSES]
            if not failed and not (climb.shorten and passed):
                continue
            key = climb.next_key()
            # Later steps are smaller, so that they disturb less of what was gained.
            most = math.ceil(options.edits * (options.steps - step) / options.steps)
            edits = await climb.ask_edits(
                key,
                prompts.section("Failures", map(quoted, failed)),
                prompts.section("Successes", map(quoted, passed)),
                prompts.section("Rejected edits, not to be repeated", rejected[key][-_REJECTIONS:]),
                prompts.SHORTEN if climb.shorten else _GOAL,
                most=most,
            )
            if edits and (why := await climb.attempt(key, edits, f"In {key}, {described(edits)}.")):
                rejected[key].append(rejection(why, edits=described(edits)))
