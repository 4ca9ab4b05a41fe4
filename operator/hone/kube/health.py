"""Reads a lane's pods: which are alive, and whether it can ever work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hone.api import names
from hone.api.names import Object
from hone.kube.pods import AGENT, DRIVER
from hone.ports.executor import Report
from hone.wire.sandbox import GATEWAY_GONE

_HOPELESS = ("InvalidImageName", "ErrImageNeverPull")
# The kubelet keeps trying after these.
_STUCK = (
    "ErrImagePull",
    "ImagePullBackOff",
    "RegistryUnavailable",
    "ImageInspectError",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
)
_FAILED_PODS = 2
_SIDECAR_RESTARTS = 2
_QUOTA = re.compile(r"(exceeded quota|status unknown for quota): .*")
_INVALID = re.compile(r'[\w.]+ "[^"]*" is invalid: |\w+ in version "[^"]*" cannot be handled')
_API_AUDIENCE = re.compile(r"\Ahttps://kubernetes\.default\b")
_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def containers(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def is_alive(pod: Object) -> bool:
    ended = any(each["name"] == DRIVER and "terminated" in each["state"] for each in containers(pod))
    return (
        pod["status"].get("phase") in ("Pending", "Running")
        and not pod["metadata"].get("deletionTimestamp")
        and not ended
    )


def own_failures(pods: Sequence[Object]) -> list[str]:
    """Why pods ended by their own fault: not evicted, deleted, turned away by a node or left without a gateway."""
    failures = []
    for pod in pods:
        status = pod["status"]
        disrupted = any(each["type"] == "DisruptionTarget" for each in status.get("conditions", []))
        if (
            status.get("phase") != "Failed"
            or disrupted
            or status.get("reason")
            or pod["metadata"].get("deletionTimestamp")
        ):
            continue
        ended = [(c["name"], c["state"].get("terminated", {})) for c in containers(pod) if c["name"] != AGENT]
        last = [(name, terminated) for name, terminated in ended if terminated.get("exitCode")][-1:]
        failures += [_ending(pod, name, ending) for name, ending in last if ending["exitCode"] != GATEWAY_GONE]
    return failures


def outlived_deadline(pods: Sequence[Object]) -> bool:
    return any(pod["status"].get("reason") == "DeadlineExceeded" for pod in pods)


def over_quota(job: str, refusal: str) -> Report | None:
    """Return a waiting Report if a ResourceQuota is why the API server refused the Job, or one of its pods."""
    found = _QUOTA.search(refusal)
    return Report(waiting=f'Job "{job}" is waiting for quota ({found[0]}).', held=True) if found else None


def is_invalid(refusal: str) -> bool:
    """Whether the API server's own validation refused the object. Unlike a webhook's refusal, that is permanent."""
    return bool(_INVALID.match(refusal))


def suspended(job: Object) -> Report:
    queue = names.label(job, _QUEUE_LABEL)
    why = f'is waiting for quota in queue "{queue}"' if queue else "is suspended until something admits it"
    return Report(waiting=f'Job "{job["metadata"]["name"]}" {why}.', held=True)


def refused(job: str, events: Sequence[Object]) -> Report:
    """Why the Job has no pod, from its FailedCreate Events."""
    last = max(events, key=lambda event: event.get("lastTimestamp") or "")["message"]
    # Without the pod's name, which is another at each try.
    cause = last.rpartition("is forbidden: ")[2]
    return over_quota(job, cause) or Report(
        waiting=f'Job "{job}" cannot create a pod: {cause}', faulty=True, refused=True
    )


def report(namespace: str, job: str, pods: Sequence[Object]) -> Report:
    alive = [pod for pod in pods if is_alive(pod)]
    failures = own_failures(pods)
    crashes = [crash for pod in alive for crash in _crashes(pod)]
    crash = next(iter(crashes), failures[-1] if len(failures) >= _FAILED_PODS else None)
    hopeless = _unstarted(alive, _HOPELESS) or next(filter(None, map(api_token, alive)), None)
    return replace(
        _waiting(namespace, job, alive),
        pods=[pod["metadata"]["name"] for pod in alive],
        problem=crash or hopeless,
        mendable=bool(hopeless and not crash),
    )


def api_token(pod: Object) -> str | None:
    """Say which volume holds a token that the API server would accept, if admission has added one to the pod.

    A cloud's workload identity adds a token too, but for an audience of its own.
    """
    for volume in pod.get("spec", {}).get("volumes", ()):
        for source in volume.get("projected", {}).get("sources") or ():
            audience = source.get("serviceAccountToken", {"audience": "none"}).get("audience")
            if not audience or _API_AUDIENCE.search(audience):
                return (
                    f'The cluster\'s admission gave its pod a Kubernetes API token, in the volume "{volume["name"]}". '
                    f"Exempt pods with the label {names.LANE} from whatever adds that."
                )
    return None


def _ending(pod: Object, name: str, terminated: Object) -> str:
    """Say how a container ended, with the end of its output, since its log goes with its Job."""
    declared = (each for part in ("initContainers", "containers") for each in pod.get("spec", {}).get(part, ()))
    private = any((each["name"], each.get("terminationMessagePolicy")) == (name, "File") for each in declared)
    log = " Its output is not kept, since it is given a Secret." if private else ""
    if terminated.get("message"):
        log = f" The end of its output:\n{terminated['message'].strip()}"
    return f'Container "{name}" ended with status {terminated["exitCode"]} ({terminated.get("reason", "Error")}).{log}'


def _unstarted(pods: Sequence[Object], reasons: Sequence[str]) -> str | None:
    """Describe the first container that cannot start for one of these reasons, or return None."""
    for container in (each for pod in pods for each in containers(pod)):
        waiting = container["state"].get("waiting", {})
        if waiting.get("reason") in reasons:
            return (
                f'Container "{container["name"]}" cannot start from image {container["image"]} ({waiting["reason"]}): '
                f"{waiting.get('message', '')}"
            )
    return None


def _crashes(pod: Object) -> Iterator[str]:
    for each in containers(pod):
        last = each.get("lastState", {}).get("terminated")
        blamed = last and (each["name"] != AGENT or last.get("reason") == "StartError")
        if blamed and each["restartCount"] >= _SIDECAR_RESTARTS:
            yield _ending(pod, each["name"], last)


def _waiting(namespace: str, job: str, alive: Sequence[Object]) -> Report:
    if not alive:
        command = f"kubectl describe job {job} -n {namespace}"
        return Report(waiting=f"Waiting for a pod. If none comes, see: {command}", command=command)
    if any(pod["status"]["phase"] == "Running" and not _unstarted([pod], _STUCK) for pod in alive):
        return Report()
    if stuck := _unstarted(alive, _STUCK):
        return Report(waiting=stuck, faulty=True)
    unplaced = {pod["metadata"]["name"]: _unscheduled(pod) for pod in alive}
    name = min(unplaced, key=lambda name: bool(unplaced[name]))
    if unmet := unplaced[name]:
        return Report(waiting=f'Pod "{name}" cannot be scheduled: {unmet.get("message", "")}', held=True)
    return Report(waiting=f'Pod "{name}" is starting.')


def _unscheduled(pod: Object) -> Object | None:
    conditions = pod["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == "PodScheduled" and each["status"] == "False"), None)
