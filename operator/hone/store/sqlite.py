"""The SQLite file, its schema and its format version."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from hone.api.errors import LaterFormat, NotSetUp, WrongState
from hone.io.strands import blocking
from hone.store.database import Database, Row

RESTORING = "restoring"
"""The entry that marks a restore in progress, while a folder's files are partly of one store and partly of another."""
_PAGES_AT_ONCE = 2048
_FEW_ROWS, _IDLE = 256, 4

# Part of a migration of both files, so never edited. `subject` is the event's id, or the id that it retracts.
_FEEDBACK = """
    CREATE TABLE feedback (
        number INTEGER PRIMARY KEY, tenant TEXT NOT NULL, target TEXT NOT NULL, uid TEXT NOT NULL,
        subject TEXT NOT NULL, retraction INTEGER NOT NULL, body TEXT NOT NULL,
        UNIQUE (tenant, target, uid, subject, retraction));
    CREATE INDEX feedback_by_target ON feedback (tenant, target);
    CREATE TABLE feedback_sizes (tenant TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
    """

# Entry n takes format n to n + 1. Append; never edit.
_MIGRATIONS = (
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, uid TEXT NOT NULL UNIQUE,
        namespace TEXT NOT NULL, name TEXT NOT NULL, bytes INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX runs_by_name ON runs (namespace, name);
    CREATE TABLE documents (
        run INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (run, kind, key));
    CREATE TABLE tasks (run INTEGER NOT NULL, number INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (run, number));
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL, phase TEXT NOT NULL, profile TEXT NOT NULL,
        task INTEGER NOT NULL, repeat INTEGER NOT NULL, lane TEXT NOT NULL, pod TEXT,
        attempt INTEGER NOT NULL DEFAULT 0, faults INTEGER NOT NULL DEFAULT 0, answer TEXT,
        done INTEGER NOT NULL DEFAULT 0, UNIQUE (run, phase, profile, task, repeat));
    CREATE INDEX trials_waiting ON trials (run, lane) WHERE done = 0 AND pod IS NULL;
    CREATE INDEX trials_leased ON trials (run, pod) WHERE pod IS NOT NULL;
    CREATE INDEX trials_open ON trials (run, phase, profile) WHERE done = 0;
    CREATE TABLE receipts (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL, phase TEXT NOT NULL, profile TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX receipts_by_run ON receipts (run);
    CREATE INDEX receipts_by_arm ON receipts (run, phase, profile);
    CREATE TABLE looks (tenant TEXT, key TEXT, count INTEGER NOT NULL, PRIMARY KEY (tenant, key)) WITHOUT ROWID;
    INSERT INTO settings VALUES ('secret', randomblob(32));
    """,
    _FEEDBACK,
    """
    CREATE TABLE yardsticks (
        number INTEGER PRIMARY KEY, tenant TEXT NOT NULL, target TEXT NOT NULL, uid TEXT NOT NULL, id TEXT NOT NULL,
        late INTEGER NOT NULL, bytes INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (tenant, target, uid, id));
    CREATE INDEX yardstick_sizes ON yardsticks (tenant, bytes);
    """,
    "CREATE TABLE quarantine (id TEXT PRIMARY KEY, since TEXT NOT NULL, body TEXT NOT NULL) WITHOUT ROWID",
    """
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY, tenant TEXT NOT NULL, id TEXT NOT NULL, namespace TEXT NOT NULL, body TEXT,
        created REAL NOT NULL, attempts INTEGER NOT NULL, due REAL NOT NULL, UNIQUE (tenant, id));
    CREATE INDEX outbox_waiting ON outbox (tenant, due) WHERE body IS NOT NULL;
    CREATE INDEX outbox_closed ON outbox (created) WHERE body IS NULL;
    """,
    """
    CREATE TABLE baselines (
        number INTEGER PRIMARY KEY, tenant TEXT NOT NULL, environment TEXT NOT NULL, key TEXT NOT NULL,
        created REAL NOT NULL, bytes INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (tenant, environment, key));
    CREATE INDEX baseline_sizes ON baselines (tenant, number, bytes);
    CREATE INDEX baseline_ages ON baselines (created);
    """,
    """
    CREATE TABLE settled (
        tenant TEXT, target TEXT, key TEXT, count INTEGER NOT NULL, PRIMARY KEY (tenant, target, key)) WITHOUT ROWID;
    CREATE TABLE suspects (tenant TEXT, target TEXT, key TEXT, PRIMARY KEY (tenant, target, key)) WITHOUT ROWID;
    CREATE TABLE inputs (
        tenant TEXT NOT NULL, key TEXT NOT NULL, form TEXT NOT NULL, searched INTEGER NOT NULL, UNIQUE (tenant, key));
    INSERT OR IGNORE INTO inputs
        SELECT tenant, key, form_of(body), searched FROM (
            SELECT tenant, json_extract(body, '$.key') AS key, body,
                max(json_extract(body, '$.split') IN ('train', 'validation')) AS searched
            FROM tasks JOIN runs ON runs.id = tasks.run WHERE json_valid(body) GROUP BY 1, 2);
    """,
    """
    CREATE TABLE free (tenant TEXT, key TEXT, count INTEGER NOT NULL, PRIMARY KEY (tenant, key)) WITHOUT ROWID;
    CREATE TABLE seen (
        tenant TEXT, key TEXT, picked INTEGER NOT NULL, base TEXT NOT NULL, variant TEXT NOT NULL,
        score REAL NOT NULL, luck REAL NOT NULL, share REAL NOT NULL, PRIMARY KEY (tenant, key)) WITHOUT ROWID;
    CREATE TABLE compared (
        tenant TEXT NOT NULL, base TEXT NOT NULL, candidate TEXT NOT NULL, keys TEXT NOT NULL,
        UNIQUE (tenant, base, candidate, keys));
    """,
)
PRIVATE_MIGRATIONS = (_FEEDBACK,)


def explained(error: sqlite3.Error) -> str:
    """Give an error's cause and the way out. A file that is only busy must not be taken for a damaged one."""
    if isinstance(error, sqlite3.OperationalError):
        return f"{error}. Check that its disk is writable and has room, and that no other program holds it."
    return f"{error}. Restore it from a backup, or use another folder."


