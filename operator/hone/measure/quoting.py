"""Finds where a text quotes a task: its input, whole or in part, its answer, or its files."""

import contextlib
import html
import json
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import Literal, NamedTuple, get_args
from urllib.parse import unquote_plus

from hone.io.spill import SortedSet, Spill, TextSet, blocks, decoded, encoded, in_order
from hone.measure.phrases import END, Phrases
from hone.profiles.content import unescaped
from hone.tasks.normalize import body, plain, tokens
from hone.tasks.task import Task, normalized
from hone.wire import canonical, limits
from hone.wire.canonical import as_text

# Shorter texts can coincide by chance. Longer ones are looked for in pieces too, since an excerpt leaks as well.
_SHORTEST = 24
_PIECE = 64
_LONGEST_WHOLE = 2000
_LONGEST_LABEL = 80
_MARKED_WORDS = 4
# A comma or a semicolon with no space after it ends a cell. With one, it is prose.
_CELLS = (r"[^\n\t:|]+", r"[^\n,;]+(?:[,;] [^\n,;]*)*")
_SET_APART = tuple(
    map(re.compile, (r"(?s).+", r".+", r"[^\n\"`]+", r"[^\n']+", *_CELLS, r"(?<![^\n.!?:])[^\n.!?:]+\?"))
)
_CLAUSE = re.compile(r"[^\n,;:|\"]+")
_CODE_NAME = re.compile(r"[^\W\d]+(?:[-./:][^\W\d]+)*")

Weight = Literal["long", "marked", "common"]
"""How telling a quotation is. A marked one is short, but has a number or several words. A common one may be chance."""
_WEIGHTS: tuple[Weight, ...] = get_args(Weight)
# What a record has after its words: a serial number, which keeps the passages' order, and their other fields.
_DETAILS = struct.Struct(">QBI??")


class Passage(NamedTuple):
    words: str
    weight: Weight
    task: int
    """Its task's number."""
    is_answer: bool = False
    whole: bool = False
    """Whether it is all of the task's input."""


class Reading:
    """One decoding of a text, split into words."""

    def __init__(self, text: str) -> None:
        self._text = plain(text)
        self.words = tokens(self._text)

    @cached_property
    def clauses(self) -> str:
        """The words of each clause, a line each, with a space around every word."""
        return "\n".join(f" {' '.join(tokens(each))} " for each in _CLAUSE.findall(self._text))

    @cached_property
    def set_apart(self) -> set[str]:
        """What stands on a line of its own, in quotes, in a cell or after a colon, or is asked as a question."""
        parts = {part for pattern in _SET_APART for part in pattern.findall(self._text)}
        return {" ".join(tokens(each)) for part in parts for each in {part, body(part)}}


class Quotation(NamedTuple):
    passage: Passage
    reading: Reading
    start: int
    stop: int

    @property
    def words(self) -> str:
        """The quoted words as the text has them, with any typos."""
        return " ".join(self.reading.words[self.start : self.stop])

    @property
    def is_set_apart(self) -> bool:
        return self.words in self.reading.set_apart


def readings(text: str) -> list[Reading]:
    """Return the text as written and decoded from JSON, HTML and URL escapes, since it may have been copied so."""
    forms = [text, unescaped(text), html.unescape(text)]
    if "%" in text or text.count("+") > 1:
        forms.append(unquote_plus(text))
    if "{" in text:
        forms.append("\n".join(filter(None, map(_with_keys_sorted, dict.fromkeys([text, *text.split("\n")])))))
    return [Reading(each) for each in dict.fromkeys(forms)]


def _with_keys_sorted(text: str) -> str | None:
    if text.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), ensure_ascii=False, sort_keys=True)
    return None


class Quotations:
    """Finds the passages in a text. They stay on disk, since they may be as large as the tasks."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        records = (
            encoded(each.words) + END + _DETAILS.pack(serial, _WEIGHTS.index(each.weight), *each[2:])
            for serial, each in enumerate(passages)
            if each.words
        )
        self._records = SortedSet(_telling(in_order(records)))
        self._phrases = Phrases(self._records)

    def within(self, text: Sequence[Reading]) -> Iterator[Quotation]:
        for reading in text:
            for phrase, start, stop in self._phrases.within(reading.words):
                for record in self._records.starting(encoded(phrase) + END):
                    _, weight, *rest = _DETAILS.unpack(record[-_DETAILS.size :])
                    yield Quotation(Passage(phrase, _WEIGHTS[weight], *rest), reading, start, stop)


def _telling(records: Iterable[bytes]) -> Iterator[bytes]:
    """Leave out repeats of a long passage. A template's piece is in every task, and one is enough to show it."""
    for _, alike in groupby(records, lambda record: record[: -_DETAILS.size]):
        kinds = set()
        for record in alike:
            _, weight, _, *kind = _DETAILS.unpack(record[-_DETAILS.size :])
            if _WEIGHTS[weight] != "long" or tuple(kind) not in kinds:
                kinds.add(tuple(kind))
                yield record


