"""Moves the final measurement on, gives its result, and seals the Proposal if it earns one."""

import asyncio
from collections.abc import Iterable

import numpy as np

from hone.api import names
from hone.api.base import Gate
from hone.api.errors import count, cut
from hone.api.live import SealedEndpoint
from hone.api.proposal import DIFF_LENGTH, Sealed
from hone.api.reasons import Why
from hone.api.run import RunOutcome
from hone.engine.budget import execution_budget
from hone.engine.execution import baseline_cache, health, judging
from hone.engine.phases import arms, replay
from hone.engine.proof import looks
from hone.engine.proof.assessment import Assessment, assess, evaluate, final_arms
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.planning import unplanned
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import CandidateRecord
from hone.engine.search.generator_api import stopped_by
from hone.measure import stopping
from hone.measure.arm import tally
from hone.measure.comparison import points
from hone.measure.copying import copying_warnings
from hone.measure.evaluation import describe_evaluation
from hone.measure.figures import reported
from hone.measure.table import Tasks
from hone.measure.verdict import describe_fall, describe_result
from hone.profiles.diff import summarize, unified
from hone.tasks.keys import Keys
from hone.tasks.task import SAFETY, Task
from hone.wire.canonical import canonical

_SENT_BACK = "This is the change that a reviewer sent back: no other candidate passed validation."
_NEW_RUN = "Start a new run with a larger one."
_REUSED = "The agent is declared deterministic, so for the baseline an earlier run supplied {}."


def _stops(run: Run, finalist: str) -> bool:
    manifest, tasks = run.manifest.at_look(run.state.looks), Tasks.of(run.tasks())
    recorded = tally(run.receipts(None if tasks.tagged(SAFETY).any() else "final"), tasks)
    so_far = final_arms(run, recorded, finalist, tasks).on(tasks[: manifest.stages[run.state.stage].tasks])
    return stopping.ends(manifest, so_far, tasks)


async def go_on(run: Run) -> None:
    """Plan the final measurement's next trials, or give its result. Call it when no trial is open."""
    manifest, state = run.manifest, run.state
    if not run.trials.count("final", manifest.base_digest) or arms.choosing_repeats(run):
        await _begin(run)
    elif state.stage < len(manifest.early_stages) and not await in_thread(run, _stops, run, state.finalist or ""):
        with run.transaction() as state:
            state.stage += 1
            done, wanted = (stage.tasks for stage in manifest.stages[state.stage - 1 : state.stage + 1])
            arms.plan(run, np.arange(done, wanted, dtype=np.int32), manifest.repeats)
        # Protected tasks may have been the whole of it.
        run.wake()
    elif judging.calibrated(run) or manifest.proves:
        await (_conclude(run, state.finalist) if state.finalist else _conclude_evaluation(run))


async def _begin(run: Run) -> None:
    tasks, piloted = await in_thread(run, Tasks.of, run.tasks()), run.trials.count("final", run.manifest.base_digest)
    repeats = await in_thread(run, arms.repeats, run, tasks) if piloted else None
    keys = await _keys(run, () if run.manifest.proves else run.tasks())
    with run.transaction(synced=True) as state:
        if broken := health.broken(state):
            return run.end("failed", broken)
        state.repeats = repeats
        if not run.manifest.proves:
            looks.note_profiles(run, keys)
        arms.begin(run, tasks)
    return None


async def _keys(run: Run, tasks: Iterable[Task]) -> Keys:
    return await in_thread(run, Keys, (task.key for task in tasks))


async def _conclude_evaluation(run: Run) -> None:
    result = await in_thread(run, evaluate, run)
    receipts = run.receipts("final") if run.manifest.scores_tool_calls else ()
    measured = (await in_thread(run, tally, receipts, Tasks.of([]))).values()
    with run.transaction(synced=True) as state:
        if broken := health.broken(state) or health.mute(state) or health.blind(run, measured):
            run.end("failed", broken)
        elif result is None:
            run.end("inconclusive", Why("ScoresMissing", "No task has a score. status.failures says why."))
        else:
            state.evaluation = result
            run.end("observed", Why("Observed", describe_evaluation(result)))


