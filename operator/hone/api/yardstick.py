"""Yardsticks: what counts as better for one target, and why. A declaration, never a gate or a permission."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from hone.api.base import Line, Model, TargetRef, Time
from hone.api.errors import quote
from hone.api.feedback import EventId
from hone.api.formats import up_to
from hone.wire import limits
from hone.wire.canonical import fingerprint

Direction = Literal["higher", "lower"]
Label = Annotated[str, Field(min_length=1, max_length=100)]
Sentence = Annotated[str, Field(min_length=1, max_length=500)]

PROXIES, REFERENCES, ENTRIES = 8, 20, 1000
REFERENCE_KINDS = ("proposal", "activation", "run", "feedback")
OWN_PREFIX = "live-"
"""The ids of the entries that Hone records itself start with it, and no other may."""
DECISION_BYTES = 128 * limits.KIB
TOO_LARGE = "The decision is past the limit of 128 KiB. Cite records, and do not copy them."


class YardstickSpec(Model):
    enabled: bool | None = None
    """Whether this run shows the target's yardstick, and Hone records one if live measurement contradicts its holdout.
    Unless given, the chart's yardstick.enabled."""


class Cue(Model):
    id: EventId
    """The decision that was current when the run was sealed."""
    cue: Line
    """A short summary of that decision."""
    command: Line
    """The command that prints its whole basis."""


class Measure(Model):
    name: Label
    direction: Direction
    """Which way is better."""
    scope: Sentence
    """What it is measured on."""


class NextMethod(Model):
    method: Sentence
    bound: Sentence
    """When to stop: a budget, a number of runs or a date."""


class YardstickDecision(Model):
    """A decision on what counts as better for a target, as a caller sends it."""

    id: EventId | None = None
    """The decision's id. Unless given it derives from the rest, so the same decision sent again adds nothing."""
    predecessor: EventId | None = None
    """The entry that was current when this was decided; absent if there was none."""
    decided_at: Time | None = None
    """When it was decided. Unless given, when it is recorded."""
    goal: Sentence
    measure: Measure
    """The authoritative measure of the goal."""
    proxies: Annotated[list[Measure], Field(max_length=PROXIES)] = []
    counterevidence: Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=REFERENCES)] = []
    """The target's own records that are cited as counterevidence, each as KIND/NAME."""
    next: NextMethod

    @field_validator("decided_at")
    @classmethod
    def _in_utc(cls, given: str | None) -> str | None:
        """Convert a time to UTC at a fixed width, so that timestamps sort in the order of time."""
        if given is None:
            return None
        try:
            if (moment := datetime.fromisoformat(given)).tzinfo:
                return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        except (ValueError, OverflowError):
            pass
        raise ValueError(f"{quote(given)} is not a time with its zone, such as 2026-01-31T09:00:00Z")

    @field_validator("counterevidence")
    @classmethod
    def _only_references(cls, references: list[str]) -> list[str]:
        for each in references:
            kind, _, name = each.partition("/")
            if kind not in REFERENCE_KINDS or not name:
                raise ValueError(
                    f"{quote(each)} is not a reference. Give proposal/NAME, activation/NAME, run/NAME or feedback/ID"
                )
        return list(dict.fromkeys(references))

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not all(text.strip() for text in self.texts):
            raise ValueError("the goal, each measure's name and scope, and the next method and bound cannot be blank")
        return self

    @property
    def texts(self) -> list[str]:
        measures = (text for each in (self.measure, *self.proxies) for text in (each.name, each.scope))
        return [self.goal, *measures, self.next.method, self.next.bound]

    @property
    def content(self) -> str:
        """A fingerprint of all but the id, which is equal for a decision that is sent again."""
        return fingerprint(self.dump() | {"id": None})

    @property
    def entry_id(self) -> str:
        return self.id or self.content[:12]


class YardstickEntry(Model):
    """One entry of a target's history."""

    format: Annotated[Literal[1], up_to(1, "A yardstick")] = 1
    id: EventId
    target: TargetRef
    source: Literal["declared", "live"]
    """Sent by a caller, or recorded by Hone from a live verdict."""
    decided_at: Time
    recorded_at: Time
    late: bool = False
    """Whether it was decided before the entry that was current when it arrived, and so never became current."""
    decision: YardstickDecision


class Kept(Model):
    """The answer to a decision."""

    entry: YardstickEntry
    added: bool
    """Whether the entry is new to the history."""
    current: EventId


def current(history: list[YardstickEntry]) -> YardstickEntry | None:
    return next((each for each in reversed(history) if not each.late), None)
