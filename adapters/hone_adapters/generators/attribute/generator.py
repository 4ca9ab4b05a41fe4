"""After FAPO: attributes failures to a step and a cause, then makes the smallest change at that place."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from hone.api.errors import count
from hone.api.generators import RewriteOptions
from hone_adapters.generators.attribute.failure_source import CAUSES, Blame, Cause, by_length, by_rule, source
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase, failures, quoted, wordiest
from hone_adapters.generators.rewriting.edits import described
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter

_SHOWN = 3
_JUDGED: tuple[Cause, ...] = ("knowledge", "instruction", "reasoning")
_GOAL = "Make the smallest change to the instructions that removes this cause."


class Attribute(Rewriter[RewriteOptions]):
    member, options_type = "attribute", RewriteOptions

    async def rewrite(self, options: RewriteOptions, climb: Climb) -> None:
        tries: Counter[Blame] = Counter()
        for _ in range(options.steps):
            observed = await climb.observe(options.batch)
            groups = defaultdict(list)
            for case in wordiest(observed) if climb.shorten else failures(observed):
                groups[by_length(case) if climb.shorten else by_rule(case)].append(case)
            if not groups:
                continue
            # A cause that resists must not take every step.
            blame, cases = min(groups.items(), key=lambda group: (tries[group[0]], -len(group[1])))
            tries[blame] += 1
            if blame.cause == "unknown":
                blame = await _analysed(climb, blame, cases[:_SHOWN])
            await _mend(climb, blame, cases)


async def _analysed(climb: Climb, blame: Blame, cases: Sequence[TrainingCase]) -> Blame:
    """Ask the model for the step and cause of failures that no rule explains. By default the last step is blamed."""
    answer = await climb.search.ask(
        prompts.request(
            prompts.section("Failures", (quoted(case, calls=True) for case in cases)),
            prompts.section("Causes", (f"{cause}: {CAUSES[cause]}" for cause in _JUDGED)),
            "At which step do these first go wrong, and why? Reply in this form:\nSTEP: <number>\nCAUSE: <cause>",
        )
    )
    reply, step = (answer["text"] or "").lower(), blame.step
    named = re.search(r"step\W{0,4}(\d{1,4})", reply)
    if named and step is not None and 1 <= int(named[1]) <= step + 1:
        step = int(named[1]) - 1
    return Blame(step, next((cause for cause in _JUDGED if re.search(rf"cause\W{{0,6}}{cause}", reply)), blame.cause))


async def _mend(climb: Climb, blame: Blame, cases: Sequence[TrainingCase]) -> None:
    key = source(cases[0], blame.step, climb.texts) or climb.next_key()
    place = "the answer" if blame.step is None else f"step {blame.step + 1}"
    finding = f"{count(len(cases), 'training task')} traced to {place}: {CAUSES[blame.cause]}."
    records = prompts.section("Records", (quoted(case, calls=True, around=blame.step) for case in cases[:_SHOWN]))
    if edits := await climb.ask_edits(key, records, f"{finding} {prompts.SHORTEN if climb.shorten else _GOAL}"):
        await climb.attempt(key, edits, f"{finding} In {key}, {described(edits)}.")
