"""Writes the file that a command was asked for: whole or not at all, and over another only with --force."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hone.api.errors import AlreadyExists, NotSetUp
from hone.app.files.profile_import import refuse_obstacle
from hone.io import atomic


@contextlib.contextmanager
def new_file(path: Path, *, force: bool) -> Iterator[IO[bytes]]:
    """Write a file atomically. An existing one is refused on entry, before any work is done, and again at the end."""
    _vacant(path, force).parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(atomic.writing(path.parent, lambda: _vacant(path, force)))
        except OSError as error:
            raise NotSetUp(f"{path} cannot be written: {error.strerror}. Name another file.") from None
        yield file


def _vacant(path: Path, force: bool) -> Path:
    refuse_obstacle(path)
    if os.path.lexists(path) and not force:
        raise AlreadyExists(f"{path} exists, so nothing was written. Name another file, or add --force.")
    return path
