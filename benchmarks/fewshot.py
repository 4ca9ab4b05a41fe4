"""Held-back accuracy on banking77 of the examples that Hone chooses, beside DSPy's, under one cap on executions.

python -m benchmarks.fewshot [--data FOLDER] [--examples 512] [--seeds 10] [--first-seed 0]

banking77 is by PolyAI (Casanueva et al., 2020), under CC BY 4.0. docs/measurements/accuracy.md gives the method.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from scipy import stats

from benchmarks import peers, routing
from benchmarks.routing import Row
from examples.banking77.prepare import baseline
from hone.library import Hone
from hone.tasks.task import normalized

ROOT = Path(__file__).parents[1]
CAP, VALIDATION, PROOF = 5000, 300, 300
MARGIN = 1.0
HONE = "Hone"


class Problem(NamedTuple):
    seed: int
    prompt: str
    limit: int
    cap: int
    train: list[Row]
    validation: list[Row]
    proof: list[Row]
    """Hone's own holdout. The tasks that everyone is scored on are not in the problem at all."""


class Chosen(NamedTuple):
    examples: str
    executions: int


class Scored(NamedTuple):
    points: float
    executions: int


def read(file: Path) -> list[Row]:
    with file.open(encoding="utf-8-sig", newline="") as rows:
        return [(row["text"], row["category"]) for row in csv.DictReader(rows)]


def problem(rows: Sequence[Row], held_back: Sequence[Row], seed: int, limit: int) -> Problem:
    hidden = {normalized(text) for text, _ in held_back}
    usable = [row for key, row in {normalized(row[0]): row for row in rows}.items() if key not in hidden]
    random.Random(seed).shuffle(usable)
    validation, proof, train = usable[:VALIDATION], usable[VALIDATION:][:PROOF], usable[VALIDATION + PROOF :]
    return Problem(seed, baseline({intent for _, intent in rows}), limit, CAP, train, validation, proof)


def by_hone(given: Problem, folder: Path) -> Chosen:
    """What is in the target once the Proposal is approved. With no Proposal, that is the baseline."""
    folder.mkdir()
    sources = []
    for split, rows in (("train", given.train), ("validation", given.validation), ("holdout", given.proof)):
        (file := folder / f"{split}.jsonl").write_text(routing.lines(rows))
        sources.append({"file": str(file), "split": split})
    target = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "profile", "labels": {"hone.dev/target": "true"}},
        "data": {"prompt.md": given.prompt, "examples.jsonl": ""},
    }
    # At a limit of 512, these are the default sizes.
    sizes = [max(1, given.limit // part) for part in (16, 4, 1)]
    spec = {
        "target": {"configMapRef": {"name": "profile"}},
        "agent": {"image": "unused", "command": ["unused"], "deterministic": True},
        "tasks": {"sources": sources},
        "generators": [{"type": "examples", "examples": {"sizes": sizes}}],
        "measurement": {"seed": given.seed},
        "budget": {"executions": given.cap},
    }
    run = {"apiVersion": "hone.dev/v1alpha1", "kind": "ImprovementRun", "metadata": {"name": "run"}, "spec": spec}
    hone = Hone(
        folder / "state", agent=lambda text, keys: routing.route(text, keys["prompt.md"], keys["examples.jsonl"])
    )
    status = hone.apply(target, run)[-1]["status"]
    if status["outcome"] == "proposed":
        hone.review(status["proposal"], "approve")
    else:
        print(f"Seed {given.seed}: Hone's run ended {status['outcome']}.", file=sys.stderr)
    return Chosen(hone.get("ConfigMap", "profile")["data"]["examples.jsonl"], status["spend"]["executions"])


def by_dspy(problems: Sequence[Problem], scratch: Path) -> list[dict[str, Chosen]]:
    asked, answered = scratch / "problems.json", scratch / "results.json"
    asked.write_text(json.dumps([each._asdict() for each in problems]))
    command = [peers.python(), "-m", "benchmarks.fewshot_dspy", asked, answered]
    quiet = peers.environment(scratch) | {"TQDM_DISABLE": "1"}
    done = subprocess.run(command, cwd=ROOT, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"DSPy's optimizers failed:\n{done.stderr[-2000:]}")
    return [{name: Chosen(*chosen) for name, chosen in each.items()} for each in json.loads(answered.read_text())]


def score(name: str, chosen: Chosen, given: Problem, held_back: Sequence[Row]) -> Scored:
    examples = [(row["input"], row["expected"]) for row in map(json.loads, filter(None, chosen.examples.split("\n")))]
    if len(examples) > given.limit or chosen.executions > given.cap or set(examples) - {*given.train, *given.proof}:
        raise SystemExit(f"{name} passed a limit, or took an example that is no training row, at seed {given.seed}.")
    right = sum(routing.route(text, given.prompt, chosen.examples) == intent for text, intent in held_back)
    return Scored(100 * right / len(held_back), chosen.executions)


def report(results: Mapping[str, Sequence[Scored]]) -> str:
    points = {name: [each.points for each in scored] for name, scored in results.items()}
    lines = ["| chosen by | mean accuracy | standard deviation | range | mean executions |", "|---|---|---|---|---|"]
    for name, each in points.items():
        used = fmean(scored.executions for scored in results[name])
        lines.append(
            f"| {name} | {fmean(each):.1f}% | {stdev(each):.1f} | {min(each):.1f} to {max(each):.1f} | {used:,.0f} |"
        )
    best = max((name for name in points if name != HONE), key=lambda name: fmean(points[name]))
    gaps = [own - other for own, other in zip(points[HONE], points[best], strict=True)]
    gap, doubt = fmean(gaps), stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    return "\n".join(lines) + (
        f"\n\nHone less the best peer ({best}), paired by seed: {gap:+.1f} points (95% interval {gap - doubt:+.1f} to "
        f"{gap + doubt:+.1f}), ahead on {sum(each > 0 for each in gaps)} of {len(gaps)} seeds.\n"
        f"The target, above the best peer or within {MARGIN:g} point: {'holds' if gap >= -MARGIN else 'MISSED'}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/banking77")
    parser.add_argument("--examples", type=int, default=512, help="the most that anyone may choose")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    if options.seeds < 2 or not 16 <= options.examples <= 2000:
        parser.error("Give at least 2 --seeds, and from 16 to 2,000 --examples.")
    files = [options.data / "train.csv", options.data / "test.csv"]
    if not all(file.is_file() for file in files):
        print(f"Skipped: {options.data} lacks banking77's train.csv and test.csv. Name their folder with --data.")
        return
    rows, held_back = map(read, files)
    problems = [problem(rows, held_back, options.first_seed + n, options.examples) for n in range(options.seeds)]
    results: dict[str, list[Scored]] = {HONE: []}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as beside:
        theirs = beside.submit(by_dspy, problems, Path(scratch))
        for given in problems:
            results[HONE].append(score(HONE, by_hone(given, Path(scratch, str(given.seed))), given, held_back))
            print(f"Seed {given.seed}: Hone has {results[HONE][-1].points:.1f}%.", file=sys.stderr)
        for given, each in zip(problems, theirs.result(), strict=True):
            for name, chosen in each.items():
                results.setdefault(name, []).append(score(name, chosen, given, held_back))
    before = score("No examples", Chosen("", 0), problems[0], held_back).points
    print(
        f"banking77 (PolyAI, CC BY 4.0): {len(held_back):,} held-back tasks, {before:.1f}% with no examples. "
        f"At most {options.examples} examples and {CAP:,} executions, over {options.seeds} seeds.\n\n{report(results)}"
    )


if __name__ == "__main__":
    main()
