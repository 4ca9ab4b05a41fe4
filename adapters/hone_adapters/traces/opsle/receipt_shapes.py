"""The fields of a value receipt."""

from typing import Annotated, Literal

from pydantic import Field

from hone_adapters.traces.opsle.shapes import Closed, Name

Verification = Literal["VERIFIED", "OBSERVED", "CALLER_SUPPLIED", "UNVERIFIED", "NOT_APPLICABLE"]
MeasurementId = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Value = bool | int | float | str | None


class Mechanism(Closed):
    id: str = Field(pattern=r"^opsle\.[a-z0-9-]+$")
    name: Name
    version: Name
    revision: Name | None


class Run(Closed):
    id: Name | None
    task_classification: Name | None = None
    work_classification: Name | None = None
    repository: Name | None = None


class Subject(Closed):
    id: Name | None
    name: str = Field(pattern=r"^[a-z][a-z0-9-]*$")
    configuration_id: Name | None
    policy_id: Name | None


class CitedSource(Closed):
    id: str = Field(pattern=r"^[a-z][a-z0-9._-]*$")
    kind: Literal["CONTENT_HASH", "JSON_POINTER", "RUN_ARTIFACT", "PROVIDER_RECORD", "URI", "CALLER_ASSERTION"]
    locator: Name
    trust: Verification


class Aggregation(Closed):
    safe: bool
    method: Literal["SUM"] | None


class Derivation(Closed):
    method: Name | None
    assumptions: list[Name]
    input_measurement_ids: list[MeasurementId]
    experiment_id: Name | None
    comparability: Literal["NOT_APPLICABLE", "NOT_COMPARABLE", "CONTROLLED"]


class Measurement(Closed):
    id: MeasurementId
    baseline: Value
    result: Value
    delta: int | float | None
    unit: Literal["byte", "event", "count", "millisecond", "token", "usd", "ratio", "percent", "boolean", "state"]
    direction: Literal["HIGHER_IS_VALUE", "LOWER_IS_VALUE", "NEUTRAL", "PROTECTION_SIGNAL", "NOT_APPLICABLE"]
    quality: Literal["EXACT", "OBSERVED", "ESTIMATED", "MODELED", "EXPERIMENTAL"] = Field(alias="class")
    evidence_refs: list[Name] = Field(min_length=1)
    source_verification: Verification
    operator_display: bool
    aggregation: Aggregation
    derivation: Derivation | None
    limitations: list[Name]


class Document(Closed):
    protocol: Literal["opsle.value-receipt.v1"] = Field(alias="schema")
    mechanism: Mechanism
    run: Run
    operation: Subject
    measurements: list[Measurement] = Field(min_length=1)
    evidence: list[CitedSource] = Field(min_length=1)
    limitations: list[Name]
    observed_at: str | None = None
    extensions: dict[str, object] = {}
