"""The store's logic, over any database and files. `SqliteStore` puts those in a folder."""

import contextlib
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from propcache.api import cached_property

from hone.api.errors import AlreadyExists, PastLimit, StorageFull
from hone.io.strands import blocking
from hone.ports.claims import Claim
from hone.ports.store import RunRef
from hone.store.database import Database, batches
from hone.store.feedback import Log, SqlFeedbackLog
from hone.store.files import Files, Folders, Shelves
from hone.store.looks import TABLES, SqlLooks
from hone.store.outbox import SqlOutbox
from hone.store.quarantine import SqlQuarantine
from hone.store.run import SqlRunStore
from hone.store.sqlite import PRIVATE_MIGRATIONS, SqliteDatabase
from hone.store.yardsticks import SqlYardsticks
from hone.tasks.task import Input
from hone.wire import limits

DATABASES = ("store.db", "private-feedback.db")
TENANTS, LOCK = "tenants", "lock"
RECORDS = "records.db"
"""The database of resources, which only a --local folder has."""

# A run is created and dropped in many short transactions. Meanwhile its uid is a tilde, a random word, a tilde and the
# real one, so that nothing finds it.
_PARTIAL = "uid LIKE '~%'"
_DROPPED_AT_ONCE = 500


def _hidden(uid: str) -> str:
    return f"~{secrets.token_hex(8)}~{uid}"


