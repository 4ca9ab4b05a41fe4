"""Reconciles an Activation: make the approved write at most once, and record what became of it."""

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.live import LiveStatus, Restart
from hone.api.names import Object
from hone.api.proposal import ProposalSpec
from hone.engine.activation import canary_pods
from hone.engine.activation.authorization import Refusal, Wait, WriteRequest, resolve
from hone.engine.activation.target_write import Delivery, TargetWriter, concluded, recover
from hone.engine.notifications import messages
from hone.engine.proof import looks
from hone.engine.proof.verify import run_of
from hone.engine.runtime.registry import Runs
from hone.engine.targets.write_journal import Journal, JournalEntry
from hone.engine.world import World
from hone.ports.clock import Clock
from hone.ports.records import Key, Reader, Records
from hone.reconcile import canary, drift, live, proposal, restarts
from hone.reconcile.applied import Applied
from hone.reconcile.queue import Next
from hone.reconcile.status import reason_for, set_health, write_status

_SETTLING_CHECK_SECONDS = 2.0


async def reconcile(key: Key, obj: Object | None, world: World) -> Next:
    if obj is None:
        # The garbage collector removes a canary's copies with their owner, unless it is told to leave them.
        if world.settings.clustered:
            await canary_pods.remove(key.namespace, key.name, world.records)
        return None
    status = ActivationStatus.model_validate(obj.get("status", {}))
    if status.outcome:
        applied = Applied(obj, status, world.records, world.clock) if status.outcome == "applied" else None
        following = await _follow(applied, world) if applied else None
        sweeping = await canary.sweep(applied.obj if applied else obj, status, world)
        return min(filter(None, [following, sweeping]), default=None)
    try:
        await _write_once(key, obj, status, world)
    except Wait as wait:
        if wait.on:
            world.wake(wait.on)
        return wait.seconds
    return None


async def _write_once(key: Key, obj: Object, status: ActivationStatus, world: World) -> None:
    """Give the Activation its outcome, or raise Wait."""
    # Its own intent comes first: once there is one, a Proposal that has since been deleted proves nothing.
    own = await _own_entry(obj, world.records)
    try:
        request: WriteRequest | Refusal = await resolve(obj, world.records, world.admission)
    except Refusal as refusal:
        request = refusal
    if not isinstance(request, Refusal):
        status.effect, status.target, status.idempotency_key = request.effect, request.target, request.key
    request = await canary.tried(obj, status, request, world)
    target = own.intent.target if own else status.target
    async with world.locks.named("target", key.namespace, target.name if target else ""):
        # Read again: had this Activation been deleted meanwhile, another would have settled its intent.
        delivery = await _carry_out(obj, status, request, own and await _own_entry(obj, world.records), world)
        await canary.remove_copies(obj, status, world)
        await _finish(obj, status, delivery, world)


async def _follow(applied: Applied, world: World) -> Next:
    """Watch over a write that was made: its drift, its rollouts, and its live measurement."""
    await drift.watch(applied, world.locks)
    rolling = await restarts.follow(applied, world.store, world.locks, world.settings)
    measuring = await live.measure(applied, world.store, world.runs, world.settings)
    # Without a cluster nothing stays running, so the next command that changes something looks again.
    return min(filter(None, [rolling, measuring]), default=None) if world.settings.clustered else None


async def _own_entry(obj: Object, records: Reader) -> JournalEntry | None:
    """Return the Activation's journal entry. Its claim comes first, so one that the status lacks is a forgery."""
    meta, status = obj["metadata"], ActivationStatus.model_validate(obj.get("status", {}))
    found = await Journal(records, meta["namespace"]).find({names.WRITER: meta["uid"]})
    claimed = (status.idempotency_key, status.target) if status.attempts else None
    return next((each for each in found if (each.intent.key, each.intent.target) == claimed), None)


