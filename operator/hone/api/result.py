"""What a finished run found. Where there is no Proposal, this is what is exported and verified in its place."""

from typing import Annotated

from pydantic import Field

from hone.api.base import Count, Digest, Gate, Message, Model, Name, Word
from hone.api.candidate import Score
from hone.api.comparison import ComparisonStatus, EvaluationStatus
from hone.api.figures import Agreement, Receipts
from hone.api.reasons import Reason
from hone.api.run import RunOutcome
from hone.wire import limits

UNCONCLUDED: tuple[RunOutcome, ...] = ("failed", "budget-exhausted", "needs-measurement")


class Tried(Model):
    """A candidate, and how far it got."""

    digest: Digest
    generator: Word
    validation: Score | None = None
    holdout: Score | None = None
    gates: Annotated[list[Gate], Field(max_length=20)] = []


class RunResult(Model):
    run: Name
    run_uid: Word
    manifest: Digest
    outcome: RunOutcome
    reason: Reason
    message: Message = ""
    finalist: Digest | None = None
    """The variant that the candidate's arm ran."""
    looks: Count = 0
    repeats: Annotated[int, Field(ge=1, le=limits.REPEATS)] | None = None
    """The repeats that a comparison chose."""
    executions: Count
    receipts: Receipts
    evaluation: EvaluationStatus | None = None
    comparison: ComparisonStatus | None = None
    judge: Agreement | None = None
    candidates: list[Tried] = []

    @property
    def concluded(self) -> bool:
        """Whether the run came to a conclusion, and was not stopped by a fault, its budget or a lack of tasks."""
        return self.outcome not in UNCONCLUDED
