"""Gives each row to the format that recognises it, and keeps a receipt for what cannot be used."""

import contextlib
import io
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import orjson

from hone.api.masking import masked
from hone.api.names import Object
from hone.io.text import encodable
from hone.observe import unrecognised
from hone.observe.compression import pieces
from hone.observe.formats import Formats, Repeating, TraceFormat
from hone.observe.intake import Intake
from hone.observe.read_log import Ledger, shown
from hone.observe.rows import Unreadable, rows
from hone.observe.span_buffer import Pool
from hone.observe.spans import Place, Span
from hone.observe.unpack import members

_ROWS_TO_RECOGNISE = 1000
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Reading:
    def __init__(self, formats: Formats, pool: Pool) -> None:
        self.intake, self.ledger = Intake(pool), Ledger()
        self._formats = {name: formats[name](self.intake) for name in sorted(formats)}
        self._pool = pool
        self.files = 0
        self.skipped: list[str] = []
        self._contents: set[tuple[int, int]] = set()
        self._damaged: set[tuple[tuple[int, int], str]] = set()

    def read(self, name: str, source: IO[bytes], meter: Callable[[bytes], bytes] = bytes) -> None:
        """Read a file, compressed or not, or an archive of files."""
        damage: dict[str, str] = {}
        ends: dict[str, tuple[int, tuple[int, int]]] = {}
        content = (0, 0)
        for member in members(name, source, damage.setdefault, meter, self._link):
            self.intake.open(_shown_name(member.name))
            head = member.stream.peek()
            is_trace, content = self._read_file(member.stream), member.content()
            ends[member.name] = self.intake.line, content
            if not is_trace:
                self._skip(member.name, head, member.stream)
            elif content in self._contents and content != (0, 0):
                # Its spans have joined their twins. Its rows and receipts must not be added to theirs.
                self.ledger.left_out["files that repeat another"] += 1
            else:
                self._contents.add(content)
                self.files += 1
                self.ledger.take(self.intake.page)
        for damaged, reason in damage.items():
            line, rescued = ends.get(damaged, (0, content))
            if (rescued, reason) not in self._damaged or rescued == (0, 0):
                self._damaged.add((rescued, reason))
                self.ledger.unreadable(Place(_shown_name(damaged), line + 1), reason)

    def spans(self) -> Iterator[Span]:
        """Yield the spans by trace and then by time, without repeats. Call it once everything is read."""
        repeats = {name for each in self._formats.values() if isinstance(each, Repeating) for name in each.repeats()}
        if not repeats:
            return self._pool.in_order()
        self.ledger.left_out["records that repeat another span"] += len(repeats)
        return (span for span in self._pool.in_order() if span.id not in repeats and span.trace not in repeats)

    def figures(self) -> dict[str, Object]:
        found = {name: (self.ledger.rows[name], each.figures()) for name, each in self._formats.items()}
        return {name: {"rows": rows} | (figures or {}) for name, (rows, figures) in found.items() if rows or figures}

    def _skip(self, name: str, head: bytes, rest: io.BufferedReader) -> None:
        self.skipped.append(self.intake.place.file)
        why = unrecognised.why_unread(name, head)
        # The rows that were tried have left their doubts on the page. The search goes on from where they ended.
        later = map(unrecognised.CALLS.search, pieces(rest))
        if why is None and unrecognised.is_data(name, head) and (self.intake.page.doubts or any(later)):
            why = unrecognised.UNKNOWN
        if why:
            self.ledger.doubt("calls", f"the file {self.intake.place.file} ({why})")

    def _link(self, name: str) -> None:
        self.skipped.append(_shown_name(name))
        self.ledger.doubt("calls", f"the link {_shown_name(name)} (it leads out of the archive; name its target too)")

    def _read_file(self, stream: io.BufferedReader) -> bool:
        """Read a file's rows, and return whether it is a trace."""
        intake, name = self.intake, ""
        current: TraceFormat | None = None
        counted: dict[str, int] = {}
        # Until a row is recognised, the file may be no trace at all, and then nothing in it is corruption.
        early: list[tuple[int, object]] = []
        for line, row in rows(stream, self._pieces):
            intake.line = line
            if current is None or type(row) is not dict or not current.recognises(row):
                if (found := self._format_of(row)) is None:
                    self._suspect(row, typed_only=current is not None)
                    if current:
                        self._stray(line, row)
                    elif len(early) < _ROWS_TO_RECOGNISE:
                        early.append((line, _outline(row)))
                    else:
                        return False
                    continue
                name, current = found, self._formats[found]
                counted.setdefault(name, 0)
            counted[name] += self._read_row(name, current, row)
        for name, number in counted.items():
            self._formats[name].end_file()
            intake.commit()
            intake.page.rows[name] += number
        if not current and not all(isinstance(row, Unreadable) and row.resembles_json for _, row in early):
            return False
        for line, row in early:
            self._stray(line, row)
        return True

    def _read_row(self, name: str, reader: TraceFormat, row: Any) -> int:
        """Read a row, or the rows that it holds, and return how many were well formed."""
        try:
            parts: Iterable[Object] | None = reader.read(row)
        except _MALFORMED as error:
            self.intake.discard()
            self.intake.page.unreadable(self.intake.place, f"It is not a well-formed row of {name}: {_fault(error)}.")
            return 0
        self.intake.commit()
        return 1 if parts is None else sum([self._read_row(name, reader, part) for part in parts])

    def _pieces(self, head: bytes) -> str | None:
        return next(filter(None, (each.pieces(head) for each in self._formats.values())), None)

    def _format_of(self, row: object) -> str | None:
        return next((n for n, each in self._formats.items() if isinstance(row, dict) and each.recognises(row)), None)

    def _suspect(self, row: object, *, typed_only: bool) -> None:
        """Put the counts in doubt if an unknown row mentions usage or spans. Clients often add harmless rows."""
        if isinstance(row, dict) and (isinstance(row.get("type"), str) or not typed_only):
            with contextlib.suppress(orjson.JSONEncodeError):
                if unrecognised.CALLS.search(orjson.dumps(row)):
                    self.intake.page.doubt("calls", f"the type of row {shown(row.get('type'))}")

    def _stray(self, line: int, row: object) -> None:
        if isinstance(row, dict) and isinstance(row.get("type"), str):
            self.intake.page.left_out["rows of a type that Hone does not know"] += 1
        else:
            reason = row.reason if isinstance(row, Unreadable) else "It is JSON, but no row of a trace."
            self.intake.page.unreadable(Place(self.intake.place.file, line), reason)


def _shown_name(name: str) -> str:
    """Make a file's name safe to show: masked, and valid UTF-8, which it need not be."""
    return masked(encodable(name))


def _outline(row: object) -> object:
    """Reduce a row to what `_stray` needs of it."""
    if isinstance(row, dict):
        return {"type": "" if isinstance(row.get("type"), str) else None}
    return row if isinstance(row, Unreadable) else None


def _fault(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks {shown(error.args[0])}"
    return str(error).rstrip(".") if isinstance(error, ValueError) else "a field has the wrong type"