async def _conclude(run: Run, finalist: str) -> None:
    manifest, record = run.manifest, run.candidate(finalist)
    result = await in_thread(run, assess, run, finalist, run.state.looks, judging.agreement(run))
    blind = health.blind(run, [result.held.baseline, result.held.candidate])
    if not (health.broken(run.state) or blind) and _plans_more(run, result):
        return
    await baseline_cache.remember(run)
    if record:
        record.status.gates += result.verdict.gates
        measured = record.status.measurements
        measured.holdout = reported(manifest, result.held)
        measured.interval = result.figures.holdout.interval if measured.holdout else None
    proposed = result.verdict.outcome == "proposed"
    sealed = await asyncio.to_thread(_sealed, run, record, result) if record and proposed else None
    replayed = await in_thread(run, replay.figures, manifest, result.held) if manifest.replays else None
    suspects = await _keys(run, result.verdict.suspects or ())
    with run.transaction(synced=True) as state:
        if broken := health.broken(state) or health.mute(state) or blind:
            run.end("failed", broken)
        else:
            state.comparison, state.replayed = result.comparison, replayed
            state.proposal = run.store.put_blob(canonical(sealed.dump())) if sealed else None
            run.end(*_ending(run, result))
        for batch in suspects.batches() if manifest.differs_in_profile_alone else ():
            run.store.looks.suspect(batch, manifest.target.uid)
        if record:
            if state.proposal:
                record.status.stage = "proposed"
            else:
                record.stop("The run failed." if broken else stopped_by(_first_stop(result)))
            run.put_candidate(record)


def _plans_more(run: Run, result: Assessment) -> bool:
    """Queue the trials that a gate wants in order to decide, and say whether there were any that the run can pay."""
    if (wanted := result.verdict.wanted) is None:
        return False
    numbers = np.unique(wanted.tasks.numbers)
    lacking = sum(1 for _ in unplanned(run, "final", run.state.finalist or "", numbers.data, wanted.repeats))
    if not lacking:
        return False
    asking, needed = result.verdict.asking, lacking * 2
    if asking and needed > execution_budget.available(run):
        asking.message += f" The next repeats need {needed:,} executions, which the budget lacks. {_NEW_RUN}"
        return False
    with run.transaction() as state:
        state.confirming = True
        arms.plan(run, numbers, wanted.repeats)
    return True


def _first_stop(result: Assessment) -> Gate:
    return next(each for each in result.verdict.gates if each.result != "passed")


def _ending(run: Run, result: Assessment) -> tuple[RunOutcome, Why]:
    manifest, state = run.manifest, run.state
    fell = f"{fall}. " if (fall := describe_fall(result.figures)) else ""
    fell += "By the scorer: " * any(each.fell or each.result != "passed" for each in result.figures.criteria or ())
    if state.proposal:
        # The message outlasts the review, so it does not ask for one.
        show = f"hone show {names.child_name(run.ref.name, state.proposal)}"
        said = (
            fell + state.comparison.message
            if manifest.compares and state.comparison
            else f"{describe_result(result.figures)}."
        )
        return "proposed", Why("Proposed", f"{said} To see its Proposal:", show)
    if manifest.proves:
        stop, what = _first_stop(result), "change" if manifest.pooled else "finalist"
        failed = f"The {what} did not pass the {stop.name} gate. {stop.message}"
        return result.verdict.outcome, Why("GateNotPassed", failed)
    if replayed := state.replayed:
        change = f"{points(replayed.delta)} points on {count(replayed.tasks, 'fresh task')}"
        return "observed", Why("Observed", f'{change}. Activation "{manifest.replays}" has the verdict.')
    if state.comparison is None:
        return "inconclusive", Why("ScoresMissing", "No task has a score in both arms. status.failures says why.")
    stops = (each for each in state.comparison.gates if each.result != "passed")
    bad_news = "".join(f"It did not pass the {each.name} gate. {each.message} " for each in stops)
    return "observed", Why("Observed", bad_news + fell + state.comparison.message)


def _sealed(run: Run, record: CandidateRecord, result: Assessment) -> Sealed:
    manifest, changed = run.manifest, run.profile(record.digest)
    again = [_SENT_BACK] if record.digest == manifest.sent_back else []
    if reused := result.figures.holdout.reused:
        again.append(_REUSED.format(count(reused, "held-back result")))
    if not result.held.unseen.tasks:
        again.append("A generator or a person had seen every task, so none can prove a gain.")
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
        warnings=[*again, *copying_warnings(run.baseline, changed, run.policy.surfaces, run.tasks())][:10],
        evidence=result.figures,
        activation=manifest.activation,
        restart=manifest.restart,
        live=manifest.live,
        deployed_agent=manifest.deployed_agent,
        endpoints=[
            SealedEndpoint(secret=s, digest=d) for s, d in {m.secret: m.endpoint for m in manifest.models}.items()
        ],
    )
