"""Opens compressed files and tar archives, by content, as streams of UTF-8."""

import codecs
import io
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from hone.api.errors import PastLimit
from hone.io.text import encoding_of
from hone.observe.compression import DAMAGE, decompressor, pieces
from hone.wire import limits

HEAD_BYTES = 64 * limits.KIB
_DAMAGE = (*DAMAGE, tarfile.TarError)
# An uploaded folder is a compressed archive, and may hold another with compressed files. More can only be a bomb.
_LAYERS = 5

Meter = Callable[[bytes], bytes]


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"It cannot be read ({error.strerror})."
    return f"The archive is cut off or damaged ({error}), so the rest of it is lost."


def bounded(refusal: str) -> Meter:
    """Build a meter that limits unpacking, since a small archive can be any size."""
    unpacked = 0

    def meter(chunk: bytes) -> bytes:
        nonlocal unpacked
        if (unpacked := unpacked + len(chunk)) > limits.UNPACKED_BYTES:
            raise PastLimit(refusal)
        return chunk

    return meter


class _Chunks(io.RawIOBase):
    """A stream over chunks. Damage ends it instead of raising, so that no buffer above it loses what came before."""

    def __init__(self, chunks: Iterator[bytes], on_damage: Callable[[str], object]) -> None:
        self._chunks, self._on_damage, self._rest = chunks, on_damage, memoryview(b"")
        self._size = self._checksum = 0

    def content(self) -> tuple[int, int]:
        return self._size, self._checksum

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        try:
            while filled < len(buffer):
                while not self._rest:
                    self._rest = memoryview(next(self._chunks))
                    self._size += len(self._rest)
                    self._checksum = zlib.crc32(self._rest, self._checksum)
                taken, self._rest = self._rest[: len(buffer) - filled], self._rest[len(buffer) - filled :]
                buffer[filled : filled + len(taken)] = taken
                filled += len(taken)
        except StopIteration:
            pass
        except _DAMAGE as error:
            self._chunks = iter(())
            self._on_damage(_reason(error))
        return filled


class Member(NamedTuple):
    name: str
    stream: io.BufferedReader
    content: Callable[[], tuple[int, int]]
    """The size and checksum of what has been read, which are the same for every copy, however it was packed."""


def members(
    name: str,
    source: IO[bytes],
    on_damage: Callable[[str, str], object],
    meter: Meter | None = None,
    on_link: Callable[[str], object] = str,
) -> Iterator[Member]:
    """Yield each file in `source`. One must be read before the next is asked for.

    `meter` is handed each layer's bytes, and stops a bomb by raising; the default one allows 4 GiB.
    `on_link` is told of each symbolic link that leads out of an archive.
    """
    metered = meter or bounded("An archive unpacks to more than the limit of 4 GiB. Put fewer files in it.")

    def buffered(name: str, chunks: Iterator[bytes]) -> Member:
        raw = _Chunks(chunks, partial(on_damage, name))
        return Member(name, io.BufferedReader(raw, 4 * HEAD_BYTES), raw.content)

    def within(name: str, chunks: Iterator[bytes], layers: int) -> Iterator[Member]:
        whole = buffered(name, map(metered, chunks))
        stream = whole.stream
        head = stream.peek()
        if layers and (decompress := decompressor(head)):
            yield from within(name, decompress(stream), layers - 1)
        elif layers and is_tar(head):
            try:
                with tarfile.open(fileobj=stream, mode="r|") as archive:
                    for member in archive:
                        if member.isfile() and (inner := archive.extractfile(member)):
                            yield from within(member.name, pieces(inner), layers - 1)
                        elif member.issym() and _leads_out(member):
                            on_link(member.name)
            except _DAMAGE as error:
                on_damage(name, _reason(error))
        elif (encoding := encoding_of(head)) == "utf-8":
            yield whole
        else:
            yield buffered(name, map(str.encode, codecs.iterdecode(pieces(stream), encoding, "replace")))

    return within(name, pieces(source), _LAYERS)


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and b"\0" in head[:257]


def _leads_out(link: tarfile.TarInfo) -> bool:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.linkname))
    return target.partition("/")[0] in ("", "..")
