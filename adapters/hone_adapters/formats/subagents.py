"""Claude Code's subagents: Markdown whose front matter names the subagent and its tools."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hone_adapters.formats import front_matter, mcp, paths, tool_rules
from hone_adapters.formats.nodes import Node, Unreadable


@dataclass(frozen=True)
class Subagent:
    fields: Node
    prompt: str

    @property
    def name(self) -> str:
        return self.fields.at("name").text

    @property
    def tools(self) -> list[Node] | None:
        """The tools that it may use, or None if it inherits every tool."""
        listed = self.fields.at("tools")
        return None if listed.value in (None, "") else tool_rules.listed(listed)

    @property
    def servers(self) -> list[mcp.Server]:
        """The MCP servers that it defines itself."""
        field = self.fields.at("mcpServers")
        tables = field.elements() or [field]
        return [mcp.Server(name, node) for table in tables for name, node in table.members().items()]


def is_subagent(key: str) -> bool:
    name = paths.file_name(key).lower()
    return name.endswith(".md") and name not in ("readme.md", "claude.md", "agents.md") and not is_recipe(key)


def is_recipe(key: str) -> bool:
    return key.lower().startswith("recipe")


def read(text: str) -> Subagent:
    page = front_matter.read(text)
    return Subagent(page.fields, page.body)


def readable(texts: Mapping[str, str]) -> Iterator[tuple[str, Subagent]]:
    for key in filter(is_subagent, texts):
        with contextlib.suppress(Unreadable):
            yield key, read(texts[key])
