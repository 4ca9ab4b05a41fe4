"""Traces a failure to one of the agent's model calls, a cause, and the key that the call's prompt came from."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from hone.tasks.task import normalized
from hone_adapters.generators.rewriting.cases import TrainingCase
from hone_adapters.scorers.mentions import holds

Cause = Literal["empty", "error", "format", "dropped", "knowledge", "instruction", "reasoning", "unknown", "length"]

CAUSES: dict[Cause, str] = {
    "empty": "the model replied with nothing",
    "error": "the agent broke down",
    "format": "the answer was there, but in the wrong form",
    "dropped": "an earlier step had the answer, and this one lost it",
    "knowledge": "the model lacked a fact",
    "instruction": "an instruction was unclear or not followed",
    "reasoning": "the model reasoned wrongly",
    "unknown": "the answer was wrong, for no cause that was found",
    "length": "it is the longest call",
}
_LEAST_PHRASE = 8


class Blame(NamedTuple):
    step: int | None
    """The index of the call; None if the agent's calls do not go through Hone."""
    cause: Cause


def by_rule(case: TrainingCase) -> Blame:
    replies = [call["reply"] for call in case.seen["calls"]]
    last = len(replies) - 1 if replies else None
    if (empty := next((step for step, reply in enumerate(replies) if not reply.strip()), None)) is not None:
        return Blame(empty, "empty")
    if case.seen["failure"]:
        return Blame(last, "error")
    holding = [step for step, reply in enumerate(replies) if holds(reply, case.answer)]
    if holds(case.output, case.answer) or last in holding:
        return Blame(last, "format")
    return Blame(holding[-1] + 1, "dropped") if holding else Blame(last, "unknown")


def by_length(case: TrainingCase) -> Blame:
    sizes = [len(call["prompt"]) + len(call["reply"]) for call in case.seen["calls"]]
    return Blame(sizes.index(max(sizes)) if sizes else None, "length")


def source(case: TrainingCase, step: int | None, texts: Mapping[str, str]) -> str | None:
    """Return the key with the most text in that call's prompt, or None if no key has any there."""
    prompt = "" if step is None else normalized(case.seen["calls"][step]["prompt"])

    def overlap(key: str) -> int:
        phrases = (normalized(phrase) for phrase in re.split(r"[\n.{}]", texts[key]))
        return sum(len(phrase) for phrase in phrases if len(phrase) >= _LEAST_PHRASE and phrase in prompt)

    return key if overlap(key := max(texts, key=overlap)) else None
