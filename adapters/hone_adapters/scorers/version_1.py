"""The scorers of Hone 0.1.0, for the runs that were sealed with them. Their faults are part of those records.

Nothing here may change, or use today's readers.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext
from functools import partial

import regex
from jsonpointer import JsonPointerException, resolve_pointer

from hone.api.tasks import JsonMatch, JudgeOptions, NumericMatch, RegexMatch, ScorerSpec, TextMatch
from hone.ports.adapters import Judge, Scorer
from hone.wire.canonical import Json, as_text
from hone.wire.models import Message
from hone_adapters.scorers import rubric

_NUMBER = re.compile(
    r"(?:(?<![\w.])[-+\u2212][$€£]?)?"
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,4})?"
)
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")
_FENCE = re.compile(r"```(?:json)?\s(.*)```", re.DOTALL | re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')


def _text(value: Json, options: TextMatch | None) -> str:
    text = unicodedata.normalize("NFC", as_text(value)).replace("\r\n", "\n").strip()
    return text.casefold() if options and options.ignore_case else text


def _listed(expected: Json) -> list[Json]:
    return expected if isinstance(expected, list) else [expected]


def _exact(spec: ScorerSpec, output: str, expected: Json) -> float:
    return _text(output, spec.exact) == _text(expected, spec.exact)


def _contains(spec: ScorerSpec, output: str, expected: Json) -> float:
    return all(_text(part, spec.contains) in _text(output, spec.contains) for part in _listed(expected))


def _regex(spec: ScorerSpec, output: str, expected: Json) -> float:
    options = spec.regex or RegexMatch()
    source = as_text(expected) if options.pattern is None else options.pattern
    pattern = regex.compile(source, regex.IGNORECASE if options.ignore_case else 0)
    match = pattern.search(output.strip(), timeout=0.25)
    if match and options.pattern is not None and pattern.groups:
        return _text(match[1] or "", options) == _text(expected, options)
    return bool(match)


def _f1(spec: ScorerSpec, output: str, expected: Json) -> float:
    given, *rights = (Counter(_WORD.findall(_text(each, None).casefold())) for each in [output, *_listed(expected)])
    return max(2 * (given & right).total() / (given.total() + right.total()) for right in rights)


def _numeric(spec: ScorerSpec, output: str, expected: Json) -> float:
    def decimal(text: str) -> Decimal:
        return Decimal(re.sub("[,$€£]", "", text).replace("\N{MINUS SIGN}", "-"))

    options, found, right = spec.numeric or NumericMatch(), _NUMBER.findall(output), decimal(as_text(expected).strip())
    with localcontext(Emax=MAX_EMAX, Emin=MIN_EMIN):
        allowed = max(Decimal(str(options.tolerance)), Decimal(str(options.relative_tolerance)) * abs(right))
        return bool(found) and abs(decimal(found[-1]) - right) <= allowed


def _json(spec: ScorerSpec, output: str, expected: Json) -> float:
    options, fenced = spec.json_ or JsonMatch(), _FENCE.fullmatch(output.strip())

    def same(given: Json, right: Json) -> bool:
        if isinstance(given, dict) and isinstance(right, dict):
            keys_fit = right.keys() <= given.keys() if options.subset else right.keys() == given.keys()
            return keys_fit and all(same(given[key], right[key]) for key in right)
        if isinstance(given, list) and isinstance(right, list):
            return len(given) == len(right) and all(map(same, given, right))
        return bool(given == right) and isinstance(given, bool) == isinstance(right, bool)

    try:
        value = resolve_pointer(json.loads(fenced[1] if fenced else output), options.pointer)
        return same(value, expected) or (isinstance(expected, str) and same(value, json.loads(expected)))
    except (ValueError, TypeError, RecursionError, JsonPointerException):
        return 0


@dataclass(frozen=True)
class _Scorer:
    rule: Callable[[ScorerSpec, str, Json], float]
    spec: ScorerSpec
    pass_fail: bool = True
    needs_expected: bool = True

    def check(self, expected: Json) -> None:
        """The tasks were checked when the run was sealed."""

    def score(self, output: str, expected: Json) -> float:
        return float(self.rule(self.spec, output, expected))


class _Judge:
    needs_expected = False

    def __init__(self, spec: ScorerSpec) -> None:
        self._options = spec.judge or JudgeOptions()
        self.pass_fail = self._options.pass_fail

    def check(self, expected: Json) -> None:
        """Any reference will do, and so will none."""

    def question(self, task: Json, expected: Json, output: str) -> list[Message]:
        return rubric.question(self._options, task, expected, output)

    def read(self, reply: str, output: str) -> float | None:
        scores, position = [], 0
        while start := _OBJECT_START.search(reply, position):
            try:
                found, position = json.JSONDecoder().raw_decode(reply, start.start())
            except (ValueError, RecursionError):
                return None
            if "score" in found and reply[start.start() : position] not in output:
                scores.append(found["score"])
        if len(scores) != 1 or not isinstance(scores[0], int | float):
            return None
        return float(scores[0]) if (scores[0] in (0, 1) if self.pass_fail else 0 <= scores[0] <= 1) else None


SCORERS: dict[str, Callable[[ScorerSpec], Scorer | Judge]] = {
    "exact": partial(_Scorer, _exact),
    "contains": partial(_Scorer, _contains),
    "regex": partial(_Scorer, _regex),
    "f1": partial(_Scorer, _f1, pass_fail=False),
    "numeric": partial(_Scorer, _numeric),
    "json": partial(_Scorer, _json),
    "judge": _Judge,
}
