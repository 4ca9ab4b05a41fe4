"""Tells whether a file or a row that no format recognises could still hold calls."""

import re
from pathlib import PurePosixPath

from hone.observe.compression import decompressor
from hone.observe.unpack import is_tar

CALLS = re.compile(
    rb'"(?:(?:input|output|prompt|completion)_?tokens|promptTokenCount|span_?id|resource_?spans'
    rb'|gen_ai\.[\w.]+|llm\.token_count[\w.]*)"\s*:',
    re.IGNORECASE,
)
"""A JSON key that only a record of calls has. It does not match inside a string, where quotes are escaped."""
UNKNOWN = "calls in an unknown format"

_ARCHIVES = {
    b"PK\x03\x04": "zip",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "rar",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xff\x06\x00\x00sNaPpY": "snappy",
    b"\x1f\x9d": "compress",
    b"LZIP\x01": "lzip",
}
# Office documents and e-books are zip files too.
_DOCUMENT = re.compile(rb"\[Content_Types\]\.xml|docProps/|mimetypeapplication/")
_ATTRIBUTES = re.compile(rb"gen_ai\.|llm\.token_count|openinference\.|ai\.operationId")
_CONTROL = re.compile(rb"[\x00-\x06]")
_DATA = frozenset({".jsonl", ".ndjson", ".json", ".log", ".pb", ".binpb", ".otlp", ".parquet"})


def is_data(name: str, head: bytes) -> bool:
    """Whether a file looks like data, as opposed to prose or source code, which may quote a trace without being one."""
    return head.lstrip()[:1] in (b"{", b"[") or not _DATA.isdisjoint(PurePosixPath(name.lower()).suffixes)


def why_unread(name: str, head: bytes) -> str | None:
    """What keeps a file that starts so from being read, or None if nothing suggests that it holds calls."""
    if decompressor(head) or is_tar(head):
        return "packed in too many layers; unpack it"
    for start, kind in _ARCHIVES.items():
        if head.startswith(start) and not _DOCUMENT.search(head):
            return f"packed with {kind}; unpack it"
    if is_data(name, head) and CALLS.search(head):
        return UNKNOWN
    # macOS keeps a file's attributes in a binary twin, whose name starts with "._".
    binary = _CONTROL.search(head) and not PurePosixPath(name).name.startswith("._")
    return "binary; export it as JSON" if binary and (is_data(name, b"") or _ATTRIBUTES.search(head)) else None
