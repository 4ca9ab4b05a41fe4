"""A file's content, wherever it is held: in memory, under a path, or in a part of a temporary file."""

import contextlib
import io
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from hone.io.spill import append_to, writing
from hone.wire import limits


@dataclass(frozen=True)
class Part:
    """A range of an open file. Many downloads share one file, since a process can keep only so many open."""

    file: IO[bytes]
    start: int
    size: int


Held = bytes | Path | Part
_CHUNK = limits.MIB // 4


class _Reader(io.RawIOBase):
    def __init__(self, part: Part) -> None:
        self._part, self._done = part, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._next(self._part.size)

    def _next(self, most: int) -> bytes:
        part = self._part
        data = os.pread(part.file.fileno(), min(most, part.size - self._done), part.start + self._done)
        self._done += len(data)
        return data


def opened(held: Held) -> io.BufferedReader:
    if isinstance(held, Path):
        return held.open("rb")
    raw: Any = io.BytesIO(held) if isinstance(held, bytes) else _Reader(held)
    return io.BufferedReader(raw)


def whole(held: Held) -> bytes:
    if isinstance(held, bytes):
        return held
    with opened(held) as stream:
        return stream.read()


def head(held: Held, size: int) -> bytes:
    with opened(held) as stream:
        return stream.read(size)


def chunks(held: Held) -> Iterator[bytes]:
    with opened(held) as stream:
        while chunk := stream.read(_CHUNK):
            yield chunk


def _owning(file: IO[bytes]) -> Part:
    """Return all of the file as a part, which closes it when it goes."""
    weakref.finalize(part := Part(file, 0, os.fstat(file.fileno()).st_size), file.close)
    return part


def pinned(path: Path) -> Part:
    """Open a file, so that it stays the same one if its path is removed or replaced."""
    return _owning(path.open("rb", buffering=0))


def spooled(content: Iterable[bytes]) -> Part:
    """Write the content to a temporary file."""
    with contextlib.ExitStack() as stack:
        with writing():
            file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
        for chunk in content:
            append_to(file, chunk)
        stack.pop_all()
    return _owning(file)


def size_of(held: Held) -> int:
    return len(held) if isinstance(held, bytes) else held.stat().st_size if isinstance(held, Path) else held.size
