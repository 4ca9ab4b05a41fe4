"""Restores a backup. Nothing of the present store moves until the whole backup has been unpacked and checked."""

import contextlib
import shutil
import sqlite3
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from hone.api.errors import BadInput, BadOption, Corrupt, TryLater
from hone.api.reasons import Why
from hone.engine.runtime.state import RunState
from hone.local.locks import FolderLock
from hone.local.records import LocalRecords
from hone.ports.clock import Clock
from hone.store import backups, swap
from hone.store.store import LOCK, RECORDS, SqliteStore

_IN_USE = {
    True: "Let the hone command that uses it end, or stop it, and restore again.",
    False: "Stop the operator first, with the chart's maintenance=true, and restore again.",
}
_OTHER_KIND = {
    True: "is of a --local folder, which an operator cannot use. Restore it with --local DIR.",
    False: "is of an operator's store, whose objects are in its cluster. Restore it in the operator's pod.",
}


@dataclass(frozen=True)
class Restored:
    index: backups.Index
    stopped: list[str]
    """Runs that were unfinished in the backup, as NAMESPACE/NAME."""
    not_carried: list[str]
    replaced: Path | str | None
    """The folder, or PostgreSQL's schema, that now holds the earlier store."""


def check(file: IO[bytes], shown: str) -> backups.Index:
    with tempfile.TemporaryDirectory() as scratch:
        return _unpacked(file, shown, Path(scratch))


def restore(file: IO[bytes], shown: str, folder: Path, *, local: bool, resume: bool) -> Restored:
    in_use = _in_use(folder, local=local)
    with FolderLock(folder / LOCK).if_free() as free, contextlib.ExitStack() as stack:
        if not free:
            raise in_use
        swap.finish(folder)
        if swap.is_open(folder):
            raise in_use
        new = folder / "unpacking"
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, new, ignore_errors=True)
        index, stopped = _prepared(file, shown, new, local=local, resume=resume)
        # Again, since unpacking takes time and a reader takes no lock.
        if swap.is_open(folder):
            raise in_use
        not_carried = swap.carry_over(folder, new)
        return Restored(index, stopped, not_carried, swap.replace(folder, new))


def restore_to_postgres(file: IO[bytes], shown: str, url: str, *, resume: bool) -> Restored:
    # Imported here, so that a store in a folder never loads the driver.
    from hone.store import transfer
    from hone.store.postgres import PostgresDatabase

    with contextlib.closing(PostgresDatabase(url)) as database, tempfile.TemporaryDirectory() as scratch:
        index, stopped = _prepared(file, shown, Path(scratch), local=False, resume=resume)
        try:
            return Restored(
                index, stopped, *transfer.replace(database, Path(scratch), _in_use("PostgreSQL", local=False))
            )
        except sqlite3.DatabaseError as error:
            raise Corrupt(f"{shown} cannot be restored: {error}") from None


def _in_use(where: object, *, local: bool) -> TryLater:
    return TryLater(f"The store in {where} is in use, so nothing was restored. {_IN_USE[local]}")


def _prepared(
    file: IO[bytes], shown: str, folder: Path, *, local: bool, resume: bool
) -> tuple[backups.Index, list[str]]:
    index = _unpacked(file, shown, folder)
    if index.local != local:
        raise BadOption(f"{shown} {_OTHER_KIND[index.local]}")
    return index, [] if resume else _stop_unfinished(folder, index.time)


def _unpacked(file: IO[bytes], shown: str, folder: Path) -> backups.Index:
    index = backups.unpack(file, shown, folder)
    try:
        SqliteStore(folder).close()
        if index.local:
            LocalRecords(folder / RECORDS, Clock()).close()
    except BadInput as error:
        raise error.reworded(f"{shown} cannot be restored: {error.message.removeprefix(f'{folder}/')}") from None
    except sqlite3.Error as error:
        raise Corrupt(f"{shown} cannot be restored: {error}") from None
    return index


def _stop_unfinished(folder: Path, time: str) -> list[str]:
    """Stop the runs that the backup left unfinished. Their later spend is unknown, so they could overspend."""
    stopped = []
    with contextlib.closing(SqliteStore(folder)) as store:
        for run in filter(None, (store.open(ref.uid) for ref in store.runs())):
            # One that cannot be read goes into quarantine.
            with contextlib.suppress(ValidationError):
                state = RunState.model_validate_json(run.document("state", "") or "")
                if state.outcome in (None, "budget-exhausted") or state.gave_up:
                    state.outcome = None if state.gave_up else state.outcome
                    final = None if state.mendable else state.problem
                    state.mendable = state.gave_up = False
                    state.problem = final or Why(
                        "StoreRestored",
                        f"The store was restored to {time}, so what this run spent after that is not known. Run again.",
                    )
                    run.put_document("state", "", state.model_dump_json())
                    stopped.append(f"{run.ref.namespace}/{run.ref.name}")
    return stopped
