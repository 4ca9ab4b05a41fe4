"""Words notifications and queues them. Queueing one again has no effect, so a caller repeats it after a crash.

They hold only names, outcomes and figures: no diff, comment or rationale leaves the cluster.
"""

import logging

from hone.api.activation import ActivationStatus
from hone.api.live import Restart
from hone.api.names import Object
from hone.api.proposal import Sealed
from hone.api.schedule import Trend
from hone.measure.verdict import describe_result
from hone.ports.clock import Clock
from hone.ports.records import Reader, Unreachable
from hone.ports.store import Notification, Store, Unavailable
from hone.wire.canonical import canonical, fingerprint

_FORMAT = 1
_PLAIN = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}

log = logging.getLogger(__name__)


async def proposal_waits(obj: Object, sealed: Sealed, records: Reader, store: Store, clock: Clock) -> None:
    holdout, criteria = sealed.evidence.holdout, sealed.evidence.criteria or []
    defused = [each.model_copy(update={"name": _inert(each.name)}) for each in criteria]
    result = describe_result(sealed.evidence.model_copy(update={"criteria": defused}))
    text = f"for {_inert(sealed.target.name)} awaits review: {result}."
    data: Object = {
        "target": sealed.target.name,
        "run": sealed.run,
        "verdict": holdout.verdict,
        "delta": holdout.delta,
        "interval": holdout.interval.dump(),
    }
    data |= {"criteria": [each.dump() for each in criteria]} if criteria else {}
    await _post(obj, "proposal.awaiting_review", text, data, records, store, clock)


async def activation_finished(
    obj: Object, status: ActivationStatus, records: Reader, store: Store, clock: Clock
) -> None:
    target = status.target.name if status.target else None
    what = "reverted a change to" if status.effect == "revert" else "changed"
    text = f"{what} {_inert(target)}." if target and status.outcome == "applied" else f"ended as {status.outcome}."
    data: Object = {"target": target, "outcome": status.outcome, "effect": status.effect, "reason": status.reason_code}
    if canary := status.canary:
        figures = canary.model_dump(mode="json", include={"state", "reason_code", "delta", "interval"})
        gap = "" if canary.delta is None else f", at {100 * canary.delta:+.1f} points"
        data["canary"], text = figures, f"{text} Its canary ended as {canary.state} ({canary.reason_code}){gap}."
    await _post(obj, "activation.finished", text, data, records, store, clock)


async def rollout_failed(
    obj: Object, status: ActivationStatus, restart: Restart, records: Reader, store: Store, clock: Clock
) -> None:
    """Announce a failed rollout that is not a regression: a revert's, or one that the write may not have caused."""
    assert status.target is not None
    data = {"target": status.target.name, "effect": status.effect, "workload": f"{restart.kind}/{restart.name}"}
    text = f"wrote {_inert(status.target.name)}, and the rollout of {restart.kind} {_inert(restart.name)} failed."
    await _post(obj, "activation.rollout_failed", text, data, records, store, clock)


async def regression(obj: Object, status: ActivationStatus, records: Reader, store: Store, clock: Clock) -> None:
    live, target = status.live, status.target
    assert live is not None and target is not None
    broken = [each.name for each in live.guards if each.verdict == "worse"]
    by = "" if live.delta is None else f" by {-100 * live.delta:.1f} points"
    by = f" on the guard {broken[0]}" if broken else by
    then = f"Activation {_inert(live.revert)} reverts it" if live.revert else "Hone does not revert it"
    data: Object = {
        "target": target.name,
        "source": live.type,
        "delta": live.delta,
        "interval": live.interval.dump() if live.interval else None,
        "revert": live.revert,
    } | ({"guards": broken} if broken else {})
    how = "its rollout failed" if live.type == "rollout" else live.type
    text = f"regressed {_inert(target.name)}{by} ({how}). {then}."
    await _post(obj, "activation.regressed", text, data, records, store, clock)


async def agent_regressed(obj: Object, trend: Trend, records: Reader, store: Store, clock: Clock) -> None:
    """Announce that a schedule's evaluation found the unchanged agent worse than its reference."""
    assert trend.delta is not None and trend.reference is not None
    target = obj["spec"]["template"]["spec"].get("target", {}).get("configMapRef", {}).get("name", "")
    data = trend.model_dump(mode="json", include={"run", "tasks", "delta", "interval"})
    data |= {"target": target, "reference": trend.reference.run}
    text = f"found the unchanged agent of {_inert(target)} worse, by {-100 * trend.delta:.1f} points."
    await _post(obj, "schedule.regressed", text, data, records, store, clock, trend.run)


def _inert(name: str) -> str:
    """Defuse the dots in a name, which Slack would link as a host. A name can hold no other markup."""
    return name.replace(".", "[.]")


async def _post(
    obj: Object, type_: str, text: str, data: Object, records: Reader, store: Store, clock: Clock, *occasion: str
) -> None:
    """Queue a notification. `occasion` tells apart the events of one type that an object can have again and again."""
    meta, kind = obj["metadata"], obj["kind"]
    name, namespace = _inert(meta["name"]), meta["namespace"]
    body = {
        "format": _FORMAT,
        "type": type_,
        "timestamp": clock.timestamp(),
        "data": {"kind": kind, "namespace": namespace, "name": meta["name"], "uid": meta["uid"]} | data,
        "text": f"{kind} {name} {text}\nhone show {kind.lower()}/{name} -n {namespace}",
    }
    # An outcome that a crash kept from being written may be another the next time.
    event = "msg_" + fingerprint(meta["uid"], type_, data.get("outcome"), *occasion)
    try:
        tenant, now = await records.tenant(namespace), clock.now().timestamp()
        store.outbox.add(Notification(event, tenant, namespace, canonical(body | _PLAIN).decode(), now))
    except (Unreachable, Unavailable):
        # The caller tries again.
        raise
    except Exception as error:
        # A revert must finish even when the store cannot be written.
        log.warning("The notification of %s %s/%s is lost: %s", kind, namespace, meta["name"], error)
