"""Reads JSON values from a text of any length, with no more of it in memory than its longest row."""

import io
import json
import marshal
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

from hone.api.errors import Malformed, PastLimit, quote
from hone.io.spill import Spill, View
from hone.io.text import BOM
from hone.wire import limits
from hone.wire.canonical import Json

# Files joined with cat keep their byte order marks.
_SPACE = re.compile(rf"[\s{BOM}]*")
_AHEAD = 64 * limits.KIB
# A number, an escape or a word such as -Infinity that ends this near the end of what was read may be cut short.
_MARGIN = 16
# Of one object. Each has a buffer, and may have a file.
_LISTS = 64
_TRAILING_COMMA = "a comma comes before a closing bracket"


def too_long(where: str, way_out: str = "Leave out the columns that the run does not use.") -> PastLimit:
    return PastLimit(f"{where} is past the limit of 16 MiB, or 600,000 values, for one row. {way_out}")


def json_values(text: str, name: str) -> Iterator[tuple[int, Json]]:
    """Each JSON value of the text, with the line that it starts on."""
    return Reader(name, io.StringIO(), text).values()


class Reader:
    """Of a value that is larger than a row may be, the lists are given as Views: itself, or else its members."""

    def __init__(self, name: str, stream: IO[str], whole: str | None = None) -> None:
        self._name, self._stream, self._ended = name, stream, whole is not None
        self._text, self._at, self._limited = whole or "", 0, whole is None
        self._line = self._value_line = 1
        self._passed = self._passed_in_line = 0
        self._decoder = json.JSONDecoder(object_pairs_hook=self._once_each)

    def start(self, characters: int) -> str:
        """Return what comes next, after any space."""
        self._next()
        self._fill(characters)
        return self._text[self._at : self._at + characters]

    def values(self) -> Iterator[tuple[int, Json]]:
        """Each value, with the line that it starts on."""
        while self._next():
            self._value_line = self._line
            try:
                value = self._value(may_be_long=True)
            except (ValueError, RecursionError):
                where = f"{self._name} line {self._value_line}"
                raise Malformed(f"{where} is nested too deeply, or holds too long a number.") from None
            yield self._value_line, value

    def _once_each(self, pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        if len(value := dict(pairs)) < len(pairs):
            ((twice, _),) = Counter(key for key, _ in pairs).most_common(1)
            where = f"{self._name}, in the value at line {self._value_line}"
            raise Malformed(f"{where}: the key {quote(twice)} appears twice. Remove one.")
        return value

    def _fill(self, ahead: int) -> None:
        if not self._ended and (lacking := ahead - len(self._text) + self._at) > 0:
            self._passed, self._passed_in_line = self._passed + self._at, self._column(self._at) - 1
            more = self._stream.read(lacking + _AHEAD)
            self._text, self._at, self._ended = self._text[self._at :] + more, 0, len(more) < lacking + _AHEAD

    def _column(self, at: int) -> int:
        start = self._text.rfind("\n", 0, at)
        return at - start + (self._passed_in_line if start < 0 else 0)

    def _go_to(self, at: int) -> None:
        self._line, self._at = self._line + self._text.count("\n", self._at, at), at

    def _next(self) -> str:
        """Skip any space, and return the next character, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._go_to(space.end())
            if self._ended or self._at < len(self._text):
                return self._text[self._at : self._at + 1]
            self._fill(_AHEAD)

    def _fault(self, at: int, cause: str) -> Malformed:
        line = self._line + self._text.count("\n", self._at, at)
        return Malformed(f"{self._name} line {line} is not valid JSON (column {self._column(at)}): {cause}.")

    def _value(self, *, may_be_long: bool = False) -> Json:
        """Read one value. A list or an object that may be longer than a row is then read member by member."""
        ahead = _AHEAD
        while True:
            self._fill(ahead)
            text, sure = self._text, len(self._text) + 1 if self._ended else len(self._text) - _MARGIN
            try:
                value, end = self._decoder.raw_decode(text, self._at)
            except json.JSONDecodeError as error:
                if self._ended or (error.pos < sure and not error.msg.startswith("Unterminated")):
                    closes = text[error.pos : error.pos + 1] in ("]", "}")
                    comma = closes and text[self._at : error.pos].rstrip().endswith(",")
                    raise self._fault(error.pos, _TRAILING_COMMA if comma else error.msg.removesuffix(" at")) from None
            else:
                if end < sure:
                    if self._has_too_many(value, end):
                        del value
                        break
                    self._go_to(end)
                    return value
            if ahead >= limits.ROW_CHARACTERS:
                break
            ahead = min(4 * ahead, limits.ROW_CHARACTERS)
        del text
        if not may_be_long or (bracket := self._next()) not in "[{":
            raise too_long(f"{self._name} line {self._line}")
        return self._list() if bracket == "[" else self._once_each(list(self._pairs()))

    def _has_too_many(self, value: Json, end: int) -> bool:
        """Whether the value that ends here has more values in it than a row may. Each takes far more than its text."""
        if not self._limited or end - self._at <= limits.ROW_VALUES:
            return False
        level, count = [value], 0
        while level := [each for each in level if isinstance(each, list | dict)]:
            if (count := count + sum(map(len, level))) > limits.ROW_VALUES:
                return True
            level = [member for each in level for member in (each.values() if isinstance(each, dict) else each)]
        return False

    def _list(self) -> View[Json]:
        return View(Spill(marshal.dumps(self._value()) for _ in self._members("]")), marshal.loads)

    def _members(self, closing: str) -> Iterator[None]:
        """Stop at the start of each member of a list or an object, for the caller to read it."""
        self._at += 1
        more = self._next() != closing
        while more:
            yield
            if more := self._next() != closing:
                self._expect(",")
                if self._next() == closing:
                    raise self._fault(self._at, _TRAILING_COMMA)
        self._at += 1

    def _expect(self, mark: str) -> None:
        if self._next() != mark:
            raise self._fault(self._at, f"Expecting '{mark}' delimiter")
        self._at += 1

    def _pairs(self) -> Iterator[tuple[str, Json]]:
        held = lists = 0
        for _ in self._members("}"):
            if self._next() != '"':
                raise self._fault(self._at, "Expecting property name enclosed in double quotes")
            start, key = self._passed + self._at, self._value()
            self._expect(":")
            value = self._list() if self._next() == "[" else self._value()
            held += len(key) if isinstance(value, View) else self._passed + self._at - start
            lists += isinstance(value, View)
            if lists > _LISTS or held > min(limits.VALUE_BYTES, limits.ROW_CHARACTERS):
                raise too_long(f"{self._name} line {self._value_line}", "Save the tasks as JSON Lines, one a line.")
            yield key, value
