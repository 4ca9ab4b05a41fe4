"""The agent under test calls here in each task, and waits. That counts executions, and holds one in flight."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

RUN = "run"
_SCRIPT = """
exec 3<>/dev/tcp/{host}/{port} || exit
echo {namespace} "$HOSTNAME" {run} >&3
read -r <&3
grep -q upper "$HONE_PROFILE/prompt.md" && tr a-z A-Z || cat
"""


@dataclass
class Call:
    pod: str = ""
    run: str = RUN
    streams: bool = False
    """It waits in the middle of a model's answer."""
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def waiting(self) -> bool:
        return not self.over.is_set()

    def release(self) -> None:
        self.over.set()


class Agents:
    def __init__(self) -> None:
        self.executions: Counter[str] = Counter()
        """By namespace."""
        self._held: dict[str, list[Call]] = {}
        self.address = ("", 0)

    @contextlib.asynccontextmanager
    async def serving(self, host: str) -> AsyncIterator[None]:
        async with await asyncio.start_server(self._called, host) as server:
            self.address = server.sockets[0].getsockname()
            yield

    def command(self, namespace: str, run: str) -> list[str]:
        host, port = self.address
        return ["bash", "-c", _SCRIPT.format(host=host, port=port, namespace=namespace, run=run)]

    @contextlib.contextmanager
    def holding(self, namespace: str) -> Iterator[list[Call]]:
        """The namespace's calls so far. Each waits until it is released, or the block ends."""
        try:
            yield self._held.setdefault(namespace, [])
        finally:
            for call in self._held.pop(namespace):
                call.release()

    async def hold(self, namespace: str, call: Call) -> None:
        try:
            if namespace in self._held:
                self._held[namespace].append(call)
                await call.over.wait()
        finally:
            call.release()

    async def _called(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """An agent that names no pod is only counted, since it waits at its model."""
        namespace, *who = (await reader.readline()).decode().split() or [""]
        self.executions[namespace] += 1
        with contextlib.closing(writer):
            if who:
                call, hung_up = Call(*who), asyncio.create_task(_hanging_up(reader))
                hung_up.add_done_callback(lambda _: call.release())
                await self.hold(namespace, call)


async def _hanging_up(reader: asyncio.StreamReader) -> None:
    with contextlib.suppress(OSError):
        await reader.read()
