"""Takes one look at a canary: its figures beside its control's, and what they show."""

import asyncio
from typing import Literal

from hone.api.base import MESSAGE_LENGTH
from hone.api.canary import CanaryStatus
from hone.api.errors import cut
from hone.api.live import Guard, GuardStatus, Live, LivePoint
from hone.api.proposal import Sealed
from hone.engine.activation import canary_traffic, guards, prometheus
from hone.engine.activation.canary_traffic import Scope
from hone.engine.activation.live_comparison import remembered
from hone.engine.activation.prometheus import NoData
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.engine.targets import feedback
from hone.engine.targets.canary_copies import SIDES
from hone.measure import canary as statistics
from hone.measure.canary import Load, Traffic, Verdict
from hone.measure.comparison import points, rounded
from hone.measure.live import Estimate
from hone.observe.feedback import effective
from hone.ports.records import Reader
from hone.ports.store import Store

_HELD = (
    "Some pods keep getting more requests than others, as when clients hold their connections open, so the interval "
    "rests on how far the pods differ."
)


async def look(
    status: CanaryStatus, sealed: Sealed, scope: Scope, namespace: str, records: Reader, store: Store
) -> Verdict | Literal["uneven"]:
    """Bring the figures and the message up to date. Whatever cannot be measured is inconclusive.

    It is uneven if the canary would be worse, had it not served different traffic.
    """
    spec, server = sealed.live, None
    assert spec and status.pods and status.pod_share_range
    status.delta, status.interval, status.guards = None, None, []
    try:
        if counters := spec.prometheus:
            server = await prometheus.endpoint(counters, namespace, records)
            traffic, everything = await _counted(
                server, spec, (counters.successes, counters.total), scope, bounded=True
            )
        else:
            log = feedback.log(await records.tenant(namespace), sealed.target, store)
            given = scope, (sealed.candidate_digest, sealed.base_digest), status.pods, status.pod_share_range
            traffic, everything = await asyncio.to_thread(lambda: canary_traffic.from_feedback(effective(log), *given))
    except NoData as error:
        status.message = cut(f"No data so far. {error}", MESSAGE_LENGTH)
        return "inconclusive"
    canary, control = traffic.counts("canary"), traffic.counts("control")
    status.canary, status.control = guards.rate(canary), guards.rate(control)
    status.traffic_share = rounded(canary.total / everything) if everything else None
    load = statistics.load(traffic)
    found = _change(traffic, load, spec, spec.margin, bounded=True)
    if not (load and found) or load.differs:
        status.message = f"{_rates(traffic)}. {_no_verdict(traffic, load, spec)}"
        return "uneven" if found and statistics.verdict(found.interval, spec.margin) == "worse" else "inconclusive"
    status.delta, status.interval = found
    point = LivePoint(samples=int(canary.total), baseline=status.control.rate, time=status.looked_at, **found._asdict())
    status.history = remembered(status.history, point)
    status.guards = [await _guarded(each, server, spec, scope, load) for each in spec.guards or () if server]
    figures = (
        f"{_rates(traffic)}: {points(found.delta)} points (95% interval {points(found.interval.low)} to "
        f"{points(found.interval.high)}), with a margin of {100 * spec.margin:g} points."
    )
    status.message = cut(guards.around(f"{figures} {_HELD}" if load.held else figures, status.guards), MESSAGE_LENGTH)
    verdict = "worse" if guards.broken(status.guards) else statistics.verdict(found.interval, spec.margin)
    return "inconclusive" if verdict == "no-worse" and not guards.kept(spec, status.guards) else verdict


async def _counted(
    server: Endpoint, spec: Live, selectors: tuple[str, str], scope: Scope, *, bounded: bool
) -> tuple[Traffic, float]:
    label = (spec.prometheus and spec.prometheus.pod_label) or "pod"
    return await canary_traffic.from_prometheus(server, label, selectors, scope, bounded=bounded)


def _has_enough(traffic: Traffic, spec: Live) -> bool:
    return min(traffic.counts("canary").total, traffic.counts("control").total) >= spec.min_samples


def _change(traffic: Traffic, load: Load | None, spec: Live, margin: float, *, bounded: bool) -> Estimate | None:
    if load is None or not _has_enough(traffic, spec):
        return None
    return statistics.change(traffic, margin, bounded=bounded, held=load.held, tail=guards.tail(spec))


async def _guarded(guard: Guard, server: Endpoint, spec: Live, scope: Scope, load: Load) -> GuardStatus:
    try:
        traffic, _ = await _counted(server, spec, guard.selectors, scope, bounded=bool(guard.rate))
    except NoData as error:
        return guards.unavailable(guard, error)
    rise = _change(traffic, load, spec, guard.margin, bounded=bool(guard.rate))
    return guards.judged(guard, traffic.counts("control"), traffic.counts("canary"), rise)


def _rates(traffic: Traffic) -> str:
    canary, control = (
        f"{each.rate:.1%} of {int(each.total):,}" if each.total >= 1 else "no samples"
        for each in map(traffic.counts, SIDES)
    )
    return f"The canary has {canary}, and the control {control}"


def _no_verdict(traffic: Traffic, load: Load | None, spec: Live) -> str:
    if not _has_enough(traffic, spec):
        return f"A verdict needs {spec.min_samples:,} samples of each (live.minSamples)."
    if load and load.differs:
        return (
            f"The two serve different traffic, so there is no verdict: a pod of the canary has {load.ratio:.2f} times "
            "the load of one of the control. Clients may hold their connections open, or the change may lose or "
            "repeat requests."
        )
    return f"A verdict needs both to have served in {statistics.LEAST_BLOCKS} stretches of time."
