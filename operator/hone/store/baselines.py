"""Receipts of baselines, kept for later runs of the same tenant. Losing any of them costs only executions."""

from collections.abc import Mapping
from typing import Any

from hone.store.database import Database
from hone.wire import limits


class SqlBaselines:
    def __init__(self, database: Database[Any], tenant: str) -> None:
        self._database, self._tenant = database, tenant

    def holds(self, environment: str, since: float) -> bool:
        query = "SELECT 1 FROM baselines WHERE tenant = ? AND environment = ? AND created >= ? LIMIT 1"
        return bool(self._database.value(query, self._tenant, environment, since))

    def get(self, environment: str, key: str, since: float) -> str | None:
        query = "SELECT body FROM baselines WHERE tenant = ? AND environment = ? AND key = ? AND created >= ?"
        body: str | None = self._database.value(query, self._tenant, environment, key, since)
        return body

    def put(self, environment: str, results: Mapping[str, str], now: float, since: float) -> None:
        with self._database.transaction():
            self._database.lock("baselines")
            self._database.write_each(
                "DELETE FROM baselines WHERE tenant = ? AND environment = ? AND key = ?",
                ((self._tenant, environment, key) for key in results),
            )
            self._database.write_each(
                "INSERT INTO baselines (tenant, environment, key, created, bytes, body) VALUES (?, ?, ?, ?, ?, ?)",
                ((self._tenant, environment, key, now, len(body.encode()), body) for key, body in results.items()),
            )
            self._database.write("DELETE FROM baselines WHERE created < ?", since, slow=True)
            self._database.write(
                "DELETE FROM baselines WHERE number IN (SELECT number FROM (SELECT number, sum(bytes) "
                "OVER (ORDER BY number DESC) AS kept FROM baselines WHERE tenant = ?) AS sizes WHERE kept > ?)",
                self._tenant,
                limits.CACHE_BYTES,
                slow=True,
            )
