"""The documents that the store keeps of a run."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BeforeValidator

from hone.api.base import Model
from hone.api.budget import Budget
from hone.api.candidate import CandidateSpec, CandidateStatus
from hone.api.comparison import ComparisonStatus, EvaluationStatus
from hone.api.figures import Holdout
from hone.api.formats import up_to
from hone.api.reasons import Reason, Why
from hone.api.run import FailureCount, RunOutcome
from hone.measure.receipts import CallUsage, Failure
from hone.metering.additions import Quirks
from hone.metering.usage import Reading
from hone.wire.models import ModelCall
from hone.wire.sandbox import Network


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    usd: Decimal = Decimal(0)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens - other.tokens, self.usd - other.usd)

    def scaled(self, times: int, over: int = 1) -> "Amount":
        """Multiply by a fraction, with rounding. It is for estimates: what is charged is never divided."""
        return Amount(-(-self.tokens * times // over), round(self.usd * times / over, 12))

    def at_least(self, other: "Amount") -> "Amount":
        return Amount(max(self.tokens, other.tokens), max(self.usd, other.usd))

    def at_most(self, budget: Budget, less: "Amount") -> "Amount":
        """Lower it to what the budget has left beside `less`, in whatever the budget limits."""
        tokens = self.tokens if budget.tokens is None else min(self.tokens, budget.tokens - less.tokens)
        return Amount(tokens, self.usd if budget.dollars is None else min(self.usd, budget.dollars - less.usd))

    def within(self, budget: Budget) -> bool:
        dollars = budget.dollars
        return (budget.tokens is None or self.tokens <= budget.tokens) and (dollars is None or self.usd <= dollars)


@dataclass(frozen=True)
class Advance:
    """A charge that is on disk, and stands for later reservations until they are too."""

    line: str
    amount: Amount
    left: Amount

    def covers(self, amount: Amount) -> bool:
        return self.left.at_least(amount) == self.left

    def drawn(self, amount: Amount) -> "Advance":
        return Advance(self.line, self.amount, self.left - amount)


class Spent(Model):
    """What one role has spent in one phase."""

    executions: int = 0
    calls: int = 0
    amount: Amount = Amount()
    unconfirmed: int = 0
    """Tokens that are still a reservation."""


class Cut(Model):
    """How far a reply had come when it was cut: by Hone's output limit, or as a stream that broke off."""

    tokens: int = 0
    characters: int = 0
    written: int = 0
    """The characters of a stream that broke off, thoughts and tool calls included."""

    def passed_by(self, reading: Reading, written: int) -> bool:
        """Whether a reply came at least as far. `written` is the characters of its stream, if it was one."""
        as_long = reading.tokens.output >= self.tokens if reading.tokens else len(reading.text) >= self.characters
        return as_long and max(written, len(reading.text)) >= self.written

    def at_least(self, other: "Cut | None") -> "Cut":
        other = other or self
        return Cut(
            tokens=max(self.tokens, other.tokens),
            characters=max(self.characters, other.characters),
            written=max(self.written, other.written),
        )


@dataclass(frozen=True)
class Awaited:
    """A tool call whose result has not been seen yet. It has digests, since a name or an argument may be a secret."""

    number: int
    id: str
    tool: str
    arguments: str


class AttemptCalls(Model):
    """What an attempt's model calls have come to, until its receipt is written."""

    usage: CallUsage = CallUsage()
    usd: Decimal = Decimal(0)
    transcripts: list[ModelCall] = []
    own: Failure | None = None
    trouble: Failure | None = None
    """A failure that is not the agent's doing, so the attempt gets no score."""
    again: bool = False
    """Whether that failure, though of Hone's making, is mended by another attempt with a higher output limit."""
    as_long: bool = False
    """Whether it has had a reply as long as any that was cut in an earlier attempt at its trial."""
    streams: int = 0
    turn: int = 0
    """The turn of a conversation that the agent is at, from 0."""
    tool_calls: int = 0
    tool_bytes: int = 0
    tools_cut: bool = False
    """Whether its tool calls passed a limit, so that the later ones were not kept."""
    awaited: list[Awaited] = []

    @property
    def cut(self) -> bool:
        """Whether Hone itself stopped the attempt. It is not rerun, or only attempts that need little would count."""
        return self.trouble is not None and self.trouble.kind in ("limit", "unmetered") and not self.again


class GeneratorState(Model):
    executions: int = 0
    unspent: int = 0
    """The part of `executions` that is held for validation tasks which its candidates have not been given."""
    candidates: int = 0
    checks: int = 0
    finished: bool = False
    failure: str | None = None
    reason: str | None = None
    """The reason code of its failure, or until then that of its last model call, if that call failed."""
    asked: Amount = Amount()
    """What its own model calls have used."""
    measured: Amount = Amount()
    """What the agent and the judge have used on its profiles."""
    promised: Amount = Amount()
    """What measuring its profiles was expected to use."""
    refused: bool = False
    """Whether its share of tokens or dollars failed to cover something."""
    retried: bool = False
    """Whether it has had its second turn, with what the others left."""
    best_gain: float | None = None
    notes: list[str] = []


