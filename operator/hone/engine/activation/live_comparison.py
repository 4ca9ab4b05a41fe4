"""Takes one sample of a live rate: the counts before and after a change, and what they show."""

import asyncio
import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from hone.api.activation import ActivationStatus
from hone.api.base import seconds
from hone.api.errors import count
from hone.api.feedback import FeedbackEvent
from hone.api.live import POINTS, Drift, Guard, GuardStatus, Live, LivePoint, LiveStatus
from hone.engine.activation import guards, prometheus
from hone.engine.activation.prometheus import NoData, NoSeries
from hone.engine.targets import feedback
from hone.engine.targets.write_journal import JournalEntry
from hone.measure import live as statistics
from hone.measure.comparison import points
from hone.measure.live import WINDOWS, Counts, Cycle, Estimate
from hone.observe.feedback import effective
from hone.ports.clock import Clock, epoch
from hone.ports.records import Reader
from hone.ports.store import Store

Span = tuple[float, float]

_NOT_RANDOMIZED = "The comparison is not randomized: whatever else changed at the time is in it too."


@dataclass(frozen=True)
class Windows:
    """The time windows before and after a write, in seconds since 1970."""

    written: float
    length: float
    start: float
    previous_write: float
    """When the target was last written before. The baseline begins no earlier, so that it is of one profile."""

    @classmethod
    def of(cls, spec: Live, own: float, start: float, journal: Iterable[JournalEntry]) -> "Windows":
        earlier = [time for each in journal if each.state != "open" and (time := epoch(each.intent.time)) < own]
        previous = max(earlier, default=0.0) + seconds(spec.initial_delay)
        return cls(own, seconds(spec.window), start, min(previous, own))

    @property
    def end(self) -> float:
        return self.start + self.length

    def before(self) -> list[Span]:
        spans = [(self.written - (n + 1) * self.length, self.written - n * self.length) for n in range(WINDOWS)]
        return [(max(spans[0][0], self.previous_write), self.written), *spans[1:]]

    def cycle(self, now: float) -> tuple[Span, Span] | None:
        """The baseline's hours and those measured so far, in an earlier window. None if both are whole windows.

        Traffic has a daily or weekly cycle, so a part of a window is unlike the whole, though nothing has changed.
        """
        first, last = self.before()[0]
        whole = self.previous_write <= self.written - self.length
        if whole and now >= self.end:
            return None
        # A window with a write in it would mix that change's effect with the cycle.
        back = 0.0 if whole else self.length
        start = last - self.length + (self.start - last) % self.length
        end = min(start + min(now, self.end) - self.start, last)
        return (first - back, last - back), (start - back, end - back)


@dataclass(frozen=True)
class LiveSample:
    before: Counts
    after: Counts
    drift: Drift
    cycle: Cycle | None
    guards: Sequence[GuardStatus] = ()


async def from_prometheus(
    spec: Live, known: LiveStatus, windows: Windows, namespace: str, records: Reader, clock: Clock
) -> LiveSample:
    """Sample Prometheus, or raise NoData."""
    assert spec.prometheus is not None
    server, now = await prometheus.endpoint(spec.prometheus, namespace, records), clock.now().timestamp()

    async def sample(selectors: tuple[str, str], was: LiveStatus | GuardStatus | None, *, bounded: bool) -> LiveSample:
        counts = partial(prometheus.counts, server, selectors, bounded=bounded)
        # The baseline is read once and kept in status, as Prometheus may forget it.
        if was and was.baseline and was.drift and was.baseline.rate is not None:
            before, drift = Counts(was.baseline.rate * was.baseline.samples, was.baseline.samples), was.drift
        else:
            baseline, *earlier = windows.before()
            past = [before := await counts(*baseline)]
            for each in earlier:
                with contextlib.suppress(NoSeries):
                    past.append(await counts(*each))
            drift = (statistics.drift if bounded else statistics.drift_of_mean)(past, spec.min_samples)
        after, cycle = await counts(windows.start, min(windows.end, now)), None
        with contextlib.suppress(NoSeries):
            if spans := windows.cycle(now):
                cycle = Cycle(*[before if each == windows.before()[0] else await counts(*each) for each in spans])
        return LiveSample(before, after, drift, cycle)

    async def guarded(guard: Guard) -> GuardStatus:
        was = next((each for each in known.guards if each.name == guard.name), None)
        try:
            return _judged(guard, await sample(guard.selectors, was, bounded=bool(guard.rate)), spec)
        except NoData as error:
            return guards.unavailable(guard, error)

    measure = await sample((spec.prometheus.successes, spec.prometheus.total), known, bounded=True)
    return replace(measure, guards=[await guarded(each) for each in spec.guards or ()])


