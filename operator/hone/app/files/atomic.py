"""Writes a file that appears whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hone.api.errors import BadInput
from hone.app.files.profile_import import refuse_obstacle


@contextlib.contextmanager
def new_file(path: Path, *, force: bool) -> Iterator[IO[bytes]]:
    """Refuses on entry, before any work is done for the file, and again if one has appeared meanwhile."""
    _refuse_existing(path, force)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".hone-", suffix=".partial")
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Name another file.") from None
    try:
        with os.fdopen(handle, "w+b") as file:
            yield file
            file.flush()
            os.fsync(handle)
        _refuse_existing(path, force)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _refuse_existing(path: Path, force: bool) -> None:
    refuse_obstacle(path)
    if os.path.lexists(path) and not force:
        raise BadInput(f"{path} exists, so nothing was written. Name another file, or add --force.")
