"""What `hone apply --dry-run` and `hone verify` answer."""

from typing import Literal

from hone.api.base import Model
from hone.api.errors import Unverified
from hone.api.figures import Method
from hone.api.findings import Coverage, Finding
from hone.api.names import Object
from hone.api.run import GeneratorStatus, RunOutcome, SplitCounts


class Forecast(Model):
    run: str
    splits: SplitCounts
    units: int
    near_copies: int = 0
    """Inputs that are a near copy of another in the run, and so are grouped with it."""
    look: int = 1
    """Which look at the held-back tasks the run would be."""
    level: float | None = None
    """The chance of error of that look: one less the confidence of its interval."""
    method: Method
    detectable_gain: float | None = None
    """The smallest true gain in pass rate that the held-back tasks show four times in five."""
    validation_tasks: int
    final_executions: int
    expected_executions: int | None = None
    """The most that it spends if nothing is retried."""
    budget: int | None = None
    final_tokens: int | None = None
    """Tokens set aside for the final measurement. Unknown before the pilot, unless agent.maxTokensPerTask is given."""
    models: list[str] = []
    """The run's models, each with its roles and price."""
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


class Answered(Model):
    score: float | None = None
    """The answer's score, or None if it is unavailable."""
    output: str | None = None
    failure: str | None = None


class Compared(Model):
    """One held-back task in both arms. Long texts are cut, and secrets masked."""

    id: str
    input: str
    expected: str | None = None
    tags: list[str] = []
    baseline: Answered
    candidate: Answered

    @property
    def change(self) -> Literal["better", "worse", "same", "unavailable"]:
        before, after = self.baseline.score, self.candidate.score
        if before is None or after is None:
            return "unavailable"
        return "same" if abs(after - before) < 1e-12 else "better" if after > before else "worse"


class Check(Model):
    name: str
    passed: bool
    message: str


class Verification(Model):
    proposal: str
    verified: bool
    checks: list[Check]

    @property
    def fault(self) -> str | None:
        return next((check.message for check in self.checks if not check.passed), None)

    def require(self) -> None:
        if self.fault:
            name = self.proposal
            raise Unverified(f'Proposal "{name}" does not verify. {self.fault} For each check:', f"hone verify {name}")


class BundleVerification(Verification):
    digest: str | None = None
    """The Proposal's digest, which covers all that its figures rest on."""
    deidentified: bool = False
    caveat: str | None = None
    """What verifying it does not show."""
