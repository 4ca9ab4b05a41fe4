"""Reconciles an ImprovementSchedule: accounts for its last run, starts the next if one is due, and prunes old ones."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from hone.api import names
from hone.api.budget import Budget
from hone.api.errors import AlreadyExists, BadInput
from hone.api.masking import masked
from hone.api.names import Object
from hone.api.reasons import Why
from hone.api.result import UNCONCLUDED
from hone.api.run import RunRequest, RunSpec
from hone.api.schedule import REGRESSED, Charge, LastRun, ScheduleSpec, ScheduleStatus, Skip, Started
from hone.engine.notifications import messages
from hone.engine.runtime.run import Run
from hone.engine.schedules import checks, children, fingerprints, ledger, standing, trend
from hone.engine.schedules.children import Child
from hone.engine.sealing import turn
from hone.engine.world import World
from hone.ports.clock import timestamp
from hone.ports.records import Conflict, Key
from hone.reconcile.queue import Next
from hone.reconcile.status import set_condition, set_health, write_status

# Sources and Proposals do not wake a schedule, so one that waits for them asks again, ever less often.
_SOONEST, _LATEST = 5.0, 120.0


@dataclass
class _Schedule:
    """A schedule as one pass knows it."""

    obj: Object
    spec: ScheduleSpec
    status: ScheduleStatus
    runs: list[Child]
    now: datetime

    @property
    def last(self) -> Child | None:
        last = self.status.last_run
        return next((each for each in self.runs if last and each.uid == last.uid), None)


async def reconcile(key: Key, obj: Object | None, world: World) -> Next:
    if obj is None or obj["metadata"].get("deletionTimestamp"):
        return None
    status = ScheduleStatus.model_validate(obj.get("status", {}))
    try:
        spec = ScheduleSpec.parse(obj["spec"], "spec")
    except BadInput as error:
        status.reason_code, status.next_schedule_time = error.reason, None
        set_health(status, "stalled", error.reason, str(error))
        await write_status(obj, status, world.records, world.clock)
        return None
    # Waiting in this pass would keep one of the few turns from the schedules of other namespaces.
    if turn.must_wait(key.namespace, fingerprints.spec_of(obj), world.locks):
        return _SOONEST
    async with world.locks.shared(*key):
        schedule = _Schedule(obj, spec, status, await children.find(obj, world.records), world.clock.now())
        await _catch_up(schedule, world)
        try:
            held: Why | BadInput | None = await _start_if_due(schedule, world)
        except BadInput as error:
            held = error
        await _publish(schedule, held, world)
    await _prune(schedule, world)
    # With --local nothing stays running, so the next `hone apply` is the timer.
    return _pause(schedule, world, waiting=held is not None) if world.settings.clustered else None


async def bounded(obj: Object, spec: RunSpec, run: Run, world: World) -> RunSpec:
    """Hold a schedule's run to what was reserved for it. It keeps its budget, and resumes only while that is held."""
    if not (name := names.label(obj, names.SCHEDULE_NAME)):
        return spec
    if run.state.resumable and spec.resumes > run.state.resumes:
        async with world.locks.shared(names.SCHEDULE, run.ref.namespace, name):
            schedule = await world.records.get(names.SCHEDULE, run.ref.namespace, name)
        last = ScheduleStatus.model_validate(schedule.get("status", {})).last_run if schedule else None
        if schedule and not (last and last.uid == run.ref.uid and last.reserved):
            with run.transaction() as state:
                state.gave_up = False
                state.message = f'It cannot be resumed, since schedule "{name}" has moved on. {state.message}'
    return spec.model_copy(update={"budget": run.state.budget})


async def _catch_up(schedule: _Schedule, world: World) -> None:
    """Record what has become of the last run, and take up any that was created just before a kill."""
    status = schedule.status
    await _account(schedule, world, closing=False)
    for child in schedule.runs:
        if child.started.number > (status.last_run.number if status.last_run else 0):
            await _account(schedule, world, closing=True)
            _adopt(schedule, child)
            await _account(schedule, world, closing=False)
    if not schedule.spec.template.spec.evaluates:
        status.evaluation = None


