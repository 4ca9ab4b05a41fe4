"""Writes the journal: an entry is opened before a target is written, and closed with what became of the write.

A write can arrive at any time after it was set out on, as from a replica that was paused just before it sent it. So
only the pass that opened an entry sends its write, and any other pass makes that write impossible before it concludes
that there was none.
"""

from hone.api import names
from hone.api.names import Object
from hone.engine.activation.authorization import Blocked
from hone.engine.targets.write_journal import Intent, JournalEntry, WriteState, backup_name, holding, marked
from hone.ports.records import Records, Refused
from hone.profiles.profile import Profile


async def begin(namespace: str, intent: Intent, prior: Profile, records: Records) -> JournalEntry:
    metadata = {
        "name": backup_name(intent.key),
        "namespace": namespace,
        "labels": {names.BACKUP_OF: intent.target.uid, names.WRITER: intent.activation_uid, names.WRITE_STATE: "open"},
        "annotations": {names.INTENT: intent.model_dump_json(exclude_none=True)},
    }
    backup = {"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata, "immutable": True}
    return JournalEntry(await records.create(holding(backup, prior)), intent)


async def close(entry: JournalEntry, state: WriteState, records: Records) -> JournalEntry:
    metadata = entry.obj["metadata"] | {"labels": entry.obj["metadata"]["labels"] | {names.WRITE_STATE: state}}
    return JournalEntry(await records.replace(entry.obj | {"metadata": metadata}), entry.intent)


async def settle(entry: JournalEntry, records: Records, *, unsent: bool = False) -> JournalEntry | None:
    """Close an open entry, or delete it and return None if its write was not made and never can be. Raises Blocked.

    `unsent` says that its write is not thought to have been sent, so that a target which has changed raises no doubt.
    """
    if entry.state != "open":
        return entry
    intent = entry.intent
    target = await records.get(names.CONFIG_MAP, entry.obj["metadata"]["namespace"], intent.target.name)
    if target and target["metadata"]["uid"] == intent.target.uid:
        if marked(target, intent.key):
            return await close(entry, "applied", records)
        if unmoved := target["metadata"]["resourceVersion"] == intent.resource_version:
            await _fence(target, records)
        unsent |= unmoved or names.annotation(target, names.FENCED) == intent.resource_version
    if not unsent:
        return await close(entry, "indeterminate", records)
    await records.delete(entry.obj)
    return None


async def _fence(target: Object, records: Records) -> None:
    """Move the target's version on, so that the API server refuses each write that was guarded by the present one.

    The annotation tells whoever comes after a crash that this, and not the write, is what replaced that version.
    """
    # Hone sets out to write only a version that has the label, so this intent is a forgery.
    if names.unlabelled(target, names.TARGET):
        return
    meta = target["metadata"]
    annotations = (meta.get("annotations") or {}) | {names.FENCED: meta["resourceVersion"]}
    try:
        await records.replace(target | {"metadata": meta | {"annotations": annotations}})
    except Refused as error:
        raise Blocked(
            "Settling",
            f'An interrupted write to ConfigMap "{meta["name"]}" may still arrive. Hone rules that out by annotating '
            f"the ConfigMap, and tries until that is allowed. The API server refuses it: {error}",
        ) from None