def _judged(guard: Guard, sample: LiveSample, spec: Live) -> GuardStatus:
    rise = _change(sample, spec, guard)
    return guards.judged(guard, sample.before, sample.after, rise).model_copy(update={"drift": sample.drift})


def _change(sample: LiveSample, spec: Live, guard: Guard | None = None) -> Estimate | None:
    """Return the change of the measure, or of this guard, or None if there are too few samples."""
    if min(sample.before.total, sample.after.total) < spec.min_samples:
        return None
    baselines = partial(statistics.baselines, sample.before, sample.cycle, spec.min_samples)
    if guard and guard.mean:
        return statistics.change_of_mean(
            baselines(math.inf), sample.after, sample.drift, guard.margin, guards.tail(spec)
        )
    return statistics.change_of_rate(baselines(), sample.after, sample.drift, guards.tail(spec))


async def from_feedback(
    spec: Live, status: ActivationStatus, windows: Windows, namespace: str, records: Reader, store: Store, now: float
) -> LiveSample:
    """Sample the feedback scores. They are read afresh each time, since one can be retracted."""
    assert status.target is not None
    log = feedback.log(await records.tenant(namespace), status.target, store)
    scores = _scores(await asyncio.to_thread(effective, log))
    old, new = (scores.get(digest, []) for digest in (status.before_digest, status.after_digest))
    if not old and not new:
        raise NoData("No public score names either profile's digest. One that is assumed or absent does not count.")
    # The digest tells the profiles apart, so the baseline need not be cut at an earlier write.
    spans = [(windows.written - windows.length, windows.written), *windows.before()[1:]]
    past = [_within(old, *span) for span in spans]
    # The cycle is the traffic's, whichever profile served it.
    served = [each for own in scores.values() for each in own]
    cycle = Cycle(*(_within(served, *each) for each in hours)) if (hours := windows.cycle(now)) else None
    after = _within(new, windows.start, windows.end)
    return LiveSample(past[0], after, statistics.drift(past, spec.min_samples), cycle)


def _scores(events: Iterable[FeedbackEvent]) -> dict[str | None, list[tuple[float, float]]]:
    """Return the time and value of each score that names its profile, by that profile's digest."""
    scores: defaultdict[str | None, list[tuple[float, float]]] = defaultdict(list)
    for event in events:
        if (said := event.feedback) and said.score is not None and said.digest and not said.digest_assumed:
            scores[said.digest].append((epoch(event.time), said.score))
    return scores


def _within(scores: Iterable[tuple[float, float]], start: float, end: float) -> Counts:
    inside = [score for time, score in scores if start <= time < end]
    return Counts(sum(inside), len(inside))


def record(live: LiveStatus, sample: LiveSample, spec: Live) -> None:
    live.baseline, live.current = guards.rate(sample.before), guards.rate(sample.after)
    live.drift, live.guards, found = sample.drift, list(sample.guards), _change(sample, spec)
    live.delta, live.interval = found or (None, None)
    if found:
        live.history = remembered(live.history, LivePoint(samples=int(sample.after.total), **found._asdict()))


def remembered(history: Iterable[LivePoint], point: LivePoint) -> list[LivePoint]:
    kept = [*(each for each in history if each.samples < point.samples), point]
    if len(kept) > POINTS:
        del kept[min(range(1, POINTS), key=lambda at: kept[at + 1].samples - kept[at - 1].samples)]
    return kept


def describe(live: LiveStatus, spec: Live) -> str:
    return guards.around(_figures(live, spec), live.guards)


def _figures(live: LiveStatus, spec: Live) -> str:
    if not (live.baseline and live.current):
        return "Nothing was measured."
    if not (live.interval and live.delta is not None):
        samples = f"{count(live.baseline.samples, 'sample')} before the change and {live.current.samples:,} after it"
        return f"There are {samples}; a verdict needs {spec.min_samples:,} of each (live.minSamples)."
    text = (
        f"From {live.baseline.rate:.1%} of {live.baseline.samples:,} to {live.current.rate:.1%} of "
        f"{live.current.samples:,}: {points(live.delta)} points (95% interval {points(live.interval.low)} to "
        f"{points(live.interval.high)})."
    )
    if live.drift is None:
        return f"{text} This is a replay of fresh tasks in sandboxes, not live traffic."
    if live.drift.spread is None:
        return f"{text} Too few earlier windows have samples to allow for drift. {_NOT_RANDOMIZED}"
    spread = (
        f"It allows for {100 * live.drift.spread:.1f} points of drift between {live.drift.windows} earlier windows."
    )
    return f"{text} {spread} {_NOT_RANDOMIZED}"
