"""Says whether a write is undone now, however often its revert has been reverted in turn."""

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.names import Object
from hone.api.reversal import Reversal
from hone.engine.targets.write_journal import Journal, revert_command, revert_key
from hone.ports.clock import Clock
from hone.ports.records import Reader, Records
from hone.reconcile.status import set_health, write_status


async def latest(key: str, known: Reversal | None, namespace: str, records: Reader) -> Reversal | None:
    """Follow the journal from the write with this key to its last revert.

    It starts after the reverts that are known, so deleting their backups takes nothing back. It needs no lock, since
    each revert changes the target, and that brings another pass.
    """
    for _ in range(known.reverts if known else 0):
        key = revert_key(key)
    while entry := await Journal(records, namespace).get(key := revert_key(key)):
        target = await records.get(names.CONFIG_MAP, namespace, entry.intent.target.name)
        if not entry.was_written(target):
            break
        known = _after(known, entry.intent.activation)
    return known


def _after(known: Reversal | None, activation: str) -> Reversal:
    reverts = known.reverts + 1 if known else 1
    return Reversal(state="reverted" if reverts % 2 else "restored", activation=activation, reverts=reverts)


async def note(obj: Object, status: ActivationStatus, records: Records, clock: Clock) -> None:
    """Bring a finished Activation's `reversal` up to date."""
    if not (status.written and status.idempotency_key):
        return
    namespace = obj["metadata"]["namespace"]
    known = status.reversal or (_after(None, status.reverted_by) if status.reverted_by else None)
    found = await latest(status.idempotency_key, known, namespace, records)
    if found is None or found == status.reversal:
        return
    status.reversal = found
    # The message of a failure stays. That of a success suggests a revert that is used up.
    if (ready := status.condition("Ready")) and ready.status == "True":
        undo = revert_command(found.activation, namespace)
        then = f" To undo it: {undo}" if found.state == "restored" else ""
        set_health(status, "ready", ready.reason, found.message + then, undo)
    obj |= await write_status(obj, status, records, clock)
