"""The history of each target's yardstick. It is only ever appended to."""

from collections.abc import Callable
from typing import Any

from hone.api.base import TargetRef
from hone.api.errors import AlreadyExists, NotFound, Outdated, PastLimit, StorageFull, quote
from hone.api.yardstick import ENTRIES, Kept, YardstickEntry
from hone.store.database import Database
from hone.wire import limits
from hone.wire.canonical import canonical

_OF_TARGET = "FROM yardsticks WHERE (tenant, target, uid) = (?, ?, ?)"


class SqlYardsticks:
    def __init__(self, database: Database[Any], room: Callable[[str], int]) -> None:
        self._database, self._room = database, room

    def append(self, tenant: str, entry: YardstickEntry) -> Kept:
        target = entry.target
        with self._database.transaction(synced=True):
            self._database.lock("yardsticks", tenant)
            current = self.current(tenant, target)
            if current and (earlier := self.find(tenant, target, entry.id)):
                if earlier.decision.content != entry.decision.content:
                    raise AlreadyExists(
                        f'ConfigMap "{target.name}" has another decision with the id {quote(entry.id, 64)}, '
                        "and the history is never rewritten. Use another id."
                    )
                return Kept(entry=earlier, added=False, current=current.id)
            placed = self._placed(tenant, entry, current)
            self._insert(tenant, placed)
        return Kept(entry=placed, added=True, current=current.id if current and placed.late else placed.id)

    def _placed(self, tenant: str, entry: YardstickEntry, current: YardstickEntry | None) -> YardstickEntry:
        name, predecessor = entry.target.name, entry.decision.predecessor
        if predecessor and not self.find(tenant, entry.target, predecessor):
            raise NotFound(
                f'ConfigMap "{name}" has no yardstick {quote(predecessor, 64)} to follow. To list them:',
                f"hone yardstick history {name}",
            )
        if current is None:
            return entry
        if entry.decision.decided_at and entry.decided_at < current.decided_at:
            return entry.model_copy(update={"late": True})
        if predecessor != current.id:
            raise Outdated(
                f'The current yardstick of ConfigMap "{name}" is {current.id}, and this decision does not follow it. '
                f"Read it, then name it as the predecessor (--after {current.id}):",
                f"hone yardstick show {name}",
            )
        # A clock that was set back must not let a decision from before the current one in later.
        return entry.model_copy(update={"decided_at": max(entry.decided_at, current.decided_at)})

    def _insert(self, tenant: str, entry: YardstickEntry) -> None:
        key, body = (tenant, entry.target.name, entry.target.uid), canonical(entry.dump())
        if self._database.value(f"SELECT count(*) {_OF_TARGET}", *key) >= ENTRIES:
            raise PastLimit(
                f'ConfigMap "{entry.target.name}" is at the limit of {ENTRIES:,} yardstick decisions. '
                "A ConfigMap that is made again starts with none."
            )
        if len(body) > self._room(tenant):
            raise StorageFull(f"The decision does not fit. {limits.NAMESPACE_FULL}", limits.FREE_ROOM)
        row = (*key, entry.id, entry.late, len(body), body.decode())
        columns = "tenant, target, uid, id, late, bytes, body"
        self._database.write(f"INSERT INTO yardsticks ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def history(self, tenant: str, target: TargetRef) -> list[YardstickEntry]:
        return self._select(tenant, target, "ORDER BY number")

    def current(self, tenant: str, target: TargetRef) -> YardstickEntry | None:
        return next(iter(self._select(tenant, target, "AND late = 0 ORDER BY number DESC LIMIT 1")), None)

    def find(self, tenant: str, target: TargetRef, entry_id: str) -> YardstickEntry | None:
        return next(iter(self._select(tenant, target, "AND id = ?", entry_id)), None)

    def _select(self, tenant: str, target: TargetRef, rest: str, *more: str) -> list[YardstickEntry]:
        rows = self._database.execute(f"SELECT body {_OF_TARGET} {rest}", tenant, target.name, target.uid, *more)
        return [YardstickEntry.model_validate_json(body) for (body,) in rows]
