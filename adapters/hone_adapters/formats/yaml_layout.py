"""Where each value of a YAML document stands in its text, by the marks of ruamel.yaml's parser."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ruamel.yaml import YAML, events

from hone.io.text import BOM
from hone_adapters.formats.edits import Extent, Path, Step, past

_SPACE = re.compile(rf"(?>(?:[\s{BOM}]++|#.*+)*)")
_PROPERTIES = re.compile(r"(?>(?:(?>(?:\s++|#.*+)*)[&!][^\s,\[\]{}]*+)*)")


@dataclass(eq=False)
class Value:
    event: Any
    path: Path
    lead: int
    """The offset just after the colon or dash before it."""
    head: int
    """Where its name or dash starts."""
    start: int
    """Where it starts, including any anchor or tag."""
    content: int
    """The offset just after any anchor or tag."""
    end: int
    name: Any = None
    members: list["Value"] = field(default_factory=list)
    source: "Value | None" = None
    """What an alias stands for."""

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.event, events.MappingStartEvent)

    @property
    def is_list(self) -> bool:
        return isinstance(self.event, events.SequenceStartEvent)

    @property
    def is_block(self) -> bool:
        return (self.is_mapping or self.is_list) and not self.event.flow_style

    @property
    def style(self) -> str:
        """The quote of a scalar, or the | or > that it starts with."""
        return getattr(self.event, "style", None) or ""

    @property
    def extent(self) -> Extent:
        return Extent(self.path[-1], self.head, self.start, self.end)

    @cached_property
    def named(self) -> dict[Step, "Value"]:
        """The members by name or index. Of a name that stands twice, the last counts."""
        return {each.path[-1]: each for each in self.members}

    def walk(self) -> Iterator["Value"]:
        yield self
        for each in self.members:
            yield from each.walk()


def read(text: str) -> Value | None:
    """Return the layout of valid YAML, or None if it holds no document."""
    # This parser takes no tab between tokens, though YAML does. A space in its place moves nothing.
    stream = YAML(typ="safe", pure=True).parse(re.sub(r"(?<=\S)[ \t]+", lambda gap: " " * len(gap[0]), text))
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    if first is None:
        return None
    start = first.start_mark.index
    return _Reader(text, stream).value(first, (), start, start)


def written_out(value: Value) -> str:
    """Write a value on one line, to replace an alias. Each scalar keeps its spelling, and so its meaning."""
    if value.source:
        return written_out(value.source)
    if value.is_list:
        return f"[{', '.join(written_out(each) for each in value.members)}]"
    if value.is_mapping:
        return "{" + ", ".join(f"{_scalar(each.name)}: {written_out(each)}" for each in value.members) + "}"
    return _scalar(value.event)


def skip(text: str, position: int) -> int:
    """Return the first position from here on that is past spaces and comments."""
    return past(_SPACE, text, position)


def _scalar(event: Any) -> str:
    if not event.style and not event.tag and re.fullmatch(r"[\w.+~<-][\w.+:<-]*(?<!:)|", event.value):
        return str(event.value or "null")
    stream, writer = io.StringIO(), YAML(typ="safe", pure=True)
    writer.width = 2**30
    quoted = events.ScalarEvent(None, event.ctag, (False, not event.tag), event.value, style='"')
    document = [events.DocumentStartEvent(), quoted, events.DocumentEndEvent()]
    writer.emit([events.StreamStartEvent(), *document, events.StreamEndEvent()], stream)
    return stream.getvalue().strip()


class _Reader:
    def __init__(self, text: str, stream: Iterator[Any]) -> None:
        self._text, self._stream = text, stream
        self._anchors: dict[str, Value] = {}

    def value(self, event: Any, path: Path, head: int, lead: int) -> Value:
        text, start, end = self._text, event.start_mark.index, event.end_mark.index
        alias = isinstance(event, events.AliasEvent)
        marked = not alias and (event.anchor or event.tag)
        value = Value(event, path, lead, head, start, past(_PROPERTIES, text, start) if marked else start, end)
        if alias:
            value.source = self._anchors[event.anchor]
        elif event.anchor:
            self._anchors[event.anchor] = value
        if value.is_mapping or value.is_list:
            self._members(value)
        elif value.style in ("|", ">"):
            # Blank lines after it are its own only if its header keeps them with a plus.
            keeps = re.match(r"[|>]\d?\+", text[skip(text, value.content) : end])
            value.end = start + len(re.sub(r"\r?\n *\Z", "", text[start:end]) if keeps else text[start:end].rstrip())
        elif not (alias or marked or value.style or event.value):
            value.start = value.content = value.end = lead
        return value

    def _members(self, parent: Value) -> None:
        text, position = self._text, parent.content
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            head = skip(text, position) if parent.is_block else event.start_mark.index
            if parent.is_list:
                member = self.value(event, (*parent.path, len(parent.members)), head, head + parent.is_block)
            else:
                name = self.value(event, parent.path, head, head)
                colon, spelt = skip(text, name.end), (name.source or name).event
                lead = colon + 1 if text.startswith(":", colon) else name.end
                member = self.value(next(self._stream), (*parent.path, spelt.value), head, lead)
                member.name = spelt
            parent.members.append(member)
            position = member.end
        parent.end = position if parent.is_block else event.end_mark.index
