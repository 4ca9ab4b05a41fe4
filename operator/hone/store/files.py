"""A folder of files named by their digest."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hone.io import atomic
from hone.wire.canonical import digest


class Incoming:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self.size = 0

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._hash.update(chunk)
        self.size += len(chunk)

    @property
    def digest(self) -> str:
        return "sha256:" + self._hash.hexdigest()


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path | None:
        match = re.fullmatch(r"sha256:([0-9a-f]{64})", name)
        return self.folder / match[1] if match and (self.folder / match[1]).is_file() else None

    def read(self, name: str) -> bytes | None:
        path = self.path(name)
        data = path.read_bytes() if path else None
        return data if data is not None and digest(data) == name else None

    @contextmanager
    def incoming(self) -> Iterator[Incoming]:
        """Write a new file, which gets its name only when it is whole and on disk."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic.writing(self.folder, lambda: self.folder / incoming.digest.removeprefix("sha256:")) as file:
            incoming: Incoming = Incoming(file)
            yield incoming
        atomic.sync(self.folder)

    def written_before(self, time: float) -> list[str]:
        whole = (path for path in self.folder.glob("*") if path.suffix != atomic.PARTIAL)
        return [f"sha256:{path.name}" for path in whole if path.stat().st_mtime <= time]

    def size(self) -> int:
        """Return the total bytes of the files, leaving out partial ones."""
        return sum(path.stat().st_size for path in self.folder.glob("*") if path.suffix != atomic.PARTIAL)
