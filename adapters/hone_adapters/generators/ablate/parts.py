"""The parts that a profile can do without, and the change that removes some."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hone.api.errors import quote
from hone.api.upkeep_options import PartKind
from hone.io.text import BOM
from hone.profiles import diff
from hone.profiles.profile import Profile
from hone.wire.generator import ChangeSet
from hone_adapters.formats import documents, front_matter, in_place, mcp, paths, sections, skills, subagents, tools
from hone_adapters.formats.edits import DROP
from hone_adapters.formats.nodes import Node

SURFACES: dict[PartKind, str] = {
    "skill": "skills",
    "tool": "tools",
    "server": "mcp",
    "subagent": "subagents",
    "section": "prompt",
}


class Part(NamedTuple):
    kind: PartKind
    name: str
    keys: Sequence[str]
    size: int
    within: Sequence[int | str] = ()
    """The lines of a section, or the place of a tool or server in its list. Empty if the keys go whole."""

    def __str__(self) -> str:
        where = f" of {self.keys[0]}" if self.within else ""
        return f"the {'MCP server' if self.kind == 'server' else self.kind} {quote(self.name)}{where}"


def find(profile: Profile, surfaces: Mapping[str, str]) -> Iterator[Part]:
    """Yield the removable parts that lie wholly in keys that may change."""
    yield from _skills(profile, surfaces)
    for key, text in sorted(profile.data.items()):
        surface = surfaces.get(key)
        if surface == "subagents" and subagents.is_subagent(key):
            yield Part("subagent", _page_name(key, text), [key], len(text))
        elif surface == "prompt" and not documents.ends(key, (*documents.STRUCTURED, ".py", ".sh")):
            yield from _sections(key, text)
        elif surface == "tools" and documents.ends(key, documents.WRITABLE) and not key.startswith(mcp.SERVER_FILES):
            yield from _tools(key, documents.read_or_empty(key, text))
        elif surface == "mcp" and documents.ends(key, documents.WRITABLE):
            for server in mcp.read(documents.read_or_empty(key, text)):
                yield Part("server", server.name, [key], len(str(server.node.value)), [server.name])


def _page_name(key: str, text: str) -> str:
    return front_matter.read_or_plain(text).fields.at("name").text or paths.file_name(key).rpartition(".")[0]


def _skills(profile: Profile, surfaces: Mapping[str, str]) -> Iterator[Part]:
    in_folders = set()
    for skill in skills.find(profile.keys):
        # At the top of a profile, a skill's folder holds everything else too.
        files = skill.files if skill.folder else [key for key in skill.files if surfaces.get(key) == "skills"]
        in_folders.update(files)
        if surfaces.get(skill.key) == "skills" and all(key in surfaces for key in files):
            name = skill.name or _page_name(skill.key, profile.data.get(skill.key, ""))
            yield Part("skill", name, files, sum(len(profile.read(key)) for key in files))
    for key, text in sorted(profile.data.items()):
        alone = key not in in_folders and paths.folder_of(key).endswith("skills")
        if alone and surfaces.get(key) == "skills" and subagents.is_subagent(key):
            yield Part("skill", _page_name(key, text), [key], len(text))


def _sections(key: str, text: str) -> Iterator[Part]:
    lines, whole = diff.lines(text), len(text.strip(BOM + " \t\r\n"))
    for title, numbers in sections.sections(text):
        # Under its title lies the whole prompt, which is no section.
        if (size := len("".join(lines[numbers.start - 1 : numbers.stop - 1]).strip(BOM + " \t\r\n"))) < whole:
            yield Part("section", title, [key], size, numbers)


def _tools(key: str, document: Node) -> Iterator[Part]:
    listed = tools.table(document).value
    for index, tool in enumerate(tools.read(document) or ()):
        size = len(str(tool.entry.value))
        if tool.entry.value is listed:
            yield Part("tool", tool.name, [key], size)
        elif tool.name:
            yield Part("tool", tool.name, [key], size, [index if isinstance(listed, list) else list(listed)[index]])


def without(parts: Sequence[Part], profile: Profile) -> ChangeSet:
    inside: dict[tuple[str, PartKind], set[int | str]] = defaultdict(set)
    for part in parts:
        if part.within:
            inside[part.keys[0], part.kind].update(part.within)
    return {
        "set": {key: _less(key, profile.data[key], kind, places) for (key, kind), places in inside.items()},
        "remove": sorted({key for part in parts if not part.within for key in part.keys}),
    }


def _less(key: str, text: str, kind: PartKind, places: set[int | str]) -> str:
    if kind == "section":
        return "".join(line for number, line in enumerate(diff.lines(text), 1) if number not in places)
    document = documents.read(key, text)
    listed = (tools.table(document) if kind == "tool" else mcp.table(document)).value
    under = [name for name, each in document.members().items() if each.value is listed][:1]
    return in_place.edit(key, text, {(*under, place): DROP for place in places})
