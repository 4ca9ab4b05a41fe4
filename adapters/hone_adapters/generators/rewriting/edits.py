"""Reads edits to single lines from a model's reply, and applies them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hone.api.errors import quote

_EDIT = re.compile(
    r"[-*>`\d.) ]{0,8}(?P<verb>add|replace|delete)[* ]{0,4}(?:line )?<?(?P<line>\d{1,7})?>?[* ]{0,4}"
    r"(?:[:|](?:\*\*)?(?P<text>.*)|[.`]?)",
    re.IGNORECASE,
)
_FORM_ECHOED = re.compile(r"<(?:new line|line number|rule)>", re.IGNORECASE)
_SLOT = re.compile(r"\{\{|\{[A-Za-z_][\w.]*\}")
_TEMPLATE_LINES = 4


class Edit(NamedTuple):
    line: int | None
    """The index of the line to replace or delete, or None to add a line."""
    old: str
    new: str

    def __str__(self) -> str:
        if self.line is None:
            return f"adds {quote(self.new, 160)}"
        old = quote(self.old, 80)
        return f"replaces {old} with {quote(self.new, 160)}" if self.new else f"deletes {old}"


def read_edit(reply_line: str, text: str) -> Edit | None:
    """Parse one line of a reply. Return None unless it is a whole edit of an existing line that changes something."""
    match = _EDIT.fullmatch(reply_line.strip())
    if not match:
        return None
    verb, new = match["verb"].lower(), (match["text"] or "").strip()
    lines = [line.strip() for line in text.split("\n")]
    if verb != "delete" and (not new or _FORM_ECHOED.search(new)):
        return None
    if verb == "add":
        return None if new in lines else Edit(None, "", new)
    index = int(match["line"] or 0) - 1
    if not 0 <= index < len(lines) or not lines[index]:
        return None
    if verb == "delete":
        return Edit(index, lines[index], "")
    return None if new.split() == lines[index].split() else Edit(index, lines[index], new)


def read_edits(reply: str, text: str, most: int) -> list[Edit]:
    return compatible([edit for line in reply.split("\n") if (edit := read_edit(line, text))])[:most]


def compatible(edits: Sequence[Edit]) -> list[Edit]:
    """Keep the first edit of each line, and each addition once."""
    first: dict[int | str, Edit] = {}
    for edit in edits:
        first.setdefault(edit.new if edit.line is None else edit.line, edit)
    return list(first.values())


def applied(edits: Sequence[Edit], text: str) -> str:
    lines, ending = text.split("\n"), "\r" if "\r\n" in text else ""
    changed = {edit.line: edit.new for edit in edits if edit.line is not None}
    rows = [[line] for line in lines] + [[]]
    for index, new in changed.items():
        line = lines[index]
        indent, end = line[: len(line) - len(line.lstrip())], line[len(line.rstrip("\r")) :]
        rows[index] = [indent + new + end] if new else []
    rows[_place_to_add(lines)][:0] = [edit.new + ending for edit in edits if edit.line is None]
    return "\n".join(line for row in rows for line in row)


def _place_to_add(lines: Sequence[str]) -> int:
    """Return where a new line goes: at the end, or before a closing template such as "Question: {question}"."""
    written = [index for index, line in enumerate(lines) if line.strip()]
    place = next((index for index in written[-_TEMPLATE_LINES:] if _SLOT.search(lines[index])), None)
    if place is None:
        return written[-1] + 1 if written else 0
    labelled = place > 0 and lines[place - 1].rstrip().endswith(":")
    return place - labelled


def described(edits: Sequence[Edit]) -> str:
    return "; ".join(map(str, edits))
