"""The store: store.db, private-feedback.db, and a folder of files for each tenant."""

import shutil
from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from hone.api.errors import PastLimit, StorageFull
from hone.ports.store import RunRef
from hone.store.database import PRIVATE_MIGRATIONS, Database
from hone.store.feedback import SqliteFeedbackLog
from hone.store.files import Files
from hone.store.looks import TABLES, SqliteLooks
from hone.store.outbox import SqliteOutbox
from hone.store.quarantine import SqliteQuarantine
from hone.store.run import SqliteRunStore
from hone.store.yardsticks import SqliteYardsticks
from hone.tasks.task import Input
from hone.wire import limits

DATABASES = ("store.db", "private-feedback.db")
TENANTS, LOCK = "tenants", "lock"
RECORDS = "records.db"
"""The database of resources, which only a --local folder has."""


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        self._tenants = folder / TENANTS
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            self._database = opened.enter_context(closing(Database(folder / DATABASES[0])))
            self._private = opened.enter_context(closing(Database(folder / DATABASES[1], PRIVATE_MIGRATIONS)))
            self._tenants.mkdir(exist_ok=True, mode=0o700)
            self._opened = opened.pop_all()
        self.feedback = SqliteFeedbackLog(self._database, self._private, self.room)
        self.yardsticks = SqliteYardsticks(self._database, self.room)
        self.quarantine = SqliteQuarantine(self._database)
        self.outbox = SqliteOutbox(self._database)
        self.secret: bytes = self._database.value("SELECT value FROM settings WHERE name = 'secret'")

    def close(self) -> None:
        self._opened.close()

    def check(self) -> None:
        self._database.value("SELECT 1 FROM settings")

    def create(
        self,
        ref: RunRef,
        tasks: Iterable[str],
        blobs: Sequence[bytes],
        state: str,
        inputs: Iterable[Input] = (),
        documents: Mapping[str, str] | None = None,
    ) -> SqliteRunStore:
        with self._database.transaction(synced=True):
            number = self._database.execute(
                "INSERT INTO runs (tenant, uid, namespace, name) VALUES (?, ?, ?, ?)", *ref
            ).lastrowid
            run = SqliteRunStore(self._database, number or 0, ref, self._files(ref), self)
            try:
                run.add_tasks(tasks)
                for blob in blobs:
                    run.put_blob(blob)
                for kind, body in {"state": state, **(documents or {})}.items():
                    run.put_document(kind, "", body)
                self.looks(ref.tenant).remember(inputs)
            except BaseException:
                shutil.rmtree(self._files(ref).folder, ignore_errors=True)
                raise
        return run

    def open(self, uid: str) -> SqliteRunStore | None:
        query = "SELECT id, tenant, uid, namespace, name FROM runs WHERE uid = ?"
        for number, *fields in self._database.execute(query, uid).fetchall():
            return SqliteRunStore(self._database, number, RunRef(*fields), self._files(RunRef(*fields)), self)
        return None

    def runs(self, namespace: str | None = None, name: str | None = None) -> list[RunRef]:
        narrowed = {column: value for column, value in (("namespace", namespace), ("name", name)) if value}
        query = "SELECT tenant, uid, namespace, name FROM runs WHERE 1" + "".join(f" AND {c} = ?" for c in narrowed)
        return [RunRef(*row) for row in self._database.execute(query, *narrowed.values())]

    def drop(self, ref: RunRef) -> None:
        with self._database.transaction():
            shutil.rmtree(self._files(ref).folder, ignore_errors=True)
            for table in ("documents", "tasks", "trials", "receipts"):
                self._database.execute(f"DELETE FROM {table} WHERE run = (SELECT id FROM runs WHERE uid = ?)", ref.uid)
            self._database.execute("DELETE FROM runs WHERE uid = ?", ref.uid)

    def whole_runs(self) -> list[RunRef]:
        """List the runs. Unlike `runs`, it waits for another process that has begun to drop one."""
        with self._database.transaction():
            return self.runs()

    def tenants(self) -> list[str]:
        logged = "SELECT tenant FROM yardsticks UNION SELECT tenant FROM outbox"
        tenants = {tenant for (tenant,) in self._database.execute(logged)} | self.feedback.tenants()
        return sorted({folder.name for folder in self._tenants.iterdir()} | tenants)

    def drop_tenant(self, tenant: str) -> None:
        self.feedback.drop_tenant(tenant)
        for table in (*TABLES, "yardsticks", "outbox", "baselines"):
            self._database.execute(f"DELETE FROM {table} WHERE tenant = ?", tenant)
        shutil.rmtree(self._tenants / tenant, ignore_errors=True)

    def looks(self, tenant: str) -> SqliteLooks:
        return SqliteLooks(self._database, tenant)

    def room(self, tenant: str) -> int:
        query = "SELECT total(bytes) FROM {} WHERE tenant = ?"
        rows = sum(self._database.value(query.format(table), tenant) for table in ("runs", "yardsticks"))
        return limits.NAMESPACE_BYTES - int(rows) - self._uploads(tenant).size() - self.feedback.size(tenant)

    async def upload(self, tenant: str, chunks: AsyncIterable[bytes]) -> str:
        room = self.room(tenant)
        with self._uploads(tenant).incoming() as incoming:
            async for chunk in chunks:
                incoming.write(chunk)
                _check_size(incoming.size, room)
            # Another upload may have taken the room meanwhile.
            _check_size(incoming.size, self.room(tenant))
        return incoming.digest

    def artifact_path(self, tenant: str, digest: str) -> Path | None:
        return self._uploads(tenant).path(digest)

    def delete_artifact(self, tenant: str, digest: str) -> bool:
        path = self._uploads(tenant).path(digest)
        if path:
            path.unlink()
        return path is not None

    def uploaded_before(self, tenant: str, time: float) -> list[str]:
        return self._uploads(tenant).written_before(time)

    async def compact(self) -> None:
        await self._database.compact()
        await self._private.compact()

    def remove_partial_files(self) -> None:
        """Clean up after a kill. Only the holder of the store's lock may call it."""
        for path in self._tenants.rglob("*.partial"):
            path.unlink()

    def _uploads(self, tenant: str) -> Files:
        return Files(self._tenants / tenant / "uploads")

    def _files(self, ref: RunRef) -> Files:
        return Files(self._tenants / ref.tenant / "runs" / ref.uid)


def _check_size(size: int, room: int) -> None:
    if size > limits.TASK_BYTES:
        raise PastLimit("The file is past the limit of 1 GiB of tasks a run. Use a sample of it.")
    if size > room:
        raise StorageFull(f"The file does not fit. {limits.NAMESPACE_FULL}", limits.FREE_ROOM)
