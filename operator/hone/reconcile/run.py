"""Reconciles an ImprovementRun."""

import contextlib
import json
import math

from hone.api import names
from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import BadInput, NotAvailable, cut
from hone.api.masking import masked
from hone.api.names import Object
from hone.api.proposal import ProposalSpec
from hone.api.reasons import Why
from hone.api.run import Progress, RunOutcome, RunRequest, RunSpec, RunStatus, Spend
from hone.engine.budget import spend_status
from hone.engine.execution import judging
from hone.engine.phases import advance
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.sealing import seal, trace_findings, turn
from hone.engine.sealing.dry_run import generator_statuses
from hone.engine.sealing.inputs import Pending, remote_sources
from hone.engine.targets import yardstick_summary
from hone.engine.world import World
from hone.measure.manifest import Manifest, SealedEvidence
from hone.ports.clock import Clock
from hone.ports.executor import Report
from hone.ports.records import Conflict, Key, Records, Refused, Unreachable
from hone.reconcile import candidate, schedule
from hone.reconcile.queue import Next
from hone.reconcile.status import POD_REFUSED, TARGET_CHANGED, Health, reason_for, set_health, write_status

# A run that lacked an object or a label starts by itself if that is mended soon, but not days later.
MENDING_SECONDS = 3600
# Whatever matters wakes a run, so its timer only refreshes progress. These keep the API server's load flat.
_PASSES_A_TICK = 10
_WAITING_TICKS = 5
_DOING = {
    "pilot": ("Piloting", "Finding out how many tokens a task takes."),
    "search": ("Searching", "Generating candidates and comparing them on validation tasks."),
    "holdout": ("Measuring", "Measuring the finalist and the baseline on held-back tasks."),
}


async def reconcile(key: Key, obj: Object | None, world: World) -> Next:
    """Seal the run, move it along, and publish what it has found."""
    waitlist = world.runs.waitlist
    waitlist.note(key, obj)
    with world.runs.claimed(key.namespace, key.name):
        try:
            delay = await _pass(key, obj, world)
        except (Unreachable, Refused) as error:
            await _show_retry(key, error, world.records, world.clock)
            raise
    if delay is None and key not in waitlist:
        for each in waitlist.due():
            world.wake(each)
    return delay


async def _show_retry(key: Key, error: Exception, records: Records, clock: Clock) -> None:
    """Say in the status why the pass will be retried, if the API server accepts that write."""
    with contextlib.suppress(Unreachable, Refused, Conflict):
        obj = await records.get(*key)
        status = RunStatus.model_validate(obj.get("status", {})) if obj else None
        if obj and status and not (status.outcome or obj["spec"].get("suspend")):
            status.phase = status.phase or "queued"
            set_health(status, "working", "Retrying", masked(f"Hone tries again by itself. {error}"))
            await write_status(obj, status, records, clock)


async def _pass(key: Key, obj: Object | None, world: World) -> Next:
    await _sweep(key, obj, world)
    if obj is None or obj["metadata"].get("deletionTimestamp"):
        return None
    status = RunStatus.model_validate(obj.get("status", {}))
    run = world.runs.get(obj["metadata"]["uid"])
    if run is None:
        return await _start(obj, status, world)
    if _at_rest(obj, status, run):
        return None
    spec = await schedule.bounded(obj, RunSpec.model_validate(obj["spec"]), run, world)
    queued = advance.follow(run, spec, world.runs)
    try:
        waiting = await advance.advance(run, world.records, world.executor, world.runs)
    finally:
        world.runs.track(run)
    await candidate.publish(run, world.records)
    await _publish_proposal(run, names.annotation(obj, names.AUTHOR), status.void_proposal, world.records)
    await _write(obj, _status(run, queued, waiting), world.records, world.runs, world.clock)
    if queued:
        return _WAITING_TICKS * world.settings.tick
    return _pause(run, world.runs) if run.active else None


def _pause(run: Run, runs: Runs) -> float:
    usual = run.settings.tick * max(1, runs.active / _PASSES_A_TICK)
    if run.held_at is not None:
        return max(usual, _WAITING_TICKS * run.settings.tick)
    left = math.inf if run.state.budget.seconds is None else run.state.budget.seconds - run.state.elapsed
    return min(usual, max(run.settings.tick, left))


