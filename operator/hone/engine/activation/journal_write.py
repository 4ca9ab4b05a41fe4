"""Writes the journal: an entry is opened before a target is written, and closed with what became of the write."""

from hone.api import names
from hone.engine.targets.write_journal import Intent, JournalEntry, WriteState, backup_name, holding
from hone.ports.records import Records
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
