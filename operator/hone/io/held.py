"""A file's content, wherever it is held: in memory, under a path, or in a part of a temporary file."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any


@dataclass(frozen=True)
class Part:
    """A range of an open file. Many downloads share one file, since a process can keep only so many open."""

    file: IO[bytes]
    start: int
    size: int


Held = bytes | Path | Part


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


def size_of(held: Held) -> int:
    return len(held) if isinstance(held, bytes) else held.stat().st_size if isinstance(held, Path) else held.size
