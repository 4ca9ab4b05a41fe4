"""How often a canary is written or stopped.

`python -m tests.measure.canary_simulation` prints the figures in docs/measurements/canary.md.
"""

import sys
from collections import Counter

import numpy as np

from hone.measure import canary

STEPS, LEAST, MARGIN = 480, 100, 0.02
SHOWN = 200
"""The most steps that one look reads."""


def traffic(chance, samples, *, rate=0.8, drop=0.0, drift=0.03, replicas=8, pods=1, connections=0, life=np.inf, **more):
    """Return a day's requests, `samples` to each copy on average.

    With `connections`, each pod has so many on average, each of which stays for `life` of the day, and has a client
    whose own rate is 15 points off. They go to random pods, or with `even` to each in turn, at one pace.
    """
    roles = np.array(["canary"] * pods + ["control"] * pods + ["original"] * replicas)
    hours = np.arange(STEPS) * 24 // STEPS
    rates = (rate + drift * chance.standard_normal(24))[hours] - drop * (roles == "canary")[:, None]
    pace = samples / pods / STEPS * (1 + 0.6 * np.sin(2 * np.pi * np.arange(STEPS) / STEPS))
    weights = np.ones(rates.shape)
    if connections:
        weights, offsets = _connected(chance, len(roles), connections, life, more.get("even"))
        rates = rates + offsets
    wholes = chance.poisson(pace * weights * np.where(roles == "canary", 1 - more.get("lost", 0), 1)[:, None])
    parts = chance.binomial(wholes, rates.clip(0, 1))
    return canary.Traffic(roles, parts.astype(float), wholes.astype(float), np.ones(wholes.shape))


def _connected(chance, pods, each, life, even):
    number = pods * each
    turns = np.cumsum(chance.random((number, STEPS)) < 1 / (life * STEPS), axis=1)

    def drawn(values):
        return np.take_along_axis(values((number, turns.max() + 1)), turns, axis=1)

    at = np.arange(number)[:, None] % pods + 0 * turns if even else drawn(lambda size: chance.integers(pods, size=size))
    paces = np.ones(turns.shape) if even else drawn(lambda size: chance.gamma(2, 0.5, size))
    own = drawn(lambda size: chance.beta(4.9, 1.225, size) - 0.8)
    cells = (at * STEPS + np.arange(STEPS)).ravel()
    weights, sums = (np.bincount(cells, part.ravel(), pods * STEPS).reshape(pods, -1) for part in (paces, paces * own))
    return weights / each, sums / np.maximum(weights, 1e-9)


def latencies(chance, requests, rise=0.0, nodes=0.0):
    """Return the requests' times: skewed, on nodes whose speeds differ by `nodes`, and `rise` longer in the canary."""
    speed = np.exp(nodes * chance.standard_normal(len(requests.roles))) * (1 + rise * (requests.roles == "canary"))
    seconds = chance.gamma(0.3 * requests.wholes, speed[:, None] / 0.3)
    return canary.Traffic(requests.roles, seconds, requests.wholes, requests.sizes)


def until(whole, step):
    starts = np.unique(np.linspace(0, step, SHOWN, endpoint=False).astype(int))
    tables = (np.add.reduceat(each[:, :step], starts, axis=1) for each in (whole.parts, whole.wholes, whole.sizes))
    return canary.Traffic(whole.roles, *tables)


def ending(whole, looks, margin=MARGIN, bounded=True):
    """Look so many times, and say what the first verdict is. A mean is judged as a guard is."""
    judge = canary.verdict if bounded else canary.guard_verdict
    for step in _worth_a_look(whole, np.linspace(0, STEPS, looks + 1)[1:].astype(int), margin, bounded):
        seen = until(whole, step)
        # The load can only take a verdict away, so it is left until there is one.
        found = canary.change(seen, margin, bounded=bounded, held=False)
        if found and judge(found.interval, margin) != "inconclusive" and not (load := canary.load(seen)).differs:
            verdict = judge(canary.change(seen, margin, bounded=bounded, held=load.held).interval, margin)
            if verdict != "inconclusive":
                return "written" if verdict == "no-worse" else "stopped"
    return "timed-out"


def _worth_a_look(whole, steps, margin, bounded):
    """Leave out looks with too few samples, and those far from a verdict: every interval reaches three errors."""
    parts, wholes = (
        np.array([each[whole.roles == role].sum(0).cumsum()[steps - 1] for role in ("canary", "control")])
        for each in (whole.parts, whole.wholes)
    )
    worth, rates = (wholes >= LEAST).all(0), parts / np.maximum(wholes, 1)
    if bounded:
        delta, reach = rates[0] - rates[1], 2 * np.sqrt((rates * (1 - rates) / np.maximum(wholes, 1)).sum(0))
        worth &= (delta - reach > -margin) | (delta + reach < 0)
    return steps[worth]


def shares(times, samples, *, looks=96, margin=MARGIN, mean=None, **conditions):
    chance, endings = np.random.default_rng(0), Counter()
    for _ in range(times):
        whole = traffic(chance, samples, **conditions)
        whole = whole if mean is None else latencies(chance, whole, **mean)
        endings[ending(whole, looks, margin, bounded=mean is None)] += 1 / times
    return endings


def _row(*cells):
    print("|", *(f"{each:.1%} |" if isinstance(each, float) else f"{each} |" for each in cells), flush=True)


def main(times):
    for samples, drop in ((3000, 0), (15_000, 0), (3000, 0.05), (15_000, 0.05), (100_000, 0.02)):
        found = shares(4 * times, samples, drop=drop)
        _row(f"{100 * drop:g}", f"{samples:,}", float(found["written"]), float(found["stopped"]))
    for replicas, pods in ((1, 1), (1, 2), (2, 1), (4, 1), (16, 2)):
        size = {"replicas": replicas, "pods": pods}
        _row(
            replicas, pods, shares(times, 15_000, **size)["written"], shares(times, 3000, drop=0.05, **size)["stopped"]
        )
    for replicas in (8, 3, 1):
        for number, life, even in ((20, 0.02, False), (20, np.inf, False), (20, np.inf, True), (200, np.inf, True)):
            held = {"replicas": replicas, "connections": number, "life": life, "even": even}
            same, worse = shares(times, 15_000, **held), shares(times, 15_000, drop=0.02, **held)
            _row(replicas, number, f"{life}", even, *map(float, (same["stopped"], worse["written"], same["written"])))
    for rise, nodes in ((0, 0), (0.2, 0), (0.5, 0), (0, 0.1), (0.2, 0.1), (0.5, 0.1)):
        found = shares(times, 15_000, margin=0.2, mean={"rise": rise, "nodes": nodes})
        _row(f"{rise:.0%}", f"{nodes:.0%}", float(found["written"]), float(found["stopped"]))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
