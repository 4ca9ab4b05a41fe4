"""The store in PostgreSQL, which several replicas can share."""

import tempfile
from pathlib import Path

from hone.io.strands import blocking
from hone.store.feedback import Log
from hone.store.postgres import PostgresDatabase
from hone.store.postgres_files import ChunkedShelves, forget_copies
from hone.store.store import SqlStore


class PostgresStore(SqlStore):
    database: PostgresDatabase
    shelves: ChunkedShelves

    def __init__(self, url: str) -> None:
        """Raises BadInput if the URL cannot be read. The database need not be up."""
        database = PostgresDatabase(url)
        self._scratch = tempfile.TemporaryDirectory(prefix="hone-files-")
        super().__init__(
            database, Log(database, "private_feedback"), ChunkedShelves(database, Path(self._scratch.name))
        )

    def close(self) -> None:
        self.database.close()
        self._scratch.cleanup()

    async def compact(self) -> None:
        """PostgreSQL's autovacuum frees the space in the database."""
        blocking(lambda: forget_copies(Path(self._scratch.name)))
