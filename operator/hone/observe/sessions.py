"""Keeps what users said in each session, in a temporary file, and gives back the messages before any one of them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator

from hone.observe.incidents import Request

_TABLES = """
CREATE TABLE requests (session, traced, time, number UNIQUE, trace, digest, text, earlier);
CREATE INDEX in_order ON requests (session, traced, time);
CREATE INDEX by_text ON requests (session, digest);
"""
_FIND = "SELECT rowid, session, traced, time, trace, text, earlier FROM requests WHERE "
_BY_TEXT = _FIND + "session = ? AND digest = ? ORDER BY traced DESC, time, rowid"
_BEFORE = """
SELECT trace, text, earlier FROM requests WHERE session = ? AND traced = ? AND (time, rowid) < (?, ?)
ORDER BY time DESC, rowid DESC
"""


class Sessions:
    def __init__(self) -> None:
        # With no name, SQLite makes a private file and removes it however the process ends.
        self._file = sqlite3.connect("")
        self._file.execute("PRAGMA journal_mode = OFF")
        self._file.executescript(_TABLES)

    def close(self) -> None:
        self._file.close()

    def add(self, request: Request) -> None:
        session, text, trace, number, time, earlier = request
        # Several pieces of feedback may be about the one message.
        if not text.strip() or (trace is None and self._file.execute(_BY_TEXT, (session, _digest(text))).fetchone()):
            return
        row = session, trace is not None, time, number, trace, _digest(text), text, json.dumps(earlier)
        self._file.execute("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def before(self, session: str, text: str, number: int | None) -> Iterator[str]:
        """Yield the messages that came before a request, the latest first.

        Feedback has no number. Its request is the first with that text in the session's traces, or else its feedback.
        """
        query = (_BY_TEXT, (session, _digest(text))) if number is None else (_FIND + "number = ?", (number,))
        if not (found := self._file.execute(*query).fetchone()):
            return
        rowid, session, traced, time, trace, text, earlier = found
        rows = self._file.execute(_BEFORE, (session, traced, time, rowid))
        # A request that was recorded with its history tells all that came before it.
        while not (history := json.loads(earlier)):
            if not session or not (row := rows.fetchone()):
                return
            # One request can be the root of several traces, as when it is tried again.
            if row[1] != text or row[0] == trace:
                yield row[1]
            trace, text, earlier = row
        yield from filter(str.strip, reversed(history))


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
