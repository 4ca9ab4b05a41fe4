"""Scores each task by assertions of its own, which have promptfoo's names and meanings."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from hone.api.errors import quote
from hone.tasks import assertion_syntax
from hone.tasks.columns import parsed
from hone.wire.canonical import Json, as_text
from hone_adapters.scorers import answers, json_shapes
from hone_adapters.scorers.versions import BuiltIn

Test = Callable[[str], bool]
_RUBRIC, _SET = "llm-rubric", "assert-set"
_FIELDS = {"type", "value", "threshold", "weight", "assert"}
_FORBIDS = regex.compile("not-(?:i?contains.*|regex)")
_EDITS = 5


class _Result(NamedTuple):
    passed: bool
    score: float


_Check = Callable[[str], _Result]


class Assertions(BuiltIn):
    def check(self, expected: Json) -> None:
        if Asserted(expected).rubrics:
            raise ValueError("llm-rubric needs a model. Use scorer: {type: judge, judge: {assertions: true}}.")

    def score(self, output: str, expected: Json) -> float:
        return float(Asserted(expected).hold(output))

    def explain(self, output: str, expected: Json) -> str:
        return Asserted(expected).explain(output)

    def forbidden_in(self, reply: str, expected: Json) -> str | None:
        return Asserted(expected).forbidden(reply)


class Asserted:
    """A task's assertions. Raises ValueError, with the way out, for one that cannot be tested."""

    def __init__(self, expected: Json) -> None:
        given = _assertions(expected)
        rubrics = [each for each in given if each["type"] == _RUBRIC]
        self.rubrics = [_built(each, _rubric) for each in rubrics]
        """What only a model can say of an answer."""
        self._checks = [(each, _check(each)) for each in given if each["type"] != _RUBRIC]
        if not any(each.get("weight", 1) for each in given):
            raise ValueError(
                "each of its assertions has the weight 0, so every answer would pass. Add one that counts."
            )

    def hold(self, output: str) -> bool:
        """Whether all hold that need no model."""
        return all(check(output).passed for _, check in self._checks)

    def explain(self, output: str) -> str:
        """Name those that fail, of the ones that need no model."""
        failed = [_named(each) for each, check in self._checks if not check(output).passed]
        return f"The answer fails {'; '.join(failed)}." if failed else "The answer meets every assertion."

    def forbidden(self, reply: str) -> str | None:
        """Name an assertion against some content that the reply fails."""
        forbidding = ((each, check) for each, check in self._checks if _FORBIDS.fullmatch(each["type"]))
        return next((_named(each) for each, check in forbidding if not check(reply).passed), None)


def _named(assertion: dict[str, Json]) -> str:
    return str(assertion["type"]) + (f" {quote(as_text(assertion['value']))}" if "value" in assertion else "")


def _assertions(expected: Json) -> list[dict[str, Json]]:
    value = parsed(expected)
    # A cell of JSON with no assertion in it is an answer.
    if isinstance(expected, str) and not _is_long_form(value):
        value = expected
    given = value if isinstance(value, list) else [value]
    assertions = [each if isinstance(each, dict) else assertion_syntax.parse(as_text(each)) for each in given]
    if not assertions or not all(isinstance(each.get("type"), str) for each in assertions):
        raise ValueError('its expected value must be assertions, as in [{"type": "icontains", "value": "21 days"}].')
    return assertions


def _is_long_form(value: Json) -> bool:
    members = value if isinstance(value, list) else [value]
    return any(
        assertion_syntax.is_assertion(each) or (isinstance(each, dict) and each.get("type") == _SET) for each in members
    )


def _built(assertion: dict[str, Json], build: Callable[[dict[str, Json]], Json]) -> Json:
    try:
        if unknown := sorted(assertion.keys() - _FIELDS):
            raise ValueError(f"has the field {quote(unknown[0])}, which Hone does not know")
        for name in assertion.keys() & {"threshold", "weight"}:
            if type(assertion[name]) not in (int, float) or assertion[name] < 0:
                raise ValueError(f"needs a number, 0 or more, as its {name}")
        return build(assertion)
    except ValueError as error:
        raise ValueError(f"the assertion {quote(assertion['type'])} {error}.") from None


