"""The change that adds a find to a profile. It replaces nothing."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from hone.api.base import KEY_PATTERN
from hone.api.errors import quote
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire import limits
from hone_adapters.formats import documents, in_place, mcp, paths, skills, tools
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.generators.catalog.contents import LICENCE_FILE
from hone_adapters.generators.catalog.finds import NOUNS, Files, Find
from hone_adapters.generators.catalog.launches import ROOT


class NoPlace(Exception):
    """The find cannot be added to the profile. The message says why."""


class Placer:
    def __init__(self, profile: Profile, globs: Mapping[str, Sequence[str]], *, tree: bool) -> None:
        self._profile, self._globs, self._surfaces, self._tree = profile, globs, Surfaces(globs), tree
        self._claude = any(key.startswith(".claude--") or key == "CLAUDE.md" for key in profile.keys)

    def place(self, find: Find, called: str, command: Sequence[str]) -> dict[str, str]:
        """Return the keys that add the find. `called` is the agent's name for a server; `command` starts a release."""
        if find.surface != "mcp" and any("CLAUDE_PLUGIN_ROOT" in (text or "") for text in find.files.values()):
            raise NoPlace("It uses other files of its plug-in. Add the plug-in by hand.")
        if find.surface == "skills":
            added = self._skill(find)
        elif find.surface == "subagents":
            added = self._copied(self._folder("subagents", "agents", f"{find.name}.md"), find.files)
        else:
            added = self._tool(find) if find.surface == "tools" else self._server(find, called, command)
        if sum(len(text.encode(errors="replace")) for text in added.values()) > limits.PROFILE_BYTES:
            raise NoPlace("It is larger than a profile may be (900 KiB). Put it in the image.")
        return added

    def _own(self, surface: str) -> list[str]:
        return [key for key in self._profile.data if self._surfaces.of(key) == surface]

    def _first(self, surface: str, keys: Iterable[str], last: str) -> str:
        """The first of these keys, or else of those that the surface's globs suggest, that is in the surface."""
        hinted = [glob.strip("*") + last * glob.endswith("*") for glob in self._globs.get(surface, ())]
        if key := next((each for each in [*keys, *hinted] if self._surfaces.of(each) == surface), None):
            return key
        raise NoPlace(f"No key for it is in the surface {surface}. Add a glob to target.surfaces.")

    def _folder(self, surface: str, usual: str, last: str) -> str:
        """The start of the keys of this surface, as the profile already has them."""
        starts = [key[: match.end()] for key in self._own(surface) if (match := re.search(f"{usual}--", key))]
        starts += [f"{'.claude--' * self._claude}{usual}--"]
        return self._first(surface, (start + last for start in starts), last).removesuffix(last)

    def _skill(self, find: Find) -> dict[str, str]:
        if any(skill.name == find.name for skill in skills.find(self._profile.keys)):
            raise _taken(find)
        if len(find.files) > 1:
            self._require_tree()
        start = self._folder("skills", "skills", f"{find.name}--{skills.ENTRY}")
        return self._copied(f"{start}{find.name}--", _with_licence(find))

    def _tool(self, find: Find) -> dict[str, str]:
        lists = (key for key in self._own("tools") if documents.ends(key, in_place.EDITABLE))
        key = self._first("tools", [*(k for k in lists if not k.startswith(mcp.SERVER_FILES)), "tools.json"], ".json")
        document = Node(self._document(key).value or [])
        held, known = tools.table(document), tools.read(document) or []
        if any(tool.name == find.name for tool in known):
            raise _taken(find)
        if not isinstance(held.value, list):
            raise NoPlace(f"{key} is not a list, so no tool can be added to it. Make it one.")
        shape: tools.Shape = next((tool.shape for tool in known if tool.shape != "provided"), "mcp")
        end: list[str | int] = ["tools", len(held.value)] if document.has("tools") else [len(held.value)]
        entry = tools.entry(find.name, find.description, find.schema, shape)
        try:
            return {key: in_place.put(key, self._profile.data.get(key, ""), end, entry)}
        except Unreadable as error:
            raise NoPlace(f"Nothing can be added to {key}, {error}") from None

    def _server(self, find: Find, called: str, command: Sequence[str]) -> dict[str, str]:
        assert find.launch
        own = [key for key in self._own("mcp") if documents.ends(key, documents.JSON)]
        key = self._first("mcp", [*own, ".mcp.json"], ".json")
        if not isinstance(mcp.table(self._document(key)).value, dict | None):
            raise NoPlace(f"The servers in {key} are not an object. Mend it.")
        taken = {server.name for each in {key, *own} for server in mcp.read(self._document(each))}
        name = called if called and called not in taken else re.sub(r"[^A-Za-z0-9_]+", "-", find.name).strip("-")
        if name in taken:
            raise _taken(find)
        entry = {"command": "", **find.launch.entry}
        if command:
            entry |= {"command": command[0], "args": [*command[1:], *entry["args"]]}
        added, start = {}, f"{mcp.SERVER_FILES}{name}--"
        if find.files:
            self._require_tree()
            added = self._copied(start, _with_licence(find))
        text = json.dumps({field: value for field, value in entry.items() if value})
        server = json.loads(text.replace(ROOT, "${HONE_PROFILE}/" + paths.path_of(start).rstrip("/")))
        return added | {key: mcp.with_server(self._profile.data.get(key, ""), name, server)}

    def _document(self, key: str) -> Node:
        try:
            return documents.read(key, self._profile.data.get(key, ""))
        except Unreadable as error:
            raise NoPlace(f"Nothing can be added to {key}, {error}") from None

    def _require_tree(self) -> None:
        if not self._tree:
            raise NoPlace("It has files that refer to each other by path. Set agent.profile.layout: tree.")

    def _copied(self, start: str, files: Files) -> dict[str, str]:
        added = {}
        for path, text in files.items():
            key = start + paths.key_of(path)
            if text is None:
                raise NoPlace(f"{quote(path)} is a link, binary or too large for a profile. Put the find in the image.")
            if "--" in path or "-/" in path or "/-" in path or len(key) > 253 or not re.fullmatch(KEY_PATTERN, key):
                raise NoPlace(f"{quote(path)} cannot be part of a ConfigMap's key. Put the find in the image.")
            if key in self._profile.keys:
                raise NoPlace(f"The profile already has {quote(key, 253)}.")
            if not self._surfaces.of(key):
                raise NoPlace(f"{quote(key, 253)} is in no surface. Add {start}* to target.surfaces.")
            added[key] = text
        return added


def _with_licence(find: Find) -> Files:
    """Return the find's files with its licence text, which most licences require with every copy."""
    if not find.terms or not find.terms.text or any(map(LICENCE_FILE.fullmatch, find.files)):
        return find.files
    return {**find.files, "LICENSE": find.terms.text}


def _taken(find: Find) -> NoPlace:
    return NoPlace(f"The profile already has the {NOUNS[find.surface]} {quote(find.name)}.")
