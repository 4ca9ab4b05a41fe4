"""Reason codes: why a run, a generator, an Activation or a live measurement ended, or where a schedule stands.

Code and tests branch on the code, and only people read the message. docs/reference/reasons.md explains each code.
"""

from dataclasses import dataclass
from typing import Literal

RunReason = Literal[
    "Proposed", "Observed", "GateNotPassed", "NoFinalist", "NoCandidates", "NoGeneratorApplies", "ScoresMissing",
    "TooFewTasks", "TasksWornOut", "ProtectedTagMissing", "EvidenceUnusable", "BudgetTooSmall", "BudgetSpent",
    "UserFailed", "ToolCallsUnseen", "ChangeRejected",
    "AgentFailed", "AgentSilent", "ScorerFailed", "JudgeCrashed", "GeneratorFailed", "GeneratorCrashed",
    "ProviderUnavailable", "ProviderRefused", "ProviderBudgetSpent", "RequestTooLarge",
    "EndpointChanged", "SandboxFailed", "ImageChanged", "NetworkOpen",
    "TargetChanged", "StorageFull", "StoreDamaged", "StoreRestored", "Quarantined", "ServiceUnavailable", "Unknown",
]  # fmt: skip
ActivationReason = Literal[
    "Written", "Restored", "AlreadyWritten", "WriteInterrupted", "NotFound", "NotApproved", "ApprovalExpired",
    "AdmissionAbsent", "Unverified", "ContentRefused", "TargetChanged", "TargetGone", "TargetImmutable", "NotLabelled",
    "AgentChanged", "ApplyingOff", "WriteRefused", "NothingToRevert", "BackupUnusable",
    "CanaryWorse", "CanaryCrashed", "CanaryTimedOut", "CanaryAborted", "CanaryRefused", "CanaryDisturbed",
    "CanaryUneven", "NothingToPromote", "NothingWritten", "WriteAborted",
]  # fmt: skip
LiveReason = Literal[
    "Measured", "TargetChanged", "NotFound", "NoData", "NotRolledOut", "RolloutFailed", "ReplayFailed",
]  # fmt: skip
ScheduleReason = Literal[
    "Waiting", "Running", "Finished", "Suspended", "Unchanged", "AwaitingReview", "BudgetSpent", "Missed", "RunFailed",
    "AgentWorse",
]  # fmt: skip
Reason = RunReason | ScheduleReason | ActivationReason | LiveReason


@dataclass(frozen=True)
class Why:
    reason: Reason
    message: str
    command: str | None = None
    """The command that is the way out. It follows the message, and a client shows it with its own options."""

    def __str__(self) -> str:
        return f"{self.message} {self.command}" if self.command else self.message