def _form_of(stored: str) -> str | None:
    """Return a stored task's form, or None if it is damaged, which must not keep the whole store from opening."""
    # Imported here, because it loads NumPy, which would slow the start of every command.
    from hone.tasks.similarity import form

    task = json.loads(stored)
    return form(task["input"], task.get("workspace")) if isinstance(task, dict) and "input" in task else None


class SqliteDatabase(Database[sqlite3.Connection]):
    """Quick statements run where they are called, since a thread would take longer. What can wait goes to one."""

    among = "WITH wanted AS (SELECT value FROM json_each(?)) {} AND key IN wanted"
    row = "rowid"

    def __init__(self, path: Path, migrations: Sequence[str] = _MIGRATIONS) -> None:
        super().__init__(transactions=1)
        self.path, self._closed = path, False
        if (path.parent / RESTORING).exists():
            raise WrongState(f"A restore into {path.parent} has not finished. Run `hone store restore` again.")
        # Tasks, answers and Secrets are in here.
        path.touch(mode=0o600)
        try:
            with ExitStack() as on_failure:
                on_failure.callback(self.close)
                self._migrate(migrations)
                on_failure.pop_all()
        except sqlite3.Error as error:
            raise NotSetUp(f"{path} cannot be opened: {explained(error)}") from None

    def _migrate(self, migrations: Sequence[str]) -> None:
        # A current file is opened without the write lock, so that reading never waits for a run.
        current = self._format(len(migrations)) == len(migrations)
        if not current:
            # It takes effect only before the first page is written.
            self.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self.execute("PRAGMA journal_mode = WAL")
        if current:
            return
        with self.transaction(synced=True), self._connection(self._places) as connection:
            connection.create_function("form_of", 1, _form_of)
            # Read again under the lock: another process may have got there first.
            for script in migrations[self._format(len(migrations)) :]:
                for statement in script.split(";"):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version = {len(migrations)}")

    def _format(self, latest: int) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > latest:
            raise LaterFormat(self.path, version)
        return version

    def rows(self, sql: str, *parameters: Any) -> Iterator[Row]:
        with self._borrowed() as connection, closing(connection.execute(sql, parameters)) as cursor:
            yield from cursor

    def lock(self, *name: str) -> None:
        """One transaction at a time may write, so every name is locked already."""

    def compact(self) -> None:
        """Free unused pages in steps, between which others may write. What a reader holds up is freed next time."""
        for _ in range(0, self.value("PRAGMA freelist_count"), _PAGES_AT_ONCE):
            with self._places.taken(), self._borrowed() as connection:
                # `execute` would take only the statement's first step, which frees one page.
                connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
        with self._places.taken(), closing(sqlite3.connect(self.path, timeout=0)) as impatient:
            impatient.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._closed = True
        for connection in self._take_idle():
            connection.close()

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise sqlite3.ProgrammingError(f"{self.path} is closed.")
        with ExitStack() as on_failure:
            connection = sqlite3.connect(self.path, isolation_level=None, timeout=30, check_same_thread=False)
            on_failure.callback(connection.close)
            connection.execute("PRAGMA synchronous = NORMAL")
            on_failure.pop_all()
        return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        connection.close() if self._closed or len(self._idle) >= _IDLE else self._idle.append(connection)

    @contextmanager
    def _transaction(self, connection: sqlite3.Connection, *, synced: bool) -> Iterator[None]:
        if synced:
            connection.execute("PRAGMA synchronous = FULL")
        try:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield
                if synced:
                    blocking(connection.commit)
        finally:
            if synced:
                connection.execute("PRAGMA synchronous = NORMAL")

    def _execute(
        self, connection: sqlite3.Connection, sql: str, parameters: Row, *, slow: bool
    ) -> tuple[list[Row], int]:
        if slow:
            return blocking(lambda: self._execute(connection, sql, parameters, slow=False))
        cursor = connection.execute(sql, parameters)
        return cursor.fetchall(), cursor.rowcount

    def _execute_each(self, connection: sqlite3.Connection, sql: str, rows: Sequence[Row]) -> int:
        if len(rows) <= _FEW_ROWS:
            return connection.executemany(sql, rows).rowcount
        return blocking(lambda: connection.executemany(sql, rows).rowcount)
