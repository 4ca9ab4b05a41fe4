"""Reads and writes a structured file, in the notation that its key's ending names."""

import re
import tomllib

from hone_adapters.formats import json_text, yaml_text
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.formats.text import clean, saved_like

JSON, JSON_LINES, YAML, TOML = (".json",), (".jsonl", ".ndjson"), (".yaml", ".yml"), (".toml",)
WRITABLE = JSON + JSON_LINES + YAML
STRUCTURED = WRITABLE + TOML
# tomllib takes quadratic time in the parts of one key.
_LONG_KEY = re.compile(r"""(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"[^"\n]{0,200}+"|'[^'\n]{0,200}+')[ \t]*+\.){64}""", re.M)


def ends(key: str, endings: tuple[str, ...]) -> bool:
    return key.lower().endswith(endings)


def read(key: str, text: str) -> Node:
    """Parse a file, by default as JSON. A blank one holds None, JSON Lines is a list, and TOML has no line numbers."""
    if not clean(text).strip():
        return Node()
    if ends(key, YAML):
        return yaml_text.read(text)
    if ends(key, TOML):
        return Node(_toml(clean(text)))
    if not ends(key, JSON_LINES):
        return json_text.read(text)
    rows = Node([])
    for row in json_text.read_lines(text):
        if isinstance(row, Unreadable):
            raise row
        rows.place.members[len(rows.value)] = row.place
        rows.value.append(row.value)
    return rows


def read_or_empty(key: str, text: str) -> Node:
    try:
        return read(key, text)
    except Unreadable:
        return Node()


def write(key: str, value: object, like: str = "") -> str:
    """Serialise a value as a whole new file. To change one that exists, use `in_place`."""
    if ends(key, TOML):
        raise ValueError(f"{key} is TOML, which Hone reads but does not write.")
    if ends(key, JSON_LINES) and isinstance(value, list):
        return json_text.write_lines(value, like)
    return saved_like(yaml_text.write(value), like) if ends(key, YAML) else json_text.write(value, like)


def _toml(text: str) -> object:
    if long := _LONG_KEY.search(text):
        raise Unreadable(text.count("\n", 0, long.start()) + 1, "It is nested too deeply.", "Flatten it.")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        problem, _, where = str(error).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", where)) else text.rstrip().count("\n") + 1
        raise Unreadable(line, f"It is not valid TOML: {problem[:200]}.", "Mend that line.") from None
    except RecursionError:
        raise Unreadable(1, "It is nested too deeply.", "Flatten it.") from None
