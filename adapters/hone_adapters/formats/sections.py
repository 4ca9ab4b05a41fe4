"""The sections of Markdown, by its headings."""

import re
from typing import NamedTuple

from hone_adapters.formats import front_matter, paths

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")


class Heading(NamedTuple):
    line: int
    level: int
    title: str


def headings(text: str) -> list[Heading]:
    """Return the headings, skipping comments in front matter and fenced code, which look the same."""
    page = front_matter.read_or_plain(text)
    matches = ((number, _HEADING.match(line)) for number, line in paths.prose(page.body, page.body_line))
    return [Heading(number, len(found[1]), found[2].rstrip("# \t")) for number, found in matches if found]


def sections(text: str) -> list[tuple[str, range]]:
    """Return each section's title and line numbers, which include its subsections."""
    found, end = headings(text), text.count("\n") + 2
    ends = dict.fromkeys(range(1, 7), end)
    listed = []
    for heading in reversed(found):
        listed.append((heading.title, range(heading.line, ends[heading.level])))
        ends |= dict.fromkeys(range(heading.level, 7), heading.line)
    return listed[::-1]
