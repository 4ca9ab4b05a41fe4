"""The backend for a cluster, with the user's own credentials."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from hone.api import names
from hone.api.base import NameRef
from hone.api.errors import BadInput
from hone.api.feedback import Feedback, FeedbackEvent, Recorded, Retraction
from hone.api.issue_report import Consultation, Opinion
from hone.api.names import Object
from hone.api.observation import TraceSummary
from hone.api.quarantine import Quarantined
from hone.api.reports import Compared, Forecast, Outlook, Verification, read_forecast
from hone.api.yardstick import Kept, YardstickDecision, YardstickEntry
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
        """The operator cleans up, whatever becomes of the command."""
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
        raise BadInput(f'{key.kind} "{key.name}" was deleted. To see why:', f"kubectl get events -n {key.namespace}")

    async def whoami(self) -> str:
        return await access.whoami(self.client)

    async def upload(self, namespace: str, path: Path) -> str:
        if (namespace, path) not in self._uploaded:
            answer = await self.remote.call(wire.UPLOAD, namespace, "artifacts", path.read_bytes())
            self._uploaded[namespace, path] = answer["artifact"]
        return self._uploaded[namespace, path]

    async def delete_artifact(self, digest: str) -> bool:
        return bool(
            (await self.remote.call(wire.DELETE_UPLOAD, self.namespace, f"artifacts/{quote(digest, safe=':')}"))[
                "deleted"
            ]
        )

    async def forecast(
        self, run: Object, beside: Sequence[Object], files: Mapping[str, TaskFile]
    ) -> Forecast | Outlook:
        """The operator makes it, since only it knows its adapters and how often each task was held back."""
        namespace = run["metadata"]["namespace"]
        for file in files.values():
            await self.upload(namespace, file.path)
        request = wire.ForecastRequest(
            run=run, objects=list(beside), names={digest: file.name for digest, file in files.items()}
        )
        return read_forecast(await self.remote.call(wire.FORECAST, namespace, "forecasts", dict(request)))

    async def verify(self, proposal: str) -> Verification:
        answer = await self.remote.call(
            wire.VERIFY, self.namespace, f"proposals/{quote(proposal, safe='')}/verification"
        )
        return Verification.model_validate(answer, extra="ignore")

    async def whole_diff(self, proposal: str) -> str:
        return str(
            (await self.remote.call(wire.VERIFY, self.namespace, f"proposals/{quote(proposal, safe='')}/diff"))["diff"]
        )

    async def patch(self, proposal: str) -> Object:
        return await self.remote.call(wire.VERIFY, self.namespace, f"proposals/{quote(proposal, safe='')}/patch")

    async def bundle(self, proposal: str, *, deidentify: bool) -> AsyncIterator[bytes]:
        permission, form = (wire.RECEIPTS, "deidentified-bundle") if deidentify else (wire.OPEN_TASKS, "bundle")
        async with self.remote.open(permission, self.namespace, f"proposals/{quote(proposal, safe='')}/{form}") as sent:
            async for piece in sent.content.iter_any():
                yield piece

    async def quarantined(self) -> list[Quarantined]:
        answer = await self.remote.call(wire.VERIFY, self.namespace, "quarantine")
        return [Quarantined.model_validate(each, extra="ignore") for each in answer["items"]]

    async def discard(self, uid: str) -> None:
        checked = NameRef.parse({"name": uid}, "quarantine").name
        await self.remote.call(wire.DELETE_UPLOAD, self.namespace, f"quarantine/{checked}")

    def receipts(self, name: str) -> AsyncIterator[str]:
        return self.remote.lines(wire.RECEIPTS, self.namespace, f"receipts/{quote(name, safe='')}")

    async def open_tasks(self, name: str) -> list[Compared]:
        lines = self.remote.lines(wire.OPEN_TASKS, self.namespace, f"openings/{quote(name, safe='')}")
        return [Compared.model_validate_json(line, extra="ignore") async for line in lines]

    async def consult(self, run: str, feedback: Sequence[str]) -> Opinion:
        asked = Consultation.parse({"feedback": list(feedback)}, "report").dump()
        answer = await self.remote.call(wire.CONSULT, self.namespace, f"consultations/{quote(run, safe='')}", asked)
        return Opinion.model_validate(answer, extra="ignore")

    async def observation(self, run: str) -> TraceSummary:
        answer = await self.remote.call(wire.VERIFY, self.namespace, f"observations/{quote(run, safe='')}")
        return TraceSummary.model_validate(answer, extra="ignore")

    async def may(self, verb: str, resource: str) -> bool:
        return await access.can_i(self.client, self.namespace, verb, resource)

    async def applying_is_off(self) -> str | None:
        why: str | None = (await self.remote.status())["applyingIsOff"]
        return why

    async def add_feedback(self, target: str, said: Feedback) -> Recorded:
        """The operator supplies the digest, since a reporter need not be able to read the ConfigMap."""
        route = f"{_target(target)}/feedback"
        answer = await self.remote.call(
            wire.ADD_FEEDBACK, self.namespace, route, said.encoded(), {"assumeDigest": "true"}
        )
        return Recorded.model_validate(answer, extra="ignore")

    async def retract_feedback(self, target: str, retraction: Retraction) -> Recorded:
        route = f"{_target(target)}/retractions"
        answer = await self.remote.call(wire.RETRACT_FEEDBACK, self.namespace, route, retraction.dump())
        return Recorded.model_validate(answer, extra="ignore")

    async def feedback(self, target: str, *, private: bool = False, raw: bool = False) -> list[FeedbackEvent]:
        permission = wire.READ_PRIVATE_FEEDBACK if private else wire.READ_FEEDBACK
        route = f"{_target(target)}/{'private-feedback' if private else 'feedback'}"
        lines = self.remote.lines(permission, self.namespace, route, {"all": "true"} if raw else None)
        return [FeedbackEvent.model_validate_json(line, extra="ignore") async for line in lines]

    async def record_yardstick(self, target: str, decision: YardstickDecision) -> Kept:
        route = f"{_target(target)}/yardsticks"
        answer = await self.remote.call(wire.RECORD_YARDSTICK, self.namespace, route, decision.dump())
        return Kept.model_validate(answer, extra="ignore")

    async def yardsticks(self, target: str) -> list[YardstickEntry]:
        lines = self.remote.lines(wire.READ_YARDSTICKS, self.namespace, f"{_target(target)}/yardsticks")
        return [YardstickEntry.model_validate_json(line, extra="ignore") async for line in lines]


def _target(name: str) -> str:
    # The API server would read "" or ".." as another path.
    return f"targets/{NameRef.parse({'name': name}, 'target').name}"
