"""Changes values within YAML, and leaves every other character as it is.

A round trip would indent and quote the whole file anew, so only the new values are written, and spliced in.
"""

import contextlib
import re
import textwrap
from collections.abc import Iterator

from ruamel.yaml.error import YAMLError

from hone.io.text import BOM
from hone_adapters.formats import edits, yaml_layout, yaml_text
from hone_adapters.formats.edits import DROP, Changes, Path, Splice
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.formats.text import line_end
from hone_adapters.formats.yaml_layout import Value

_MERGE = "<<"
_REST_OF_LINE = re.compile(r".*?(?=\r?\n|\Z)")


def edited(text: str, held: object, changes: Changes) -> str:
    """Apply the changes to YAML whose value is `held`. The result is read back, to prove that nothing else changed."""
    as_read = {path: v if v is DROP else yaml_text.read(yaml_text.one_line(v)).value for path, v in changes.items()}
    for start in _starts(text):
        with contextlib.suppress(Unreadable, YAMLError):
            if yaml_text.read(new := _edited(start, changes)).value == edits.applied(held, as_read):
                return new
    line = yaml_text.read(text).at(*next(iter(changes))[:1] if isinstance(held, dict) else ()).line
    raise Unreadable(line, "Its YAML cannot be changed here without changing more.", "Write it as plain name: value.")


def _starts(text: str) -> Iterator[str]:
    yield text
    # A block of text that ends the file without a line break would gain one from a line after it, unless it says |-.
    with contextlib.suppress(YAMLError):
        if (root := yaml_layout.read(text)) and (last := list(root.walk())[-1]).style in ("|", ">"):
            header = yaml_layout.skip(text, last.content) + 1
            yield text[:header] + re.sub(r"\A(\d?)[+-]?", r"\1-", text[header:])


def _edited(text: str, changes: Changes) -> str:
    mark, text = BOM * text.startswith(BOM), text.removeprefix(BOM)
    root = yaml_layout.read(text)
    if root is None or root.start == root.end:
        new = yaml_text.write(edits.applied(None, changes)).replace("\n", line_end(text))
        return mark + text + line_end(text) * bool(text and not text.endswith("\n")) + new
    while True:
        placed = {place: value for path, value in changes.items() for place in _places(root, path, value)}
        shared = [each for each in root.walk() if each.source and _is_disturbed(each.path, each.source.path, placed)]
        if not shared:
            return mark + edits.spliced(text, list(_Editor(text).splices(root, placed, bracketed=False)))
        text = edits.spliced(text, [Splice(each.start, each.end, yaml_layout.written_out(each)) for each in shared])
        root = yaml_layout.read(text)
        assert root


def _is_disturbed(alias: Path, source: Path, changes: Changes) -> bool:
    """Whether a change is to be made within the alias, or would alter what it stands for. It is then written out."""
    if any(alias[:depth] in changes for depth in range(len(alias) + 1)):
        return False
    return any(place[: len(alias)] == alias or place[: len(source)] == source[: len(place)] for place in changes)


def _places(held: Value | None, path: Path, value: object) -> Iterator[Path]:
    """Yield the places in the text that the path leads to, including merged mappings. A drop must reach them all."""
    if not held or not path:
        yield path
        return
    held = held.source or held
    own, merged = held.named.get(path[0]), held.named.get(_MERGE)
    inherited = [
        (_MERGE, *step, *place)
        for step, each in (_sources(merged) if merged else [])
        if _has(each, path[:1])
        for place in _places(each, path, value)
    ]
    if len(path) == 1:
        yield from [path] * bool(own or value is not DROP) + inherited * (value is DROP)
    elif own or not inherited:
        yield from ((path[0], *place) for place in _places(own, path[1:], value))
    else:
        yield inherited[0]


def _sources(merged: Value) -> list[tuple[Path, Value]]:
    merged = merged.source or merged
    return [((index,), each) for index, each in enumerate(merged.members)] if merged.is_list else [((), merged)]


def _has(held: Value, name: Path) -> bool:
    return any(_places(held, name, DROP))


class _Editor:
    def __init__(self, text: str) -> None:
        self._text, self._newline = text, line_end(text)

    def splices(self, held: Value, changes: Changes, *, bracketed: bool) -> Iterator[Splice]:
        groups = {} if () in changes else edits.by_step(changes)
        fits = groups and (held.is_list if isinstance(next(iter(groups)), int) else held.is_mapping)
        if not fits or not (held.members or held.path):
            yield from self._replaced(held, edits.applied(None, changes), bracketed)
            return
        named = held.named
        dropped = {step for step, within in groups.items() if within.get(()) is DROP}
        for step in groups.keys() & named.keys() - dropped:
            yield from self.splices(named[step], groups[step], bracketed=not held.is_block)
        new = {step: edits.applied(None, within) for step, within in groups.items() if step not in named}
        if not new and not dropped:
            return
        if not held.is_block:
            inside = range(yaml_layout.skip(self._text, held.content) + 1, held.end - 1)
            written = [yaml_text.one_line([v] if held.is_list else {step: v})[1:-1] for step, v in new.items()]
            members = [each.extent for each in held.members]
            yield from edits.between_brackets(self._text, inside, members, dropped, lambda space: written)
        elif not new and dropped >= named.keys():
            yield from self._replaced(held, [] if held.is_list else {}, bracketed)
        else:
            yield from (self._dropped(each) for each in held.members if each.path[-1] in dropped)
            if new:
                yield from self._appended(held, list(new.values()) if held.is_list else new)

    def _replaced(self, held: Value, value: object, bracketed: bool) -> Iterator[Splice]:
        text, written = self._text, yaml_text.one_line(value, '"' if bracketed else held.style)
        if not held.path and isinstance(value, list | dict) and value and not held.members:
            apart = "\n" * bool(text[self._line_start(held.start) : held.start].strip())
            yield Splice(held.start, held.end, self._lines(apart + yaml_text.write(value).removesuffix("\n")))
        elif held.is_block and held.path:
            marked = held.content > held.start
            yield Splice(held.lead, held.content if marked else held.lead, f" {written}")
            yield from map(self._dropped, held.members)
        elif held.style in ("|", ">"):
            header = re.compile(r"\S+(.*?)\r?$", re.MULTILINE).match(text, yaml_layout.skip(text, held.content))
            yield Splice(held.start, self._line_end(held.end), written + (header[1] if header else ""))
        else:
            before = " " if text[held.start - 1 : held.start] in (":", "-") else ": " * (held.start == held.end)
            yield Splice(held.start, held.end, before + written)

    def _dropped(self, member: Value) -> Splice:
        """Remove a member with its trailing comment. Comments on their own lines stay, as they may be about others."""
        start, end = self._line_start(member.head), self._line_end(member.end)
        if before := self._text[start : member.head].rstrip():
            # It shares its line with the dash of a list, which stays.
            return Splice(start + len(before), end)
        return Splice(start, self._text.find("\n", end) + 1 or end)

    def _appended(self, held: Value, new: object) -> Iterator[Splice]:
        text, first = self._text, held.members[0]
        indent = " " * (first.head - self._line_start(first.head))
        lines = self._lines(textwrap.indent(yaml_text.write(new), indent))
        if after := text.find("\n", held.end) + 1:
            yield Splice(after, after, lines)
            return
        yield Splice(len(text), len(text), self._newline + lines.removesuffix(self._newline))

    def _lines(self, text: str) -> str:
        return text.replace("\n", self._newline)

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        return edits.past(_REST_OF_LINE, self._text, position)
