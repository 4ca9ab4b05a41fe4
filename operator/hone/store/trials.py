"""The trials of one run: its queue of work."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from hone.measure.receipts import Step
from hone.ports.store import Trial
from hone.store.database import Database

_SELECT = "SELECT id, phase, profile, task, repeat, lane, pod, attempt, faults, answer, done FROM trials"
_PAGE = 500


class SqlTrials:
    def __init__(
        self, database: Database[Any], run: int, transaction: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._database, self._run, self._transaction = database, run, transaction

    def add(self, lane: str, phase: Step, profile: str, pairs: Iterable[tuple[int, int]]) -> int:
        with self._transaction():
            return self._database.write_each(
                "INSERT INTO trials (run, lane, phase, profile, task, repeat) VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT DO NOTHING",
                ((self._run, lane, phase, profile, task, repeat) for task, repeat in pairs),
            )

    def count(self, phase: Step, profile: str) -> int:
        query = "SELECT count(*) FROM trials WHERE run = ? AND phase = ? AND profile = ?"
        return int(self._database.slowly(query, self._run, phase, profile)[0][0])

    def known(self, phase: Step, profile: str, tasks: Collection[int]) -> set[tuple[int, int]]:
        query = "SELECT task, repeat FROM trials WHERE run = ? AND phase = ? AND profile = ? AND task IN "
        query += f"({', '.join('?' * len(tasks))})"
        return set(self._database.slowly(query, self._run, phase, profile, *tasks)) if tasks else set()

    def waiting(self, lane: str, limit: int) -> list[Trial]:
        query = f"{_SELECT} INDEXED BY trials_waiting WHERE run = ? AND lane = ? AND done = 0 AND pod IS NULL"
        return self._read(query + " ORDER BY id LIMIT ?", lane, limit)

    def unstarted(self, phase: Step, profile: str) -> Iterator[Trial]:
        query = f"{_SELECT} INDEXED BY trials_open WHERE run = ? AND phase = ? AND profile = ? AND done = 0"
        query, last = query + " AND attempt = 0 AND id > ? ORDER BY id LIMIT ?", 0
        while page := self._read(query, phase, profile, last, _PAGE):
            yield from page
            last = page[-1].id

    def leased(self, pod: str | None = None) -> list[Trial]:
        query = f"{_SELECT} INDEXED BY trials_leased WHERE run = ? AND pod IS NOT NULL"
        return self._read(query + " AND pod = ? ORDER BY id", pod) if pod else self._read(query + " ORDER BY pod, id")

    def _read(self, query: str, *parameters: object) -> list[Trial]:
        return [Trial(*row) for row in self._database.execute(query, self._run, *parameters)]

    def any_open(self, phase: Step | None = None, profile: str | None = None) -> bool:
        narrowed = {name: value for name, value in (("phase", phase), ("profile", profile)) if value}
        query = "SELECT 1 FROM trials INDEXED BY trials_open WHERE run = ? AND done = 0"
        query += "".join(f" AND {name} = ?" for name in narrowed) + " LIMIT 1"
        return bool(self._database.execute(query, self._run, *narrowed.values()))

    def save(self, trials: Iterable[Trial]) -> None:
        # SQLite hands a dropped run's ids out again, perhaps to another tenant. The sum keeps to the index of ids.
        with self._transaction():
            self._database.write_each(
                "UPDATE trials SET lane = ?, pod = ?, attempt = ?, faults = ?, answer = ?, done = ? "
                "WHERE run + 0 = ? AND id = ?",
                ((t.lane, t.pod, t.attempt, t.faults, t.answer, t.done, self._run, t.id) for t in trials),
            )

    def cancel(self) -> int:
        query = "UPDATE trials SET done = 1, pod = NULL, answer = NULL WHERE run = ? AND done = 0"
        with self._transaction():
            return self._database.write(query, self._run, slow=True)
