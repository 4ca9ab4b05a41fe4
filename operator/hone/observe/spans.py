"""The one model that every trace is read into."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["turn", "agent", "model", "tool", "retrieval", "step", "mark"]
"""The kinds of span.

A `mark` is something that happened at one moment. Its name is completed, failed, interrupted, provider-error,
hook-error, command or missing-examples.
"""
MISSING_EXAMPLES = "hone.missing_examples"
"""The attribute by which a span says whose examples were lacking."""
RECORD = "hone.record"
"""The attribute that holds what a span has to tell generators."""
MAIN = "main"
"""The id of the main agent, as opposed to a subagent."""
EARLIEST, LATEST = 978_307_200, 4_102_444_800
"""The range of plausible times, 2001 to 2100. Any other is a clock that was never set, or is in the wrong unit."""

Usage = tuple[int | None, int | None, int | None, int | None]
"""The tokens of uncached input, output, cache reads and cache writes. None means not recorded."""
Lines = tuple[tuple[int, int], ...]
"""The hash and the size in bytes of each line."""
Edit = tuple[str, Lines, Lines | None]
"""A path, the lines added, and those removed; None if the file was overwritten and what it held is not recorded."""


class Place(NamedTuple):
    file: str
    line: int


@dataclass(slots=True)
class Span:
    """One operation in a trace. Several rows may each give a part of it. It holds only what `marshal` can write."""

    kind: Kind
    id: str
    """An id that is the same wherever the span is repeated, and that no other span has."""
    trace: str
    """The trace's id. Spans are put in order, and related to each other, within one trace."""
    start: float | None = None
    end: float | None = None
    name: str = ""
    """The model, the tool, or the subagent's type."""
    agent: str = ""
    """The subagent that did it."""
    tokens: Usage | None = None
    final: bool = True
    """Whether the output count is final, and not only a lower bound."""
    failed: bool | None = None
    """Whether it failed, or None if no result is recorded."""
    text: str = ""
    """A turn's request, or a failure's message."""
    arguments: int | None = None
    """A hash of the arguments or, for a subagent, of its instructions."""
    output: int | None = None
    """A hash of the output."""
    output_bytes: int | None = None
    """The size of the output. For a retrieval, it is 0 if nothing was found."""
    subject: str = ""
    """A shell's command, a skill's name or a subagent's type."""
    target: str = ""
    """The command, path or URL that a call or a hook names: whole, or else empty."""
    role: Literal["", "shell", "skill", "delegate", "edit", "client", "setup", "workflow"] = ""
    """What a tool does. Or a model's span is a `client` library's, a step is `setup` that answers no request, or an
    agent has no name and so may be only a `workflow` around other agents."""
    server: str = ""
    """The MCP server."""
    spawned: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    applied: tuple[Edit, ...] = ()
    """The edits as the result reports them, which is more exact than what was asked for."""
    created: bool = False
    """Whether the result says that the file is new."""
    payload: int = 0
    """The bytes of an edit's arguments."""
    cost: str | None = None
    session: str = ""
    """The session's id, where one session has several traces."""
    parent: str | None = None
    """The enclosing span, in formats that nest them; empty for a root. For a subagent, the agent above it.
    For a turn, the row that it follows."""
    request: str = ""
    """What a root or an agent was asked."""
    earlier: tuple[str, ...] = ()
    """The user's messages before a request or a turn, where it records the conversation so far."""
    nested: bool = False
    """Whether its meaning depends on the spans above and below it."""
    replayed: bool = False
    """Whether it is known only from a fork's copy of its parent's history, whose times are those of the copying."""
    after: float = 0.0
    """For a span with no time, the last time before it in its file. It only puts the span in order."""
    part_of: str = ""
    """The call's recorded id, if other calls may have it too. `id` then names only this part: see `joining`."""
    file: int = 0
    line: int = 0

    def absorb(self, other: "Span") -> None:
        """Take in another part. The result does not depend on the order in which the parts come."""
        if self.replayed != other.replayed:
            if self.replayed:
                for name in self.__slots__:
                    setattr(self, name, getattr(other, name))
            return
        if other.tokens and (other.tokens != self.tokens or other.final != self.final) and _further(other, self):
            self.tokens, self.final, self.cost = other.tokens, other.final, other.cost
        if other.start is not None and (self.start is None or other.start < self.start):
            self.start = other.start
        if other.end is not None and (self.end is None or other.end > self.end):
            self.end = other.end
        if other.trace < self.trace:
            self.trace = other.trace
        if other.name and not self.name:
            self.name, self.arguments, self.subject, self.role = other.name, other.arguments, other.subject, other.role
            self.server, self.edits, self.payload = other.server, other.edits, other.payload
            self.agent, self.target = other.agent or self.agent, other.target
        if other.failed is not None and (self.failed is None or other.failed > self.failed):
            self.failed, self.text, self.applied = other.failed, other.text, other.applied
            self.output, self.output_bytes = other.output, other.output_bytes
            self.created = other.created
            # What a reader wants to look at is the result.
            self.file, self.line = other.file, other.line
        if other.text and not self.text and self.failed is None:
            self.text = other.text
        if other.spawned:
            self.spawned = tuple(sorted({*self.spawned, *other.spawned}))


def _further(span: Span, than: Span) -> bool:
    """Whether the span's usage is later than the other's. A message's rows each count its output so far."""
    if not span.tokens or not than.tokens:
        return bool(span.tokens)
    progress, other = (span.final, span.tokens[1] or 0), (than.final, than.tokens[1] or 0)
    return progress > other if progress != other else _ranked(span.tokens) > _ranked(than.tokens)


def _ranked(usage: Usage) -> list[int]:
    return [-1 if number is None else number for number in usage]
