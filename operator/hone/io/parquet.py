"""Turns a Parquet file into JSON Lines. Run it through `hone.io.child`, since its memory has no bound of its own."""

import io
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from arro3.core import RecordBatch

_ROWS_AT_ONCE = 64


def _with_text(batch: "RecordBatch") -> "RecordBatch":
    """Read bytes as text, since some writers store text so and JSON would have it in hexadecimal."""
    from arro3.core import DataType

    for number, (name, column) in enumerate(zip(batch.column_names, batch.columns, strict=True)):
        if DataType.is_binary(column.type) or DataType.is_large_binary(column.type):
            batch = batch.set_column(number, name, column.cast(DataType.large_string()))
    return batch


def json_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Yield one JSON object for each row, a few lines at a time."""
    from arro3.io import read_parquet, write_ndjson

    for batch in read_parquet(file, batch_size=_ROWS_AT_ONCE):
        write_ndjson(_with_text(batch), lines := io.BytesIO(), explicit_nulls=True)
        yield lines.getvalue()
