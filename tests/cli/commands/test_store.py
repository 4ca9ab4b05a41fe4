import contextlib
import io
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock

from hone.store.store import SqliteStore
from tests import proposals as built
from tests.cli.conftest import FOLDER

MEASURE = ("--goal", "Loud", "--measure", "volume:higher:all", "--next", "Try", "--bound", "once")


@pytest.fixture
def backup(hone, proposals):
    assert "Backed up 4 runs" in hone("store", "backup", "hone.zip").out
    return Path("hone.zip")


def contents(folder=FOLDER):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock"}


def repacked(path, change):
    with zipfile.ZipFile(path) as old:
        files = change({name: old.read(name) for name in old.namelist()})
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in files.items():
            new.writestr(name, data)
    return out.getvalue()


def indexed(**fields):
    return lambda files: files | {"hone-backup.json": json.dumps(json.loads(files["hone-backup.json"]) | fields)}


def later(name):
    # SQLite keeps user_version in these four bytes.
    return lambda files: files | {name: files[name][:60] + (99).to_bytes(4) + files[name][64:]}


def without_a_file(files):
    return {name: data for name, data in files.items() if name != max(files)}


def test_a_lost_folder_comes_back_whole(hone, first, backup):
    before = hone.json("get", "proposals")
    shutil.rmtree(FOLDER)
    assert "with no later ones: looks" in hone("store", "restore", backup).prose
    assert hone.json("get", "proposals") == before
    hone("verify", first)
    hone("review", first, "approve")
    assert hone.profile() == built.CHANGED
    assert [path.stat().st_mode & 0o077 for path in (backup, Path(FOLDER, "records.db"))] == [0, 0]


def test_objects_go_back_and_what_people_said_does_not(hone, first, proposals):
    hone("feedback", "add", built.TARGET, "--id", "old", "-m", "Regretted.")
    hone("store", "backup", "hone.zip")
    hone("feedback", "retract", built.TARGET, "old")
    hone("feedback", "add", built.TARGET, "-m", "Later.")
    hone("feedback", "add", built.TARGET, "-m", "Hushed.", "--private")
    hone("yardstick", "record", built.TARGET, *MEASURE)
    hone("review", first, "approve")
    asked = (["feedback", "list"], ["feedback", "list", "--private"], ["yardstick", "history"])
    said, replaced = [hone.json(*each, built.TARGET) for each in asked], f"{FOLDER}/replaced-1"
    assert hone.json("store", "restore", "hone.zip")["replaced"] == replaced
    assert (hone.profile(), hone.names("activations")) == (built.BASE, [])
    assert [hone.json(*each, built.TARGET) for each in asked] == said
    with contextlib.closing(SqliteStore(Path(FOLDER))) as new, contextlib.closing(SqliteStore(Path(replaced))) as old:
        assert new.room("local-default") == old.room("local-default")

    hone.bare("--local", replaced, "store", "backup", "newer.zip")
    hone("store", "restore", "newer.zip")
    assert hone.profile() == built.CHANGED


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda path: path.read_bytes()[:-100], "is cut short"),
        (lambda path: path.read_bytes()[:200] + b"\0" * 50 + path.read_bytes()[250:], "is damaged"),
        (lambda path: repacked(path, lambda files: {"notes.txt": "Mine."}), "is not a backup"),
        (lambda path: repacked(path, without_a_file), "not those of its index"),
        (lambda path: repacked(path, lambda files: files | {"../out": ""}), "no part of a store"),
        (lambda path: repacked(path, indexed(runs="many")), "was altered"),
        (lambda path: repacked(path, indexed(format=2)), "format 2, which a later Hone wrote. Upgrade"),
        (lambda path: repacked(path, later("store.db")), ": store.db has format 99, which a later Hone wrote"),
        (lambda path: repacked(path, later("records.db")), ": records.db has format 99"),
    ],
)
def test_a_bad_backup_is_refused_and_changes_nothing(hone, backup, spoil, said):
    backup.write_bytes(spoil(backup))
    before = contents()
    assert said in hone.refused("store", "restore", backup)
    assert said in hone.bare("store", "restore", backup, "--dry-run", status=2).err
    assert contents() == before


def test_a_backup_that_does_not_fit_is_refused(hone, backup, monkeypatch):
    full = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    assert "room" in hone.refused_as("NotSetUp", "store", "restore", backup)


def test_a_store_in_use_is_refused(hone, backup, monkeypatch):
    before = contents()
    with FileLock(Path(FOLDER, "lock")):
        assert "hone command" in hone.refused_as("TryLater", "store", "restore", backup)
        monkeypatch.setenv("HONE_STORE", FOLDER)
        assert "maintenance=true" in hone.bare("store", "restore", backup, status=2).err
    with contextlib.closing(sqlite3.connect(Path(FOLDER, "records.db"))) as reader:
        reader.execute("SELECT 1 FROM objects").fetchall()
        hone.refused_as("TryLater", "store", "restore", backup)
    assert contents() == before


def test_an_operators_backup_goes_through_pipes_and_only_into_an_operators_store(hone, backup, monkeypatch):
    monkeypatch.setenv("HONE_STORE", "volume")
    SqliteStore(Path("volume")).close()
    command = [Path(sys.executable).with_name("hone"), "store"]
    data = subprocess.run([*command, "backup", "-"], capture_output=True, check=True).stdout
    assert "Restored 0 runs" in hone.bare("store", "restore", "-", stdin=data).out
    assert "operator's pod" in hone.refused_as("BadOption", "store", "restore", "-", stdin=data)
    assert "Restore it with --local" in hone.bare("store", "restore", backup, status=2).err
    assert "needs -i" in hone.bare("store", "restore", "-", status=2).err


def test_each_slip_has_its_way_out(hone, backup):
    assert "--force" in hone.refused("store", "backup", backup)
    assert "-o json" in hone("store", "backup", "-", "-o", "json", status=2).err
    assert "holds no store" in hone.bare("--local", "typo", "store", "backup", "b.zip", status=2).err
    assert "kubectl -n hone-system exec" in hone.bare("store", "backup", "b.zip", status=2).err
    assert "absent.zip" in hone.bare("--local", "typo", "store", "restore", "absent.zip", status=2).err
    assert "such as 30s" in hone.refused_as("InvalidSpec", "store", "prune", "--older-than", "a month")
    assert "chart's retention" in hone.bare("store", "prune", "--older-than", "1h", status=2).err
    assert not Path("typo").exists()


def test_prune_frees_only_what_is_old_and_uncited(hone, proposals):
    hone("delete", "proposal", proposals["rival"])
    assert hone.json("store", "prune", "--older-than", "1h")["runs"] == []
    assert "1 run and 0 uploads would expire" in hone("store", "prune", "--older-than", "0s", "--dry-run").out
    size = Path(FOLDER, "store.db").stat().st_size
    assert hone.json("store", "prune", "--older-than", "0s")["runs"] == ["rival"]
    assert Path(FOLDER, "store.db").stat().st_size < size
    assert 'Run "rival" expired on' in hone.refused_as("NotFound", "get", "receipts", "rival")
    assert 'Run "rival" expired on' in hone("show", "rival").prose
    hone("report", "rival")
    hone("verify", proposals["first"])
