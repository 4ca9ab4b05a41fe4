"""What follows a write: roll the workloads, measure the change live, and undo it if it harms."""

from datetime import UTC, datetime

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.base import MESSAGE_LENGTH, seconds
from hone.api.errors import cut
from hone.api.live import Live, LiveStatus, LiveVerdict, Rate, Restart
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, Sealed
from hone.api.reasons import LiveReason
from hone.api.run import RunSpec, RunStatus
from hone.engine.activation import live_comparison as looking
from hone.engine.activation import rollout, yardstick_update
from hone.engine.activation.live_comparison import Windows, epoch
from hone.engine.activation.prometheus import NoData
from hone.engine.notifications import messages
from hone.engine.phases import replay
from hone.engine.proof.verify import run_of
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged
from hone.engine.targets.write_journal import Journal, marked, revert_command
from hone.engine.world import World
from hone.measure.live import verdict
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Reader, Records, Refused
from hone.ports.store import Store
from hone.profiles.profile import Profile
from hone.reconcile.queue import Next
from hone.reconcile.status import reason_for, set_health, write_status

_LOOKS, _LONGEST_PAUSE = 100, 60.0
# How long after the window a server that does not answer is still asked.
_LONGEST_GRACE = 600.0
_WATCHING_TICKS = 3


class _Ended(Exception):
    def __init__(self, reason: LiveReason, message: str, verdict: LiveVerdict = "unavailable") -> None:
        super().__init__(message)
        self.reason = reason
        self.verdict: LiveVerdict = verdict


async def follow(obj: Object, status: ActivationStatus, world: World) -> Next:
    """Call it for an applied Activation."""
    if any(each.followed for each in status.restarts):
        obj = await _roll(obj, status, world)
    if _blamed(status):
        obj = await _regress_on_rollout(obj, status, world.records, world.store, world.clock)
    followed = [each for each in status.restarts if each.followed]
    pause = min((world.settings.tick * (_WATCHING_TICKS if each.watching else 1) for each in followed), default=None)
    if status.live and status.live.verdict == "measuring":
        pause = min(filter(None, [pause, await _measure(obj, status, status.live, world)]), default=None)
    # Without a cluster nothing stays running, so the next command that changes something looks again.
    return pause if world.settings.clustered else None


async def _target(obj: Object, status: ActivationStatus, records: Reader) -> Object | None:
    assert status.target is not None
    target = await records.get(names.CONFIG_MAP, obj["metadata"]["namespace"], status.target.name)
    return target if target and target["metadata"]["uid"] == status.target.uid else None


async def _roll(obj: Object, status: ActivationStatus, world: World) -> Object:
    namespace, key = obj["metadata"]["namespace"], status.idempotency_key or ""
    async with world.locks.named("target", namespace, status.target.name if status.target else ""):
        latest = marked(await _target(obj, status, world.records), key)
        write = rollout.Write(namespace, key, status.effect or "apply", status.finished_at or "", latest)
        followed = [each for each in status.restarts if each.followed]
        for restart in followed:
            await rollout.advance(restart, write, world.records, world.clock, world.settings)
            restart.message = cut(restart.message, MESSAGE_LENGTH)
            if restart.state == "refused":
                await world.records.post_event(obj, "RestartRefused", restart.message, warning=True)
    if broken := next((each for each in followed if each.broken), None):
        # Writing this condition posts the Warning.
        set_health(status, "stalled", "RolloutFailed", _failure(broken))
        if not _blamed(status):
            await messages.rollout_failed(obj, status, broken, world.records, world.store, world.clock)
    return await write_status(obj, status, world.records, world.clock)


def _failure(restart: Restart) -> str:
    return f'The rollout of {restart.kind} "{restart.name}" failed. {restart.message}'


def _blamed(status: ActivationStatus) -> Restart | None:
    """A failed rollout that is a regression, and is not yet recorded as one."""
    if status.effect != "apply" or (status.live and status.live.verdict == "regressed"):
        return None
    return next((each for each in status.restarts if each.state == "failed"), None)


async def _regress_on_rollout(
    obj: Object, status: ActivationStatus, records: Records, store: Store, clock: Clock
) -> Object:
    """It replaces any other verdict: figures from pods that keep crashing, or from the old ones, are no good news."""
    failed, name = _blamed(status), obj["spec"].get("proposal")
    assert failed is not None
    proposal = await records.get(names.PROPOSAL, obj["metadata"]["namespace"], name) if name else None
    spec = ProposalSpec.model_validate(proposal["spec"]).sealed.live if proposal else None
    live = LiveStatus(
        type="rollout", verdict="regressed", reason_code="RolloutFailed", run=status.live.run if status.live else None
    )
    then = await _undo(obj, status, live, spec, records, clock)
    status.live, live.message = live, cut(f"{_failure(failed)} {then}", MESSAGE_LENGTH)
    set_health(
        status,
        "stalled",
        "RolloutFailed",
        live.message,
        revert_command(obj["metadata"]["name"], obj["metadata"]["namespace"]),
    )
    await messages.regression(obj, status, records, store, clock)
    obj = await write_status(obj, status, records, clock)
    await records.post_event(obj, "LiveRegressed", live.message, warning=True)
    return obj


