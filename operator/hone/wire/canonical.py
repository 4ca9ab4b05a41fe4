"""One spelling for each JSON value, so that equal values have equal digests."""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

Json: TypeAlias = Any

_STORABLE_DEPTH = 64
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def canonical(value: Json) -> bytes:
    return _ENCODER.encode(value).encode()


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return stream_digest(file)


def stream_digest(stream: io.BufferedReader) -> str:
    return "sha256:" + hashlib.file_digest(stream, "sha256").hexdigest()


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


def leaves(value: Json) -> Iterator[Json]:
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from leaves(member)
    elif value is not None:
        yield value


def texts(value: Json) -> Iterator[str]:
    return (each for each in leaves(value) if isinstance(each, str))


def with_texts(value: Json, change: Callable[[str], str]) -> Json:
    """Return the value with each text and key in it changed. A whole number becomes text if its digits are changed."""
    if isinstance(value, dict):
        return {change(name): with_texts(member, change) for name, member in value.items()}
    if isinstance(value, list):
        return [with_texts(member, change) for member in value]
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    changed = change(text := str(value))
    return value if changed == text else changed


def is_deeper(value: Json, depth: int) -> bool:
    """Whether lists and objects are nested more deeply than this. Python reads and writes JSON by recursion."""
    level = [value]
    for _ in range(depth):
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, list | dict)]
        if not (level := [member for each in nested for member in each]):
            return False
    return True


def storable(text: str | bytes) -> Json:
    """Parse JSON from a program. Raises ValueError if it is none, or could not be stored and read again."""
    try:
        value = json.loads(text)
        canonical(value)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if is_deeper(value, _STORABLE_DEPTH):
        raise ValueError("it is nested too deeply")
    return value
