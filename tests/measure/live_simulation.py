"""How often a live verdict reverts.

`python -m tests.measure.live_simulation` prints the figures in docs/measurements/live.md.
"""

import numpy as np
from scipy.stats import norm

from hone.engine.activation.live_comparison import Windows
from hone.measure import live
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


HOURS, SKEW, GUARD_MARGIN = 24, 1.8, 0.2


def cyclic(chance, samples, swing, *, worse=0.0, mean=False, baseline=HOURS):
    """Whether a day's hourly looks revert it, and whether they would with the baseline alone.

    Traffic swings by half over the day. At its peak a rate is lower by `swing`, or a mean higher by that share.
    """
    written = WINDOWS * HOURS
    wave = np.sin(2 * np.pi * (chance.random() + np.arange(written + HOURS) / HOURS))
    totals, harm = np.round(samples / HOURS * (1 + wave / 2)), worse * (np.arange(len(wave)) >= written)
    if mean:
        days = np.repeat(1 + 0.01 * chance.standard_normal(WINDOWS + 1), HOURS)
        sums = chance.gamma(totals / SKEW**2, SKEW**2 * (1 + swing * wave) * days * (1 + harm))
    else:
        sums = chance.binomial(totals.astype(int), RATE - swing * wave - harm)

    def counts(start, end):
        return Counts(*(float(each[round(start) : round(end)].sum()) for each in (sums, totals)))

    windows = Windows(written, HOURS, written, written - baseline)
    past = [counts(*each) for each in windows.before()]
    moving = (live.drift_of_mean if mean else drift)(past, LEAST)

    def reverts(now, cycle):
        before, after = live.baselines(past[0], cycle, LEAST, np.inf if mean else 1), counts(written, now)
        if mean:
            return live.change_of_mean(before, after, moving, GUARD_MARGIN, live.TAIL / 2).interval.low > GUARD_MARGIN
        return after.rate < past[0].rate - 0.02 and live.change_of_rate(before, after, moving).interval.high < -0.02

    def cycle(now):
        return (spans := windows.cycle(now)) and live.Cycle(*(counts(*each) for each in spans))

    looks = range(written + 1, written + HOURS + 1)
    return any(reverts(now, cycle(now)) for now in looks), any(reverts(now, None) for now in looks)


def cyclic_rates(times, samples, swing, **conditions):
    chance = np.random.default_rng(0)
    return np.mean([cyclic(chance, samples, swing, **conditions) for _ in range(times)], axis=0)


if __name__ == "__main__":
    for samples in (2000, 20_000):
        for drifts, margin in ((0, 0), (0, 0.02), (0.02, 0.02), (0.03, 0.02)):
            hone, naive = rates(2000, samples, drifts=drifts, margin=margin)
            print(f"| {100 * drifts:g} | {100 * margin:g} | {samples:,} | {hone:.1%} | {naive:.1%} |", flush=True)
    for drop in (0.05, 0.1, 0.2):
        print(f"| {100 * drop:g} |", *(f"{samples_to_catch(drop, each)} |" for each in (0, 0.02, 0.03)), flush=True)
    for mean, swings, harm in ((False, (0, 0.05, 0.1), 0.1), (True, (0, 0.3, 0.6), 0.5)):
        for swing in swings:
            for hours in (HOURS, 4):
                given = {"samples": 200_000, "swing": swing, "mean": mean, "baseline": hours}
                hone, alone = cyclic_rates(1000, worse=GUARD_MARGIN * mean, **given)
                caught = cyclic_rates(1000, worse=harm, **given)[0]
                print(f"| {100 * swing:g} | {hours} | {hone:.1%} | {alone:.1%} | {caught:.1%} |", flush=True)
