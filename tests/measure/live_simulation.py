"""How often a live verdict reverts.

`python -m tests.measure.live_simulation` prints the figures in docs/measurements/live.md.
"""

import numpy as np
from scipy.stats import norm

from hone.measure.live import WINDOWS, Counts, change, drift, verdict

LOOKS, RATE, LEAST = 100, 0.8, 100


def activation(chance, samples, *, drop=0.0, drifts=0.0, margin=0.02, looks=LOOKS):
    """Whether Hone reverts it, and whether a z-test at each look would."""
    *past, rate = np.clip(RATE + drifts * chance.standard_normal(WINDOWS + 1), 0.01, 0.99)
    windows = [Counts(float(chance.binomial(samples, each)), samples) for each in past]
    before, moving = windows[0], drift(windows, LEAST)
    totals = np.linspace(0, samples, looks + 1).round().astype(int)
    successes, totals = chance.binomial(np.diff(totals), rate - drop).cumsum(), totals[1:]
    after = successes / totals
    error = np.sqrt(after * (1 - after) / totals + before.rate * (1 - before.rate) / samples)
    # The interval reaches further than the baseline's part of it and two standard errors, which spares most looks.
    reach = change(before, Counts(1e12 * before.rate, 1e12), moving).high + 2 * np.sqrt(after * (1 - after) / totals)
    suspects = np.flatnonzero((totals >= LEAST) & (after - before.rate + reach < -margin))
    counts = (Counts(float(successes[each]), int(totals[each])) for each in suspects[::-1])
    reverts = any(verdict(change(before, each, moving), margin) == "regressed" for each in counts)
    return reverts, bool(((totals >= LEAST) & (after - before.rate + norm.ppf(0.975) * error < -margin)).any())


def rates(times, samples, **conditions):
    chance = np.random.default_rng(0)
    return np.mean([activation(chance, samples, **conditions) for _ in range(times)], axis=0)


def samples_to_catch(drop, drifts, times=400):
    sizes = (100, 150, 200, 300, 500, 700, 1000, 1500, 2000, 3000, 5000, 7000, 10_000, 15_000, 20_000, 50_000)
    return next((size for size in sizes if rates(times, size, drop=drop, drifts=drifts)[0] >= 0.8), None)


if __name__ == "__main__":
    for samples in (2000, 20_000):
        for drifts, margin in ((0, 0), (0, 0.02), (0.02, 0.02), (0.03, 0.02)):
            hone, naive = rates(2000, samples, drifts=drifts, margin=margin)
            print(f"| {100 * drifts:g} | {100 * margin:g} | {samples:,} | {hone:.1%} | {naive:.1%} |", flush=True)
    for drop in (0.05, 0.1, 0.2):
        print(f"| {100 * drop:g} |", *(f"{samples_to_catch(drop, each)} |" for each in (0, 0.02, 0.03)), flush=True)
