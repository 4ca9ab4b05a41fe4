"""Candidate: one profile that a generator offered, and how far it got."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Digest, Gate, Interval, Message, Model, Name, Rule, Status, Word
from hone.api.generators import Changes

Stage = Literal["measuring", "stopped", "finalist", "proposed"]


class CandidateSpec(Model):
    run: Name
    """The run that it belongs to."""
    base_digest: Digest
    """The profile that it changes."""
    changes: Changes
    """The change. Long texts are cut with a mark, and secrets are masked."""
    generator: Word
    """The generator that submitted it first."""
    rationale: Message = ""
    """Why, in the generator's words."""
    parent: Digest | None = None
    """The candidate that it was derived from."""

    rules = (Rule("self == oldSelf", "a Candidate's spec cannot change"),)


class Score(Model):
    tasks: Count
    """How many tasks were compared."""
    baseline: float
    """The baseline's mean score."""
    candidate: float
    """The candidate's mean score."""
    delta: float
    """The candidate's mean minus the baseline's."""
    unavailable: Count
    """How many of the tasks lack a score. The means leave them out, and gates count them against the candidate."""


class MeanUse(Model):
    tokens: float | None = None
    """Mean tokens per execution."""
    cost: float | None = None
    """Mean cost, in US dollars."""
    latency: float | None = None
    """Mean latency, in milliseconds."""


class Measurements(Model):
    validation: Score | None = None
    """Scores on validation tasks. The best of many is biased upwards here; only the holdout gives a verdict."""
    holdout: Score | None = None
    """Scores on held-back tasks, for the finalist alone."""
    interval: Interval | None = None
    """The confidence interval of the finalist's gain."""
    use: MeanUse | None = None
    """What it used on validation tasks."""
    baseline_use: MeanUse | None = None
    """What the baseline used on them."""


class CandidateStatus(Status):
    digest: Digest | None = None
    """The digest of the changed profile."""
    stage: Stage | None = None
    """How far it got."""
    surfaces: Annotated[list[Word], Field(max_length=10)] = []
    """The surfaces that it changes."""
    gates: Annotated[list[Gate], Field(max_length=20)] = []
    """The gates that it has met, in order."""
    measurements: Measurements = Measurements()
    """Its scores."""
    reason: Message = ""
    """Why it went no further."""
