"""Reads what each pod served during a canary, from Prometheus or from feedback."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from hone.api.base import Interval
from hone.api.feedback import FeedbackEvent
from hone.engine.activation import prometheus
from hone.engine.activation.prometheus import NoData
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.engine.targets.canary_copies import SIDES
from hone.measure.canary import Role, Table, Traffic
from hone.ports.clock import epoch

_STEPS, _LEAST_PODS = 200, 3


@dataclass(frozen=True)
class Scope:
    """Which pods and which time a look covers."""

    canary: str
    control: str
    """The names of the two copies."""
    originals: Collection[str]
    """How the names of the original's own pods start, past ones included."""
    start: float
    end: float

    def role(self, pod: str) -> Role | None:
        if pod.startswith(tuple(self.originals)):
            return "original"
        return (
            "canary" if pod.startswith(f"{self.canary}-") else "control" if pod.startswith(f"{self.control}-") else None
        )

    @property
    def times(self) -> range:
        """The edges of the steps. They are multiples of the step, as a caching Prometheus would make them anyway."""
        step = max(1, math.ceil((self.end - self.start) / _STEPS))
        return range(math.ceil(self.start / step) * step, math.floor(self.end) + 1, step)


async def from_prometheus(
    server: Endpoint, label: str, selectors: tuple[str, str], scope: Scope, *, bounded: bool
) -> tuple[Traffic, float]:
    """Return the pods' traffic, and how many requests the second selector counted in all. Raises NoData."""
    if len(scope.times) < 2:
        raise NoData("Measuring has only just begun.")
    by_pod = await prometheus.by_pod(server, label, selectors, scope.times)
    rows = {pod: _steps(*values) for pod, values in by_pod.items()}
    known = {pod: role for pod in rows if (role := scope.role(pod))}
    for side, name in zip(SIDES, (scope.canary, scope.control), strict=True):
        if side not in known.values():
            raise NoData(
                f'No series of {selectors[1]} has a pod of Deployment "{name}" in its label {label}. Check that '
                "Prometheus scrapes each pod behind the Service, and set live.prometheus.podLabel."
            )
    traffic = Traffic(np.array(list(known.values())), *np.stack([rows[pod] for pod in known], axis=1))
    _check_peers(traffic)
    for side in SIDES:
        if not traffic.sizes[traffic.roles == side, -1].any():
            raise NoData(f"The last scrape of the {side} failed.")
        if bounded:
            prometheus.check_share(traffic.counts(side))
    return traffic, float(sum(each[1].sum() for each in rows.values()))


def _steps(part: Table, whole: Table) -> Table:
    """Turn a pod's two counters into its parts, wholes and sizes. A step with a reset is left out.

    What rose across failed scrapes is spread over them, since a pod that cannot be scraped may be failing requests.
    """
    steps, sampled = np.arange(len(whole)), np.flatnonzero(~np.isnan(whole))
    if not len(sampled):
        return np.zeros((3, len(whole) - 1))
    # A counter is often exported only from its first event, and a canary that never succeeds has none.
    rises = np.diff([np.interp(steps, sampled, np.nan_to_num(each)[sampled], np.nan, np.nan) for each in (part, whole)])
    seen = (rises >= 0).all(0)
    return np.array([*np.where(seen, rises, 0), seen])


def _check_peers(traffic: Traffic) -> None:
    """Refuse two lone pods: nothing would show how far pods differ by their clients or their nodes."""
    if np.count_nonzero(traffic.wholes.sum(1)) < _LEAST_PODS:
        raise NoData("Fewer than three pods are seen to serve. The original's own pods must be measured too.")


def from_feedback(
    events: Iterable[FeedbackEvent], scope: Scope, digests: tuple[str, str], pods: int, shares: Interval
) -> tuple[Traffic, float]:
    """Return the traffic as its scores show it, and how many there were in all. Raises NoData.

    `digests` are those of the changed and the present profile. Unless the scores name their pods, all those of the
    present profile stand for the control, and `shares` says how many pods that may be.
    """
    scored = [(epoch(each.time), each.id, each.feedback) for each in events if each.feedback]
    inside = [each for each in scored if scope.start <= each[0] < scope.end and each[2].score is not None]
    by_pod = any(scope.role(said.pod or "") in ("canary", "control") for _, _, said in inside)
    sides: dict[str, Role] = dict(zip(digests, ("canary", "control"), strict=True))
    # The scores of one session move together, so they count as one.
    units: defaultdict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for time, event, said in inside:
        source = (said.pod if by_pod else None if said.digest_assumed else said.digest) or ""
        units[source, f"session {said.session}" if said.session else event].append((time, said.score or 0))
    known = {source: role for source, _ in units if (role := scope.role(source) if by_pod else sides.get(source))}
    if not {"canary", "control"} <= set(known.values()):
        raise NoData("Both copies need public scores that name their pod, or the digest of the profile that served.")
    roles, row = np.array(list(known.values())), {source: number for number, source in enumerate(known)}
    parts, wholes = np.zeros((2, len(known), _STEPS))
    for (source, _), scores in units.items():
        if source in row:
            cell = row[source], int(_STEPS * (scores[0][0] - scope.start) / (scope.end - scope.start))
            parts[cell] += fmean(score for _, score in scores)
            wholes[cell] += 1
    sizes = np.array([1 if role == "original" else pods / (roles == role).sum() for role in roles], float)
    if not by_pod:
        seen = wholes[roles == "canary"].sum() / wholes.sum()
        sizes[roles == "control"] *= 1 / min(max(seen, shares.low), shares.high) - 1
    traffic = Traffic(roles, parts, wholes, np.repeat(sizes[:, None], _STEPS, axis=1))
    if by_pod:
        # One of the original's pods may have come or gone, and only its scores say when.
        scored_so_far, still_to_score = wholes.cumsum(1) > 0, wholes[:, ::-1].cumsum(1)[:, ::-1] > 0
        traffic.sizes[roles == "original"] *= (scored_so_far & still_to_score)[roles == "original"]
        _check_peers(traffic)
    return traffic, len(units)
