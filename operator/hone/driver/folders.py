"""Writes and reads folders that untrusted programs can change meanwhile, so no link is ever followed."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from hone.wire import files, limits

_NOT_COLLECTED = (".git", "__pycache__")


class TooMuch(Exception):
    """The folder holds more bytes or entries than may be collected."""


@contextlib.contextmanager
def _opened(name: str | Path, flags: int, within: int | None = None, mode: int = 0o644) -> Iterator[int]:
    # Without O_NONBLOCK, opening a FIFO would wait for a writer.
    descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode, dir_fd=within)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _entered(root: Path, parts: list[str], *, create: bool) -> Iterator[int]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(_opened(root, os.O_DIRECTORY))
        for part in parts:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            folder = stack.enter_context(_opened(part, os.O_DIRECTORY, folder))
        yield folder


def write(root: Path, folder: str, given: files.Files) -> None:
    """Makes `folder` under `root`, and fills it. Raises OSError."""
    with _entered(root, folder.split("/"), create=True):
        pass
    for path, file in given.items():
        if fault := files.unsafe(path):
            raise OSError(f"A path {fault}.")
        *parts, name = f"{folder}/{path}".split("/")
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if file["executable"] else 0o644
        with (
            _entered(root, parts, create=True) as within,
            _opened(name, flags, within, mode) as descriptor,
            open(descriptor, "wb", closefd=False) as written,
        ):
            written.write(files.content(file))


class _Reader:
    def __init__(self) -> None:
        self.found: files.Files = {}
        self._bytes, self._entries = limits.LEFT_BYTES, limits.LEFT_ENTRIES

    def walk(self, folder: int, prefix: str) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                self._entries -= 1
                if self._entries < 0:
                    raise TooMuch
                path = prefix + entry.name
                plain = entry.is_file(follow_symlinks=False) or entry.is_dir(follow_symlinks=False)
                if plain and entry.name not in _NOT_COLLECTED and not files.unsafe(path):
                    with contextlib.suppress(OSError), _opened(entry.name, os.O_RDONLY, folder) as descriptor:
                        self._take(descriptor, path)

    def _take(self, descriptor: int, path: str) -> None:
        # It may have become something else since it was listed.
        mode = os.fstat(descriptor).st_mode
        if stat.S_ISDIR(mode):
            self.walk(descriptor, path + "/")
        elif stat.S_ISREG(mode):
            with open(descriptor, "rb", closefd=False) as opened:
                content = opened.read(self._bytes + 1)
            self._bytes -= len(content) + len(path)
            if self._bytes < 0:
                raise TooMuch
            self.found[path] = files.file(content, bool(mode & stat.S_IXUSR))


def read(root: Path, folder: str) -> files.Files:
    """Read the folder's plain files. Raises TooMuch past a limit."""
    reader = _Reader()
    with contextlib.suppress(OSError), _entered(root, folder.split("/"), create=False) as descriptor:
        reader.walk(descriptor, "")
    return reader.found
