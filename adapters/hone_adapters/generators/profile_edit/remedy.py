"""A change that answers a finding, and what a rule may look at to make one."""

import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces

_NEAR = 0.8


@dataclass(frozen=True)
class Remedy:
    what: str
    """What it does, for the reviewer. Two remedies that say the same count as one."""
    edits: Mapping[str, Callable[[str], str]]
    """The edit of each key. Each finds its place in the text anew, so remedies can be applied one after another."""
    wider: "Remedy | None" = None
    """A remedy that gives the agent more, for when this one is shown not to be enough."""


@dataclass(frozen=True)
class Ground:
    profile: Profile
    surfaces: Mapping[str, str]
    """The surface of each key that may change."""

    def changeable(self, *surfaces: str) -> dict[str, str]:
        return {key: text for key, text in sorted(self.profile.data.items()) if self.surfaces.get(key) in surfaces}

    def readable(self, surface: str) -> dict[str, str]:
        """Return a surface's texts, including keys that may not change, which still say what exists."""
        surfaces = Surfaces().by_key(self.profile.keys) | dict(self.surfaces)
        return {key: text for key, text in sorted(self.profile.data.items()) if surfaces.get(key) == surface}


def nearest(name: str, names: Collection[str]) -> str | None:
    """Return the name that this one misspells, or None if none is close or two are equally so."""
    ranked = sorted(((_likeness(name, each), each) for each in set(names)), reverse=True)
    if not ranked or ranked[0][0] < _NEAR or (len(ranked) > 1 and ranked[1][0] == ranked[0][0]):
        return None
    return ranked[0][1]


def _likeness(one: str, other: str) -> float:
    one, other = (each.lower().replace("_", "-") for each in (one, other))
    ratio = difflib.SequenceMatcher(None, one, other).ratio()
    # Two letters swapped would otherwise put a short name out of reach.
    return max(ratio, _NEAR) if sorted(one) == sorted(other) and ratio > 0.7 else ratio
