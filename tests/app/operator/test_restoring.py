"""An operator's store, backed up while it runs and restored under a cluster that has moved on."""

import contextlib
import io
import itertools
import random
import sqlite3
import zipfile
from pathlib import Path

import pytest

from hone.api import names
from hone.api.errors import BadInput
from hone.app.operator import restoring
from hone.engine.service import queries
from hone.ports.store import RunRef
from hone.store import backups
from hone.store.looks import TABLES
from hone.store.store import SqliteStore
from hone.tasks.task import Input
from tests import proposals
from tests.reasons import refused_as
from tests.runs import bench  # noqa: F401

# ruff: noqa: F811

TIME = "2030-01-01T00:00:00Z"


def backup(folder):
    backups.write(folder, out := io.BytesIO(), TIME)
    return out.getvalue()


def restore(data, folder, resume=False):
    folder.mkdir(exist_ok=True)
    return restoring.restore(io.BytesIO(data), "it", folder, local=False, resume=resume)


async def go_back(bench, data, **options):
    await bench.restart("stopped")
    restored = restore(data, bench.folder / "store", **options)
    await bench.restart()
    return restored


def add(folder, uid, looks=()):
    with contextlib.closing(SqliteStore(folder)) as store:
        store.create(RunRef("tenant", uid, "default", uid), ["task"], [uid.encode()], "{}").looks.count(looks)


def held(folder):
    """Each run, with whether its file is there; and the looks."""
    with contextlib.closing(SqliteStore(folder)) as store:
        runs = {ref.uid: any((folder / "tenants/tenant/runs" / ref.uid).glob("*")) for ref in store.runs()}
        return runs, store.looks("tenant").counted(["a", "b"], "")


async def test_a_run_that_went_on_after_the_backup_spends_nothing_twice(bench):
    handle = await bench.start()
    await handle.reach_holdout()
    await handle.work()
    data, spent = backup(bench.store_folder), handle.run.state.executions
    await handle.work()
    assert (await go_back(bench, data)).stopped == ["default/run"]
    await handle.work()
    status = await handle.reconcile()
    assert (status.outcome, status.spend.executions, len(handle.receipts())) == ("failed", spent, spent)
    assert (status.reason_code, TIME in status.summary) == ("StoreRestored", True)


async def test_an_exhausted_run_spends_nothing_when_its_budget_is_raised(bench):
    handle = await bench.start(budget={"duration": "1s"})
    bench.clock.seconds += 2
    await handle.reconcile()
    await go_back(bench, backup(bench.store_folder))
    assert (await handle.edit(budget={"duration": "1h"})).outcome == "failed"


async def test_with_resume_it_goes_on_to_a_proposal_that_verifies(bench):
    handle = await bench.start()
    await handle.reach_holdout()
    await handle.work()
    assert (await go_back(bench, backup(bench.store_folder), resume=True)).stopped == []
    assert (
        await queries.verification(
            "default", (await handle.finish()).proposal, bench.world.records, bench.world.store, bench.world.runs
        )
    ).verified


async def test_an_approval_used_after_the_backup_stays_used(tmp_path_factory, tmp_path):
    with contextlib.closing(proposals.Bench(tmp_path_factory)) as cluster:
        data = backup(cluster.folder)
        await cluster.approve()
        await cluster.activate("undo", revert=cluster.proposals["first"])
        backups.unpack(io.BytesIO(data), "it", tmp_path)
        with contextlib.closing(SqliteStore(tmp_path)) as older:
            cluster.world.store = older
            cluster.world.reopen_runs()
            again = await cluster.activate("again", proposal=cluster.proposals["first"])
        assert (again["kind"], again["status"]["outcome"]) == (names.ACTIVATION, "already-applied")


def test_looks_never_go_back(tmp_path):
    add(tmp_path, "one", "a")
    data = backup(tmp_path)
    add(tmp_path, "two", "ab")
    restored = restore(data, tmp_path)
    assert (held(tmp_path), restored.not_carried) == (({"one": True}, {"a": 2, "b": 1}), [])
    assert held(restored.replaced) == ({"one": True, "two": True}, {"a": 2, "b": 1})


def test_what_an_applied_change_settled_and_the_inputs_since_the_backup_are_kept(tmp_path):
    add(tmp_path, "one", "a")
    data, known = backup(tmp_path), Input("a", "its form", True)
    with contextlib.closing(SqliteStore(tmp_path)) as store:
        run = store.create(RunRef("tenant", "two", "default", "two"), ["task"], [], "{}", [known])
        run.looks.settle("a", "target")
        run.looks.count("a")
    restore(data, tmp_path)
    with contextlib.closing(SqliteStore(tmp_path)) as store:
        assert [store.looks("tenant").counted("a", each) for each in ("target", "other")] == [{"a": 1}, {"a": 2}]
        assert [list(store.looks(each).inputs()) for each in ("tenant", "other")] == [[known], []]
        store.drop_tenant("tenant")
        assert list(store.looks("tenant").inputs()) == []


