"""Stores the list of what is in quarantine."""

import logging
import sqlite3
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from hone.api.quarantine import Quarantined
from hone.store.database import Database
from hone.store.sqlite import explained

log = logging.getLogger(__name__)


class SqlQuarantine:
    def __init__(self, database: Database[Any]) -> None:
        self._database = database
        self._unwritten: dict[str, Quarantined | None] = {}
        """Revisions that the disk did not take; None is a release. The operator must start, and revert, even so."""

    def entries(self) -> list[Quarantined]:
        return self._select(self._unwritten, "")

    def withholding(self, run_uid: str) -> Quarantined | None:
        ids = (run_uid, self._database.value("SELECT tenant FROM runs WHERE uid = ?", run_uid) or "")
        found = self._select(ids, "WHERE id IN (?, ?)", *ids)
        return next((each for each in found if each.reason != "changed-base"), None)

    def revise(self, put: Collection[Quarantined] = (), release: Collection[str] = ()) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        new = dict.fromkeys(release) | {each.id: each.model_copy(update={"since": now}) for each in put}
        if not (revisions := self._unwritten | new):
            return
        try:
            with self._database.transaction(synced=True):
                for uid, entry in revisions.items():
                    self._write(uid, entry)
        except sqlite3.OperationalError as error:
            log.warning("The quarantine is kept in memory for now: %s", explained(error))
            self._unwritten |= new
        else:
            self._unwritten = {uid: entry for uid, entry in self._unwritten.items() if uid not in revisions}

    def _write(self, uid: str, entry: Quarantined | None) -> None:
        if entry is None:
            self._database.execute("DELETE FROM quarantine WHERE id = ?", uid)
        else:
            query = "INSERT INTO quarantine VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
            self._database.execute(query, uid, entry.since, entry.model_dump_json(exclude={"since"}))

    def _select(self, ids: Collection[str], clause: str, *parameters: str) -> list[Quarantined]:
        """The rows that the clause picks, as revised by what is unwritten under these ids."""
        rows = self._database.execute(f"SELECT id, since, body FROM quarantine {clause}", *parameters)
        stored = {
            uid: Quarantined.model_validate_json(body).model_copy(update={"since": since}) for uid, since, body in rows
        }
        revised = stored | {uid: self._unwritten[uid] for uid in ids if uid in self._unwritten}
        return sorted(filter(None, revised.values()), key=lambda each: (each.since, each.id))