def _adopt(schedule: _Schedule, child: Child) -> None:
    status, budget = schedule.status, child.obj["spec"].get("budget")
    reserved = ledger.worst_case(Budget.model_validate(budget) if budget else None)
    status.last_run = LastRun(**dict(child.started), name=child.name, uid=child.uid, reserved=reserved)
    status.active, status.last_skip = child.name, None
    status.last_schedule_time = child.started.tick or status.last_schedule_time


async def _account(schedule: _Schedule, world: World, *, closing: bool) -> None:
    """Turn the last run's reservation into a charge once it can spend no more.

    A run that gave up can be resumed, so it keeps its reservation until the next is due, which is `closing`.
    """
    status, last, child = schedule.status, schedule.status.last_run, schedule.last
    if last is None or last.reserved is None:
        return
    ended = child.status if child and child.finished else None
    if child and not ended:
        status.active, last.outcome, last.reason_code = last.name, None, None
        if not closing:
            return
    is_news = ended is not None and ended.outcome != last.outcome
    status.active, last.outcome = None, ended.outcome if ended else last.outcome or "deleted"
    if child and ended:
        last.reason_code, last.proposal = ended.reason_code, ended.proposal
        if is_news and ended.outcome not in UNCONCLUDED:
            status.last_successful_time = timestamp(schedule.now)
        if is_news and RunRequest.model_validate(child.obj["spec"]).evaluates:
            await _follow_trend(schedule, child, world)
    if closing or not (ended and (ready := ended.condition("Ready")) and ready.reason == names.GAVE_UP):
        status.charges.append(Charge(time=last.time, **dict(ledger.spent(ended, last.reserved))))
        last.reserved = None


async def _follow_trend(schedule: _Schedule, child: Child, world: World) -> None:
    before = schedule.status.evaluation
    now = schedule.status.evaluation = await trend.after(before, child, world.runs)
    if now.regression is not None and not (before and before.regression is not None):
        await messages.agent_regressed(schedule.obj, now, world.records, world.store, world.clock)


async def _start_if_due(schedule: _Schedule, world: World) -> Why | None:
    """Start a run, or skip its tick. Return what holds up a run that stays due. Raises BadInput."""
    obj, spec, status, last = schedule.obj, schedule.spec, schedule.status, schedule.status.last_run
    if spec.suspend or status.active:
        return None
    tick = checks.due_tick(
        spec, status, obj["metadata"]["creationTimestamp"], world.settings.ticks_until or schedule.now
    )
    edited = last is None or last.inputs.template != fingerprints.of_template(obj)
    if tick if spec.schedule else edited:
        await _account(schedule, world, closing=True)
        status.charges = ledger.current(status.charges, spec.budget, schedule.now)
        why = (
            checks.missed(spec, tick, schedule.now)
            or await _open_proposal(schedule, last.proposal if last else None, world)
            or await _start(schedule, tick, world)
        )
        if not (why and tick):
            return why
        status.last_skip = Skip(time=timestamp(tick), reason_code=why.reason, message=why.message, command=why.command)
    if spec.schedule and (status.holds("Stalled") or status.observed_generation != obj["metadata"]["generation"]):
        # A mistake in the template shows now, and not a week later.
        await fingerprints.read(obj, world.sealer, world.locks)
    return None


async def _open_proposal(schedule: _Schedule, name: str | None, world: World) -> Why | None:
    proposal = await world.records.get(names.PROPOSAL, schedule.obj["metadata"]["namespace"], name) if name else None
    return checks.open_proposal(proposal, schedule.now)


