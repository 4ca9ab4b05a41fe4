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
    for step in np.linspace(0, STEPS, looks + 1)[1:].astype(int):
        seen = until(whole, step)
        if min(seen.counts(role).total for role in ("canary", "control")) < LEAST:
            continue
        load = canary.load(seen)
        found = load and not load.differs and canary.change(seen, margin, bounded=bounded, held=load.held)
        if found:
            verdict = (canary.verdict if bounded else canary.guard_verdict)(found.interval, margin)
            if verdict != "inconclusive":
                return "written" if verdict == "no-worse" else "stopped"
    return "timed-out"


def shares(times, samples, *, looks=120, margin=MARGIN, mean=None, **conditions):
    chance, endings = np.random.default_rng(0), Counter()
    for _ in range(times):
        whole = traffic(chance, samples, **conditions)
        whole = whole if mean is None else latencies(chance, whole, **mean)
        endings[ending(whole, looks, margin, bounded=mean is None)] += 1 / times
    return endings


def _row(times, name, samples, **conditions):
    found = shares(times, samples, **conditions)
    print(f"| {name} | {samples:,} |", *(f"{found[each]:.1%} |" for each in ("written", "stopped")), flush=True)


def main(times):
    for replicas in (8, 1):
        for name, samples, drop in (
            ("unchanged", 15_000, 0),
            ("5 points worse", 3000, 0.05),
            ("2 worse", 100_000, 0.02),
        ):
            _row(times, f"{name}, {replicas} replicas", samples, drop=drop, replicas=replicas)
    _row(times, "unchanged, no margin", 100_000, margin=0)
    _row(times, "2 worse, from 99%", 15_000, rate=0.99, drift=0, drop=0.02)
    _row(times, "unchanged, at 99%", 3000, rate=0.99, drift=0)
    for replicas in (8, 2, 1):
        for connections, life, even in (
            (20, np.inf, False),
            (20, np.inf, True),
            (200, np.inf, False),
            (20, 0.02, False),
        ):
            for drop in (0, 0.02, 0.05):
                name = f"{replicas} replicas, {connections} connections, life {life}, even {even}, drop {drop}"
                _row(
                    times // 2,
                    name,
                    15_000,
                    drop=drop,
                    replicas=replicas,
                    connections=connections,
                    life=life,
                    even=even,
                )
    for rise in (0, 0.2, 0.5):
        for nodes in (0, 0.1):
            _row(
                times // 2, f"mean, rise {rise}, nodes {nodes}", 15_000, margin=0.2, mean={"rise": rise, "nodes": nodes}
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