async def _claim(obj: Object, status: ActivationStatus, records: Records, clock: Clock) -> None:
    """Announce the write in the status. An earlier pass's late refusal shares its version, so only one can land."""
    status.attempts = (status.attempts or 0) + 1
    set_health(status, "working", "Writing", "Saving the prior bytes, then writing.")
    obj |= await write_status(obj, status, records, clock)


async def _outwait(obj: Object, status: ActivationStatus, since: str, refusal: Refusal, world: World) -> None:
    """Wait until an unanswered write can no longer arrive, before it is called unwritten."""
    if (left := world.settings.write_lifetime - world.clock.since(since)) > 0:
        world.settling[obj["metadata"]["uid"]] = since
        message = f"The write was interrupted and may still arrive. If it does not, the outcome is {refusal.outcome}."
        set_health(status, "working", "Settling", message)
        await write_status(obj, status, world.records, world.clock)
        raise Wait(min(left, _SETTLING_CHECK_SECONDS))


async def _carry_out(
    obj: Object, status: ActivationStatus, request: WriteRequest | Refusal, own: JournalEntry | None, world: World
) -> Delivery:
    # Taken out, so that the wait starts again if this pass sends the write once more.
    since = world.settling.pop(obj["metadata"]["uid"], None) or world.clock.precise_timestamp()
    if own and (own := await recover(own, world.records)).state != "open":
        return concluded(own)
    try:
        if isinstance(request, Refusal):
            raise request
        writer = TargetWriter(world.records, world.runs, world.clock, world.settings)
        return await writer.deliver(obj, request, own, lambda: _claim(obj, status, world.records, world.clock))
    except Refusal as refusal:
        if own and (left := await Journal(world.records, obj["metadata"]["namespace"]).get(own.intent.key)):
            await _outwait(obj, status, since, refusal, world)
            if (left := await recover(left, world.records)).state != "open":
                return concluded(left)
            await world.records.delete(left.obj)
        return Delivery(refusal.why)


async def _plan_what_follows(
    obj: Object, status: ActivationStatus, entry: JournalEntry, records: Reader, runs: Runs
) -> None:
    if entry.state != "applied":
        return
    status.restarts = [Restart(**dict(each)) for each in entry.intent.restart]
    name = obj["spec"].get("proposal")
    source = await records.get(names.PROPOSAL, obj["metadata"]["namespace"], name) if name else None
    await looks.start_again(await run_of(source, records, runs) if source else None)
    measured = ProposalSpec.model_validate(source["spec"]).sealed.live if source else None
    if measured and measured.type != "rollout":
        status.live = LiveStatus(type=measured.type)


async def _finish(obj: Object, status: ActivationStatus, delivery: Delivery, world: World) -> None:
    namespace, spec = obj["metadata"]["namespace"], obj["spec"]
    if entry := delivery.entry:
        intent = entry.intent
        status.effect, status.target, status.idempotency_key = intent.effect, intent.target, intent.key
        status.before_digest, status.after_digest = intent.before_digest, intent.after_digest
        if intent.activation_uid == obj["metadata"]["uid"]:
            status.backup, status.written = entry.obj["metadata"]["name"], intent.written
            await _plan_what_follows(obj, status, entry, world.records, world.runs)
        if entry.state == "applied" and spec.get("proposal"):
            await proposal.mark_used(namespace, spec["proposal"], intent.activation, world.records, world.clock)
        elif entry.state == "applied":
            await drift.mark_reverted(namespace, spec["revert"], intent, world.records, world.clock)
    status.outcome, status.finished_at = delivery.outcome, world.clock.precise_timestamp()
    why = delivery.why
    ready = delivery.outcome in ("applied", "already-applied") or why.reason == "NothingWritten"
    status.reason_code = why.reason
    set_health(status, "ready" if ready else "stalled", reason_for(delivery.outcome), str(why), why.command)
    await messages.activation_finished(obj, status, world.records, world.store, world.clock)
    await write_status(obj, status, world.records, world.clock)
