"""Judges the final measurement, and seals the Proposal."""

import asyncio
from itertools import product

from hone.api import names
from hone.api.errors import count, cut
from hone.api.live import SealedEndpoint
from hone.api.proposal import DIFF_LENGTH, Sealed
from hone.api.reasons import Why
from hone.engine.budget import execution_budget
from hone.engine.execution import attempts, baseline_cache, judging
from hone.engine.phases.finalist import plan_arms
from hone.engine.proof.assessment import Assessment, assess, final_arms
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import CandidateRecord
from hone.engine.search.generator_api import stopped_by
from hone.measure import stopping
from hone.measure.copying import copying_warnings
from hone.measure.figures import reported
from hone.measure.verdict import describe_result
from hone.profiles.diff import summarize, unified
from hone.tasks.task import SAFETY
from hone.wire.canonical import canonical

_SENT_BACK = "This is the change that a reviewer sent back: no other candidate passed validation."
_NEW_RUN = "Start a new run with a larger one."
_REUSED = "The agent is declared deterministic, so for the baseline an earlier run supplied {}."


def _stops(run: Run, finalist: str) -> bool:
    manifest, tasks = run.manifest.at_look(run.state.looks), run.tasks()
    arms = run.arms(None if any(SAFETY in task.tags for task in tasks) else "final")
    so_far = final_arms(run, arms, finalist).on(tasks[: manifest.stages[run.state.stage].tasks])
    return stopping.ends(manifest, so_far, tasks)


async def conclude(run: Run) -> None:
    """Plan the holdout's next stage, or give the verdict. Call it when no trial is open."""
    manifest, record = run.manifest, run.candidate(run.state.finalist or "")
    assert record is not None
    if run.state.stage < len(manifest.early_stages) and not await asyncio.to_thread(_stops, run, record.digest):
        with run.transaction() as state:
            state.stage += 1
            done, wanted = (stage.tasks for stage in manifest.stages[state.stage - 1 : state.stage + 1])
            plan_arms(run, product(range(done, wanted), manifest.repeats))
        # Protected tasks may have been the whole of it.
        run.wake()
        return
    result = await asyncio.to_thread(assess, run, record.digest, run.state.looks, judging.agreement(run))
    if (lacking := _lacking(run, result)) and not attempts.broken(run.state):
        gate, needed = result.verdict.gates[-1], len(lacking) * 2
        if gate.name != "safety" or needed <= execution_budget.available(run):
            with run.transaction() as state:
                state.confirming = True
                plan_arms(run, lacking)
            return
        gate.message += f" The next repeats need {needed:,} executions, which the budget lacks. {_NEW_RUN}"
    await baseline_cache.remember(run)
    status, outcome = record.status, result.verdict.outcome
    status.gates += result.verdict.gates
    status.measurements.holdout = reported(manifest, result.held)
    status.measurements.interval = result.figures.holdout.interval if status.measurements.holdout else None
    sealed = await asyncio.to_thread(_sealed, run, record, result) if outcome == "proposed" else None
    with run.transaction(synced=True) as state:
        if broken := attempts.broken(state) or attempts.mute(state):
            record.stop("The run failed.")
            run.end("failed", broken)
        elif sealed:
            status.stage = "proposed"
            state.proposal = run.store.put_blob(canonical(sealed.dump()))
            # The message outlasts the review, so it does not ask for one.
            show = f"hone show {names.child_name(run.ref.name, state.proposal)}"
            run.end("proposed", Why("Proposed", f"{describe_result(result.figures)}. To see its Proposal:", show))
        else:
            last = status.gates[-1]
            record.stop(stopped_by(last))
            run.end(outcome, Why("GateNotPassed", f"The finalist did not pass the {last.name} gate. {last.message}"))
        run.store.looks.suspect([task.key for task in result.verdict.suspects], manifest.target.uid)
        run.put_candidate(record)


def _lacking(run: Run, result: Assessment) -> list[tuple[int, int]]:
    """The trials that a gate wants in order to decide, and that have not been run."""
    if (wanted := result.verdict.wanted) is None:
        return []
    ids, known = {task.id for task in wanted.tasks}, run.trials.known("final", run.state.finalist or "")
    numbers = [number for number, task in enumerate(result.tasks) if task.id in ids]
    return [pair for pair in product(numbers, wanted.repeats) if pair not in known]


def _sealed(run: Run, record: CandidateRecord, result: Assessment) -> Sealed:
    manifest, changed = run.manifest, run.profile(record.digest)
    again = [_SENT_BACK] if record.digest == manifest.sent_back else []
    if reused := result.figures.holdout.reused:
        again.append(_REUSED.format(count(reused, "held-back result")))
    return Sealed(
        run=manifest.run,
        run_uid=manifest.run_uid,
        manifest=run.state.manifest,
        candidate=names.child_name(manifest.run, record.digest),
        generator=record.spec.generator,
        rationale=record.spec.rationale,
        findings=[each.cited() for each in manifest.findings],
        yardstick=manifest.cue,
        coverage=manifest.evidence.coverage if manifest.evidence else "uncaptured",
        target=manifest.target,
        base_digest=manifest.base_digest,
        candidate_digest=record.digest,
        changes=summarize(run.baseline, changed, run.policy.surfaces),
        diff=cut(unified(run.baseline, changed), DIFF_LENGTH),
        gates=record.status.gates,
        warnings=[*again, *copying_warnings(run.baseline, changed, run.policy.surfaces, result.tasks)][:10],
        evidence=result.figures,
        activation=manifest.activation,
        restart=manifest.restart,
        live=manifest.live,
        deployed_agent=manifest.deployed_agent,
        endpoints=[
            SealedEndpoint(secret=s, digest=d) for s, d in {m.secret: m.endpoint for m in manifest.models}.items()
        ],
    )
