"""Scores with a model and a rubric.

A reply may quote the answer, and an answer may hold a verdict of its own. So a loosely written reply is read only
if the answer holds nothing like a verdict. Otherwise it must be one sound object that is not the answer's.
"""

import json
import re
import unicodedata

from hone.api.errors import InvalidSpec
from hone.api.tasks import JudgeOptions, ScorerSpec
from hone.ports.adapters import Case, is_score
from hone.wire.canonical import Json
from hone.wire.models import Message
from hone_adapters.scorers import answers, rubric
from hone_adapters.scorers.assertions import Asserted
from hone_adapters.scorers.versions import BuiltIn

# The model gets the thoughts too, since a rubric may forbid what they give away.
_THOUGHTS = " Thoughts between <think> tags earn nothing either: what follows them must meet the rubric."
_EVERY = "A good answer meets every one of these:"
_OBJECT_START = re.compile(r'\{\s*"')
_BACKSLASH = re.compile(r'(\\["\\])|\\')
_VALUE = r"\d*\.?\d+|true|false"
_VERDICT = re.compile(
    rf"""\bscore["'*]*+[ \t]*+[:=][\s"'*]*+(?:({_VALUE})["'*]*+(?=[ \t]*+(?:,(?!\d)|}}|\.?[ \t]*+$)|\.\s))?""",
    re.IGNORECASE | re.MULTILINE,
)
_CLAIM = re.compile(r"score(?:\d|true|false)")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


class Judge(BuiltIn):
    def __init__(self, spec: ScorerSpec) -> None:
        super().__init__(spec)
        self._options = spec.judge or JudgeOptions()
        self.pass_fail = self._options.pass_fail
        self.needs_expected = bool(self._options.assertions)
        if self._options.assertions and (self._options.rubric or self._options.examples):
            raise InvalidSpec(
                "scorer.judge: with assertions, each task has its own rubrics. Remove rubric and examples."
            )

    def check(self, expected: Json) -> None:
        """Accept any reference answer, and only assertions that can be tested."""
        if self._options.assertions:
            Asserted(expected)

    def settle(self, output: str, expected: Json) -> float | None:
        if not self._options.assertions:
            return None
        asserted = Asserted(expected)
        return 0.0 if not asserted.hold(output) else None if asserted.rubrics else 1.0

    def explain(self, output: str, expected: Json) -> str:
        """Say why an answer was settled without the model, whose reply is otherwise the reason."""
        return Asserted(expected).explain(output)

    def forbidden_in(self, reply: str, expected: Json) -> str | None:
        return Asserted(expected).forbidden(reply) if self._options.assertions else None

    def question(self, task: Json, expected: Json, output: str) -> list[Message]:
        options, reference = self._asked(expected)
        return rubric.question(options, task, reference, output, _THOUGHTS)

    def question_about(self, case: Case) -> list[Message]:
        options, reference = self._asked(case.expected)
        return rubric.question_about(options, case.input, reference, case.transcript, _THOUGHTS)

    def _asked(self, expected: Json) -> tuple[JudgeOptions, Json]:
        """Return the options with the task's rubric, and the reference."""
        if not self._options.assertions:
            return self._options, expected
        rules = "\n".join([_EVERY, *(f"- {each}" for each in Asserted(expected).rubrics)])
        return self._options.model_copy(update={"rubric": rules}), None

    def read(self, reply: str, output: str) -> float | None:
        # Models write LaTeX and paths in a reason without doubling the backslashes.
        reply = _BACKSLASH.sub(lambda found: found[1] or "\\\\", answers.plain(reply))
        claims = _CLAIM.search(letters := _letters(output))
        if sound := _sound_object(reply):
            text, score = sound
            verdicts = {score, *_verdicts(reply.replace(text, "\n"))}
            # Among prose, the object could be the answer's own, reworded. No answer would claim a 0.
            alone = text in answers.unwrapped(reply) or score == 0
            if claims and (not alone or _letters(text.replace("\\\\", "\\")) in letters):
                return None
        else:
            verdicts = set() if claims else _verdicts(reply)
        return verdict if len(verdicts) == 1 and is_score(verdict := verdicts.pop(), self.pass_fail) else None


def _letters(text: str) -> str:
    """Reduce a text to its letters and digits, which a quotation keeps however it is spaced or escaped."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", text)
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def _number(written: str) -> float | None:
    written = written.lower()
    if not re.fullmatch(_VALUE, written):
        return None
    return float(written == "true" if written.isalpha() else written)


def _verdicts(text: str) -> set[float | None]:
    """Each score that the text names. None stands for one that is no plain number, such as 1/5."""
    return {_number(found[1] or "") for found in _VERDICT.finditer(text)}


def _sound_object(reply: str) -> tuple[str, float | None] | None:
    """The text and score of the first object with a score, if no object before it is broken."""
    scores: list[Json] = []

    def noted(members: list[tuple[str, Json]]) -> dict[str, Json]:
        scores.extend(value for name, value in members if name.lower() == "score")
        return dict(members)

    decoder, position = json.JSONDecoder(strict=False, object_pairs_hook=noted, parse_float=str, parse_int=str), 0
    while start := _OBJECT_START.search(reply, position):
        try:
            _, position = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            return None
        if scores:
            # A quotation can close the reason and name a second score, at any depth.
            return reply[start.start() : position], _number(str(scores[0])) if len(scores) == 1 else None
    return None
