"""Reads rows from task files as people save them. Every refusal names the line or row."""

import csv
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import yaml

from hone.api.errors import BadTask, Malformed, PastLimit, found, quote
from hone.api.tasks import Format
from hone.io.text import BOM, decode
from hone.tasks import yaml_text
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
}
_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
# Files joined with cat keep their byte order marks.
_SPACE = re.compile(rf"[\s{BOM}]*")
_YAML_START = re.compile(r"(?>(?:[ \t]*(?:#[^\n]*)?\n)*)(?:---|- +[^\n,]+:\s|-\s*\n|\w+:[ \t]*\n\s*- )")
_YAML_TYPED = {yaml_text.TAG + name for name in ("bool", "int", "float")}
_JSON_LITERAL = re.compile(r"true|false|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1")


class Row(NamedTuple):
    where: str
    cells: Json


class NoInputColumn(BadTask):
    """A table's header lacks the first of the columns that were asked for."""

    def __init__(self, message: str) -> None:
        super().__init__(message, reason="BadTask")


@lru_cache(maxsize=256)
def fold(column: str) -> str:
    return " ".join(column.replace("_", " ").split()).casefold()


def format_of(name: str) -> Format | None:
    return _EXTENSIONS.get(PurePath(name).suffix.lower())


def read_rows(data: bytes, name: str, format_: Format | None, columns: Sequence[str]) -> Iterator[Row]:
    """Read a file's rows. `columns` are the names wanted, the input's first; they tell the header from a title."""
    text = text_of(data, name)
    start = _after_space(text, 0)
    if format_ in ("json", "jsonl") or (format_ is None and re.match(r'\[\s*[{\]]|\{\s*"', text[start : start + 200])):
        return _json_rows(text, name, columns[0])
    if format_ == "yaml" or (format_ is None and _YAML_START.match(text[:4096])):
        return _yaml_rows(text, name, columns[0])
    return _table_rows(text, name, columns)


def text_of(data: bytes, name: str) -> str:
    """Decode a file that must be text, or refuse it by its name and line."""
    if data.startswith(_ARCHIVES):
        raise Malformed(f"{name} is a spreadsheet or an archive, not text. Save it as CSV (UTF-8).")
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Malformed(f"{name} line {line} is not valid {error.encoding.upper()}. Save the file as UTF-8.") from None


def _table_rows(text: str, name: str, columns: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TASK_BYTES))
    lines = (match[0].removeprefix(BOM) for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    top = list(itertools.islice(lines, _TITLE_LINES))
    index, delimiter, header = _find_header(top, name, columns)
    spaced = delimiter + " " in top[index]
    reader = csv.reader(
        itertools.chain(top[index + 1 :], lines), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    while True:
        where = f"{name} line {index + reader.line_num + 2}"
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
        if any(cell.strip() for cell in cells) and [cell.strip() for cell in cells] != header:
            yield Row(where, {k: v for k, v in itertools.zip_longest(header, cells[: len(header)], fillvalue="") if k})


def _find_header(top: list[str], name: str, columns: Sequence[str]) -> tuple[int, str, list[str]]:
    wanted = {fold(column) for column in columns}
    readings = [
        (
            index,
            delimiter,
            [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))],
        )
        for index, line in enumerate(top)
        for delimiter in _DELIMITERS
        if line.strip()
    ]
    if not readings:
        raise BadTask(f"{name} is empty. It needs a header and one task a row.")
    best = max(readings, key=lambda reading: len(wanted & set(map(fold, reading[2]))))
    if not wanted & set(map(fold, best[2])):
        best = next((reading for reading in readings if sum(map(bool, reading[2])) > 1), readings[0])
    names = [fold(cell) for cell in best[2]]
    if fold(columns[0]) not in names:
        raise NoInputColumn(missing_column(name, "input", columns[0], [cell for cell in best[2] if cell]))
    for column in columns:
        if names.count(fold(column)) > 1:
            raise Malformed(f"{name} has two columns named {quote(column)}. Rename one.")
    return best


def missing_column(where: str, role: str, column: str, present: Sequence[str]) -> str:
    return (
        f"{where} has no column {quote(column)}. {found(column, present)} Name the right one in tasks.columns.{role}."
    )


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def json_values(text: str, name: str) -> Iterator[tuple[int, Json]]:
    """Each JSON value of the text, with the line that it starts on."""
    start, line = 0, 1

    def once_each(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        if len(value := dict(pairs)) < len(pairs):
            ((twice, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise Malformed(f"{name}, in the value at line {line}: the key {quote(twice)} appears twice. Remove one.")
        return value

    decoder, position = json.JSONDecoder(object_pairs_hook=once_each), 0
    while (position := _after_space(text, position)) < len(text):
        start, line = position, line + text.count("\n", start, position)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            comma = text[start : error.pos].rstrip().endswith(",") and text[error.pos : error.pos + 1] in ("]", "}")
            cause = "a comma comes before a closing bracket" if comma else error.msg.removesuffix(" at")
            raise Malformed(f"{name} line {error.lineno} is not valid JSON (column {error.colno}): {cause}.") from None
        except (ValueError, RecursionError):
            raise Malformed(f"{name} line {line} is nested too deeply, or holds too long a number.") from None
        yield line, value


def _json_rows(text: str, name: str, input_column: str) -> Iterator[Row]:
    values = json_values(text, name)
    first = list(itertools.islice(values, 2))
    for line, value in itertools.chain(first, values):
        if len(first) == 1 and isinstance(value, dict) and fold(input_column) not in map(fold, value):
            tables = [each for each in value.values() if each and isinstance(each, list) and isinstance(each[0], dict)]
            value = tables[0] if len(tables) == 1 else value
        if isinstance(value, list):
            above = name if len(first) == 1 else f"{name} line {line}"
            yield from (Row(f"{above} row {number}", cells) for number, cells in enumerate(value, 1))
        else:
            yield Row(f"{name} line {line}", value)


def _yaml_rows(text: str, name: str, input_column: str) -> Iterator[Row]:
    sizes: dict[yaml.Node, int] = {}
    builder = _CellBuilder()
    with yaml_text.refusing(name, text):
        for document in yaml_text.documents(text):
            for node in _yaml_table(document, input_column):
                where = f"{name} line {node.start_mark.line + 1}"
                if yaml_text.expanded_size(node, sizes) > 4 * limits.VALUE_BYTES:
                    raise PastLimit(f"{where} is too large: an input or an expected value may have 1 MiB.")
                if not isinstance(node, yaml.MappingNode):
                    yield Row(where, builder.cell(node))
                    continue
                builder.flatten_mapping(node)
                yield Row(where, {key.value: builder.cell(value) for key, value in node.value})


def _yaml_table(document: yaml.Node, input_column: str) -> list[yaml.Node]:
    if isinstance(document, yaml.MappingNode) and all(
        fold(str(k.value)) != fold(input_column) for k, _ in document.value
    ):
        tables = [value for _, value in document.value if isinstance(value, yaml.SequenceNode)]
        if len(tables) == 1 and all(isinstance(row, yaml.MappingNode) for row in tables[0].value):
            document = tables[0]
    return list(document.value) if isinstance(document, yaml.SequenceNode) else [document]


class _CellBuilder(yaml_text.Builder):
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