class SqlStore(ABC):
    def __init__(self, database: Database[Any], private: Log, shelves: Shelves) -> None:
        self.database, self.shelves = database, shelves
        self.feedback = SqlFeedbackLog(Log(database, "feedback"), private, self.room)
        self.yardsticks = SqlYardsticks(database, self.room)
        self.quarantine = SqlQuarantine(database)
        self.outbox = SqlOutbox(database)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    async def compact(self) -> None: ...

    @cached_property
    def secret(self) -> bytes:
        return bytes(self.database.value("SELECT value FROM settings WHERE name = 'secret'"))

    def check(self) -> None:
        self.database.value("SELECT 1 FROM settings")

    def create(
        self,
        ref: RunRef,
        tasks: Iterable[str],
        blobs: Sequence[bytes],
        state: str,
        inputs: Iterable[Input] = (),
        documents: Mapping[str, str] | None = None,
        claim: Claim | None = None,
    ) -> SqlRunStore:
        database = self.database
        self.drop_partial(ref.namespace, ref.name, claim)
        if self.open(ref.uid):
            raise AlreadyExists(f'The store holds run "{ref.name}" already.')
        with database.transaction():
            query = "INSERT INTO runs (tenant, uid, namespace, name) VALUES (?, ?, ?, ?) RETURNING id"
            number = database.value(query, *ref._replace(uid=_hidden(ref.uid)))
        run = SqlRunStore(database, number, ref, self.shelves.blobs(ref, number), self, claim)
        try:
            run.add_tasks(tasks)
            for blob in blobs:
                run.put_blob(blob)
            # A kill can leave some remembered. That is only stricter, and sealing the run again repeats them.
            for batch in batches(inputs):
                with run.transaction():
                    self.looks(ref.tenant).remember(batch)
            with run.transaction(synced=True):
                for kind, body in {"state": state, **(documents or {})}.items():
                    run.put_document(kind, "", body)
                database.write("UPDATE runs SET uid = ? WHERE id = ?", ref.uid, number)
        except BaseException:
            with contextlib.suppress(Exception):
                self.drop_partial(ref.namespace, ref.name, claim)
            raise
        return run

    def open(self, uid: str) -> SqlRunStore | None:
        query = f"SELECT id, tenant, uid, namespace, name FROM runs WHERE uid = ? AND NOT {_PARTIAL}"
        for number, *fields in self.database.execute(query, uid):
            ref = RunRef(*fields)
            return SqlRunStore(self.database, number, ref, self.shelves.blobs(ref, number), self, None)
        return None

    def runs(self, namespace: str | None = None, name: str | None = None) -> list[RunRef]:
        return [ref for _, ref in self._runs(f"NOT {_PARTIAL}", namespace, name)]

    def _runs(self, which: str, namespace: str | None, name: str | None) -> list[tuple[int, RunRef]]:
        narrowed = {column: value for column, value in (("namespace", namespace), ("name", name)) if value}
        query = f"SELECT id, tenant, uid, namespace, name FROM runs WHERE {which}"
        query += "".join(f" AND {column} = ?" for column in narrowed) + " ORDER BY id"
        return [(number, RunRef(*row)) for number, *row in self.database.execute(query, *narrowed.values())]

    def drop(self, ref: RunRef, claim: Claim | None = None) -> None:
        with self.database.transaction():
            (claim or Claim()).confirm()
            number = self.database.value(
                "UPDATE runs SET uid = ? WHERE uid = ? RETURNING id", _hidden(ref.uid), ref.uid
            )
        if number:
            self._remove(number, ref)

    def drop_partial(self, namespace: str | None = None, name: str | None = None, claim: Claim | None = None) -> None:
        if found := self._runs(_PARTIAL, namespace, name):
            # After the list, so that none of them can be one that the next holder of the claim is creating.
            with self.database.transaction():
                (claim or Claim()).confirm()
        for number, ref in found:
            self._remove(number, ref._replace(uid=ref.uid.rpartition("~")[2]))

    def _remove(self, number: int, ref: RunRef) -> None:
        database = self.database
        self.shelves.blobs(ref, number).clear()
        for table in ("documents", "tasks", "trials", "receipts"):
            some = f"SELECT {database.row} FROM {table} WHERE run = ? LIMIT {_DROPPED_AT_ONCE}"
            while database.write(f"DELETE FROM {table} WHERE {database.row} IN ({some})", number, slow=True):
                pass
        database.write("DELETE FROM runs WHERE id = ?", number)

    def tenants(self) -> list[str]:
        logged = "SELECT tenant FROM yardsticks UNION SELECT tenant FROM outbox"
        tenants = {tenant for (tenant,) in self.database.execute(logged)} | self.feedback.tenants()
        return sorted(self.shelves.tenants() | tenants)

    def drop_tenant(self, tenant: str) -> None:
        self.feedback.drop_tenant(tenant)
        for table in (*TABLES, "yardsticks", "outbox", "baselines"):
            self.database.write(f"DELETE FROM {table} WHERE tenant = ?", tenant, slow=True)
        self.shelves.drop_tenant(tenant)

    def looks(self, tenant: str) -> SqlLooks:
        return SqlLooks(self.database, tenant)

    def room(self, tenant: str) -> int:
        sizes = "SELECT bytes FROM runs WHERE tenant = ? UNION ALL SELECT bytes FROM yardsticks WHERE tenant = ?"
        rows = int(self.database.value(f"SELECT sum(bytes) FROM ({sizes}) AS sizes", tenant, tenant) or 0)
        return limits.NAMESPACE_BYTES - rows - self._uploads(tenant).size() - self.feedback.size(tenant)

    async def upload(self, tenant: str, chunks: AsyncIterable[bytes]) -> str:
        room = self.room(tenant)
        # Another upload may take the room meanwhile.
        with self._uploads(tenant).incoming(lambda whole: _check_size(whole.size, self.room(tenant))) as incoming:
            async for chunk in chunks:
                incoming.write(chunk)
                _check_size(incoming.size, room)
        return incoming.digest

    def artifact_path(self, tenant: str, digest: str) -> Path | None:
        return self._uploads(tenant).path(digest)

    def delete_artifact(self, tenant: str, digest: str) -> bool:
        return self._uploads(tenant).delete(digest)

    def uploaded_before(self, tenant: str, time: float) -> list[str]:
        return self._uploads(tenant).written_before(time)

    def _uploads(self, tenant: str) -> Files:
        return self.shelves.uploads(tenant)


class SqliteStore(SqlStore):
    """store.db, private-feedback.db, and a folder of files for each tenant."""

    def __init__(self, folder: Path) -> None:
        self._tenants = folder / TENANTS
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            public = opened.enter_context(closing(SqliteDatabase(folder / DATABASES[0])))
            private = opened.enter_context(closing(SqliteDatabase(folder / DATABASES[1], PRIVATE_MIGRATIONS)))
            self._tenants.mkdir(exist_ok=True, mode=0o700)
            self._opened = opened.pop_all()
        self.databases, self.folders = (public, private), Folders(self._tenants)
        super().__init__(public, Log(private, "feedback"), self.folders)

    def close(self) -> None:
        self._opened.close()

    async def compact(self) -> None:
        for database in self.databases:
            blocking(database.compact)

    def remove_partial_files(self) -> None:
        """Clean up after a kill. Only the holder of the store's lock may call it."""
        for path in self._tenants.rglob("*.partial"):
            path.unlink()


def _check_size(size: int, room: int) -> None:
    if size > limits.TASK_BYTES:
        raise PastLimit("The file is past the limit of 1 GiB of tasks a run. Use a sample of it.")
    if size > room:
        raise StorageFull(f"The file does not fit. {limits.NAMESPACE_FULL}", limits.FREE_ROOM)
