"""Simulates a schedule that evaluates one agent again and again, against its first run.

`python -m tests.measure.decline_simulation` prints the figures of docs/measurements/schedules.md.
"""

import statistics
from dataclasses import dataclass

import numpy as np

from hone.measure import decline
from hone.measure.comparison import Comparison
from hone.measure.table import Tasks
from tests.measure import runs


@dataclass(frozen=True)
class Agent:
    tasks: int = 200
    flaky: float = 0.2
    """The share of tasks that it passes half of the time. It fails one in eight of the others, and passes the rest."""
    processes: int = 0
    """How many processes share the tasks, of which one in five fails them all. With 0, each task has its own."""

    def scores(self, drop, draw):
        """Measure it once it has lost so much of its score, on tasks that it always passed."""
        flaky = round(self.flaky * self.tasks)
        chances = np.where(np.arange(self.tasks) < flaky, 0.5, (np.arange(self.tasks) % 8 > 0) * 1.0)
        chances[np.flatnonzero(chances == 1)[: round(drop * self.tasks)]] = 0
        scores = draw.random(self.tasks) < chances
        if self.processes:
            scores &= np.repeat(draw.random(self.processes) > 0.2, self.tasks // self.processes)
        return scores


def first_alarm(agent, drops, seed):
    """Return the number of the first check that says worse, or None. `drops` has the true drop at each check."""
    draw, measured, manifest = np.random.default_rng(seed), Tasks.of(runs.tasks(agent.tasks)), runs.manifest()
    if agent.processes:
        manifest.processes = list(range(0, agent.tasks + 1, agent.tasks // agent.processes))[1:]
    reference = agent.scores(0, draw)
    for check, drop in enumerate(drops, 1):
        scores = agent.scores(drop, draw)
        # No test says worse of a run that has not lost, so that saves time and changes no result.
        if scores.sum() >= reference.sum():
            continue
        whole = Comparison(measured, runs.scoring(measured, [reference]), runs.scoring(measured, [scores]), range(1))
        if decline.compare(manifest, whole, measured, "mcnemar-exact", check).verdict == "worse":
            return check
    return None


YEAR = 365
STEADY = {
    "200 tasks, a fifth of them flaky": (Agent(), YEAR, 400),
    "200 tasks, all flaky": (Agent(flaky=1), YEAR, 400),
    "192 tasks in 48 processes, of which a fifth are broken": (Agent(tasks=192, processes=48), 30, 100),
}
FALLING = {
    "10 points at the first check": [0.1] * 30,
    "10 points at check 100": [0] * 99 + [0.1] * 30,
    "20 points at check 100": [0] * 99 + [0.2] * 30,
    "5 points at check 100": [0] * 99 + [0.05] * 30,
    "0.2 points at every check": [0.002 * check for check in range(1, 131)],
}


def main():
    for name, (agent, checks, schedules) in STEADY.items():
        alarms = sum(bool(first_alarm(agent, [0] * checks, seed)) for seed in range(schedules))
        print(f"unchanged, {name}: {alarms} of {schedules} schedules report it within {checks} checks", flush=True)
    for name, drops in FALLING.items():
        for agent in (Agent(), Agent(tasks=1000), Agent(flaky=0)):
            # A report from before the drop was a false one.
            found = [check for seed in range(40) if (check := first_alarm(agent, drops, seed)) and drops[check - 1]]
            median = f"{statistics.median(found):g}" if found else "none"
            print(f"{name}, {agent}: {len(found)} of 40 within {len(drops)} checks, median {median}", flush=True)


if __name__ == "__main__":
    main()
