"""How often a comparison's verdict is right: `python -m benchmarks.comparisons [--data FOLDER] [--scale X] [TABLE...]`.

An agent looks up what real models scored. A run "through the engine" is sealed, reconciled, dispatched and judged from
its receipts, on the bench of tests/runs.py. Rates of error need more runs than that allows, so further scores go
straight to the code that gives the verdict, under a manifest that the engine sealed.
"""

import argparse
import asyncio
import bisect
import contextlib
import csv
import gzip
import itertools
import json
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import stats

from hone.api.base import Interval
from hone.api.comparison import MARGIN
from hone.measure.bounds import verdict_of
from hone.measure.comparison import Comparison
from hone.measure.figures import holdout
from hone.measure.paired import interval
from hone.measure.table import Tasks
from tests import runs
from tests.measure.runs import scoring

ROOT = Path(__file__).parents[1]
SIZES, TAIL, EXECUTIONS = (50, 100, 150, 500), 0.025, 3000
LEAST_RIGHT, LEAST_CLEARED, MOST_WIDER = 0.9, 0.75, 0.15
OTHER = {"set": {"prompt.md": "other"}}
COMPARE = {"generators": None, "compare": OTHER}
WAYS = {
    "compare": COMPARE,
    "compare, a server": COMPARE | {"agent": {"command": ["unused"], "http": {"port": 8000}}},
    "one authored change": {"generators": [{"type": "authored", "authored": OTHER}]},
}


class Trial:
    """The data, a store, and the ways to get a verdict. `rates` are each arm's chances to pass, a column a task."""

    def __init__(self, bench, data, scale):
        self.bench, self.data, self.scale = bench, data, scale
        self.random, self.numbers = np.random.default_rng(0), itertools.count()
        models = defaultdict(dict)
        with (data / "swebench/outcomes.csv").open() as file:
            for row in csv.DictReader(file):
                models[row["model"]][row["task"]] = float(row["resolved"])
        scores = [[each[task] for task in sorted(each)] for each in models.values()]
        self.all_pairs = [np.array(sorted(pair, key=sum, reverse=True)) for pair in itertools.combinations(scores, 2)]

    def times(self, number):
        return range(max(1, round(self.scale * number)))

    def pairs(self, least, most=1.0):
        """The pairs of models that are so far apart on all the tasks, the better one first."""
        return [pair for pair in self.all_pairs if least <= gap(pair) <= most]

    def dropping(self, pairs, drop, size):
        """Tasks of a real pair, each with its two results swapped at the rate that makes the true drop exactly this."""
        pair = pairs[self.random.integers(len(pairs))]
        drawn = pair[:, self.random.integers(pair.shape[1], size=size)]
        return np.where(self.random.random(size) < (1 - (drop and drop / gap(pair))) / 2, drawn[::-1], drawn)

    async def run(self, rates, way, namespace=None, **spec):
        """A finished run. Unless it is given a namespace, it has its own, and so tasks that no run has used."""

        def agent(text, profile):
            rate = rates[int(profile["prompt.md"] == "other"), runs.number(text)]
            return "resolved" if self.random.random() < rate else "unresolved"

        self.bench.agent, name = agent, f"run-{next(self.numbers)}"
        tasks = runs.inline([{"input": f"task {n}", "expected": "resolved"} for n in range(rates.shape[1])])
        spec = {"tasks": tasks, "budget": {"executions": EXECUTIONS}} | WAYS[way] | spec
        handle = await self.bench.start(name, namespace or name, **spec)
        while not handle.status.outcome:
            if not await handle.work():
                await handle.run.changed(asyncio.get_running_loop().time() + 0.02)
            while await handle.work():
                pass
            await handle.reconcile()
        return handle

    def judged(self, handle, rates):
        """The verdict that a finished run would have given, had its arms had these rates."""
        manifest, tasks = handle.run.manifest, Tasks.of(handle.run.tasks())
        shape = len(tasks), len(manifest.repeats)
        arms = [scoring(tasks, (self.random.random(shape) < np.reshape(own, (-1, 1))).T) for own in rates]
        return holdout(manifest, Comparison(tasks, *arms, manifest.repeats), 1).verdict


def gap(pair):
    return round(pair[0].mean() - pair[1].mean(), 6)


def verdict(handle):
    return handle.status.comparison and handle.status.comparison.verdict


def exact_verdict(rates):
    wins, losses = (rates[1] > rates[0]).sum(), (rates[1] < rates[0]).sum()
    shown = stats.binom.cdf(min(wins, losses), wins + losses, 0.5) <= TAIL
    return ("better" if wins > losses else "worse") if shown else None


