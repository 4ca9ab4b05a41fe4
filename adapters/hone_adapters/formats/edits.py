"""The parts of an in-place edit, and the editing of bracketed lists and objects, where JSON and YAML agree."""

import enum
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Step = str | int
Path = tuple[Step, ...]
Changes = Mapping[Path, object]
"""The new value at each path, or DROP. Paths are those of the text before any change, and none lies within another."""

_COMMA = re.compile(r"(?>(?:[^#,]++|#.*+)*),")


class _Drop(enum.Enum):
    DROP = enum.auto()


DROP = _Drop.DROP


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class Extent(NamedTuple):
    step: Step
    head: int
    """Where the member starts, with its name."""
    start: int
    end: int


def spliced(text: str, splices: Sequence[Splice]) -> str:
    """Apply the splices to the text. Insertions at one place keep their order."""
    pieces, position = [], 0
    for each in sorted(splices, key=lambda each: (each.start, each.end)):
        pieces += [text[position : each.start], each.text]
        position = max(position, each.end)
    return "".join(pieces) + text[position:]


def past(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def by_step(changes: Changes) -> dict[Step, Changes]:
    """Group the changes by the first step of their paths."""
    groups: dict[Step, dict[Path, object]] = {}
    for path, value in changes.items():
        groups.setdefault(path[0], {})[path[1:]] = value
    return dict(groups)


def _members(held: object) -> dict[Step, object]:
    return dict(enumerate(held)) if isinstance(held, list) else dict(held) if isinstance(held, dict) else {}


def applied(held: object, changes: Changes) -> object:
    """Return the value after the changes. Missing objects are created, and an index past a list's end appends."""
    if not changes or () in changes:
        return changes.get((), held)
    groups = by_step(changes)
    is_list = isinstance(next(iter(groups)), int)
    members = _members(held) if isinstance(held, list) == is_list else {}
    members |= {step: applied(members.get(step), within) for step, within in groups.items()}
    kept = {step: value for step, value in members.items() if value is not DROP}
    return list(kept.values()) if is_list else kept


def narrowed(held: Any, path: Path, value: object, at: Path = ()) -> Iterator[tuple[Path, object]]:
    """Yield the smallest changes that put the value there, so that what stays the same keeps its spelling."""
    if path:
        step = path[0]
        listed = isinstance(held, list) and isinstance(step, int) and step < len(held)
        if listed or (isinstance(held, dict) and step in held):
            yield from narrowed(held[step], path[1:], value, (*at, step))
        elif value is not DROP:
            yield (*at, *path), value
    elif isinstance(held, dict) and isinstance(value, dict):
        for name in held | value:
            yield from narrowed(held, (name,), value.get(name, DROP), at)
    elif isinstance(held, list) and isinstance(value, list) and len(held) <= len(value):
        for index, each in enumerate(value):
            yield from narrowed(held, (index,), each, at)
    # To Python, true is 1.
    elif held != value or isinstance(held, bool) != isinstance(value, bool):
        yield at, value


def between_brackets(
    text: str, inside: range, members: Sequence[Extent], dropped: set[Step], added: Callable[[str], list[str]]
) -> Iterator[Splice]:
    """Yield splices that drop and append members. `added` writes the new ones, given the space to put before each."""
    space = text[len(text[: members[-1].head].rstrip()) : members[-1].head] if members else ""
    space = space if "\n" in space else " "
    new, kept = added(space), [index for index, each in enumerate(members) if each.step not in dropped]
    if not kept and not (members and new):
        # A comment between the brackets stays where there was no member for it to be about.
        end = inside.start if not members and "#" in text[inside.start : inside.stop] else inside.stop
        yield Splice(inside.start, end, ", ".join(new))
        return
    for index, member in enumerate(members):
        if member.step in dropped:
            yield Splice(member.head, member.end)
        if index + 1 < len(members) and (member.step in dropped or index == kept[-1]):
            gap, comma = Splice(member.end, members[index + 1].head), _COMMA.match(text, member.end)
            yield Splice(comma.end() - 1, comma.end()) if comma and "#" in text[gap.start : gap.end] else gap
    if new:
        yield Splice(members[-1].end, members[-1].end, f",{space}" * bool(kept) + f",{space}".join(new))
