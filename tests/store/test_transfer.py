"""Backups into and out of PostgreSQL, by the `hone store` command."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import psycopg
import pytest

from hone.ports.store import RunRef
from hone.store.claims import SharedClaims
from hone.store.postgres_store import PostgresStore
from hone.store.store import RECORDS, SqliteStore
from tests.cli.conftest import hone  # noqa: F401
from tests.fixtures.release import RELEASES

# ruff: noqa: F811


@pytest.fixture
def store(postgres, monkeypatch):
    monkeypatch.setenv("HONE_DATABASE_URL", url := postgres.fresh())
    with contextlib.closing(PostgresStore(url)) as opened:
        yield opened


def contents(folder):
    with contextlib.closing(SqliteStore(Path(folder))) as store:
        tables = "SELECT name FROM sqlite_schema WHERE type = 'table'"
        rows = [
            {name: each.execute(f"SELECT * FROM {name}") for (name,) in each.execute(tables)}
            for each in store.databases
        ]
    files = {
        path.relative_to(folder): path.read_bytes() for path in Path(folder).glob("tenants/**/*") if path.is_file()
    }
    return [
        {name: found if name == "documents" else sorted(found) for name, found in each.items()} for each in rows
    ], files


def add(store, uid, looks):
    run = store.create(RunRef("tenant", uid, "default", uid), ["a\0b"], [uid.encode()], "{}")
    run.looks.count(looks)
    return run


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_a_releases_store_moves_to_postgresql_and_back_with_every_row_and_file(hone, store, release):
    shutil.unpack_archive(release / "folder.zip", "volume")
    Path("volume", RECORDS).rename("records.db")
    hone.bare("--local", "volume", "store", "backup", "sqlite.zip")
    assert "Restored 6 runs" in hone.bare("store", "restore", "sqlite.zip", "--resume").out
    hone.bare("store", "backup", "postgres.zip")
    shutil.unpack_archive("postgres.zip", "back")
    tables, files = contents("back")
    assert (tables, files) == contents("volume")
    assert all(tables[0][name] for name in ("receipts", "looks", "yardsticks", "feedback")) and tables[1]["feedback"]
    with contextlib.closing(SqliteStore(Path("volume"))) as original:
        for ref in original.runs():
            assert list(store.open(ref.uid).receipts()) == list(original.open(ref.uid).receipts())
        assert (store.secret, store.tenants()) == (original.secret, original.tenants())
        assert store.room(ref.tenant) == original.room(ref.tenant)
    # New rows are numbered after the restored ones.
    run = store.open(ref.uid)
    run.trials.add("new", "final", "profile", [(0, 0)])
    run.add_receipts([(run.trials.waiting("new", 1)[0], "last")])
    run.put_document("state", "new", "last")
    assert (list(run.receipts())[-1], run.documents("state")[-1], add(store, "new", "a").task(0)) == (
        "last",
        "last",
        "a\0b",
    )
    Path("records.db").rename(Path("back", RECORDS))
    for proposal in json.loads(hone.bare("--local", "back", "get", "proposals", "-o", "json").out)["items"]:
        hone.bare("--local", "back", "verify", proposal["metadata"]["name"])


def test_a_restore_keeps_later_looks_and_sets_the_earlier_store_aside(hone, store, postgres):
    add(store, "one", "a")
    hone.bare("store", "backup", "backup.zip")
    add(store, "two", "ab")
    kept = json.loads(hone.bare("store", "restore", "backup.zip", "-o", "json").out)["replaced"]
    assert ([ref.uid for ref in store.runs()], store.open("one").task(0)) == (["one"], "a\0b")
    assert store.looks("tenant").counted("ab", "") == {"a": 2, "b": 1}
    with contextlib.closing(PostgresStore(f"{postgres.url}?options=-csearch_path%3D{kept}")) as earlier:
        assert [ref.uid for ref in earlier.runs()] == ["one", "two"]


def test_nothing_is_restored_under_a_live_replica_or_with_the_database_away(hone, store, monkeypatch):
    add(store, "one", "a")
    hone.bare("store", "backup", "backup.zip")
    add(store, "two", "b")
    SharedClaims(store.database, "127.0.0.1").renew()
    assert "maintenance=true" in hone.bare("store", "restore", "backup.zip", status=2).err
    assert store.open("two")
    monkeypatch.setenv("HONE_DATABASE_URL", f"postgresql:///hone?host={Path.cwd()}")
    assert "PostgreSQL is unavailable" in hone.bare("store", "backup", "other.zip", status=2).err
    assert not Path("other.zip").exists()


def test_a_backup_refuses_a_database_that_holds_no_store_and_creates_none_there(hone, store):
    assert "holds no store" in hone.bare("store", "backup", "backup.zip", status=2).err
    assert not Path("backup.zip").exists()
    with psycopg.connect(os.environ["HONE_DATABASE_URL"]) as connection:
        assert not connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = current_schema()").fetchall()


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("", "is empty"),
        ("\n", "is empty"),
        ("jdbc:postgresql://hone:hunter2@127.0.0.1/hone", "cannot be read"),
        ("postgresql://hone:hunter2@127.0.0.1/hone?schema=public", "libpq's"),
        ("postgresql://hone:a/hunter2@127.0.0.1/hone", "%2F"),
    ],
)
def test_a_mistaken_url_is_refused_without_its_password(hone, monkeypatch, url, said):
    monkeypatch.setenv("HONE_DATABASE_URL", url)
    error = hone.bare("store", "backup", "backup.zip", status=2).err
    assert said in error and "hunter2" not in error


def test_a_replaced_store_is_backed_up_and_dropped_as_the_guide_and_the_message_say(hone, store, postgres, monkeypatch):
    add(store, "one", "a")
    hone.bare("store", "backup", "backup.zip")
    add(store, "two", "b")
    drop = hone.bare("store", "restore", "backup.zip").prose.rpartition(": ")[2]
    monkeypatch.setenv("HONE_DATABASE_URL", postgres.url)
    monkeypatch.setenv("PGOPTIONS", f"-csearch_path={drop.split()[2]}")
    assert "Backed up 2 runs" in hone.bare("store", "backup", "replaced.zip").out
    with psycopg.connect(postgres.url) as connection:
        connection.execute(drop)
    assert "holds no store" in hone.bare("store", "backup", "dropped.zip", status=2).err
    assert [ref.uid for ref in store.runs()] == ["one"]
