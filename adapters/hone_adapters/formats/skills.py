"""Agent Skills (agentskills.io/specification): a folder with a SKILL.md, and any files that it uses."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hone_adapters.formats import front_matter, paths

NAME_LENGTH, DESCRIPTION_LENGTH, COMPATIBILITY_LENGTH = 64, 1024, 500
ENTRY = "SKILL.md"


@dataclass(frozen=True)
class Skill:
    key: str
    """The key of its SKILL.md."""
    files: list[str] = field(default_factory=list)
    """Every key in its folder, including SKILL.md."""

    @property
    def folder(self) -> str:
        return paths.folder_of(self.key)

    @property
    def name(self) -> str:
        return self.folder.rpartition("/")[2]


def find(keys: Iterable[str]) -> list[Skill]:
    """The skills among these keys. A file belongs to the nearest SKILL.md above it."""
    keys = list(keys)
    skills = {paths.folder_of(key): Skill(key) for key in keys if paths.file_name(key).lower() == ENTRY.lower()}
    for key in keys:
        folder = paths.folder_of(key)
        while folder and folder not in skills:
            folder = folder.rpartition("/")[0]
        if folder in skills:
            skills[folder].files.append(key)
    return list(skills.values())


def is_name(name: str) -> bool:
    return len(name) <= NAME_LENGTH and name == name.lower() and bool(re.fullmatch(r"[^\W_]+(?:-[^\W_]+)*", name))


def write(
    name: str, description: str, body: str, *, under: str = "skills", more: Mapping[str, object] | None = None
) -> tuple[str, str]:
    """The key and text of a new skill. `under` is the start of the key, such as `.claude--skills`."""
    return f"{under}--{name}--{ENTRY}", front_matter.write(
        {"name": name, "description": description, **(more or {})}, body
    )
