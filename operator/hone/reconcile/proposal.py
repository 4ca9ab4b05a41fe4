"""Reconciles a Proposal: records reviews, says whether it is stale or reverted, and asks for its Activation."""

import contextlib

from hone.api import names
from hone.api.canary import CanaryRecord
from hone.api.errors import cut, quote
from hone.api.names import Object
from hone.api.proposal import REVIEWS_KEPT, ProposalSpec, ProposalStatus, RecordedReview
from hone.engine.activation import admission_trust
from hone.engine.notifications import messages
from hone.engine.proof.verify import run_of
from hone.engine.runtime.run import Damaged
from hone.engine.targets import deployed_agent
from hone.engine.targets.write_journal import Journal, apply_key
from hone.engine.world import World
from hone.measure.verdict import describe_result
from hone.ports.admission import Admission
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Key, Reader, Records, Refused
from hone.profiles.profile import Profile
from hone.reconcile import reversal, whole_diff
from hone.reconcile.queue import Next
from hone.reconcile.status import reason_for, set_condition, set_health, write_status

_RECHECK_SECONDS = 10
_NO_DIFF = "DiffUnpublished"
_LOST = "Its figures cannot be verified, so it cannot be applied. Restore the store from a backup, or run again."
_CANARY = {
    "running": "decides whether it is written",
    "stopped": "showed that it does harm, so it is never written",
    "timed-out": "had no verdict, so it was not written",
    "aborted": "was aborted, so it was not written",
}


async def reconcile(key: Key, obj: Object | None, world: World) -> Next:
    if obj is None:
        # It may have been the last thing that cited a deleted run's evidence.
        world.wake(Key(names.RUN, key.namespace, key.name.rpartition("-")[0]))
        return None
    spec, status = ProposalSpec.model_validate(obj["spec"]), ProposalStatus.model_validate(obj.get("status", {}))
    if await _orphaned(key, spec, world.records):
        await world.records.delete(obj)
        return None
    guarded = True
    if not (spec.review and spec.review.final):
        guarded = await admission_trust.note_undecided(obj, status, world.admission, world.clock)
    elif not await _stands(obj, spec, status, world.admission):
        await _withdraw(obj, spec, world)
        return None
    if spec.review and not status.has_copied(spec.review):
        recorded = RecordedReview(**dict(spec.review), time=world.clock.precise_timestamp())
        status.reviews = [*status.reviews, recorded][-REVIEWS_KEPT:]
    if status.activation is None:
        async with world.locks.named("target", key.namespace, spec.sealed.target.name):
            await _check_target(key, spec, status, world.records)
    if status.activation:
        known = status.reversal
        status.reversal = await reversal.latest(apply_key(spec.digest), known, key.namespace, world.records)
        if status.reversal != known:
            # A revert works while the store is down, so it is shown before the store is asked anything.
            obj = await _write(obj, spec, status, world.records, world.clock)
    await _check_evidence(obj, spec, status, world)
    if status.state is None and not (spec.review and spec.review.final):
        await messages.proposal_waits(obj, spec.sealed, world.records, world.store, world.clock)
    obj = await _write(obj, spec, status, world.records, world.clock)
    if status.state == "approved" and spec.sealed.activation.mode == "automatic" and not status.activation_requested:
        metadata = {"name": key.name, "namespace": key.namespace, "labels": {names.RUN_NAME: spec.sealed.run}}
        with contextlib.suppress(Conflict):
            await world.records.create(names.activation(metadata, proposal=key.name))
        status.activation_requested = True
        await _write(obj, spec, status, world.records, world.clock)
    # Deployments, Secrets and admission policies are not watched.
    usable = status.state in ("awaiting-review", "approved") and deployed_agent.is_watched(spec.sealed)
    return _RECHECK_SECONDS if (usable or not guarded) and world.settings.clustered else None


async def mark_used(namespace: str, name: str, activation: str, records: Records, clock: Clock) -> None:
    if obj := await records.get(names.PROPOSAL, namespace, name):
        status = ProposalStatus.model_validate(obj.get("status", {}))
        status.activation = status.activation or activation
        await _write(obj, ProposalSpec.model_validate(obj["spec"]), status, records, clock)


async def note_canary(
    namespace: str, name: str, canary: CanaryRecord | None, records: Records, clock: Clock
) -> str | None:
    """Record the latest canary, and name the Activation that has used the approval, if one has."""
    if (obj := await records.get(names.PROPOSAL, namespace, name)) is None:
        return None
    status = ProposalStatus.model_validate(obj.get("status", {}))
    # No later canary takes back that one did harm.
    status.canary = status.canary if status.state == "stopped" else canary
    await _write(obj, ProposalSpec.model_validate(obj["spec"]), status, records, clock)
    return status.activation


async def _stands(obj: Object, spec: ProposalSpec, status: ProposalStatus, admission: Admission) -> bool:
    """Whether a final review counts: admission checked it, or it has already had its effect."""
    settled = status.activation or status.state in ("rejected", "changes-requested", "stopped")
    return bool(settled) or await admission_trust.decision(obj, spec, status, admission)


