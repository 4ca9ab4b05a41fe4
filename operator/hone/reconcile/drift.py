"""Says whether what an Activation wrote is still there. Hone never rewrites a drifted target."""

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.errors import quote
from hone.api.names import Object
from hone.engine.runtime.locks import Locks
from hone.engine.targets.write_journal import Intent, Journal, revert_key
from hone.ports.clock import Clock
from hone.ports.records import Reader, Records
from hone.profiles.profile import Profile
from hone.reconcile.applied import Applied
from hone.reconcile.status import set_condition, write_status


async def watch(applied: Applied, locks: Locks) -> None:
    """Bring the Drifted condition up to date."""
    if applied.status.reverted_by:
        return
    name = applied.target.name
    # Under the lock, a write of Hone's own is never seen half recorded.
    async with locks.named("target", applied.namespace, name):
        if target := await applied.config_map():
            await _compare(applied.status, target, applied.records)
        else:
            set_condition(applied.status, "Drifted", True, "TargetGone", f'ConfigMap "{name}" was deleted.')
        await applied.save()


async def _compare(status: ActivationStatus, target: Object, records: Reader) -> None:
    profile = Profile.of(target)
    changed = {each.key for each in status.written if profile.key_digest(each.key) != each.digest}
    all_changed, before = len(changed) == len(status.written), status.condition("Drifted")
    # Until its bytes come back, the later write answers for the keys. This spares a long history the journal.
    if all_changed and before and before.reason == "Superseded":
        return
    by_hone = await _replaced_by_hone(status, target, records) if changed else set()
    if foreign := sorted(changed - by_hone):
        where = f'{quote(foreign[0])} in ConfigMap "{target["metadata"]["name"]}"'
        set_condition(status, "Drifted", True, "TargetChanged", f"Someone else has changed {where} since this write.")
    elif all_changed:
        set_condition(status, "Drifted", False, "Superseded", "A later Activation has replaced what it wrote.")
    elif changed:
        message = "A later Activation has replaced some of what it wrote."
        set_condition(status, "Drifted", False, "PartlySuperseded", message)
    else:
        set_condition(status, "Drifted", False, "InPlace", "Nobody else has changed what it wrote.")


async def _replaced_by_hone(status: ActivationStatus, target: Object, records: Reader) -> set[str]:
    """Return the keys that Hone's later writes changed. The journal knows, even if their Activations were deleted."""
    meta = target["metadata"]
    entries = await Journal(records, meta["namespace"]).find({names.BACKUP_OF: meta["uid"]})
    made = [each.intent for each in entries if each.was_written(target)]
    since = next((each.time for each in made if each.key == status.idempotency_key), status.finished_at or "")
    latest = {each.key: each.digest for intent in made if intent.time > since for each in intent.written}
    return {each.key for each in status.written if latest.get(each.key, each.digest) != each.digest}


async def mark_reverted(namespace: str, name: str, revert: Intent, records: Records, clock: Clock) -> None:
    obj = await records.get(names.ACTIVATION, namespace, name)
    status = ActivationStatus.model_validate((obj or {}).get("status", {}))
    if obj and revert_key(status.idempotency_key or "") == revert.key:
        status.reverted_by = revert.activation
        set_condition(status, "Drifted", False, "Reverted", f'Activation "{revert.activation}" reverted it.')
        await write_status(obj, status, records, clock)
