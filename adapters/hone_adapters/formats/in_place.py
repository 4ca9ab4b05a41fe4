"""Changes values of a structured file. The rest of it stays byte for byte: comments, spellings and line ends."""

from collections.abc import Mapping, Sequence

from hone_adapters.formats import documents, edits, json_edits, yaml_edits
from hone_adapters.formats.edits import DROP, Changes, Step
from hone_adapters.formats.text import clean

EDITABLE = documents.JSON + documents.YAML


def put(key: str, text: str, path: Sequence[Step], value: object) -> str:
    """Objects on the way are made. An index past the end of a list appends."""
    return edit(key, text, {tuple(path): value})


def drop(key: str, text: str, path: Sequence[Step]) -> str:
    return edit(key, text, {tuple(path): DROP})


def relisted(key: str, text: str, changed: Mapping[int, object], added: Sequence[object]) -> str:
    """For a file that is one list: with the members at these positions changed or dropped, and more at its end."""
    more = enumerate(added, len(documents.read(key, text).elements()))
    return edit(key, text, {(index,): value for index, value in [*changed.items(), *more]})


def edit(key: str, text: str, changes: Changes) -> str:
    """Several changes at once. Raises Unreadable if the text is broken, or cannot take them without another change."""
    held = documents.read(key, text).value
    changes = dict(each for path, value in changes.items() for each in edits.narrowed(held, path, value))
    if not changes:
        return text
    if documents.ends(key, documents.YAML):
        return yaml_edits.edited(text, held, changes)
    if documents.ends(key, documents.JSON_LINES):
        return json_edits.edited_lines(text, changes)
    # An empty file has no layout to keep, and TOML is refused here.
    if clean(text).strip() in ("", "[]", "{}") or documents.ends(key, documents.TOML):
        return documents.write(key, edits.applied(held, changes), text)
    return json_edits.edited(text, changes)
