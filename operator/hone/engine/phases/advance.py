"""Moves a run one step along its path, and keeps its sandboxes in line with where it is."""

import contextlib

from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import cut
from hone.api.masking import masked
from hone.api.reasons import Why
from hone.api.run import RunSpec
from hone.engine.budget import execution_budget
from hone.engine.execution import attempts, judging, service_lane, withholding
from hone.engine.execution.dispatch import reclaim
from hone.engine.phases import holdout, pilot, sealed_inputs
from hone.engine.phases.finalist import choose, close_search
from hone.engine.runtime import lanes
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.search import rejections
from hone.ports.executor import Executor, Report
from hone.ports.records import Reader
from hone.wire import limits

PATIENCE_MINUTES = 15
"""How long a fault is waited out. The kubelet tries a failed image pull again at least every five minutes."""


def follow(run: Run, spec: RunSpec, runs: Runs) -> str | None:
    """Copy the spec's changeable fields into the run. Return why it must wait before it goes on, if it must."""
    state = run.state
    mended = state.resumable and spec.resumes > state.resumes
    resumes = mended or (state.outcome == "budget-exhausted" and spec.budget != state.budget)
    if (spec.budget, spec.suspend, spec.resumes) == (state.budget, state.suspended, state.resumes):
        return None
    starts = not run.active and not spec.suspend and (resumes or state.outcome is None)
    if starts and (crowded := runs.admit(run.ref.namespace, run.ref.name)):
        return crowded
    with run.transaction():
        state.budget, state.suspended, state.resumes = spec.budget, spec.suspend, spec.resumes
        state.dry = False
        if state.phase == "search" and state.set_aside.tokens:
            # A limit that a small budget forced must not go on failing candidates under a larger one.
            pilot.set_limits(run)
        if resumes:
            state.outcome, state.message = None, ""
        if mended:
            state.problem, state.mendable, state.gave_up = None, False, False
            # They hold each model's Secret as last read, and its count of unanswered calls.
            run.connections.clear()
    run.notify()
    runs.track(run)
    return None


async def advance(run: Run, records: Reader, executor: Executor, runs: Runs) -> Report | None:
    """Move the run one step, and return the Report of a sandbox that has not started, if there is one."""
    try:
        if run.active:
            await _step(run, records, executor, runs)
        if not run.active:
            await run.stop_work()
            _wind_down(run)
            await withholding.screen_ending(run)
        return await _tend_sandboxes(run, records, executor)
    except Damaged as error:
        with run.transaction() as state:
            state.gave_up = False
            run.end("failed", error.why)
        await run.stop_work()
        # Without the manifest, no receipt can be written.
        with contextlib.suppress(Damaged):
            _wind_down(run)
        await executor.retain(run.ref.namespace, run.ref.uid, ())
        return None


async def _step(run: Run, records: Reader, executor: Executor, runs: Runs) -> None:
    await sealed_inputs.watch(run, records)
    if run.manifest.proves and not rejections.are_known(run):
        await rejections.read(run, records, runs)
    now = run.clock.monotonic()
    with run.transaction() as state:
        # A wait for quota is not counted, unless other lanes have worked meanwhile.
        if run.ticked is not None and run.held_at != state.executions:
            state.elapsed += now - run.ticked
        if run.store.room() < 0:
            state.interrupt(Why("StorageFull", f"The receipts do not fit. {limits.NAMESPACE_FULL}", limits.FREE_ROOM))
        if state.problem:
            state.gave_up = state.mendable
            run.end("failed", state.problem)
    run.ticked = now
    if run.active and judging.judges(run):
        run.spawn(judging.serve(run, records), "judge")
    if run.active and run.state.phase == "pilot":
        with run.transaction():
            pilot.begin(run)
        if not run.trials.any_open():
            pilot.conclude(run)
    if run.active and run.state.phase == "search":
        await close_search(run, executor)
    if run.active and run.state.phase == "choosing":
        await rejections.read(run, records, runs)
        await choose(run, records)
    if run.active and run.state.phase == "holdout" and not run.trials.any_open():
        await _end_if_rejected(run, records, runs)
        if run.active:
            await holdout.go_on(run)
    if run.active and (exhausted := execution_budget.exhausted(run)):
        with run.transaction():
            run.end("budget-exhausted", Why("BudgetSpent", exhausted))


