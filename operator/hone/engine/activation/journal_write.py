"""Writes the journal: an entry is opened before a target is written, and closed with what became of the write."""

from hone.api import names
from hone.engine.targets.write_journal import Intent, Journal, JournalEntry, WriteState, backup_name, holding
from hone.ports.records import Records
from hone.profiles.profile import Profile


class JournalWriter(Journal):
    _records: Records

    def __init__(self, records: Records, namespace: str) -> None:
        super().__init__(records, namespace)

    async def begin(self, intent: Intent, prior: Profile) -> JournalEntry:
        metadata = {
            "name": backup_name(intent.key),
            "namespace": self._namespace,
            "labels": {
                names.BACKUP_OF: intent.target.uid,
                names.WRITER: intent.activation_uid,
                names.WRITE_STATE: "open",
            },
            "annotations": {names.INTENT: intent.model_dump_json(exclude_none=True)},
        }
        backup = {"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata, "immutable": True}
        return JournalEntry(await self._records.create(holding(backup, prior)), intent)

    async def close(self, entry: JournalEntry, state: WriteState) -> JournalEntry:
        metadata = entry.obj["metadata"] | {"labels": entry.obj["metadata"]["labels"] | {names.WRITE_STATE: state}}
        return JournalEntry(await self._records.replace(entry.obj | {"metadata": metadata}), entry.intent)

    async def discard(self, entry: JournalEntry) -> None:
        await self._records.delete(entry.obj)
