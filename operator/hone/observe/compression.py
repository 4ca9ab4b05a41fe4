"""Recognises compressed streams by their first bytes, and undoes them in pieces of a bounded size."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import zstandard

from hone.wire import limits

DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError)
"""What a stream raises when it is cut off, damaged or unreadable."""

_PIECE_BYTES = 64 * limits.KIB
# A stream says how much memory its reader must set aside. This is enough for `xz -9` and `zstd --long`.
_WINDOW_BYTES = 128 * limits.MIB
# Four bytes of zstd can stand for 128 KiB, so this much input gives at most 8 MiB.
_ZSTD_STEP = 256

Decompress = Callable[[io.BufferedReader], Iterator[bytes]]


def pieces(source: Any) -> Iterator[bytes]:
    return iter(partial(source.read1, _PIECE_BYTES), b"")


def _xz(stream: io.BufferedReader) -> Iterator[bytes]:
    """Decompress xz within a memory limit, which LZMAFile does not offer."""
    rest = b""
    while rest := rest or stream.read(_PIECE_BYTES):
        # Zeros may pad the gap between two streams.
        if rest := rest.lstrip(b"\0"):
            decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=_WINDOW_BYTES)
            yield decoder.decompress(rest, _PIECE_BYTES)
            while not decoder.eof:
                yield decoder.decompress(_more(stream, _PIECE_BYTES) if decoder.needs_input else b"", _PIECE_BYTES)
            rest = decoder.unused_data


def _zstd(stream: io.BufferedReader) -> Iterator[bytes]:
    """Decompress zstd frame by frame, since the library's stream reader does not report a frame that is cut off."""
    decompressor, rest = zstandard.ZstdDecompressor(max_window_size=_WINDOW_BYTES), b""
    while rest := rest or stream.read(_ZSTD_STEP):
        frame = decompressor.decompressobj()
        yield frame.decompress(rest)
        while not frame.eof:
            yield frame.decompress(_more(stream, _ZSTD_STEP))
        rest = frame.unused_data


def _more(stream: io.BufferedReader, size: int) -> bytes:
    if data := stream.read(size):
        return data
    raise EOFError("it ends too soon")


_STARTS: dict[re.Pattern[bytes], Decompress] = {
    re.compile(rb"\x1f\x8b"): lambda stream: pieces(gzip.GzipFile(fileobj=stream)),
    re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"): lambda stream: pieces(bz2.BZ2File(stream)),
    re.compile(rb"\xfd7zXZ\x00"): _xz,
    # A zstd stream may start with a frame that readers skip.
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"): _zstd,
}


def decompressor(head: bytes) -> Decompress | None:
    return next((undo for start, undo in _STARTS.items() if start.match(head)), None)
