"""How often the real racing, stopping and gates propose a candidate. `benchmarks/verdicts.py` prints the figures.

Only the scores are made up. Each run has a baseline and eight candidates; in all but the last three scenarios every
candidate is exactly as good as the baseline, so that every proposal is a false one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hone.measure import racing, stopping
from hone.measure.comparison import Comparison
from hone.measure.selection import ranking
from hone.measure.table import Tasks
from tests.measure import runs

CANDIDATES = 8
VALIDATION, HOLDOUT = 60, 120


def pass_fail(random, difficulty, gain):
    return random.random(len(difficulty)) < 0.1 + 0.7 * difficulty + gain


def continuous(random, difficulty, gain):
    mean = 0.2 + 0.6 * difficulty + gain
    return random.beta(4 * mean, 4 * (1 - mean))


def rare_catastrophe(random, difficulty, gain):
    """A candidate gains 2 points on 39 tasks of 40 and loses 78 on the other, which is no gain at all."""
    return np.where(random.random(len(difficulty)) < 1 / 40, 0.0, 0.8) + gain


class Scenario(NamedTuple):
    name: str
    method: str
    draw: Callable
    gain: float = 0.0
    group: int = 1
    """Tasks in a group. They all score alike, which is the worst case."""
    repeats: int = 1
    """Repeats all score alike too."""
    holdout: int = HOLDOUT


USELESS = [
    Scenario("pass or fail", "mcnemar-exact", pass_fail),
    Scenario("pass or fail, three early stages", "mcnemar-exact", pass_fail, holdout=600),
    Scenario("scores from 0 to 1", "betting", continuous),
    Scenario("groups of 4 alike", "betting", pass_fail, group=4, holdout=320),
    Scenario("5 equal repeats", "betting", pass_fail, repeats=5, holdout=60),
    Scenario("small gain, rare catastrophe", "betting", rare_catastrophe, holdout=30),
]
USEFUL = [
    Scenario("pass or fail, one gains 10 points", "mcnemar-exact", pass_fail, gain=0.1, holdout=300),
    Scenario("pass or fail, one gains 20 points", "mcnemar-exact", pass_fail, gain=0.2, holdout=300),
    Scenario("scores, one gains 10 points", "betting", continuous, gain=0.1, holdout=300),
]


class Counts(NamedTuple):
    proposed: int
    highest_mean: int
    """Runs in which some candidate's mean is above the baseline's on the tasks that choose."""


class Decision(NamedTuple):
    proposed: str | None
    executions: int


def sealed_for(validation, holdout, method="mcnemar-exact", repeats=1, *, early_stop=True):
    sealed = runs.manifest(method, repeats)
    sealed.splits.holdout, sealed.plan.validation_tasks = len(holdout), len(validation)
    if early_stop:
        sealed.plan.rounds = racing.rounds(validation)
        sealed.early_stages = stopping.early_stages(holdout, method, sealed.gates)
    return sealed


def decide(sealed, validated, held_back):
    """A run, given each candidate's scores on every validation task, and a function for one's on every held-back."""
    sizes = sealed.validation_rounds
    so_far, further = {}, dict.fromkeys(validated, sizes[0])
    while further:
        so_far |= {name: validated[name].on(validated[name].tasks[:size]) for name, size in further.items()}
        further = racing.next_round(so_far, sizes, sealed.objective)
    given = [len(each.tasks) for each in so_far.values()]
    whole = {name: each for name, each in so_far.items() if len(each.tasks) == sizes[-1]}
    tasks, proposed = sum(given) + max(given), None
    for finalist in ranking(whole, dict.fromkeys(whole, 1), sealed)[:1]:
        arms = held_back(finalist)
        held = stopping.stopped(sealed, arms, arms.tasks)
        tasks += 2 * len(held.tasks)
        proposed = finalist if runs.verdict(sealed, held).outcome == "proposed" else None
    return Decision(proposed, tasks * len(sealed.repeats))


def simulate(scenario, number, seed=0):
    random = np.random.default_rng(seed)
    validation, holdout = (
        Tasks.of(
            [runs.task(f"{split}{n}", split, unit=f"{split}{n // scenario.group}", expected=None) for n in range(size)]
        )
        for split, size in (("validation", VALIDATION), ("holdout", scenario.holdout))
    )
    sealed = sealed_for(validation, holdout, scenario.method, scenario.repeats)
    gains = {f"c{n}": scenario.gain * (n == 0) for n in range(CANDIDATES)}

    def measure(tasks, names):
        difficulty = random.random(len(tasks) // scenario.group)
        steady = scenario.draw is rare_catastrophe
        baseline = arm(tasks, np.full(len(tasks), 0.78) if steady else scenario.draw(random, difficulty, 0.0))
        return {
            name: Comparison(
                tasks, baseline, arm(tasks, scenario.draw(random, difficulty, gains[name])), sealed.repeats
            )
            for name in names
        }

    def arm(tasks, scores):
        return runs.scoring(tasks, [np.repeat(scores, scenario.group)] * scenario.repeats)

    proposed = highest_mean = 0
    for _ in range(number):
        validated = measure(validation, gains)
        highest_mean += any(each.score.candidate > each.score.baseline for each in validated.values())
        proposed += bool(decide(sealed, validated, lambda name: measure(holdout, [name])[name]).proposed)
    return Counts(proposed, highest_mean)
