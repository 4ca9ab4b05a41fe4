"""The agent's stand-in services. They hold state, so a set of them serves one profile and is then replaced."""

import asyncio
import contextlib
import errno
import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from typing_extensions import TypedDict

from hone.driver.gateway import Finished
from hone.driver.masking import Masker
from hone.driver.processes import Process
from hone.driver.tcp_ports import accepts, is_vacant

if TYPE_CHECKING:
    from hone.driver.direct import DirectLauncher

_START_SECONDS = 120
_POLL_SECONDS = 0.02
_REBINDING = " It is started anew on the same port for each profile, so it must bind that with SO_REUSEADDR."


class Sidecars:
    """Sidecars that are containers of the driver's own pod. The operator watches them."""

    async def start(self, ports: Sequence[int]) -> None:
        """Wait until each of the ports accepts connections. Raises OSError."""
        for port in ports:
            try:
                async with asyncio.timeout(_START_SECONDS):
                    while not await accepts(port):
                        self.check()
                        await asyncio.sleep(_POLL_SECONDS)
            except TimeoutError:
                message = f"No sidecar listens on port {port} after {_START_SECONDS}s. Check agent.sidecars."
                raise OSError(message) from None

    def check(self) -> None:
        """Raise OSError if one is seen to have ended, since results would then say nothing about the agent."""

    async def discard(self) -> None:
        """End the sidecars, and discard their state. In a pod, that takes a new pod."""
        raise Finished


class Sidecar(TypedDict):
    name: str
    port: int | None
    command: list[str]
    env: dict[str, str]
    secrets: list[str]


class LocalSidecars(Sidecars):
    """Sidecars that are children of the driver. Ports are shared, so drivers with the same sidecars take turns."""

    def __init__(self, launcher: "DirectLauncher", sidecars: Sequence[Sidecar]) -> None:
        self._launcher, self._sidecars = launcher, sidecars
        self._running: list[tuple[Sidecar, Process]] = []
        self._turn = contextlib.AsyncExitStack()

    async def start(self, ports: Sequence[int]) -> None:
        await self.discard()
        # In one order, so that no two drivers each hold what the other waits for.
        for name in sorted({str(each["port"] or each["name"]) for each in self._sidecars}):
            await self._turn.enter_async_context(_turn_at(name))
        for port in ports:
            if not await is_vacant(port):
                raise OSError(f"Another program listens on port {port}, which a sidecar needs. Stop that program.")
        for each in self._sidecars:
            self._running.append((each, await self._launcher.start_beside(each["name"], each["command"], each["env"])))
        await super().start(ports)

    def check(self) -> None:
        for sidecar, process in self._running:
            if process.ended.done():
                stderr = Masker(sidecar["secrets"]).tail(process.stderr.data.decode(errors="replace")).strip()
                ending = f'Sidecar "{sidecar["name"]}" exited with status {process.ended.result().status}.'
                way_out = _REBINDING if os.strerror(errno.EADDRINUSE).casefold() in stderr.casefold() else ""
                raise OSError(f"{ending}{way_out} The end of its stderr:\n{stderr}")

    async def discard(self) -> None:
        running, self._running = self._running, []
        for _, process in running:
            await process.finish()
        await self._turn.aclose()


@contextlib.asynccontextmanager
async def _turn_at(name: str) -> AsyncIterator[None]:
    # Only here, since loading it would slow the start of every driver that has no sidecars.
    from filelock import AsyncFileLock

    path = Path(tempfile.gettempdir(), f"hone-sidecar-{os.getuid()}-{name}.lock")
    async with await AsyncFileLock(path).acquire(poll_interval=_POLL_SECONDS):
        yield
