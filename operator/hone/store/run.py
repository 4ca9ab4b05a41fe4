"""What the store holds of one run."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hone.io.strands import blocking
from hone.measure.receipts import Step
from hone.ports.claims import Claim
from hone.ports.store import RunRef, Store, Trial
from hone.store.baselines import SqlBaselines
from hone.store.database import Database, batches
from hone.store.files import Files
from hone.store.trials import SqlTrials


class SqlRunStore:
    def __init__(
        self, database: Database[Any], number: int, ref: RunRef, files: Files, store: Store, claim: Claim | None
    ) -> None:
        self._database, self._run, self._files, self._store = database, number, files, store
        self.ref, self.secret, self._claim = ref, store.secret, claim or Claim()
        self.trials = SqlTrials(database, number, self.transaction)
        self.baselines = SqlBaselines(database, ref.tenant)
        self.looks = store.looks(ref.tenant)

    def under(self, claim: Claim) -> "SqlRunStore":
        return SqlRunStore(self._database, self._run, self.ref, self._files, self._store, claim)

    def room(self) -> int:
        return self._store.room(self.ref.tenant)

    def transaction(self, *, synced: bool = False) -> AbstractContextManager[None]:
        return nullcontext() if self._database.in_transaction else self._fenced(synced=synced)

    @contextmanager
    def _fenced(self, *, synced: bool) -> Iterator[None]:
        with self._database.transaction(synced=synced):
            self._claim.confirm()
            yield

    def put_document(self, kind: str, key: str, body: str) -> None:
        query = (
            "INSERT INTO documents (run, kind, key, body) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (run, kind, key) DO UPDATE SET body = excluded.body"
        )
        with self.transaction():
            self._database.execute(query, self._run, kind, key, body)

    def document(self, kind: str, key: str) -> str | None:
        query = "SELECT body FROM documents WHERE run = ? AND kind = ? AND key = ?"
        body: str | None = self._database.value(query, self._run, kind, key)
        return body

    def delete_document(self, kind: str, key: str) -> None:
        with self.transaction():
            self._database.execute("DELETE FROM documents WHERE run = ? AND kind = ? AND key = ?", self._run, kind, key)

    def documents(self, kind: str) -> list[str]:
        query = "SELECT body FROM documents WHERE run = ? AND kind = ? ORDER BY rowid"
        return [body for (body,) in self._database.execute(query, self._run, kind)]

    def put_blob(self, data: bytes) -> str:
        with self._files.incoming(lambda _: self._claim.confirm()) as incoming:
            blocking(lambda: incoming.write(data))
        if incoming.new:
            with self.transaction():
                self._grow(len(data))
        return incoming.digest

    def blob(self, digest: str) -> bytes | None:
        return self._files.read(digest)

    def blob_path(self, digest: str) -> Path | None:
        return self._files.path(digest)

    def add_tasks(self, tasks: Iterable[str]) -> None:
        """Write the tasks in short transactions, between which other runs go on."""
        for batch in batches((self._run, number, body) for number, body in enumerate(tasks)):
            size = sum(len(body.encode()) for _, _, body in batch)
            with self.transaction():
                self._database.write_each("INSERT INTO tasks VALUES (?, ?, ?)", batch)
                self._grow(size)

    def task(self, number: int) -> str:
        query = "SELECT body FROM tasks WHERE run = ? AND number = ?"
        return str(self._database.execute(query, self._run, number)[0][0])

    def short_tasks(self, numbers: Collection[int], longest: int) -> dict[int, str]:
        marks = ", ".join("?" * len(numbers))
        query = f"SELECT number, body FROM tasks WHERE run = ? AND number IN ({marks}) AND length(body) <= ?"
        return dict(self._database.execute(query, self._run, *numbers, longest)) if numbers else {}

    def tasks(self, numbers: range | None = None) -> Iterator[str]:
        start, stop = (0, 2**31 - 1) if numbers is None else (numbers.start, numbers.stop)
        query = "SELECT body FROM tasks WHERE run = ? AND number >= ? AND number < ? ORDER BY number"
        return self._database.stream(query, self._run, start, stop)

    def add_receipts(self, receipts: Iterable[tuple[Trial, str]]) -> None:
        rows = [(self._run, trial.phase, trial.profile, body) for trial, body in receipts]
        with self.transaction():
            self._database.write_each("INSERT INTO receipts (run, phase, profile, body) VALUES (?, ?, ?, ?)", rows)
            self._grow(sum(len(row[3].encode()) for row in rows))

    def receipts(self, phase: Step | None = None, profile: str | None = None) -> Iterator[str]:
        narrowed = {name: value for name, value in (("phase", phase), ("profile", profile)) if value}
        query = "SELECT body FROM receipts WHERE run = ?" + "".join(f" AND {name} = ?" for name in narrowed)
        return self._database.stream(query + " ORDER BY id", self._run, *narrowed.values())

    def _grow(self, size: int) -> None:
        if size:
            self._database.execute("UPDATE runs SET bytes = bytes + ? WHERE id = ?", size, self._run)
