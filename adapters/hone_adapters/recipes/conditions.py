"""The conditions on edges. They are parsed, and never run as code."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from hone.wire.canonical import Json
from hone_adapters.recipes.contracts import FIELD
from hone_adapters.recipes.keys import NAME
from hone_adapters.validators.fields import shown

REFERENCE = rf"{NAME}\.{FIELD}"
GRAMMAR = (
    "Compare STEP.FIELD with a value, as in verify.ok == false or triage.team in ['a', 'b']; join with and, or, not."
)

_LENGTH, _DEPTH = 1000, 20
_NUMBER = r"-?[0-9]{1,15}(?:\.[0-9]{1,15})?"
_TOKEN = re.compile(rf"""{REFERENCE}|{_NUMBER}(?!\w)|"[^"]*"|'[^']*'|[=!<>]=|\w+|\S""")
_SIGNS: dict[str, Callable[[Json, Json], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Unparsable(Exception):
    pass


@dataclass(frozen=True)
class Comparison:
    reference: str
    sign: str
    value: Json

    def holds(self, state: Mapping[str, Json]) -> bool:
        return _SIGNS[self.sign](state[self.reference], self.value)

    def comparisons(self) -> Iterator["Comparison"]:
        yield self


@dataclass(frozen=True)
class Joined:
    word: Literal["and", "or", "not"]
    parts: tuple["Condition", ...]

    def holds(self, state: Mapping[str, Json]) -> bool:
        results = [part.holds(state) for part in self.parts]
        return all(results) if self.word == "and" else any(results) == (self.word == "or")

    def comparisons(self) -> Iterator[Comparison]:
        for part in self.parts:
            yield from part.comparisons()


Condition = Comparison | Joined


def parse(text: str) -> Condition:
    """Parse a condition, or raise Unparsable."""
    if len(text) > _LENGTH:
        raise Unparsable(f"it is longer than {_LENGTH:,} characters")
    parser = _Parser(_TOKEN.findall(text))
    condition = parser.either(0)
    parser.expect("")
    return condition


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = ["", *reversed(tokens)]

    def _accept(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found

    def _instead_of(self, wanted: str) -> Unparsable:
        return Unparsable(f"{shown(self._tokens[-1]) if self._tokens[-1] else 'the end'} stands where {wanted} belongs")

    def expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._instead_of(token or "the end")

    def either(self, depth: int) -> Condition:
        return self._series("or", lambda: self._series("and", lambda: self._single(depth)))

    def _series(self, word: Literal["and", "or"], part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self._accept(word):
            parts.append(part())
        return Joined(word, tuple(parts)) if parts[1:] else parts[0]

    def _single(self, depth: int) -> Condition:
        if depth > _DEPTH:
            raise Unparsable("it is nested too deeply")
        if self._accept("not"):
            return Joined("not", (self._single(depth + 1),))
        if self._accept("("):
            inner = self.either(depth + 1)
            self.expect(")")
            return inner
        if not re.fullmatch(REFERENCE, self._tokens[-1]):
            raise self._instead_of("STEP.FIELD")
        reference = self._tokens.pop()
        if self._tokens[-1] in _SIGNS:
            return Comparison(reference, self._tokens.pop(), self._value())
        if not self._accept("in"):
            return Comparison(reference, "==", True)
        self.expect("[")
        values = [self._value()]
        while self._accept(","):
            values.append(self._value())
        self.expect("]")
        return Joined("or", tuple(Comparison(reference, "==", value) for value in values))

    def _value(self) -> Json:
        token = self._tokens[-1]
        if token.lower() in ("true", "false"):
            return self._tokens.pop().lower() == "true"
        if re.fullmatch(_NUMBER, token):
            return float(self._tokens.pop()) if "." in token else int(self._tokens.pop())
        if len(token) > 1 and token[0] in "'\"":
            return self._tokens.pop()[1:-1]
        raise self._instead_of("true, false, a number or a text in quotes")
