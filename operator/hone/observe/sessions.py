"""Keeps what users said in each session, in a temporary file, and gives back the messages before any one of them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator

from hone.observe.incidents import Request

_TABLES = """
CREATE TABLE requests (session, traced, time, number UNIQUE, trace, digest, text, earlier, follows);
CREATE INDEX in_order ON requests (session, traced, time);
CREATE INDEX by_text ON requests (session, digest, traced DESC, time);
CREATE INDEX by_place ON requests (session, follows, time);
"""
_BY_TEXT = "session = ? AND digest = ? ORDER BY traced DESC, time, rowid"
_SIBLING = "session = ? AND follows = ? ORDER BY time, rowid"
_BEFORE = "session = ? AND traced = ? AND (time, rowid) < (?, ?) ORDER BY time DESC, rowid DESC"


class Sessions:
    def __init__(self) -> None:
        # With no name, SQLite makes a private file and removes it however the process ends.
        self._file = sqlite3.connect("")
        self._file.execute("PRAGMA journal_mode = OFF")
        self._file.row_factory = sqlite3.Row
        self._file.executescript(_TABLES)

    def close(self) -> None:
        self._file.close()

    def add(self, request: Request) -> None:
        session, text, trace, number, time, earlier, follows = request
        # Several pieces of feedback may be about the one message.
        if not text.strip() or (trace is None and self._first(_BY_TEXT, session, _digest(text))):
            return
        row = session, trace is not None, time, number, trace, _digest(text), text, json.dumps(earlier), follows or None
        self._file.execute("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def before(self, session: str, text: str, number: int | None) -> Iterator[str]:
        """Yield the messages that came before a request, the latest first.

        Feedback has no number. Its request is the first with that text in the session's traces, or else its feedback.
        """
        row = self._first("number = ?", number) if number else self._first(_BY_TEXT, session, _digest(text))
        while row:
            if history := json.loads(row["earlier"]):
                yield from filter(str.strip, reversed(history))
                return
            # It takes the place of the first message that followed the same row, and of all that came of that.
            place = (row["follows"] and self._first(_SIBLING, session, row["follows"])) or row
            last = self._first(_BEFORE, session, row["traced"], place["time"], place["rowid"]) if session else None
            # One request can be the root of several traces, as when it is tried again.
            if last and (last["text"] != row["text"] or last["trace"] == row["trace"]):
                yield last["text"]
            row = last

    def _first(self, where: str, *values: object) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._file.execute(
            f"SELECT rowid, * FROM requests WHERE {where} LIMIT 1", values
        ).fetchone()
        return row


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