async def _measure(obj: Object, status: ActivationStatus, live: LiveStatus, world: World) -> Next:
    proposal = await world.records.get(names.PROPOSAL, obj["metadata"]["namespace"], obj["spec"]["proposal"])
    sealed = ProposalSpec.model_validate(proposal["spec"]).sealed if proposal else None
    pause = None
    try:
        if not (proposal and sealed and sealed.live):
            raise _Ended("NotFound", "Its Proposal was deleted, and with it what to measure.")
        pause = await _step(obj, status, live, sealed.live, proposal, world)
    except _Ended as ended:
        live.verdict, live.reason_code, live.message = ended.verdict, ended.reason, str(ended)
        if sealed:
            await _concluded(obj, status, sealed, world)
    live.message = cut(live.message, MESSAGE_LENGTH)
    await write_status(obj, status, world.records, world.clock)
    if live.verdict != "measuring":
        reason = f"Live{reason_for(live.verdict)}"
        await world.records.post_event(obj, reason, live.message, warning=live.verdict in ("regressed", "unavailable"))
    return pause


async def _concluded(obj: Object, status: ActivationStatus, sealed: Sealed, world: World) -> None:
    """What a final verdict sets off. It is called before the verdict is written, so a crash repeats it."""
    assert status.live is not None
    if status.live.verdict == "regressed":
        await messages.regression(obj, status, world.records, world.store, world.clock)
    await yardstick_update.record(obj, status.live, sealed, world.records, world.store, world.runs, world.clock)


async def _step(
    obj: Object, status: ActivationStatus, live: LiveStatus, spec: Live, proposal: Object, world: World
) -> Next:
    """Raises _Ended with the final verdict."""
    now = world.clock.now().timestamp()
    # The revert is created before the verdict is written, so that it is created once whenever a crash comes.
    if (
        (made := await _own_revert(obj, status, world.records))
        and spec.on_regression == "revert"
        and _regressed(live, spec)
    ):
        live.revert = made
        raise _Ended("Measured", f'{looking.describe(live, spec)} Activation "{made}" reverts it.', "regressed")
    if not await _in_place(obj, status, world.records):
        raise _final(live, spec, "TargetChanged", "Measuring ended early, since the target changed again.")
    if (start := _start(status, live, spec, now)) is None:
        return world.settings.tick
    if now <= start:
        live.message = f"Measuring starts at {live.start}."
        return max(0.05, start - now)
    pause = world.settings.tick
    if spec.replay:
        over = await _replayed(obj, live, spec, proposal, world.records, world.runs)
    else:
        pause = min(max(1.0, seconds(spec.window) / _LOOKS), _LONGEST_PAUSE if world.settings.clustered else 1.0)
        if live.looked_at and 0 <= (since := world.clock.since(live.looked_at)) < pause and not _regressed(live, spec):
            return pause - since
        over = await _looked(obj, status, live, spec, start, world.records, world.store, world.clock)
    if _regressed(live, spec):
        figures, then = looking.describe(live, spec), await _undo(obj, status, live, spec, world.records, world.clock)
        raise _Ended("Measured", f"{figures} {then}", "regressed")
    if over:
        raise _final(live, spec)
    return pause


async def _in_place(obj: Object, status: ActivationStatus, records: Reader) -> bool:
    target = await _target(obj, status, records)
    return not status.reverted_by and target is not None and Profile.of(target).digest == status.after_digest


