"""Judges a campaign from the audit log and the store. It imports nothing of Hone's, so it shares no mistake with it."""

from collections.abc import Sequence

from e2e.chaos.checker.canaries import canary_of, check_canaries
from e2e.chaos.checker.history import Object, Version, Violation, label
from e2e.chaos.checker.remains import check_remains
from e2e.chaos.checker.store import Snapshot, check_store
from e2e.chaos.checker.writes import check_writes, target_writes


def check(history: Sequence[Version], snapshots: Sequence[Snapshot], remains: Sequence[Object]) -> list[Violation]:
    """`snapshots` are in the order of time. The last, and `remains`, were taken at rest."""
    found = [*check_writes(history, remains), *check_canaries(history), *check_store(snapshots, history, remains)]
    return list(dict.fromkeys([*found, *check_remains(remains, snapshots[-1])]))


def figures(history: Sequence[Version], snapshots: Sequence[Snapshot]) -> dict[str, int]:
    """How much there was to check."""
    runs = {uid: run for snapshot in snapshots for uid, run in snapshot.runs.items()}
    return {
        "runs": len(runs),
        "receipts": sum(len(run.receipts) for run in runs.values()),
        "activations": len({each.uid for each in history if each.kind == "Activation"}),
        "writes to targets": len(target_writes(history)),
        "canaries": len({each.uid for each in history if canary_of(each.obj).get("startedAt")}),
        "objects of their copies": len({each.uid for each in history if label(each.obj, "canary-of")}),
        "snapshots of the store": len(snapshots),
    }
