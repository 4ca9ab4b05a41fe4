"""Finds the trace files under paths, and packs a folder of them for a run."""

import errno
import gzip
import io
import os
import sys
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NoReturn, cast

from hone.api.errors import NotFound, PastLimit
from hone.app.files.paths import existing
from hone.observe.observation import Source
from hone.wire import limits

_NOT_ENTERED = {".git", "node_modules", "__pycache__"}


def files(paths: Sequence[Path]) -> list[Path]:
    """List the files under the paths, each once, however often and by whatever link it is named."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in [path] if str(path) == "-" else _under(path) if path.is_dir() else [existing(path)]:
            found.setdefault(Path(os.path.realpath(file)), file)
    # A link to a folder loses nothing if that folder is read under its own name.
    folders = [path.resolve() for path in paths if path.is_dir()]
    return [
        file for real, file in found.items() if not (_is_linked_folder(file) and any(map(real.is_relative_to, folders)))
    ]


class _Unopened(io.BufferedIOBase):
    """Stands for a file that cannot be opened, so that it gets a receipt and the other files are still read."""

    def __init__(self, error: OSError) -> None:
        self._error = error

    def read1(self, _: Any = -1, /) -> NoReturn:
        raise self._error


def opened(paths: Sequence[Path]) -> Iterator[Source]:
    for path in paths:
        if str(path) == "-":
            yield "stdin", sys.stdin.buffer
        else:
            with _open(path, alone=len(paths) == 1) as file:
                yield os.fsencode(path).decode(errors="replace"), file


def _open(path: Path, *, alone: bool) -> IO[bytes]:
    try:
        if _is_linked_folder(path):
            raise OSError(errno.EISDIR, "a link to a folder is not followed; name that folder too", str(path))
        return path.open("rb")
    except OSError as error:
        if alone:
            raise
        return cast("IO[bytes]", _Unopened(error))


def _is_linked_folder(path: Path) -> bool:
    return os.path.islink(path) and os.path.isdir(path)  # noqa: PTH112, PTH114 - Path's own raise if access is denied.


def _under(folder: Path) -> list[Path]:
    """List a folder's files, and what may hide some: folders that cannot be listed, and links that are not followed."""
    found: list[Path] = []
    refusals: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=refusals.append):
        folders[:] = [name for name in folders if name not in _NOT_ENTERED]
        found += [path for name in folders if (path := Path(parent, name)).is_symlink()]
        found += [path for name in names if (path := Path(parent, name)).is_file() or not path.exists()]
    found += [Path(each.filename) for each in refusals]
    if not found:
        raise NotFound(f"{folder} holds no files. Name the folder that holds the traces, documents or skills.")
    return sorted(found)


def pack(folder: Path, archive: Path) -> None:
    """Pack a folder as a tar. The same files give the same bytes, so applying a run again changes nothing."""
    found = _under(folder)
    if sum(path.stat().st_size for path in found if path.is_file()) > limits.TASK_BYTES:
        raise PastLimit(f"{folder} is past the limit of 1 GiB of evidence a run. Name some of its sessions.")
    with (
        archive.open("wb") as file,
        gzip.GzipFile("", "wb", 1, file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        for path in found:
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            if path.is_file() or not path.is_symlink():
                # Read at once, since a session that is still going on grows.
                content = path.read_bytes()
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
            elif not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
                # Its reader learns that something is missing, but not where the link led.
                entry.type, entry.linkname = tarfile.SYMTYPE, "/"
                tar.addfile(entry)
