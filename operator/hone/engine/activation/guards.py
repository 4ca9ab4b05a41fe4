"""Judges the further rates and means that a change may not raise, in a canary and after the write alike."""

from collections.abc import Sequence

from hone.api.errors import clipped
from hone.api.live import Guard, GuardStatus, Live, Rate
from hone.measure.canary import guard_verdict
from hone.measure.comparison import points
from hone.measure.live import TAIL, Counts, Estimate


def tail(spec: Live) -> float:
    """Share the chance of a false alarm among the measure and its guards, since any one of them stops a change."""
    return TAIL / (1 + len(spec.guards or ()))


def rate(counts: Counts) -> Rate:
    # To six significant digits, since a cost can be millionths of a dollar.
    return Rate(rate=float(f"{counts.rate:.6g}") if counts.total >= 1 else None, samples=int(counts.total))


def unavailable(guard: Guard, why: Exception) -> GuardStatus:
    return GuardStatus(name=guard.name, verdict="unavailable", message=clipped(str(why), 1000))


def judged(guard: Guard, before: Counts, after: Counts, rise: Estimate | None) -> GuardStatus:
    status = GuardStatus(name=guard.name, verdict="inconclusive", baseline=rate(before), current=rate(after))
    if rise is None:
        status.message = (
            "It has too few samples, or too few earlier windows to know its spread."
            if guard.mean
            else "It has too few samples."
        )
        return status
    form, unit = (".2%", " points") if guard.rate else (".4g", "%")
    status.verdict, (status.delta, status.interval) = guard_verdict(rise.interval, guard.margin), rise
    status.message = (
        f"From {before.rate:{form}} to {after.rate:{form}}: {points(rise.delta)}{unit} (interval "
        f"{points(rise.interval.low)} to {points(rise.interval.high)}), with a margin of {100 * guard.margin:g}{unit}."
    )
    return status


def broken(guards: Sequence[GuardStatus]) -> bool:
    return any(each.verdict == "worse" for each in guards)


def kept(spec: Live, guards: Sequence[GuardStatus]) -> bool:
    """Whether each guard is shown to be within its margin. One that was not measured is not."""
    return sum(each.verdict == "no-worse" for each in guards) == len(spec.guards or ())


def around(text: str, guards: Sequence[GuardStatus]) -> str:
    """Add the guards to the account of the measure. Broken ones come first, and kept ones are left out."""
    words = {"worse": "is past its margin", "inconclusive": "is in doubt", "unavailable": "is not measured"}
    told = [(e.verdict, f'The guard "{e.name}" {words[e.verdict]}. {e.message}') for e in guards if e.verdict in words]
    return " ".join([*(each for v, each in told if v == "worse"), text, *(each for v, each in told if v != "worse")])
