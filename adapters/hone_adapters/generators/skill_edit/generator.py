"""After SkillOpt: a few edits a step, from failures and successes, with a memory of those that were rejected."""

import json
import math
from collections import defaultdict
from functools import partial

from hone.api.generators import EditOptions
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import clipped, failures, quoted, successes
from hone_adapters.generators.rewriting.edits import described, read_edits
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter
from hone_adapters.generators.rewriting.text_search import TextSearch

_FAILURES, _SUCCESSES, _REJECTIONS = 4, 2, 4
_GOAL = "Edit the instructions to mend what the failures share, without breaking the successes."


class SkillEdit(Rewriter[EditOptions]):
    member, options_type = "skillEdit", EditOptions

    async def rewrite(self, options: EditOptions, text_search: TextSearch) -> None:
        climb = Climb(text_search)
        rejected: defaultdict[str, list[str]] = defaultdict(list)
        for step in range(options.steps):
            cases = await climb.observe(options.batch)
            failed, passed = failures(cases)[:_FAILURES], successes(cases)[:_SUCCESSES]
            if not failed and not (text_search.shorten and passed):
                continue
            key = climb.next_key()
            # Later steps are smaller, so that they disturb less of what was gained.
            most = math.ceil(options.edits * (options.steps - step) / options.steps)
            messages = prompts.request(
                prompts.numbered(key, climb.texts[key]),
                prompts.section("Failures", map(quoted, failed)),
                prompts.section("Successes", map(quoted, passed)),
                prompts.section("Rejected edits, not to be repeated", rejected[key][-_REJECTIONS:]),
                prompts.SHORTEN if text_search.shorten else _GOAL,
                prompts.edit_form(most, shorten=text_search.shorten),
            )
            edits = await text_search.ask(messages, partial(read_edits, text=climb.texts[key], most=most))
            if edits and (why := await climb.attempt(key, edits, f"In {key}, {described(edits)}.")):
                record = {"edits": clipped(described(edits)), "why": clipped(why)}
                rejected[key].append(json.dumps(record, ensure_ascii=False))
