"""Scorers that read the output as a number or as JSON."""

import json
from decimal import Decimal, localcontext

import regex
from jsonpointer import JsonPointerException, resolve_pointer

from hone.api.errors import clipped, quote
from hone.api.tasks import JsonMatch, NumericMatch, ScorerSpec
from hone.wire import canonical
from hone_adapters.scorers import answers, conclusion, expectations, numbers
from hone_adapters.scorers.numbers import Number
from hone_adapters.scorers.versions import BuiltIn

# Only words and a currency may stand before an expected number. A spreadsheet's (40), 40- and #DIV/0! are not 40 and 0.
_BESIDE = regex.compile(r"[\p{L}\p{Sc}\\*=. ]*+\0(?! ?[-+]).*", regex.DOTALL)
_NO_VALUE = (ValueError, TypeError, RecursionError, JsonPointerException)


class Numeric(BuiltIn):
    def check(self, expected: canonical.Json) -> None:
        expectations.refuse_assertion(expected, "numeric")
        for each in expectations.members(expected) or [expected]:
            _expected_number(each)

    def score(self, output: str, expected: canonical.Json) -> float:
        given, rights = _compared(output, expected)
        return float(given is not None and any(self._is_near(given, *right) for right in rights))

    def explain(self, output: str, expected: canonical.Json) -> str:
        given, rights = _compared(output, expected)
        if given is None:
            return "The answer does not conclude with one number: it gives none, a range or a choice."
        near = "within" if self.score(output, expected) else "not within"
        wanted = " or ".join(f"{value}{'%' * percent}" for value, percent in rights)
        return f"The answer concludes with {given.value}{'%' * given.percent}, which is {near} tolerance of {wanted}."

    def _is_near(self, given: Number, right: Decimal, percent: bool) -> bool:
        """Whether the number is within tolerance, in the expected unit. Against a plain one, 25% is 25 or 0.25."""
        assert given.value is not None
        options = self._spec.numeric or NumericMatch()
        with localcontext(numbers.ARITHMETIC):
            readings = [given.value]
            if given.percent != percent:
                readings.append(given.value.scaleb(2 if percent else -2))
            allowed = max(Decimal(str(options.tolerance)), Decimal(str(options.relative_tolerance)) * abs(right))
            # Otherwise a tolerance that is meant for whole percentages would let any share pass for a small one.
            if given.percent and abs(right) + allowed > 1 and allowed:
                del readings[1:]
            return any(abs(each - right) <= allowed for each in readings)


def _compared(output: str, expected: canonical.Json) -> tuple[Number | None, list[tuple[Decimal, bool]]]:
    """Return the number that the output concludes with, and the right ones."""
    rights = list(map(_expected_number, expectations.members(expected)))
    year = any(1500 <= value < 2100 and value == int(value) for value, _ in rights)
    return conclusion.concluded(answers.plain(answers.answer(output)), year=year), rights


def _expected_number(expected: canonical.Json) -> tuple[Decimal, bool]:
    """Return the one number that an expected value has or marks as its answer, and whether it is a percentage."""
    text = answers.plain(canonical.as_text(expected))
    said = conclusion.marked(text)
    found = [] if isinstance(expected, list | dict) else list(numbers.find(said or text))
    if found and not said and not _BESIDE.fullmatch(f"{text[: found[0].start]}\0{text[found[0].end :]}"):
        found = []
    # In a file with decimal commas, 1,234 would be misread without a sign of it.
    if len(found) != 1 or found[0].value is None or found[0].decimal_comma:
        raise ValueError(f"its expected value {quote(expected)} is not one number. Write it like 1234.5, with a point.")
    return found[0].value, found[0].percent


class Json(BuiltIn):
    def __init__(self, spec: ScorerSpec) -> None:
        super().__init__(spec)
        self._options = spec.json_ or JsonMatch()

    def check(self, expected: canonical.Json) -> None:
        # An object with a member named type is as likely to be the answer.
        if isinstance(expected, str) and len(expectations.spelt(expected)) == 1:
            expectations.refuse_assertion(expected, "json")
        expectations.refuse_broken_json(expected)

    def score(self, output: str, expected: canonical.Json) -> float:
        try:
            given = self._given(output)
        except _NO_VALUE:
            return 0.0
        subset = self._options.subset
        return float(any(answers.same_json(given, each, subset=subset) for each in expectations.spelt(expected)))

    def explain(self, output: str, expected: canonical.Json) -> str:
        at = f" at {quote(self._options.pointer)}" if self._options.pointer else ""
        try:
            given = self._given(output)
        except _NO_VALUE:
            return f"The answer does not hold one JSON value{at}."
        verb = "agrees with" if self.score(output, expected) else "differs from"
        return f"The answer's JSON value{at}, {clipped(json.dumps(given), 200)}, {verb} the expected one."

    def _given(self, output: str) -> canonical.Json:
        given: canonical.Json = resolve_pointer(answers.json_value(output), self._options.pointer)
        return given
