"""Reads and writes Markdown that may start with YAML front matter."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hone_adapters.formats import yaml_text
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.formats.text import clean, saved_like

_FENCE = re.compile(r"^---[ \t]*+(?:\n|\Z)", re.MULTILINE)


@dataclass(frozen=True)
class Page:
    fields: Node
    """The front matter. Its value is None where there is none."""
    body: str
    body_line: int = 1


def read(text: str) -> Page:
    text = clean(text)
    if not (start := _FENCE.match(text)):
        return Page(Node(), text)
    if not (end := _FENCE.search(text, start.end())):
        raise Unreadable(1, "The front matter is not closed.", "End it with a line of ---.")
    fields = yaml_text.read(text[start.end() : end.start()], first_line=2)
    if not isinstance(fields.value, dict | None):
        raise Unreadable(2, "The front matter is not a set of fields.", "Write each as name: value.")
    return Page(Node(fields.value or {}, fields.place), text[end.end() :], text.count("\n", 0, end.end()) + 1)


def read_or_plain(text: str) -> Page:
    try:
        return read(text)
    except Unreadable:
        return Page(Node(), clean(text))


def write(fields: Mapping[str, object], body: str, like: str = "") -> str:
    return saved_like(f"---\n{yaml_text.write(dict(fields))}---\n{clean(body)}", like)
