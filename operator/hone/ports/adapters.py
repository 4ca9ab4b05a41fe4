"""What generators, scorers and validators implement. Each is found by its entry point."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, TypeGuard, runtime_checkable

from hone.api.catalog import CatalogSpec
from hone.api.findings import Finding
from hone.api.generators import GeneratorSpec
from hone.api.tasks import ScorerSpec
from hone.observe.formats import Formats
from hone.profiles.checks import Validator
from hone.profiles.profile import Profile
from hone.wire.canonical import Json
from hone.wire.generator import (
    Answer,
    ChangeSet,
    Context,
    Document,
    Fetch,
    Fetched,
    Observation,
    Submitted,
    TrainingTask,
    ValidationScores,
)
from hone.wire.models import Message
from hone.wire.transcript import Transcript


def is_score(value: object, pass_fail: bool) -> TypeGuard[float]:
    """Whether the value is a valid score: from 0 to 1, or just 0 or 1 if pass-fail. True and False count."""
    return isinstance(value, int | float) and (value in (0, 1) if pass_fail else 0 <= value <= 1)


class Scorer(Protocol):
    @property
    def pass_fail(self) -> bool:
        """Whether it gives only 0 or 1."""

    @property
    def needs_expected(self) -> bool: ...

    def check(self, expected: Json) -> None:
        """Raise ValueError, with the way out, for an expected value that cannot be scored against."""

    def score(self, output: str, expected: Json) -> float:
        """Score the output from 0 to 1. It must be deterministic, since `hone verify` scores again."""


@dataclass(frozen=True)
class Case:
    """One attempt at one task. A scorer reads it and does not change it."""

    input: Json
    expected: Json
    output: str
    """The answer. It is empty if the agent failed, since a criterion scores such an attempt too."""
    transcript: Transcript


class Graded(NamedTuple):
    score: float
    reason: str = ""


@runtime_checkable
class TranscriptScorer(Protocol):
    """A scorer that reads all that an attempt did, and so has `grade` in place of `score`."""

    @property
    def pass_fail(self) -> bool: ...

    @property
    def needs_expected(self) -> bool: ...

    def check(self, expected: Json) -> None: ...

    def grade(self, case: Case) -> Graded:
        """Give a score from 0 to 1, and the reason. It must be deterministic, since `hone verify` scores again."""


@runtime_checkable
class Judge(Protocol):
    """A scorer that asks a model. Hone makes the call, so that it is metered."""

    @property
    def pass_fail(self) -> bool: ...

    @property
    def needs_expected(self) -> bool: ...

    def check(self, expected: Json) -> None: ...

    def question(self, task: Json, expected: Json, output: str) -> list[Message]: ...

    def read(self, reply: str, output: str) -> float | None:
        """The score that the reply gives the output; None if it cannot be read.

        Hone asks again for a reply that gives None, or a score that is out of range.
        """


@runtime_checkable
class TranscriptJudge(Protocol):
    """A judge that can also ask about all that an attempt did. Its `read` then gets the transcript as the output."""

    def question_about(self, case: Case) -> list[Message]: ...


@runtime_checkable
class Forbidding(Protocol):
    """A scorer or judge whose expected value can forbid something, which no reply of a conversation may then have."""

    def forbidden_in(self, reply: str, expected: Json) -> str | None:
        """Name what the reply has and may not have."""


AnyScorer = Scorer | TranscriptScorer | Judge


@runtime_checkable
class Settling(Protocol):
    """A judge that can score some answers without its model."""

    def settle(self, output: str, expected: Json) -> float | None:
        """The score, or None if the model must be asked. It must be deterministic, since `hone verify` asks again."""


def settled(judge: Judge, output: str, expected: Json) -> float | None:
    return judge.settle(output, expected) if isinstance(judge, Settling) else None


@runtime_checkable
class Versioned(Protocol):
    """A scorer or judge whose scores have changed between releases. Any other has version 1.

    A run is sealed with the version, and is scored and verified by that one from then on. So raise it with
    every change that could give a recorded output another score, and keep the earlier ones.
    """

    @property
    def version(self) -> int: ...

    def at_version(self, version: int) -> AnyScorer:
        """The scorer as it was at an earlier version, for the runs that were sealed with that."""


@runtime_checkable
class Explaining(Protocol):
    """A scorer that can say why it gave a score. The reason for a score under 1 is kept in the receipt."""

    def explain(self, output: str, expected: Json) -> str:
        """Say in a sentence what was compared with what."""


def version_of(scorer: AnyScorer | None) -> int:
    return scorer.version if isinstance(scorer, Versioned) else 1


@dataclass(frozen=True)
class Situation:
    """What a generator may know when it says whether it applies."""

    baseline: Profile
    surfaces: Mapping[str, str]
    training_tasks: int
    labelled: bool
    """Whether training tasks have expected values."""
    has_model: bool = False
    """Whether the run names a model for generators."""
    agent_is_metered: bool = False
    """Whether the agent's model calls go through Hone, so that observations carry them."""
    globs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The surfaces that it may change, even those with no key yet, and the globs of each."""
    findings: Sequence[Finding] = ()
    corrections: int = 0
    """The number of corrected answers in the run's feedback."""
    listed: bool = False
    """Whether the run lists its generators, so that this one is wanted whatever the evidence shows."""
    documents: int = 0
    """How many documents the run names."""
    today: str = ""
    """The day on which the run is sealed, as in 2026-01-31."""
    catalog: CatalogSpec | None = None
    seed: Profile | None = None
    """The baseline with the change that the run follows."""
    seed_surfaces: Mapping[str, str] = field(default_factory=dict)

    def from_seed(self) -> "Situation":
        """Return the situation with the seed as its baseline, or unchanged if there is no seed."""
        return replace(self, baseline=self.seed, surfaces=self.seed_surfaces, seed=None) if self.seed else self

    def within(self, surfaces: Collection[str]) -> "Situation":
        return replace(
            self,
            surfaces={key: surface for key, surface in self.surfaces.items() if surface in surfaces},
            seed_surfaces={key: surface for key, surface in self.seed_surfaces.items() if surface in surfaces},
            globs={surface: globs for surface, globs in self.globs.items() if surface in surfaces},
        )