async def _write(obj: Object, status: RunStatus, records: Records, runs: Runs, clock: Clock) -> None:
    runs.waitlist.note(Key.of(obj), await write_status(obj, status, records, clock))


def _at_rest(obj: Object, status: RunStatus, run: Run) -> bool:
    """Whether the run needs no more work. The outcome is written last, so a status that shows it is complete."""
    current = status.observed_generation == obj["metadata"]["generation"]
    return (
        current
        and status.outcome is not None
        and (status.outcome, status.manifest) == (run.state.outcome, run.state.manifest)
        and not status.holds(names.EXPIRED)
        and (run.state.proposal is None or run.state.proposal_published)
        and status.void_proposal is None
        and status.openings == run.state.openings
        and spend_status.is_shown(run, status.spend)
    )


async def _start(obj: Object, status: RunStatus, world: World) -> Next:
    meta = obj["metadata"]
    age, ready = world.clock.since(meta["creationTimestamp"]), status.condition("Ready")
    mendable = ready is not None and ready.reason == "NotAvailable" and age < MENDING_SECONDS
    # A run that was never sealed has measured nothing, so trying again cannot draw another result.
    resumed = status.outcome == "failed" and not status.manifest and obj["spec"].get("resumes")
    raised = (resumed or status.outcome == "budget-exhausted") and status.observed_generation != meta["generation"]
    # A schedule has accounted for its run as ended, and tries again with a new one.
    if status.outcome and (names.label(obj, names.SCHEDULE_NAME) or not (mendable or raised)):
        await write_status(obj, status, world.records, world.clock)
        return None
    if held := world.store.quarantine.withholding(meta["uid"]):
        if held.reason == "orphan":
            # It could not be seen at start-up. The next resync releases it.
            return None
        await world.executor.retain(meta["namespace"], meta["uid"], ())
        why = Why("Quarantined", held.message.removesuffix(f" {held.command}"), held.command)
        return await _end(obj, _ended(status, "failed", why, "Quarantined"), world)
    if status.manifest:
        await world.executor.retain(meta["namespace"], meta["uid"], ())
        lost = "The store no longer holds this run. Give it a persistent volume, and run again."
        return await _end(obj, _ended(status, "failed", Why("StoreDamaged", lost)), world)
    try:
        return await _seal(obj, world)
    except NotAvailable as error:
        if age < world.settings.grace:
            # `hone eval` and `hone compare` have checked everything, and create their copies just after the run.
            if names.label(obj, names.ONE_OFF) == "true":
                await _wait(obj, "Waiting for its copies of the manifests.", world)
            else:
                await _wait(obj, str(error), world, error.command)
            return world.settings.tick
        await _end(obj, _ended(RunStatus(), "failed", error, "NotAvailable"), world)
        # Each try downloads the remote sources again, so those tries come ever more seldom.
        seldom = age / 2 if remote_sources(RunRequest.parse(obj["spec"], "spec")) else 0
        return max(world.settings.grace, seldom) if world.settings.grace else None
    except BadInput as error:
        # The API server's refusal of a read, as while a role is being bound, is no fault of the spec.
        if isinstance(error, Refused) and world.settings.clustered and age < 60 * advance.PATIENCE_MINUTES:
            raise
        return await _end(obj, _ended(RunStatus(), "failed", error, "BadInput"), world)


