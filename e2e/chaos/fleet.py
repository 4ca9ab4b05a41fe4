"""The operator's pods: who is in charge of what, and the harm that can come to one of them."""

import asyncio
import contextlib
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from e2e.chaos.agents import Call
from e2e.chaos.database import Database
from e2e.chaos.plan import Fault
from e2e.chaos.pod import Pod
from e2e.chaos.proxy import Proxy
from e2e.chaos.traps import Traps
from e2e.chaos.waiting import until

_CLAIM_SECONDS = 10


@dataclass
class Fleet:
    pods: dict[str, Pod]
    """By address."""
    traps: Traps
    proxy: Proxy
    database: Database | None

    @property
    def first(self) -> Pod:
        return next(iter(self.pods.values()))

    @contextlib.asynccontextmanager
    async def aiming(self, fault: Fault, namespace: str, task: Call) -> AsyncIterator[str | None]:
        """Yields the address of the task's owner, or of the leader, if there is one that stays so until its turn."""

        async def in_charge() -> str | None:
            if self.database is None:
                return self.first.address
            return self.proxy.leader if fault.leader else await self.database.owner(namespace, task.run)

        address = await in_charge()
        async with self.traps.aiming(address, long=fault.long) if address else contextlib.nullcontext():
            yield address if address == await in_charge() else None

    async def harm(self, fault: Fault, address: str, begun: Callable[[], None] = lambda: None) -> bool:
        """Call it while aiming at that pod. Returns once the harm is over, and says whether it took effect."""
        pod, seconds = self.pods[address], 0.2 + 7 * fault.roll**12
        lasting = await self._replacement(fault, address) if fault.long else lambda: asyncio.sleep(seconds)
        # From here on, a write of its may be on its way at the moment of another takeover.
        self.proxy.woken.discard(address)
        match fault.kind:
            case "kill":
                killed = await pod.ask("end" if fault.long else "kill") == b"%d" % -signal.SIGKILL
                begun()
                # So that the proxies have seen its connections close, before the next fault takes aim.
                await asyncio.sleep(0.05)
                if fault.long:
                    await lasting()
                    await pod.ask("start")
                return killed
            case "pause":
                paused = await pod.ask("pause") == b"%d" % signal.SIGSTOP
                begun()
                await lasting()
                if fault.long:
                    self.proxy.woken.add(address)
                await pod.ask("wake")
                return paused
            case "reset-link" | "black-hole" if self.database:
                with self.database.link.cut(address, silently=fault.kind == "black-hole") as line:
                    begun()
                    await lasting()
                    if fault.long:
                        self.proxy.woken.add(address)
                return line.hindered > 0
        raise ValueError(f"{fault} cannot strike a pod.")

    async def _replacement(self, fault: Fault, address: str) -> Callable[[], Awaitable[None]]:
        """Returns a wait until the others have taken over all that the pod has now, and for up to 2 s more."""
        assert self.database
        database, began = self.database, time.monotonic()
        names = set(await database.column(f"SELECT id FROM replicas WHERE address = '{address}'") or ())

        async def replaced() -> bool:
            # One that is only cut off from the database keeps the Lease.
            leads = fault.kind in ("kill", "pause") and self.proxy.leader == address
            if leads or time.monotonic() - began < _CLAIM_SECONDS:
                return False
            holding = await database.column("SELECT id FROM replicas UNION SELECT replica FROM claims WHERE place = 1")
            return names.isdisjoint(holding or ())

        async def wait() -> None:
            await until(f"the others to take over from {self.pods[address].name}", replaced)
            await asyncio.sleep(2 * fault.roll)

        return wait
