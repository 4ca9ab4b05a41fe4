"""Whether an answer says something, which takes more than having its characters: "15" does not say "5"."""

from collections.abc import Iterator

import regex

from hone.wire.canonical import Json, as_text
from hone_adapters.scorers import answers, expectations, numbers
from hone_adapters.scorers.numbers import LETTER

# A word of four letters or more may go on, since "refunds" says "refund". "Nothing" does not say "no".
_INSIDE_AT_START = regex.compile(rf"(?<={LETTER})(?:{LETTER}|\d)|(?<=\d)\d")
_INSIDE_AT_END = regex.compile(rf"(?<={LETTER})(?:\d|(?<!{LETTER}{{4}}){LETTER})|(?<=\d)\d")


class Mentions:
    def __init__(self, text: str, *, ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._forms = {answers.spaced(text), answers.spaced(answers.without_emphasis(text))}

    def has(self, part: str) -> bool:
        part = answers.spaced(part)
        if any(self._stands_in(form, part) for form in self._forms):
            return True
        return any(numbers.find(part)) and any(
            self._stands_in(numbers.respelt(form), numbers.respelt(part)) for form in self._forms
        )

    def _stands_in(self, text: str, part: str) -> bool:
        if self._ignore_case:
            text, part = text.casefold(), part.casefold()
        if not part or part not in text:
            return False
        # A date or a version has parts that can be named. A number has none.
        spans = numbers.find(text) if regex.search(r"\d", part) else ()
        inside = {place for each in spans if each.value is not None for place in range(each.start + 1, each.end)}
        return any(
            inside.isdisjoint((start, start + len(part)))
            and not _INSIDE_AT_START.match(text, start)
            and not _INSIDE_AT_END.match(text, start + len(part))
            for start in _places(text, part)
        )


def holds(output: str, expected: Json) -> bool:
    """Whether a right answer is anywhere in the output, in any letter case. Generators use it to classify failures."""
    if expected is None:
        return False
    said = Mentions(answers.answer(output, as_text(expected)), ignore_case=True)
    return any(said.has(as_text(each)) for each in expectations.alternatives(expected))


def _places(text: str, part: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start
