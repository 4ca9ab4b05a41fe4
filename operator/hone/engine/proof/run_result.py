"""Gathers what a finished run found, and checks that against its receipts."""

import asyncio
from collections.abc import Iterator
from typing import Any

from hone.api.base import Gate, Model
from hone.api.errors import WrongState
from hone.api.figures import Agreement
from hone.api.result import RunResult, Tried
from hone.api.run import RunStatus
from hone.engine.proof.assessment import assess, evaluate, on_validation, receipts_of
from hone.engine.runtime.measurements import measurements
from hone.engine.runtime.run import Run
from hone.measure.figures import reported
from hone.measure.selection import validation_gate

# Wording may change from one release to the next, and a figure may not.
_WORDING: dict[str, Any] = {"message": True, "gates": {"__all__": {"message"}}}


async def gather(run: Run, status: RunStatus, agreement: Agreement | None) -> RunResult:
    """Gather a run's result. The figures are those of its status, so that what is verified is what people read."""
    state, name = run.state, run.ref.name
    if not (status.outcome and state.outcome):
        raise WrongState(f'Run "{name}" has not finished. To see how it stands:', f"hone show {name}")
    candidates = [
        Tried(
            digest=each.digest,
            generator=each.spec.generator,
            validation=each.status.measurements.validation,
            holdout=each.status.measurements.holdout,
            gates=each.status.gates,
        )
        for each in run.candidates()
    ]
    return RunResult(
        run=name,
        run_uid=run.ref.uid,
        manifest=state.manifest,
        outcome=status.outcome,
        reason=state.reason,
        message=status.summary,
        finalist=state.finalist,
        looks=state.looks,
        repeats=state.repeats,
        executions=state.executions,
        receipts=await asyncio.to_thread(receipts_of, run),
        evaluation=status.evaluation,
        comparison=status.comparison,
        judge=agreement,
        candidates=sorted(candidates, key=lambda each: each.digest),
    )


def unaccounted(result: RunResult, run: Run) -> str | None:
    """Say what is wrong with the receipts. No digest of them was sealed, but each execution was charged."""
    own = 0
    for receipt in run.receipts():
        own += not receipt.reused
        if receipt.phase == "final" and receipt.profile not in (run.manifest.base_digest, result.finalist):
            return "A receipt is of a finalist that the result does not name."
    # A run that was stopped may have had attempts in flight, which left no receipt.
    if own > result.executions or (result.concluded and own < result.executions):
        return f"The run was charged for {result.executions:,} executions, and has {own:,} receipts of its own."
    return None


def differences(result: RunResult, run: Run, agreement: Agreement | None) -> Iterator[str]:
    """Compute a result again, and name each part of it that comes out otherwise. It is thread-safe."""
    manifest = run.manifest
    if result.judge != agreement:
        yield "The judge's agreement"
    yield from _of_the_search(result, run)
    evaluation, comparison, outcomes = None, None, {"no-improvement", "inconclusive"}
    if manifest.evaluates and result.concluded:
        evaluation = evaluate(run)
        outcomes = {"observed" if evaluation else "inconclusive"}
    elif result.finalist and (result.concluded or result.comparison):
        again = assess(run, result.finalist, result.looks)
        comparison = again.comparison
        # Where no task has a score in both arms, a run that only compares has observed nothing.
        outcomes = {again.verdict.outcome, *([] if comparison or manifest.proves else ["inconclusive"])}
        chosen = next((each for each in result.candidates if each.digest == result.finalist), None)
        if chosen and (chosen.holdout != reported(manifest, again.held) or not _met(chosen, again.verdict.gates)):
            yield "The finalist's result"
    for name, right in (("evaluation", evaluation), ("comparison", comparison)):
        if _figures(getattr(result, name)) != _figures(right):
            yield f"status.{name}"
    if result.concluded and result.outcome not in outcomes:
        yield "The outcome"


def _of_the_search(result: RunResult, run: Run) -> Iterator[str]:
    manifest, (tasks, arms) = run.manifest, measurements(run, "validation")
    for each in result.candidates:
        if each.holdout and each.digest != result.finalist:
            yield "The result of a candidate that was not the finalist"
        if each.validation is None:
            continue
        compared = on_validation(manifest, tasks[: each.validation.tasks], arms, each.digest)
        whole = [validation_gate(compared, manifest)] if len(compared.tasks) == len(tasks) else []
        if each.validation not in (compared.score, reported(manifest, compared)) or not _met(each, whole):
            yield "A candidate's result on the validation tasks"


def _met(candidate: Tried, gates: list[Gate]) -> bool:
    recorded = {gate.name: gate.result for gate in candidate.gates}
    return all(recorded.get(gate.name) == gate.result for gate in gates)


def _figures(part: Model | None) -> object:
    return part and part.model_dump(exclude=_WORDING)
