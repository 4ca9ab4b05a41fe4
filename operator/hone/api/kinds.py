"""The table of the resources."""

from dataclasses import dataclass

from hone.api import names
from hone.api.activation import ActivationSpec, ActivationStatus
from hone.api.base import Model, Rule, Status
from hone.api.candidate import CandidateSpec, CandidateStatus
from hone.api.diff_part import DiffPartSpec
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.api.run import NAME_LENGTH, RunRequest, RunStatus
from hone.api.schedule import REGRESSED, SCHEDULE_NAME_LENGTH, ScheduleSpec, ScheduleStatus


@dataclass(frozen=True)
class Column:
    name: str
    path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True)
class Definition:
    """What a CustomResourceDefinition is made from."""

    name: str
    description: str
    spec: type[Model]
    columns: tuple[Column, ...]
    short_names: tuple[str, ...] = ()
    name_length: int | None = None
    """The most characters in its name, where other objects are named after it."""

    @property
    def long_name(self) -> str:
        return f"a {self.short_names[0]}'s name has at most {self.name_length} characters"

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (Rule(f"size(self.metadata.name) <= {self.name_length}", self.long_name),) if self.name_length else ()

    @property
    def plural(self) -> str:
        return self.name.lower() + "s"

    @property
    def parts(self) -> dict[str, type[Model]]:
        return {"spec": self.spec}


@dataclass(frozen=True, kw_only=True)
class Kind(Definition):
    """A resource that has a status, and that `hone` lists and shows."""

    status: type[Status]

    @property
    def parts(self) -> dict[str, type[Model]]:
        return {"spec": self.spec, "status": self.status}


def _condition(type_: str, field: str = "status") -> str:
    return f'.status.conditions[?(@.type=="{type_}")].{field}'


_MESSAGE = Column("Message", _condition("Ready", "message"), wide=True)
_HOLDOUT = ".spec.sealed.evidence.holdout"

_KINDS = (
    Kind(
        names.RUN,
        "Searches for a better profile, measures one finalist on held-back tasks, and proposes it if it is better.",
        RunRequest,
        (
            Column("Target", ".spec.target.configMapRef.name"),
            Column("Phase", ".status.phase"),
            Column("Outcome", ".status.outcome"),
            Column("Verdict", ".status.comparison.verdict"),
            Column("Executions", ".status.spend.executions", "integer"),
            Column("Proposal", ".status.proposal"),
            _MESSAGE,
        ),
        status=RunStatus,
        short_names=("run", "runs"),
        name_length=NAME_LENGTH,
    ),
    Kind(
        names.CANDIDATE,
        "One profile that a generator offered, and how far it got. Made by the operator.",
        CandidateSpec,
        (
            Column("Run", ".spec.run"),
            Column("Generator", ".spec.generator"),
            Column("Stage", ".status.stage"),
            Column("Validation", ".status.measurements.validation.delta", "number"),
            Column("Tasks", ".status.measurements.validation.tasks", "integer"),
            Column("Reason", ".status.reason", wide=True),
        ),
        status=CandidateStatus,
    ),
    Kind(
        names.PROPOSAL,
        "A change that passed every gate, with its figures. Made by the operator; review it by setting spec.review.",
        ProposalSpec,
        (
            Column("Target", ".spec.sealed.target.name"),
            Column("State", ".status.state"),
            Column("Ready", _condition("Ready")),
            Column("Stale", _condition("Stale")),
            Column("Verdict", f"{_HOLDOUT}.verdict"),
            Column("Gain", f"{_HOLDOUT}.delta", "number"),
            Column("Unseen", f"{_HOLDOUT}.unseen.delta", "number"),
            Column("Low", f"{_HOLDOUT}.interval.low", "number"),
            Column("High", f"{_HOLDOUT}.interval.high", "number"),
            _MESSAGE,
        ),
        status=ProposalStatus,
    ),
    Kind(
        names.ACTIVATION,
        "Writes an approved Proposal to its target once, or reverts an earlier Activation.",
        ActivationSpec,
        (
            Column("Target", ".status.target.name"),
            Column("Effect", ".status.effect"),
            Column("Outcome", ".status.outcome"),
            Column("Reversal", ".status.reversal.state"),
            Column("Canary", ".status.canary.state"),
            Column("Live", ".status.live.verdict"),
            Column("Drifted", _condition("Drifted")),
            Column("Proposal", ".spec.proposal", wide=True),
            Column("Reverts", ".spec.revert", wide=True),
            _MESSAGE,
        ),
        status=ActivationStatus,
    ),
    Kind(
        names.SCHEDULE,
        "Makes ImprovementRuns from a template, at set times or once for each edit of the template.",
        ScheduleSpec,
        (
            Column("Target", ".spec.template.spec.target.configMapRef.name"),
            Column("Schedule", ".spec.schedule"),
            Column("Regressed", _condition(REGRESSED)),
            Column("State", ".status.reasonCode"),
            Column("Run", ".status.lastRun.name"),
            Column("Outcome", ".status.lastRun.outcome"),
            Column("Next", ".status.nextScheduleTime"),
            _MESSAGE,
        ),
        status=ScheduleStatus,
        short_names=("schedule", "schedules"),
        name_length=SCHEDULE_NAME_LENGTH,
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}
_DIFF_PART = Definition(
    names.DIFF_PART,
    "A piece of a diff that its Proposal cannot show whole. Made by the operator.",
    DiffPartSpec,
    (Column("Proposal", ".spec.proposal"),),
)
DEFINITIONS: dict[str, Definition] = {**KINDS, _DIFF_PART.name: _DIFF_PART}