def _start(status: ActivationStatus, live: LiveStatus, spec: Live, now: float) -> float | None:
    """None while a rollout goes on."""
    if live.start:
        return epoch(live.start)
    written = epoch(status.finished_at or "")
    # A replay runs its own pods.
    restarts = [] if spec.replay else status.restarts
    unrolled = [each for each in restarts if each.state != "done"]
    if late := min(unrolled, key=lambda each: each.followed, default=None):
        why = f'{late.kind} "{late.name}" has not rolled, so the agent may not have the change. {late.message}'
        if not late.followed or now > written + max(seconds(spec.window), _LONGEST_GRACE):
            raise _Ended("NotRolledOut", why)
        live.message = f'Waiting for {late.kind} "{late.name}" to roll.'
        return None
    start = max([written, *(epoch(each.finished_at or "") for each in restarts)]) + seconds(spec.initial_delay)
    live.start = datetime.fromtimestamp(start, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return start


async def _looked(
    obj: Object,
    status: ActivationStatus,
    live: LiveStatus,
    spec: Live,
    start: float,
    records: Reader,
    store: Store,
    clock: Clock,
) -> bool:
    """Whether the window is over."""
    namespace, now = obj["metadata"]["namespace"], clock.now().timestamp()
    journal = await Journal(records, namespace).find({names.BACKUP_OF: status.target.uid if status.target else ""})
    own = next((e.intent.time for e in journal if e.intent.key == status.idempotency_key), status.finished_at or "")
    windows = Windows.of(spec, epoch(own), start, journal)
    # Its own status wakes an Activation, and every look at Prometheus changes that.
    live.looked_at = clock.precise_timestamp() if spec.prometheus else None
    try:
        if spec.prometheus:
            look = await looking.from_prometheus(spec, live, windows, namespace, records, clock)
        else:
            look = await looking.from_feedback(spec, status, windows, namespace, records, store)
    except NoData as error:
        live.current = live.delta = live.interval = None
        if now >= windows.end + (min(windows.length / 2, _LONGEST_GRACE) if spec.prometheus else 0):
            raise _Ended("NoData", str(error)) from None
        live.message = f"No data so far. {error}"
        return False
    looking.record(live, look, spec)
    live.message = looking.describe(live, spec)
    return now >= windows.end


async def _replayed(obj: Object, live: LiveStatus, spec: Live, proposal: Object, records: Records, runs: Runs) -> bool:
    """Whether the replay is over."""
    original = await run_of(proposal, records, runs)
    assert spec.replay is not None
    try:
        if original is None:
            raise Damaged("The store does not hold the Proposal's run.")
        wanted = replay.request(obj, spec.replay, original)
        name = wanted["metadata"]["name"]
        run = await records.get(names.RUN, obj["metadata"]["namespace"], name)
        if run is None and live.run:
            raise _Ended("ReplayFailed", f'ImprovementRun "{name}", which made the replay, was deleted.')
        run, live.run = run or await records.create(wanted), name
    except (Damaged, Refused) as error:
        raise _Ended("ReplayFailed", f"The replay cannot start. {error}") from None
    # Anyone who may start runs could have taken its name, to choose the verdict.
    editable = dict.fromkeys(("budget", "suspend", "resumes"))
    expected, actual = (RunSpec.model_validate(each["spec"]).dump() | editable for each in (wanted, run))
    if expected != actual:
        raise _Ended("ReplayFailed", f'ImprovementRun "{name}" is not the replay that was approved.')
    status = RunStatus.model_validate(run.get("status", {}))
    live.message = f'ImprovementRun "{name}" is replaying fresh tasks.'
    if status.outcome is None:
        return False
    if (result := status.replayed) is None:
        raise _Ended("ReplayFailed", f"The replay ended {status.outcome}. {status.summary}")
    live.baseline, live.current = (
        Rate(rate=each, samples=result.units) for each in (result.baseline, result.candidate)
    )
    if result.units >= spec.min_samples:
        live.delta, live.interval = result.delta, result.interval
    return True


def _regressed(live: LiveStatus, spec: Live) -> bool:
    return live.interval is not None and verdict(live.interval, spec.margin) == "regressed"


def _final(live: LiveStatus, spec: Live, reason: LiveReason = "Measured", note: str = "") -> _Ended:
    some = bool(live.baseline and live.current and live.baseline.samples and live.current.samples)
    result = verdict(live.interval, spec.margin) if live.interval else "inconclusive" if some else "unavailable"
    return _Ended(reason, f"{note} {looking.describe(live, spec)}".strip(), result)


def _revert_name(status: ActivationStatus) -> str:
    return f"revert-{(status.idempotency_key or '')[:12]}"


async def _own_revert(obj: Object, status: ActivationStatus, records: Reader) -> str | None:
    made = await records.get(names.ACTIVATION, obj["metadata"]["namespace"], _revert_name(status))
    return _revert_name(status) if made and made["spec"].get("revert") == obj["metadata"]["name"] else None


async def _undo(
    obj: Object, status: ActivationStatus, live: LiveStatus, spec: Live | None, records: Records, clock: Clock
) -> str:
    """Create the revert if the run asks for one, and say what was done."""
    meta = obj["metadata"]
    by_hand = f"To undo it: {revert_command(meta['name'], meta['namespace'])}"
    if spec is None or spec.on_regression != "revert":
        return by_hand
    if not await _own_revert(obj, status, records):
        # The look may have taken long enough for the target to change.
        if not await _in_place(obj, status, records):
            return f"The target has changed again, so Hone does not revert it. {by_hand}"
        # The figures go first: after a crash they are what shows that the revert is this verdict's.
        obj.update(await write_status(obj, status, records, clock))
        metadata = {"name": _revert_name(status), "namespace": meta["namespace"]}
        try:
            await records.create(names.activation(metadata, revert=meta["name"]))
        except (Conflict, Refused) as error:
            if not await _own_revert(obj, status, records):
                return f"No revert could be made: {cut(str(error), 300)} {by_hand}"
    live.revert = _revert_name(status)
    return f'Activation "{live.revert}" reverts it.'
