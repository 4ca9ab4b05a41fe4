"""Measures a change live after it is written, and undoes it if it harms."""

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.base import MESSAGE_LENGTH, seconds
from hone.api.errors import cut
from hone.api.live import Live, LiveStatus, LiveVerdict, Rate
from hone.api.names import Object
from hone.api.proposal import ProposalSpec
from hone.api.reasons import LiveReason
from hone.api.run import RunSpec, RunStatus
from hone.engine.activation import guards, live_comparison, yardstick_update
from hone.engine.activation.authorization import RETRY_SECONDS
from hone.engine.activation.live_comparison import Windows
from hone.engine.activation.prometheus import NoData
from hone.engine.phases import replay
from hone.engine.proof.verify import run_of
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged
from hone.engine.runtime.settings import Settings
from hone.engine.targets.write_journal import Journal
from hone.measure.live import verdict
from hone.ports.clock import epoch, from_epoch, precise_timestamp
from hone.ports.records import Records, Refused
from hone.ports.store import Store, Unavailable
from hone.reconcile import owed
from hone.reconcile.applied import Applied
from hone.reconcile.queue import Next
from hone.reconcile.status import reason_for

_SAMPLES, _LONGEST_PAUSE = 100, 60.0
# How long after the window a server that does not answer is still asked.
_LONGEST_GRACE = 600.0


class _Ended(Exception):
    def __init__(self, reason: LiveReason, message: str, verdict: LiveVerdict = "unavailable") -> None:
        super().__init__(message)
        self.reason = reason
        self.verdict: LiveVerdict = verdict


async def measure(applied: Applied, store: Store, runs: Runs, settings: Settings) -> Next:
    """Take the next sample, if the write is still being measured, and record the verdict once there is one."""
    live = applied.status.live
    if live is None or live.verdict != "measuring":
        return None
    proposal, pause = await applied.proposal(), None
    sealed = ProposalSpec.model_validate(proposal["spec"]).sealed if proposal else None
    try:
        if not (proposal and sealed and sealed.live):
            raise _Ended("NotFound", "Its Proposal was deleted, and with it what to measure.")
        pause = await _step(applied, live, sealed.live, proposal, store, runs, settings)
    except _Ended as ended:
        live.verdict, live.reason_code, live.message = ended.verdict, ended.reason, str(ended)
        if live.verdict == "regressed":
            owed.note(applied.status, "regression")
        if sealed and yardstick_update.contradicts(live, sealed):
            owed.note(applied.status, "yardstick")
    except Unavailable:
        live.message, pause = "The store does not answer, so measuring waits for it.", RETRY_SECONDS
    live.message = cut(live.message, MESSAGE_LENGTH)
    await applied.save()
    if live.verdict != "measuring":
        reason, bad = f"Live{reason_for(live.verdict)}", live.verdict in ("regressed", "unavailable")
        await applied.records.post_event(applied.obj, reason, live.message, warning=bad)
    return pause


async def _step(
    applied: Applied, live: LiveStatus, spec: Live, proposal: Object, store: Store, runs: Runs, settings: Settings
) -> Next:
    """Bring the figures up to date, and say how long to wait. Raises _Ended with the final verdict."""
    clock = applied.clock
    now = clock.now().timestamp()
    # The revert is created before the verdict is written, so that it is created once whenever a crash comes.
    if (made := await applied.own_revert()) and spec.on_regression == "revert" and _regressed(live, spec):
        live.revert = made
        raise _Ended("Measured", f'{live_comparison.describe(live, spec)} Activation "{made}" reverts it.', "regressed")
    if not await applied.in_place():
        raise _final(live, spec, "TargetChanged", "Measuring ended early, since the target changed again.")
    if (start := _start(applied.status, live, spec, now)) is None:
        return settings.tick
    if now <= start:
        live.message = f"Measuring starts at {live.start}."
        return max(0.05, start - now)
    pause, over = settings.tick, False
    # Figures that were saved as a regression stand, since the revert that they asked for may yet arrive.
    if not _regressed(live, spec):
        if spec.replay:
            over = await _replayed(applied.obj, live, spec, proposal, applied.records, runs)
        else:
            pause = min(max(1.0, seconds(spec.window) / _SAMPLES), _LONGEST_PAUSE if settings.clustered else 1.0)
            if live.looked_at and 0 <= (since := clock.since(live.looked_at)) < pause:
                return pause - since
            over = await _sampled(applied, live, spec, start, store)
    if _regressed(live, spec):
        figures, then = live_comparison.describe(live, spec), await applied.undo(live, spec)
        raise _Ended("Measured", f"{figures} {then}", "regressed")
    if over:
        raise _final(live, spec)
    return pause


def _start(status: ActivationStatus, live: LiveStatus, spec: Live, now: float) -> float | None:
    """Return when measuring starts, or None while a rollout goes on."""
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
    live.start = precise_timestamp(from_epoch(start))
    return start


async def _sampled(applied: Applied, live: LiveStatus, spec: Live, start: float, store: Store) -> bool:
    """Take a sample from Prometheus or from feedback, and return whether the window is over."""
    status, namespace, records, clock = applied.status, applied.namespace, applied.records, applied.clock
    now = clock.now().timestamp()
    journal = await Journal(records, namespace).find({names.BACKUP_OF: applied.target.uid})
    own = next((e.intent.time for e in journal if e.intent.key == applied.key), status.finished_at or "")
    windows = Windows.of(spec, epoch(own), start, journal)
    # Its own status wakes an Activation, and every sample from Prometheus changes that.
    live.looked_at = clock.precise_timestamp() if spec.prometheus else None
    try:
        if spec.prometheus:
            sample = await live_comparison.from_prometheus(spec, live, windows, namespace, records, clock)
        else:
            sample = await live_comparison.from_feedback(spec, status, windows, namespace, records, store, now)
    except NoData as error:
        live.current = live.delta = live.interval = None
        if now >= windows.end + (min(windows.length / 2, _LONGEST_GRACE) if spec.prometheus else 0):
            raise _Ended("NoData", str(error)) from None
        live.message = f"No data so far. {error}"
        return False
    live_comparison.record(live, sample, spec)
    live.message = live_comparison.describe(live, spec)
    return now >= windows.end


async def _replayed(obj: Object, live: LiveStatus, spec: Live, proposal: Object, records: Records, runs: Runs) -> bool:
    """Start the replay or read its result, and return whether it is over."""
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
    fell = live.interval is not None and verdict(live.interval, spec.margin) == "regressed"
    return fell or guards.broken(live.guards)


def _final(live: LiveStatus, spec: Live, reason: LiveReason = "Measured", note: str = "") -> _Ended:
    some = bool(live.baseline and live.current and live.baseline.samples and live.current.samples)
    result = verdict(live.interval, spec.margin) if live.interval else "inconclusive" if some else "unavailable"
    if result in ("improved", "no-worse") and not guards.kept(spec, live.guards):
        result = "inconclusive"
    return _Ended(reason, f"{note} {live_comparison.describe(live, spec)}".strip(), result)
