"""Opens the operator's store: in PostgreSQL if it has a URL, and otherwise on its volume."""

import contextlib
import logging
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from hone.store.postgres_store import PostgresStore
from hone.store.store import LOCK, SqliteStore, SqlStore

_SPARE_BYTES = 4 << 20
_DISABLED = "Applying is off. Set the chart's apply.enabled to true."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Storage:
    store: SqlStore
    again: Callable[[], SqlStore]
    """Opens it once more, with connections of its own."""
    applying_is_off: str | None

    def check_afresh(self) -> None:
        with contextlib.closing(self.again()) as store:
            store.check()


@contextlib.contextmanager
def in_postgres(url: str, *, enabled: bool) -> Iterator[Storage]:
    with contextlib.closing(PostgresStore(url)) as store:
        yield Storage(store, lambda: PostgresStore(url), None if enabled else _DISABLED)


@contextlib.contextmanager
def on_volume(configured: Path, *, persistent: bool, enabled: bool) -> Iterator[Storage]:
    folder, off = store_folder(configured, persistent=persistent, enabled=enabled)
    log.info("Taking the lock on the store in %s.", folder)
    with FileLock(folder / LOCK), contextlib.closing(open_store(folder)) as store:
        store.remove_partial_files()
        # On a full disk it must start all the same.
        with contextlib.suppress(sqlite3.OperationalError):
            store.drop_partial()
        yield Storage(store, lambda: SqliteStore(folder), off)


def store_folder(configured: Path, *, persistent: bool, enabled: bool) -> tuple[Path, str | None]:
    """Where the store goes, and why applying is off."""
    try:
        tempfile.TemporaryFile(dir=configured).close()
    except OSError as error:
        unwritable = f"the store's volume is not writable ({error.strerror})"
        return Path(tempfile.mkdtemp()), f"Applying is off: {unwritable}. Mend it and restart the operator."
    if not persistent:
        volatile = "the store is not persistent, so receipts could be lost"
        return configured, f"Applying is off: {volatile}. Set the chart's persistence.enabled."
    return configured, None if enabled else _DISABLED


def open_store(folder: Path) -> SqliteStore:
    """Open the store. That takes a little disk space, which a file keeps in reserve, so reverts work on a full disk."""
    spare = folder / "spare"
    # Only a part, so that a kill just now leaves some for the next start.
    with contextlib.suppress(FileNotFoundError):
        os.truncate(spare, max(0, spare.stat().st_size - _SPARE_BYTES // 16))
    store = SqliteStore(folder)
    # On a full disk it takes what is left.
    with contextlib.suppress(OSError), spare.open("ab") as file:
        file.write(os.urandom(max(0, _SPARE_BYTES - file.tell())))
    return store
