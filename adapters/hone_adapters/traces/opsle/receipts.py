"""A value receipt: what one mechanism claims of one operation, held to what each class of claim may say."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeGuard

from hone.api.names import Object
from hone_adapters.traces.opsle.canonical import digest
from hone_adapters.traces.opsle.operations import Events, Operation, Origin, check_events
from hone_adapters.traces.opsle.receipt_shapes import Document, Measurement, Value
from hone_adapters.traces.opsle.shapes import SAFE, Invalid, distinct, parsed, require

MEASURED = ("EXACT", "OBSERVED")
_COUNTED = ("byte", "event", "count", "millisecond", "token")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


class Partition(NamedTuple):
    """What measurements must have in common to be added together."""

    mechanism: str
    version: str
    revision: str | None
    configuration: str | None
    policy: str | None
    measurement: str
    unit: str
    quality: str
    direction: str
    source_verification: str
    evidence_trust: tuple[str, ...]


class Claim(NamedTuple):
    partition: Partition
    baseline: Value
    result: Value
    delta: float | None
    summable: bool
    displayed: bool
    # These two are kept only for what is displayed.
    evidence: tuple[str, ...]
    limitations: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Receipt:
    identity: str
    run: str | None
    operation: str | None
    claims: list[Claim]
    reduction: Operation | None


def read_receipt(row: Object) -> Receipt:
    document = parsed(Document, row)
    require(document.observed_at is None or _is_time(document.observed_at), "observed_at is not an RFC 3339 time")
    require(distinct(item.id for item in document.evidence), "two pieces of evidence have one id")
    require(distinct(item.id for item in document.measurements), "two measurements have one id")
    hashes = [item.locator for item in document.evidence if item.kind == "CONTENT_HASH"]
    require(all(re.fullmatch("sha256:[0-9a-f]{64}", text) for text in hashes), "a content hash is not a SHA-256")
    evidence = {item.id: item for item in document.evidence}
    tokens = {item.id for item in document.measurements if item.unit == "token"}
    mechanism, subject, claims = document.mechanism, document.operation, []
    for item in document.measurements:
        try:
            require(all(name in evidence for name in item.evidence_refs), "it refers to evidence that is not listed")
            _check_values(item)
            _check_class(item, tokens)
            _check_aggregation(item)
        except Invalid as error:
            raise Invalid(f'measurement "{item.id}": {error}') from None
        cited = [evidence[name] for name in sorted(set(item.evidence_refs))]
        partition = Partition(
            mechanism.id,
            mechanism.version,
            mechanism.revision,
            subject.configuration_id,
            subject.policy_id,
            item.id,
            item.unit,
            item.quality,
            item.direction,
            item.source_verification,
            tuple(sorted({piece.trust for piece in cited})),
        )
        claims.append(
            Claim(
                _shared(partition),
                item.baseline,
                item.result,
                item.delta,
                item.aggregation.safe,
                item.operator_display,
                tuple(piece.locator for piece in cited) if item.operator_display else (),
                tuple(item.limitations) if item.operator_display else (),
            )
        )
    # Everything but the time at which a receipt was observed belongs to its identity.
    identity = digest({name: value for name, value in row.items() if name != "observed_at"})
    return Receipt(identity, document.run.id, subject.id, claims, _reduction(document))


@lru_cache(maxsize=1024)
def _shared(partition: Partition) -> Partition:
    """Intern a partition, so that all the receipts that repeat it share one copy."""
    return partition


def _is_time(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return bool(_TIME.fullmatch(text))


def _numeric(value: Value) -> TypeGuard[float]:
    return type(value) in (int, float)


def _check_values(item: Measurement) -> None:
    given = [value for value in (item.baseline, item.result) if value is not None]
    if item.unit in _COUNTED:
        require(
            all(type(value) is int and 0 <= value <= SAFE for value in given),
            f"the unit {item.unit} takes whole numbers from 0 to 2^53 - 1",
        )
    require(item.unit != "boolean" or all(type(value) is bool for value in given), "the unit takes true or false")
    require(item.unit != "state" or all(type(value) is str for value in given), "the unit takes text")
    if _numeric(item.baseline) and _numeric(item.result):
        require(
            item.delta is not None and abs(item.delta - (item.result - item.baseline)) <= 1e-12,
            "the delta is not the result less the baseline",
        )
    else:
        require(item.delta is None, "it has a delta without a numeric baseline and result")


def _check_class(item: Measurement, tokens: set[str]) -> None:
    derivation = item.derivation
    if item.quality in MEASURED:
        require(not (derivation and derivation.assumptions), f"an {item.quality} value cannot rest on assumptions")
        require(not re.search("failures?_prevented", item.id), "a failure that did not happen cannot be measured")
        require(item.quality != "EXACT" or item.source_verification == "VERIFIED", "EXACT needs a VERIFIED source")
    elif item.quality == "EXPERIMENTAL":
        require(
            derivation and derivation.experiment_id and derivation.comparability == "CONTROLLED",
            "EXPERIMENTAL needs a named and controlled experiment",
        )
    else:
        require(
            derivation and derivation.method and derivation.assumptions,
            f"{item.quality} needs a method and its assumptions",
        )
        require(
            item.unit != "usd" or (derivation and tokens.intersection(derivation.input_measurement_ids)),
            "money can be estimated only from a measurement of tokens",
        )


def _check_aggregation(item: Measurement) -> None:
    safe = item.aggregation.safe
    require(safe == (item.aggregation.method == "SUM"), "the method is SUM if it is safe to add, and only then")
    if safe:
        require(item.quality in MEASURED, f"it is marked safe to add, but is {item.quality}")
        require(item.unit in (*_COUNTED, "usd"), f"it is marked safe to add, but its unit is {item.unit}")
        require(
            _numeric(item.result) and (item.baseline is None or _numeric(item.baseline)),
            "it is marked safe to add, but is not a number",
        )


def _reduction(document: Document) -> Operation | None:
    """Read the Context Firewall's receipt as an operation, since it repeats its packet's figures."""
    if document.mechanism.id != "opsle.context-firewall":
        return None
    counts: dict[tuple[str, str], int] = {
        (item.id, item.unit): item.result
        for item in document.measurements
        if item.aggregation.safe and isinstance(item.result, int)
    }
    raw, visible = counts.get(("raw_bytes", "byte")), counts.get(("initial_model_visible_bytes", "byte"))
    if raw is None or visible is None:
        return None
    keys = [(f"{name}_evidence_events", "event") for name in Events._fields]
    events = Events(*(counts[key] for key in keys)) if all(key in counts for key in keys) else None
    if events:
        check_events(events)
    measured = (item for item in document.measurements if item.quality in MEASURED)
    needs_raw = next((item.result for item in measured if item.id == "escalation_required"), None)
    origin = Origin(document.run.id, document.operation.id, raw, visible)
    return Operation("valueReceipt", origin, "unverified", events, needs_raw if isinstance(needs_raw, bool) else None)