def test_the_looks_of_a_store_that_was_never_opened_since_the_upgrade_are_kept(tmp_path):
    add(tmp_path, "one", "a")
    data = backup(tmp_path)
    add(tmp_path, "two", "a")
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        connection.executescript("".join(f"DROP TABLE {each};" for each in TABLES[1:]) + "PRAGMA user_version = 6")
    assert (restore(data, tmp_path).not_carried, held(tmp_path)[1]) == ([], {"a": 2})


def test_the_looks_of_a_store_begun_afresh_are_added_once(tmp_path):
    add(tmp_path / "lost", "one", "a")
    add(tmp_path / "new", "two", "a")
    for _ in range(2):
        restore(backup(tmp_path / "lost"), tmp_path / "new")
        assert held(tmp_path / "new")[1] == {"a": 2}


def test_a_damaged_store_is_kept_too_and_what_it_cannot_supply_is_named(tmp_path):
    add(tmp_path, "one", "a")
    data = backup(tmp_path)
    (tmp_path / "store.db").write_bytes(b"damaged" * 1000)
    restored = restore(data, tmp_path)
    assert (held(tmp_path), restored.not_carried) == (({"one": True}, {"a": 1}), ["looks", "feedback", "yardsticks"])
    assert (restored.replaced / "store.db").read_bytes() == b"damaged" * 1000


def test_runs_that_come_and_go_during_a_backup_are_whole_or_absent(tmp_path, monkeypatch):
    for uid in ("first", "going", "last"):
        add(tmp_path / "live", uid)
    write = zipfile.ZipFile.write

    def meanwhile(self, path, name):
        if "first" in name:
            with contextlib.closing(SqliteStore(tmp_path / "live")) as store:
                store.drop(store.open("going").ref)
            add(tmp_path / "live", "coming")
        write(self, path, name)

    monkeypatch.setattr(zipfile.ZipFile, "write", meanwhile)
    restore(backup(tmp_path / "live"), tmp_path / "new")
    assert held(tmp_path / "new")[0] == {"first": True, "last": True}


def test_a_backup_that_failed_halfway_is_not_taken_for_one(tmp_path, monkeypatch):
    add(tmp_path, "one")
    monkeypatch.setattr(SqliteStore, "runs", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        backups.write(tmp_path, out := io.BytesIO(), TIME)
    with refused_as("Malformed"):
        restoring.check(out, "it")


def test_a_flipped_byte_is_refused_or_changes_no_file(tmp_path):
    add(tmp_path / "live", "one")
    data, chance, unpacked, refused = backup(tmp_path / "live"), random.Random(0), set(), 0
    for place in [None, *chance.sample(range(len(data)), 150), *range(len(data) - 400, len(data))]:
        flipped, folder = bytearray(data), tmp_path / f"{place}-{refused}-{chance.random()}"
        flipped[place or 0] ^= 0 if place is None else 1 << chance.randrange(8)
        folder.mkdir()
        try:
            backups.unpack(io.BytesIO(flipped), "it", folder)
            files = filter(Path.is_file, folder.rglob("*"))
            unpacked.add(frozenset((path.relative_to(folder), path.read_bytes()) for path in files))
        except BadInput:
            refused += 1
    assert (len(unpacked), refused > 200) == (1, True)


def test_a_kill_at_any_move_leaves_one_store_or_a_refusal_and_the_same_command_finishes(tmp_path, monkeypatch):
    rename = Path.rename
    for number in itertools.count():
        folder, left = tmp_path / str(number), itertools.count(number, -1)
        add(folder, "one", "a")
        data = backup(folder)
        add(folder, "two", "a")
        with monkeypatch.context() as killed, contextlib.suppress(ZeroDivisionError):
            killed.setattr(Path, "rename", lambda path, to, left=left: 1 / next(left) and rename(path, to))
            restore(data, folder)
            break
        try:
            assert held(folder)[0] == {"one": True, "two": True}
        except BadInput as error:
            assert "`hone store restore` again" in str(error)
        restore(data, folder)
        assert held(folder) == ({"one": True}, {"a": 2})
        assert held(folder / "replaced-1")[0] == {"one": True, "two": True}
    assert number > 7
