"""Turns the bytes of a user's file into text. It may be in UTF-8, UTF-16 or UTF-32, with a byte order mark or not."""

import codecs
import io
import json
from typing import IO

from hone.io.held import Held, chunks, head, opened

BOM = "\ufeff"
"""The byte order mark. `decode` drops it, but a profile's files keep theirs, and files joined with cat have several."""


def encoding_of(head: bytes) -> str:
    """Name the codec of a file from its first four bytes. The codec drops a mark, and plain UTF-8 is "utf-8".

    This is the rule by which `json.loads` reads bytes. The function is undocumented, so tests/io/test_text.py pins it.
    Decoders for the web know neither UTF-32 nor unmarked UTF-16, and those that guess misread short or Chinese text.
    """
    return json.detect_encoding(head)


def decode(data: bytes) -> str:
    """Return a file's text, with no leading mark and with line feeds as line ends. Raises UnicodeDecodeError."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data)).read()


def streamed(held: Held) -> IO[str]:
    """Open a file to read what `decode` would return, a part at a time."""
    return io.TextIOWrapper(opened(held), encoding_of(head(held, 4)))


def first_fault(held: Held) -> tuple[int, str] | None:
    """Return the line at which a file cannot be decoded, and the name of its encoding, or None if all of it can."""
    decoder, line = codecs.getincrementaldecoder(encoding_of(head(held, 4)))(), 1
    try:
        for chunk in chunks(held):
            decoder.decode(chunk)
            line += chunk.count(b"\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start), error.encoding
    return None


def encodable(text: str) -> str:
    """Replace each lone surrogate with "?". JSON and file names can hold one, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()
