"""Scorers that read the output as text."""

import contextlib
from collections import Counter

import regex

from hone.api.criteria import Criterion
from hone.api.errors import InvalidSpec, count, quote
from hone.api.tasks import ContainsMatch, RegexMatch, ScorerSpec, TextMatch
from hone.wire.canonical import Json, as_text
from hone_adapters.scorers import answers, expectations, numbers
from hone_adapters.scorers.mentions import Mentions
from hone_adapters.scorers.versions import BuiltIn

_NAMED = 5
_SEVERAL = regex.compile(r"(?<!\d),|,(?!\d)|[;|\n]")
_IN_SLASHES = regex.compile(r"/.+/[gimsuy]*")
_FORBIDS = regex.compile(r"\(\?<?!")
# JavaScript's /^…$/, whose anchors lie inside the slashes.
_SLASHED = regex.compile(r"/(?:\^[^|]*/|[^|]*[^\\|]\$/)[gimsuy]*")
_PLAIN_GROUP = regex.compile(
    r"(?:[^(\[\\]|\\.)*+\(((?:[A-Za-z0-9|+?{},-]|\\[dw]|\[[A-Za-z0-9_-]++\]|(?<=\w) (?=\w))++)\)[^(]*+"
)
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")


def _is_right(given: str, expected: Json, options: TextMatch) -> bool:
    """Whether the answer is the expected value, or one of a list. Only markup around it is ignored."""

    def compared(value: Json) -> str:
        text = answers.plain(as_text(value))
        return text.casefold() if options.ignore_case else text

    forms = answers.unwrapped(compared(given))
    if compared(expected) in forms:
        return True
    rights = expectations.alternatives(expected)
    if any(compared(right) in forms for right in rights if right is not expected):
        return True
    # A file keeps no spelling for what it holds as a number: 2.50 has become 2.5.
    spellings = {numbers.respelt(as_text(right)) for right in rights if isinstance(right, int | float)}
    return bool(spellings) and numbers.respelt(forms[-1]) in spellings


def _require_texts(expected: Json, scorer: str) -> None:
    expectations.refuse_assertion(expected, scorer)
    listed = expectations.members(expected)
    if any(isinstance(each, list | dict) for each in listed):
        raise ValueError(
            f"its expected value is a mapping or nested, and {scorer} reads text. "
            "Use scorer.type: json, or name the member to compare in tasks.columns.expected, as in expected.answer."
        )
    if not listed or not all(each is not None and answers.plain(as_text(each)) for each in listed):
        raise ValueError("its expected value is an empty list, or has an empty member. Fill it in.")
    if isinstance(expected, list) and not any(isinstance(each, str) for each in listed):
        raise ValueError(
            "its expected value is a list with no text in it. If the list is the answer, use scorer.type: json. "
            "If any member will do, put each in quotes."
        )


def _listed(values: list[Json], joint: str = "or") -> str:
    return f" {joint} ".join(
        [*(quote(as_text(each)) for each in values[:_NAMED]), *["others"] * (len(values) > _NAMED)]
    )


def _forbids(spec: ScorerSpec) -> bool:
    return isinstance(spec, Criterion) and spec.negate


def _case(options: TextMatch) -> str:
    return "ignoring letter case" if options.ignore_case else "taking letter case into account"


class Exact(BuiltIn):
    def __init__(self, spec: ScorerSpec) -> None:
        super().__init__(spec)
        self._options = spec.exact or TextMatch()

    def check(self, expected: Json) -> None:
        _require_texts(expected, "exact")

    def score(self, output: str, expected: Json) -> float:
        return float(_is_right(answers.answer(output, as_text(expected)), expected, self._options))

    def explain(self, output: str, expected: Json) -> str:
        given = answers.answer(output, as_text(expected))
        verb = "equals" if self.score(output, expected) else "differs from"
        rights = _listed(expectations.alternatives(expected))
        return f"The answer {quote(given)} {verb} {rights}, {_case(self._options)}."


class Contains(BuiltIn):
    def __init__(self, spec: ScorerSpec) -> None:
        super().__init__(spec)
        self._options = spec.contains or ContainsMatch()
        # Where the members are forbidden, one is too many.
        match = self._options.match or ("any" if _forbids(spec) else "all")
        self._enough = any if match == "any" else all

    def check(self, expected: Json) -> None:
        expectations.refuse_assertion(expected, "contains")
        if not all([answers.plain(as_text(part)) for part in expectations.members(expected)] or [""]):
            raise ValueError("it expects an empty text, which every output contains. Fill it in.")
        if _forbids(self._spec) and expectations.members(expected) == [expected] and _SEVERAL.search(as_text(expected)):
            raise ValueError(
                f"{quote(expected)} could be one forbidden text or several. Write it as a JSON list, even of one."
            )

    def score(self, output: str, expected: Json) -> float:
        said = self._said(output, expected)
        return float(self._enough(said.has(as_text(part)) for part in expectations.members(expected)))

    def explain(self, output: str, expected: Json) -> str:
        said, passed = self._said(output, expected), bool(self.score(output, expected))
        parts = [part for part in expectations.members(expected) if said.has(as_text(part)) == passed]
        finding = f"says {_listed(parts, 'and')}" if passed else f"does not say {_listed(parts)}"
        return f"The answer {finding}, {_case(self._options)}."

    def _said(self, output: str, expected: Json) -> Mentions:
        return Mentions(answers.answer(output, as_text(expected)), ignore_case=self._options.ignore_case)


