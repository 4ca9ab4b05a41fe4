"""Receipts of baselines, kept for later runs of the same tenant. Losing any of them costs only executions."""

from collections.abc import Mapping

from hone.store.database import Database
from hone.wire import limits


class SqliteBaselines:
    def __init__(self, database: Database, tenant: str) -> None:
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
            self._database.connection.executemany(
                "INSERT OR REPLACE INTO baselines (tenant, environment, key, created, bytes, body) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                ((self._tenant, environment, key, now, len(body.encode()), body) for key, body in results.items()),
            )
            self._database.execute("DELETE FROM baselines WHERE created < ?", since)
            self._database.execute(
                "DELETE FROM baselines WHERE number IN (SELECT number FROM (SELECT number, total(bytes) "
                "OVER (ORDER BY number DESC) AS kept FROM baselines WHERE tenant = ?) WHERE kept > ?)",
                self._tenant,
                limits.CACHE_BYTES,
            )
