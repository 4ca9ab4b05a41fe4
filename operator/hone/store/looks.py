"""What outlasts a run: its looks, its suspect safety tasks, and the inputs by which near copies are known."""

import json
from collections.abc import Collection, Iterable, Iterator

from hone.store.database import Database
from hone.tasks.task import Input

_AMONG = "key IN (SELECT value FROM json_each(?))"


class SqliteLooks:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database, self._tenant = database, tenant

    def counted(self, keys: Collection[str], target_uid: str) -> dict[str, int]:
        query = (
            "SELECT key, count - coalesce((SELECT count FROM settled WHERE settled.tenant = looks.tenant "
            f"AND target = ? AND settled.key = looks.key), 0) FROM looks WHERE tenant = ? AND {_AMONG}"
        )
        return dict(self._database.execute(query, target_uid, self._tenant, json.dumps(list(keys))))

    def count(self, keys: Collection[str]) -> None:
        self._database.connection.executemany(
            "INSERT INTO looks VALUES (?, ?, 1) ON CONFLICT (tenant, key) DO UPDATE SET count = count + 1",
            ((self._tenant, key) for key in set(keys)),
        )

    def settle(self, keys: Collection[str], target_uid: str) -> None:
        # The count itself only grows, so that a restore can tell the later of two.
        query = f"REPLACE INTO settled SELECT tenant, ?, key, count FROM looks WHERE tenant = ? AND {_AMONG}"
        self._database.execute(query, target_uid, self._tenant, json.dumps(list(keys)))

    def suspect(self, keys: Collection[str], target_uid: str) -> None:
        rows = ((self._tenant, target_uid, key) for key in keys)
        self._database.connection.executemany("INSERT OR IGNORE INTO suspects VALUES (?, ?, ?)", rows)

    def suspects(self, target_uid: str) -> set[str]:
        query = "SELECT key FROM suspects WHERE tenant = ? AND target = ?"
        return {key for (key,) in self._database.execute(query, self._tenant, target_uid)}

    def remember(self, inputs: Iterable[Input]) -> None:
        self._database.connection.executemany(
            "INSERT INTO inputs VALUES (?, ?, ?, ?) "
            "ON CONFLICT (tenant, key) DO UPDATE SET searched = 1 WHERE excluded.searched AND NOT searched",
            ((self._tenant, *each) for each in inputs),
        )

    def inputs(self) -> Iterator[Input]:
        query = (
            "SELECT key, form, searched FROM inputs WHERE tenant = ?1 UNION ALL SELECT key, '', 0 FROM looks "
            "WHERE tenant = ?1 AND NOT EXISTS (SELECT 1 FROM inputs WHERE tenant = ?1 AND inputs.key = looks.key)"
        )
        return map(Input._make, self._database.rows(query, self._tenant))
