"""An incident: one occurrence of something that went wrong, which the diagnosis counts."""

from typing import NamedTuple

from hone.wire.canonical import Json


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
    corrected: Json = None
    context: tuple[str, ...] = ()
    """Further text that it may echo."""
    server: str = ""
    target: str = ""
    caller: str | None = None
    """The subagent's type; None for the main agent, and empty if it is not recorded."""
