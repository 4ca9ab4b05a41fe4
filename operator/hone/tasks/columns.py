"""Finds a column in a row by its name, which may reach into a nested value, as vars.question does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import from_json

from hone.api.errors import found, quote
from hone.wire.canonical import Json

ABSENT = object()
"""What a row gives for a nested column that it lacks. None is a value that is there, and empty."""
SCRIPTS = ("turns", "user")
"""The columns of a conversation, either of which can take the place of the input."""


class Row(NamedTuple):
    where: str
    cells: Json


class Path(NamedTuple):
    column: str
    """The row's own column, as the row spells it."""
    rest: str
    """The name to look for inside that column's value, if any."""

    def read(self, cells: Mapping[str, Json]) -> Json:
        if not self.rest:
            return cells[self.column]
        members = _members(cells[self.column])
        inner = locate(self.rest, members)
        return inner.read(members) if inner else ABSENT


@lru_cache(maxsize=256)
def fold(column: str) -> str:
    return " ".join(column.replace("_", " ").split()).casefold()


def starts(name: str) -> Iterator[Path]:
    """Each way to cut a name at a dot, the longest start first. So a column whose own name has dots wins."""
    parts = name.split(".")
    return (Path(".".join(parts[:cut]), ".".join(parts[cut:])) for cut in range(len(parts), 0, -1))


def locate(name: str, present: Collection[str]) -> Path | None:
    """Say which of the present columns is, or may hold, the one of this name."""
    for start, rest in starts(name):
        if start in present:
            return Path(start, rest)
        if alike := [column for column in present if fold(column) == fold(start)]:
            return Path(alike[-1], rest)
    return None


def has_input(wanted: Sequence[str], present: Collection[str]) -> bool:
    """Whether the columns include the first that is wanted, or a wanted one that can take its place."""
    return any(locate(name, present) for name in wanted if name == wanted[0] or name in SCRIPTS)


def names_in(cells: Mapping[str, Json], name: str) -> list[str]:
    """List a row's columns for someone who asked for `name`: those nearest to it, if it reaches into a value."""
    path = locate(name, cells)
    if path and path.rest and (members := _members(cells[path.column])):
        return [f"{path.column}.{inner}" for inner in names_in(members, path.rest)]
    nested = [f"{column}.{inner}" for column, value in cells.items() if isinstance(value, dict) for inner in value]
    return [*cells, *nested]


def missing_column(where: str, role: str, column: str, present: Sequence[str]) -> str:
    way_out = f"Name the right one in tasks.columns.{role}."
    if role == "input" and locate("user", present):
        way_out += ' If "user" has instructions for a simulated user, add user to the roles of an entry in models.'
    return f"{where} has no column {quote(column)}. {found(column, present)} {way_out}"


def parsed(cell: Json) -> Json:
    """The JSON object or list that a table's cell spells, or else the cell as it is."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("{", "[")):
        return cell
    try:
        return from_json(cell, allow_inf_nan=False)
    except (ValueError, TypeError):
        return cell


def _members(value: Json) -> Mapping[str, Json]:
    value = parsed(value)
    if isinstance(value, list):
        return {str(number): member for number, member in enumerate(value)}
    return value if isinstance(value, dict) else {}