def rate(count, number):
    low, high = stats.binomtest(count, number).proportion_ci()
    return f"{count:,} of {number:,}: {count / number:.1%} ({low:.1%} to {high:.1%})"


def within(errors, number):
    """Whether a count of errors fits the promise. A true rate just under it is as often measured just over."""
    return stats.binomtest(errors, number).proportion_ci().low <= TAIL


def target(holds):
    return "holds" if holds else "missed"


async def right(trial):
    yield "run", "tasks", "runs", "right", "the exact test", "share", "wrong way", "target"
    for way, size in [*(("compare", size) for size in SIZES), *((way, 100) for way in [*WAYS][1:])]:
        found, exact, wrong, pairs = 0, 0, 0, trial.pairs(0.1, 0.2)
        # At 100 tasks, each pair runs once in each direction.
        cases = [*itertools.product(pairs, (0, 1))] if size == 100 else [(p, n % 2) for n, p in enumerate(pairs)]
        cases = cases[: len(trial.times(len(cases)))]
        for pair, gains in cases:
            rates = (pair[::-1] if gains else pair)[:, trial.random.choice(pair.shape[1], size, replace=False)]
            said, (truth, opposite) = verdict(await trial.run(rates, way)), ("worse", "better")[:: -1 if gains else 1]
            found, exact, wrong = (
                found + (said == truth),
                exact + (exact_verdict(rates) == truth),
                wrong + (said == opposite),
            )
        yield (
            way,
            size,
            len(cases),
            found,
            exact,
            f"{found / max(1, exact):.0%}",
            wrong,
            target(found >= LEAST_RIGHT * exact),
        )


async def errors(trial):
    yield "truth", "error", "tasks", "through the engine", "through the verdict's code", "target"
    for drop, mistakes in ((0, [["better"], ["worse"]]), (MARGIN, [["no-worse", "better"]])):
        pairs = trial.pairs(drop)
        for size in SIZES:
            whole = Counter()
            for _ in trial.times(200 if size == 100 else 2500 / size):
                rates = trial.dropping(pairs, drop, size)
                handle = await trial.run(rates, "compare")
                whole[verdict(handle)] += 1
                # This is what lets the larger count speak for the engine.
                low, high = interval("mcnemar-exact", (rates[1] - rates[0]).tolist(), 1 - 2 * TAIL)
                assert verdict(handle) == verdict_of(Interval(low=low, high=high), MARGIN), handle.status.summary
            more = Counter(trial.judged(handle, trial.dropping(pairs, drop, size)) for _ in trial.times(4000))
            for names in mistakes:
                counts = [(sum(each[name] for name in names), each.total()) for each in (whole, more)]
                truth, holds = f"a drop of {drop:.0%}" if drop else "equal", within(*counts[1])
                yield truth, names[0], size, *(rate(*each) for each in counts), target(holds)


def noisy_rates(trial):
    """The beta distribution of tasks' chances that has τ-bench's pass^1 and pass^2."""
    rewards = defaultdict(list)
    for each in json.loads(gzip.decompress((trial.data / "taubench/gpt-4o-airline.json.gz").read_bytes())):
        rewards[each["task_id"]].append(each["reward"])
    once = np.mean([*rewards.values()])
    twice = np.mean([one * other for each in rewards.values() for one, other in itertools.combinations(each, 2)])
    weight = (once - twice) / (twice - once**2)
    return lambda size, drop: np.outer(
        [1, 1 - drop / once], trial.random.beta(once * weight, (1 - once) * weight, size)
    )


async def noisy(trial):
    yield "run", "true drop", "repeats", "most executions", "cleared by the engine", "by the verdict's code", "target"
    draw = noisy_rates(trial)
    for way, drop, number, more, spec in (
        ("compare", 0, 20, 2000, {"measurement": {"repeats": 1}}),
        ("compare", 0, 40, 2000, {}),
        ("compare, a server", 0, 10, 1000, {}),
        ("compare", MARGIN, 10, 2000, {}),
    ):
        handles = [await trial.run(draw(150, drop), way, **spec) for _ in trial.times(number)]
        # Each run chose its own repeats, so the further scores are shared out among them.
        further = itertools.islice(itertools.cycle(handles), len(trial.times(more)))
        verdicts = [[*map(verdict, handles)], [trial.judged(each, draw(150, drop)) for each in further]]
        cleared = [(each.count("no-worse") + each.count("better"), len(each)) for each in verdicts]
        holds = within(*cleared[1]) if drop else verdicts[1].count("no-worse") >= LEAST_CLEARED * len(verdicts[1])
        repeats = Counter(each.status.comparison.repeats for each in handles)
        yield (
            way,
            f"{drop:.0%}",
            ", ".join(f"{chosen} in {count}" for chosen, count in repeats.most_common()),
            max(each.status.spend.executions for each in handles),
            *(f"{rate(*each)}, {said.count('better')} better" for each, said in zip(cleared, verdicts, strict=True)),
            "none" if spec else target(holds),
        )


