"""Lets one run at a time be read, which bounds memory, and does its downloads first so that no other waits for them."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import TypeVar, TypeVarTuple

from hone.api.run import RunRequest
from hone.engine.runtime.locks import Locks
from hone.engine.sealing.inputs import Pending, Sources, remote_sources
from hone.engine.sealing.remote.downloads import Downloads
from hone.io import memory
from hone.ports.records import Reader
from hone.ports.store import Store

# A request waits for a busy thread this long at each of its dozens of system calls. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005
_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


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
            with _sharing():
                yield pending


@contextlib.contextmanager
def _sharing() -> Iterator[None]:
    """Leave the event loop the interpreter whenever it asks, and the rest of the process the memory afterwards."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        # By then the caller has dropped what it read.
        asyncio.get_running_loop().call_soon(memory.give_back)


async def apart(step: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Take a step of sealing in a thread. The next may get another thread, so what this one frees is given back."""

    def taking() -> _Result:
        result = step(*arguments)
        memory.give_back()
        return result

    return await asyncio.to_thread(taking)


def _downloading(namespace: str, locks: Locks) -> asyncio.Lock:
    return locks.named("download", namespace)
