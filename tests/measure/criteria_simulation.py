"""How often criteria block a good candidate, on validation or at the gate. `benchmarks/criteria.py` prints the figures.

Only the scores are made up. The candidate always wins on the scorer that decides, so any block is a criterion's.
"""

from typing import NamedTuple

import numpy as np

from hone.api.criteria import Criterion
from hone.measure import criteria
from hone.measure.arm import Arm, Attempt
from hone.measure.comparison import Comparison
from hone.measure.manifest import SealedCriterion
from hone.measure.table import Tasks
from tests.measure import runs


def criterion(name="c", *, pass_fail=True, selective=False, **rule):
    return SealedCriterion(spec=Criterion(name=name, **rule), pass_fail=pass_fail, version=1, selective=selective)


def sealed_with(listed, tasks, *, repeats=1, confirmations=3):
    sealed = runs.manifest("mcnemar-exact" if repeats == 1 else "betting", repeats, confirmations)
    sealed.criteria, sealed.splits.holdout = listed, tasks
    return sealed


class Scenario(NamedTuple):
    name: str
    tasks: int = 200
    """Held-back tasks. There are half as many validation tasks."""
    passing: tuple[float, float] = (0.5, 1.0)
    """Each task's chance to pass a criterion lies evenly between these."""
    pass_fail: bool = True
    repeats: int = 1
    missing: float = 0.0
    strict: bool = False
    drop: float = 0.0
    """The share of the tasks on which the candidate always fails the first criterion."""


UNCHANGED = [
    Scenario("pass or fail, 40 tasks", 40),
    Scenario("pass or fail, 200 tasks"),
    Scenario("pass or fail, 1,000 tasks", 1000),
    Scenario("a coin's toss on each task", passing=(0.5, 0.5)),
    Scenario("scores from 0 to 1", pass_fail=False),
    Scenario("3 repeats", 100, repeats=3),
    Scenario("5% of scores missing", missing=0.05),
    Scenario("strict, each failing 1% of attempts", 100, (0.99, 0.99), strict=True),
]
CHANGED = [
    Scenario("13 of 43 tasks fail anew", 43, (1, 1), drop=13 / 43),
    Scenario("5% of 200 tasks fail anew", passing=(1, 1), drop=0.05),
    Scenario("a noisy criterion drops 15 points, 200 tasks", drop=0.2),
    Scenario("strict: 1 of 100 tasks fails anew", 100, (1, 1), strict=True, drop=0.01),
]


class _Arms:
    """Draws the scores of both arms on some tasks, as they are asked for."""

    def __init__(self, scenario, random, tasks, names):
        self.scenario, self.random, self.names, self.tasks = scenario, random, names, Tasks.of(tasks)
        self.chances = random.uniform(*scenario.passing, (len(tasks), len(names)))
        self.broken = set(random.permutation(len(tasks))[: round(scenario.drop * len(tasks))].tolist())
        self.attempts = [], []
        self.run(self.tasks, range(scenario.repeats))

    def run(self, tasks, repeats):
        trials = [(task, repeat) for task in tasks.numbers.tolist() for repeat in repeats]
        chances, random = self.chances[[task for task, _ in trials]], self.random
        for changed, attempts in enumerate(self.attempts):
            pass_fail = self.scenario.pass_fail
            scores = (
                random.random(chances.shape) < chances if pass_fail else random.beta(4 * chances, 4.01 - 4 * chances)
            )
            scores = np.where(random.random(chances.shape) < self.scenario.missing, None, scores.astype(float))
            for trial, row in zip(trials, scores.tolist(), strict=True):
                row[0] = 0.0 if changed and trial[0] in self.broken else row[0]
                attempts.append((*trial, Attempt(float(changed), criteria=dict(zip(self.names, row, strict=True)))))
        self.compared = Comparison(self.tasks, *map(Arm.of, self.attempts), range(self.scenario.repeats))


def is_blocked(scenario, random, number=5):
    listed = [criterion(f"c{n}", pass_fail=scenario.pass_fail, strict=scenario.strict) for n in range(number)]
    sealed, names = sealed_with(listed, scenario.tasks, repeats=scenario.repeats), [each.spec.name for each in listed]
    validation = _Arms(scenario, random, runs.tasks(scenario.tasks // 2, "v", split="validation"), names)
    against = criteria.objection(sealed, validation.compared)
    if against and against.blocks:
        return True
    final = _Arms(scenario, random, runs.tasks(scenario.tasks), names)
    while True:
        answer = criteria.gate(criteria.findings(sealed, final.compared, final.tasks))
        if not (answer.wanted and answer.wanted.repeats):
            return answer.result != "passed"
        final.run(*answer.wanted)


def blocked(scenario, number, seed=0):
    random = np.random.default_rng(seed)
    return sum(is_blocked(scenario, random) for _ in range(number))
