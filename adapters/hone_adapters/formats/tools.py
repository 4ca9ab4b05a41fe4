"""Lists of tools, in the shapes of OpenAI, Anthropic and MCP."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hone_adapters.formats import documents
from hone_adapters.formats.nodes import Node

Shape = Literal["openai", "openai-responses", "anthropic", "mcp", "provided"]
"""The API whose form a tool has. A `provided` tool is defined by the provider or agent, and only named in the list."""

_SCHEMA_FIELDS: dict[Shape, str] = {"mcp": "inputSchema", "anthropic": "input_schema", "openai-responses": "parameters"}


@dataclass(frozen=True)
class Tool:
    name: str
    shape: Shape
    entry: Node
    """The tool's member of the list."""
    definition: Node
    """The object with the name and description. Its value is the document's own: change it, then write the document."""

    @property
    def description(self) -> str:
        return self.definition.at("description").text

    @property
    def schema(self) -> Node:
        return self.definition.at(_SCHEMA_FIELDS.get(self.shape, "parameters"))


def table(document: Node) -> Node:
    """Return the node that holds the tools, which may be the whole document."""
    return document.at("tools") if document.has("tools") else document


def read(document: Node) -> list[Tool] | None:
    """Read tools from a list, `{"tools": …}`, one tool, or a table by name. Return None for anything else."""
    listed = table(document)
    if isinstance(listed.value, list | None):
        return [_tool(each) for each in listed.elements()]
    if listed.at("name").text or listed.at("function", "name").text:
        return [_tool(listed)]
    if isinstance(listed.value, dict) and all(isinstance(each, dict) for each in listed.value.values()):
        return [_tool(each, name) for name, each in listed.members().items()]
    return None


def names(texts: Mapping[str, str]) -> set[str]:
    return {tool.name for each in texts.items() for tool in read(documents.read_or_empty(*each)) or ()}


def entry(name: str, description: str, schema: object, shape: Shape) -> dict[str, Any]:
    """A new member for a list of that shape."""
    definition = {"name": name, "description": description, _SCHEMA_FIELDS.get(shape, "parameters"): schema}
    if shape == "openai":
        return {"type": "function", "function": definition}
    return {"type": "function", **definition} if shape == "openai-responses" else definition


def _tool(node: Node, listed_as: str = "") -> Tool:
    if node.has("function"):
        return Tool(node.at("function", "name").text, "openai", node, node.at("function"))
    name = node.at("name").text or listed_as
    for shape, field in _SCHEMA_FIELDS.items():
        if node.has(field):
            return Tool(name, shape, node, node)
    kind = node.text or node.at("type").text
    if kind not in ("", "function"):
        return Tool(name or kind, "provided", node, node)
    return Tool(name, "openai-responses", node, node)
