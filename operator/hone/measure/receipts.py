"""A receipt records one attempt. Scores are read from receipts and from nowhere else."""

from typing import Annotated, Literal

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
    calls: list[ModelCall] = Field(default_factory=list)
    """The model calls that were answered, as far as the limits allow. Generators get only those of training tasks."""
    stderr: str = ""
    """The end of the agent's stderr, if it answered. If it did not, `failure` has that."""
    steps: list[generator.Step] = Field(default_factory=list)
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
