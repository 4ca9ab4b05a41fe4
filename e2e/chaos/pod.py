"""The operator during a campaign: the chart's pods, under the supervisor, behind the proxy, with a small store."""

import asyncio
import contextlib
import copy
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp

from e2e.chaos.api import Api, path
from e2e.chaos.checker.history import Object
from e2e.chaos.plan import REPLICAS
from e2e.chaos.waiting import until

_HOME, _PORT = "hone-system", 8099
_DEPLOYMENT, _LEASE = path("deployments", _HOME, "hone"), path("leases", _HOME, "hone")
_NAMES = [f"hone-chaos-{number}" for number in range(REPLICAS)]
# In memory, so that filling it takes nothing from the machine's disk.
_STORE = {"name": "store", "emptyDir": {"medium": "Memory", "sizeLimit": "64Mi"}}


class Pod:
    def __init__(self, name: str, address: str, session: aiohttp.ClientSession) -> None:
        self.name, self.address, self._session = name, address, session

    async def ask(self, verb: str) -> bytes | None:
        """One of the supervisor's verbs. None if it could not be done."""
        async with self._session.post(f"http://{self.address}:{_PORT}/{verb}") as response:
            return await response.read() if response.ok else None

    async def log(self) -> str:
        return (await self.ask("log") or b"").decode(errors="replace")


def _manifest(name: str, template: Object, settings: Object) -> Object:
    spec = copy.deepcopy(template["spec"])
    (container,) = spec["containers"]
    container["command"] = ["python", "-c", Path(__file__).with_name("supervisor.py").read_text()]
    container["env"] += [{"name": key, "value": str(value)} for key, value in settings.items()]
    # The kubelet would take a run of kills for a hang, and replace the supervisor.
    del container["livenessProbe"]
    spec["volumes"] = [_STORE if each["name"] == "store" else each for each in spec["volumes"]]
    metadata = {"name": name, "labels": template["metadata"]["labels"]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _ready(pod: Object) -> bool:
    return any(each["ready"] for each in pod["status"].get("containerStatuses", []))


@contextlib.asynccontextmanager
async def standing_in(api: Api, host: str, port: int, database: str | None) -> AsyncIterator[list[Pod]]:
    """One pod on SQLite, or replicas on the database at this URL.

    The release's own operator is scaled to nothing meanwhile, and its store is left alone.
    """

    async def none_left() -> bool:
        return not await api.find("pods", _HOME)

    async def back() -> bool:
        return any(map(_ready, await api.find("pods", _HOME)))

    async def clear() -> None:
        for name in _NAMES:
            await api.call("DELETE", path("pods", _HOME, name))
        await until("the operator to stop", none_left)
        await api.call("DELETE", _LEASE)

    async def start(name: str, session: aiohttp.ClientSession) -> Pod:
        await api.call("POST", path("pods", _HOME), _manifest(name, template, settings))
        return Pod(name, (await api.seen(path("pods", _HOME, name), "the start", _ready))["status"]["podIP"], session)

    template = (await api.call("GET", _DEPLOYMENT))["spec"]["template"]
    settings = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port, "SUPERVISOR_PORT": _PORT}
    settings |= {"HONE_DATABASE_URL": database} if database else {}
    try:
        await api.call("PATCH", f"{_DEPLOYMENT}/scale", {"spec": {"replicas": 0}})
        await clear()
        async with aiohttp.ClientSession() as session:
            yield await asyncio.gather(*(start(name, session) for name in (_NAMES if database else _NAMES[:1])))
    finally:
        await clear()
        await api.call("PATCH", f"{_DEPLOYMENT}/scale", {"spec": {"replicas": 1}})
        await until("the release's operator to be back", back)
