"""The backend for a cluster, with the user's own credentials."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hone.api import names, operations
from hone.api.errors import NotFound
from hone.api.names import Object
from hone.api.operations import Answer, Arguments, Operation
from hone.api.reports import Forecast, Outlook
from hone.app.client.backend import TaskFile
from hone.kube import access
from hone.kube.client import Client
from hone.kube.records import KubeRecords
from hone.kube.remote import Remote
from hone.ports.clock import Clock
from hone.ports.records import Key
from hone.wire import client as wire

_POLL_SECONDS = 0.3
_UNSEEN_SECONDS = 15


class ClusterBackend:
    local = False

    def __init__(
        self,
        client: Client,
        namespace: str | None,
        on_progress: Callable[[Object], None],
        on_waiting: Callable[[str], None],
    ) -> None:
        self.client, self._on_progress, self._on_waiting = client, on_progress, on_waiting
        self.namespace = namespace or client.namespace
        self.records = KubeRecords(client, Clock())
        self.remote = Remote(client, self.records)
        self._uploaded: dict[tuple[str, Path], str] = {}

    async def aclose(self) -> None:
        await self.client.aclose()

    def changing(self) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    def deciding(self, *, reverting: bool = False) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    async def finish_deleting(self, run: str) -> bool:
        """Do nothing: the operator cleans up, whatever becomes of the command."""
        return False

    async def until(self, key: Key, done: Callable[[Object], bool]) -> Object:
        unseen, first = 0, await self.records.get(*key)
        obj = first
        # One that is made again under the same name, as a Proposal whose review is void, is not the one waited for.
        while obj and first and obj["metadata"]["uid"] == first["metadata"]["uid"]:
            if key.kind == names.RUN:
                self._on_progress(obj)
            if done(obj):
                return obj
            unseen += obj["status"]["observedGeneration"] != obj["metadata"]["generation"]
            if unseen == round(_UNSEEN_SECONDS / _POLL_SECONDS):
                self._on_waiting("The operator has not taken this up yet. `hone doctor` says whether it is running.")
            await asyncio.sleep(_POLL_SECONDS)
            obj = await self.records.get(*key)
        raise NotFound(f'{key.kind} "{key.name}" was deleted. To see why:', f"kubectl get events -n {key.namespace}")

    async def whoami(self) -> str:
        return await access.whoami(self.client)

    async def upload(self, namespace: str, path: Path) -> str:
        if (namespace, path) not in self._uploaded:
            self._uploaded[namespace, path] = await self.remote.call(operations.UPLOAD, namespace, path)
        return self._uploaded[namespace, path]

    async def forecast(
        self, run: Object, beside: Sequence[Object], files: Mapping[str, TaskFile]
    ) -> Forecast | Outlook:
        """Ask the operator for a forecast, since only it knows its adapters and how often each task was held back."""
        namespace = run["metadata"]["namespace"]
        for file in files.values():
            await self.upload(namespace, file.path)
        request = wire.ForecastRequest(
            run=run,
            objects=list(beside),
            names={digest: file.name for digest, file in files.items()},
            proofs=[wire.proof_of(file.path) for file in files.values()],
        )
        return await self.remote.call(operations.FORECAST, namespace, request)

    async def call(
        self, operation: Operation[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        return await self.remote.call(operation, self.namespace, *args)

    async def may(self, verb: str, resource: str) -> bool:
        return await access.can_i(self.client, self.namespace, verb, resource)

    async def applying_is_off(self) -> str | None:
        why: str | None = (await self.remote.status())["applyingIsOff"]
        return why
