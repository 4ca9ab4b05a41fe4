"""A receipt records one attempt. Scores are read from receipts and from nowhere else."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from hone.api.base import Model
from hone.api.formats import up_to
from hone.api.trajectory import Trajectory
from hone.metering.usage import Tokens
from hone.wire import generator
from hone.wire.models import ModelCall
from hone.wire.sandbox import Network
from hone.wire.transcript import Transcript

Step = Literal["train", "validation", "final", "check"]
"""The phase that a trial belongs to. A check is a trial that leaves no receipt."""
NOISE_REPEATS = (1000, 1001)
"""The repeats that show a comparison how noisy the agent is. With other seeds and processes, they cannot bias it."""


_STOPPED = ("limit", "unmetered", "broken", "uncollected", "user")


class Failure(Model):
    kind: str
    message: str
    stderr: str = ""


class CallUsage(Model):
    """The usage of the calls that were answered. Retries are charged to the run, but are not the agent's."""

    calls: int = 0
    tokens: Tokens = Tokens()
    usd: str | None = None
    unreported: int = 0
    """The number of calls whose usage never arrived, and so is missing from the totals."""
    with_fees: int = 0
    """The number of calls that may have had fees beside the model's price, so that their cost is not known."""
    with_tools: int = 0
    """The number of calls in which the model was offered a tool, or called one."""
    first_token_ms: float | None = None
    """The mean time from sending a streamed call to the first thing that the model wrote."""
    withheld: list[str] = []
    """The names of headers and query parameters of the agent's that Hone did not pass to the provider."""


class Masked(Model):
    """Records that a secret in the output, the transcript or a judge's reply was masked after it had been scored."""

    quotes: list[tuple[int, int, int]] = []
    """For each mask that hides a part of the expected value: its place in the output, and that part's start and end."""
    recomputes: bool = True
    """Whether verification can compute the score again, which it cannot if that rests on a masked value."""
    secret: bool = True
    """Whether that was the value of a Secret. If not, it was something in the transcript that looks like a key."""


class Mark(Model):
    """What a criterion made of an attempt."""

    score: float | None
    reason: str = ""
    """The scorer's reason or the judge's reply, or why there is no score."""


class Receipt(Model):
    format: Annotated[Literal[1], up_to(1, "A receipt")] = 1
    manifest: str
    phase: Step
    profile: str
    task: str
    repeat: int
    attempt: int
    seed: int
    output: str | None = None
    masked: Masked | None = None
    score: float | None = None
    """The score, or None if it is unavailable: the attempt then says nothing about the agent."""
    criteria: dict[str, Mark] = Field(default_factory=dict, exclude_if=lambda marks: not marks)
    transcript: Transcript | None = Field(None, exclude_if=lambda transcript: transcript is None)
    """All that the attempt did, if that was more than to answer once."""
    usage: CallUsage | None = None
    calls: list[ModelCall] = []
    """The model calls that were answered, as far as the limits allow. Generators get only those of training tasks."""
    stderr: str = ""
    """The end of the agent's stderr, if it answered. If it did not, `failure` has that."""
    steps: list[generator.Step] = []
    """The steps in the agent's own spans. Only they and the trajectory depend on those spans."""
    trajectory: Trajectory | None = None
    untraced: str | None = None
    """Why the spans that came give no trajectory."""
    judgement: str | None = None
    """The judge's reply, or the scorer's reason."""
    test_log: str | None = None
    """The end of what hidden tests printed. It may quote them, so no generator gets it."""
    latency_ms: float | None = None
    failure: Failure | None = None
    pod: str
    image: str | None
    network: Network
    reused: str | None = None
    """The sealed manifest of the earlier run that made this attempt, and paid for it."""

    def mark(self, criterion: str) -> Mark:
        """Return what a criterion made of it or, for an empty name, the scorer that decides."""
        if not criterion:
            return Mark(score=self.score, reason=self.judgement or "")
        return self.criteria.get(criterion) or Mark(score=None)


class Attempt(NamedTuple):
    score: float | None
    latency: float | None
    tokens: float | None = None
    cost: float | None = None
    trajectory: Trajectory | None = None
    untraced: str | None = None
    first_token: float | None = None
    stopped: bool = False
    """Whether it has no score because it was stopped on its way, so that it would have used more than it did."""
    criteria: Mapping[str, float | None] | None = None

    @classmethod
    def of(cls, receipt: Receipt) -> "Attempt":
        used, tokens, cost = receipt.usage, None, None
        if used and not used.unreported:
            tokens, cost = used.tokens.total, None if used.usd is None or used.with_fees else float(used.usd)
        first_token = used.first_token_ms if used else None
        stopped = receipt.score is None and receipt.failure is not None and receipt.failure.kind in _STOPPED
        marks = {name: mark.score for name, mark in receipt.criteria.items()} or None
        traced = receipt.trajectory, receipt.untraced
        return cls(receipt.score, receipt.latency_ms, tokens, cost, *traced, first_token, stopped, marks)


_MISSING = Attempt(None, None)


class Arm:
    """What one profile did in one phase."""

    def __init__(self) -> None:
        self.attempts: dict[tuple[str, int], Attempt] = {}
        self.failures: dict[str, Counter[str]] = defaultdict(Counter)
        self.images: set[str | None] = set()
        self.networks: set[Network] = set()
        self.reused = 0
        self.withheld: set[str] = set()
        self.with_fees = self.with_tools = False
        self.criteria: set[str] = set()

    def add(self, receipt: Receipt) -> None:
        # A trial is retried only until it has a score, so its last receipt is the one that counts.
        self.attempts[receipt.task, receipt.repeat] = Attempt.of(receipt)
        # An attempt without a score is not compared, and its pod may have gone before its image was known.
        if receipt.score is not None:
            self.images.add(receipt.image)
        self.networks.add(receipt.network)
        if receipt.usage:
            self.withheld.update(receipt.usage.withheld)
            self.with_fees |= receipt.usage.with_fees > 0
            self.with_tools |= receipt.usage.with_tools > 0
        self.criteria.update(receipt.criteria)
        self.reused += receipt.reused is not None
        # The baseline has more of those repeats, and would seem to fail more often than the candidate.
        if receipt.failure and receipt.repeat not in NOISE_REPEATS:
            self.failures[receipt.task][receipt.failure.kind] += 1

    def by(self, criterion: str) -> "Arm":
        """Return the arm with a criterion's scores in place of the scorer's."""
        arm = Arm()
        arm.attempts = {
            trial: Attempt(each.criteria[criterion], None, criteria=each.criteria)
            if each.criteria and criterion in each.criteria
            else _MISSING
            for trial, each in self.attempts.items()
        }
        return arm

    def of(self, task: str, repeats: Sequence[int]) -> list[Attempt]:
        return [self.attempts.get((task, repeat), _MISSING) for repeat in repeats]

    def complete(self, task: str, repeats: Sequence[int]) -> bool:
        return None not in [self.attempts.get((task, repeat), _MISSING).score for repeat in repeats]

    def mean(self, task: str, repeats: Sequence[int], missing: float) -> float:
        scores = []
        for repeat in repeats:
            score = self.attempts.get((task, repeat), _MISSING).score
            scores.append(missing if score is None else score)
        return math.fsum(scores) / len(scores)


Arms = defaultdict[tuple[Step, str], Arm]
"""The arms of a run, by phase and profile digest."""


def tally(receipts: Iterable[Receipt]) -> Arms:
    arms: Arms = defaultdict(Arm)
    for receipt in receipts:
        arms[receipt.phase, receipt.profile].add(receipt)
    return arms
