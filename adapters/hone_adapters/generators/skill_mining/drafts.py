"""Writes a procedure as a skill: what every use had in common stays, and what varied becomes a slot."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hone.api.errors import cut
from hone.api.masking import MASK
from hone.wire.canonical import Json, as_text
from hone_adapters.formats import skills
from hone_adapters.generators.skill_mining.procedures import Call, Procedure
from hone_adapters.generators.support.sequences import shared_start

_CUES = 5
_WORD = re.compile(r"[^\W\d_]{3,}")
_TOKEN = re.compile(r"[\w.@-]+|.", re.DOTALL)
_FILLER = frozenset(re.findall(r"\w+", "the and for with that this what how you are can please from was has have"))
# In a skill, such a path would mean a file of the skill's own.
_BUNDLED = re.compile(r"(?<![\w./-])(?=(?:scripts|references|assets)/)")


class SkillDraft(NamedTuple):
    name: str
    description: str
    body: str


def draft(procedure: Procedure, inputs: Mapping[str, str], failed: Sequence[str]) -> SkillDraft:
    """Write a procedure as a skill. `inputs` are those of successful tasks, by id, and `failed` those of the rest."""
    actions = [_plain(each) for each in procedure.actions]
    cues = _cues(procedure, inputs, failed)
    when = f"Use when the request mentions: {', '.join(cues)}." if cues else "Use when a request needs these tools."
    asked = [inputs[task] for task in procedure.uses]
    steps = [f"{n}. {_step(calls, asked)}\n" for n, calls in enumerate(zip(*procedure.uses.values(), strict=True), 1)]
    body = f"\nMake these calls in order. Fill in what stands in angle brackets.\n\n{''.join(steps)}"
    description = cut(_BUNDLED.sub("./", f"Calls {', then '.join(actions)}. {when}"), skills.DESCRIPTION_LENGTH)
    return SkillDraft(_name(actions), description, _BUNDLED.sub("./", body))


def _plain(text: str) -> str:
    return re.sub(r"[^\w .:/-]", "", text)[:100]


def _name(actions: Sequence[str]) -> str:
    ends = (re.split(r"__|[ /]", each)[-1] for each in (actions[0], actions[-1]))
    # Room is left for a number, should the name be taken.
    name = re.sub(r"[^a-z0-9]+", "-", "-then-".join(ends).lower())[: skills.NAME_LENGTH - 4]
    return name.strip("-")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower())) - _FILLER


def _cues(procedure: Procedure, inputs: Mapping[str, str], failed: Sequence[str]) -> list[str]:
    """Return the words that set its tasks apart from other successes. Those that failures also have come first."""
    words = {task: _words(text) for task, text in inputs.items()}
    wanted = Counter(word for text in failed for word in _words(text))
    own = Counter(word for task in procedure.uses for word in words[task])
    others = [each for task, each in words.items() if task not in procedure.uses]
    telling = {
        word: times / len(procedure.uses) - sum(word in each for each in others) / max(1, len(others))
        for word, times in own.items()
        if 2 * times > len(procedure.uses)
    }
    cues = [word for word in telling if telling[word] > 0]
    return sorted(cues, key=lambda word: (not wanted[word], -telling[word], word))[:_CUES]


def _step(calls: Sequence[Call], asked: Sequence[str]) -> str:
    known = [(call.arguments, text) for call, text in zip(calls, asked, strict=True) if call.arguments]
    names = [name for name in (known[0][0] if known else ()) if all(name in each for each, _ in known)]
    fields = {name: _general(name, [each[name] for each, _ in known], [text for _, text in known]) for name in names}
    # A backtick would end the code, and after "!" Claude Code would run what follows as the skill loads.
    shown = json.dumps(fields, ensure_ascii=False).replace("`", "\\u0060")
    return f"Call `{_plain(calls[0].tool)}`" + (f" with `{shown}`." if fields else ".")


def _general(name: str, values: Sequence[Json], asked: Sequence[str]) -> Json:
    texts, start, end = list(map(as_text, values)), "", ""
    if len(values) < 2 or any(MASK in text for text in texts):
        return f"<{name}>"
    if all(value == values[0] for value in values):
        return values[0]
    if not _given(texts, asked) and all(isinstance(value, str) for value in values):
        tokens = [_TOKEN.findall(text) for text in texts]
        head = shared_start(tokens)
        tail = shared_start([each[len(head) :][::-1] for each in tokens])
        start, end = "".join(head), "".join(reversed(tail))
        texts = [text[len(start) : len(text) - len(end)] for text in texts]
    slot = "value" if start or end else name
    return f"{start}<{slot}{', from the request' * _given(texts, asked)}>{end}"


def _given(texts: Sequence[str], asked: Sequence[str]) -> bool:
    return all(text and text.lower() in request.lower() for text, request in zip(texts, asked, strict=True))
