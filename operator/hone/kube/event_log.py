"""Writes each Event that the operator posts as a line of its log.

An Event follows a change of state, so it is logged once, by the replica that made the change, and not at a restart.
"""

import logging

from hone.api import names
from hone.api.errors import clipped
from hone.api.names import Object

_MESSAGE_LENGTH = 500
# The log is read by people outside the namespace, and reading it is not counted as seeing a task. So it gives a run's
# ending in words only where those cannot quote a row, a program or a provider.
_PLAIN_ENDINGS = (
    "Proposed", "BudgetSpent", "BudgetTooSmall", "NoGeneratorApplies", "TasksWornOut", "NetworkOpen", "ImageChanged",
    "EndpointChanged", "TargetChanged", "StorageFull", "StoreDamaged", "StoreRestored", "Quarantined",
)  # fmt: skip
# These pass on the words of a gate or of a run.
_QUOTING_ENDINGS = ("ContentRefused", "Unverified", "ReplayFailed")

log = logging.getLogger("hone.events")


def log_event(obj: Object, reason: str, message: str, *, warning: bool) -> None:
    """Log an Event. `obj` has the status that the Event is about."""
    kind, meta = obj["kind"], obj["metadata"]
    fields = {"kind": kind, "namespace": meta["namespace"], "name": meta["name"], "reason": reason}
    fields |= {name: value for name, value in _facts(obj, reason).items() if value}
    if _may_quote(obj, reason, fields.get("reasonCode")):
        message = f"To read why: kubectl describe {kind.lower()} {meta['name']} -n {meta['namespace']}"
    level = logging.WARNING if warning else logging.DEBUG if kind == names.CANDIDATE else logging.INFO
    # A program's output always starts on a line of its own.
    log.log(level, "%s", clipped(message.partition("\n")[0], _MESSAGE_LENGTH), extra={"fields": fields})


def _facts(obj: Object, reason: str) -> dict[str, str | None]:
    spec, status = obj.get("spec", {}), obj.get("status", {})
    review, sealed = spec.get("review", {}), spec.get("sealed", {})
    ending = status.get("live", {}) if reason.startswith("Live") else status
    return {
        "outcome": status.get("outcome"),
        "reasonCode": ending.get("reasonCode"),
        "effect": status.get("effect"),
        "target": (status.get("target") or sealed.get("target", {})).get("name"),
        "proposal": spec.get("proposal") or status.get("proposal"),
        "reverts": spec.get("revert"),
        "decision": review.get("decision"),
        "reviewer": review.get("reviewer"),
    }


def _may_quote(obj: Object, reason: str, code: str | None) -> bool:
    """Whether the message may quote a task, an answer or a candidate."""
    status = obj.get("status", {})
    conditions = {each["type"]: each["reason"] for each in status.get("conditions", ())}
    match obj["kind"]:
        case names.RUN:
            ends = "outcome" in status and reason == conditions.get("Ready")
            return ends and reason != "NotAvailable" and code not in _PLAIN_ENDINGS
        case names.SCHEDULE:
            # It stalls on a source that it cannot read, and may quote the row.
            return reason == conditions.get("Stalled") and reason != "RunFailed"
        case names.CANDIDATE:
            return True
    return code in _QUOTING_ENDINGS
