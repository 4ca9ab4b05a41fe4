"""What evidence suggests: findings, and how much of what happened they rest on."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Duration, Line, Message, Model, Rule, Ruled, Time, Word
from hone.api.errors import count
from hone.api.tasks import Location

Coverage = Literal["complete", "degraded", "corrupt", "uncaptured"]

FINDINGS = 20
CITATIONS = 5
REVIEW_RULE = "review"
"""The rule of the finding whose examples are the comments on the Proposal that a run follows."""


class TraceSource(Location):
    name: Word | None = None
    """What citations call it. `hone apply` gives it the file's name."""


class EvidenceSpec(Ruled):
    sources: Annotated[list[TraceSource], Field(max_length=32)] = []
    """Traces, in any format that `hone observe` reads. A file may be compressed, or be a folder or a tar archive."""
    feedback: bool = False
    """Also read the target's public feedback."""

    rules = (
        Rule(
            "(has(self.sources) && size(self.sources) > 0) || (has(self.feedback) && self.feedback)",
            "list sources, or set feedback: true",
            lambda evidence: evidence.sources or evidence.feedback,
        ),
    )


class Finding(Model):
    """A recurring problem diagnosed from evidence. Only a measurement can show that a change to its surface helps."""

    rule: Word
    """The rule that found it."""
    pattern: Line
    """What happened."""
    subject: Word = ""
    """The tool, server, skill, hook or step that it is about."""
    surface: Word | None = None
    """The surface to try first; absent if no change to a profile would help."""
    also: Annotated[list[Word], Field(max_length=9)] = []
    """Other surfaces that could mend it."""
    count: Count
    """How often it happened."""
    sessions: Count
    """In how many sessions."""
    evidence: Annotated[list[Line], Field(max_length=CITATIONS)]
    """Citations of the first few spans or feedback events that show it."""
    advice: Message
    """Why that surface, and what to try."""

    @property
    def often(self) -> str:
        return count(self.count, "time") + f", in {count(self.sessions, 'session')}" * bool(self.sessions)

    @property
    def surfaces(self) -> list[str]:
        return [self.surface, *self.also] if self.surface else []


class Observed(Model):
    gaps: Annotated[list[Message], Field(max_length=10)] = []
    """What is missing from the evidence, and how to capture that."""
    sessions: Count = 0
    """Sessions in the traces."""
    start: Time | None = None
    """The time at which the traces begin."""
    end: Time | None = None
    """The time at which the traces end."""
    model_calls: Count = 0
    """Model calls in the traces."""
    tool_calls: Count = 0
    """Tool calls in the traces."""
    tool_errors: Count = 0
    """Tool calls that failed."""
    corrupt: Count = 0
    """Rows and values that could not be used."""
    feedback: Count = 0
    """Public feedback events that have not been retracted."""
    withheld: Count = 0
    """Incidents kept from the search, because they repeat a held-back task."""
    duration: Duration = "0s"
    """How long observing took."""
