"""The lines that a call of an editing tool adds and removes."""

import re
from collections import Counter

from hone.observe.spans import Edit, Lines
from hone.wire.canonical import Json

_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.*)\n?", re.MULTILINE)


def change(path: str, before: str | None, after: str, times: int = 1) -> Edit:
    """Compare two texts as sets of lines. `before` is None if the old text was not recorded."""
    if not before:
        return path, _lines(after.splitlines(keepends=True)), None if before is None else ()
    # A last line with no line break is the same line as one with it, if both texts end so.
    end = "" if before.endswith("\n") or after.endswith("\n") or not after else "\n"
    old, new = Counter((before + end).splitlines(keepends=True)), Counter((after + end).splitlines(keepends=True))
    return path, _lines([*(new - old).elements()]) * times, _lines([*(old - new).elements()]) * times


def diff(path: str, lines: list[str]) -> Edit:
    """Build an Edit from the lines of a unified diff."""
    added, removed = ([line[1:] + "\n" for line in lines if line.startswith(sign)] for sign in "+-")
    return path, _lines(added), _lines(removed)


def of_arguments(fields: dict[str, Json]) -> tuple[Edit, ...]:
    """Read edits from a tool's arguments. Malformed ones, which the tool would refuse, are skipped."""
    path, whole = str(fields.get("file_path") or fields.get("notebook_path")), fields.get("content")
    if isinstance(written := fields.get("new_source", whole), str):
        return (change(path, None, written),)
    listed = fields.get("edits")
    return tuple(
        change(path, each["old_string"], each["new_string"])
        for each in (listed if isinstance(listed, list) else [fields])
        if isinstance(each, dict)
        and isinstance(each.get("old_string"), str)
        and isinstance(each.get("new_string"), str)
    )


def of_patch(patch: str) -> tuple[Edit, ...]:
    parts = _PATCHED_FILE.split(patch)[1:]
    return tuple(
        (path, (), None) if action == "Delete" else diff(path, body.split("\n"))
        for action, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    )


def _lines(lines: list[str]) -> Lines:
    return tuple([(hash(line.strip()), len(line.encode())) for line in lines])
