"""The API server, as the cluster's administrator uses it."""

import asyncio
import base64
import contextlib
import re
import ssl
import tempfile
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import yaml

from e2e.chaos.checker.history import Object
from e2e.chaos.waiting import PATIENCE_SECONDS, until
from e2e.launcher.bare import processes
from e2e.launcher.places import KUBECONFIG

_GROUPS = {
    **dict.fromkeys(("improvementruns", "candidates", "proposals", "activations"), "/apis/hone.dev/v1alpha1"),
    "jobs": "/apis/batch/v1",
    "leases": "/apis/coordination.k8s.io/v1",
    **dict.fromkeys(("deployments", "replicasets"), "/apis/apps/v1"),
}
_LOADING = re.compile("not yet synced|failed to find resource referenced by paramKind")


class Refused(Exception):
    pass


def path(plural: str, namespace: str | None = None, name: str | None = None) -> str:
    parts = (_GROUPS.get(plural, "/api/v1"), namespace and f"namespaces/{namespace}", plural, name)
    return "/".join(filter(None, parts))


class Api:
    def __init__(self) -> None:
        config = yaml.safe_load(KUBECONFIG.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.server: str = cluster["server"]
        self.authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        tls = ssl.create_default_context(cadata=self.authority)
        with tempfile.NamedTemporaryFile(buffering=0) as pair:
            pair.write(b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
            tls.load_cert_chain(pair.name)
        self._session = aiohttp.ClientSession(self.server, connector=aiohttp.TCPConnector(ssl=tls))
        self._writes = 0
        self._door, self._restarting = asyncio.Lock(), asyncio.Lock()

    async def aclose(self) -> None:
        await self._session.close()

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """The API server is not killed meanwhile. It could have stored the write and not yet logged it."""
        async with self._door:
            self._writes += 1
        try:
            yield
        finally:
            self._writes -= 1

    async def restart(self) -> None:
        """Returns once another process is ready. It can be back so soon that no request finds it dead."""

        async def quiet() -> bool:
            return not self._writes

        async def ready() -> bool:
            return (await self._send("GET", "/readyz"))[0] == 200

        async def started() -> list[str]:
            return re.findall(r"(?m)^process_start_time_seconds .*", str((await self._send("GET", "/metrics/slis"))[1]))

        async def gone() -> bool:
            return await started() != before

        async with self._restarting:
            async with self._door:
                await until("the writes in flight", quiet)
                before = await until("the API server's start time", started)
                processes.restart_api_server()
                await until("the API server to die (restart a node that an older launcher made)", gone, 30)
            await until("the API server to be ready", ready)

    async def _send(self, method: str, where: str, body: Object | None = None) -> tuple[int | None, Any]:
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else None
        try:
            async with self._session.request(method, where, json=body, headers=headers) as response:
                is_json = response.content_type == "application/json"
                return response.status, await (response.json() if is_json else response.text())
        except aiohttp.ClientError:
            return None, None

    async def call(self, method: str, where: str, body: Object | None = None) -> Object:
        """Empty if there is no such object. It waits out a restart."""

        async def answered() -> tuple[int, Any] | None:
            if self._restarting.locked():
                return None
            async with contextlib.nullcontext() if method == "GET" else self.writing():
                status, answer = await self._send(method, where, body)
            # Admission refuses until it has read the parameters of its policies.
            if status is None or status == 429 or status >= 500 or (status >= 400 and _LOADING.search(str(answer))):
                return None
            return status, answer

        status, answer = await until(f"an answer to {method} {where}", answered)
        if status >= 300 and status != 404:
            raise Refused(f"{method} {where}: {answer}")
        return {} if status == 404 else dict(answer)

    async def find(self, plural: str, namespace: str | None = None, labels: str = "") -> list[Object]:
        found = await self.call("GET", f"{path(plural, namespace)}?labelSelector={labels}")
        return [{"kind": found["kind"].removesuffix("List")} | each for each in found["items"]]

    async def revision(self) -> int:
        """The number of the cluster's latest write."""
        return int((await self.call("GET", f"{path('namespaces')}?limit=1"))["metadata"]["resourceVersion"])

    async def seen(
        self, where: str, what: str, condition: Callable[[Object], object], seconds: float = PATIENCE_SECONDS
    ) -> Object:
        async def look() -> Object | None:
            obj = await self.call("GET", where)
            return obj if obj and condition(obj) else None

        return await until(f"{what} of {where}", look, seconds)

    async def gone(self, where: str) -> None:
        async def look() -> bool:
            return not await self.call("GET", where)

        await until(f"{where} to go", look)
