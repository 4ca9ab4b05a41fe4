"""Makes each kind of fault happen. One counts only when there is proof that it landed."""

import asyncio
import contextlib
import functools
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from e2e import objects
from e2e.chaos.agents import RUN, Agents, Call
from e2e.chaos.api import Api, path
from e2e.chaos.checker.history import Object
from e2e.chaos.checker.replicas import Outage
from e2e.chaos.checker.store import Snapshot, read_snapshot, read_store
from e2e.chaos.fleet import Fleet
from e2e.chaos.models import Models
from e2e.chaos.plan import Fault
from e2e.chaos.proxy import Proxy, Request
from e2e.chaos.traffic import Traffic
from e2e.chaos.traps import Message, Traps
from e2e.chaos.waiting import until

TARGET = "profile"
_DISK_IS_FULL = ("database or disk is full", "No space left on device")


@dataclass
class Stage:
    """What every story shares."""

    api: Api
    traps: Traps
    proxy: Proxy
    fleet: Fleet
    agents: Agents
    models: Models
    traffic: Traffic
    landed: list[Fault] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    _began: float = field(default_factory=time.monotonic)
    _disk: asyncio.Lock = field(default_factory=asyncio.Lock)
    _camera: asyncio.Lock = field(default_factory=asyncio.Lock)

    def say(self, namespace: str, news: str) -> None:
        print(f"{time.monotonic() - self._began:6.1f} s {len(self.landed):4} {namespace}: {news}", file=sys.stderr)

    async def snapshot(self) -> bool:
        async with self._camera:
            # Counted first: whatever had run, was billed or was committed by then must be in the store.
            executions, tokens = dict(self.agents.executions), self.models.counted
            if database := self.fleet.database:
                acknowledged = {run: list(receipts) for run, receipts in database.link.acknowledged.items()}
                read = functools.partial(read_store, executions=executions, shared=True)
                if taken := await database.read(read):
                    taken.acknowledged = acknowledged
            else:
                taken = (store := await self.fleet.first.ask("snapshot")) and read_snapshot(store, executions)
            if taken:
                taken.tokens = tokens
                self.snapshots.append(taken)
            return bool(taken)

    async def strike(self, fault: Fault, namespace: str, held: Message | Call) -> bool:
        """`held` is the operator's write or commit, or the agent's task, that waits meanwhile."""
        await self.snapshot()
        return self._count(fault, namespace, await self._strike(fault, namespace, held))

    def _count(self, fault: Fault, namespace: str, landed: bool) -> bool:
        self.landed += [fault] * landed
        self.say(namespace, f"{fault}{'' if landed else ' missed'}")
        return landed

    @contextlib.asynccontextmanager
    async def outage(self, fault: Fault, namespace: str) -> AsyncIterator[None]:
        """The database is down throughout the block, in which the namespace asks for a revert."""
        assert self.fleet.database
        await self.snapshot()
        async with self.fleet.database.stopped(crash=fault.kind == "crash-database"):
            since = await self.api.revision()
            try:
                yield
            finally:
                self.outages.append(Outage(namespace, since, await self.api.revision()))
        self._count(fault, namespace, True)

    async def _strike(self, fault: Fault, namespace: str, held: Message | Call) -> bool:
        api, fleet, target = self.api, self.fleet, path("configmaps", namespace, TARGET)
        match fault.kind, held:
            case "kill" | "pause" | "reset-link" | "black-hole", Call() as task:
                async with fleet.aiming(fault, namespace, task) as address:
                    if not address or (task.streams and not task.waiting):
                        return False
                    if not task.streams:
                        task.release()
                        await asyncio.sleep(fault.roll / 10)
                    return await fleet.harm(fault, address, task.release)
            case "kill" | "pause" | "reset-link" | "black-hole", Message() as message:
                # If the operator has ended by itself meanwhile, this would not be at its step.
                return message.heard and await fleet.harm(fault, message.sender)
            case "lose-answer", Message() as message:
                return message.hang_up()
            case "restart-database" | "crash-database", _ if fleet.database:
                async with fleet.database.stopped(crash=fault.kind == "crash-database"):
                    if isinstance(held, Call):
                        held.release()
                    await asyncio.sleep(2 * fault.roll)
                return True
            case "restart-api-server", _:
                await api.restart()
                if isinstance(held, Message):
                    held.hang_up()
                return True
            case "drop-watches", _:

                async def dropped() -> bool:
                    return self.proxy.drop_watches(3 * fault.roll)

                return await until("a watch to drop", dropped)
            case "evict", Call() as task:
                return await self._evict(namespace, task)
            case "fill-disk", Call() as task:
                return await self._fill_disk(task, kill=fault.roll > 0.5)
            case "edit-target", _:
                edits = [
                    {"data": {"prompt.md": f"Edited by hand, {fault.roll}."}},
                    {"data": {"notes.txt": f"Edited by hand, {fault.roll}."}},
                    {"metadata": {"annotations": None, "labels": {"edited": str(fault.roll)}}},
                ]
                return bool(await api.call("PATCH", target, edits[int(3 * fault.roll)]))
            case "recreate-target", _:
                old = await api.call("GET", target)
                await api.call("DELETE", target)
                new = await api.call("POST", path("configmaps", namespace), objects.target() | {"data": old["data"]})
                return bool(new["metadata"]["uid"] != old["metadata"]["uid"])
            case "delete-run", _:
                return bool(await api.call("DELETE", path("improvementruns", namespace, RUN)))
            case "delete-namespace", _:
                return bool(await api.call("DELETE", path("namespaces", None, namespace)))
            case "promote" | "abort" | "delete-activation", Request() as write:
                return await self._overrule(fault, namespace, write.obj)
        raise ValueError(f"{fault} cannot strike there.")

    async def _overrule(self, fault: Fault, namespace: str, activation: Object) -> bool:
        """Do to this Activation's canary what a person may. A promotion is over before the canary hears of it."""
        name = activation["metadata"]["name"]
        if fault.kind == "delete-activation":
            return bool(await self.api.call("DELETE", path("activations", namespace, name)))
        promotion = {"proposal": activation["spec"]["proposal"], "promote": True}
        spec = promotion if fault.kind == "promote" else {"revert": name}
        made = await self.api.call("POST", path("activations", namespace), objects.activation(fault.kind, **spec))
        if spec is promotion:
            where = path("activations", namespace, fault.kind)
            await self.api.seen(where, "the outcome", lambda obj: obj.get("status", {}).get("outcome"))
        return bool(made)

    async def _evict(self, namespace: str, task: Call) -> bool:
        async def cut_short() -> bool:
            return not task.waiting

        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": task.pod}}
        evicted = task.waiting and await self.api.call(
            "POST", path("pods", namespace, task.pod) + "/eviction", eviction
        )
        return bool(evicted) and await until("the evicted agent to die", cut_short)

    async def _fill_disk(self, task: Call, kill: bool) -> bool:
        """It stays full until the operator has failed to write. With `kill`, it must then start on it."""
        pod = self.fleet.first

        async def complaints() -> int:
            return sum(map((await pod.log()).count, _DISK_IS_FULL))

        async def felt() -> bool:
            # Again each time, since the operator may have freed some room.
            await pod.ask("fill")
            return await complaints() > before

        async def started(since: int) -> bool:
            return "Serving. Applying" in (await pod.log())[since:]

        async with self._disk:
            before = await complaints()
            try:
                await pod.ask("fill")
                task.release()
                await until("the operator to find its disk full", felt)
                async with self.traps.aiming(pod.address):
                    since = len(await pod.log())
                    killed = kill and await self.fleet.harm(Fault("kill"), pod.address)
                if killed:
                    await until("the operator to start on a full disk", lambda: started(since))
                await asyncio.sleep(3)
            finally:
                await pod.ask("free")
        return True
