"""Rolls the workloads that read a target after a write to it, and judges the rollout. Hold the target's lock."""

from dataclasses import dataclass

from hone.api import names
from hone.api.activation import Effect
from hone.api.errors import NotAvailable, count
from hone.api.live import Restart
from hone.api.names import Object
from hone.engine.activation import argo_rollouts, workloads
from hone.engine.runtime.settings import Settings
from hone.engine.targets.workload_pods import with_template, workload
from hone.engine.targets.write_journal import revert_key
from hone.ports.clock import Clock
from hone.ports.records import Records, Refused

# New pods are watched this long after the rollout, and up to the longer time while one of them has just restarted.
_WATCH_SECONDS, _LONGEST_WATCH_SECONDS = 600, 3600
_REFUSAL_SECONDS = 300


@dataclass(frozen=True)
class Write:
    namespace: str
    key: str
    effect: Effect
    time: str
    latest: bool
    """Whether Hone has made no write to the target since."""


async def advance(restart: Restart, write: Write, records: Records, clock: Clock, settings: Settings) -> None:
    """Check the workload once, and bring `restart` up to date."""
    if not restart.followed:
        return
    if not write.latest:
        if restart.state != "done":
            restart.state, restart.message = "superseded", "A later write has taken over."
        restart.watching = False
        return
    try:
        if not settings.clustered:
            raise NotAvailable("With --local there are no workloads to roll.")
        await _check(restart, write, records, clock)
    except (NotAvailable, Refused) as error:
        # An admission webhook may refuse for a moment, and a revert in particular must still reach the pods.
        if isinstance(error, Refused) and clock.since(write.time) < _REFUSAL_SECONDS:
            restart.message = f"Hone tries again. {error}"
        elif restart.state == "done":
            restart.watching = False
        else:
            restart.state, restart.message = "refused", str(error)


async def _check(restart: Restart, write: Write, records: Records, clock: Clock) -> None:
    stored = await workload(write.namespace, restart, names.RESTART, records)
    obj = await with_template(stored, records)
    # Pods that are ending, as by an eviction, say nothing of the change.
    pods = await workloads.live_pods(obj, records)
    if restart.state == "pending":
        obj = await with_template(await _begin(restart, stored, pods, write, records, clock), records)
    restart.template = restart.template or workloads.template_digest(obj)
    await _unblock(obj, pods, write, records)
    new = [pod for pod in pods if _is_new(pod, obj, write, clock)]
    mark = None if obj["kind"] == names.ROLLOUT else workloads.mark(obj["spec"]["template"])
    if restart.state == "rolling":
        _judge_progress(restart, obj, pods, new, write, clock)
    elif restart.template != workloads.template_digest(obj) or mark not in (write.key, None):
        # The write rolled out well, and what runs now is someone else's rollout.
        restart.watching = False
    if restart.followed:
        _judge_pods(restart, obj, new, clock)


async def _begin(
    restart: Restart, obj: Object, pods: list[Object], write: Write, records: Records, clock: Clock
) -> Object:
    # A revert is meant to end the failures before it, so they do not excuse its own.
    argo = obj["kind"] == names.ROLLOUT
    old = [pod for pod in pods if workloads.mark(pod) != write.key and write.effect == "apply"]
    old = [pod for pod in old if not (argo and argo_rollouts.is_new(pod, write.time))]
    restart.failing_before = sum(workloads.is_troubled(pod, clock) for pod in old) or None
    if argo:
        asked = argo_rollouts.asked_to_restart(obj, write.time, clock)
        obj = await records.replace(asked) if asked else obj
    # Once only: if a GitOps tool takes the mark away again, that rolls the pods too.
    elif workloads.mark(template := obj["spec"]["template"]) != write.key:
        metadata = template.setdefault("metadata", {})
        metadata["annotations"] = (metadata.get("annotations") or {}) | {names.IDEMPOTENCY_KEY: write.key}
        obj = await records.replace(obj)
    restart.state = "rolling"
    return obj


def _is_new(pod: Object, obj: Object, write: Write, clock: Clock) -> bool:
    """Whether the pod has the write's mark, or was made since from a template that replaced the marked one."""
    if obj["kind"] == names.ROLLOUT:
        return argo_rollouts.is_new(pod, write.time)
    mark, age = workloads.mark(pod), clock.since(pod["metadata"]["creationTimestamp"])
    return mark == write.key or (mark == workloads.mark(obj["spec"]["template"]) and age < clock.since(write.time))


async def _unblock(obj: Object, pods: list[Object], write: Write, records: Records) -> None:
    """Delete broken pods after a revert, since neither a StatefulSet nor Argo replaces one while any is not ready."""
    by_hand = obj["spec"].get("updateStrategy", {}).get("type") == "OnDelete"
    if obj["kind"] == names.ROLLOUT and write.effect == "revert":
        reverted = [pod for pod in pods if not argo_rollouts.is_new(pod, write.time)]
    # Until its controller has seen the new template, it would make the same pod again.
    elif obj["kind"] == "StatefulSet" and not by_hand and workloads.is_observed(obj):
        reverted = [pod for pod in pods if revert_key(workloads.mark(pod) or "") == write.key]
    else:
        return
    for pod in reverted:
        if not workloads.is_ready(pod):
            await records.delete(pod)


def _judge_progress(
    restart: Restart, obj: Object, pods: list[Object], new: list[Object], write: Write, clock: Clock
) -> None:
    waiting = argo_rollouts.waiting(obj, pods, new) if obj["kind"] == names.ROLLOUT else workloads.waiting(obj)
    restart.message = waiting or ""
    if not waiting:
        restart.state, restart.watching, restart.finished_at = "done", True, clock.precise_timestamp()
    elif late := workloads.overdue(obj, new, write.time, clock):
        excuse = _excuse(restart, obj, sum(not workloads.is_ready(pod) for pod in new))
        _end(restart, f"{late} {waiting}", excuse, clock)


def _judge_pods(restart: Restart, obj: Object, new: list[Object], clock: Clock) -> None:
    if loops := [loop for pod in new if (loop := workloads.crash_loop(pod))]:
        excuse = _excuse(restart, obj, len(loops))
        if not excuse:
            return _end(restart, f"Its new pods keep crashing: {loops[0]}.", None, clock)
        # More pods may yet crash than did before, so this is not the end of it.
        restart.message = f"Its new pods keep crashing: {loops[0]}. {excuse}"
    if restart.watching:
        unsettled = any(workloads.restarted_lately(pod, clock) for pod in new)
        since = clock.since(restart.finished_at or "")
        restart.watching = since < (_LONGEST_WATCH_SECONDS if unsettled else _WATCH_SECONDS)
    return None


def _excuse(restart: Restart, obj: Object, failing: int) -> str | None:
    """Return why the write cannot be blamed for so many failing pods, or None if it can."""
    if restart.template != workloads.template_digest(obj):
        return "Its pod template has since been changed, so the write may not be the cause."
    if restart.failing_before and failing <= restart.failing_before:
        return f"It had {count(restart.failing_before, 'failing pod')} before, so the write may not be the cause."
    return None


def _end(restart: Restart, fault: str, excuse: str | None, clock: Clock) -> None:
    restart.state, restart.message = ("stalled", f"{fault} {excuse}") if excuse else ("failed", fault)
    restart.watching, restart.finished_at = False, clock.precise_timestamp()
