"""How often whole runs propose a useless change: `python -m benchmarks.real_verdicts [TIMES]`.

Each run goes through `hone.library` with real drivers, generators and agent processes, so these rows also cover what
reaches the statistics: sealing, splits, dispatch and the store's count of looks. The agents draw their own chance.
TIMES multiplies the number of tries, for narrower intervals.
"""

import random
import string
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

from scipy.stats import binomtest

from benchmarks.workload import PROGRAMS
from hone.library import Hone

LOOKS = 10
_TEAMS = ("billing", "sales", "support", "legal")
_COIN = 'od -An -N1 -tu1 /dev/urandom | awk \'{ print $1 % 2 ? "billing" : "support" }\''
_REWORDED = [{"type": "authored", "authored": {"set": {"prompt.md": "Route it, please."}}}]


def _server(name):
    return {"command": [sys.executable, "-I", "-S", str(PROGRAMS / "unlucky.py"), name], "http": {}}


def _tickets(count):
    return {"inline": [{"input": f"ticket {n}", "expected": "billing"} for n in range(count)], "split": "holdout"}


def _proposes(profile, source, runs=1, **spec):
    """Whether any of so many runs, on one store, ends in a Proposal."""
    metadata = {"name": "profile", "labels": {"hone.dev/target": "true"}}
    spec |= {"target": {"configMapRef": {"name": "profile"}}, "tasks": {"sources": [source]}}
    with tempfile.TemporaryDirectory() as folder:
        hone = Hone(folder)
        hone.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": profile})
        for number in range(runs):
            run = {"apiVersion": "hone.dev/v1alpha1", "kind": "ImprovementRun", "metadata": {"name": f"run-{number}"}}
            status = hone.apply(run | {"spec": spec | {"budget": {"executions": 100_000}}})[-1]["status"]
            if status["outcome"] == "proposed":
                return True
            # A run that measured nothing would pass for a right verdict.
            assert status["outcome"] in ("no-improvement", "inconclusive") and status["spend"]["executions"], status
    return False


def start_up(seed):
    return _proposes({"prompt.md": "Route it."}, _tickets(90), agent=_server("starts_unevenly"), generators=_REWORDED)


def near_copies(seed):
    """Sixty tickets with random labels, each also with a mark, a greeting and a signature, and a typo."""
    draw, rows = random.Random(seed), []
    for _ in range(60):
        text = " ".join("".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(8))
        copies = (text, f"{text.capitalize()}?", f"Hi team, {text}. Thanks, Sam", text[:10] + text[11:])
        team = draw.choice(_TEAMS)
        rows += [{"input": each, "expected": team} for each in copies]
    return _proposes({"examples.jsonl": ""}, {"inline": rows}, agent=_server("recalls_examples"))


def looks(seed):
    agent = {"command": ["sh", "-c", _COIN]}
    return _proposes({"prompt.md": "Route it."}, _tickets(60), LOOKS, agent=agent, generators=_REWORDED)


def main(times):
    rows = [
        ("a server whose processes differ from their start", start_up, 120 * times, 0.025),
        ("examples, on tickets that each have three near copies", near_copies, 40 * times, 0.025),
        (f"a noisy command, run again up to {LOOKS} times", looks, 20 * times, 0.05),
    ]
    print("| the useless change | tries | Hone proposes (95% interval) | at most |", "|---" * 4 + "|", sep="\n")
    with ProcessPoolExecutor() as pool:
        for name, once, tries, promised in rows:
            proposed = sum(pool.map(once, range(tries)))
            low, high = binomtest(proposed, tries).proportion_ci()
            verdict = "missed" if low > promised else "shown" if high <= promised else "not contradicted"
            print(
                f"| {name} | {tries} | {proposed} ({low:.1%} to {high:.1%}) | {promised:.1%}: {verdict} |", flush=True
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
