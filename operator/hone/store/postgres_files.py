"""Files in PostgreSQL, in chunks. Whoever needs one under a path gets a copy in a scratch folder."""

import contextlib
import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from hone.io import atomic
from hone.io.strands import blocking
from hone.ports.store import RunRef
from hone.store.files import Incoming, hex_of
from hone.store.postgres import PostgresDatabase
from hone.wire import limits
from hone.wire.canonical import digest

UPLOADS = 0
"""What stands for the run's number in an upload's row."""
_COPY_SECONDS = 3600
_OF = "FROM files WHERE tenant = ? AND run = ?"
_CHUNKS = f"SELECT data FROM chunks WHERE file = (SELECT id {_OF} AND digest = ?) ORDER BY number"


class ChunkedFiles:
    def __init__(self, database: PostgresDatabase, scratch: Path, tenant: str, run: int) -> None:
        self._database, self._scratch, self._owner = database, scratch, (tenant, run)

    def chunks(self, name: str) -> Iterator[bytes]:
        return (data for (data,) in self._database.rows(_CHUNKS, *self._owner, name))

    def _number(self, name: str) -> int | None:
        number: int | None = self._database.value(f"SELECT id {_OF} AND digest = ?", *self._owner, name)
        return number

    def path(self, name: str) -> Path | None:
        if (number := self._number(name)) is None:
            return None
        copy = self._scratch / f"{number}-{hex_of(name)}"
        if not copy.exists():
            blocking(functools.partial(self._copy, name, copy))
        copy.touch()
        return copy

    def _copy(self, name: str, copy: Path) -> None:
        forget_copies(self._scratch)
        with atomic.writing(self._scratch, lambda: copy) as file:
            file.writelines(self.chunks(name))

    def read(self, name: str) -> bytes | None:
        data = b"".join(data for (data,) in self._database.slowly(_CHUNKS, *self._owner, name))
        return data if digest(data) == name and (data or self._number(name)) else None

    @contextlib.contextmanager
    def incoming(self, admit: Callable[[Incoming], None] = lambda _: None) -> Iterator[Incoming]:
        database = self._database
        # A slow sender must not keep a transaction open.
        with tempfile.SpooledTemporaryFile(limits.MIB) as file:
            yield (incoming := Incoming(file))
            file.seek(0)
            with database.transaction():
                query = "INSERT INTO files (tenant, run, bytes, written) VALUES (?, ?, 0, ?) RETURNING id"
                number = database.value(query, *self._owner, time.time())
                pieces = enumerate(iter(functools.partial(file.read, limits.MIB), b""))
                database.write_each("INSERT INTO chunks VALUES (?, ?, ?)", ((number, *each) for each in pieces))
                database.lock("files", *map(str, self._owner))
                admit(incoming)
                database.write("INSERT INTO tenants VALUES (?) ON CONFLICT DO NOTHING", self._owner[0])
                # It replaces an earlier one, which may be damaged.
                incoming.new = not self.delete(incoming.digest)
                query = "UPDATE files SET digest = ?, bytes = ? WHERE id = ?"
                database.write(query, incoming.digest, incoming.size, number)

    def delete(self, name: str) -> bool:
        return self._database.write(f"DELETE {_OF} AND digest = ?", *self._owner, name, slow=True) > 0

    def clear(self) -> None:
        self._database.write(f"DELETE {_OF}", *self._owner, slow=True)

    def written_before(self, time: float) -> list[str]:
        return [name for (name,) in self._database.execute(f"SELECT digest {_OF} AND written <= ?", *self._owner, time)]

    def size(self) -> int:
        return int(self._database.value(f"SELECT sum(bytes) {_OF}", *self._owner) or 0)


class ChunkedShelves:
    def __init__(self, database: PostgresDatabase, scratch: Path) -> None:
        self._database, self._scratch = database, scratch

    def uploads(self, tenant: str) -> ChunkedFiles:
        return ChunkedFiles(self._database, self._scratch, tenant, UPLOADS)

    def blobs(self, ref: RunRef, number: int) -> ChunkedFiles:
        return ChunkedFiles(self._database, self._scratch, ref.tenant, number)

    def tenants(self) -> set[str]:
        return {tenant for (tenant,) in self._database.execute("SELECT tenant FROM tenants")}

    def drop_tenant(self, tenant: str) -> None:
        for table in ("files", "tenants"):
            self._database.write(f"DELETE FROM {table} WHERE tenant = ?", tenant, slow=True)


def forget_copies(scratch: Path) -> None:
    """Remove the copies that no one has asked for lately. One that is open stays readable."""
    for copy in scratch.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - copy.stat().st_mtime > _COPY_SECONDS:
                copy.unlink()
