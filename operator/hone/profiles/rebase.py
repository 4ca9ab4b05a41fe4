"""Rebases a change onto a profile that has moved on since."""

from collections.abc import Iterator
from typing import NamedTuple

from hone.api.errors import quote
from hone.api.generators import Changes
from hone.profiles.diff import Matcher, lines
from hone.profiles.profile import Profile


class Clash(Exception):
    """Both sides changed the same thing. The message says what."""


class _Edit(NamedTuple):
    start: int
    end: int
    new: tuple[str, ...]


def rebased(base: Profile, changed: Profile, current: Profile) -> Changes:
    """Return the changes from `base` to `changed`, rebased on `current`, without those it has. Raises Clash."""
    result = Changes()
    for key in base.changed_keys(changed):
        old, ours, theirs = (each.key_digest(key) for each in (base, changed, current))
        if theirs == ours:
            continue
        if theirs == old and ours is None:
            result.remove.append(key)
        elif theirs == old:
            result.set[key] = changed.data[key]
        elif not all(key in each.data for each in (base, changed, current)):
            raise Clash(f"the key {quote(key)}")
        elif (text := _merged(key, base.data[key], changed.data[key], current.data[key])) != current.data[key]:
            result.set[key] = text
    return result


def _merged(key: str, base: str, ours: str, theirs: str) -> str:
    """Merge two edits of a text. As in git, adjacent edits clash too, since the order of their lines is unknown."""
    old, merged, reached = lines(base), list[str](), -1
    for edit in sorted({*_edits(old, lines(ours)), *_edits(old, lines(theirs))}):
        if edit.start <= reached:
            raise Clash(f"{quote(key)}, near line {edit.start + 1}")
        merged += [*old[max(0, reached) : edit.start], *edit.new]
        reached = edit.end
    return "".join([*merged, *old[max(0, reached) :]])


def _edits(old: list[str], new: list[str]) -> Iterator[_Edit]:
    for kind, start, end, new_start, new_end in Matcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield _Edit(start, end, tuple(new[new_start:new_end]))
