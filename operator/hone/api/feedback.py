"""Feedback: what people said of a target's answers. The log is only ever appended to."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from hone.api.base import Digest, Message, Model, TargetRef, Time, Word
from hone.api.errors import Malformed, PastLimit
from hone.api.formats import up_to
from hone.wire import limits
from hone.wire.canonical import canonical

EventId = Annotated[str, Field(max_length=64, pattern=r"^[-._a-zA-Z0-9]+$")]

EVENT_BYTES = limits.MIB
TOO_LARGE = "The feedback is past the limit of 1 MiB an event. Shorten its input, output or corrected answer."
# Well inside what the JSON parser reads back: one event that it refused would make the whole log unreadable.
_DEPTH = 64


class Feedback(Model):
    """One piece of feedback, as a caller sends it."""

    id: EventId | None = None
    """An id that makes resending safe: the same one again adds nothing. Unless given, Hone makes one."""
    digest: Digest | None = None
    """The profile that served the answer."""
    digest_assumed: bool = False
    """Whether the digest is the target's at the time of the feedback, and not one that the agent reported."""
    score: Annotated[float, Field(ge=0, le=1)] | None = None
    """The answer's score, from 0 to 1. Thumbs down is 0, and up is 1."""
    comment: Message | None = None
    input: JsonValue = None
    """What the agent was asked."""
    output: JsonValue = None
    """What it answered."""
    corrected: JsonValue = None
    """What it should have answered."""
    session: Word | None = None
    pod: Word | None = None
    """The pod that served the answer, by which a canary is told from its control."""
    private: bool = False
    """Whether to store it apart, where it reaches no finding, task, model or export."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.score is None and not self.comment and self.corrected is None:
            raise ValueError("give a score, a comment or a corrected answer")
        if self.digest_assumed and self.digest is None:
            raise ValueError("digestAssumed goes only with a digest")
        return self

    def encoded(self) -> bytes:
        """Encode it for sending. Raises BadInput for what the log could not hold."""
        if _deeper([self.input, self.output, self.corrected], _DEPTH + 1):
            raise PastLimit(f"The feedback is past the limit of {_DEPTH} levels of nesting. Send such a value as text.")
        try:
            data = canonical(self.model_dump(exclude_none=True))
        except ValueError:
            raise Malformed("The feedback is not valid JSON. Send text as UTF-8, and only finite numbers.") from None
        if len(data) > EVENT_BYTES:
            raise PastLimit(TOO_LARGE)
        return data


def _deeper(value: JsonValue, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper(member, levels - 1) for member in members)


class Retraction(Model):
    """What a caller sends to take feedback back."""

    id: EventId


class FeedbackEvent(Model):
    """One entry of the log: feedback, or the retraction of some."""

    format: Annotated[Literal[1], up_to(1, "A feedback event")] = 1
    id: EventId
    time: Time
    target: TargetRef
    feedback: Feedback | None = None
    retracts: EventId | None = None


class Recorded(Model):
    """The answer to feedback or a retraction."""

    event: FeedbackEvent
    added: bool
    """Whether the event is new. If the log held it already, `event` is the earlier one."""
