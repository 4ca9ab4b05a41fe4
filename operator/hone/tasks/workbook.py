"""Reads the sheets of an xlsx workbook as text, as a spreadsheet would save them in CSV.

openpyxl streams a sheet. Readers that are faster hold its whole rectangle, which one far cell makes too large to have.
"""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from hone.api.errors import BadInput, BadTask, Malformed, PastLimit, found, quote
from hone.io import zips
from hone.io.held import Held, size_of, whole
from hone.tasks.packed import Room
from hone.wire import limits

Sheet = Iterator[tuple[int, list[str]]]
"""The rows that are not blank, each with its number."""

_SMALL = 2 * limits.MIB
_MOST_ROWS = 2**20
_MOST_CELLS = 50_000_000
_FIXED = re.compile(r"(?P<grouped>#,##)?(?P<digits>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")
_NEVER_COMPUTED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class _NoValue(str):
    """A cell that has no value to use, as the reason why. That matters only in a column that is used."""


def is_small(held: Held) -> bool:
    """Whether a workbook is too small to take much memory, whatever it holds."""
    with suppress(*zips.DAMAGE, OSError):
        if size_of(held) <= _SMALL:
            return sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(whole(held))).infolist()) <= _SMALL
    return False


def sheets(file: IO[bytes], name: str, chosen: str | None, room: Room) -> dict[str, Sheet]:
    """Open the chosen sheet, or else every sheet that is not hidden."""
    # It warns of each feature that it would lose if it saved the workbook.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _refusing(name):
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, name)
            # A program that writes formulas gives them no result, or 0, and leaves the rest to a spreadsheet.
            computed = not _NEVER_COMPUTED.search(archive.read("xl/workbook.xml"))
        values, formulas = (
            openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)
            for results in (True, False)
        )
    every = {sheet.title: sheet for sheet in values.worksheets}
    if chosen and chosen not in every:
        raise BadTask(f"{name} has no sheet {quote(chosen)}. {found(chosen, every)}")
    titles = [chosen] if chosen else [title for title, sheet in every.items() if sheet.sheet_state == "visible"]
    return {title: _rows(every[title], formulas[title], name, room, computed=computed) for title in titles}


def require_values(where: str, cells: Iterable[str]) -> None:
    for cell in cells:
        if isinstance(cell, _NoValue):
            raise BadTask(f"{where}: {cell}")


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (BadInput, MemoryError):
        raise
    except Exception:  # openpyxl lets through whatever a damaged part makes its code raise.
        raise Malformed(
            f"{name} is a zip, but no xlsx workbook, or a damaged one. Unpack it, or save it again as xlsx or CSV."
        ) from None


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    # zipfile reads no more than the stated size, but bounds the memory of no other method than these.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in archive.infolist()):
        raise zipfile.BadZipFile
    if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
        raise PastLimit(f"{name} unpacks to more than the limit of 256 MiB for a workbook. Save the tasks as CSV.")


def _rows(values: Any, formulas: Any, name: str, room: Room, *, computed: bool) -> Sheet:
    # Some writers state too small a size, and rows beyond it would be lost.
    values.reset_dimensions()
    formulas.reset_dimensions()
    cells_read = 0
    with _refusing(name):
        for number, (results, typed) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
            cells_read += len(results)
            if number > _MOST_ROWS or cells_read > _MOST_CELLS:
                raise PastLimit(f"{name} is past the limit of 50 million cells, empty ones included. Save it as CSV.")
            cells = [_cell(*pair, computed=computed) for pair in zip(results, typed, strict=True)]
            # Any number of cells can share one long text.
            room.take(sum(map(len, cells)), name)
            if any(map(str.strip, cells)):
                yield number, cells


def _cell(result: Any, typed: Any, *, computed: bool) -> str:
    if typed.data_type == "f" and (not computed or (result.value is None and result.data_type == "n")):
        return _NoValue(f"the formula in {typed.coordinate} has no saved result. Open it in a spreadsheet and save it.")
    if result.data_type == "e":
        return _NoValue(f"cell {result.coordinate} holds the error {quote(result.value)}. Mend it.")
    match result.value:
        case None:
            return ""
        case str(text):
            return re.sub(r"\r\n?", "\n", unescape(text)) if "\r" in text or "_x" in text else text
        case bool(truth):
            return str(truth).upper()
        case int(number) | float(number):
            return _number(number, result.number_format)
        case datetime.datetime() as moment if moment.time() == datetime.time():
            return moment.date().isoformat()
        case datetime.time(second=0) as time if "s" not in result.number_format:
            return time.isoformat("minutes")
        case other:
            return str(other)


def _number(value: float, form: str) -> str:
    """Write a number as its cell shows it, if the format is a plain one such as 0.00, 000 or 0%."""
    # A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not (fixed := _FIXED.fullmatch(form)):
        return f"{number:f}"
    places = len(fixed["decimals"] or "")
    width = len(fixed["digits"]) + (places and places + 1) + (number < 0)
    with localcontext(rounding=ROUND_HALF_UP):
        return format(
            number, f"0{width + len(fixed['percent'])}{',' * bool(fixed['grouped'])}.{places}{fixed['percent'] or 'f'}"
        )
