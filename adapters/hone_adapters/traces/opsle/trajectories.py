"""A trajectory of tool evidence, replayed to find what the model was shown."""

from dataclasses import dataclass, replace

from hone.api.names import Object
from hone_adapters.traces.opsle.operations import (
    Escalation,
    Events,
    Operation,
    Origin,
    check_ceiling,
    check_disposition,
    check_events,
)
from hone_adapters.traces.opsle.shapes import SAFE, Invalid, distinct, parsed, require
from hone_adapters.traces.opsle.trajectory_shapes import Baseline, Document, Exposure, Reduction, Run, Step


@dataclass(frozen=True, slots=True)
class Trajectory:
    run: str
    task: str
    arm: str
    configuration: str
    operations: list[Operation]
    tokens: dict[str, int]


class Tampered(Invalid):
    """Opsle's validator rejected these packets, so no other record of them is believed either."""

    def __init__(self, events: list[Reduction]) -> None:
        codes = ", ".join(events[0].validation.violation_codes) or events[0].validation.classification
        super().__init__(f'the packet of operation "{events[0].operation_id}" is invalid or tampered with ({codes})')
        self.origins = {_origin(event) for event in events}


class _Replay:
    """Replays one operation. Repeated content is recognised only within it: in another, it costs context again."""

    def __init__(self, event: Baseline | Reduction, run: Run) -> None:
        self.first = _operation(event, run)
        self.escalations: dict[str, Escalation] = {}
        self._sources = {event.raw_evidence.content_identity: event.raw_evidence.bytes}
        self._shown = {event.initial_model_visible.content_identity: event.initial_model_visible.bytes}
        self._unshown_raw = event.raw_evidence.bytes

    def step(self, step: Step) -> None:
        require(
            (step.exposure is not None) == (step.status == "FULFILLED"),
            "an escalation has an exposure if it is FULFILLED, and only then",
        )
        if step.status == "REQUESTED":
            self.escalations[step.escalation_id] = Escalation(step.escalation_id, step.reason_category)
            return
        require(step.escalation_id in self.escalations, "an escalation ends that its operation had not requested")
        escalation = self.escalations[step.escalation_id]
        require(escalation.status == "REQUESTED", "an escalation ends twice")
        escalation.status = step.status
        if step.exposure:
            escalation.exposed = step.exposure.bytes
            escalation.visible = _new_bytes(self._shown, step.exposure.content_identity, step.exposure.bytes)
            if step.source_relation == "ADDITIONAL_SOURCE":
                escalation.added_raw = self._added_raw(step.exposure, step.reason)
            else:
                self._unshown_raw -= escalation.visible
                require(self._unshown_raw >= 0, "escalations expose more of the raw output than there is")

    def _added_raw(self, exposure: Exposure, reason: str | None) -> int:
        identity, size = exposure.source_identity or "", exposure.source_available_bytes or 0
        require(reason and identity and size, "an additional source needs a reason, an identity and a size")
        require(exposure.bytes <= size, "an exposure is larger than its additional source")
        return _new_bytes(self._sources, identity, size)


def read_trajectory(row: Object) -> Trajectory:
    document = parsed(Document, row)
    run, events = document.run, document.events
    if rejected := [event for event in events if isinstance(event, Reduction) and _rejected(event)]:
        raise Tampered(rejected)
    require(distinct(event.event_id for event in events), "two events have one id")
    require(
        distinct(event.escalation_id for event in events if isinstance(event, Step) and event.status == "REQUESTED"),
        "an escalation is requested twice",
    )
    replays: dict[str, _Replay] = {}
    for index, event in enumerate(events):
        try:
            if isinstance(event, Step):
                require(event.operation_id in replays, "an escalation comes before its operation, or has none")
                replays[event.operation_id].step(event)
            else:
                require(event.operation_id not in replays, "two operations have one id")
                replays[event.operation_id] = _Replay(event, run)
        except Invalid as error:
            raise Invalid(f"events.{index}: {error}") from None
    operations = [replace(replay.first, escalations=tuple(replay.escalations.values())) for replay in replays.values()]
    _check_totals(document, operations)
    return Trajectory(run.run_id, run.task_id, run.arm_id, run.configuration_id, operations, _tokens(document))


