"""The descriptions in a list of tools: where each is, and which a reply rewrites."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hone_adapters.formats import documents, mcp, tools
from hone_adapters.formats.edits import Path
from hone_adapters.formats.nodes import Node

_LINE = re.compile(r"[-*>`\d.) ]{0,8}DESCRIBE[* ]+[`<]?(?P<name>[^\s`<>]{1,300}?)[`>*]*:\**\s+(?P<text>.+)", re.I)
_DEPTH, _CHARACTERS = 4, 1024


class Description(NamedTuple):
    key: str
    path: Path
    text: str


class Described(NamedTuple):
    tool: tools.Tool
    descriptions: dict[str, Description]
    """Its descriptions, by TOOL and by TOOL.PARAMETER."""


def read(texts: Mapping[str, str]) -> dict[str, Described]:
    found = {}
    for key, text in texts.items():
        if key.startswith(mcp.SERVER_FILES):
            continue
        document = documents.read_or_empty(key, text)
        places = dict(_places(document, ()))
        for tool in tools.read(document) or ():
            if tool.name and tool.shape != "provided" and id(tool.definition.value) in places:
                nodes = [(tool.name, tool.definition), *_parameters(tool.name, tool.schema, _DEPTH)]
                described = {
                    name: Description(key, (*places[id(node.value)], "description"), node.at("description").text)
                    for name, node in nodes
                }
                found[tool.name] = Described(tool, described)
    return found


def rewritten(shown: Sequence[Described], most: int, reply: str) -> dict[str, Description]:
    """Read new descriptions from a reply, only for what was shown, so that it can add no tool or parameter."""
    known = {name: each for described in shown for name, each in described.descriptions.items()}
    found: dict[str, Description] = {}
    for line in filter(None, (_LINE.fullmatch(each.strip()) for each in reply.split("\n"))):
        old, new = known.get(line["name"]), line["text"].strip()
        if old and new.split() != old.text.split() and len(new) <= _CHARACTERS and "<new description>" not in new:
            found.setdefault(line["name"], old._replace(text=new))
    return dict(list(found.items())[:most])


def _places(node: Node, path: Path) -> Iterator[tuple[int, Path]]:
    """The path of each object, by its identity."""
    if isinstance(node.value, dict):
        yield id(node.value), path
    steps: list[tuple[str | int, Node]] = [*node.members().items(), *enumerate(node.elements())]
    # Past this depth lies no description that is shown.
    for step, member in steps if len(path) <= 4 * _DEPTH else ():
        yield from _places(member, (*path, step))


def _parameters(owner: str, schema: Node, depth: int) -> Iterator[tuple[str, Node]]:
    properties = schema.at("properties").members() or schema.at("items", "properties").members()
    for name, parameter in properties.items() if depth else ():
        if isinstance(parameter.value, dict):
            yield f"{owner}.{name}", parameter
            yield from _parameters(f"{owner}.{name}", parameter, depth - 1)
