"""Nothing stuck or orphaned, once the faults are over."""

from collections.abc import Iterator, Sequence

from e2e.chaos.checker.history import Object, Violation, describe, label
from e2e.chaos.checker.store import Snapshot, is_decided, needed


def check_remains(remains: Sequence[Object], store: Snapshot) -> Iterator[Violation]:
    uids = {each["metadata"]["uid"] for each in remains}
    for obj in remains:
        kind, status = obj["kind"], obj.get("status", {})
        if kind in ("ImprovementRun", "Activation") and not status.get("outcome"):
            yield Violation("stuck", f"{describe(obj)} has no outcome.")
        elif kind == "Proposal" and _is_owed_an_activation(obj):
            yield Violation("stuck", f"{describe(obj)} is approved, and no Activation was made for it.")
        # The intent of a deleted Activation stays open for the next one to settle.
        elif label(obj, "write") == "open" and label(obj, "activation-uid") in uids:
            yield Violation("stuck", f"{describe(obj)} is an intent that is still open.")
        elif label(obj, "canary-of") or label(obj, "copy"):
            yield Violation("orphaned", f"{describe(obj)} is left of a canary.")
        elif kind in ("Job", "Pod", "Secret"):
            yield Violation("orphaned", f"{describe(obj)} is left of a sandbox.")
        elif kind in ("Candidate", "Proposal") and label(obj, "run-uid") not in uids and not is_decided(obj):
            yield Violation("orphaned", f"{describe(obj)} has outlived its run.")
    for uid, run in store.runs.items():
        # What was deleted while the operator was down is kept on purpose, and `hone doctor` lists it.
        if uid not in needed(remains) and not run.quarantined:
            yield Violation("orphaned", f"The store still has the deleted run in {run.namespace}.")
        elif uid in uids and run.in_flight:
            yield Violation("stuck", f"The run in {run.namespace} still has tasks in flight.")
    for name in store.partial:
        yield Violation("orphaned", f"The store still has a part of run {name}.")
    for name in store.places:
        yield Violation("orphaned", f"Run {name} still has a place among the active ones.")


def _is_owed_an_activation(proposal: Object) -> bool:
    spec, status = proposal["spec"], proposal.get("status", {})
    approved = spec.get("review", {}).get("decision") == "approve"
    automatic = spec["sealed"].get("activation", {}).get("mode") != "manual"
    return approved and automatic and not (status.get("activationRequested") or status.get("activation"))
