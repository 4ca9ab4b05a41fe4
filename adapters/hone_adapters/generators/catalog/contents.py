"""The finds among a source's files: Agent Skills, lists of tools, and the parts of Claude Code's plug-ins."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from hone.api.errors import quote
from hone_adapters.formats import documents, front_matter, mcp, skills, subagents, tools
from hone_adapters.formats.nodes import Node
from hone_adapters.generators.catalog import launches
from hone_adapters.generators.catalog.finds import Files, Find, Surface, Terms, Unavailable
from hone_adapters.generators.catalog.snapshots import Snapshot

LICENCE_FILE = re.compile(r"(?:(?:un)?licen[cs]e|copying)(?:-[\w-]+)?(?:\.(?:md|txt|rst))?", re.IGNORECASE)
_MANIFEST = ".claude-plugin/plugin.json"
_TOOLS = re.compile(r"(?:^|/)(?:tools[^/]*|tools/[^/]+)\.(?:json|ya?ml)$")
_NOT_THE_SERVERS = re.compile(r"(?:skills|agents|commands|hooks|tests?|docs|examples)/|[^/]+\.md$|(?:.*/)?\.")


class Contents:
    def __init__(self, snapshot: Snapshot, pin: str, assumed: str) -> None:
        self._snapshot, self._files, self._pin, self._assumed = snapshot, snapshot.files, pin, assumed

    def finds(self) -> Iterator[Find]:
        for path, text in sorted(self._files.items()):
            folder, name = posixpath.split(path)
            if text is None:
                continue
            if name == skills.ENTRY:
                yield from self._skill(path, text)
            elif path.endswith(_MANIFEST):
                yield from self._servers(path, posixpath.dirname(folder), self._json(path).at("mcpServers"))
            elif name == ".mcp.json" or path in self._named["mcpServers"]:
                yield from self._servers(path, self._named["mcpServers"].get(path, folder), mcp.table(self._json(path)))
            elif self._is_subagent(path):
                yield from self._subagent(path, text)
            elif _TOOLS.search(path):
                yield from self._tools(path, text)

    def _json(self, path: str) -> Node:
        return documents.read_or_empty(
            path if documents.ends(path, documents.YAML) else "", self._files.get(path) or ""
        )

    @cached_property
    def _named(self) -> dict[str, dict[str, str]]:
        """By field, the paths that manifests add to the usual ones, each with its plug-in's root."""
        custom: dict[str, dict[str, str]] = {"agents": {}, "mcpServers": {}}
        for path in (each for each in self._files if each.endswith(_MANIFEST)):
            root, manifest = path.removesuffix(_MANIFEST).rstrip("/"), self._json(path)
            for field, paths in custom.items():
                for named in filter(None, [manifest.at(field).text, *manifest.at(field).strings()]):
                    paths[posixpath.normpath(posixpath.join(root, named))] = root
        return custom

    def _is_subagent(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        placed = "agents" in folder.split("/") or path in self._named["agents"] or folder in self._named["agents"]
        return placed and subagents.is_subagent(name)

    def _under(self, folder: str) -> Files:
        start = folder and folder + "/"
        return {path.removeprefix(start): text for path, text in self._files.items() if path.startswith(start)}

    def _find(self, surface: Surface, path: str, name: str, description: str, stated: str = "") -> Find:
        terms = self._terms(posixpath.dirname(path), stated)
        return Find(
            surface, name, description, f"{quote(path, 200)} of {self._pin}", self._snapshot.commit or None, terms
        )

    def _skill(self, path: str, text: str) -> Iterator[Find]:
        head = front_matter.read_or_plain(text).fields
        if name := head.at("name").text.strip():
            own = self._under(posixpath.dirname(path))
            files = {each: content for each, content in own.items() if not re.match(r"(?:.*/)?\.", each)}
            find = self._find("skills", path, name, head.at("description").text, head.at("license").text)
            yield replace(find, files=files)

    def _subagent(self, path: str, text: str) -> Iterator[Find]:
        head = front_matter.read_or_plain(text).fields
        if name := head.at("name").text.strip():
            find = self._find("subagents", path, name, head.at("description").text, head.at("license").text)
            own_servers = "It starts MCP servers of its own, which Hone does not check. Add them separately."
            yield replace(find, files={f"{name}.md": text}, obstacle=own_servers * bool(subagents.read(text).servers))

    def _tools(self, path: str, text: str) -> Iterator[Find]:
        for tool in tools.read(documents.read_or_empty(path, text)) or ():
            if tool.name and isinstance(tool.schema.value, dict):
                yield replace(self._find("tools", path, tool.name, tool.description), schema=tool.schema.value)

    def _servers(self, path: str, root: str, table: Node) -> Iterator[Find]:
        if not (servers := mcp.read(table)):
            return
        manifest, files = self._json(posixpath.join(root, _MANIFEST)), self._under(root)
        about = [manifest.at("name").text, manifest.at("description").text, *manifest.at("keywords").strings()]
        for server in servers:
            find = self._find("mcp", path, server.name, " ".join([server.node.at("description").text, *about]))
            try:
                launch = launches.read(server, files)
            except Unavailable as obstacle:
                yield replace(find, obstacle=str(obstacle))
                continue
            own = {each: text for each, text in files.items() if not _NOT_THE_SERVERS.match(each)}
            yield replace(find, launch=launch, files=own if launches.ROOT in str(launch.entry) else {})

    @cached_property
    def _licence_files(self) -> dict[str, str]:
        """The text of the licence files, by folder. An unreadable one, or several together, match no known licence."""
        texts: dict[str, str] = {}
        for folder, name in map(posixpath.split, sorted(self._files)):
            if LICENCE_FILE.fullmatch(name):
                texts[folder] = texts.get(folder, "") + (self._files[posixpath.join(folder, name)] or "")
        return texts

    def _terms(self, folder: str, stated: str) -> Terms:
        """Return the licence terms nearest to the folder, since a skill's may differ from its repository's."""
        while True:
            for manifest in (_MANIFEST, "package.json"):
                stated = stated or self._json(posixpath.join(folder, manifest)).at("license").text
            if stated or folder in self._licence_files or not folder:
                return Terms(stated.strip(), self._licence_files.get(folder), self._assumed)
            folder = posixpath.dirname(folder)
