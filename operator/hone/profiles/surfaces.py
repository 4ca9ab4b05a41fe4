"""The table of surfaces, and which one a key belongs to."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from hone.api.errors import InvalidSpec, found, quote
from hone.wire.layout import RESERVED

DEFAULT_GLOBS: Mapping[str, Sequence[str]] = {
    "prompt": ("*prompt*", "AGENTS.md", "CLAUDE.md", ".claude--CLAUDE.md"),
    "skills": ("*skills--*",),
    "knowledge": ("knowledge*",),
    "memory": ("memory*", "examples*"),
    "tools": ("tools*",),
    "mcp": ("*mcp.json",),
    "subagents": ("*agents--*", "recipe*"),
    "hooks": ("hooks*", ".claude--hooks--*"),
    "profile": ("*settings.json", "*settings.local.json", "profile.*", "model"),
    "code": (),
}


class Surfaces:
    def __init__(self, globs: Mapping[str, Sequence[str]] | None = None) -> None:
        for name in globs or {}:
            if name not in DEFAULT_GLOBS:
                raise InvalidSpec(f"target.surfaces: there is no surface {quote(name)}. {found(name, DEFAULT_GLOBS)}")
        chosen = DEFAULT_GLOBS if globs is None else globs
        self.globs = {name: list(chosen[name]) for name in DEFAULT_GLOBS if name in chosen}
        rows = [(glob.lower(), name) for name, each in self.globs.items() for glob in each]
        # The most specific glob wins: an exact name, then the most literal characters, then the table's order.
        self._rows = sorted(rows, key=lambda row: ("*" in row[0], -len(row[0].replace("*", "").replace("?", ""))))

    def of(self, key: str) -> str | None:
        if key == RESERVED:
            return None
        return next((name for glob, name in self._rows if fnmatchcase(key.lower(), glob)), None)

    def by_key(self, keys: Sequence[str]) -> dict[str, str]:
        """The surface of each of these keys that has one."""
        return {key: surface for key in keys if (surface := self.of(key))}
