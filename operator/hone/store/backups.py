"""A backup: a zip of the databases and files, taken while the store is in use."""

import contextlib
import math
import re
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal

from pydantic import ValidationError

import hone
from hone.api.base import Model
from hone.api.errors import Corrupt, NotSetUp, quote
from hone.io import zips
from hone.store.store import DATABASES, RECORDS, TENANTS, SqliteStore
from hone.wire import limits
from hone.wire.canonical import canonical

_INDEX = "hone-backup.json"
_FILE = re.compile(rf"{TENANTS}/[-\w]+/(uploads|runs/[-\w]+)/[0-9a-f]{{64}}", re.ASCII)
# The other files are bounded by the room on the disk.
_ZIP = zips.Format(
    "backup", _INDEX, "HoneBackup", "hone store backup", lambda name: 64 * limits.KIB if name == _INDEX else math.inf
)


class Index(Model):
    kind: Literal["HoneBackup"] = "HoneBackup"
    format: Literal[1] = 1
    hone: str
    time: str
    local: bool
    """Whether it is of a --local folder, and so holds that folder's objects too."""
    runs: int
    files: int


def write(folder: Path, out: IO[bytes], time: str) -> Index:
    """Back up the store as of one moment. A --local folder must be locked, so that its objects match that moment."""
    local = (folder / RECORDS).exists()
    with contextlib.ExitStack() as stack:
        live = stack.enter_context(contextlib.closing(SqliteStore(folder)))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        databases = [*DATABASES, *([RECORDS] if local else [])]
        for name in databases:
            _copy(folder / name, scratch / name)
        archive = stack.enter_context(
            zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False)
        )
        # A file is written before the row that cites it, and never changes.
        for name in filter(_FILE.fullmatch, _listed(folder, TENANTS)):
            with contextlib.suppress(FileNotFoundError):
                archive.write(folder / name, name)
        with contextlib.closing(SqliteStore(scratch)) as copy:
            # So only a run that was deleted meanwhile can lack files.
            copy.drop_partial()
            for ref in set(copy.runs()) - set(live.runs()):
                copy.drop(ref)
            runs = len(copy.runs())
        for name in databases:
            archive.write(scratch / name, name)
        # Last, so that a backup that failed halfway is not taken for one.
        index = Index(hone=hone.__version__, time=time, local=local, runs=runs, files=len(archive.namelist()))
        archive.writestr(_INDEX, canonical(index.dump()))
    return index


def _listed(folder: Path, name: str) -> Iterator[str]:
    """List a folder's files. Path.rglob would skip a folder that it may not read, and fail at one just deleted."""
    with contextlib.suppress(FileNotFoundError):
        for path in sorted((folder / name).iterdir()):
            yield from _listed(folder, f"{name}/{path.name}") if path.is_dir() else [f"{name}/{path.name}"]


def _copy(source: Path, copy: Path) -> None:
    try:
        with contextlib.closing(sqlite3.connect(source, timeout=30)) as connection:
            connection.execute("VACUUM INTO ?", (str(copy),))
    except sqlite3.OperationalError as error:
        raise NotSetUp(
            f"{source} cannot be copied: {error}. Check that {tempfile.gettempdir()} has room for it, or set TMPDIR."
        ) from None


def unpack(file: IO[bytes], shown: str, folder: Path) -> Index:
    """Unpack a backup into an empty folder. Raises BadInput unless it is whole."""
    with zips.opened(file, shown, _ZIP) as (archive, said):
        try:
            index = Index.model_validate(said)
        except ValidationError:
            raise Corrupt(f"{shown} is damaged: {_INDEX} was altered. {_ZIP.remedy}") from None
        _check_names(archive, index, shown)
        if (size := sum(each.file_size for each in archive.infolist())) > shutil.disk_usage(folder).free:
            raise NotSetUp(f"{shown} unpacks to {size:,} bytes, more than {folder.parent} has free. Make room.")
        try:
            for name in set(archive.namelist()) - {_INDEX}:
                _extract(archive, name, folder / name)
        except zips.DAMAGE as error:
            raise Corrupt(f"{shown} is damaged: {error}. {_ZIP.remedy}") from None
    return index


def _check_names(archive: zipfile.ZipFile, index: Index, shown: str) -> None:
    present, fixed = set(archive.namelist()), {_INDEX, *DATABASES, *([RECORDS] if index.local else [])}
    if strange := [name for name in present - fixed if not _FILE.fullmatch(name)]:
        raise Corrupt(f"{shown} holds {quote(min(strange))}, which is no part of a store. {_ZIP.remedy}")
    if not fixed <= present or len(present) != index.files + 1:
        raise Corrupt(f"{shown} is damaged: its files are not those of its index. {_ZIP.remedy}")


def _extract(archive: zipfile.ZipFile, name: str, path: Path) -> None:
    """Extract one member, readable by its owner alone. zipfile checks its CRC at the end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with archive.open(name) as member, path.open("wb") as file:
        shutil.copyfileobj(member, file)
