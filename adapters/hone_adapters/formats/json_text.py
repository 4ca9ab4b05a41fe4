"""Reads and writes JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from hone.api.errors import quote
from hone.api.masking import masked
from hone_adapters.formats.nodes import Node, Place, Unreadable
from hone_adapters.formats.text import clean, numbered, saved_like

_TOKEN = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"|[\[\]{}\n]|[^\s,:\[\]{}"]+')


def parse(text: str) -> Any:
    text = clean(text)
    try:
        # Python alone reads NaN and Infinity; int refuses them.
        return json.loads(text, parse_constant=int)
    except json.JSONDecodeError as error:
        remedy = f"Mend it at column {error.colno}; JSON has no comments or trailing commas."
        raise Unreadable(error.lineno, f"It is not valid JSON: {error.msg.removesuffix(' at')}.", remedy) from None
    except ValueError:
        odd = (each for each in _TOKEN.finditer(text) if re.match(r"NaN|-?Infinity|-?\d{4000}", each[0]))
        line = text.count("\n", 0, next((each.start() for each in odd), 0)) + 1
        raise Unreadable(line, "It is not valid JSON: a number cannot be read.", "Put it in quotes.") from None
    except RecursionError:
        raise Unreadable(1, "It is nested too deeply.", "Flatten it.") from None


def read(text: str) -> Node:
    return Node(parse(text), _places(clean(text)))


def read_lines(text: str) -> Iterator[Node | Unreadable]:
    """Parse each line that is not blank. A broken one yields an Unreadable, and does not hide those after it."""
    for number, line in numbered(text):
        if line.strip():
            try:
                yield Node(parse(line), Place(number))
            except Unreadable:
                cause = f"{quote(masked(line), 40)} is not valid JSON."
                yield Unreadable(number, cause, "Write one JSON object a line.")


def write(value: object, like: str = "") -> str:
    """Write JSON with the indentation and line ends of the text that it replaces."""
    indent = re.search(r"\n([ \t]+)\S", like)
    return saved_like(json.dumps(value, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n", like)


def write_lines(values: Iterable[object], like: str = "") -> str:
    return saved_like("".join(one_line(value) + "\n" for value in values), like)


def one_line(value: object) -> str:
    # Some readers split lines at these two, even inside a string.
    return json.dumps(value, ensure_ascii=False).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _places(valid: str) -> Place:
    top, line = Place(), 1
    opened = [(top, "[")]
    named: Place | None = None
    for token in _TOKEN.findall(valid):
        parent, bracket = opened[-1]
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            opened.pop()
        elif bracket == "{" and named is None:
            name = json.loads(token)
            named = parent.members[name] = Place(line, repeated=name in parent.members)
        else:
            place = named or parent.members.setdefault(len(parent.members), Place(line))
            named = None
            if token in ("[", "{"):
                opened.append((place, token))
    return top.members[0]
