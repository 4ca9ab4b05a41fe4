"""How much tool output the model was spared, in one run or many."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from hone.api.names import Object
from hone_adapters.traces.opsle.operations import Events, Operation, Trust
from hone_adapters.traces.opsle.output import Missing, listed
from hone_adapters.traces.opsle.runs import Run

_NO_SEQUEL = "only a trajectory, or a run record's telemetry, says what the model was shown after the first packet"


class _Sizes(NamedTuple):
    raw: int
    visible: int
    source: str


def evidence_figures(runs: Sequence[Run], limit: int) -> Object:
    operations = [operation for run in runs for operation in run.operations]
    none = Missing("no record tells of an operation")
    trust = Counter(operation.trust for operation in operations)
    events = [operation.events for operation in operations if operation.events]
    return {
        "initialReduction": _reduction(map(_initial, runs), "no record gives both raw and visible bytes"),
        "effectiveReduction": _reduction(map(_final, runs), _NO_SEQUEL),
        "trust": {state: trust[state] for state in get_args(Trust)} if operations else none,
        "events": _events(events) if events else Missing("no record counts events of evidence"),
        "escalations": _escalations(operations, limit) if operations else none,
    }


def operation_figures(operation: Operation, limit: int) -> Object:
    replayed = operation.source == "trajectory"
    escalations = [
        {"id": one.id, "status": one.status, "reason": one.reason, **_exposure(one.exposed, one.visible)}
        for one in operation.escalations
    ]
    return {
        "operation": operation.origin.operation,
        "source": operation.source,
        "trust": operation.trust,
        "rawBytes": operation.origin.raw,
        "initialVisibleBytes": operation.origin.visible,
        "finalVisibleBytes": operation.final_visible if replayed else Missing(_NO_SEQUEL),
        "needsRawEvidence": Missing("it is not recorded") if operation.needs_raw is None else operation.needs_raw,
        **(listed("escalations", escalations, limit) if replayed else {"escalations": Missing(_NO_SEQUEL)}),
    }


def _replayed(run: Run) -> bool:
    return bool(run.operations) and all(operation.source == "trajectory" for operation in run.operations)


def _reported(run: Run, visible: str) -> _Sizes | None:
    """Return a run's sizes from its telemetry. That covers the whole run, so it replaces the operations' sizes."""
    counts = run.telemetry
    if "rawEvidenceBytes" in counts and visible in counts:
        return _Sizes(counts["rawEvidenceBytes"], counts[visible], "telemetry")
    return None


def _initial(run: Run) -> _Sizes | None:
    if not _replayed(run) and (reported := _reported(run, "initialModelVisibleBytes")):
        return reported
    if not run.operations:
        return None
    origins = [operation.origin for operation in run.operations]
    return _Sizes(sum(origin.raw for origin in origins), sum(origin.visible for origin in origins), "operations")


def _final(run: Run) -> _Sizes | None:
    if not _replayed(run):
        return _reported(run, "finalModelVisibleBytes")
    raw = sum(operation.final_raw for operation in run.operations)
    return _Sizes(raw, sum(operation.final_visible for operation in run.operations), "operations")


def _reduction(of_runs: Iterable[_Sizes | None], otherwise: str) -> Object | Missing:
    known = [sizes for sizes in of_runs if sizes]
    if not known:
        return Missing(otherwise)
    raw, visible = sum(sizes.raw for sizes in known), sum(sizes.visible for sizes in known)
    return {
        "runs": len(known),
        "runsFromTelemetry": sum(sizes.source == "telemetry" for sizes in known),
        "rawBytes": raw,
        "visibleBytes": visible,
        "avoidedBytes": raw - visible,
        "ratio": (raw - visible) / raw if raw else Missing("the raw output was empty"),
    }


def _events(events: list[Events]) -> Object:
    totals = map(sum, zip(*events, strict=True))
    return {"operations": len(events), **dict(zip(Events._fields, totals, strict=True))}


def _exposure(exposed: int, visible: int) -> Object:
    return {"exposedBytes": exposed, "visibleBytes": visible, "repeatedBytes": exposed - visible}


def _escalations(operations: list[Operation], limit: int) -> Object:
    needs = [operation.needs_raw for operation in operations if operation.needs_raw is not None]
    reasons = Counter(reason for operation in operations for reason in set(operation.reasons))
    commonest = sorted(reasons.items(), key=lambda item: (-item[1], item[0]))
    escalations = [escalation for operation in operations for escalation in operation.escalations]
    statuses = Counter(escalation.status for escalation in escalations)
    followed: Object = {
        "requested": len(escalations),
        "fulfilled": statuses["FULFILLED"],
        # Opsle's word is UNAVAILABLE, which here is the key of the reasons for nulls.
        "unfulfillable": statuses["UNAVAILABLE"],
        "open": statuses["REQUESTED"],
        **_exposure(sum(one.exposed for one in escalations), sum(one.visible for one in escalations)),
    }
    if not any(operation.source == "trajectory" for operation in operations):
        followed = dict.fromkeys(followed, Missing("only a trajectory records requests for raw evidence"))
    return {
        "required": sum(needs) if needs else Missing("no record says whether its evidence sufficed"),
        **listed("reasons", [{"reason": reason, "operations": count} for reason, count in commonest], limit),
        **followed,
    }
