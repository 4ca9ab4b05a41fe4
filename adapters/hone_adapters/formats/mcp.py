"""The configuration of MCP servers, as Claude Code, Cursor and VS Code keep it."""

from collections.abc import Mapping
from dataclasses import dataclass

from hone_adapters.formats import documents, in_place, tool_rules
from hone_adapters.formats.nodes import Node

TRANSPORTS = ("stdio", "http", "streamable-http", "sse", "ws")
SERVER_FILES = "tools--servers--"
"""The start of the keys that hold a server's own code and data. None of them is a list of tools."""


@dataclass(frozen=True)
class Server:
    name: str
    node: Node

    @property
    def command(self) -> list[str]:
        """The command with its arguments, or an empty list for a remote server."""
        program = self.node.at("command").text
        return [program, *self.node.at("args").strings()] if program else []

    @property
    def url(self) -> str:
        return self.node.at("url").text


def table(document: Node) -> Node:
    """Return the table of servers by name. In a plug-in's file, it may be the whole document."""
    return document.at(holder) if (holder := _holder(document)) else document


def read(document: Node) -> list[Server]:
    return [Server(name, node) for name, node in table(document).members().items() if name != "$schema"]


def prefixes(texts: Mapping[str, str]) -> set[str]:
    """Return the names of the servers in these files, as they stand in the names of their tools."""
    servers = (server for each in texts.items() for server in read(documents.read_or_empty(*each)))
    return {tool_rules.server_prefix(server.name) for server in servers}


def with_server(text: str, name: str, server: Mapping[str, object]) -> str:
    """The JSON text with that server set."""
    document = documents.read("mcp.json", text)
    holder = _holder(document) if document.value else "mcpServers"
    return in_place.put("mcp.json", text, [holder, name] if holder else [name], dict(server))


def _holder(document: Node) -> str | None:
    return next((name for name in ("mcpServers", "servers") if document.has(name)), None)
