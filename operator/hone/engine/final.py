"""Judges the final measurement, and seals the Proposal."""

import asyncio
from dataclasses import dataclass
from itertools import product

from hone.api import names
from hone.api.base import Gate
from hone.api.errors import count, cut
from hone.api.evidence import Agreement, Evidence, Receipts
from hone.api.live import SealedEndpoint
from hone.api.proposal import DIFF_LENGTH, Sealed
from hone.engine import attempts, baselines, judging, ledger
from hone.engine.bulk import uncollected
from hone.engine.choose import on_validation, plan_arms
from hone.engine.run import Run
from hone.engine.search import stopped_by
from hone.engine.state import CandidateRecord
from hone.engine.world import World
from hone.measure import stopping
from hone.measure.comparison import Comparison
from hone.measure.copying import copying_warnings
from hone.measure.evidence import evidence, reported
from hone.measure.front import front
from hone.measure.receipts import Arms
from hone.measure.selection import validation_gate
from hone.measure.tasks import SAFETY, Task
from hone.measure.verdict import Verdict, describe_result, judge
from hone.profiles.diff import summarize, unified
from hone.wire.canonical import canonical, digest_lines

_SENT_BACK = "This is the change that a reviewer sent back: no other candidate passed validation."
_NEW_RUN = "Start a new run with a larger one."
_REUSED = "The agent is declared deterministic, so for the baseline an earlier run supplied {}."


@dataclass(frozen=True)
class Assessment:
    tasks: list[Task]
    held: Comparison
    validation: Gate | None
    evidence: Evidence
    verdict: Verdict


@uncollected()
def assess(run: Run, finalist: str, looks: int, agreement: Agreement | None = None) -> Assessment:
    """Every figure, from the manifest, the tasks and the receipts alone. Safe in a thread."""
    manifest, tasks, arms = run.manifest.at_look(looks), run.tasks(), run.arms()
    measured = [digest for phase, digest in arms if phase == "validation" and digest != manifest.base_digest]
    held = stopping.stopped(manifest, _final_arms(run, arms, finalist), tasks)
    chosen_on = [tasks[number] for number in manifest.validation]
    validation = on_validation(manifest, chosen_on, arms, finalist) if chosen_on else None
    receipts = Receipts(digest=digest_lines(run.store.receipts()), count=sum(1 for _ in run.store.receipts()))
    figures = evidence(manifest, held, tasks, reported(manifest, validation) if validation else None, looks, receipts)
    figures.front = front(
        manifest.run, {digest: on_validation(manifest, chosen_on, arms, digest) for digest in measured if chosen_on}
    )
    figures.judge = agreement
    return Assessment(
        tasks,
        held,
        validation_gate(validation, manifest.objective) if validation else None,
        figures,
        judge(manifest, held, tasks, figures),
    )


def _final_arms(run: Run, arms: Arms, finalist: str) -> Comparison:
    baseline = arms["final", run.manifest.base_digest]
    searched = [arms["train", finalist], arms["validation", finalist]]
    return Comparison([], baseline, arms["final", finalist], run.manifest.repeats, searched=searched)


def _stops(run: Run, finalist: str) -> bool:
    manifest, tasks = run.manifest.at_look(run.state.looks), run.tasks()
    arms = run.arms(None if any(SAFETY in task.tags for task in tasks) else "final")
    so_far = _final_arms(run, arms, finalist).on(tasks[: manifest.stages[run.state.stage].tasks])
    return stopping.ends(manifest, so_far, tasks)


async def conclude(run: Run, world: World) -> None:
    """Plan the next stage, or judge. Call it when no trial is open."""
    manifest, record = run.manifest, run.candidate(run.state.finalist or "")
    assert record is not None
    if run.state.stage < len(manifest.early_stages) and not await asyncio.to_thread(_stops, run, record.digest):
        with run.transaction() as state:
            state.stage += 1
            done, wanted = (stage.tasks for stage in manifest.stages[state.stage - 1 : state.stage + 1])
            plan_arms(run, world, product(range(done, wanted), manifest.repeats))
        # Protected tasks may have been the whole of it.
        world.wake_run(run)
        return
    result = await asyncio.to_thread(assess, run, record.digest, run.state.looks, judging.agreement(run))
    if (lacking := _lacking(run, result)) and not attempts.broken(run.state):
        gate, needed = result.verdict.gates[-1], len(lacking) * 2
        if gate.name != "safety" or needed <= ledger.available(run):
            with run.transaction() as state:
                state.confirming = True
                plan_arms(run, world, lacking)
            return
        gate.message += f" The next repeats need {needed:,} executions, which the budget lacks. {_NEW_RUN}"
    await baselines.remember(run, world)
    status, outcome = record.status, result.verdict.outcome
    status.gates += result.verdict.gates
    status.measurements.holdout = reported(manifest, result.held)
    status.measurements.interval = result.evidence.holdout.interval if status.measurements.holdout else None
    sealed = await asyncio.to_thread(_sealed, run, record, result) if outcome == "proposed" else None
    with run.transaction(synced=True) as state:
        if broken := attempts.broken(state) or attempts.mute(state):
            status.stage, status.reason = "stopped", "The run failed."
            run.end("failed", broken)
        elif sealed:
            status.stage = "proposed"
            state.proposal = run.store.put_blob(canonical(sealed.dump()))
            # The message outlasts the review, so it does not ask for one.
            where = f"To see its Proposal: hone show {names.child_name(run.ref.name, state.proposal)}"
            run.end("proposed", f"{describe_result(result.evidence)}. {where}")
        else:
            status.stage, status.reason = "stopped", stopped_by(status.gates[-1])
            run.end(outcome, f"The finalist did not pass the {status.gates[-1].name} gate. {status.gates[-1].message}")
        run.store.note_suspects([task.key for task in result.verdict.suspects], manifest.target.uid)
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
    if reused := result.evidence.holdout.reused:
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
        evidence=result.evidence,
        activation=manifest.activation,
        restart=manifest.restart,
        live=manifest.live,
        deployed_agent=manifest.deployed_agent,
        endpoints=[
            SealedEndpoint(secret=s, digest=d) for s, d in {m.secret: m.endpoint for m in manifest.models}.items()
        ],
    )