async def _withdraw(obj: Object, spec: ProposalSpec, world: World) -> None:
    """Void a review by deleting the Proposal, which its run publishes again, since a final one cannot be edited."""
    assert spec.review is not None
    namespace, sealed = obj["metadata"]["namespace"], spec.sealed
    message = (
        f'The decision "{spec.review.decision}" in the name of {quote(spec.review.reviewer)} on Proposal '
        f'"{obj["metadata"]["name"]}" is void, since Hone\'s admission policies may have been absent when it was made. '
        f"Review it again. {admission_trust.RESTORE} hone doctor"
    )
    owner = Key(names.RUN, namespace, sealed.run)
    run = await world.records.get(*owner)
    if run and run["metadata"]["uid"] == sealed.run_uid:
        # The mark goes first, so that no crash leaves the run without its Proposal. The run's reconciler, which may be
        # in another process, takes it off only once a Proposal with another UID exists.
        await world.records.replace_status(run | {"status": run["status"] | {"voidProposal": obj["metadata"]["uid"]}})
    await world.records.delete(obj)
    await world.records.post_event(run or obj, "ReviewVoid", message, warning=True)
    world.wake(owner)


async def _orphaned(key: Key, spec: ProposalSpec, records: Reader) -> bool:
    if spec.review and spec.review.final:
        return False
    run = await records.get(names.RUN, key.namespace, spec.sealed.run)
    return run is None or run["metadata"]["uid"] != spec.sealed.run_uid


async def _check_target(key: Key, spec: ProposalSpec, status: ProposalStatus, records: Reader) -> None:
    sealed = spec.sealed
    target = await records.get(names.CONFIG_MAP, key.namespace, sealed.target.name)
    if target and (target["metadata"]["uid"], Profile.of(target).digest) == (sealed.target.uid, sealed.base_digest):
        moved = await deployed_agent.moved(sealed, key.namespace, records)
        reason, message, _ = moved or ("TargetUnchanged", "The target is as it was measured.", None)
        set_condition(status, "Stale", bool(moved), reason, message)
        return
    # The Activation that made the write may have been deleted before it could say so.
    entry = await Journal(records, key.namespace).get(apply_key(spec.digest))
    if entry and entry.was_written(target):
        status.activation = entry.intent.activation
        return
    reason, what = ("TargetChanged", "has changed since it was measured") if target else ("TargetGone", "is gone")
    message = f'ConfigMap "{sealed.target.name}" {what}, so this cannot be applied. Run again.'
    set_condition(status, "Stale", True, reason, message)


async def _check_evidence(obj: Object, spec: ProposalSpec, status: ProposalStatus, world: World) -> None:
    """Say if the store has lost the run, and keep the whole diff readable. A store that is down raises Unavailable."""
    run = await run_of(obj, world.records, world.runs)
    status.conditions = [each for each in status.conditions if each.type not in (names.EVIDENCE_LOST, _NO_DIFF)]
    if run is None:
        held = world.store.quarantine.withholding(spec.sealed.run_uid)
        reason, what = ("Quarantined", "has its run in quarantine") if held else ("RunGone", "no longer holds its run")
        set_condition(status, names.EVIDENCE_LOST, True, reason, f"The store {what}. {_LOST}")
        return
    if not (world.settings.clustered and whole_diff.is_needed(spec.sealed)):
        return
    # Once it is decided, whoever needs the room may delete the parts.
    if spec.review and spec.review.final:
        return
    try:
        if not (status.whole_diff and await whole_diff.is_intact(obj, status.whole_diff, world.records)):
            status.whole_diff = await whole_diff.publish(obj, spec, run, world.records)
    except Damaged as error:
        status.whole_diff = None
        set_condition(status, names.EVIDENCE_LOST, True, "StoreDamaged", f"{error} {_LOST}")
    except Refused as error:
        status.whole_diff = None
        message = f"Its whole diff could not be published, and Hone tries again by itself. {cut(str(error), 1000)}"
        set_condition(status, _NO_DIFF, True, "DiffRefused", message)


async def _write(obj: Object, spec: ProposalSpec, status: ProposalStatus, records: Records, clock: Clock) -> Object:
    name, review = obj["metadata"]["name"], spec.review
    show = f"hone show {name}"
    undone = status.reversal and status.reversal.state == "reverted"
    status.state = "reverted" if undone else status.state_after(review)
    if status.activation:
        message = f'Activation "{status.activation}" used the approval.'
        set_condition(status, "Stale", False, "Activated", message)
        if status.reversal:
            message = f"{status.reversal.message} {message}"
    elif review is None or not review.final:
        message = f"{describe_result(spec.sealed.evidence)}. To review it: {show}"
    elif canary := status.canary:
        message = (
            f'{review.reviewer} approved it. The canary of Activation "{canary.activation}" {_CANARY[canary.state]}.'
        )
    elif status.state != "approved":
        message = f"{review.reviewer} {'rejected it' if status.state == 'rejected' else 'asked for changes'}."
    elif spec.sealed.activation.mode == "manual":
        message = f"{review.reviewer} approved it. To write it, create an Activation with spec.proposal: {name}"
    else:
        message = f'{review.reviewer} approved it. Activation "{name}" says whether it was written.'
    if fault := status.condition(names.EVIDENCE_LOST) or status.condition(_NO_DIFF):
        set_health(status, "stalled", fault.type, f"{message} {fault.message}" if status.activation else fault.message)
    else:
        set_health(status, "ready", reason_for(status.state), message, show)
    return await write_status(obj, status, records, clock)
