"""Reads search-and-replace blocks from a model's reply, and applies them."""

import re
from collections.abc import Mapping

from hone.api.errors import quote
from hone_adapters.formats import paths
from hone_adapters.formats.text import clean, saved_like

LINES = 40
FORM = "FILE: <name>\n<<<<<<< SEARCH\n<whole lines, exactly as in the file>\n=======\n<new lines>\n>>>>>>> REPLACE"

_FILE = re.compile(r"[#*` ]*FILE:[*` ]*([^\s*`]+)[*` ]*")
_MARKS = re.compile(r"(<{5,9} ?SEARCH|={5,9}|>{5,9} ?REPLACE) *")


class BadPatch(ValueError):
    """A patch cannot be applied. The message is written for the model."""


def patched(reply: str, texts: Mapping[str, str], most: int) -> dict[str, str]:
    """Apply a reply's blocks and return the changed keys. All apply or none, since half a patch is seldom right."""
    blocks = _blocks(reply, next(iter(texts)) if len(texts) == 1 else "")
    if not 0 < len(blocks) <= most:
        raise BadPatch(f"It had {len(blocks)} whole blocks, and must have from 1 to {most}.")
    lines = {key: clean(text).split("\n") for key, text in texts.items()}
    for name, old, new in blocks:
        if (key := paths.key_of(name)) not in texts:
            raise BadPatch(f"{quote(name)} is not one of the files shown.")
        if max(len(old), len(new)) > LINES:
            raise BadPatch(f"A block for {key} had over {LINES} lines.")
        have, wanted = ([line.rstrip() for line in each] for each in (lines[key], old))
        starts = [n for n in range(len(have)) if any(wanted) and have[n : n + len(wanted)] == wanted]
        if len(starts) != 1:
            sought = quote("\n".join(old), 120)
            raise BadPatch(f"{sought} is in {key} {len(starts)} times, as whole lines. It must be there once.")
        lines[key][starts[0] : starts[0] + len(old)] = new
    changed = {key: "\n".join(each) for key, each in lines.items() if each != clean(texts[key]).split("\n")}
    if not changed:
        raise BadPatch("It changed nothing.")
    return {key: saved_like(text, texts[key]) for key, text in changed.items()}


def _blocks(reply: str, name: str) -> list[tuple[str, list[str], list[str]]]:
    blocks, parts = [], list[list[str]]()
    for line in clean(reply).split("\n"):
        mark = line[0] if _MARKS.fullmatch(line) else ""
        if mark == "<" and not parts:
            parts = [[]]
        elif mark == "=" and len(parts) == 1:
            parts.append([])
        elif mark == ">" and len(parts) == 2:
            blocks.append((name, parts[0], parts[1]))
            parts = []
        elif parts:
            parts[-1].append(line)
        elif named := _FILE.fullmatch(line):
            name = named[1]
    if parts:
        raise BadPatch("Its last block was not closed.")
    return blocks
