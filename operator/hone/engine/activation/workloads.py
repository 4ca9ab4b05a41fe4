"""Reads a workload and its pods: how far a rollout is, and what is wrong with it."""

from collections.abc import Sequence

from hone.api import names
from hone.api.names import Object
from hone.ports.clock import Clock
from hone.ports.records import Reader
from hone.wire.canonical import canonical, digest

DEADLINE_SECONDS = 600
"""Kubernetes' default progress deadline for a Deployment. The other kinds get this one too."""

# The kubelet's pauses make this about half a minute, so a pod that briefly waits for a dependency is not blamed.
_RESTARTS = 3
_HASH_LABELS = {"Deployment": "pod-template-hash", names.ROLLOUT: "rollouts-pod-template-hash"}
_STARTING = (None, "ContainerCreating", "PodInitializing")


def mark(holder: Object) -> str | None:
    """The key of the write that a pod, or a pod template, was made for."""
    return names.annotation({"metadata": holder.get("metadata") or {}}, names.IDEMPOTENCY_KEY)


def template_digest(workload: Object) -> str:
    """Return the digest of the pod spec, which `kubectl rollout restart` and Hone's own mark do not change."""
    return digest(canonical(workload["spec"]["template"]["spec"]))


def owns(workload: Object, pod: Object) -> bool:
    kind, name = workload["kind"], workload["metadata"]["name"]
    if kind in _HASH_LABELS:
        kind, name = "ReplicaSet", f"{name}-{names.label(pod, _HASH_LABELS[kind])}"
    return any((each["kind"], each["name"]) == (kind, name) for each in pod["metadata"].get("ownerReferences", []))


async def all_pods(workload: Object, records: Reader) -> list[Object]:
    labels = workload["spec"]["selector"].get("matchLabels")
    return [
        pod for pod in await records.find(names.POD, workload["metadata"]["namespace"], labels) if owns(workload, pod)
    ]


async def live_pods(workload: Object, records: Reader) -> list[Object]:
    return list(filter(is_live, await all_pods(workload, records)))


def is_live(pod: Object) -> bool:
    return not pod["metadata"].get("deletionTimestamp") and pod["status"].get("phase") not in ("Failed", "Succeeded")


def name_prefix(pod: Object) -> str:
    """How the name of each pod of its ReplicaSet starts. Kubernetes adds five characters to at most 58."""
    return str(pod["metadata"]["generateName"][:58])


def is_observed(workload: Object) -> bool:
    return bool((workload.get("status") or {}).get("observedGeneration", 0) >= workload["metadata"]["generation"])


def waiting(workload: Object) -> str | None:
    """What the rollout waits for, as `kubectl rollout status` judges it."""
    if not is_observed(workload):
        return "Its controller has not seen the change yet."
    status = workload["status"]
    if workload["kind"] == "DaemonSet":
        wanted, fields = status.get("desiredNumberScheduled", 0), ("updatedNumberScheduled", "numberAvailable")
    else:
        wanted, fields = workload["spec"].get("replicas", 1), ("updatedReplicas", "availableReplicas")
    updated, available = (status.get(field, 0) for field in fields)
    if updated < wanted or available < wanted:
        return f"Of {wanted} pods, {updated} are new and {available} available."
    return "Old pods are still running." if status.get("replicas", 0) > updated else None


def overdue(workload: Object, new: Sequence[Object], written: str, clock: Clock) -> str | None:
    """Why the rollout that began at `written` is past its progress deadline."""
    if workload["kind"] != "Deployment":
        late = next((pod for pod in new if is_late(pod, clock)), None)
        return f'Its new pod "{late["metadata"]["name"]}" did not become ready in time.' if late else None
    progressing = _condition(workload, "Progressing")
    # The condition of an earlier rollout stays until this one has made progress.
    if progressing.get("reason") == "ProgressDeadlineExceeded" and is_observed(workload):
        current = clock.since(progressing["lastUpdateTime"]) < clock.since(written)
        return "It passed its progress deadline." if current else None
    return None


def crash_loop(pod: Object) -> str | None:
    """Describe the pod's crash loop, if it is down again now. Its output may hold secrets, so it is not quoted."""
    for each in _containers(pod):
        last = _last_ending(each)
        if last and each["restartCount"] >= _RESTARTS and _is_down(each):
            return (
                f'container "{each["name"]}" of pod "{pod["metadata"]["name"]}" has restarted {each["restartCount"]} '
                f"times, and last ended with status {last['exitCode']} ({last.get('reason', 'Error')})"
            )
    return None


def restarts(pod: Object) -> int:
    return sum(each["restartCount"] for each in _containers(pod))


def restarted_lately(pod: Object, clock: Clock, times: int = 1) -> bool:
    endings = [_last_ending(each) for each in _containers(pod) if each["restartCount"] >= times]
    return any(each.get("finishedAt") and clock.since(each["finishedAt"]) < DEADLINE_SECONDS for each in endings)


def is_troubled(pod: Object, clock: Clock) -> bool:
    """Whether a pod is unhealthy in any way. This is wider than a crash loop, since it only excuses a change."""
    down = any(_is_down(each) for each in _containers(pod))
    return down or restarted_lately(pod, clock, _RESTARTS) or is_late(pod, clock)


def is_ready(pod: Object) -> bool:
    return _condition(pod, "Ready").get("status") == "True"


def is_late(pod: Object, clock: Clock) -> bool:
    """Whether a pod has been unready past the deadline, plus the time that its startup probe allows."""
    probes = [each["startupProbe"] for each in pod["spec"]["containers"] if "startupProbe" in each]
    allowed = max(
        (p.get("initialDelaySeconds", 0) + p.get("failureThreshold", 3) * p.get("periodSeconds", 10) for p in probes),
        default=0,
    )
    since = _condition(pod, "Ready").get("lastTransitionTime") or pod["metadata"]["creationTimestamp"]
    return not is_ready(pod) and clock.since(since) > DEADLINE_SECONDS + allowed


def _is_down(container: Object) -> bool:
    state = container["state"]
    # An init container that has done its work is terminated too, and is ready.
    ended = "terminated" in state and not container.get("ready")
    return ended or state.get("waiting", {}).get("reason") not in _STARTING


def _last_ending(container: Object) -> Object:
    ending: Object = container["state"].get("terminated") or container.get("lastState", {}).get("terminated") or {}
    return ending


def _containers(pod: Object) -> list[Object]:
    return [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]


def _condition(obj: Object, type_: str) -> Object:
    return next((each for each in (obj.get("status") or {}).get("conditions", []) if each["type"] == type_), {})
