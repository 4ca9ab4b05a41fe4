"""What `hone apply --dry-run`, `hone tasks` and `hone verify` answer."""

from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from hone.api.base import Model
from hone.api.errors import Unverified
from hone.api.figures import Method
from hone.api.findings import Coverage, Finding
from hone.api.live import DeployedAgent
from hone.api.names import Object
from hone.api.result import RunResult
from hone.api.run import GeneratorStatus, RunOutcome, SplitCounts
from hone.wire.models import ModelCall
from hone.wire.transcript import Transcript

Change = Literal["better", "worse", "same", "unavailable"]
_TIE = 1e-12


class Preview(Model):
    """A task as it was read. Long texts are cut and secrets masked. A value that is withheld is only described."""

    where: str
    input: str
    conversation: bool = False
    """Whether the input is a conversation, with a line for each message."""
    expected: str | None = None
    id: str | None = None
    group: str | None = None
    tags: list[str] = []


class PlannedCriterion(Model):
    name: str
    type: str
    negate: bool = False
    margin: float | None = None
    strict: bool = False
    tasks: int
    """How many of the run's tasks it applies to."""
    held_back: int
    """How many of those are in the final measurement."""


class Forecast(Model):
    run: str
    kind: Literal["search", "evaluation", "comparison"] = "search"
    first_tasks: list[Preview] = []
    withheld: str | None = None
    """Why the first tasks are only described, if they are."""
    criteria: list[PlannedCriterion] = []
    simulated: int = 0
    """How many tasks have a simulated user."""
    max_turns: int | None = None
    """The limit on the turns of those tasks."""
    splits: SplitCounts
    units: int
    near_copies: int = 0
    """Inputs that are a near copy of another in the run, and so are grouped with it."""
    unusable_corrections: int | None = None
    """Corrected inputs that gave no task, since the answer holds a secret, or the agent or a scorer cannot use them."""
    look: int = 1
    """Which look at the held-back tasks the run would be, or 0 if it takes none."""
    level: float | None = None
    """The chance of error of that look: one less the confidence of its interval."""
    method: Method
    detectable_gain: float | None = None
    """The smallest true gain in pass rate that the held-back tasks show four times in five."""
    margin: float | None = None
    """The drop that a comparison must rule out for the verdict no-worse."""
    ruled_out: float | None = None
    """The drop that a comparison rules out if both arms give every task the same score."""
    tasks_for_margin: int | None = None
    """How many independent tasks it takes for that to be within the margin."""
    chooses_repeats: bool = False
    """Whether a comparison may add repeats, within the budget, once it knows how noisy the agent is."""
    validation_tasks: int
    final_executions: int
    expected_executions: int | None = None
    """The most that it spends if nothing is retried."""
    budget: int | None = None
    final_tokens: int | None = None
    """Tokens set aside for the final measurement. Unknown before the pilot, unless agent.maxTokensPerTask is given."""
    models: list[str] = []
    """The run's models, each with its roles and price."""
    deployed_agent: DeployedAgent | None = None
    """Where the agent comes from, and what its sandbox would leave out or override."""
    canary: str | None = None
    """What a canary would copy, and the share that its pods would have."""
    coverage: Coverage | None = None
    findings: list[Finding] = []
    generators: list[GeneratorStatus]
    outcome: RunOutcome | None = None
    """How the run would end, if that would be before it spends anything."""
    message: str | None = None


class Outlook(Model):
    """The forecast of a read-only run, which is all that it would find."""

    run: str
    coverage: Coverage
    findings: list[Finding]
    outcome: RunOutcome = "observed"
    message: str


def read_forecast(answer: Object) -> Forecast | Outlook:
    shape: type[Forecast | Outlook] = Forecast if "splits" in answer else Outlook
    return shape.model_validate(answer, extra="ignore")


class Marked(Model):
    """What a criterion made of an attempt."""

    score: float | None = None
    reason: str | None = None


class Attempted(Model):
    """One attempt at a task, with all that its receipt keeps for a reader."""

    repeat: int
    score: float | None = None
    output: str | None = None
    failure: str | None = None
    reason: str | None = None
    """Why the scorer gave that score."""
    criteria: dict[str, Marked] = {}
    # Written as it is, since leaving out what is None would drop a reply or a result that never came.
    transcript: Annotated[Transcript, PlainSerializer(lambda whole: whole, Any)] | None = None
    """All that the attempt did, if that was more than to answer once."""
    stderr: str | None = None
    """The end of the agent's stderr."""
    calls: list[ModelCall] = []
    calls_not_kept: int = 0
    """How many further model calls it made."""
    latency_ms: float | None = None
    reused: bool = False
    """Whether an earlier run made it."""


