"""Notifications that wait to be sent. One that is closed keeps only its id, so that its event is not sent again."""

from typing import Any

from hone.ports.store import Notification
from hone.store.database import Database

WAITING = 1000
_COLUMNS = "id, tenant, namespace, body, created, attempts"


class SqlOutbox:
    def __init__(self, database: Database[Any]) -> None:
        self._database = database

    def add(self, notification: Notification) -> None:
        with self._database.transaction(synced=True):
            self._database.execute(
                f"INSERT INTO outbox ({_COLUMNS}, due) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                *notification,
                notification.created,
            )
            self._database.execute(
                "UPDATE outbox SET body = NULL WHERE tenant = ? AND body IS NOT NULL AND number <= (SELECT number "
                "FROM outbox WHERE tenant = ? AND body IS NOT NULL ORDER BY number DESC LIMIT 1 OFFSET ?)",
                notification.tenant,
                notification.tenant,
                WAITING,
            )

    def due(self, now: float) -> list[Notification]:
        oldest = "SELECT min(number) FROM outbox WHERE body IS NOT NULL AND due <= ? GROUP BY tenant"
        rows = self._database.execute(f"SELECT {_COLUMNS} FROM outbox WHERE number IN ({oldest})", now)
        return [Notification(*row) for row in rows]

    def postpone(self, notification: Notification, due: float) -> None:
        query = "UPDATE outbox SET attempts = ?, due = ? WHERE (tenant, id) = (?, ?)"
        self._database.write(query, notification.attempts + 1, due, notification.tenant, notification.id)

    def close(self, notification: Notification, forget_before: float) -> None:
        with self._database.transaction():
            self._database.execute(
                "UPDATE outbox SET body = NULL WHERE (tenant, id) = (?, ?)", notification.tenant, notification.id
            )
            self._database.execute("DELETE FROM outbox WHERE body IS NULL AND created < ?", forget_before)