class Regex(BuiltIn):
    """Scores by a pattern. It sees markup and typography as they are, since it may be about the answer's form."""

    def __init__(self, spec: ScorerSpec) -> None:
        super().__init__(spec)
        self._options = spec.regex or RegexMatch()
        try:
            self._pattern = None if self._options.pattern is None else self._compile(self._options.pattern)
        except ValueError as error:
            raise InvalidSpec(f"scorer.regex.pattern: {error}") from None
        if _forbids(spec) and _IN_SLASHES.fullmatch(self._options.pattern or ""):
            raise InvalidSpec(
                "scorer.regex.pattern: its slashes count as text, so it would forbid next to nothing. Remove them, "
                "and set ignoreCase for /i. If they are meant, write the first as [/]."
            )
        self.needs_expected = self._pattern is None or self._pattern.groups > 0

    def _compile(self, pattern: Json) -> regex.Pattern[str]:
        try:
            return regex.compile(answers.nfc(as_text(pattern)), regex.IGNORECASE if self._options.ignore_case else 0)
        except (regex.error, RecursionError) as error:
            raise ValueError(f"{quote(pattern)} is not a regular expression: {error}.") from None

    def _patterns(self, expected: Json) -> list[regex.Pattern[str]]:
        return [self._pattern] if self._pattern else list(map(self._compile, expectations.alternatives(expected)))

    def check(self, expected: Json) -> None:
        if self.needs_expected:
            _require_texts(expected, "regex")
            self._patterns(expected)
            if self._pattern:
                self._require_capturable(self._pattern.pattern, expected)
            elif isinstance(expected, str) and _SLASHED.fullmatch(expected):
                raise ValueError(
                    f"its pattern {quote(expected)} can match nothing, since its slashes count as text. Remove them."
                )

    def _require_capturable(self, pattern: str, expected: Json) -> None:
        """Refuse a value that the pattern's group cannot be. Only a plain group, such as (yes|no), is looked into."""
        rights = expectations.alternatives(expected)
        if not (plain := _PLAIN_GROUP.fullmatch(pattern)) or not all(isinstance(each, str) for each in rights):
            return
        group = self._compile(plain[1])
        forms = {form for each in (expected, *rights) for form in (as_text(each).strip(), answers.plain(as_text(each)))}
        with contextlib.suppress(TimeoutError):
            if not any(group.fullmatch(form, timeout=answers.MATCH_SECONDS) for form in forms):
                raise ValueError(
                    f"its expected value {quote(as_text(expected))} is nothing that the group {quote(plain[1])} of "
                    "scorer.regex.pattern can capture. Change one of them."
                )

    def score(self, output: str, expected: Json) -> float:
        return float(any(self._matches(pattern, output, expected) for pattern in self._patterns(expected)))

    def explain(self, output: str, expected: Json) -> str:
        verb = "matches" if self.score(output, expected) else "does not match"
        patterns = _listed([each.pattern for each in self._patterns(expected)])
        grouped = self._pattern and self._pattern.groups
        group = f" with {_listed(expectations.alternatives(expected))} as its first group" if grouped else ""
        found = _forbids(self._spec) and self._pattern and self._pattern.search(output, timeout=answers.MATCH_SECONDS)
        where = f" at {quote(found[0])}" if found else ""
        return f"The answer {verb} the pattern {patterns}{where}{group}, {_case(self._options)}."

    def _matches(self, pattern: regex.Pattern[str], output: str, expected: Json) -> bool:
        match = pattern.search(answers.answer(output, pattern.pattern), timeout=answers.MATCH_SECONDS)
        # What a pattern forbids, such as a secret, is given away in thoughts as much as in the answer.
        if _FORBIDS.search(pattern.pattern) and not pattern.search(
            answers.composed(output), timeout=answers.MATCH_SECONDS
        ):
            return False
        if match and self._pattern and pattern.groups:
            return _is_right(match[1] or "", expected, self._options)
        return bool(match)


class F1(BuiltIn):
    """Scores the overlap of words and numbers, ignoring order, case and punctuation. Of a list, the best counts."""

    pass_fail = False

    def check(self, expected: Json) -> None:
        expectations.refuse_assertion(expected, "f1")
        if not all([_words(as_text(each)) for each in expectations.alternatives(expected)] or [None]):
            raise ValueError("its expected value has no words for f1 to count. Fill it in.")

    def score(self, output: str, expected: Json) -> float:
        given = _words(answers.answer(output, as_text(expected)))
        rights = (_words(as_text(each)) for each in expectations.alternatives(expected))
        return max(2 * (given & right).total() / (given.total() + right.total()) for right in rights)

    def explain(self, output: str, expected: Json) -> str:
        given = _words(answers.answer(output, as_text(expected)))
        right = _words(as_text(max(expectations.alternatives(expected), key=lambda each: self.score(output, each))))
        shared, words = (given & right).total(), count(given.total(), "word")
        return f"The answer has {words} and the expected value {right.total():,}. They share {shared:,}."


def _words(text: str) -> Counter[str]:
    text = answers.without_emphasis(answers.unwrapped(answers.plain(text))[-1])
    words, position = Counter[str](), 0
    for number in numbers.find(text):
        words.update([*_WORD.findall(text[position : number.start].casefold()), numbers.spelling(number, text)])
        position = number.end
    words.update(_WORD.findall(text[position:].casefold()))
    return words
