"""Lists promptfoo's test cases, from the configuration and from the files that it names."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from hone.api.errors import Malformed, quote
from hone.app.files.promptfoo.source import DATA, Source, Unconvertible, listed
from hone.tasks import assertion_syntax
from hone.tasks.packed import Room
from hone.wire import limits
from hone.wire.canonical import Json

_THRESHOLD = re.compile(r"__config:__expected(\d*):threshold")


def cases(source: Source) -> Iterator[tuple[str, Json]]:
    """Each test, with where it stands."""
    for number, entry in enumerate(listed(source.config.get("tests"))):
        where = f"tests[{number}]"
        reference = entry.get("path") if isinstance(entry, dict) else entry
        if not isinstance(reference, str):
            yield where, entry
            continue
        with source.leaving_out(where):
            name, _, sheet = reference.partition("#")
            for path in source.files(name):
                yield from _in_file(source, path, sheet)


def _in_file(source: Source, path: Path, sheet: str) -> Iterator[tuple[str, Json]]:
    if path.suffix in DATA:
        yield from ((f"{path.name}[{number}]", case) for number, case in enumerate(listed(source.data(path))))
        return
    rows = _table(source, path, sheet)
    _, header = next(rows, (0, []))
    for number, cells in rows:
        where = f"{path.name} row {number}"
        if any(cells[len(header) :]):
            raise Malformed(f"{where} has more cells than the header. Quote cells that hold a comma.")
        padded = cells + [""] * len(header)
        with source.leaving_out(where):
            yield where, _case([(name.strip(), cell) for name, cell in zip(header, padded, strict=False)])


def _table(source: Source, path: Path, sheet: str) -> Iterator[tuple[int, list[str]]]:
    if path.suffix == ".xlsx":
        from hone.tasks import workbook

        named = None if sheet.isdecimal() else sheet or None
        sheets = list(workbook.sheets(io.BytesIO(source.content(path)), str(path), named, Room()).values())
        if not 0 < (place := int(sheet) if sheet.isdecimal() else 1) <= len(sheets):
            raise Malformed(f"{path} has no sheet {place}. Name another.")
        for number, cells in sheets[place - 1]:
            workbook.require_values(f"{path} row {number}", cells)
            yield number, cells
    elif path.suffix == ".csv":
        csv.field_size_limit(limits.TASK_BYTES)
        text = source.text(path)
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
        try:
            yield from ((number, cells) for number, cells in enumerate(reader, 1) if any(map(str.strip, cells)))
        except csv.Error:
            raise Malformed(f'{path} line {reader.line_num}: a quote is unbalanced. Double each " in a cell.') from None
    else:
        raise Unconvertible(f"{quote(path.name)} is not a CSV, xlsx, YAML, JSON or JSON Lines file")


def _case(cells: list[tuple[str, str]]) -> dict[str, Json]:
    filled = [(name, cell) for name, cell in cells if cell.strip()]
    asserted = [assertion_syntax.parse(cell) for name, cell in filled if name.startswith("__expected")]
    variables = {name: cell for name, cell in cells if name and not name.startswith("__")}
    case: dict[str, Json] = {"vars": variables, "assert": asserted, "metadata": {}}
    for name, cell in filled:
        if name.startswith("__metadata:"):
            key = name.removeprefix("__metadata:")
            case["metadata"][key.removesuffix("[]")] = cell.split(",") if key.endswith("[]") else cell
        elif own := _THRESHOLD.fullmatch(name):
            for assertion in asserted[int(own[1] or 1) - 1 :][:1]:
                assertion["threshold"] = _number(cell)
        elif name == "__metric":
            for assertion in asserted:
                assertion["metric"] = cell.strip()
        elif name.startswith("__") and not name.startswith(("__expected", "__metric")):
            case[name[2:]] = _number(cell) if name == "__threshold" else cell
    return case


def _number(cell: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", cell.strip()):
        raise Unconvertible(f"its threshold {quote(cell)} is not a number")
    return float(cell)