class Known:
    """Texts that the search may read anyway. They are read only if there is a quotation to excuse."""

    def __init__(self, texts: Callable[[], Iterable[str]]) -> None:
        self._texts = texts
        self._answers: dict[str, bool] = {}

    @cached_property
    def _words(self) -> Spill:
        lines = (encoded(f" {words_of(form)} ") for text in self._texts() for form in {text, unescaped(text)})
        return Spill(map(b"\n".join, blocks(lines, limits.MIB)))

    def has(self, quotation: Quotation) -> bool:
        return self._has(quotation.passage.words) or self._has(quotation.words)

    def _has(self, words: str) -> bool:
        if words not in self._answers:
            wanted = encoded(f" {words} ")
            self._answers[words] = any(wanted in block for block in self._words)
        return self._answers[words]


def words_of(text: str) -> str:
    return " ".join(tokens(plain(text)))


def texts_of(tasks: Iterable[Task]) -> Iterator[str]:
    for task in tasks:
        yield from canonical.texts([task.input, task.expected, task.workspace, task.tests, task.state, task.criteria])


def labels(tasks: Iterable[Task]) -> TextSet:
    """Return the answers that are class labels, which leak nothing: those that tasks share, or that look like code."""
    answers = ((text, task) for task in tasks for text in canonical.texts(task.expected) if len(text) <= _LONGEST_LABEL)
    records = in_order(encoded(text) + b"\xff" + encoded(task.unit) for text, task in answers)

    def found() -> Iterator[str]:
        for answer, units in groupby((each for each, _ in groupby(records)), lambda each: each.partition(b"\xff")[0]):
            if len(list(islice(units, 2))) > 1 or _CODE_NAME.fullmatch(decoded(answer)):
                yield decoded(answer)

    return TextSet(found())


def passages(task: Task, number: int, common_answers: TextSet) -> Iterator[Passage]:
    for text in canonical.texts(task.input):
        yield from _asked(body(plain(text)), task, number, whole=text is task.input)
    if not isinstance(task.input, str) and len(text := as_text(task.input)) <= _LONGEST_WHOLE:
        words = tokens(plain(_with_keys_sorted(text) or text))
        yield Passage(" ".join(words), _weight_of_short(words), number, whole=True)
    for is_answer, value in ((False, [task.workspace, task.state]), (True, [task.expected, task.tests, task.criteria])):
        for text in canonical.texts(value):
            if len(text) >= _SHORTEST and text not in common_answers and _is_long(text, words := tokens(plain(text))):
                yield from (Passage(piece, "long", number, is_answer) for piece in _pieces(words))


def _asked(text: str, task: Task, number: int, *, whole: bool) -> Iterator[Passage]:
    words = tokens(text)
    joined, long = " ".join(words), _is_long(text, words)
    if len(joined) <= _LONGEST_WHOLE:
        # A short input that its own answer repeats is part of that answer, which a document may give.
        echoed = not long and any(
            len(each) > len(joined) and f" {joined} " in f" {words_of(each)} "
            for each in canonical.texts(task.expected)
        )
        yield Passage(joined, "long" if long else _weight_of_short(words), number, echoed, whole)
    if len(joined) > _PIECE:
        yield from (Passage(piece, "long", number) for piece in _pieces(words))


def _is_long(text: str, words: Sequence[str]) -> bool:
    return len(normalized(text)) >= _SHORTEST and sum(map(len, words)) >= _SHORTEST // 2


def _weight_of_short(words: Sequence[str]) -> Weight:
    numbers = [word for word in words if word.isalnum() and not word.isalpha()]
    numbered = numbers and (len(words) > 2 or (len(words) == 2 and len(numbers[0]) > 2))
    return "marked" if numbered or len(words) >= _MARKED_WORDS else "common"


def _pieces(words: Sequence[str]) -> Iterator[str]:
    start = size = 0
    for at, word in enumerate(words, 1):
        if (size := size + len(word) + 1) > _PIECE:
            yield " ".join(words[start:at])
            start, size = at, 0
    if size:
        # The last piece reaches back, so as to be as long as the others.
        while start and size <= _PIECE:
            start -= 1
            size += len(words[start]) + 1
        yield " ".join(words[start:])
