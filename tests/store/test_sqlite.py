import sqlite3
from contextlib import closing

import pytest

from hone.store.sqlite import SqliteDatabase, explained
from tests.reasons import refused_as

FIRST, SECOND = "CREATE TABLE t (a); INSERT INTO t VALUES ('kept');", "ALTER TABLE t ADD COLUMN b DEFAULT 2;"


@pytest.fixture
def path(tmp_path):
    SqliteDatabase(tmp_path / "test.db", [FIRST]).close()
    return tmp_path / "test.db"


def rows(path, *migrations):
    with closing(SqliteDatabase(path, migrations)) as database:
        return database.execute("SELECT * FROM t")


def test_each_migration_runs_once_and_keeps_the_rows(path):
    assert rows(path, FIRST, SECOND) == rows(path, FIRST, SECOND) == [("kept", 2)]


def test_a_migration_that_fails_leaves_the_old_format(path):
    with refused_as("NotSetUp"):
        SqliteDatabase(path, [FIRST, SECOND, "NOT SQL"])
    assert rows(path, FIRST) == [("kept",)]


def test_a_later_format_is_refused_and_left_alone(path):
    rows(path, FIRST, SECOND)
    before = path.read_bytes()
    with refused_as("LaterFormat", "format 2"):
        SqliteDatabase(path, [FIRST])
    assert path.read_bytes() == before


def test_a_damaged_file_is_named_and_left_alone(path):
    path.write_bytes(b"not a database" * 100)
    with refused_as("NotSetUp", r"test\.db .*Restore it"):
        SqliteDatabase(path)
    assert path.read_bytes() == b"not a database" * 100


def test_a_folder_in_its_place_is_bad_input(tmp_path):
    with refused_as("NotSetUp"):
        SqliteDatabase(tmp_path)


def test_a_busy_file_is_not_called_damaged():
    assert "Restore" not in explained(sqlite3.OperationalError("database is locked"))


def test_it_opens_and_reads_while_another_writes(path):
    with closing(SqliteDatabase(path, [FIRST])) as writer, writer.transaction():
        writer.execute("DELETE FROM t")
        assert rows(path, FIRST) == [("kept",)]
        assert list(writer.stream("SELECT a FROM t")) == ["kept"]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failed_transaction_undoes_those_inside_it(path, error):
    with closing(SqliteDatabase(path, [FIRST])) as database, pytest.raises(error), database.transaction():
        with database.transaction():
            database.execute("DELETE FROM t")
        raise error
    assert rows(path, FIRST) == [("kept",)]


def test_only_a_synced_transaction_waits_for_the_disk(path):
    with closing(SqliteDatabase(path, [FIRST])) as database:
        with database.transaction(synced=True):
            assert database.execute("PRAGMA synchronous") == [(2,)]
        assert database.execute("PRAGMA synchronous") == [(1,)]


def test_only_its_owner_can_read_it(path):
    assert path.stat().st_mode & 0o077 == 0