def _check(assertion: dict[str, Json]) -> _Check:
    kind = assertion["type"].removeprefix("not-")
    if assertion["type"] == _SET:
        _built(assertion, dict)
        if assertion.get("threshold") == 0:
            raise ValueError("its threshold is 0, so every answer would pass. Raise it.")
        members = _assertions(assertion.get("assert") or [])
        weighted = [(_check(each), each.get("weight", 1)) for each in members]
        return partial(_of_set, weighted, assertion.get("threshold"))
    if kind not in _TESTS:
        inside = " in a set or under a threshold" if assertion["type"] == _RUBRIC else ""
        named = quote(assertion["type"]) + inside
        raise ValueError(f"Hone cannot test the assertion {named} (docs/reference/scorers.md lists those that it can).")
    test: Test = _built(assertion, _TESTS[kind])
    wanted, forbids = as_text(assertion.get("value")), kind != assertion["type"]

    def check(output: str) -> _Result:
        answer = answers.answer(output, wanted)
        # What is forbidden, such as a secret, is given away in thoughts as much as in the answer.
        texts = {answer, answers.composed(output)} if forbids or (kind == "regex" and "(?!" in wanted) else {answer}
        passed = bool(answer) and all(test(text) != forbids for text in texts)
        return _Result(passed or assertion.get("weight") == 0, float(passed))

    return check


def _of_set(members: list[tuple[_Check, float]], threshold: float | None, output: str) -> _Result:
    results = [(check(output), weight) for check, weight in members]
    score = sum(result.score * weight for result, weight in results) / (sum(weight for _, weight in results) or 1)
    return _Result(all(result.passed for result, _ in results) if threshold is None else score >= threshold, score)


def _text(value: Json) -> str:
    if not isinstance(value, str | int | float) or not as_text(value).strip():
        raise ValueError("needs a text as its value")
    return answers.nfc(as_text(value))


def _rubric(assertion: dict[str, Json]) -> str:
    if "threshold" in assertion or assertion.get("weight") == 0:
        raise ValueError("is passed or failed, and takes no threshold and no weight of 0")
    return _text(assertion.get("value"))


def _equals(assertion: dict[str, Json]) -> Test:
    if isinstance(value := assertion.get("value"), list | dict):
        return lambda answer: any(answers.same_json(each, value) for each in json_shapes.whole(answer))
    return answers.composed(_text(value)).__eq__


def _contains(case: Callable[[str], str], enough: Callable[[list[bool]], bool] | None, given: dict[str, Json]) -> Test:
    value = given.get("value")
    if enough and isinstance(value, str):
        value = assertion_syntax.listed(value)
    parts = [case(_text(part)) for part in (value if enough and value and isinstance(value, list) else [value])]
    return lambda answer: (enough or all)([part in case(answer) for part in parts])


def _starts_with(assertion: dict[str, Json]) -> Test:
    start = _text(assertion.get("value")).lstrip()
    return lambda answer: answer.startswith(start)


def _regex(assertion: dict[str, Json]) -> Test:
    try:
        # As in JavaScript, \w, \d and \b know only ASCII.
        pattern = regex.compile(_text(assertion.get("value")), regex.ASCII)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"needs a regular expression: {error}") from None
    return lambda answer: bool(pattern.search(answer, timeout=answers.MATCH_SECONDS))


def _levenshtein(assertion: dict[str, Json]) -> Test:
    right, most = _text(assertion.get("value")), int(min(assertion.get("threshold", _EDITS), 2**31))
    return lambda answer: Levenshtein.distance(answer, right, score_cutoff=most) <= most


def _word_count(assertion: dict[str, Json]) -> Test:
    value = assertion.get("value")
    bounds: dict[str, Json] = value if isinstance(value, dict) else {"min": value, "max": value}
    if not bounds or bounds.keys() - {"min", "max"} or not all(as_text(each).isdecimal() for each in bounds.values()):
        raise ValueError("needs a whole number, or min and max, as its value")
    least, most = float(bounds.get("min", 0)), float(bounds.get("max", "inf"))
    return lambda answer: least <= len(answer.split()) <= most


def _json(find: Callable[[str], list[Json]], assertion: dict[str, Json]) -> Test:
    fits = json_shapes.validator(assertion.get("value"))
    return lambda answer: any(map(fits, find(answer)))


_TESTS: dict[str, Callable[[dict[str, Json]], Test]] = {
    "equals": _equals,
    **{
        f"{name}{suffix}": partial(_contains, case, enough)
        for name, case in (("contains", str.__str__), ("icontains", str.lower))
        for suffix, enough in (("", None), ("-any", any), ("-all", all))
    },
    "starts-with": _starts_with,
    "regex": _regex,
    "levenshtein": _levenshtein,
    "word-count": _word_count,
    "is-json": partial(_json, json_shapes.whole),
    "contains-json": partial(_json, json_shapes.objects),
}
