"""What outlasts a run: its looks, what was seen, its suspect safety tasks, and the inputs that near copies need."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from hone.store.database import Database, Row, chunked
from hone.tasks.task import Input, Seen

TABLES = ("looks", "free", "settled", "seen", "compared", "suspects", "inputs")


class SqlLooks:
    def __init__(self, database: Database[Any], tenant: str) -> None:
        self._database, self._tenant = database, tenant

    def _hold(self) -> None:
        """In a transaction, keep the tenant's other runs out, so that two cannot both take the same look."""
        if self._database.in_transaction:
            self._database.lock("looks", self._tenant)

    def _among(self, query: str, keys: Iterable[str], *parameters: str) -> Iterator[Row]:
        """Yield the rows of a query that ends in a condition, for these keys. The tenant is its last parameter."""
        self._hold()
        query = self._database.among.format(query)
        for chunk in chunked(keys):
            yield from self._database.slowly(query, json.dumps(chunk), *parameters, self._tenant)

    def _write_each(self, statement: str, rows: Iterable[Row]) -> None:
        with self._database.transaction():
            self._hold()
            self._database.write_each(statement, ((self._tenant, *row) for row in rows))

    def counted(self, keys: Collection[str], target_uid: str) -> dict[str, int]:
        query = (
            "SELECT key, count - coalesce((SELECT count FROM settled WHERE settled.tenant = looks.tenant "
            "AND target = ? AND settled.key = looks.key), 0) FROM looks WHERE tenant = ?"
        )
        return dict(self._among(query, keys, target_uid))

    def count(self, keys: Collection[str], free: Collection[str] = ()) -> None:
        with self._database.transaction():
            for table, counted in (("looks", set(keys)), ("free", set(free) & set(keys))):
                self._write_each(
                    f"INSERT INTO {table} VALUES (?, ?, 1) "
                    f"ON CONFLICT (tenant, key) DO UPDATE SET count = {table}.count + 1",
                    zip(counted),
                )

    def free(self, keys: Collection[str]) -> set[str]:
        query = "SELECT key FROM free JOIN looks USING (tenant, key, count) WHERE tenant = ?"
        return {key for (key,) in self._among(query, keys)}

    def see(self, tasks: Mapping[str, Seen]) -> None:
        replaced = ", ".join(f"{name} = excluded.{name}" for name in Seen._fields)
        self._write_each(
            "INSERT INTO seen VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
            f"ON CONFLICT (tenant, key) DO UPDATE SET {replaced} WHERE seen.picked = 0",
            ((key, *each) for key, each in tasks.items()),
        )

    def seen(self, keys: Collection[str]) -> dict[str, Seen]:
        query = "SELECT key, picked, base, variant, score, luck, share FROM seen WHERE tenant = ?"
        return {key: Seen(bool(picked), *rest) for key, picked, *rest in self._among(query, keys)}

    def note_baseline(self, profile: str) -> None:
        with self._database.transaction():
            self._hold()
            query = "UPDATE seen SET base = variant WHERE tenant = ? AND variant = ? AND base = ''"
            self._database.write(query, self._tenant, profile, slow=True)

    def searched(self, keys: Collection[str]) -> set[str]:
        return {key for (key,) in self._among("SELECT key FROM inputs WHERE searched = 1 AND tenant = ?", keys)}

    def compare(self, base: str, candidate: str, sample: Collection[str]) -> None:
        statement = "INSERT INTO compared (tenant, base, candidate, keys) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        self._write_each(statement, [(base, candidate, json.dumps(sorted(sample)))])

    def compared(self) -> Iterator[tuple[tuple[str, str], list[str]]]:
        self._hold()
        query = "SELECT base, candidate, keys FROM compared WHERE tenant = ? ORDER BY rowid"
        return (((base, other), json.loads(keys)) for base, other, keys in self._database.execute(query, self._tenant))

    def settle(self, keys: Collection[str], target_uid: str) -> None:
        # The count itself only grows, so that a restore can tell the later of two.
        with self._database.transaction():
            self._write_each(
                "INSERT INTO settled VALUES (?, ?, ?, ?) "
                "ON CONFLICT (tenant, target, key) DO UPDATE SET count = excluded.count",
                ((target_uid, *row) for row in self._among("SELECT key, count FROM looks WHERE tenant = ?", keys)),
            )

    def suspect(self, keys: Collection[str], target_uid: str) -> None:
        self._write_each(
            "INSERT INTO suspects VALUES (?, ?, ?) ON CONFLICT DO NOTHING", ((target_uid, key) for key in keys)
        )

    def suspects(self, target_uid: str) -> set[str]:
        query = "SELECT key FROM suspects WHERE tenant = ? AND target = ?"
        return {key for (key,) in self._database.execute(query, self._tenant, target_uid)}

    def remember(self, inputs: Iterable[Row]) -> None:
        self._write_each(
            "INSERT INTO inputs VALUES (?, ?, ?, ?) "
            "ON CONFLICT (tenant, key) DO UPDATE SET searched = 1 WHERE excluded.searched > inputs.searched",
            inputs,
        )

    def inputs(self) -> Iterator[Input]:
        query = (
            "SELECT key, form, searched FROM inputs WHERE tenant = ? UNION ALL SELECT key, '', 0 FROM looks WHERE "
            "tenant = ? AND NOT EXISTS (SELECT 1 FROM inputs WHERE (tenant, key) = (looks.tenant, looks.key))"
        )
        return map(Input._make, self._database.rows(query, self._tenant, self._tenant))
