"""What the store needs of a database. Its SQL is written once, in the dialect that SQLite and PostgreSQL share."""

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from hone.io.strands import Places
from hone.ports.records import check_fence
from hone.wire import limits

C = TypeVar("C")
T = TypeVar("T")
Row = tuple[Any, ...]

_BATCH_ROWS, _BATCH_BYTES = 2000, limits.MIB
_QUICK_READS, _SLOW_READS = 8, 4


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Cut rows into lists that take little memory, and little time to write."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def chunked(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, _BATCH_ROWS)), [])


class Database(ABC, Generic[C]):
    """A pool of connections, for any task or thread. A transaction belongs to the one that began it."""

    among: str
    """A template that runs a query for each `key` in a JSON array, which becomes its first parameter."""
    row: str
    """The column that every table has, and that names a row within one statement."""

    def __init__(self, transactions: int) -> None:
        self._places = Places(transactions)
        self._quick_reads, self._slow_reads = Places(_QUICK_READS), Places(_SLOW_READS)
        self._idle: list[C] = []
        self._transactions: dict[greenlet, C] = {}

    @property
    def in_transaction(self) -> bool:
        return getcurrent() in self._transactions

    def execute(self, sql: str, *parameters: Any) -> list[Row]:
        """Run a query that is quick. One that writes belongs in a transaction."""
        with self._connection(self._quick_reads) as connection:
            return self._execute(connection, sql, parameters, slow=False)[0]

    def value(self, sql: str, *parameters: Any) -> Any:
        """Return the first column of a query's only row, or None if it has no row."""
        rows = self.execute(sql, *parameters)
        return rows[0][0] if rows else None

    def slowly(self, sql: str, *parameters: Any) -> list[Row]:
        """Run a query that may read many rows."""
        with self._connection(self._slow_reads) as connection:
            return self._execute(connection, sql, parameters, slow=True)[0]

    def write(self, sql: str, *parameters: Any, slow: bool = False) -> int:
        """Run a statement, and return how many rows it changed."""
        with self.transaction():
            return self._execute(self._transactions[getcurrent()], sql, parameters, slow=slow)[1]

    def write_each(self, sql: str, rows: Iterable[Row]) -> int:
        """Run a statement for each row of parameters, and return how many rows it changed."""
        with self.transaction():
            return sum(self._execute_each(self._transactions[getcurrent()], sql, batch) for batch in batches(rows))

    def stream(self, sql: str, *parameters: Any) -> Iterator[str]:
        """Yield the first column of `rows`."""
        return (row[0] for row in self.rows(sql, *parameters))

    def transaction(self, *, synced: bool = False) -> AbstractContextManager[None]:
        """Make the writes inside atomic. One transaction inside another is a part of it."""
        return contextlib.nullcontext() if self.in_transaction else self._outermost(synced=synced)

    @contextlib.contextmanager
    def _outermost(self, *, synced: bool) -> Iterator[None]:
        check_fence()
        with self._places.taken(), self.ahead_of_others() as connection, self._transaction(connection, synced=synced):
            yield

    @contextlib.contextmanager
    def ahead_of_others(self) -> Iterator[C]:
        """Make the calls inside on one connection, without waiting for a turn. Each commits by itself."""
        with self._borrowed() as connection:
            self._transactions[owner := getcurrent()] = connection
            try:
                yield connection
            finally:
                del self._transactions[owner]

    @contextlib.contextmanager
    def _connection(self, places: Places) -> Iterator[C]:
        """Callers take turns, or a burst of requests would take all the connections that the server allows."""
        if (own := self._transactions.get(getcurrent())) is not None:
            yield own
            return
        with places.taken(), self._borrowed() as connection:
            yield connection

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[C]:
        connection = next(filter(self._is_usable, self._take_idle()), None) or self._connect()
        try:
            yield connection
        finally:
            self._give_back(connection)

    def _take_idle(self) -> Iterator[C]:
        with contextlib.suppress(IndexError):
            while True:
                yield self._idle.pop()

    def _is_usable(self, connection: C) -> bool:
        """Whether an idle connection may be lent. One that may not is closed."""
        return True

    @abstractmethod
    def rows(self, sql: str, *parameters: Any) -> Iterator[Row]:
        """Yield a query's committed rows as of one moment, a few at a time. Any thread may go on reading them."""

    @abstractmethod
    def lock(self, *name: str) -> None:
        """Wait for other transactions that have locked this name, and keep them out until this one ends."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _connect(self) -> C: ...

    @abstractmethod
    def _give_back(self, connection: C) -> None: ...

    @abstractmethod
    def _transaction(self, connection: C, *, synced: bool) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _execute(self, connection: C, sql: str, parameters: Row, *, slow: bool) -> tuple[list[Row], int]: ...

    @abstractmethod
    def _execute_each(self, connection: C, sql: str, rows: Sequence[Row]) -> int: ...