async def _seal(obj: Object, world: World) -> Next:
    spec = RunRequest.parse(obj["spec"], "spec")
    namespace = obj["metadata"]["namespace"]
    # Waiting in this pass would keep one of the few turns at sealing from other namespaces.
    if turn.must_wait(namespace, spec, world.locks):
        if "outcome" in obj.get("status", {}):
            return _WAITING_TICKS * world.settings.tick
        return await _wait(obj, "Waiting for another run of this namespace to read its remote sources.", world)
    if not isinstance(spec, RunSpec):
        return await _observe(obj, spec, world)

    name = obj["metadata"]["name"]

    def queued() -> str | None:
        # A failed run that is tried again would head the queue each time, so it joins only once it is mended.
        joins = not (spec.suspend or "outcome" in obj.get("status", {}))
        return world.runs.waitlist.crowded(namespace, name) if joins else None

    # This is asked before the turn as well, so that a run downloads nothing while it waits.
    if remote_sources(spec) and (waiting := queued()):
        return await _wait(obj, waiting, world)
    async with (
        turn.taken(namespace, spec, world.records, world.store, world.locks, Pending()) as pending,
        # Which tasks a run may hold back depends on what the namespace's earlier runs have searched.
        world.locks.shared("Sealing", namespace),
    ):
        if waiting := queued():
            return await _wait(obj, waiting, world)
        sealing = await seal.prepare(obj, spec, world.sealer, pending)
        if sealing.obstacle:
            status = RunStatus(splits=sealing.manifest.splits, generators=generator_statuses(sealing.manifest, {}))
            _set_grounds(status, sealing.manifest)
            return await _end(obj, _ended(status, sealing.obstacle.outcome, Why(*sealing.obstacle)), world)
        # A run that is sealed anew was not on the waitlist, so another may have taken the last place meanwhile.
        if not spec.suspend and (waiting := world.runs.admit(namespace, name)):
            return await _wait(obj, waiting, world)
        await seal.commit(sealing, spec, world.store, world.runs)
    return 0


async def _observe(obj: Object, spec: RunRequest, world: World) -> Next:
    """Carry out a read-only run. It leaves nothing in the store: its status is all there is of it."""
    status, namespace = RunStatus(), obj["metadata"]["namespace"]
    if spec.suspend:
        set_health(status, "paused", "Suspended", "To go on, set spec.suspend to false.")
        await write_status(obj, status, world.records, world.clock)
        return None
    async with turn.taken(namespace, spec, world.records, world.store, world.locks, Pending()) as pending:
        seen = await seal.only_observe(obj, spec, world.sealer, pending)
    _set_evidence(status, seen)
    if entry := await yardstick_summary.in_force(namespace, spec, world.records, world.store, world.settings):
        status.yardstick = yardstick_summary.cue(entry, namespace)
    status.spend = Spend(duration=seen.observed.duration)
    return await _end(obj, _ended(status, "observed", Why("Observed", trace_findings.summary(seen))), world)


def _set_grounds(status: RunStatus, manifest: Manifest) -> None:
    _set_evidence(status, manifest.evidence)
    status.findings, status.yardstick = [each.cited() for each in manifest.findings], manifest.cue
    status.deployed_agent = manifest.deployed_agent if manifest.deployed_agent.noteworthy else None


def _set_evidence(status: RunStatus, seen: SealedEvidence | None) -> None:
    if seen:
        status.coverage, status.evidence, status.findings = seen.coverage, seen.observed, seen.cited()


async def _wait(obj: Object, why: str, world: World, command: str | None = None) -> Next:
    status = RunStatus(phase="queued")
    set_health(status, "working", "Queued", why, command)
    await _write(obj, status, world.records, world.runs, world.clock)
    return _WAITING_TICKS * world.settings.tick


async def _end(obj: Object, status: RunStatus, world: World) -> Next:
    await _write(obj, status, world.records, world.runs, world.clock)
    return None


def _ended(status: RunStatus, outcome: RunOutcome, why: Why | BadInput, ready: str | None = None) -> RunStatus:
    """Set the outcome and its reason code. `ready` is the Ready condition's reason, if that is not the outcome."""
    status.phase, status.outcome, status.reason_code = "finished", outcome, why.reason
    health: Health = "stalled" if outcome == "failed" else "ready"
    set_health(status, health, ready or reason_for(outcome), masked(str(why)), why.command)
    return status


