"""Files named by their digest: what the store needs of them, and their form in a folder."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Protocol

from hone.io import atomic
from hone.io.strands import blocking
from hone.ports.store import RunRef
from hone.wire.canonical import digest


class Incoming:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self.size = 0
        self.new = False
        """Once it is stored: whether there was no such file before."""

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._hash.update(chunk)
        self.size += len(chunk)

    @property
    def digest(self) -> str:
        return "sha256:" + self._hash.hexdigest()


class Files(Protocol):
    """A tenant's uploads, or a run's blobs."""

    def path(self, name: str) -> Path | None:
        """Return a file on this machine with the content, which the caller checks."""

    def read(self, name: str) -> bytes | None:
        """Return the content, or None if it is absent or no longer has that digest."""

    def incoming(self, admit: Callable[[Incoming], None] = ...) -> AbstractContextManager[Incoming]:
        """Write a file, which appears only when it is whole and durable. `admit` is called last, and may raise."""

    def delete(self, name: str) -> bool: ...

    def clear(self) -> None: ...

    def written_before(self, time: float) -> list[str]: ...

    def size(self) -> int: ...


class Shelves(Protocol):
    """Where all of a store's files are."""

    def uploads(self, tenant: str) -> Files: ...

    def blobs(self, ref: RunRef, number: int) -> Files: ...

    def tenants(self) -> set[str]: ...

    def drop_tenant(self, tenant: str) -> None: ...


def hex_of(name: str) -> str | None:
    match = re.fullmatch(r"sha256:([0-9a-f]{64})", name)
    return match and match[1]


class Folder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path | None:
        return self.folder / found if (found := hex_of(name)) and (self.folder / found).is_file() else None

    def read(self, name: str) -> bytes | None:
        path = self.path(name)
        return blocking(lambda: data if digest(data := path.read_bytes()) == name else None) if path else None

    @contextlib.contextmanager
    def incoming(self, admit: Callable[[Incoming], None] = lambda _: None) -> Iterator[Incoming]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic.writing(self.folder, lambda: self.folder / incoming.digest.removeprefix("sha256:")) as file:
            incoming: Incoming = Incoming(file)
            yield incoming
            # Ahead of time, so that nothing waits between the admission and the new name.
            blocking(lambda: os.fsync(file.fileno()))
            admit(incoming)
            incoming.new = self.path(incoming.digest) is None
        blocking(lambda: atomic.sync(self.folder))

    def delete(self, name: str) -> bool:
        if path := self.path(name):
            blocking(path.unlink)
        return path is not None

    def clear(self) -> None:
        blocking(lambda: shutil.rmtree(self.folder, ignore_errors=True))

    def written_before(self, time: float) -> list[str]:
        return [f"sha256:{name}" for name, stat in self._whole() if stat.st_mtime <= time]

    def size(self) -> int:
        return sum(stat.st_size for _, stat in self._whole())

    def _whole(self) -> Iterator[tuple[str, os.stat_result]]:
        for path in self.folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.suffix != atomic.PARTIAL:
                    yield path.name, path.stat()


class Folders:
    def __init__(self, root: Path) -> None:
        self.root = root

    def uploads(self, tenant: str) -> Folder:
        return Folder(self.root / tenant / "uploads")

    def blobs(self, ref: RunRef, number: int) -> Folder:
        return Folder(self.root / ref.tenant / "runs" / ref.uid)

    def tenants(self) -> set[str]:
        return {folder.name for folder in self.root.iterdir()}

    def drop_tenant(self, tenant: str) -> None:
        Folder(self.root / tenant).clear()
