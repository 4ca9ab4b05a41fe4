"""What is particular to the items of a Langfuse dataset, as its batch export, its API and its SDKs write them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from pydantic_core import from_json

from hone.api.errors import Malformed
from hone.io.spill import View
from hone.tasks.columns import Row, fold, parsed
from hone.wire.canonical import Json

_HOLD_JSON = ("input", "expectedoutput", "metadata")
_QUOTED_STATUSES = ('"ACTIVE"', '"ARCHIVED"')
# The second is how Python prints the SDK's enum.
_ARCHIVED = ("ARCHIVED", "DATASETSTATUS.ARCHIVED")


def _joined(column: str) -> str:
    return fold(column).replace(" ", "")


@lru_cache(maxsize=16)
def status_column(columns: tuple[str, ...]) -> str | None:
    """The column of an item's status, if these are the columns of a dataset's items."""
    spelt = {_joined(column): column for column in columns}
    return spelt.get("status") if "datasetid" in spelt else None


def without_pages(value: Json) -> Json:
    """Iterate over the items of a page of the API, or of a list of pages. Any other value stays as it is."""
    pages = value if isinstance(value, list | View) else [value]
    return (item for page in pages for item in page["data"]) if all(map(_is_page, pages)) else value


def _is_page(value: Json) -> bool:
    if not isinstance(value, dict) or value.keys() != {"data", "meta"}:
        return False
    return isinstance(value["data"], list | View) and isinstance(value["meta"], dict) and "page" in value["meta"]


def items(rows: Iterable[Row], *, from_table: bool = False) -> Iterator[Row]:
    """Leave out archived items, as Langfuse's own experiments do. Rows of any other kind pass unchanged."""
    for row in rows:
        if isinstance(row.cells, dict) and (status := status_column(tuple(row.cells))):
            row = _decoded(row, status) if from_table else row
            if str(row.cells[status]).strip().upper() in _ARCHIVED:
                continue
        yield row


def _decoded(row: Row, status: str) -> Row:
    """Read the JSON in a table's cells. Exports from before March 2026 have every cell as JSON, texts too."""
    where, cells = row
    if cells[status] not in _QUOTED_STATUSES:
        return Row(where, {name: parsed(cell) if _joined(name) in _HOLD_JSON else cell for name, cell in cells.items()})
    try:
        return Row(where, {name: from_json(cell or '""') for name, cell in cells.items()})
    except ValueError:
        raise Malformed(f"{where} has a cell that is not JSON, as Langfuse wrote them. Export it again.") from None
