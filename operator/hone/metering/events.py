"""Parses server-sent events from a whole buffered body."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    raw: bytes
    """The event as it was sent, with the blank line that ends it."""
    data: bytes


def events(body: bytes) -> Iterator[Event]:
    """Yield the body's events. A last one with no blank line was cut off, and is dropped, as the clients drop it."""
    lines: list[bytes] = []
    for line in body.splitlines(keepends=True):
        lines.append(line)
        if not line.strip(b"\r\n"):
            data = b"\n".join(sent.removeprefix(b"data:").strip() for sent in lines if sent.startswith(b"data:"))
            yield Event(b"".join(lines), data)
            lines = []