class ProgramHealth(Model):
    """Whether a program has ever worked, so that a broken set-up is not mistaken for a poor agent."""

    worked: bool = False
    crashes: int = 0
    last_crash: str = ""
    reason: Reason | None = None
    """The reason code of that crash, if the fault was not the program's own."""
    enough: bool = False
    """Whether it has crashed often enough to stop the run, unless a trial older than `newest` still succeeds."""
    newest: int = 0
    """The newest trial among those crashes."""


def _with_reason(problem: object) -> object:
    """Read a problem that Hone 0.1.0 stored as a message alone, with no reason code."""
    return Why("Unknown", problem) if isinstance(problem, str) else problem


class RunState(Model):
    format: Annotated[Literal[1], up_to(1, "A run's state")] = 1
    manifest: str
    budget: Budget
    suspended: bool = False
    phase: Literal["pilot", "search", "choosing", "holdout"] = "search"
    outcome: RunOutcome | None = None
    """How the run ended. An exhausted run keeps its phase, and goes on from there when its budget is raised."""
    message: str = ""
    reason: Reason = "Unknown"
    command: str | None = None
    problem: Annotated[Why | None, BeforeValidator(_with_reason)] = None
    """A fault that stops the run. The gateway sets it, and the reconciler ends the run with it."""
    mendable: bool = False
    """Whether the problem only stopped the work, and left what is recorded valid."""
    gave_up: bool = False
    """Whether the run ended on a mendable problem before any verdict was worked out."""
    resumes: int = 0
    executions: int = 0
    """The attempts charged. Each is charged when handed out, so this equals own receipts plus attempts in flight."""
    spent: dict[str, Spent] = {}
    """The spend, by "phase/role"."""
    set_aside: Amount = Amount()
    typical: Amount = Amount()
    """What one execution of the baseline takes, with its judgement."""
    largest: Amount = Amount()
    """The most that the agent used on a task of the pilot."""
    one_call: Amount = Amount()
    """The worst case of the last call of the agent's in the pilot."""
    judging: Amount = Amount()
    """What is allowed, in one execution, for judges and the simulated user."""
    needed: Amount = Amount()
    """The largest budget that something refused would have needed."""
    task_tokens: int | None = None
    """agent.maxTokensPerTask, or else what the pilot set aside for a task."""
    longest: dict[str, int] = {}
    """The output tokens of the longest whole reply so far, by "role/model"."""
    quirks: dict[str, Quirks] = {}
    """What has been learned of each provider, by "api/model"."""
    overran: list[str] = []
    """The candidates that have needed more for one task than the budget could give."""
    dry: bool = False
    """Whether a call did not fit the budget, so that nothing more is handed out."""
    uncounted: bool = False
    """Whether a call's usage was not asked for, since nothing rests on it, so that the run's tokens are not known."""
    reached: list[str] = []
    """The models that have answered at least once."""
    elapsed: float = 0.0
    planned: int = 0
    done: int = 0
    reused: int = 0
    generators: dict[str, GeneratorState] = {}
    images: dict[str, str | None] = {}
    """The first image ID seen for each role, and for a candidate that names an image of its own."""
    open_network: bool = False
    baseline: ProgramHealth = ProgramHealth()
    scorer: ProgramHealth = ProgramHealth()
    criteria: dict[str, ProgramHealth] = {}
    user: ProgramHealth = ProgramHealth()
    sidecar: ProgramHealth = ProgramHealth()
    named_tools: dict[str, str] = {}
    """For a tool that a scorer names: its name, once the agent's model has had it, or until then that of a like one."""
    printed: list[str] = []
    """The names of the criteria that containers have added."""
    answered: bool = False
    """Whether any profile has given any answer."""
    failures: dict[str, FailureCount] = {}
    transcribed: dict[str, int] = {}
    """The bytes of model calls, tool calls and stderr that its receipts hold, by phase."""
    unpublished: dict[str, int] = {}
    """The candidates whose resource is out of date, each with a count of changes."""
    finalist: str | None = None
    """The digest of the variant that the candidate's arm runs."""
    repeats: int | None = None
    """The repeats that a comparison chose after its pilot."""
    looks: int = 0
    stage: int = 0
    """The last of the holdout's stages that has been planned."""
    confirming: bool = False
    openings: int = 0
    replayed: Holdout | None = None
    evaluation: EvaluationStatus | None = None
    comparison: ComparisonStatus | None = None
    proposal: str | None = None
    """The digest of the sealed Proposal, which is a blob."""
    proposal_published: bool = False

    def interrupt(self, problem: Why) -> None:
        """Stop the run on a fault that can be mended. A problem that is set in any other way is final."""
        if not self.problem:
            self.problem, self.mendable = problem, True

    @property
    def why(self) -> Why:
        """Why the run has its outcome."""
        return Why(self.reason, self.message, self.command)

    @property
    def resumable(self) -> bool:
        """Whether the run gave up and may go on. Not once held-back tasks were opened, as a reader could steer it."""
        return self.gave_up and not self.openings


class CandidateRecord(Model):
    digest: str
    spec: CandidateSpec
    status: CandidateStatus
    changed_bytes: int
    tasks: int = 0
    """How many validation tasks it has been given."""

    def stop(self, reason: str) -> None:
        self.status.stage, self.status.reason = "stopped", reason


class DriverPod(Model):
    pod: str
    lane: str
    image: str | None
    network: Network