async def widths(trial):
    yield (
        "the arms disagree on",
        "tasks",
        "wider than the exact interval",
        "than that of assessment 2",
        "before",
        "target",
    )
    for share, size in itertools.product((None, 0.04, 0.1, 0.5), SIZES):
        sums = Counter()
        for _ in trial.times(150):
            if share:
                differences = trial.random.choice([1.0, -1.0, 0.0], size, p=[share / 2, share / 2, 1 - share])
            else:
                pair = trial.all_pairs[trial.random.integers(len(trial.all_pairs))]
                differences = trial.random.permutation(pair[0] - pair[1])[:size]
            for method, version in itertools.product(("betting", "mcnemar-exact"), (2, 3)):
                sums[method, version] += np.ptp(interval(method, differences.tolist(), 1 - 2 * TAIL, version))
        wider = [sums["betting", ours] / sums["mcnemar-exact", exact] - 1 for ours, exact in ((3, 3), (3, 2), (2, 2))]
        name = f"{share:.0%}" if share else "real pairs"
        yield name, size, *(f"{each:.1%}" for each in wider), target(max(wider[:2]) <= MOST_WIDER)


def missed_drop(size, margin, version):
    """The exact chance that a drop of the margin is ruled out, at whichever rate of disagreement makes it greatest."""

    def least_wins(differing):
        def cleared(wins):
            differences = [1] * wins + [-1] * (differing - wins) + [0] * (size - differing)
            return interval("mcnemar-exact", differences, 1 - 2 * TAIL, version)[0] > -margin

        return bisect.bisect_left(range(differing + 1), True, key=cleared)

    differing, least = np.arange(size + 1), np.array([least_wins(each) for each in range(size + 1)])
    return max(
        stats.binom.pmf(differing, size, share) @ stats.binom.sf(least - 1, differing, (1 - margin / share) / 2)
        for share in np.linspace(margin, 1, 60)
    )


async def margins(trial):
    yield "tasks", "greatest chance of missing a drop of the margin", "in assessment 2", "target"
    for size in (20, *SIZES, 1000):
        now, before = (max(missed_drop(size, margin, version) for margin in (0.02, 0.05, 0.1)) for version in (3, 2))
        yield size, f"{now:.2%}", f"{before:.2%}", target(now <= TAIL)


async def again(trial):
    yield "comparisons on the same 100 tasks and store", "verdicts", "highest look", "target"
    tasks, pairs = trial.random.choice(500, 100, replace=False), trial.all_pairs
    drawn = [pairs[trial.random.integers(len(pairs))][:: trial.random.choice([-1, 1]), tasks] for _ in range(50)]
    handles = [await trial.run(rates, "compare", "one") for rates in drawn]
    verdicts = Counter(map(verdict, handles))
    looks = max(each.run.state.looks for each in handles)
    yield (
        len(handles),
        ", ".join(f"{count} {name}" for name, count in verdicts.most_common()),
        looks,
        target(None not in verdicts),
    )


TABLES = {each.__name__: each for each in (right, errors, noisy, widths, margins, again)}


async def main(options):
    for name in options.tables or TABLES:
        began = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            async with contextlib.aclosing(runs.Bench(Path(folder))) as bench:
                await bench.restart()
                rows = TABLES[name](Trial(bench, options.data, options.scale))
                header = await anext(rows)
                print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
                async for row in rows:
                    print(f"| {' | '.join(map(str, row))} |", flush=True)
        print(f"\n{name}: {time.process_time() - began:.0f} s of CPU\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all unless given")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    given = parser.parse_args()
    if unknown := {*given.tables} - {*TABLES}:
        parser.error(f"There is no table {min(unknown)}. Choose from {', '.join(TABLES)}.")
    if not all((given.data / each).is_dir() for each in ("swebench", "taubench")):
        parser.error(f"{given.data} lacks swebench or taubench. docs/measurements/comparisons.md says where they are.")
    asyncio.run(main(given))
