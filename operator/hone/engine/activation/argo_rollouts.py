"""Restarts an Argo Rollout by spec.restartAt.

A mark in its template would start a new canary, with every pause and analysis, and one with a workloadRef has no
template. With restartAt, Argo's controller evicts each pod that is older.
"""

import math
from collections.abc import Sequence

from hone.api.names import Object
from hone.engine.activation import workloads
from hone.ports.clock import Clock, epoch, from_epoch, timestamp


def moment(written: str) -> int:
    """Round the time of a write up, since a pod's age is known to the second and none from before may pass for new."""
    return math.floor(epoch(written)) + 1


def asked_to_restart(rollout: Object, written: str, clock: Clock) -> Object | None:
    """Return the Rollout with its restartAt set, or None if the one that it has will do."""
    wanted, present = moment(written), rollout["spec"].get("restartAt")
    if present and wanted <= epoch(present) <= max(wanted, clock.now().timestamp()):
        return None
    at = timestamp(from_epoch(wanted))
    return rollout | {"spec": rollout["spec"] | {"restartAt": at}}


def is_new(pod: Object, written: str) -> bool:
    return epoch(pod["metadata"]["creationTimestamp"]) >= moment(written)


def waiting(rollout: Object, pods: Sequence[Object], new: Sequence[Object]) -> str | None:
    """Say what the restart waits for. Argo sets status.restartedAt as it evicts the last pod, which is too early."""
    wanted, ready = rollout["spec"].get("replicas", 1), sum(map(workloads.is_ready, new))
    if ready < wanted:
        return f"Of {wanted} pods, {len(new)} are new and {ready} of those ready."
    return "Old pods are still running." if len(pods) > len(new) else None
