"""Changes values of a structured file. The rest of it stays byte for byte: comments, spellings and line ends."""

from collections.abc import Mapping, Sequence

from hone_adapters.formats import documents, edits, json_edits, yaml_edits
from hone_adapters.formats.edits import DROP, Changes, Step
from hone_adapters.formats.text import clean

EDITABLE = documents.JSON + documents.YAML


def put(key: str, text: str, path: Sequence[Step], value: object) -> str:
    """Return the text with a value set at the path. Missing objects are created; an index past the end appends."""
    return edit(key, text, {tuple(path): value})


def drop(key: str, text: str, path: Sequence[Step]) -> str:
    return edit(key, text, {tuple(path): DROP})


def relisted(key: str, text: str, changed: Mapping[int, object], added: Sequence[object]) -> str:
    """Edit a file that is one list: change or drop the members at these positions, and append more."""
    more = enumerate(added, len(documents.read(key, text).elements()))
    return edit(key, text, {(index,): value for index, value in [*changed.items(), *more]})


def edit(key: str, text: str, changes: Changes) -> str:
    """Apply several changes at once. Raises Unreadable if the text is broken, or if they would change more."""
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
