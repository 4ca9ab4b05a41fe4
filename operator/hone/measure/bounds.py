"""The interval of a gain, with all that can widen it, and the verdict that it gives."""

from collections.abc import Callable

import numpy as np

from hone.api.base import Interval
from hone.api.figures import Verdict
from hone.measure import processes
from hone.measure.arrays import Floats, floats, where
from hone.measure.comparison import Comparison, rounded
from hone.measure.manifest import Manifest
from hone.measure.paired import interval


def verdict_of(ends: Interval, margin: float) -> Verdict:
    if ends.low > 0:
        return "better"
    return "worse" if ends.high < 0 else "no-worse" if ends.low > -margin else "inconclusive"


def bounds(manifest: Manifest, held: Comparison) -> Interval:
    """Return the gain's interval. It holds whatever the missing scores were, and contains the measured gain."""
    low, high = _interval(manifest, held, held.differences)
    if held.unavailable and manifest.versions.assessment > 1:
        high = _interval(manifest, held, held.at_best().differences)[1]
        measured = held.score.delta if held.score else low
        low, high = min(low, measured), max(high, measured)
    ends = Interval(low=rounded(low), high=rounded(high))
    if manifest.compares:
        # A search has the processes gate, and one on the mean over tasks. A comparison's verdict is its interval's.
        ends = over_tasks(held, across_processes(manifest, held, ends))
    if held.aside:
        ends.low = min(ends.low, rounded(_interval(manifest, held, held.with_aside().differences)[0]))
    if manifest.opened or len(held.unseen.tasks) < len(held.tasks):
        ends.low = rounded(_proven(manifest, held, ends.low))
    return ends


def _interval(manifest: Manifest, held: Comparison, differences: Floats) -> tuple[float, float]:
    confidence = manifest.stage_at(len(held.tasks)).confidence
    return interval(manifest.method, differences, confidence, manifest.versions.assessment)


def over_tasks(held: Comparison, ends: Interval) -> Interval:
    """Widen an interval over groups down to the mean over tasks, if large groups keep that from being a gain."""
    return Interval(low=min(ends.low, held.task_delta), high=ends.high) if held.task_delta <= 0 else ends


def across_processes(
    manifest: Manifest,
    held: Comparison,
    ends: Interval,
    counted: Callable[[Comparison], Comparison] = lambda part: part,
) -> Interval:
    """Widen an interval over units until it also holds over the pairs of processes that ran them."""
    if not processes.shared(manifest, held):
        return ends
    confidence = manifest.stage_at(len(held.tasks)).confidence

    def over(each: Comparison) -> tuple[float, float]:
        parts = processes.by_process(manifest, each, manifest.repeats, lambda part: counted(part).differences)
        return processes.interval(parts, confidence)

    low, high = over(held)
    high = over(held.at_best())[1] if held.unavailable else high
    return Interval(low=min(low, ends.low), high=max(high, ends.high))


def _proven(manifest: Manifest, held: Comparison, low: float) -> float:
    """Lower the bound over all the tasks to what holds although some were seen, and the change may be fitted to them.

    A gain must show on the unseen tasks, with the opened losses, as well as on all: whoever picks what to read also
    picks what is left. Short of a gain, a comparison's seen tasks help to rule out a drop.
    """
    unseen, (lucky, real) = held.unseen, _opened_losses(manifest, held)
    credit = 1.0
    if unseen.tasks:
        fresh = _interval(manifest, held, np.concatenate((np.full(lucky, -1.0), unseen.differences)))[0]
        if manifest.compares:
            fresh = across_processes(manifest, held, Interval(low=fresh, high=1), lambda part: part.unseen).low
        if min(low, fresh) > 0 or not manifest.compares or unseen.counted.delta < -manifest.margin:
            return min(low, fresh)
        # The seen tasks are credited with as much gain as the unseen leave room for, and with none if those fell.
        credit = _interval(manifest, held, unseen.differences)[1] if unseen.counted.delta >= 0 else 0.0
    return min(low, 0.0, _interval(manifest, held, _without_fitted_gain(held, credit, real))[0])


def _opened_losses(manifest: Manifest, held: Comparison) -> tuple[int, int]:
    """Count the losses of an earlier draft that a person read, and may have mended one by one, in two parts.

    The first part was matched by wins, which remain among the unseen tasks and would pass for a gain. The second was
    a real drop. It counts as far as no losses were left unread, to show whether the mending carries over.
    """
    lucky = real = read = 0.0
    tasks, opened = held.with_aside().tasks, manifest.opened
    tasks, by_number = tasks[tasks.named(opened)], {tasks.number_of(name): each for name, each in opened.items()}
    for number, before in zip(tasks.numbers.tolist(), floats(held.baseline.mean(tasks, held.repeats, 1)), strict=True):
        then = by_number[number]
        loss = before - then.score
        lucky += loss * then.luck if loss > 0 else loss
        real, read = real + max(0.0, loss) * (1 - then.luck), read + then.share
    return max(0, round(lucky)), int(round(real * min(1.0, read), 6))


def _without_fitted_gain(held: Comparison, credit: float, losses: int) -> Floats:
    """Return the differences with the seen units' mean gain cut to `credit`, and with at least so many of them lost."""
    differences, seen = held.differences.copy(), where(held.tasks.units.lasts(held.tasks.seen))
    differences[seen[differences[seen].argsort(kind="stable")[:losses]]] = -1.0
    excess = sum(floats(differences[seen])) - int(len(seen) * credit)
    for number, difference in zip(seen.data, floats(differences[seen]), strict=True):
        taken = max(0.0, min(excess, difference))
        differences[number], excess = difference - taken, excess - taken
    return differences
