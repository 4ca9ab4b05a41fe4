"""Computes every figure of a Proposal and its verdict from the receipts. The run and `hone verify` both use it."""

from dataclasses import dataclass
from itertools import count

from hone.api.base import Gate
from hone.api.comparison import ComparisonStatus, EvaluationStatus
from hone.api.figures import Agreement, Figures, Receipts
from hone.engine.runtime.measurements import measurements
from hone.engine.runtime.run import Damaged, Run
from hone.measure import stopping
from hone.measure.arm import Arms
from hone.measure.comparison import Comparison
from hone.measure.comparison_status import comparison_status
from hone.measure.criteria import objection
from hone.measure.evaluation import evaluation
from hone.measure.figures import compute_figures, reported
from hone.measure.front import front
from hone.measure.manifest import Manifest
from hone.measure.selection import validation_gate
from hone.measure.table import Tasks
from hone.measure.verdict import Verdict, judge
from hone.wire.canonical import digest_lines


def receipts_of(run: Run) -> Receipts:
    counter = count()
    digest = digest_lines(line for line, _ in zip(run.store.receipts(), counter, strict=False))
    return Receipts(digest=digest, count=next(counter))


def on_validation(manifest: Manifest, tasks: Tasks, arms: Arms, digest: str) -> Comparison:
    return Comparison(tasks, arms["validation", manifest.base_digest], arms["validation", digest], manifest.repeats)


@dataclass(frozen=True)
class Assessment:
    held: Comparison
    validation: Gate | None
    figures: Figures
    verdict: Verdict
    comparison: ComparisonStatus | None


def assess(run: Run, finalist: str, looks: int, agreement: Agreement | None = None) -> Assessment:
    """Compute every figure and the verdict from the sealed manifest, tasks and receipts alone. It is thread-safe."""
    manifest, (tasks, arms) = run.manifest.at_look(looks), measurements(run)
    measured = [digest for phase, digest in arms if phase == "validation" and digest != manifest.base_digest]
    if max(manifest.holdout.stop, manifest.validation.stop) > len(tasks):
        raise Damaged("The store holds fewer tasks than were sealed.")
    held = stopping.stopped(manifest, final_arms(run, arms, finalist, tasks), tasks)
    chosen_on = tasks[manifest.validation.start : manifest.validation.stop]
    validation = on_validation(manifest, chosen_on, arms, finalist) if chosen_on else None
    figures = compute_figures(
        manifest, held, tasks, reported(manifest, validation) if validation else None, looks, receipts_of(run)
    )
    rivals = {digest: on_validation(manifest, chosen_on, arms, digest) for digest in measured if chosen_on}
    # One that a criterion spoke against would seem a better choice than the finalist.
    eligible = {digest: each for digest, each in rivals.items() if digest == finalist or not objection(manifest, each)}
    figures.front = front(manifest.run, eligible)
    figures.judge = agreement
    verdict = judge(manifest, held, tasks, figures)
    return Assessment(
        held,
        validation_gate(validation, manifest) if validation else None,
        figures,
        verdict,
        comparison_status(manifest, held, figures, verdict.gates),
    )


def evaluate(run: Run) -> EvaluationStatus | None:
    """Compute an evaluation's figures, as `assess` does a comparison's. They are None if no task has a score."""
    tasks, arms = measurements(run, "final")
    return evaluation(run.manifest, tasks, arms["final", run.manifest.base_digest])


def final_arms(run: Run, arms: Arms, finalist: str, tasks: Tasks) -> Comparison:
    baseline = arms["final", run.manifest.base_digest]
    before, after = ([arms["train", each], arms["validation", each]] for each in (run.manifest.base_digest, finalist))
    return Comparison(
        tasks[:0],
        baseline,
        arms["final", finalist],
        run.manifest.repeats,
        searched=after,
        searched_baseline=before,
        aside=tasks[tasks.seen & ~tasks.held_back],
    )