class Answered(Model):
    """What one arm made of a task. It is empty if the arm did not run it."""

    score: float | None = None
    """The mean score of the repeats, or None if it is unavailable."""
    criteria: dict[str, float | None] = {}
    """The same for each criterion that applies to the task."""
    failures: dict[str, int] = {}
    """The attempts that failed, by kind."""
    output: str | None = None
    """The answer of the worst repeat."""
    failure: str | None = None
    attempts: list[Attempted] | None = None
    """Every attempt, for a task that is read whole."""

    @property
    def ran(self) -> bool:
        return self.score is not None or bool(self.failures or self.criteria) or self.output is not None


class Compared(Model):
    """One task in both arms. Long texts are cut and secrets masked. A task that stays unseen has no texts."""

    id: str
    split: str = "holdout"
    """The split that a search gives it."""
    tags: list[str] = []
    input: str | None = None
    conversation: bool = False
    """Whether the input is a conversation, with a line for each message."""
    expected: str | None = None
    state: str | None = None
    """What the sidecars are reset to, for a task that is read whole."""
    expected_by_criterion: dict[str, str] = {}
    """The value in each criterion's own column, for a task that is read whole."""
    baseline: Answered
    candidate: Answered

    @property
    def latest(self) -> Answered:
        """The candidate's result if that ran the task, and otherwise the baseline's."""
        return self.candidate if self.candidate.ran else self.baseline

    @property
    def criteria(self) -> list[str]:
        return list(self.baseline.criteria | self.candidate.criteria)

    @property
    def criteria_failed(self) -> list[str]:
        """The criteria whose latest score is under 1, or unavailable."""
        return [name for name, score in self.latest.criteria.items() if score != 1]

    @property
    def criteria_worse(self) -> list[str]:
        before, after = self.baseline.criteria, self.candidate.criteria
        return [name for name in after if _change(before.get(name), after[name]) == "worse"]

    @property
    def change(self) -> Change:
        """How the score moved. A task that got worse on a criterion is worse, whatever its score did."""
        return "worse" if self.criteria_worse else _change(self.baseline.score, self.candidate.score)


def _change(before: float | None, after: float | None) -> Change:
    if before is None or after is None:
        return "unavailable"
    return "same" if abs(after - before) < _TIE else "better" if after > before else "worse"


class TaskSelection(Model):
    """Which of a run's tasks to read."""

    id: str | None = None
    """One task to read whole, by its id or by a prefix that no other has."""
    failed: bool = False
    worse: bool = False
    criterion: str | None = None
    """List only the tasks that this criterion applies to, and choose and order them by its scores alone."""
    tags: list[str] = []
    open: bool = False
    """Show the tasks that have not been seen too, which makes them seen."""


COMPARED = "the change"
"""What a listing calls the candidate of a comparison, which has no name of its own."""


class TaskListing(Model):
    """What precedes the tasks that were selected."""

    run: str
    candidate: str | None = None
    """What the second arm ran, if there is one."""
    criterion: str | None = None
    """The criterion by which the tasks were chosen, if one was asked for."""
    ran: int
    """How many tasks the run has results for."""
    listed: int
    unseen: int
    """How many of the listed tasks come without their texts."""
    opened: int
    """How many have become seen by this reading."""


class Check(Model):
    name: str
    passed: bool
    message: str


class Verification(Model):
    proposal: str | None = None
    run: str | None = None
    """The run's name, if what was checked is a run without a Proposal."""
    result: RunResult | None = None
    """What that run found. It is given only if it verifies."""
    verified: bool
    checks: list[Check]

    @property
    def fault(self) -> str | None:
        return next((check.message for check in self.checks if not check.passed), None)

    def require(self) -> None:
        if self.fault:
            kind, name = ("Run", self.run) if self.run else ("Proposal", self.proposal)
            raise Unverified(f'{kind} "{name}" does not verify. {self.fault} For each check:', f"hone verify {name}")


class BundleVerification(Verification):
    digest: str | None = None
    """The digest of the Proposal, or else of the run's result, which covers all that its figures rest on."""
    deidentified: bool = False
    caveat: str | None = None
    """What verifying it does not show."""
