"""Reads rows from task files as people save them. Every refusal names the line or row."""

import csv
import io
import itertools
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import IO, TypeVar

import yaml

from hone.api.errors import BadTask, Malformed, PastLimit, quote
from hone.api.tasks import Format
from hone.io import child
from hone.io.held import Held, head, pinned, size_of, whole
from hone.io.spill import Spill, View
from hone.io.text import BOM, decode, first_fault, streamed
from hone.tasks import json_text, langfuse, packed, yaml_text
from hone.tasks.columns import Row, fold, has_input, locate, missing_column, starts
from hone.tasks.packed import Room
from hone.wire import limits
from hone.wire.canonical import Json

_EXTENSIONS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
_DELIMITERS = ",;\t|"
_TITLE_LINES, _TITLE_CHARACTERS = 50, limits.MIB
_YAML_START = re.compile(r"(?>(?:[ \t]*(?:#[^\n]*)?\n)*)(?:---|- +[^\n,]+:\s|-\s*\n|\w+:[ \t]*\n\s*- )")
_YAML_TYPED = {yaml_text.TAG + name for name in ("bool", "int", "float")}
_JSON_LITERAL = re.compile(r"true|false|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
# A page or the footer follows, and never a letter, as it would in a table whose first column is PAR1.
_PARQUET = b"PAR1\x15"
_ARCHIVES = (_ZIP, _GZIP, _PARQUET, b"\xd0\xcf\x11\xe0")
_Place = TypeVar("_Place")


class NoInputColumn(BadTask):
    """A table's header lacks the first of the columns that were asked for."""

    def __init__(self, message: str) -> None:
        super().__init__(message, reason="BadTask")


def format_of(name: str) -> Format | None:
    return _EXTENSIONS.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def read_rows(
    held: Held,
    name: str,
    format_: Format | None,
    columns: Sequence[str],
    sheet: str | None = None,
    room: Room | None = None,
) -> Iterator[Row]:
    """Read a file's rows. `columns` are the names wanted, the input's first; they tell the header from a title.

    Files that are read with one `room` share its limit on their unpacked size.
    """
    room, held = room or Room(), pinned(held) if isinstance(held, Path) else held
    if head(held, len(_GZIP)) == _GZIP:
        held = packed.gunzipped(held, name, room)
    if head(held, len(_ZIP)) == _ZIP:
        return _workbook_rows(held, name, columns, sheet, room)
    if sheet:
        raise Malformed(f"{name} is not an xlsx workbook, so it has no sheet {quote(sheet)}. Remove sheet.")
    if head(held, len(_PARQUET)) == _PARQUET:
        values = json_text.Reader(name, streamed(packed.parquet_lines(held, name, room))).values()
        filled = ((number, cells) for number, cells in values if any(v not in (None, "") for v in cells.values()))
        return langfuse.items(_short(Row(f"{name} row {number}", cells)) for number, cells in filled)
    room.take(size_of(held), name)
    _check_text(held, name)
    start, reader = streamed(held).read(4096), json_text.Reader(name, streamed(held))
    if format_ in ("xlsx", "parquet"):
        raise Malformed(
            f"{name} is not in the format {format_}: it starts with {quote(start)}. Save or fetch it again."
        )
    if format_ in ("json", "jsonl") or (format_ is None and re.match(r'\[\s*[{\]]|\{\s*"', reader.start(200))):
        return langfuse.items(map(_short, _json_rows(reader.values(), name, columns)))
    if format_ == "yaml" or (format_ is None and _YAML_START.match(start)):
        if size_of(held) > limits.YAML_BYTES:
            raise PastLimit(f"{name} is past the limit of 64 MiB for YAML. Save it as JSON Lines, or in several files.")
        return _yaml_rows(decode(whole(held)), name, columns)
    return _table_rows(streamed(held), name, columns)


def _check_text(held: Held, name: str) -> None:
    if head(held, 8).startswith(_ARCHIVES):
        raise Malformed(f"{name} is a spreadsheet or an archive, not text. Save it as CSV (UTF-8).")
    if fault := first_fault(held):
        raise Malformed(f"{name} line {fault[0]} is not valid {fault[1].upper()}. Save the file as UTF-8.")


def text_of(data: bytes, name: str) -> str:
    """Decode a file that must be text, or refuse it by its name and line."""
    _check_text(data, name)
    return decode(data)


def _lines(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise json_text.too_long(f"{name} line {number}")
        yield line.removeprefix(BOM)


def _table_rows(text: IO[str], name: str, columns: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TASK_BYTES))
    lines, top = _lines(text, name), list[str]()
    while (
        len(top) < _TITLE_LINES and sum(map(len, top)) < _TITLE_CHARACTERS and (line := next(lines, None)) is not None
    ):
        top.append(line)
    readings = {
        (index, delimiter): next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        for index, line in enumerate(top)
        for delimiter in _DELIMITERS
        if line.strip() and (not index or len(line) < _TITLE_CHARACTERS)
    }
    (index, delimiter), header = _find_header(readings, name, columns)
    if len(header) > limits.ROW_VALUES:
        raise json_text.too_long(f"{name} line {index + 1}")
    spaced = delimiter + " " in top[index]
    where, size = "", 0

    def measured(line: str) -> str:
        nonlocal size
        if (size := size + len(line)) > limits.ROW_CHARACTERS:
            raise json_text.too_long(where, 'If a quote is unbalanced, quote the cell, and double each " in it.')
        return line

    rest = map(measured, itertools.chain(top[index + 1 :], lines))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=spaced, strict=True)

    def records() -> Iterator[tuple[str, list[str]]]:
        nonlocal where, size
        while True:
            where, size = f"{name} line {index + reader.line_num + 2}", 0
            try:
                cells = next(reader, None)
            except csv.Error as error:
                raise Malformed(
                    f'{where}: a quote is unbalanced ({error}). Quote the cell, and double each " in it.'
                ) from None
            if cells is None:
                return
            if any(cell.strip() for cell in cells[len(header) :]):
                raise Malformed(
                    f"{where} has {len(cells)} cells, but the header has {len(header)}. "
                    f"Quote cells that hold {quote(delimiter)}."
                )
            yield where, cells

    yield from _under(header, records())