def _status(run: Run, queued: str | None, unstarted: Report | None) -> RunStatus:
    state, waiting = run.state, unstarted.waiting if unstarted else None
    status = RunStatus(
        phase="queued" if queued else "search" if state.phase == "choosing" else state.phase,
        max_tokens_per_task=state.task_tokens,
        manifest=state.manifest,
        spend=Spend(
            executions=state.executions,
            duration=f"{int(state.elapsed // 60)}m{int(state.elapsed % 60)}s".removeprefix("0m"),
        ),
        evaluation=state.evaluation,
        comparison=state.comparison,
        replayed=state.replayed,
        openings=state.openings,
        progress=Progress(done=state.done, planned=state.planned, reused=state.reused or None),
        failures=sorted(state.failures.values(), key=lambda failure: failure.kind),
        proposal=state.proposal and names.child_name(run.ref.name, state.proposal),
    )
    with contextlib.suppress(Damaged):
        status.splits = run.manifest.splits
        status.generators = generator_statuses(run.manifest, state.generators, counted=not state.uncounted)
        status.spend, status.judge = spend_status.spend(run, status.spend.duration), judging.agreement(run)
        _set_grounds(status, run.manifest)
    if queued:
        set_health(status, "working", "Queued", queued)
    elif state.resumable:
        resume = f"hone resume {run.ref.name} -n {run.ref.namespace}"
        way_out = f"Recorded work is kept. Once that is mended: {resume}"
        message = f"{cut(str(state.why), MESSAGE_LENGTH - len(way_out) - 1)}\n{way_out}"
        status.phase, status.outcome, status.reason_code = "finished", "failed", state.reason
        set_health(status, "stalled", names.GAVE_UP, masked(message), state.command, resume)
    elif state.outcome:
        _ended(status, state.outcome, state.why)
    elif state.suspended:
        set_health(status, "paused", "Suspended", "Recorded work is kept. To go on, set spec.suspend to false.")
    elif unstarted and unstarted.faulty:
        patience = f"Hone waits up to {advance.PATIENCE_MINUTES} minutes for this to pass."
        set_health(status, "working", POD_REFUSED if unstarted.refused else "Retrying", masked(f"{patience} {waiting}"))
    elif unstarted and unstarted.held:
        set_health(status, "working", "WaitingForCapacity", f"{waiting} The run does not time out while it waits.")
    elif run.target_changed:
        changed = (
            f'ConfigMap "{run.manifest.target.name}" has changed. The run goes on, and measures what it held before.'
        )
        set_health(status, "working", TARGET_CHANGED, changed)
    else:
        reason, doing = _DOING.get(state.phase, _DOING["search"])
        if state.phase == "holdout" and (manifest := run.readable_manifest) and manifest.pooled:
            doing = "Measuring the change and the baseline." if state.finalist else "Measuring the agent as it is."
        set_health(status, "working", reason, waiting or doing, unstarted.command if unstarted else None)
    return status


async def _publish_proposal(run: Run, author: str | None, void: str | None, records: Records) -> None:
    """Create the Proposal once, and again in place of the one whose UID is `void`.

    The status that follows has no such mark. It is refused if one was set during this pass, so none is ever missed.
    """
    digest = run.state.proposal
    if digest is None or (run.state.proposal_published and not void):
        return
    try:
        spec = {"sealed": json.loads(run.blob(digest, "the Proposal")), "digest": digest}
    except Damaged as error:
        with run.transaction() as state:
            state.proposal = None
            run.end("failed", error.why)
        return
    proposal = candidate.child(names.PROPOSAL, run, digest, spec)
    if author:
        # Admission, which sees only the Proposal, compares it with the reviewer.
        proposal["metadata"]["annotations"] = {names.AUTHOR: author}
    if void and (old := await records.get(*Key.of(proposal))) and old["metadata"]["uid"] == void:
        await records.delete(old)
    with contextlib.suppress(Conflict):
        await records.create(proposal)
    with run.transaction() as state:
        state.proposal_published = True


async def _sweep(key: Key, obj: Object | None, world: World) -> None:
    """Clean up after deleted runs of this name. Their data stays as long as a decided Proposal cites it."""
    live = obj["metadata"]["uid"] if obj and not obj["metadata"].get("deletionTimestamp") else None
    if not (live and world.runs.find(live)):
        world.store.drop_partial(key.namespace, key.name, world.runs.claim)
    for ref in world.store.runs(key.namespace, key.name):
        run = world.runs.get(ref.uid) if ref.uid != live else None
        if run is None:
            continue
        if not run.state.suspended:
            await world.executor.retain(ref.namespace, ref.uid, ())
            with run.transaction() as state:
                state.suspended = True
            await run.stop_work()
        cited = False
        for proposal in await world.records.find(names.PROPOSAL, ref.namespace, {names.RUN_UID: ref.uid}):
            review = ProposalSpec.model_validate(proposal["spec"]).review
            if review and review.final:
                cited = True
            else:
                await world.records.delete(proposal)
        if not cited:
            # A run that was deleted just as it was suspended may still have its sandboxes.
            await world.executor.retain(ref.namespace, ref.uid, ())
            world.runs.forget(run)
