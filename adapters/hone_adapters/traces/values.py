"""Reads the texts, counts of tokens and amounts in a row, whatever its format."""

import contextlib
import re
from decimal import Decimal, InvalidOperation

import orjson

from hone.api.names import Object
from hone.observe.formats import Sink
from hone.observe.read_log import shown
from hone.observe.spans import Place, Usage
from hone.wire.canonical import Json

_MESSAGE_CHARACTERS = 1000
_MOST_TOKENS = 10**12
_RANDOM_CHARACTERS, _RANDOM_VARIETY = 24, 6
_DIGIT = re.compile("[1-9]")


def message(given: object) -> str:
    """Shorten a message at a word's end, since half a secret would not be masked."""
    whole = str(given or "")
    if len(whole) <= _MESSAGE_CHARACTERS:
        return whole
    start = whole[:_MESSAGE_CHARACTERS]
    return start[: max(map(start.rfind, ' \n"')) + 1]


def text(value: Json) -> str:
    """Return a field's text, or "" if it is absent. Raises TypeError for any other type."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    raise TypeError("it is not text")


def text_of(content: Json) -> str:
    """The text in a string, or in a list of blocks."""
    if type(content) is str:
        return content
    if type(content) is dict:
        content = [content]
    return "".join([block if type(block) is str else block.get("text") or "" for block in content or ()])


def parsed(value: Json) -> Json:
    """What a text holds if it is JSON, and otherwise the value itself."""
    if isinstance(value, str):
        with contextlib.suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def usage(
    sink: Sink, numbers: Usage, *, input_includes_cache: bool = False, place: Place | None = None
) -> Usage | None:
    """The counts, or None if one is impossible, which is reported."""
    for number in numbers:
        if number is not None and not (type(number) is int and 0 <= number < _MOST_TOKENS):
            if any(_is_whole(each) for each in numbers):
                given, output, reads, writes = (int(each or 0) if _is_whole(each) else each for each in numbers)
                return usage(
                    sink, (given, output, reads, writes), input_includes_cache=input_includes_cache, place=place
                )
            sink.impossible("tokens", f"{shown(number)} is not a count of tokens.", place)
            return None
    given, output, reads, writes = numbers
    if input_includes_cache and given is not None:
        given -= (reads or 0) + (writes or 0)
        if given < 0:
            sink.impossible("tokens", "It has more cached tokens than input tokens, which include them.", place)
            return None
    return given, output, reads, writes


def check_fields(sink: Sink, used: Object, known: frozenset[str]) -> None:
    """Reports the fields of a usage that are not `known` and may hold a count."""
    if not known.issuperset(used):
        for name, value in used.items():
            if name not in known and may_count(value):
                sink.not_understood("tokens", "usage field", name)


def may_count(value: Json) -> bool:
    """Whether the value could be a count of tokens. A zero, a flag or a word adds none, whatever its field means."""
    if isinstance(value, dict | list):
        return any(map(may_count, value.values() if isinstance(value, dict) else value))
    return _DIGIT.search(str(value)) is not None


def looks_random(identifier: str) -> bool:
    """Whether an id looks random, as a provider's does. Relays may use a constant, or count from 0 in each session."""
    return len(identifier) >= _RANDOM_CHARACTERS and len(set(identifier[-20:])) >= _RANDOM_VARIETY


def _is_whole(number: object) -> bool:
    """Whether it is a float with a whole value, since some writers of JSON turn 2 into 2.0."""
    return isinstance(number, float) and number.is_integer()


def dollars(sink: Sink, amount: Json) -> str | None:
    if amount is None:
        return None
    with contextlib.suppress(InvalidOperation):
        if type(amount) in (int, float, str) and 0 <= (number := Decimal(str(amount)[:40])) < 10**9:
            return str(round(number, 15).normalize())
    sink.impossible("cost", f"{shown(amount)} is not an amount of dollars.")
    return None
