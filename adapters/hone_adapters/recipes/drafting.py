"""Has a model write the instructions for a gap, tests them without labels, and repairs them within a bound."""

import contextlib
import json
from dataclasses import replace
from typing import NamedTuple

from hone.io.text import encodable
from hone.profiles.content import violation
from hone.wire.canonical import Json, as_text, canonical
from hone.wire.models import Message
from hone_adapters.formats.nodes import Node
from hone_adapters.recipes import contracts
from hone_adapters.recipes.chat import Chat, ModelDown, json_in
from hone_adapters.recipes.contracts import Breach, Contract, Type, Values
from hone_adapters.recipes.run_specialist import Performer
from hone_adapters.recipes.specialists import Specialist
from hone_adapters.validators.fields import shown

_LEAST_SAMPLES, _MOST_SAMPLES = 3, 6
_RULES = (
    "You write the instructions for a specialist: a language model that is given its inputs as JSON, and answers with "
    "its outputs as JSON. Answer with one JSON object.\n"
    "- instructions: a few sentences that tell it how to decide each output.\n"
    f"- samples: {_LEAST_SAMPLES + 1} realistic inputs to test it on, whose right answers differ."
)
_AWKWARD: dict[str, tuple[Json, Json]] = {
    "string": ("", 'Größe "7" — 价格?\n{braces} \\ 🙂 ' * 4),
    "number": (0, -1e9),
    "integer": (0, -(10**9)),
    "boolean": (False, True),
    "list": ([], [None, "x", 1]),
    "object": ({}, {"x": [None]}),
}


class SpecialistDraft(NamedTuple):
    specialist: Specialist
    failures: list[str]
    """Why it failed its tests; empty if it passed. Passing shows that it runs, not that it is right."""
    attempts: int


async def draft(gap: Specialist, chat: Chat, repairs: int) -> SpecialistDraft:
    """Have a model draft a specialist from only the gap's name, description and contract. Raises ModelDown."""
    samples = {"type": "array", "items": contracts.schema(gap.inputs), "minItems": _LEAST_SAMPLES}
    parts = {"instructions": {"type": "string"}, "samples": samples | {"maxItems": _MOST_SAMPLES}}
    opening = [Message(role="system", content=_RULES), Message(role="user", content=json.dumps(gap.outline))]
    messages = opening
    for attempt in range(1, repairs + 2):
        reply = (await chat.ask(messages, contracts.shape(parts))).text
        written = Node(json_in(reply))
        instructions = encodable(written.at("instructions").text).strip()
        specialist = replace(gap, instructions=instructions)
        made = SpecialistDraft(
            specialist, await _test(specialist, _samples(gap.inputs, written), Performer(chat)), attempt
        )
        if not made.failures:
            break
        mend = "\n".join(["It failed its tests. Give the whole object again, mended.", *made.failures])
        messages = [*opening, Message(role="assistant", content=reply or "{}"), Message(role="user", content=mend)]
    return made


def _samples(inputs: Contract, written: Node) -> list[Values]:
    distinct = {}
    for sample in written.at("samples").elements():
        with contextlib.suppress(Breach):
            values = contracts.filled(inputs, sample.value)
            distinct[canonical(values)] = values
    return list(distinct.values())[:_MOST_SAMPLES]


def _awkward(kind: Type, which: int) -> Json:
    return kind.choices[-which] if kind.choices else _AWKWARD[kind.name][which]


async def _test(specialist: Specialist, samples: list[Values], performer: Performer) -> list[str]:
    if not specialist.instructions:
        return ["The reply is not a whole JSON object with instructions."]
    if what := violation(specialist.instructions):
        return [f"The instructions hold {what}."]
    if len(samples) < _LEAST_SAMPLES:
        return [f"There are fewer than {_LEAST_SAMPLES} different samples that keep the contract of its inputs."]
    odd = [{name: _awkward(kind, which) for name, kind in specialist.inputs.items()} for which in (0, 1)]
    answers = []
    # One at a time, so that a restarted generator asks in the same order.
    for given in samples + odd:
        done = await performer.perform(specialist, given)
        if done.unavailable:
            raise ModelDown(done.failure)
        if done.failure:
            return [f"On {shown(as_text(given), 120)} it failed. {done.failure}"]
        answers.append(as_text(done.outputs))
    if len(set(answers[: len(samples)])) == 1:
        return [f"It gave every sample the same answer, {shown(answers[0], 120)}."]
    return []
