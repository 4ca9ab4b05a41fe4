"""Writes a file that appears whole or not at all, wherever the process is killed."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

PARTIAL = ".partial"
"""The suffix of a file that is still being written, or that a kill left behind."""


@contextlib.contextmanager
def writing(folder: Path, destination: Callable[[], Path], mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Yield a new file in `folder`. When the block ends, flush it to disk and rename it over `destination()`.

    `destination` is called last, so it can name the file by its content, or raise to leave everything as it was.
    The umask applies to `mode`. To make the new name survive a power cut too, `sync` the folder afterwards.
    """
    # No key of a profile starts with "..", so an import passes over what a kill leaves behind.
    partial = folder / f"..hone-{secrets.token_hex(8)}{PARTIAL}"
    handle = os.open(partial, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(handle, "w+b") as file:
            yield file
            file.flush()
            os.fsync(handle)
        partial.replace(destination())
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file's content, or the names in a folder, are on disk."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
