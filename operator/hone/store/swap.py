"""Puts one store in the place of another, which is kept. After a kill, `finish` takes it up where it stopped."""

import contextlib
import itertools
import shutil
import sqlite3
from pathlib import Path

from hone.api.errors import BadInput
from hone.io import atomic
from hone.store.sqlite import RESTORING, SqliteDatabase
from hone.store.store import DATABASES, RECORDS, TENANTS

_PARTS = (TENANTS, *(name + suffix for name in (*DATABASES, RECORDS) for suffix in ("", "-wal", "-shm")))
_OLD, _CLEARED = "replaced", "cleared"

# Two copies of one store share the looks from before they parted. Any other store began counting at 0.
_COUNTS = """
    INSERT INTO main.{0} SELECT * FROM old.{0} WHERE true ON CONFLICT DO UPDATE SET count = iif(
        EXISTS (SELECT 1 FROM main.settings JOIN old.settings USING (name, value) WHERE name = 'secret'),
        max(count, excluded.count), count + excluded.count)
    """
_SUSPECTS = "INSERT OR IGNORE INTO main.suspects SELECT * FROM old.suspects"
_INPUTS = """
    INSERT INTO main.inputs SELECT * FROM old.inputs WHERE true
        ON CONFLICT DO UPDATE SET searched = max(searched, excluded.searched)
    """
_SEEN = """
    REPLACE INTO main.seen SELECT * FROM old.seen AS later WHERE NOT EXISTS (
        SELECT 1 FROM main.seen WHERE (tenant, key) = (later.tenant, later.key) AND picked > later.picked);
    INSERT OR IGNORE INTO main.compared SELECT * FROM old.compared ORDER BY rowid
    """
_LOOKS = ";".join([*map(_COUNTS.format, ("looks", "free", "settled")), _SUSPECTS, _INPUTS, _SEEN])
_FEEDBACK = """
    INSERT OR IGNORE INTO main.feedback
        SELECT NULL, tenant, target, uid, subject, retraction, body FROM old.feedback ORDER BY number;
    REPLACE INTO main.feedback_sizes SELECT tenant, sum(length(CAST(body AS BLOB))) FROM main.feedback GROUP BY tenant
    """
_YARDSTICKS = """
    INSERT OR IGNORE INTO main.yardsticks
        SELECT NULL, tenant, target, uid, id, late, bytes, body FROM old.yardsticks ORDER BY number
    """
_CARRIED = (
    ("looks", DATABASES[0], _LOOKS),
    ("feedback", DATABASES[0], _FEEDBACK),
    ("private feedback", DATABASES[1], _FEEDBACK),
    ("yardsticks", DATABASES[0], _YARDSTICKS),
)


def is_open(folder: Path) -> bool:
    """Whether a process has one of its databases open. One that only reads, such as `hone ui`, takes no other lock."""
    for path in filter(Path.is_file, (folder / name for name in (*DATABASES, RECORDS))):
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                return True
    return False


def carry_over(old: Path, new: Path) -> list[str]:
    """Copy looks, feedback and yardsticks, which must never go back in time. Return the names of any that are lost."""
    lost = []
    # The old store may not have been opened since an upgrade. If it cannot be, that shows below.
    with contextlib.suppress(BadInput):
        if (old / DATABASES[0]).is_file():
            SqliteDatabase(old / DATABASES[0]).close()
    for what, name, script in _CARRIED:
        try:
            with contextlib.closing(sqlite3.connect((new / name).absolute().as_uri(), uri=True)) as connection:
                connection.execute("ATTACH ? AS old", (f"{(old / name).absolute().as_uri()}?mode=rw",))
                connection.executescript(f"BEGIN; {script}; COMMIT")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise
            lost.append(what)
    return lost


def replace(folder: Path, new: Path) -> Path | None:
    """Swap in `new`, which is inside `folder`, and return where the old store now is, if there was one."""
    for path in (*new.rglob("*"), new):
        atomic.sync(path)
    # From here on, nothing opens the folder until all of it has moved.
    new.rename(folder / RESTORING)
    return finish(folder)


def finish(folder: Path) -> Path | None:
    new = folder / RESTORING
    if not new.exists():
        return None
    if not (new / _CLEARED).exists():
        (new / _OLD).mkdir(exist_ok=True, mode=0o700)
        _move(folder, new / _OLD)
        (new / _CLEARED).touch()
        atomic.sync(new)
    _move(new, folder)
    kept = None
    if any((new / _OLD).glob("*")):
        kept = next(path for n in itertools.count(1) if not (path := folder / f"{_OLD}-{n}").exists())
        (new / _OLD).rename(kept)
    # Renamed first: without its mark, what is left would pass for a store that has still to move in.
    shutil.rmtree(done := folder / f"{RESTORING}.done", ignore_errors=True)
    new.rename(done)
    atomic.sync(folder)
    shutil.rmtree(done)
    return kept


def _move(source: Path, target: Path) -> None:
    for name in _PARTS:
        if (source / name).exists():
            (source / name).rename(target / name)
    atomic.sync(source)
    atomic.sync(target)
