"""Makes each kind of fault happen. One counts only when there is proof that it landed."""

import asyncio
import signal
import sys
import time
from dataclasses import dataclass, field

from aiohttp import web

from e2e import objects
from e2e.chaos.agents import Agents, Call
from e2e.chaos.api import Api, path
from e2e.chaos.checker.history import Object
from e2e.chaos.checker.store import Snapshot, read_snapshot
from e2e.chaos.plan import Fault
from e2e.chaos.pod import Pod
from e2e.chaos.proxy import Proxy, hang_up, is_heard
from e2e.chaos.traffic import Traffic
from e2e.chaos.waiting import until

TARGET, RUN = "profile", "run"
_DISK_IS_FULL = ("database or disk is full", "No space left on device")


@dataclass
class Stage:
    """What every story shares."""

    api: Api
    proxy: Proxy
    pod: Pod
    agents: Agents
    traffic: Traffic
    landed: list[Fault] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    _began: float = field(default_factory=time.monotonic)
    _disk: asyncio.Lock = field(default_factory=asyncio.Lock)
    _camera: asyncio.Lock = field(default_factory=asyncio.Lock)

    def say(self, namespace: str, news: str) -> None:
        print(f"{time.monotonic() - self._began:6.1f} s {len(self.landed):4} {namespace}: {news}", file=sys.stderr)

    async def snapshot(self) -> bool:
        async with self._camera:
            # Counted first: whatever had run by then must have been charged.
            executions = dict(self.agents.executions)
            if store := await self.pod.ask("snapshot"):
                self.snapshots.append(read_snapshot(store, executions))
            return bool(store)

    async def strike(self, fault: Fault, namespace: str, held: web.Request | Call) -> bool:
        """`held` is the operator's write, or the agent's task, that waits meanwhile."""
        await self.snapshot()
        if landed := await self._strike(fault, namespace, held):
            self.landed.append(fault)
        self.say(namespace, f"{fault}{'' if landed else ' missed'}")
        return landed

    async def _strike(self, fault: Fault, namespace: str, held: web.Request | Call) -> bool:
        api, target = self.api, path("configmaps", namespace, TARGET)
        match fault.kind, held:
            case "kill", Call() as task:
                async with self.proxy.aiming:
                    task.release()
                    await asyncio.sleep(fault.roll / 10)
                    return await self._kill()
            case "kill", web.Request() as write:
                # If the operator has ended by itself meanwhile, this would not be at its step.
                return is_heard(write) and await self._kill()
            case "lose-answer", web.Request() as write:
                return hang_up(write)
            case "restart-api-server", _:
                await api.restart()
                if isinstance(held, web.Request):
                    hang_up(held)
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
            case "promote" | "abort" | "delete-activation", web.Request() as write:
                return await self._overrule(fault, namespace, await write.json())
        raise ValueError(f"{fault} cannot strike there.")

    async def _kill(self) -> bool:
        killed = await self.pod.ask("kill") == b"%d" % -signal.SIGKILL
        # So that the proxy has seen its connections close, before the next fault takes aim.
        await asyncio.sleep(0.05)
        return killed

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

        async def complaints() -> int:
            return sum(map((await self.pod.log()).count, _DISK_IS_FULL))

        async def felt() -> bool:
            # Again each time, since the operator may have freed some room.
            await self.pod.ask("fill")
            return await complaints() > before

        async def started(since: int) -> bool:
            return "hone: Serving." in (await self.pod.log())[since:]

        async with self._disk:
            before = await complaints()
            try:
                await self.pod.ask("fill")
                task.release()
                await until("the operator to find its disk full", felt)
                async with self.proxy.aiming:
                    since = len(await self.pod.log())
                    killed = kill and await self._kill()
                if killed:
                    await until("the operator to start on a full disk", lambda: started(since))
                await asyncio.sleep(3)
            finally:
                await self.pod.ask("free")
        return True
