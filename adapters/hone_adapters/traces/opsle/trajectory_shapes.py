"""The fields of a trajectory of tool evidence."""

from typing import Annotated, Literal

from pydantic import Field

from hone_adapters.traces.opsle.operations import Disposition
from hone_adapters.traces.opsle.shapes import Count, Name, Open, Positive


class Content(Open):
    bytes: Count
    content_identity: Name


class Located(Content):
    locator_present: bool


class Suppression(Open):
    original_evidence_count: Count
    retained_evidence_count: Count
    suppressed_evidence_count: Count
    ambiguous_evidence_count: Count
    suppressed_categories: dict[str, Count]


class Event(Open):
    event_id: Name
    operation_id: Name


class ToolOutputEvent(Event):
    arm_id: Name
    configuration_id: Name
    initial_model_visible: Content
    suppression: Suppression


class Baseline(ToolOutputEvent):
    type: Literal["raw_tool_evidence"]
    raw_evidence: Content


class Payload(Open):
    semantics: Literal["PURE_REDUCTION", "PACKET_WITH_OVERHEAD"]
    affected_by_ceiling: bool
    ceiling_bytes: Positive | None


class Source(Open):
    run_id: Name | None = None


class Validation(Open):
    valid: bool
    trust: Literal["SOURCE_BACKED_VERIFIED", "STRUCTURALLY_VALID_UNVERIFIED_SOURCE", "INVALID_OR_TAMPERED"]
    classification: Name
    cryptographic_verification: Name
    evidence_packet_validated: bool
    evidence_sufficient: bool
    source_backed_verification_performed: bool
    structural_valid: bool
    sufficiency: Name
    violation_codes: list[Name]


class Reduction(ToolOutputEvent):
    type: Literal["context_firewall_reduction"]
    raw_evidence: Located
    disposition: Disposition
    payload: Payload
    reduction_requires_escalation: bool
    escalation_reasons: list[Name]
    validation: Validation
    source: Source | None = None


class Exposure(Open):
    bytes: Positive
    content_identity: Name
    source_identity: Name | None = None
    source_available_bytes: Count | None = None


class Step(Event):
    """An escalation's request, or its end."""

    type: Literal["raw_evidence_escalation"]
    escalation_id: Name
    status: Literal["REQUESTED", "FULFILLED", "UNAVAILABLE"]
    reason_category: Name
    reason: str | None = None
    source_relation: Literal["SUBSET_OF_RAW", "ADDITIONAL_SOURCE"]
    exposure: Exposure | None = None


class Run(Open):
    run_id: Name
    task_id: Name
    arm_id: Name
    configuration_id: Name


class Tokens(Open):
    source: Literal["PROVIDER_RECORDED"]
    initial_tool_evidence_tokens: Count
    escalated_tool_evidence_tokens: Count
    final_tool_evidence_tokens: Count


class Totals(Open):
    initial_raw_available_bytes: Count
    raw_available_bytes: Count
    initial_model_visible_bytes: Count
    escalated_model_visible_bytes: Count
    final_model_visible_bytes: Count


class Document(Open):
    protocol_version: Literal["opsle.agent-trajectory-profiler.trajectory/v1"]
    run: Run
    events: list[Annotated[Baseline | Reduction | Step, Field(discriminator="type")]]
    token_measurements: Tokens | None = None
    declared_totals: Totals | None = None
