"""Joins the parts of spans, and gives them back in order. Past a window it holds them in a temporary file."""

import marshal
import operator
import sqlite3
from collections.abc import Iterator

from hone.observe.spans import Span
from hone.wire import limits

_FIELDS = operator.attrgetter(*Span.__slots__)
_SPAN_BYTES, _LINE_BYTES = 700, 130
_WINDOW_BYTES = 32 * limits.MIB


class Pool:
    def __init__(self) -> None:
        self._window: dict[str, Span] = {}
        self._used = 0
        self._file: sqlite3.Connection | None = None

    def add(self, span: Span) -> None:
        known = self._window.setdefault(span.id, span)
        if known is not span:
            known.absorb(span)
        self._used += _SPAN_BYTES + len(span.text) + len(span.request)
        if span.earlier:
            self._used += sum(_LINE_BYTES + len(each) for each in span.earlier)
        for _, added, removed in span.edits or span.applied:
            self._used += _LINE_BYTES * (len(added) + len(removed or ()))
        if self._used > _WINDOW_BYTES:
            self._spill()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def in_order(self) -> Iterator[Span]:
        """Yield the spans by trace, then by time, then by line."""
        if self._file is None:
            yield from sorted(self._window.values(), key=_position)
            return
        file = self._spill()
        parted = "SELECT group_concat(rowid) FROM spans GROUP BY id HAVING count(*) > 1"
        file.execute("CREATE TABLE parted (parts)")
        file.execute(f"INSERT INTO parted {parted}")
        for (parts,) in file.execute("SELECT * FROM parted"):
            chosen = f"FROM spans WHERE rowid IN ({parts})"
            whole, *rest = (_decoded(body) for (body,) in file.execute(f"SELECT body {chosen}").fetchall())
            for part in rest:
                whole.absorb(part)
            file.execute(f"DELETE {chosen}")
            file.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?)", _row(whole))
        for (body,) in file.execute("SELECT body FROM spans ORDER BY trace, start, line, id"):
            yield _decoded(body)

    def _spill(self) -> sqlite3.Connection:
        if self._file is None:
            # With no name, SQLite makes a private file and removes it however the process ends.
            self._file = sqlite3.connect("")
            self._file.execute("PRAGMA journal_mode = OFF")
            self._file.execute("PRAGMA cache_size = -16384")
            self._file.execute("CREATE TABLE spans (trace, start, line, id, body)")
        self._file.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?)", map(_row, self._window.values()))
        self._window, self._used = {}, 0
        return self._file


def _position(span: Span) -> tuple[str, float, int, str]:
    return span.trace, span.start or span.end or span.after, span.line, span.id


def _row(span: Span) -> tuple[str, float, int, str, bytes]:
    return *_position(span), marshal.dumps(_FIELDS(span))


def _decoded(body: bytes) -> Span:
    return Span(*marshal.loads(body))