async def _end_if_rejected(run: Run, records: Reader, runs: Runs) -> None:
    """End a run whose finalist has been rejected meanwhile, as the Proposal of another run."""
    if run.manifest.proves:
        await rejections.read(run, records, runs)
        if bar := rejections.gate(run, run.state.finalist or ""):
            with run.transaction():
                run.end("failed", Why("ChangeRejected", f"The finalist cannot be proposed. {bar.message}"))


def _wind_down(run: Run) -> None:
    run.ticked = None
    if run.state.outcome in (None, "budget-exhausted") or run.state.resumable:
        if leased := run.trials.leased():
            with run.transaction():
                attempts.take_back(run, leased, lost=False)
        return
    with run.transaction() as state:
        for record in run.candidates():
            if record.status.stage in ("measuring", "finalist"):
                record.stop("The run failed." if state.outcome == "failed" else state.message)
                run.put_candidate(record)
    with run.transaction():
        attempts.abandon(run)


async def _tend_sandboxes(run: Run, records: Reader, executor: Executor) -> Report | None:
    wanted, asked_at = lanes.wanted(run), run.clock.monotonic()
    await executor.retain(run.ref.namespace, run.ref.uid, wanted)
    alive: set[str] = set()
    waiting: list[Report] = []
    for lane in wanted:
        sandbox = lanes.sandbox(run, lane)
        running = sandbox.role == "agent" and sandbox.agent.service
        report = service_lane.ensure(run, sandbox, records) if running else await executor.ensure(sandbox)
        alive.update(report.pods)
        if report.waiting:
            waiting.append(report)
        if lane in lanes.wanted(run):
            _note_ending(run, lane, report)
            _note_fault(run, lane, report)
    for lane in run.faulty.keys() - set(wanted):
        del run.faulty[lane]
    if wanted:
        reclaim(run, alive, asked_at)
    held = next((report for report in waiting if report.held or report.faulty), None)
    run.held_at = run.state.executions if held and not (run.open_calls or run.trials.leased()) else None
    return next((report for report in waiting if report.refused), None) or held or next(iter(waiting), None)


def _note_ending(run: Run, lane: str, report: Report) -> None:
    problem = report.problem and cut(masked(report.problem), MESSAGE_LENGTH)
    if lanes.role(lane) == "generator" and (problem or report.succeeded):
        with run.transaction() as state:
            generator = state.generators[lane.removeprefix(lanes.GENERATOR)]
            generator.finished, generator.failure = True, problem
            generator.reason = problem and ("SandboxFailed" if report.mendable else "GeneratorCrashed")
        run.wake()
    elif problem and report.mendable:
        # A sandbox that cannot start has scored nothing, so the run can go on once that is mended.
        run.interrupt(_cannot_run(lane, problem, report))
    elif problem:
        run.fail(_cannot_run(lane, problem, report))


def _note_fault(run: Run, lane: str, report: Report) -> None:
    """Time a lane's fault, and give up if it lasts. Only a running pod resets the time, not one between two tries."""
    now = run.clock.monotonic()
    if report.held or not report.waiting:
        run.faulty.pop(lane, None)
    elif report.faulty and now - run.faulty.setdefault(lane, now) > 60 * PATIENCE_MINUTES:
        run.interrupt(_cannot_run(lane, masked(f"It waited for {PATIENCE_MINUTES} minutes. {report.waiting}"), report))


def _cannot_run(lane: str, problem: str, report: Report) -> Why:
    words = problem.removesuffix(f" {report.command}") if report.command else problem
    return Why("SandboxFailed", f"The {lanes.role(lane)} cannot run. {words}", report.command)