def _new_bytes(known: dict[str, int], identity: str, size: int) -> int:
    new = identity not in known
    require(known.setdefault(identity, size) == size, "one content identity has two sizes")
    return size if new else 0


def _rejected(event: Reduction) -> bool:
    return not event.validation.valid or event.validation.trust == "INVALID_OR_TAMPERED"


def _origin(event: Baseline | Reduction) -> Origin:
    run = event.source.run_id if isinstance(event, Reduction) and event.source else None
    return Origin(run, event.operation_id, event.raw_evidence.bytes, event.initial_model_visible.bytes)


def _operation(event: Baseline | Reduction, run: Run) -> Operation:
    require(event.arm_id == run.arm_id, "the arm is not the run's")
    require(event.configuration_id == run.configuration_id, "the configuration is not the run's")
    origin, counts = _origin(event), event.suppression
    events = Events(
        counts.original_evidence_count,
        counts.retained_evidence_count,
        counts.suppressed_evidence_count,
        counts.ambiguous_evidence_count,
    )
    check_events(events, counts.suppressed_categories)
    if isinstance(event, Baseline):
        require(origin.visible == origin.raw, "raw evidence is shown whole, but its two sizes differ")
        return Operation("trajectory", origin, "rawBaseline", events, needs_raw=False)
    require(
        event.payload.semantics != "PURE_REDUCTION" or origin.visible <= origin.raw,
        "a pure reduction is larger than the raw output",
    )
    check_ceiling(origin.visible, event.payload.ceiling_bytes, event.payload.affected_by_ceiling)
    check_disposition(event.disposition, event.reduction_requires_escalation, event.escalation_reasons)
    verified = event.validation.trust == "SOURCE_BACKED_VERIFIED"
    require(_coherent(event, verified), "the validation contradicts itself or the packet")
    return Operation(
        "trajectory",
        origin,
        "sourceVerified" if verified else "unverified",
        events,
        event.reduction_requires_escalation,
        tuple(event.escalation_reasons),
    )


def _coherent(event: Reduction, verified: bool) -> bool:
    validation = event.validation
    return (
        validation.evidence_packet_validated
        and validation.structural_valid
        and not validation.violation_codes
        and validation.cryptographic_verification in ("VERIFIED", "PARTIAL")
        and validation.source_backed_verification_performed == verified
        and validation.classification == ("VALID" if verified else "VALID_WITH_UNVERIFIED_SOURCE")
        and validation.sufficiency == event.disposition
        and validation.evidence_sufficient == (event.disposition == "SUFFICIENT")
    )


def _check_totals(document: Document, operations: list[Operation]) -> None:
    initial = sum(operation.origin.visible for operation in operations)
    final = sum(operation.final_visible for operation in operations)
    totals = {
        "initial_raw_available_bytes": sum(operation.origin.raw for operation in operations),
        "raw_available_bytes": sum(operation.final_raw for operation in operations),
        "initial_model_visible_bytes": initial,
        "escalated_model_visible_bytes": final - initial,
        "final_model_visible_bytes": final,
    }
    exposed = sum(escalation.exposed for operation in operations for escalation in operation.escalations)
    events = sum(operation.events.original for operation in operations if operation.events)
    require(max(exposed, events, *totals.values()) <= SAFE, "a total is above 2^53 - 1")
    for name, declared in document.declared_totals or ():
        require(declared == totals[name], f"declared_totals.{name} is {declared}, but the events give {totals[name]}")


def _tokens(document: Document) -> dict[str, int]:
    if not (tokens := document.token_measurements):
        return {}
    initial, escalated = tokens.initial_tool_evidence_tokens, tokens.escalated_tool_evidence_tokens
    require(
        initial + escalated == tokens.final_tool_evidence_tokens,
        "initial and escalated tokens do not add up to the final count",
    )
    return {
        "initialToolEvidenceTokens": initial,
        "escalatedToolEvidenceTokens": escalated,
        "finalToolEvidenceTokens": initial + escalated,
    }
