"""An incident: one occurrence of something that went wrong, which the diagnosis counts."""

from typing import NamedTuple

from hone.wire.canonical import Json


class Request(NamedTuple):
    """One message of a user's, not masked yet."""

    session: str
    text: str
    trace: str | None = None
    """The trace that has it, or None if it is known from feedback."""
    number: int | None = None
    """Its place among all the requests of the traces."""
    time: float = 0.0
    earlier: tuple[str, ...] = ()
    """The user's messages before it, if it was recorded with them."""
    follows: str | None = None
    """The row that it follows. A user who goes back in a conversation sends another message after the same one."""


class Incident(NamedTuple):
    rule: str
    subject: str
    citation: str
    session: str
    """The session that it happened in. It is empty for feedback that names none."""
    text: str = ""
    """Its message. Like `request` and `corrected`, it is not masked yet."""
    request: Json = None
    """What the agent had been asked."""
    number: int | None = None
    """The number of that request, if it is a trace's."""
    corrected: Json = None
    context: tuple[str, ...] = ()
    """Further text that it may echo."""
    server: str = ""
    target: str = ""
    caller: str | None = None
    """The subagent's type; None for the main agent, and empty if it is not recorded."""
