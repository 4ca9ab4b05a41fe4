"""The feedback log. Private events have a file or table of their own, which no read of the public ones touches."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hone.api.base import TargetRef
from hone.api.errors import AlreadyExists, NotFound, StorageFull, quote
from hone.api.feedback import FeedbackEvent, Recorded
from hone.store.database import Database
from hone.wire import limits
from hone.wire.canonical import canonical


class Log(NamedTuple):
    database: Database[Any]
    table: str


class SqlFeedbackLog:
    def __init__(self, public: Log, private: Log, room: Callable[[str], int]) -> None:
        self._public, self._private, self._room = public, private, room
        self._both = (public, private)

    def append(self, tenant: str, event: FeedbackEvent) -> Recorded:
        # The public log's lock stands for both, so that two processes cannot each put one id in a different log.
        with self._public.database.transaction(synced=True):
            self._public.database.lock("feedback", tenant)
            return self._retract(tenant, event) if event.retracts else self._add(tenant, event)

    def _add(self, tenant: str, event: FeedbackEvent) -> Recorded:
        for log in self._both:
            if earlier := _find(log, tenant, event.target, event.id):
                if _content(earlier) != _content(event):
                    raise AlreadyExists(
                        f'ConfigMap "{event.target.name}" has other feedback with the id {quote(event.id, 64)}, '
                        "and the log is never rewritten. Use another id."
                    )
                return Recorded(event=earlier, added=False)
        if len(canonical(event.dump())) > self._room(tenant):
            raise StorageFull(f"The feedback does not fit. {limits.NAMESPACE_FULL}", limits.FREE_ROOM)
        return _insert(self._private if event.feedback and event.feedback.private else self._public, tenant, event)

    def _retract(self, tenant: str, event: FeedbackEvent) -> Recorded:
        """Record a retraction, even with no room left: it must always work, and happens at most once an event."""
        subject, name = event.retracts or "", event.target.name
        for log in self._both:
            if _find(log, tenant, event.target, subject):
                earlier = _find(log, tenant, event.target, subject, retraction=True)
                return Recorded(event=earlier, added=False) if earlier else _insert(log, tenant, event)
        raise NotFound(
            f'ConfigMap "{name}" has no feedback with the id {quote(subject, 64)}. List its feedback to see the ids.'
        )

    def public(self, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
        return _read(self._public, tenant, target_name)

    def private(self, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
        return _read(self._private, tenant, target_name)

    def size(self, tenant: str) -> int:
        query = "SELECT bytes FROM {}_sizes WHERE tenant = ?"
        return sum(database.value(query.format(table), tenant) or 0 for database, table in self._both)

    def tenants(self) -> set[str]:
        query = "SELECT tenant FROM {}_sizes"
        return {tenant for database, table in self._both for (tenant,) in database.execute(query.format(table))}

    def drop_tenant(self, tenant: str) -> None:
        for database, table in self._both:
            with database.transaction():
                for each in (table, f"{table}_sizes"):
                    database.write(f"DELETE FROM {each} WHERE tenant = ?", tenant, slow=True)


def _content(event: FeedbackEvent) -> bytes:
    """Return what identifies an event's content. An assumed digest is left out, as it may change before a resend."""
    said = event.feedback.dump() if event.feedback else {}
    return canonical(said | {"id": None} | ({"digest": None} if said.get("digestAssumed") else {}))


def _find(log: Log, tenant: str, target: TargetRef, subject: str, *, retraction: bool = False) -> FeedbackEvent | None:
    query = f"SELECT body FROM {log.table} WHERE (tenant, target, uid, subject, retraction) = (?, ?, ?, ?, ?)"
    body = log.database.value(query, tenant, target.name, target.uid, subject, retraction)
    return FeedbackEvent.model_validate_json(body) if body else None


def _insert(log: Log, tenant: str, event: FeedbackEvent) -> Recorded:
    body = canonical(event.dump())
    key = (tenant, event.target.name, event.target.uid, event.retracts or event.id, bool(event.retracts))
    database, table = log
    with database.transaction(synced=True):
        columns = "tenant, target, uid, subject, retraction, body"
        database.write(f"INSERT INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?, ?)", *key, body.decode())
        database.write(
            f"INSERT INTO {table}_sizes VALUES (?, ?) "
            f"ON CONFLICT (tenant) DO UPDATE SET bytes = {table}_sizes.bytes + excluded.bytes",
            tenant,
            len(body),
        )
    return Recorded(event=event, added=True)


def _read(log: Log, tenant: str, target_name: str) -> Iterator[FeedbackEvent]:
    query = f"SELECT body FROM {log.table} WHERE tenant = ? AND target = ? ORDER BY number"
    return (FeedbackEvent.model_validate_json(body) for body in log.database.stream(query, tenant, target_name))
