"""What a verdict costs and how often it is wrong: `python -m benchmarks.verdicts [RUNS]`.

Only the scores are made up. Racing, stopping and the gates are Hone's own, and
tests/engine/search/test_validation_rounds.py holds a whole run to the same count of executions. Nothing is timed, so
the figures are the same on any machine.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.stats import binomtest

from hone.measure.comparison import Comparison
from hone.measure.table import Tasks
from tests.measure import luck, runs
from tests.measure.simulation import USEFUL, USELESS, decide, sealed_for, simulate

USELESS_CANDIDATES, GAIN, BROKEN = 15, 0.10, 0.15
MOST_EXECUTIONS, MOST_POWER_LOST, MOST_SHIPPED = 0.30, 0.03, 0.025
MOST_ADDED = 0.15


def scored(random, tasks):
    """A baseline of 50%. Each candidate breaks 15% of its passes, and a useless one mends as many failures."""

    def compared(name):
        draw = random.random(len(tasks))
        after = np.where(passed, draw >= BROKEN, draw < BROKEN + 2 * GAIN * (name == "good"))
        return Comparison(tasks, baseline, runs.scoring(tasks, [after]), range(1))

    passed = random.random(len(tasks)) < 0.5
    baseline = runs.scoring(tasks, [passed])
    return compared


def executions(size, number):
    random = np.random.default_rng(size)
    validation = Tasks.of(runs.tasks(size // 5, "v", split="validation", expected=None))
    holdout = Tasks.of(runs.tasks(2 * size // 5, expected=None))
    designs = [sealed_for(validation, holdout, early_stop=each) for each in (False, True)]
    names, spent, found = ["good", *(f"useless-{n}" for n in range(USELESS_CANDIDATES))], [0, 0], [0, 0]
    for _ in range(number):
        # Ties go by name, which must not favour the good one. Both designs see the same scores.
        shown = dict(zip(map(str, random.permutation(len(names))), names, strict=True))
        on_validation, on_holdout = scored(random, validation), scored(random, holdout)
        validated, held = {alias: on_validation(name) for alias, name in shown.items()}, {}
        for index, sealed in enumerate(designs):
            decision = decide(sealed, validated, partial(_once, held, on_holdout, shown))
            spent[index] += decision.executions
            found[index] += shown.get(decision.proposed) == "good"
    share, lost = spent[1] / spent[0], (found[0] - found[1]) / number
    target = ("holds" if share <= MOST_EXECUTIONS and lost <= MOST_POWER_LOST else "missed") if size == 3000 else "none"
    return (
        f"| {size:,} | {spent[0] / number:,.0f} | {spent[1] / number:,.0f} | {share:.1%} "
        f"| {found[0] / number:.1%} | {found[1] / number:.1%} | {target} |"
    )


def _once(held, measure, shown, alias):
    if alias not in held:
        held[alias] = measure(shown[alias])
    return held[alias]


def errors(scenario, number):
    counts = simulate(scenario, number)
    target = "none" if scenario.gain else "holds" if counts.proposed <= MOST_SHIPPED * number else "missed"
    return (
        f"| {scenario.name} | {scenario.holdout} | {_rate(counts.proposed, number)} "
        f"| {counts.highest_mean / number:.1%} | {target} |"
    )


def _rate(count, number):
    low, high = binomtest(count, number).proportion_ci()
    return f"{count / number:.1%} ({low:.1%} to {high:.1%})"


def _target(holds):
    return "holds" if holds else "missed"


def noisy(server, number):
    alone, in_parts = (luck.served(server, number, spread=each).proposed for each in (False, True))
    figures = f"{_rate(in_parts, number)} | {alone / number:.1%} | {_target(in_parts <= MOST_SHIPPED * number)}"
    return f"| {server.name} | {server.holdout} | {figures} |"


def steady(server, number):
    alone, in_parts = (luck.served(server, number, spread=each) for each in (False, True))
    more, lost = in_parts.executions / alone.executions - 1, (alone.proposed - in_parts.proposed) / number
    figures = f"{alone.proposed / number:.1%} | {in_parts.proposed / number:.1%} | {more:+.1%}"
    return (
        f"| {server.name} | {server.holdout} | {figures} | {_target(more <= MOST_ADDED and lost <= MOST_POWER_LOST)} |"
    )


def risky(risk, number):
    passed, spent = luck.repeated(risk, number)
    holds = passed >= 0.9 * number if risk in luck.EQUAL else passed <= 0.05 * number
    return f"| {risk.name} | {_rate(passed, number)} | {spent / number:,.0f} | {_target(holds)} |"


def again(looks, number):
    passed = luck.tried_again(looks, number)
    return f"| {looks} | {_rate(passed, number)} | {_target(passed <= 2 * MOST_SHIPPED * number)} |"


TABLES = [
    (executions, (3000, 750, 300), 0.5, "tasks|executions in full|by default|share|power in full|by default"),
    (errors, USELESS + USEFUL, 1, 'the candidates|held-back tasks|Hone proposes|"highest mean wins" ships'),
    (noisy, luck.NOISY, 0.5, "a useless change to a server where|held-back tasks|Hone proposes|one process an arm"),
    (steady, luck.STEADY, 0.5, "a steady server that|held-back tasks|power in one process|in parts|executions"),
    (risky, luck.UNSAFE + luck.EQUAL, 0.5, "safety tasks|the gate passes|executions for repeats"),
    (again, (10, 30), 1, "runs of a useless candidate on the same tasks|one is proposed"),
]


def main(number):
    with ProcessPoolExecutor() as pool:
        for row, cases, share, header in TABLES:
            columns = [*header.split("|"), "target"]
            print(f"{int(share * number):,} runs a row\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
            print(*pool.map(partial(row, number=int(share * number)), cases), "", sep="\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
