"""Entries of memory: JSON Lines, or a list in JSON or YAML. Each is an object whose fields are the agent's choice."""

from hone_adapters.formats import documents, json_text
from hone_adapters.formats.nodes import Node, Unreadable


def read(key: str, text: str) -> list[Node | Unreadable]:
    """Read the entries, or none from a file that is not a list. To write entries back, use `in_place`."""
    if documents.ends(key, documents.JSON_LINES):
        return list(json_text.read_lines(text))
    try:
        return [*documents.read(key, text).elements()] if documents.ends(key, documents.STRUCTURED) else []
    except Unreadable as error:
        return [error]
