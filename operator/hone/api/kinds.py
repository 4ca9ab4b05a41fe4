"""The table of the four resources."""

from dataclasses import dataclass

from hone.api import names
from hone.api.activation import ActivationSpec, ActivationStatus
from hone.api.base import Model, Rule, Status
from hone.api.candidate import CandidateSpec, CandidateStatus
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.api.run import NAME_LENGTH, RunRequest, RunStatus

LONG_NAME = f"a run's name has at most {NAME_LENGTH} characters"


@dataclass(frozen=True)
class Column:
    name: str
    path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True)
class Kind:
    name: str
    description: str
    spec: type[Model]
    status: type[Status]
    columns: tuple[Column, ...]
    short_names: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def plural(self) -> str:
        return self.name.lower() + "s"


def _condition(type_: str, field: str = "status") -> str:
    return f'.status.conditions[?(@.type=="{type_}")].{field}'


_MESSAGE = Column("Message", _condition("Ready", "message"), wide=True)
_HOLDOUT = ".spec.sealed.evidence.holdout"

_KINDS = (
    Kind(
        names.RUN,
        "Searches for a better profile, measures one finalist on held-back tasks, and proposes it if it is better.",
        RunRequest,
        RunStatus,
        (
            Column("Target", ".spec.target.configMapRef.name"),
            Column("Phase", ".status.phase"),
            Column("Outcome", ".status.outcome"),
            Column("Verdict", ".status.comparison.verdict"),
            Column("Executions", ".status.spend.executions", "integer"),
            Column("Proposal", ".status.proposal"),
            _MESSAGE,
        ),
        short_names=("run", "runs"),
        rules=(Rule(f"size(self.metadata.name) <= {NAME_LENGTH}", LONG_NAME),),
    ),
    Kind(
        names.CANDIDATE,
        "One profile that a generator offered, and how far it got. Made by the operator.",
        CandidateSpec,
        CandidateStatus,
        (
            Column("Run", ".spec.run"),
            Column("Generator", ".spec.generator"),
            Column("Stage", ".status.stage"),
            Column("Validation", ".status.measurements.validation.delta", "number"),
            Column("Tasks", ".status.measurements.validation.tasks", "integer"),
            Column("Reason", ".status.reason", wide=True),
        ),
    ),
    Kind(
        names.PROPOSAL,
        "A change that passed every gate, with its figures. Made by the operator; review it by setting spec.review.",
        ProposalSpec,
        ProposalStatus,
        (
            Column("Target", ".spec.sealed.target.name"),
            Column("Verdict", f"{_HOLDOUT}.verdict"),
            Column("Gain", f"{_HOLDOUT}.delta", "number"),
            Column("Unseen", f"{_HOLDOUT}.unseen.delta", "number"),
            Column("Low", f"{_HOLDOUT}.interval.low", "number"),
            Column("High", f"{_HOLDOUT}.interval.high", "number"),
            Column("State", ".status.state"),
            Column("Stale", _condition("Stale")),
            _MESSAGE,
        ),
    ),
    Kind(
        names.ACTIVATION,
        "Writes an approved Proposal to its target once, or reverts an earlier Activation.",
        ActivationSpec,
        ActivationStatus,
        (
            Column("Target", ".status.target.name"),
            Column("Effect", ".status.effect"),
            Column("Outcome", ".status.outcome"),
            Column("Canary", ".status.canary.state"),
            Column("Live", ".status.live.verdict"),
            Column("Drifted", _condition("Drifted")),
            Column("Proposal", ".spec.proposal", wide=True),
            Column("Reverts", ".spec.revert", wide=True),
            _MESSAGE,
        ),
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}