def _workbook_rows(held: Held, name: str, columns: Sequence[str], chosen: str | None, room: Room) -> Iterator[Row]:
    from hone.tasks import workbook

    if workbook.is_small(held):
        return _sheet_rows(io.BytesIO(whole(held)), name, columns, chosen, room)
    rows = Spill()
    try:
        for row, left in child.read(_pickled_sheet_rows, held, name, columns, chosen, room):
            rows.append(row)
            room.left = left
    except (MemoryError, ValueError):
        raise PastLimit(f"{name} takes more than the limit of 512 MiB to read. Save the tasks as CSV.") from None
    return iter(View(rows, pickle.loads))


def _pickled_sheet_rows(
    file: IO[bytes], name: str, columns: Sequence[str], chosen: str | None, room: Room
) -> Iterator[tuple[bytes, int]]:
    """Yield each row with the room that is left after it."""
    for where, cells in _sheet_rows(file, name, columns, chosen, room):
        if len(row := pickle.dumps(Row(where, cells))) > limits.ROW_CHARACTERS:
            raise json_text.too_long(where)
        yield row, room.left


def _sheet_rows(file: IO[bytes], name: str, columns: Sequence[str], chosen: str | None, room: Room) -> Iterator[Row]:
    from hone.tasks import workbook

    tables, refusals = {}, []
    for title, rows in workbook.sheets(file, name, chosen, room).items():
        top = list(itertools.islice(rows, _TITLE_LINES))
        try:
            number, header = _find_header(dict(top), f"{name} sheet {quote(title)}", columns)
        except BadTask as refusal:
            refusals += [refusal] if top else []
        else:
            tables[title] = header, itertools.chain([row for row in top if row[0] > number], rows)
    if not tables:
        raise refusals[0] if refusals else BadTask(f"{name} is empty. It needs a header and one task a row.")
    if len(tables) > 1:
        raise BadTask(
            f"{name} has tasks in several sheets: {', '.join(map(quote, tables))}. "
            "Name one in the source's sheet, and add a source for each other that you want."
        )
    ((title, (header, rows)),) = tables.items()
    used = [place for place, cell in enumerate(header) if any(locate(column, [cell]) for column in columns)]

    def records() -> Iterator[tuple[str, list[str]]]:
        for number, cells in rows:
            where = f"{name} sheet {quote(title)} row {number}"
            workbook.require_values(where, (cells[place] for place in used if place < len(cells)))
            yield where, cells

    yield from _under(header, records())


