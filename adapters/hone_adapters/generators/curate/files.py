"""A key of memory as a list of entries, written back with whatever is left alone as it was."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hone.profiles.meaning import KEEP_END, KEEP_START
from hone_adapters.formats import documents, front_matter, in_place, memory, paths, sections
from hone_adapters.formats.edits import DROP
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.formats.text import clean, numbered, saved_like
from hone_adapters.generators.curate.entries import MemoryEntry
from hone_adapters.generators.support.keys import editing

_BULLET = re.compile(r"[-*+] +(\S.*)")
_KEPT = re.compile(rf"{re.escape(KEEP_START)}.*?(?:{re.escape(KEEP_END)}|\Z)", re.DOTALL)
_PROSE = (".md", ".txt")


@dataclass(frozen=True)
class Memory:
    key: str
    text: str
    entries: Mapping[int, MemoryEntry]
    """The entries by line, or in JSON and YAML by position."""

    @property
    def model(self) -> MemoryEntry | None:
        """An entry whose shape a new one should have."""
        if _is_prose(self.key):
            return MemoryEntry("")
        return next(reversed(list(self.entries.values())), None)

    def written(self, kept: Mapping[int, MemoryEntry], added: Sequence[MemoryEntry]) -> str:
        if not _is_prose(self.key):
            changed = {
                index: kept[place].value if place in kept else DROP
                for index, (place, entry) in enumerate(self.entries.items())
                if kept.get(place) is not entry
            }
            with editing(self.key):
                return in_place.relisted(self.key, self.text, changed, [entry.value for entry in added])
        lines = []
        for number, line in numbered(clean(self.text).removesuffix("\n")) if self.text else ():
            if kept.get(number) is self.entries.get(number):
                lines.append(line + "\n")
            elif number in kept:
                lines.append(f"- {kept[number].value}\n")
        return saved_like("".join([*lines, *(f"- {entry.value}\n" for entry in added)]), self.text)


def read(key: str, text: str) -> Memory | None:
    """Read a key as entries, or return None if it is not a list or if writing it back would lose something."""
    if _is_prose(key):
        return Memory(key, text, _bullets(text))
    if documents.ends(key, documents.JSON_LINES):
        rows = memory.read(key, text)
        sound = {row.line: MemoryEntry(row.value) for row in rows if isinstance(row, Node)}
        return Memory(key, text, sound) if len(sound) == len(rows) else None
    if not documents.ends(key, in_place.EDITABLE) or _KEPT.search(text):
        return None
    try:
        listed = documents.read(key, text).value
    except Unreadable:
        return None
    return (
        Memory(key, text, dict(enumerate(map(MemoryEntry, listed or ())))) if isinstance(listed, list | None) else None
    )


def _is_prose(key: str) -> bool:
    return documents.ends(key, _PROSE) or "." not in paths.file_name(key)


def _bullets(text: str) -> dict[int, MemoryEntry]:
    """Return the one-line bullets by line number, leaving out those in code and in sections marked to keep."""
    text = clean(text)
    page, lines = front_matter.read_or_plain(text), dict(numbered(text))
    marked = {
        number
        for each in _KEPT.finditer(text)
        for number in range(text.count("\n", 0, each.start()) + 1, text.count("\n", 0, each.end()) + 2)
    }
    titles, title, found = {each.line: each.title for each in sections.headings(text)}, "", {}
    for number, line in paths.prose(page.body, page.body_line):
        title = titles.get(number, title)
        continued = re.match(r"[ \t]+\S", lines.get(number + 1, ""))
        if (bullet := _BULLET.fullmatch(line)) and not continued and number not in marked:
            found[number] = MemoryEntry(bullet[1].rstrip(), title)
    return found
