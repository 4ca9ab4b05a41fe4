"""Copies a store between PostgreSQL and a folder, which is the form of every backup."""

import contextlib
import functools
import itertools
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from psycopg.sql import SQL, Identifier

from hone.api.errors import TryLater
from hone.store import looks, postgres, swap
from hone.store.database import Database
from hone.store.files import Folder, hex_of
from hone.store.postgres import Connection, PostgresDatabase
from hone.store.postgres_files import UPLOADS
from hone.store.store import TENANTS, SqliteStore
from hone.wire import limits

_PRIVATE = "private_"
_CARRIED = ("settings", *looks.TABLES, "feedback", f"{_PRIVATE}feedback", "yardsticks")
_ORDERED = ("documents", "compared")
_OWN = ("tenants", "files", "chunks", "replicas", "claims", "hone_format")


def _tables(store: SqliteStore) -> Iterator[tuple[str, Database[Any], str, str]]:
    """Yield each table's name in PostgreSQL, its file, its name there, and its columns."""
    for prefix, database in zip(("", _PRIVATE), store.databases, strict=True):
        for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            if not table.startswith("sqlite_"):
                columns = database.execute("SELECT name FROM pragma_table_info(?)", table)
                yield prefix + table, database, table, ", ".join(name for (name,) in columns)


def _order(table: str) -> str:
    return " ORDER BY rowid" if table in _ORDERED else ""


def _select(connection: Connection, query: str) -> Iterator[tuple[Any, ...]]:
    return map(postgres.unescaped, connection.cursor().stream(query.encode()))


def _rows_to(connection: Connection, store: SqliteStore, only: Collection[str] | None = None) -> None:
    store.database.write("DELETE FROM settings")
    for name, database, table, columns in _tables(store):
        if only is None or name in only:
            places = ", ".join("?" for _ in columns.split(","))
            rows = _select(connection, f"SELECT {columns} FROM {name}{_order(name)}")
            database.write_each(f"INSERT INTO {table} VALUES ({places})", rows)


def to_folder(source: PostgresDatabase, folder: Path) -> None:
    """Copy the store, as of one moment, to an empty folder."""
    with contextlib.closing(SqliteStore(folder)) as store, source.directly("REPEATABLE READ READ ONLY") as connection:
        _rows_to(connection, store)
        for (tenant,) in list(_select(connection, "SELECT tenant FROM tenants")):
            (folder / TENANTS / tenant).mkdir()
        files = "SELECT files.id, files.tenant, uid, digest FROM files LEFT JOIN runs ON runs.id = run"
        for number, tenant, uid, name in list(
            _select(connection, f"{files} WHERE run = {UPLOADS} OR uid NOT LIKE '~%'")
        ):
            (place := folder / TENANTS / tenant / (f"runs/{uid}" if uid else "uploads")).mkdir(
                parents=True, exist_ok=True
            )
            with (place / (hex_of(name) or "")).open("wb") as file:
                chunks = _select(connection, f"SELECT data FROM chunks WHERE file = {number} ORDER BY number")
                file.writelines(data for (data,) in chunks)


def replace(target: PostgresDatabase, folder: Path, in_use: TryLater) -> tuple[list[str], str | None]:
    """Put a folder's store in the place of PostgreSQL's, in one transaction.

    Return what there was no earlier store to carry over from, and the schema that holds the earlier one.
    """
    with target.directly("READ COMMITTED") as connection:
        # No replica can start until this has ended.
        connection.execute("LOCK TABLE replicas")
        if connection.execute("SELECT 1 FROM replicas WHERE expires > clock_timestamp()").fetchall():
            raise in_use
        with tempfile.TemporaryDirectory() as scratch:
            old = Path(scratch)
            with contextlib.closing(SqliteStore(old)) as store:
                tables = [*(name for name, *_ in _tables(store)), *_OWN]
                used = any(_has_rows(connection, name) for name in tables if name not in ("settings", *_OWN[3:]))
                _rows_to(connection, store, _CARRIED)
            lost = swap.carry_over(old if used else old / "none", folder)
        kept = _set_aside(connection, tables) if used else None
        connection.execute(SQL("TRUNCATE {}").format(SQL(", ").join(map(Identifier, tables[:-1]))))
        with contextlib.closing(SqliteStore(folder)) as store:
            _rows_from(store, connection)
            _files_from(store, connection)
        # Without statistics, its first queries would be planned as for empty tables.
        connection.execute(SQL("ANALYZE {}").format(SQL(", ").join(map(Identifier, tables))))
    return lost, kept


def _has_rows(connection: Connection, table: str) -> bool:
    return bool(connection.execute(SQL("SELECT 1 FROM {} LIMIT 1").format(Identifier(table))).fetchall())


def _set_aside(connection: Connection, tables: Collection[str]) -> str:
    taken = {name for (name,) in connection.execute("SELECT nspname FROM pg_namespace")}
    schema = next(name for number in itertools.count(1) if (name := f"hone_replaced_{number}") not in taken)
    connection.execute(SQL("CREATE SCHEMA {}").format(Identifier(schema)))
    for table in tables:
        connection.execute(SQL("ALTER TABLE {} SET SCHEMA {}").format(Identifier(table), Identifier(schema)))
    postgres.migrate(connection)
    return schema


def _rows_from(store: SqliteStore, connection: Connection) -> None:
    for name, database, table, columns in _tables(store):
        with connection.cursor().copy(f"COPY {name} ({columns}) FROM STDIN".encode()) as copy:
            for row in database.rows(f"SELECT {columns} FROM {table}{_order(table)}"):
                copy.write_row(postgres.escaped(row))
    numbered = """
        SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = current_schema() AND is_identity = 'YES' AND table_name = ANY($1)
        """
    for table, column in connection.execute(numbered, ([name for name, *_ in _tables(store)],)).fetchall():
        query = SQL("SELECT setval(pg_get_serial_sequence($1, $2), max({})) FROM {}")
        connection.execute(query.format(Identifier(column), Identifier(table)), (table, column))


def _files_from(store: SqliteStore, connection: Connection) -> None:
    shelves = store.folders
    numbers: dict[str, int] = dict(store.database.execute("SELECT uid, id FROM runs"))
    places: list[tuple[str, int, Folder]] = [
        (ref.tenant, numbers[ref.uid], shelves.blobs(ref, 0)) for ref in store.runs()
    ]
    for tenant in shelves.tenants():
        connection.execute("INSERT INTO tenants VALUES ($1)", (tenant,))
        places.append((tenant, UPLOADS, shelves.uploads(tenant)))
    for tenant, run, place in places:
        for path in place.folder.glob("*"):
            row = (tenant, run, f"sha256:{path.name}", path.stat().st_size, time.time())
            query = "INSERT INTO files (tenant, run, digest, bytes, written) VALUES ($1, $2, $3, $4, $5) RETURNING id"
            ((number,),) = connection.execute(query, row).fetchall()
            with path.open("rb") as file:
                for piece in enumerate(iter(functools.partial(file.read, limits.MIB), b"")):
                    connection.execute("INSERT INTO chunks VALUES ($1, $2, $3)", (number, *piece))