def _under(header: list[str], records: Iterable[tuple[str, list[str]]]) -> Iterator[Row]:
    """Name the cells of a table's rows, leaving out blank rows and any repeat of the header."""
    rows = (
        Row(where, {k: v for k, v in itertools.zip_longest(header, cells[: len(header)], fillvalue="") if k})
        for where, cells in records
        if any(cell.strip() for cell in cells[: len(header)]) and [cell.strip() for cell in cells] != header
    )
    return langfuse.items(rows, from_table=True) if langfuse.status_column(tuple(header)) else rows


def _find_header(readings: Mapping[_Place, list[str]], name: str, columns: Sequence[str]) -> tuple[_Place, list[str]]:
    """Choose, of the ways to read a table's first rows, the one that has the most of the wanted columns."""
    if not readings:
        raise BadTask(f"{name} is empty. It needs a header and one task a row.")
    wanted = {fold(start) for column in columns for start, _ in starts(column)}
    hits = {place: len(wanted & set(map(fold, cells))) for place, cells in readings.items()}
    best = max(hits, key=hits.__getitem__)
    if not hits[best]:
        best = next((place for place, cells in readings.items() if sum(bool(c.strip()) for c in cells) > 1), best)
    header = [cell.strip() for cell in readings[best]]
    if not has_input(columns, header):
        raise NoInputColumn(missing_column(name, "input", columns[0], [cell for cell in header if cell]))
    names = [fold(cell) for cell in header]
    for column in columns:
        if (path := locate(column, header)) and names.count(fold(path.column)) > 1:
            raise Malformed(f"{name} has two columns named {quote(path.column)}. Rename one.")
    return best, header


def _short(row: Row) -> Row:
    if isinstance(row.cells, dict) and View in map(type, row.cells.values()):
        raise json_text.too_long(row.where)
    return row


def _json_rows(values: Iterator[tuple[int, Json]], name: str, columns: Sequence[str]) -> Iterator[Row]:
    first = list(itertools.islice(values, 2))
    for line, value in itertools.chain(first, values):
        value = langfuse.without_pages(value)
        if len(first) == 1 and isinstance(value, dict) and not has_input(columns, value):
            tables = [
                each for each in value.values() if each and isinstance(each, list | View) and isinstance(each[0], dict)
            ]
            value = tables[0] if len(tables) == 1 else value
        if isinstance(value, list | View | Iterator):
            above = name if len(first) == 1 else f"{name} line {line}"
            yield from (Row(f"{above} row {number}", cells) for number, cells in enumerate(value, 1))
        else:
            yield Row(f"{name} line {line}", value)


def _yaml_rows(text: str, name: str, columns: Sequence[str]) -> Iterator[Row]:
    builder = CellBuilder()
    with yaml_text.refusing(name, text):
        for part, is_row in yaml_text.parts(text):
            for node in [part] if is_row else _yaml_table(part, columns):
                where = f"{name} line {node.start_mark.line + 1}"
                if yaml_text.expanded_size(node, {}) > 4 * limits.VALUE_BYTES:
                    raise PastLimit(f"{where} is too large: an input or an expected value may have 1 MiB.")
                if not isinstance(node, yaml.MappingNode):
                    yield Row(where, builder.cell(node))
                    continue
                builder.flatten_mapping(node)
                yield Row(where, {key.value: builder.cell(value) for key, value in node.value})


def _yaml_table(document: yaml.Node, columns: Sequence[str]) -> list[yaml.Node]:
    if isinstance(document, yaml.MappingNode) and not has_input(columns, [str(k.value) for k, _ in document.value]):
        tables = [value for _, value in document.value if isinstance(value, yaml.SequenceNode)]
        if len(tables) == 1 and all(isinstance(row, yaml.MappingNode) for row in tables[0].value):
            document = tables[0]
    return list(document.value) if isinstance(document, yaml.SequenceNode) else [document]


class CellBuilder(yaml_text.Builder):
    """Builds cells as they were typed, as in a CSV file: YAML would read `no` as false and `007` as 7."""

    def cell(self, node: yaml.Node) -> Json:
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag == f"{yaml_text.TAG}null" else node.value
        return self.construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Json:
        # Inside a list or a mapping, only what JSON spells the same way is a number or a truth value.
        if node.tag in _YAML_TYPED and not _JSON_LITERAL.fullmatch(str(node.value)):
            return self.construct_scalar(node)  # type: ignore[arg-type]
        return super().construct_object(node, deep)
