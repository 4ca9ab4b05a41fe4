"""Putting other people's text, tables and progress on a terminal."""

import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

from hone.api.errors import clipped, printable
from hone.api.masking import shown
from hone.api.names import Object

_BEFORE_COMMAND = re.compile(r"(?<=:) (?=(?:hone|kubectl|helm) )")
_WORD = re.compile(r"(?:`[^`]*`|\S)+")
_LINE_SECONDS = 10
INDENT = 12


def width() -> int:
    return max(60, min(120, shutil.get_terminal_size((100, 24)).columns))


def one_line(text: str, limit: int = 300) -> str:
    return clipped(" ".join(shown(text).split()), limit)


def place(folder: Path) -> str:
    """Name a folder at the end of a sentence, where `.` and the full stop would read as the folder above."""
    return str(folder.resolve() if folder.name in ("", "..") else folder)


def wrapped(text: str, label: str = "", indent: int = 0) -> str:
    """Wrap prose to the terminal's width. A command in it is never broken, so that it can be copied."""
    lines = []
    for paragraph in _BEFORE_COMMAND.sub("\n  ", printable(text)).split("\n"):
        lines += [paragraph] if paragraph.startswith("  ") else _filled(paragraph, width() - indent)
    return "\n".join((label if n == 0 else "").ljust(indent) + line for n, line in enumerate(lines))


def row(label: str, text: str) -> str:
    return wrapped(text, label, INDENT)


def _filled(prose: str, room: int) -> list[str]:
    lines: list[str] = []
    for word in _WORD.findall(prose):
        if lines and len(lines[-1]) + 1 + len(word) <= room:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines


def table(rows: Sequence[Sequence[str]]) -> str:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


class Progress:
    """Shows a run's progress on stderr: one line that is rewritten on a terminal, and repeated at times in a log."""

    def __init__(self, with_flags: Callable[[str, Iterable[str]], str], *, quiet: bool) -> None:
        self._with_flags, self._quiet, self._live = with_flags, quiet, sys.stderr.isatty()
        self._last: dict[str, tuple[str, float]] = {}
        self._dirty = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def _clear(self) -> None:
        if self._dirty:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._dirty = False

    def show(self, run: Object) -> None:
        name, status = run["metadata"]["name"], run.get("status", {})
        working = next(
            (each["message"] for each in status.get("conditions", []) if each["type"] == "Reconciling"), None
        )
        if self._quiet or working is None:
            self._clear()
            return
        progress = status.get("progress", {})
        counted = f"{progress['done']:,} of {progress['planned']:,} executions. " if progress.get("planned") else ""
        working = self._with_flags(working, status.get("commands", []))
        line = printable(one_line(f"{name}: {counted}{working}", 500))
        said, when = self._last.get(name, ("", 0.0))
        if self._live:
            print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
            self._dirty = True
        elif said != status.get("phase") or time.monotonic() - when > _LINE_SECONDS:
            print(line, file=sys.stderr, flush=True)
            self._last[name] = (status.get("phase", ""), time.monotonic())
