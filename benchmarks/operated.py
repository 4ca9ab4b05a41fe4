"""Works on a folder's resources as the operator would: in one process, on strands, and on either kind of store.

python -m benchmarks.operated RUN [URL]   applies a run, with the store in that PostgreSQL, and prints its status
"""

import asyncio
import contextlib
import json
import sys
from collections.abc import AsyncIterator, Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from hone.app.adapters import installed
from hone.app.client import apply, manifests
from hone.app.client.local import LocalBackend
from hone.engine.world import World
from hone.io import strands
from hone.ports.executor import Executor
from hone.store.claims import SharedClaims
from hone.store.postgres_store import PostgresStore


class _OnPostgres(LocalBackend):
    claims: SharedClaims
    store: PostgresStore

    @cached_property
    def world(self) -> World:
        return World(self.records, self.store, self._executor, installed(), claims=self.claims)


@contextlib.asynccontextmanager
async def operating(
    url: str | None = None, executor: Callable[[Executor], Executor] = lambda default: default
) -> AsyncIterator[LocalBackend]:
    """Open the folder `state`. With a URL, the store is in PostgreSQL, and this is the only replica."""
    async with contextlib.AsyncExitStack() as stack:
        backend = (_OnPostgres if url else LocalBackend)(Path("state"), executor=executor)
        stack.push_async_callback(backend.aclose)
        if url:
            backend.store = stack.enter_context(contextlib.closing(PostgresStore(url)))
            backend.claims = SharedClaims(backend.store.database, "127.0.0.1")
            backend.claims.serving = True
            backend.claims.renew()
            stack.callback(asyncio.create_task(_keep_renewing(backend.claims)).cancel)
        yield backend


async def _keep_renewing(claims: SharedClaims) -> None:
    while True:
        await asyncio.sleep(1)
        claims.renew()


def documents(path: Path) -> list[manifests.Document]:
    return [manifests.document(each, folder, "default", insist=True) for each, folder in manifests.read([path])]


async def applied(backend: LocalBackend, path: Path) -> dict[str, Any]:
    """Apply a file, wait for its runs, and return the last one's status."""
    return (await apply.apply(backend, documents(path), lambda warning: None, wait=True))[-1].obj["status"]


async def main(run: str, url: str | None = None) -> None:
    async with operating(url) as backend:
        print(json.dumps(await applied(backend, Path(run))))


if __name__ == "__main__":
    strands.run(main(*sys.argv[1:]))
