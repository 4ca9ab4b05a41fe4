"""Derives a specialist's trust from records about its exact bytes. No file can claim it, and any edit loses it."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from hone.api.base import Digest, Line, Model, Name, Time, Word
from hone.profiles.profile import Profile
from hone_adapters.formats.text import numbered
from hone_adapters.recipes import keys
from hone_adapters.recipes.recipe import Recipe
from hone_adapters.recipes.specialists import Specialist

LEAST_SCORE, LEAST_LABELS = 0.8, 4


class Scored(Model):
    type: Literal["evaluation"] = "evaluation"
    specialist: Word
    files: dict[str, Digest]
    time: Time
    results: dict[str, bool]
    """Whether it was right, by the fingerprint of each label's input."""


class Approved(Model):
    type: Literal["approval"] = "approval"
    files: dict[str, Digest]
    time: Time
    reviewer: Line
    proposal: Name | None = None


Record = Annotated[Scored | Approved, Field(discriminator="type")]


class Score(NamedTuple):
    right: float
    labels: int

    @property
    def share(self) -> float:
        return self.right / self.labels

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval of the share that was right."""
        from scipy.special import betaincinv

        wrong = self.labels - self.right
        low = float(betaincinv(self.right, wrong + 1, 0.025)) if self.right else 0.0
        return low, float(betaincinv(self.right + 1, wrong, 0.975)) if wrong else 1.0

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.right:.10g} of {self.labels} right, {self.share:.2f} (95% interval {low:.2f} to {high:.2f})"


class Trust(NamedTuple):
    score: Score | None
    reviewers: list[str]
    unapproved: list[str]
    """Its files whose present bytes nobody has approved."""

    @property
    def lacks(self) -> list[str]:
        lacks = []
        if self.score is None or self.score.labels < LEAST_LABELS:
            lacks.append(f"an evaluation of these bytes on at least {LEAST_LABELS} labels")
        elif self.score.share < LEAST_SCORE:
            lacks.append(f"a score of {LEAST_SCORE}")
        return lacks + [f"a person's approval of {', '.join(self.unapproved)}"] * bool(self.unapproved)

    @property
    def word(self) -> str:
        return "provisional" if self.lacks else "trusted"

    def __str__(self) -> str:
        rest = f"It lacks {', and '.join(self.lacks)}." if self.lacks else f"Approved by {', '.join(self.reviewers)}."
        return f"{self.word}: {self.score}. {rest}" if self.score else f"{self.word}. {rest}"

    def dump(self) -> dict[str, object]:
        told: dict[str, object] = {"trust": self.word, "lacks": self.lacks, "reviewers": self.reviewers, "score": None}
        if self.score:
            interval = dict(zip(("low", "high"), self.score.interval, strict=True))
            told |= {"score": self.score.share, "labels": self.score.labels, "interval": interval}
        return told


def files(specialist: Specialist, profile: Profile) -> dict[str, str]:
    """Return the digest of each of a specialist's files: its page, shared examples, and those its command names."""
    own = {keys.specialist(specialist.name), keys.examples(specialist.name), *specialist.named_files}
    return {key: digest for key in sorted(own) if (digest := profile.key_digest(key))}


def records(profile: Profile) -> list[Scored | Approved]:
    """Read the trust records, skipping any line that cannot be read, such as one that a kill cut short."""
    found, reader = [], TypeAdapter[Scored | Approved](Record)
    for _, line in numbered(profile.data.get(keys.TRUST, "")):
        with contextlib.suppress(ValidationError):
            found.append(reader.validate_json(line, strict=True))
    return found


def derive(specialist: Specialist, own: Mapping[str, str], known: list[Scored | Approved]) -> Trust:
    """Derive trust from the records. Each label counts once, by its mean, so a rerun cannot fish for a score."""
    tries: dict[str, list[bool]] = {}
    approvers: dict[str, str] = {}
    for record in known:
        if isinstance(record, Approved):
            approvers |= {key: record.reviewer for key, digest in record.files.items() if own.get(key) == digest}
        elif (record.specialist, record.files) == (specialist.name, own):
            for label, right in record.results.items():
                tries.setdefault(label, []).append(right)
    score = Score(round(sum(sum(each) / len(each) for each in tries.values()), 2), len(tries)) if tries else None
    return Trust(score, sorted(set(approvers.values())), [key for key in own if key not in approvers])


def of_steps(recipe: Recipe, profile: Profile, known: list[Scored | Approved]) -> dict[str, Trust]:
    named = {name: step.specialist for name, step in recipe.steps.items() if step.specialist}
    return {name: derive(specialist, files(specialist, profile), known) for name, specialist in named.items()}
