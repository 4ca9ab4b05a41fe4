"""Checks that tools have unique names that their API accepts, and schemas that are JSON Schema."""

import re
from collections.abc import Iterator

from hone.profiles.checks import Change, Fault
from hone_adapters.formats import documents, mcp, tools
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.validators import code, fields, schemas
from hone_adapters.validators.fields import OBJECT, SWITCH, TEXT, shown

_KINDS = {"description": TEXT, "strict": SWITCH, "annotations": OBJECT, "outputSchema": OBJECT}
_MCP_NAME = (r"[A-Za-z0-9_.-]{1,128}", "Use up to 128 letters, digits, '_', '-' and '.'.")
_NAME = (r"[A-Za-z0-9_-]{1,64}", "Use up to 64 letters, digits, '_' and '-'.")
# With any of these, a property may be defined elsewhere.
_OPEN = ("allOf", "anyOf", "oneOf", "$ref", "if", "patternProperties")


def validate(change: Change) -> Iterator[Fault]:
    seen: set[tuple[str, str]] = set()
    for key, text in fields.untouched_first(change):
        if key.startswith(mcp.SERVER_FILES) or not documents.ends(key, documents.WRITABLE):
            yield from code.syntax(key, text) if key in change.edited else ()
            continue
        try:
            document = documents.read(key, text)
        except Unreadable as error:
            yield fields.unreadable(key, error)
            continue
        if (listed := tools.read(document)) is None:
            yield Fault(key, document.line, "It is not a list of tools.", 'Write [{"name": …, "inputSchema": …}].')
        for tool in listed or ():
            # One profile may hold the same tools for two APIs, each in its own key.
            names = {(key, tool.name), (tool.shape, tool.name)}
            if tool.name and tool.shape != "provided" and (names & seen or tool.entry.place.repeated):
                yield Fault(key, tool.entry.line, f"Two tools are named {shown(tool.name)}.", "Rename or remove one.")
            seen |= names
            if key in change.edited and tool.shape != "provided":
                yield from _faults(key, tool)


def _faults(key: str, tool: tools.Tool) -> Iterator[Fault]:
    owner, line = f"the tool {shown(tool.name)}", tool.definition.at("name").line
    pattern, remedy = _MCP_NAME if tool.shape == "mcp" else _NAME
    if not tool.name:
        yield Fault(key, line, "A tool has no name.", "Give it one.")
    elif not re.fullmatch(pattern, tool.name):
        yield Fault(key, line, f"{shown(tool.name)} cannot be a tool's name.", remedy)
    yield from fields.mistyped(key, tool.definition, owner, _KINDS)
    if tool.schema.value is not None or tool.shape in ("mcp", "anthropic"):
        yield from _input(key, tool, owner)
    if isinstance((output := tool.definition.at("outputSchema")).value, dict):
        yield from schemas.faults(key, output, f"the output of {owner}")


def _input(key: str, tool: tools.Tool, owner: str) -> Iterator[Fault]:
    schema = tool.schema
    # OpenAI takes an empty schema for a function with no parameters.
    if schema.at("type").value != "object" and (schema.value != {} or tool.shape in ("mcp", "anthropic")):
        yield Fault(key, schema.line, f"In {owner}, the input is not an object.", 'Give its schema "type": "object".')
    if isinstance(schema.value, dict):
        yield from schemas.faults(key, schema, owner)
        yield from _undefined(key, schema, owner)


def _undefined(key: str, schema: Node, owner: str) -> Iterator[Fault]:
    if not any(map(schema.has, _OPEN)) and not schema.at("additionalProperties").value:
        for name in schema.at("required").elements():
            if name.text and not schema.at("properties").has(name.text):
                cause = f"In {owner}, {shown(name.text)} is required but is not among the properties."
                yield Fault(key, name.line, cause, "Describe it there, or do not require it.")
