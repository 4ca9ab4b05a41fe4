"""A copy of the manifest's folder for a local sidecar, so that the files it writes end with it."""

import shutil
from collections import deque
from pathlib import Path

from hone.wire import limits

# The folder can be a whole repository, and it is copied for every set of sidecars.
_ENTRIES, _BYTES = 1000, 64 * limits.MIB
_DEPENDENCIES = {".git", ".venv", "venv", "node_modules", "__pycache__"}


def mirror(source: Path, copy: Path) -> None:
    """Copy a folder breadth first. Dependencies, and whatever is past the limits, are linked instead."""
    entries, size, folders = 0, 0, deque([(source, copy)])
    while folders:
        original, made = folders.popleft()
        try:
            found = sorted(original.iterdir())
        except OSError:
            found = None
        if found is None or (made != copy and entries + len(found) > _ENTRIES):
            made.symlink_to(original)
            continue
        made.mkdir()
        entries += len(found)
        for each in found:
            if each.is_dir() and not (each.is_symlink() or each.name in _DEPENDENCIES or copy.is_relative_to(each)):
                folders.append((each, made / each.name))
            elif (taken := _copied(each, made / each.name, _BYTES - size)) is None:
                (made / each.name).symlink_to(each)
            else:
                size += taken


def _copied(file: Path, to: Path, room: int) -> int | None:
    """Copy a file and return its size, or None if it is not a plain file, does not fit or cannot be read."""
    try:
        if not file.is_file() or (size := file.stat().st_size) > room:
            return None
        shutil.copy2(file, to)
    except OSError:
        to.unlink(missing_ok=True)
        return None
    return size
