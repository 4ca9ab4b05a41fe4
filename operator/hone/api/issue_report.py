"""What `hone report` asks of the operator, and what a model answers."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Model
from hone.api.feedback import EventId

Owner = Literal["agent", "provider", "skill", "hone", "setup", "nobody", "unknown"]
Worth = Literal["yes", "no", "not-yet"]
CITED = 20


class Consultation(Model):
    """A request for a model's opinion on an issue. It has no prompt: the operator writes that itself."""

    feedback: Annotated[list[EventId], Field(max_length=CITED)] = []


class Opinion(Model):
    """A model's opinion on an issue. Either it is unavailable, or the other fields are set."""

    unavailable: str | None = None
    owner: Owner | None = None
    worth_filing: Worth | None = None
    reason: str | None = None
    """The model's own words. They are shown to the user, and stay out of the draft."""
