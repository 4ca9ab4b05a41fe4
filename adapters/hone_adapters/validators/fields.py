"""The faults that any structured file can have, worded once."""

import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hone.api.errors import quote
from hone.api.masking import masked
from hone.profiles.checks import Change, Fault
from hone_adapters.formats.nodes import Node, Unreadable


class Kind(NamedTuple):
    name: str
    holds: Callable[[Any], bool]


def _all_text(values: Collection[object]) -> bool:
    return all(isinstance(each, str) for each in values)


def one_of(*words: str) -> Kind:
    return Kind("one of " + ", ".join(words), lambda value: value in words)


TEXT = Kind("text", lambda value: isinstance(value, str))
SWITCH = Kind("true or false", lambda value: isinstance(value, bool))
POSITIVE = Kind("a number above 0", lambda value: type(value) in (int, float) and value > 0)
OBJECT = Kind("an object", lambda value: isinstance(value, dict))
TEXTS = Kind("a list of text", lambda value: isinstance(value, list) and _all_text(value))
NAMES = Kind("text or a list of text", lambda value: TEXT.holds(value) or TEXTS.holds(value))
TABLE = Kind("an object whose values are text", lambda value: isinstance(value, dict) and _all_text(value.values()))


def shown(text: str, limit: int = 80) -> str:
    # Masked before it is cut, since half a secret matches no pattern.
    return quote(masked(text[: limit + 1000]), limit)


def unreadable(key: str, error: Unreadable) -> Fault:
    return Fault(key, error.line, error.cause, error.remedy)


def or_unreadable(key: str, faults: Iterable[Fault]) -> Iterator[Fault]:
    """Yield the faults of a generator that reads the key, or the one fault that it cannot be read."""
    try:
        yield from faults
    except Unreadable as error:
        yield unreadable(key, error)


def untouched_first(change: Change) -> list[tuple[str, str]]:
    """Return the surface's keys and texts, in an order that lays a clash to the key that changed."""
    return sorted(change.texts().items(), key=lambda item: item[0] in change.edited)


def mistyped(key: str, node: Node, owner: str, kinds: Mapping[str, Kind]) -> Iterator[Fault]:
    """Yield a fault for each listed field of the wrong type. Others pass, since their owners add new ones often."""
    for name, kind in kinds.items():
        field = node.at(*name.split("."))
        if field.value is not None and not kind.holds(field.value):
            yield Fault(key, field.line, f"In {owner}, {name} is not {kind.name}.", "Change it, or leave it out.")


def lacking(key: str, node: Node, owner: str, *names: str) -> Iterator[Fault]:
    for name in names:
        if not node.at(name).text.strip():
            yield Fault(key, node.at(name).line, f"In {owner}, {name} is missing, empty or not text.", "Give it.")


def repeated(key: str, node: Node) -> Iterator[Fault]:
    for name, member in node.members().items():
        if member.place.repeated:
            yield Fault(key, member.line, f"{shown(name)} appears twice.", "Keep one, or rename one.")


def front_matter(key: str, head: Node, kinds: Mapping[str, Kind]) -> Iterator[Fault]:
    if head.value is None:
        yield Fault(key, 1, "It has no front matter.", "Start it with name and description between two lines of ---.")
        return
    yield from repeated(key, head)
    yield from lacking(key, head, "the front matter", "name", "description")
    yield from mistyped(key, head, "the front matter", kinds)


def meant(word: str, known: Collection[str], otherwise: str) -> str:
    """Suggest the known word that was meant, or return `otherwise`. `known` is a short, fixed list."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word[:40].lower(), by_lower, n=1, cutoff=0.75)
    return f"Did you mean {quote(by_lower[close[0]])}?" if close else otherwise
