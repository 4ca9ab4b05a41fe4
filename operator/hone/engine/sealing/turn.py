"""Lets one run at a time be read, which bounds memory, and does its downloads first so that no other waits for them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

from hone.api.run import RunRequest
from hone.engine.runtime.locks import Locks
from hone.engine.sealing.inputs import Pending, Sources, remote_sources
from hone.engine.sealing.remote.downloads import Downloads
from hone.ports.records import Reader
from hone.ports.store import Store


def must_wait(namespace: str, spec: RunRequest, locks: Locks) -> bool:
    """Whether the run has files to download, while another of its namespace has that turn."""
    return bool(remote_sources(spec)) and _downloading(namespace, locks).locked()


@contextlib.asynccontextmanager
async def taken(
    namespace: str, spec: RunRequest, records: Reader, store: Store, locks: Locks, pending: Pending
) -> AsyncIterator[Pending]:
    """Hold the turn, and yield `pending` with the run's remote files. Raises BadInput."""
    async with contextlib.AsyncExitStack() as stack:
        if remotes := remote_sources(spec):
            # It is held until the files are dropped, which bounds the disk that a namespace can take.
            await stack.enter_async_context(_downloading(namespace, locks))
            pending = replace(pending, downloads=stack.enter_context(contextlib.closing(Downloads())))
            sources = await Sources.of(namespace, records, store, pending)
            for where, remote in remotes.items():
                await sources.downloaded(where, remote)
        async with locks.named("seal"):
            yield pending


def _downloading(namespace: str, locks: Locks) -> asyncio.Lock:
    return locks.named("download", namespace)
