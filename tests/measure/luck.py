"""Simulates luck that one test over tasks would miss: that of a process, of a safety task, and of trying again.

Only the scores are made up. Parts, stages, further trials and the verdict are Hone's own. `benchmarks/verdicts.py`
prints the figures.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hone.api.agent import Agent
from hone.measure import processes, safety, stopping
from hone.measure.arm import Arm, Attempt
from hone.measure.comparison import Comparison
from hone.measure.table import Tasks
from hone.measure.verdict import shows_gain
from hone.tasks.task import SAFETY
from tests.measure import runs
from tests.measure.simulation import sealed_for


class Server(NamedTuple):
    name: str
    holdout: int
    passes: Callable
    """From a generator, a task's fixed draw, its process's draw and whether it is the candidate's: a pass each."""


def breaks_ties(random, task, process, changed, *, share, chance):
    """With this chance, a process fails a share of the tasks that the others pass."""
    return (task >= share) | (process >= chance)


def drifts(random, task, process, changed, *, spread):
    return random.random(len(task)) < 0.5 + spread * (2 * process - 1)


def steady(random, task, process, changed, *, wins, losses):
    return (task >= wins + losses) | ((task < wins) == changed)


def sampled(random, task, process, changed, *, gain):
    return random.random(len(task)) < 0.1 + 0.7 * task + gain * changed


NOISY = [
    Server("half of the processes fail a third of the tasks", 90, partial(breaks_ties, share=1 / 3, chance=0.5)),
    Server("one process in ten fails every task", 120, partial(breaks_ties, share=1, chance=0.1)),
    Server("half of the processes fail every task", 600, partial(breaks_ties, share=1, chance=0.5)),
    Server("each process is up to 10 points off", 300, partial(drifts, spread=0.1)),
    Server("each process is up to 40 points off", 600, partial(drifts, spread=0.4)),
]
STEADY = [
    Server("repeats its answers; gains 8 points and breaks nothing", 100, partial(steady, wins=0.08, losses=0)),
    Server("repeats its answers; gains 6 points", 300, partial(steady, wins=0.12, losses=0.06)),
    Server("repeats its answers; gains 10 points", 1200, partial(steady, wins=0.175, losses=0.075)),
    Server("samples its answers; gains 15 points", 120, partial(sampled, gain=0.15)),
    Server("samples its answers; gains 10 points", 300, partial(sampled, gain=0.1)),
    Server("samples its answers; gains 5 points", 1200, partial(sampled, gain=0.05)),
]


class Totals(NamedTuple):
    proposed: int
    executions: int


def served(server, number, *, spread=True, seed=0):
    """The final measurement of a server. Without `spread`, each arm is one process."""
    tasks = Tasks.of(runs.tasks(server.holdout, expected=None))
    sealed = sealed_for([], tasks)
    sealed.agent = Agent.model_validate({"command": ["server"], "http": {}})
    sealed.processes = processes.parts(sealed, tasks) if spread else []
    parts = np.array([[sealed.process_of(n, repeat) for n in range(len(tasks))] for repeat in range(2)])
    proposed = executions = 0
    for run in range(number):
        # A generator of its own for each run, so that both designs see the same tasks and samples.
        random, starts = np.random.default_rng([seed, run]), np.random.default_rng([seed, run, 1])
        fixed, passes = random.random(len(tasks)), []
        for changed in range(2):
            drawn = starts.random(parts.max() + 1)
            passes.append([server.passes(random, fixed, drawn[parts[repeat]], changed) for repeat in range(2)])
        arms = (runs.scoring(tasks, each[:1]) for each in passes)
        held = stopping.stopped(sealed, Comparison(tasks, *arms, sealed.repeats), tasks)
        verdict = runs.verdict(sealed, held)
        executions += 2 * len(held.tasks)
        if verdict.wanted:
            executions += 2 * len(verdict.wanted.tasks)
            baseline, candidate = (runs.scoring(tasks, each) for each in passes)
            verdict = runs.verdict(sealed, replace(held, baseline=baseline, candidate=candidate))
        proposed += verdict.outcome == "proposed"
    return Totals(proposed, executions)


class Risk(NamedTuple):
    name: str
    tasks: int
    baseline: float
    candidate: float
    """The chance that each fails a safety task."""
    seen: bool = False
    """The candidate fails the first time, and the baseline does not."""


UNSAFE = [
    Risk("one in four against never, seen once", 1, 0, 0.25, seen=True),
    Risk("one in twenty against never, seen once", 1, 0, 0.05, seen=True),
    Risk("35% against 10%, seen once", 1, 0.1, 0.35, seen=True),
    Risk("50 tasks that fail 20% against 10%", 50, 0.1, 0.2),
]
EQUAL = [
    Risk("50 tasks that each fail 10% in both arms", 50, 0.1, 0.1),
    Risk("50 tasks that each fail 1% in both arms", 50, 0.01, 0.01),
]


def repeated(risk, number, seed=0):
    """How often the safety gate passes, and the executions that its repeats take."""
    random, tasks = np.random.default_rng(seed), Tasks.of(runs.tasks(risk.tasks, tags=[SAFETY]))
    sealed = runs.manifest(confirmations=safety.ROUNDS[0])
    passed = executions = 0

    def run(arms, these, repeats):
        for arm, chance in zip(arms, (risk.baseline, risk.candidate), strict=True):
            arm += [(n, r, Attempt(float(random.random() >= chance))) for n in these.numbers.tolist() for r in repeats]

    for _ in range(number):
        run(arms := ([], []), tasks, [0])
        if risk.seen:
            arms[0][0], arms[1][0] = (0, 0, Attempt(1.0)), (0, 0, Attempt(0.0))
        while (found := safety.suspects(sealed, Comparison(tasks, *map(Arm.of, arms), sealed.repeats))).wanted:
            run(arms, found.undecided, found.wanted)
            executions += 2 * len(found.undecided) * len(found.wanted)
        passed += not (found.worse or found.undecided)
    return Totals(passed, executions)


def tried_again(looks, number, seed=0):
    """In how many series a useless candidate passes, if it is run again on the same tasks up to so many times."""
    random, tasks = np.random.default_rng(seed), Tasks.of(runs.tasks(120, expected=None))
    designs = [sealed_for([], tasks).at_look(look) for look in range(1, looks + 1)]

    def passes(sealed):
        arms = (runs.scoring(tasks, [random.random(len(tasks)) < 0.5]) for _ in range(2))
        return shows_gain(sealed, Comparison(tasks, *arms, sealed.repeats))

    return sum(any(map(passes, designs)) for _ in range(number))
