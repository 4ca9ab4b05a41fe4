"""A unified diff as rows to draw: numbered, with changed words marked and long stretches folded."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from hone.profiles.diff import Matcher

Kind = Literal["same", "added", "removed", "note"]

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
_KINDS: dict[str, Kind] = {" ": "same", "+": "added", "-": "removed"}
_UNFOLDED, _FOLD_FROM = 12, 30
_MARKED_LINES, _MARKED_WORDS = 200, 2000
# Two lines that share less than this are easier to read with no marks.
_ALIKE = 0.4


@dataclass
class Row:
    kind: Kind
    number: int | None
    parts: list[tuple[str, bool]]
    """Each stretch of text, and whether it is marked."""


@dataclass
class File:
    key: str
    rows: list[Row] = field(default_factory=list)

    def count(self, kind: Kind) -> int:
        return sum(row.kind == kind for row in self.rows)

    def stretches(self) -> Iterator[tuple[list[Row], list[Row]]]:
        """Yield each stretch of rows of one kind, split into those that are shown and those that are folded."""
        for _, alike in itertools.groupby(self.rows, lambda row: row.kind):
            rows = list(alike)
            shown = _UNFOLDED if len(rows) >= _FOLD_FROM else len(rows)
            yield rows[:shown], rows[shown:]


def files(diff: str, *, reverse: bool = False) -> list[File]:
    """Parse a unified diff into the rows of each file. With `reverse`, show the change that undoes it."""
    found = list(_parse(diff))
    for file in found:
        if reverse:
            file.rows = list(_reversed(file.rows))
        _mark(file.rows)
    return found


def _parse(diff: str) -> Iterator[File]:
    file, left, old, new = None, 0, 0, 0
    lines = iter(diff.removesuffix("\n").split("\n"))
    for line in lines:
        # Within a hunk, "--- a/x" is a removed line. Only the hunk's counts tell the two apart.
        if not left and line.startswith("--- "):
            yield from [file] if file else []
            after = next(lines, "")
            file = File((line if after == "+++ /dev/null" else after)[len("--- a/") :])
        elif file is None:
            continue
        elif not left and (hunk := _HUNK.fullmatch(line)):
            old, new, left = int(hunk[1]), int(hunk[3]), int(hunk[2] or 1) + int(hunk[4] or 1)
            file.rows += [Row("note", None, [("⋯", False)])] if file.rows or new > 1 else []
        elif left and (kind := _KINDS.get(line[:1])):
            file.rows.append(Row(kind, old if kind == "removed" else new, [(line[1:], False)]))
            old, new = old + (kind != "added"), new + (kind != "removed")
            left -= 2 if kind == "same" else 1
        else:
            file.rows.append(Row("note", None, [(line.removeprefix("\\ "), False)]))
    yield from [file] if file else []


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    return (list(block) for _, block in itertools.groupby(rows, lambda row: row.kind == "same"))


def _reversed(rows: list[Row]) -> Iterator[Row]:
    opposite: dict[Kind, Kind] = {"added": "removed", "removed": "added"}
    for block in _blocks(rows):
        # A note stays after the line that it is about.
        start = next((at for at, row in enumerate(block) if row.kind == "added"), 0)
        for row in block[start:] + block[:start]:
            yield Row(opposite.get(row.kind, row.kind), row.number, row.parts)


def _mark(rows: list[Row]) -> None:
    pairs = (
        pair
        for block in _blocks(rows)
        for pair in zip(*([row for row in block if row.kind == kind] for kind in ("removed", "added")), strict=False)
    )
    for old, new in itertools.islice(pairs, _MARKED_LINES):
        before, after = (_WORD.findall(row.parts[0][0]) for row in (old, new))
        if max(len(before), len(after)) > _MARKED_WORDS:
            continue
        edits = Matcher(None, before, after).get_opcodes()
        kept = sum(len("".join(before[a:b]).strip()) for tag, a, b, _, _ in edits if tag == "equal")
        if kept >= _ALIKE * min(len(old.parts[0][0]), len(new.parts[0][0])):
            old.parts = _joined([("".join(before[a:b]), tag != "equal") for tag, a, b, _, _ in edits if b > a])
            new.parts = _joined([("".join(after[c:d]), tag != "equal") for tag, _, _, c, d in edits if d > c])


def _joined(parts: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """Merge neighbouring words, and the spaces between marked ones, so that a phrase reads as one change."""
    marks = [
        marked or (text.isspace() and 0 < at < len(parts) - 1 and parts[at - 1][1] and parts[at + 1][1])
        for at, (text, marked) in enumerate(parts)
    ]
    stretches = itertools.groupby(zip(parts, marks, strict=True), lambda each: each[1])
    return [("".join(text for (text, _), _ in alike), marked) for marked, alike in stretches]