async def _start(schedule: _Schedule, tick: datetime | None, world: World) -> Why | None:
    """Create the next run, or say why there is none. Raises BadInput."""
    spec, status, last = schedule.spec, schedule.status, schedule.status.last_run
    if short := ledger.refusal(status.charges, spec.budget, ledger.worst_case(spec.template.spec.budget)):
        return short
    inputs = await fingerprints.read(schedule.obj, world.sealer, world.locks)
    if same := checks.unchanged(spec, last, inputs):
        return same
    started = Started(
        number=last.number + 1 if last else 1,
        time=timestamp(schedule.now.replace(second=0)),
        tick=timestamp(tick) if tick else None,
        inputs=inputs,
    )
    wanted = children.build(schedule.obj, started)
    try:
        created: Object | None = await world.records.create(wanted)
    except Conflict:
        created = await world.records.get(*Key.of(wanted))
    if not (child := children.of(schedule.obj, created) if created else None):
        name, namespace = wanted["metadata"]["name"], wanted["metadata"]["namespace"]
        taken = f'Run "{name}" is not this schedule\'s, and has the name of its next run. To make way:'
        raise AlreadyExists(taken, f"hone delete run {name} -n {namespace}")
    schedule.runs.append(child)
    _adopt(schedule, child)
    changed = checks.changes(last, inputs)
    since = f" What has changed since the last: {', '.join(changed)}." if changed else ""
    await world.records.post_event(schedule.obj, "RunStarted", f'It started run "{child.name}".{since}', warning=False)
    return None


async def _publish(schedule: _Schedule, held: Why | BadInput | None, world: World) -> None:
    obj, spec, status, last = schedule.obj, schedule.spec, schedule.status, schedule.status.last_run
    before = ScheduleStatus.model_validate(obj.get("status", {}))
    tick = cron.after(schedule.now) if (cron := spec.cron()) and not spec.suspend else None
    status.next_schedule_time = timestamp(tick) if tick else None
    status.charges = ledger.current(status.charges, spec.budget, schedule.now)
    reserved = [last.reserved] if last and last.reserved else []
    status.spend = ledger.total([*status.charges, *reserved]) if spec.budget else None
    status.conditions = [each for each in status.conditions if each.type != REGRESSED]
    if bad_news := standing.regression(status, obj["metadata"]["namespace"]):
        set_condition(status, REGRESSED, True, bad_news.reason, str(bad_news))
    why = held or standing.of(spec, status, obj["metadata"]["namespace"])
    # A schedule that only waits is healthy, as a CronJob is, so that no GitOps tool waits for a run or a review.
    stalled = isinstance(why, BadInput) or (why.reason == "RunFailed" and not spec.schedule)
    status.reason_code, message = why.reason, masked(f"{bad_news}\n{why}" if bad_news else str(why))
    set_health(
        status,
        "stalled" if stalled else "ready",
        why.reason,
        message,
        why.command,
        bad_news.command if bad_news else None,
    )
    await write_status(obj, status, world.records, world.clock)
    # Only a change of the reason is an Event by itself.
    if (skip := status.last_skip) and skip != before.last_skip and before.reason_code == status.reason_code:
        await world.records.post_event(obj, skip.reason_code, message, warning=False)


async def _prune(schedule: _Schedule, world: World) -> None:
    """Delete old runs. An undecided Proposal would go with its run, and a decided one keeps its evidence by itself."""
    last, watched = schedule.status.last_run, schedule.status.evaluation
    kept = [last.uid] if last and last.reserved else []
    kept += [watched.reference.uid] if watched and watched.reference else []
    for child in children.beyond_limits(schedule.spec, schedule.runs, kept):
        # A Proposal whose review was void is gone for a moment, until its run publishes it again.
        if not (child.status.void_proposal or await _open_proposal(schedule, child.status.proposal, world)):
            with contextlib.suppress(Conflict):
                await world.records.delete(child.obj)


def _pause(schedule: _Schedule, world: World, *, waiting: bool) -> Next:
    ready, tick = schedule.status.condition("Ready"), schedule.status.next_schedule_time
    delays = [max(0.0, -world.clock.since(tick))] if tick else []
    if waiting and ready:
        delays.append(min(max(world.clock.since(ready.last_transition_time), _SOONEST), _LATEST))
    return min(delays, default=None)
