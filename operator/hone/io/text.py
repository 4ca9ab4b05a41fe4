"""Turns the bytes of a user's file into text. It may be in UTF-8, UTF-16 or UTF-32, with a byte order mark or not."""

import io
import json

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


def encodable(text: str) -> str:
    """Replace each lone surrogate with "?". JSON and file names can hold one, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()
