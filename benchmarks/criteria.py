"""How often five criteria block a good candidate, and a harmful one: `python -m benchmarks.criteria [RUNS]`.

Only the scores are made up. Nothing is timed, so the figures are the same on any machine.
"""

import sys

from scipy.stats import binomtest

from tests.measure.criteria_simulation import CHANGED, UNCHANGED, blocked

MOST_BLOCKED = 0.10


def main(number):
    for title, scenarios in (("Five unchanged criteria", UNCHANGED), ("One of five falls", CHANGED)):
        print(f"\n{title}\n\n| scenario | blocked | 95% interval | target |\n|---|---|---|---|")
        for scenario in scenarios:
            count = blocked(scenario, number)
            low, high = binomtest(count, number).proportion_ci()
            target = "none" if scenario.drop else "holds" if count <= MOST_BLOCKED * number else "missed"
            print(f"| {scenario.name} | {count / number:.1%} | {low:.1%} to {high:.1%} | {target} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
