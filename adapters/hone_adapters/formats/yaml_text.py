"""YAML, read as version 1.2 reads it: `no`, `12:30` and dates are text."""

import io
import json
import re
from decimal import Decimal
from typing import Any

import yaml
from ruamel.yaml import YAML, nodes

from hone.tasks import yaml_text
from hone_adapters.formats.nodes import Node, Place, Unreadable
from hone_adapters.formats.text import clean

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"[-+]?[0-9]{1,18}(\.[0-9]{1,18})?")
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:[^\W\d_]|[/$(]|\.\.?/)", re.IGNORECASE)
_MOST_EXPANSION = 20


def compose(text: str, first_line: int = 1) -> list[yaml.Node]:
    """Parse the documents into nodes without building values, so any tag is accepted and no alias is expanded."""
    text = clean(text)
    try:
        return list(yaml_text.documents(text))
    except yaml.MarkedYAMLError as error:
        line = first_line + min(error.problem_mark.line if error.problem_mark else 0, text.rstrip().count("\n"))
        remedy = "Indent with spaces, and put a value that holds ': ' or starts with a symbol in quotes."
        raise Unreadable(line, f"It is not valid YAML: {error.problem}.", remedy) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode().count(b"\n", 0, error.position)
        raise Unreadable(line, f"It is not valid YAML: {error.reason}.", "Take the character out.") from None
    except RecursionError:
        raise Unreadable(first_line, "It is nested too deeply.", "Flatten it.") from None


def read(text: str, first_line: int = 1) -> Node:
    documents = compose(text, first_line)
    if not documents:
        return Node(None, Place(first_line))
    if len(documents) > 1:
        raise Unreadable(first_line + documents[1].start_mark.line, "It holds a second YAML document.", "Keep one.")
    place = Place(first_line + documents[0].start_mark.line)
    try:
        if yaml_text.expanded_size(documents[0], {}) <= _MOST_EXPANSION * len(text):
            return Node(_build(documents[0], place, first_line), place)
    except RecursionError:
        pass
    raise Unreadable(first_line, "Its aliases repeat too much, or hold themselves.", "Write the values out.")


def write(value: object) -> str:
    """Write a value as YAML, quoting any text that a reader of version 1.1 or 1.2 could take for something else."""
    return _dumped(_node(value, "", flow=False))


def one_line(value: object, quote: str = "") -> str:
    """Write a value on one line: a text in the given kind of quote, and a list or mapping as JSON would be."""
    quote = '"' if isinstance(value, list | dict) else quote if quote in ("'", '"') else ""
    return _dumped(_node(value, quote, flow=True)).removesuffix("\n")


def _node(value: object, quote: str, *, flow: bool) -> nodes.Node:
    if isinstance(value, dict):
        pairs = [(_node(name, quote, flow=flow), _node(each, quote, flow=flow)) for name, each in value.items()]
        return nodes.MappingNode(f"{yaml_text.TAG}map", pairs, flow_style=flow)
    if isinstance(value, list | tuple):
        members = [_node(each, quote, flow=flow) for each in value]
        return nodes.SequenceNode(f"{yaml_text.TAG}seq", members, flow_style=flow)
    if isinstance(value, str):
        style = quote or (None if _PLAIN.match(value) else "'")
        return nodes.ScalarNode(f"{yaml_text.TAG}str", value, style=style if value.isprintable() else '"')
    if isinstance(value, float):
        # The two versions spell an exponent differently.
        digits = f"{Decimal(repr(value)):f}"
        return nodes.ScalarNode(f"{yaml_text.TAG}float", digits if "." in digits else f"{digits}.0")
    kind = "null" if value is None else type(value).__name__
    return nodes.ScalarNode(yaml_text.TAG + kind, json.dumps(value))


def _dumped(node: nodes.Node) -> str:
    stream, writer = io.StringIO(), YAML(typ="safe", pure=True)
    writer.width = 2**30
    writer.serialize(node, stream)
    # A lone scalar is followed by a line that ends the document.
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", stream.getvalue())


def _build(node: yaml.Node, place: Place, first_line: int) -> Any:
    def member(step: str | int, start: yaml.Node, value: yaml.Node) -> Any:
        place.members[step] = Place(first_line + start.start_mark.line, repeated=step in place.members)
        return _build(value, place.members[step], first_line)

    if isinstance(node, yaml.SequenceNode):
        return [member(n, each, each) for n, each in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        built = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                line = first_line + name.start_mark.line
                raise Unreadable(line, "A YAML key is not text.", "Put a value that starts with { in quotes.")
            built[name.value] = member(name.value, name, value)
        merged = built.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            for name, value in Node(inherited).members().items():
                built.setdefault(name, value.value)
        return built
    assert isinstance(node, yaml.ScalarNode)
    if node.style:
        return node.value
    if number := _NUMBER.fullmatch(node.value):
        return float(node.value) if number[1] else int(node.value)
    return _WORDS.get(node.value.lower(), node.value)
