"""Reconciles an Activation: make the approved write at most once, and record what became of it."""

import contextlib
from collections.abc import AsyncIterator

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.live import LiveStatus, Restart
from hone.api.names import Object
from hone.api.proposal import ProposalSpec
from hone.engine.activation import canary_pods, journal_write
from hone.engine.activation.authorization import Blocked, Refusal, Wait, WriteRequest, asked_to_abort, resolve
from hone.engine.activation.target_write import Delivery, TargetWriter, concluded
from hone.engine.targets.write_journal import Journal, JournalEntry, revert_command
from hone.engine.world import World
from hone.ports.clock import Clock
from hone.ports.records import Key, Reader, Records
from hone.ports.store import Unavailable
from hone.reconcile import canary, drift, live, owed, proposal, restarts, reversal
from hone.reconcile.applied import Applied
from hone.reconcile.queue import Next
from hone.reconcile.status import reason_for, set_health, write_status


async def reconcile(key: Key, obj: Object | None, world: World) -> Next:
    if obj is None:
        return await _clear_away(key, world)
    status = ActivationStatus.model_validate(obj.get("status", {}))
    if status.outcome:
        await reversal.note(obj, status, world.records, world.clock)
        applied = Applied(obj, status, world.records, world.clock) if status.outcome == "applied" else None
        following = await _follow(applied, world) if applied else None
        obj = applied.obj if applied else obj
        sweeping = await canary.sweep(obj, status, world)
        # Last, so that a store which is slow to fail holds up no rollout.
        owing = await owed.hand_in(obj, status, world)
        return min(filter(None, [following, sweeping, owing]), default=None)
    try:
        await _write_once(key, obj, status, world)
    except Unavailable:
        abort = revert_command(key.name, key.namespace)
        message = f"The store does not answer. Nothing is written until it does. To give the change up: {abort}"
        return await _wait(obj, Blocked(names.WAITING_FOR_STORE, message, abort), world)
    except Wait as wait:
        return await _wait(obj, wait, world)
    return None


async def _wait(obj: Object, wait: Wait, world: World) -> Next:
    if isinstance(wait, Blocked):
        # As it was last written, since the pass broke off halfway.
        status = ActivationStatus.model_validate(obj.get("status", {}))
        set_health(status, "working", wait.reason, wait.message, wait.command)
        await write_status(obj, status, world.records, world.clock)
    if wait.on:
        world.wake(wait.on)
    return wait.seconds


async def _clear_away(key: Key, world: World) -> Next:
    """Leave nothing of a deleted Activation that could still have an effect."""
    # The garbage collector removes a canary's copies with their owner, unless it is told to leave them.
    if world.settings.clustered:
        await canary_pods.remove(key.namespace, key.name, world.records)
    for entry in await Journal(world.records, key.namespace).find({names.WRITE_STATE: "open"}):
        if entry.intent.activation == key.name:
            async with world.locks.named("target", key.namespace, entry.intent.target.name):
                try:
                    await journal_write.settle(entry, world.records)
                except Blocked as blocked:
                    return blocked.seconds
    return None


async def _write_once(key: Key, obj: Object, status: ActivationStatus, world: World) -> None:
    """Give the Activation its outcome, or raise Wait."""
    # Its own intent comes first: once there is one, a Proposal that has since been deleted proves nothing.
    own = await _own_entry(obj, world.records)
    try:
        async with _abortable(obj, world.records):
            request: WriteRequest | Refusal = await _resolve(obj, status, world)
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


async def _resolve(obj: Object, status: ActivationStatus, world: World) -> WriteRequest:
    ready = status.condition("Ready")
    if ready and ready.reason == names.WAITING_FOR_STORE and not (status.canary and status.canary.running):
        # A store may be slow to fail, so it is asked before the target's lock is taken, which reverts need.
        world.store.check()
    try:
        return await resolve(obj, world.records, world.admission)
    except Wait:
        # An apply waits for its review to be recorded, and that takes the store.
        if "proposal" in obj["spec"]:
            world.store.check()
        raise


@contextlib.asynccontextmanager
async def _abortable(obj: Object, records: Reader) -> AsyncIterator[None]:
    """Give the write up if the store is down and a revert waits for its outcome, which must not wait for the store."""
    try:
        yield
    except Unavailable:
        if (revert := await asked_to_abort(obj, records)) is None:
            raise
        aborted = f'Activation "{revert}" aborted it while it waited for the store, so nothing was written.'
        raise Refusal("WriteAborted", f"{aborted} To write the change, create another Activation.") from None


async def _follow(applied: Applied, world: World) -> Next:
    """Watch over a write that was made: its drift, its rollouts, and its live measurement."""
    await drift.watch(applied, world.locks)
    rolling = await restarts.follow(applied, world.locks, world.settings)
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


async def _carry_out(
    obj: Object, status: ActivationStatus, request: WriteRequest | Refusal, own: JournalEntry | None, world: World
) -> Delivery:
    if own and (own := await journal_write.settle(own, world.records)):
        return concluded(own)
    if isinstance(request, Refusal):
        return Delivery(request.why)
    writer = TargetWriter(world.records, world.runs, world.clock, world.settings)
    try:
        async with _abortable(obj, world.records):
            return await writer.deliver(obj, request, lambda: _claim(obj, status, world.records, world.clock))
    except Refusal as refusal:
        return Delivery(refusal.why)


async def _plan_what_follows(obj: Object, status: ActivationStatus, entry: JournalEntry, records: Reader) -> None:
    if entry.state != "applied":
        return
    status.restarts = [Restart(**dict(each)) for each in entry.intent.restart]
    name = obj["spec"].get("proposal")
    source = await records.get(names.PROPOSAL, obj["metadata"]["namespace"], name) if name else None
    if source:
        owed.note(status, "looks")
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
            await _plan_what_follows(obj, status, entry, world.records)
        if entry.state == "applied" and spec.get("proposal"):
            await proposal.mark_used(namespace, spec["proposal"], intent.activation, world.records, world.clock)
        elif entry.state == "applied":
            await drift.mark_reverted(namespace, spec["revert"], intent, world.records, world.clock)
    status.outcome, status.finished_at = delivery.outcome, world.clock.precise_timestamp()
    why = delivery.why
    ready = delivery.outcome in ("applied", "already-applied") or why.reason == "NothingWritten"
    status.reason_code = why.reason
    set_health(status, "ready" if ready else "stalled", reason_for(delivery.outcome), str(why), why.command)
    owed.note(status, "outcome")
    await write_status(obj, status, world.records, world.clock)
