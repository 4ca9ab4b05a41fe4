"""The replicas' PostgreSQL, as its administrator uses it. The campaign's own queries do not go through the link."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TypeVar

import psycopg

from e2e import postgres
from e2e.chaos.checker.replicas import JOURNAL, Act, Tenure, read_journal
from e2e.chaos.checker.store import Query
from e2e.chaos.link import Link
from e2e.chaos.traps import Traps

T = TypeVar("T")


class Database:
    def __init__(self, server: postgres.Server, link: Link, port: int) -> None:
        self.link = link
        self.url = f"{server.url.replace(f':{server.port}/', f':{port}/')}?sslmode=disable&gssencmode=disable"
        """For the replicas."""
        self._server, self._stopping = server, asyncio.Lock()
        self._idle: list[psycopg.Connection] = []

    async def read(self, reading: Callable[[Query], T]) -> T | None:
        """What `reading` makes of one moment's rows, or None if the database is down."""

        def read() -> T:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = psycopg.connect(self._server.url)
                connection.isolation_level, connection.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
            found = reading(lambda sql: connection.execute(sql).fetchall())
            connection.rollback()
            self._idle.append(connection)
            return found

        with contextlib.suppress(psycopg.OperationalError):
            return await asyncio.to_thread(read)
        return None

    async def column(self, sql: str) -> list[str] | None:
        return await self.read(lambda query: [value for (value,) in query(sql)])

    async def owner(self, namespace: str, run: str) -> str | None:
        """The address of the replica that has the run's claim."""
        claims = "SELECT namespace, name, address FROM claims JOIN replicas ON id = replica"
        rows = await self.read(lambda query: query(f"{claims} WHERE kind = 'ImprovementRun'"))
        return next((address for *named, address in rows or () if named == [namespace, run]), None)

    def keep_journal(self) -> None:
        """Call it once the operator has made its tables."""
        with psycopg.connect(self._server.url) as connection:
            connection.execute(JOURNAL)

    def journal(self) -> tuple[list[Tenure], list[Act]]:
        with psycopg.connect(self._server.url) as connection:
            return read_journal(lambda sql: connection.execute(sql).fetchall())

    @contextlib.asynccontextmanager
    async def stopped(self, *, crash: bool) -> AsyncIterator[None]:
        async with self._stopping:
            await asyncio.to_thread(self._server.stop, crash=crash)
            self.close()
            try:
                yield
            finally:
                await asyncio.to_thread(self._server.start)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


@contextlib.asynccontextmanager
async def serving(host: str, traps: Traps) -> AsyncIterator[Database]:
    with tempfile.TemporaryDirectory() as folder, postgres.serving(Path(folder), host, fsync="on") as server:
        async with (link := Link(traps)).serving(host, server.port) as port:
            with contextlib.closing(Database(server, link, port)) as database:
                yield database