class Offer(NamedTuple):
    candidates: int
    """How many candidates it would submit; 0 if it does not apply."""
    reason: str
    executions: int | None = None
    """The most executions that it would spend on training tasks; None if it would use any share."""
    least_executions: int = 0
    """The executions that it must spend on training tasks before its first candidate."""


class NoAllowance(Exception):
    """The generator's share does not cover the request. Nothing was started."""


class GeneratorFailed(Exception):
    """The generator cannot do its work, and the message says why. It is reported as failed and not started again."""


class Search(Protocol):
    """The generator API. Asking again for what was already measured costs nothing."""

    @property
    def context(self) -> Context: ...

    def training_tasks(self) -> AsyncIterator[TrainingTask]: ...

    def documents(self) -> AsyncIterator[Document]: ...

    async def evaluate(self, tasks: Sequence[str], changes: ChangeSet | None = None) -> list[Observation]: ...

    async def submit(self, changes: ChangeSet, rationale: str, parent: str | None = None) -> Submitted: ...

    async def validation_scores(self, digest: str) -> ValidationScores: ...

    async def ask(self, messages: Sequence[Message]) -> Answer:
        """Call the generators' model. Raises GeneratorFailed if it cannot be reached.

        A restarted generator gets the recorded answers, as long as it asks the same things in the same order.
        """


@runtime_checkable
class Fetching(Protocol):
    """What the Search of a generator that `searches_catalog` can also do."""

    async def fetch(self, request: Fetch) -> Fetched:
        """Fetch from the run's catalog. A repeated request gets the recorded answer."""

    async def note(self, notes: Sequence[str]) -> None:
        """Show these lines in the run's status, in place of any before."""


class Generator(Protocol):
    """Produces candidates for a run.

    Two class attributes are optional. With `searches_catalog`, it joins every run that has a catalog, and may fetch
    from it. With `writes_capability`, it waits until that search has ended.
    """

    @property
    def automatic(self) -> bool:
        """Whether it is offered a place in a run that lists no generators."""

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        """Say what it would do, or raise BadInput for wrong options. Called in the operator before anything runs."""

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        """Search for candidates and submit them. Called in a sandbox, and again from the start if that is lost."""


@dataclass(frozen=True)
class Adapters:
    generators: Mapping[str, Generator]
    scorers: Mapping[str, Callable[[ScorerSpec], AnyScorer]]
    validators: Mapping[str, Validator]
    traces: Formats = field(default_factory=dict)
