"""Judges a campaign from the audit log and the store. It imports nothing of Hone's, so it shares no mistake with it."""

from collections.abc import Sequence

from e2e.chaos.checker.canaries import canary_of, check_canaries
from e2e.chaos.checker.history import Object, Version, Violation, label
from e2e.chaos.checker.remains import check_remains
from e2e.chaos.checker.replicas import Witnessed, check_replicas, replica_figures
from e2e.chaos.checker.store import Snapshot, active, check_store
from e2e.chaos.checker.writes import check_writes, target_writes


def check(
    history: Sequence[Version], snapshots: Sequence[Snapshot], remains: Sequence[Object], seen: Witnessed | None = None
) -> list[Violation]:
    """`snapshots` are in the order of time. The last, and `remains`, were taken at rest."""
    found = [*check_writes(history, remains), *check_canaries(history), *check_store(snapshots, history, remains)]
    found += check_replicas(seen or Witnessed(), history)
    return list(dict.fromkeys([*found, *check_remains(remains, snapshots[-1])]))


def figures(history: Sequence[Version], snapshots: Sequence[Snapshot], seen: Witnessed) -> dict[str, int]:
    """How much there was to check."""
    runs = {uid: run for snapshot in snapshots for uid, run in snapshot.runs.items()}
    counts = {
        "runs": len(runs),
        "receipts": sum(len(run.receipts) for run in runs.values()),
        "activations": len({each.uid for each in history if each.kind == "Activation"}),
        "writes to targets": len(target_writes(history)),
        "canaries": len({each.uid for each in history if canary_of(each.obj).get("startedAt")}),
        "objects of their copies": len({each.uid for each in history if label(each.obj, "canary-of")}),
        "snapshots of the store": len(snapshots),
        "receipts acknowledged": sum(map(len, snapshots[-1].acknowledged.values())),
        "tokens billed": sum(snapshots[-1].tokens.values()),
        "highest look": max((run.look for run in runs.values()), default=0),
        "most active in a namespace": max((count for each in snapshots for count in active(each).values()), default=0),
    }
    return {name: count for name, count in (counts | replica_figures(seen)).items() if count}
