"""Turns one repeated failure into one explicit rule."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from hone.api.errors import count, quote
from hone.api.generators import RewriteOptions
from hone.tasks.task import normalized
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase, failures, quoted
from hone_adapters.generators.rewriting.edits import Edit, described, read_edit
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter
from hone_adapters.scorers.mentions import holds

_SHOWN = 4
_RULE = re.compile(r"^[-*#\d. ]{0,8}(?:new )?rule(?: \d+)?\**:\**\s*(.+)", re.IGNORECASE | re.MULTILINE)
_RULE_CHARACTERS = 400
_GOAL = "Write one general rule, in one sentence, that prevents the mistake that these failures share."


class PolicyEdit(Rewriter[RewriteOptions]):
    member, options_type = "policyEdit", RewriteOptions

    async def rewrite(self, options: RewriteOptions, climb: Climb) -> None:
        tried: set[frozenset[str]] = set()
        for _ in range(options.steps):
            if climb.shorten:
                await _condense(climb)
                continue
            groups = _repeated(failures(await climb.observe(options.batch)))
            if not (fresh := [(what, cases) for what, cases in groups if _ids(cases) not in tried]):
                continue
            (what, cases), key = fresh[0], climb.next_key()
            tried.add(_ids(cases))
            rule = await climb.ask(
                prompts.numbered(key, climb.texts[key]),
                prompts.section("Failures", map(quoted, cases[:_SHOWN])),
                _GOAL,
                "Reply in this form:\nRULE: <rule>",
                read=partial(_read_rule, text=climb.texts[key]),
            )
            if rule:
                await climb.attempt(key, [rule], f"{count(len(cases), 'training task')} {what}. In {key}, {rule}.")


async def _condense(climb: Climb) -> None:
    """Shorten the text by restating a wordy line as a rule, since one more rule would only lengthen it."""
    climb.affordable(1)
    key = climb.next_key()
    if edits := await climb.ask_edits(key, prompts.SHORTEN + " Restate one wordy line as one short rule."):
        await climb.attempt(key, edits, f"In {key}, {described(edits)}.")


def _ids(cases: Sequence[TrainingCase]) -> frozenset[str]:
    return frozenset(case.id for case in cases)


def _likenesses(case: TrainingCase) -> Iterator[tuple[int, str]]:
    """Yield what the case may share with other failures, each with a rank. The most telling ranks lowest."""
    expected, output = normalized(case.expected), normalized(case.output)
    if case.seen["failure"]:
        yield 0, f"failed with {quote(case.seen['failure'])}"
    elif "transcript" in case.seen and case.answer is None:
        # What it did is scored, so the reason tells more than its last words do.
        output = ""
        if case.seen["feedback"]:
            yield 0, f"failed because {quote(case.seen['feedback'], 160)}"
    elif holds(case.output, case.answer):
        yield 0, "had the expected value, but not in the expected form"
    elif expected:
        yield 0, f"got {quote(output)} in place of {quote(expected)}"
    if expected:
        yield 1, f"missed {quote(expected)}"
    if output or "transcript" not in case.seen:
        yield 1, f"wrongly got {quote(output)}"
    yield from ((1, f"failed the criterion {quote(name)}") for name in case.failed_criteria)
    yield from ((2, f"tagged {quote(tag)} failed") for tag in dict.fromkeys(case.task["tags"]))
    # Free text seldom repeats; then the model must find the likeness.
    yield 3, "failed"


def _repeated(failed: Sequence[TrainingCase]) -> list[tuple[str, list[TrainingCase]]]:
    groups = defaultdict(list)
    for case in failed:
        for likeness in _likenesses(case):
            groups[likeness].append(case)
    ranked = sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1])))
    return [(what, cases) for (_, what), cases in ranked if len(cases) > 1]


def _read_rule(reply: str, text: str) -> Edit | None:
    match = _RULE.search(reply)
    return read_edit(f"ADD: {match[1]}", text) if match and len(match[1]) <= _RULE_CHARACTERS else None
