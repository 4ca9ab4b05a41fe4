"""One spelling for each JSON value, so that equal values have equal digests."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

Json: TypeAlias = Any

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def canonical(value: Json) -> bytes:
    return _ENCODER.encode(value).encode()


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def digest_lines(lines: Iterable[str]) -> str:
    """The digest of the file that would hold these lines."""
    state = hashlib.sha256()
    for line in lines:
        state.update(line.encode() + b"\n")
    return "sha256:" + state.hexdigest()


def short(full: str) -> str:
    return full.removeprefix("sha256:")[:12]


def fingerprint(*parts: Json) -> str:
    """Hash JSON values into 32 hexadecimal characters."""
    # The canonical list of them, spelt part by part, since the encoder is quick for a string alone.
    spelt = ",".join([str(part) if type(part) is int else _ENCODER.encode(part) for part in parts])
    return hashlib.sha256(f"[{spelt}]".encode()).hexdigest()[:32]


def as_text(value: Json) -> str:
    """Return text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
