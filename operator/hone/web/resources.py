"""Resources as the pages read them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from hone.api import names
from hone.api.activation import ActivationSpec, ActivationStatus
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalState, ProposalStatus, Sealed
from hone.api.run import RunStatus
from hone.app.client.backend import Backend
from hone.app.client.suggestions import suggested
from hone.present.change import Change
from hone.present.comparison import GOOD, Measured
from hone.wire.canonical import fingerprint

_SUPERSEDED = ("Superseded", "PartlySuperseded")


@dataclass(frozen=True)
class Resource:
    obj: Object

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def created(self) -> str:
        return str(self.obj["metadata"]["creationTimestamp"])

    @property
    def commands(self) -> list[str]:
        return suggested(self.obj)


@dataclass(frozen=True)
class Run(Resource):
    status: RunStatus

    @classmethod
    def of(cls, obj: Object) -> "Run":
        return cls(obj, RunStatus.model_validate(obj.get("status", {}), extra="ignore"))

    @property
    def target(self) -> str | None:
        name: str | None = self.obj["spec"].get("target", {}).get("configMapRef", {}).get("name")
        return name

    @property
    def is_replay(self) -> bool:
        return bool(self.obj["spec"].get("replays"))

    @property
    def kind(self) -> Literal["search", "evaluation", "comparison"]:
        spec = self.obj["spec"]
        if spec.get("compare"):
            return "comparison"
        return "evaluation" if spec.get("generators") == [] and not spec.get("readOnly") else "search"

    @property
    def result(self) -> str:
        """Its state in a word. That a change is worse says more than any outcome."""
        verdict = self.status.comparison.verdict if self.status.comparison else None
        if self.is_replay or self.state not in ("observed", "no-improvement"):
            return self.state
        criteria = self.measured.criteria
        if verdict != "worse" and (self.measured.blocking or criteria.blocking):
            return "blocked"
        if self.state == "observed" and verdict in GOOD and criteria.fallen:
            return "mixed"
        if self.state == "observed" or verdict == "worse":
            return verdict or ("evaluated" if self.status.evaluation else self.state)
        return self.state

    @property
    def measured(self) -> Measured:
        # The status has been read already, leniently, since a later operator may have written it.
        return replace(Measured.of(self.obj | {"status": {}}), status=self.status)

    @property
    def state(self) -> str:
        suspended = self.obj["spec"].get("suspend")
        return self.status.outcome or ("suspended" if suspended else self.status.phase or "queued")


@dataclass(frozen=True)
class Proposal(Resource):
    spec: ProposalSpec
    status: ProposalStatus

    @classmethod
    def of(cls, obj: Object) -> "Proposal":
        spec = ProposalSpec.model_validate(obj["spec"], extra="ignore")
        return cls(obj, spec, ProposalStatus.model_validate(obj.get("status", {}), extra="ignore"))

    @property
    def sealed(self) -> Sealed:
        return self.spec.sealed

    @property
    def change(self) -> Change:
        return Change(self.sealed, self.status)

    @property
    def state(self) -> ProposalState:
        """Where it stands, counting a decision in the spec that the operator has not seen yet."""
        return self.status.state_after(self.spec.review)

    @property
    def writes_itself(self) -> bool:
        """Whether the operator is yet to create its Activation. It makes one, and no other if that is deleted."""
        return self.sealed.activation.mode == "automatic" and not self.status.activation_requested

    @property
    def stale(self) -> str | None:
        condition = self.status.condition("Stale")
        pending = self.state in ("awaiting-review", "approved")
        return condition.message if pending and condition and condition.status == "True" else None


@dataclass(frozen=True)
class Activation(Resource):
    spec: ActivationSpec
    status: ActivationStatus

    @classmethod
    def of(cls, obj: Object) -> "Activation":
        spec = ActivationSpec.model_validate(obj["spec"], extra="ignore")
        return cls(obj, spec, ActivationStatus.model_validate(obj.get("status", {}), extra="ignore"))

    @property
    def drift(self) -> str | None:
        """Who has overwritten any of what it wrote: someone else, or a later Activation."""
        condition = self.status.condition("Drifted")
        if condition is None or self.status.reverted_by:
            return None
        return condition.message if condition.status == "True" or condition.reason in _SUPERSEDED else None


async def activations(backend: Backend) -> list[Activation]:
    """List the namespace's Activations, oldest first."""
    found = map(Activation.of, await backend.records.find(names.ACTIVATION, backend.namespace))
    return sorted(found, key=lambda each: (each.created, each.status.finished_at or "~"))


def version(objects: Iterable[Object]) -> str:
    return fingerprint(*sorted(f"{each['metadata']['uid']}/{each['metadata']['resourceVersion']}" for each in objects))
