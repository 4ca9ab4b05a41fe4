"""Conditions, and the one place that writes status."""

from typing import Literal

from pydantic import BaseModel

from hone.api.base import MESSAGE_LENGTH, Condition, Status
from hone.api.errors import cut
from hone.api.masking import shown
from hone.api.names import Object
from hone.api.schedule import REGRESSED
from hone.ports.clock import Clock
from hone.ports.records import Records
from hone.reconcile import milestones

Health = Literal["ready", "working", "paused", "stalled"]
POD_REFUSED, TARGET_CHANGED = "PodRefused", "TargetChanged"
"""Reasons of the Ready condition that are a Warning, although the work goes on."""
_WARNINGS = ("Stale", "Drifted", REGRESSED)


def reason_for(value: str) -> str:
    return value.title().replace("-", "")


def set_condition(status: Status, type_: str, holds: bool, reason: str, message: str) -> None:
    """Set a condition. Its time and generation are filled in when the status is written."""
    new = Condition(
        type=type_,
        status="True" if holds else "False",
        reason=reason,
        message=cut(shown(message), MESSAGE_LENGTH),
        last_transition_time="",
        observed_generation=0,
    )
    status.conditions = sorted([each for each in status.conditions if each.type != type_] + [new], key=lambda c: c.type)


def set_health(status: Status, health: Health, reason: str, message: str, *commands: str | None) -> None:
    """Set Ready, Reconciling and Stalled as kstatus reads them: the last two are present only while they are true."""
    status.commands = [each for each in commands if each and each in message]
    status.conditions = [each for each in status.conditions if each.type not in ("Reconciling", "Stalled")]
    set_condition(status, "Ready", health == "ready", reason, message)
    if abnormal := {"working": "Reconciling", "stalled": "Stalled"}.get(health):
        set_condition(status, abnormal, True, reason, message)


def _mask_messages(part: object) -> None:
    """Mask secrets in a status's prose. Names, keys and reviews are compared with others, so they stay exact."""
    if isinstance(part, list):
        for each in part:
            _mask_messages(each)
    elif isinstance(part, BaseModel):
        for name, value in part:
            if name not in ("message", "reason") or not isinstance(value, str):
                _mask_messages(value)
            elif (safe := shown(value)) != value:
                setattr(part, name, safe[: len(value)])


async def write_status(obj: Object, status: Status, records: Records, clock: Clock) -> Object:
    """Write a status if it changed, post an Event for each change of state, and return the object as it now is."""
    old = type(status).model_validate(obj.get("status", {}))
    _mask_messages(status)
    status.observed_generation = obj["metadata"]["generation"]
    for condition in status.conditions:
        before = old.condition(condition.type)
        unchanged = before and before.status == condition.status
        condition.last_transition_time = before.last_transition_time if before and unchanged else clock.timestamp()
        condition.observed_generation = status.observed_generation
    if status == old:
        return obj
    written = await records.replace_status(obj | {"status": status.dump()})
    for reason, message, warning in milestones.between(old, status):
        await records.post_event(written, reason, message, warning=warning)
    for condition in status.conditions:
        before = old.condition(condition.type)
        if condition.type == "Ready" and (before is None or before.reason != condition.reason):
            warning = status.holds("Stalled") or condition.reason in (POD_REFUSED, TARGET_CHANGED)
            await records.post_event(written, condition.reason, condition.message, warning=warning)
        elif condition.type in _WARNINGS and condition.status == "True" and not old.holds(condition.type):
            await records.post_event(written, condition.type, condition.message, warning=True)
    return written
