"""Changes values within JSON, and leaves every other character as it is."""

import json
import re
from collections.abc import Iterator

from hone.io.text import BOM
from hone_adapters.formats import edits, json_text
from hone_adapters.formats.edits import DROP, Changes, Extent, Splice, Step
from hone_adapters.formats.text import line_end

_BETWEEN = re.compile(rf"[\s,:{BOM}]*+")
_DECODER = json.JSONDecoder()


def edited(text: str, changes: Changes) -> str:
    return edits.spliced(text, list(_splices(text, _value_at(text, 0, 0), changes)))


def edited_lines(text: str, changes: Changes) -> str:
    """Apply the changes to JSON Lines, taken as a list of the lines that are not blank."""
    groups, splices = edits.by_step(changes), []
    rows = (row for row in re.finditer(r"[^\n]+\n?", text.replace(BOM, "\n", text.startswith(BOM))) if row[0].strip())
    for index, row in enumerate(rows):
        if within := groups.pop(index, None):
            splices.append(Splice(*row.span(), "" if within.get(()) is DROP else edited(row[0], within)))
    text, end = edits.spliced(text, splices), line_end(text)
    new = json_text.write_lines(edits.applied(None, within) for within in groups.values())
    unended = new and text.removeprefix(BOM) and not text.endswith("\n")
    return text + end * bool(unended) + new.replace("\n", end)


def _splices(text: str, parent: Extent, changes: Changes) -> Iterator[Splice]:
    groups = {} if () in changes else edits.by_step(changes)
    if not groups or text[parent.start] != ("[" if isinstance(next(iter(groups)), int) else "{"):
        yield Splice(parent.start, parent.end, json_text.one_line(edits.applied(None, changes)))
        return
    members = list(_members(text, parent))
    # Of a name that stands twice the last counts, and both are dropped.
    named = {each.step: each for each in members}
    dropped = {step for step, within in groups.items() if within.get(()) is DROP}
    for step in groups.keys() & named.keys() - dropped:
        yield from _splices(text, named[step], groups[step])
    new = {step: edits.applied(None, within) for step, within in groups.items() if step not in named}
    unit = re.search(r"\n([ \t]+)\S", text)
    spread = unit and members and "\n" in text[members[-1].start : members[-1].end]

    def written(step: Step, space: str) -> str:
        """Write a new member, over several lines if its neighbour is written so."""
        name = "" if isinstance(step, int) else f"{json_text.one_line(step)}: "
        if not (unit and spread and "\n" in space):
            return name + json_text.one_line(new[step])
        indented = json.dumps(new[step], indent=unit[1], ensure_ascii=False)
        return name + indented.replace("\n", line_end(space) + space.rpartition("\n")[2])

    if new or dropped:
        inside = range(parent.start + 1, parent.end - 1)
        yield from edits.between_brackets(text, inside, members, dropped, lambda at: [written(s, at) for s in new])


def _value_at(text: str, position: int, step: Step) -> Extent:
    start = edits.past(_BETWEEN, text, position)
    return Extent(step, start, start, _DECODER.raw_decode(text, start)[1])


def _members(text: str, parent: Extent) -> Iterator[Extent]:
    position, index = parent.start + 1, 0
    while (position := edits.past(_BETWEEN, text, position)) < parent.end - 1:
        member = _value_at(text, position, index)
        if text[parent.start] == "{":
            name = json.loads(text[member.start : member.end])
            member = _value_at(text, member.end, name)._replace(head=position)
        yield member
        position, index = member.end, index + 1
