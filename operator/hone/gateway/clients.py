"""The routes for the command line and applications. Each caller is checked for the namespace that the path names."""

import itertools
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence

from aiohttp import web

import hone
from hone.api import yardstick
from hone.api.errors import BadInput, quote
from hone.api.feedback import EVENT_BYTES, TOO_LARGE, Feedback, Retraction
from hone.api.issue_report import Consultation
from hone.engine.quarantine import discard
from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending
from hone.engine.service import export, holdout_view, issue_opinion, queries
from hone.engine.targets import feedback, yardsticks
from hone.engine.world import World
from hone.gateway.http import Denied, body
from hone.wire import client, limits
from hone.wire.canonical import Json, canonical
from hone.wire.client import Permission

Access = Callable[[str, str, Permission], Awaitable[bool | None]]
"""Whether a token has a permission in a namespace; None if it is not a valid token."""

_LABEL = "{namespace:[a-z0-9][-a-z0-9]*}"
_NAME = "{name:[a-z0-9][-.a-z0-9]*}"


class ClientRoutes:
    def __init__(self, world: World, access: Access, served: Sequence[str] = ()) -> None:
        self._world = world
        self._served = list(served)
        self._access = access

    def table(self) -> list[web.RouteDef]:
        base = f"{client.PREFIX}/{_LABEL}"
        return [
            web.get(client.STATUS, self._status),
            web.post(f"{base}/artifacts", self._upload),
            web.delete(f"{base}/artifacts/{{digest}}", self._delete_upload),
            web.post(f"{base}/forecasts", self._forecast),
            web.get(f"{base}/proposals/{_NAME}/verification", self._verification),
            web.get(f"{base}/proposals/{_NAME}/diff", self._diff),
            web.get(f"{base}/proposals/{_NAME}/patch", self._patch),
            web.post(f"{base}/proposals/{_NAME}/bundle", self._whole_bundle),
            web.get(f"{base}/proposals/{_NAME}/deidentified-bundle", self._deidentified_bundle),
            web.get(f"{base}/quarantine", self._quarantine),
            web.delete(f"{base}/quarantine/{{id}}", self._discard),
            web.get(f"{base}/receipts/{_NAME}", self._receipts),
            web.post(f"{base}/openings/{_NAME}", self._open_tasks),
            web.post(f"{base}/consultations/{_NAME}", self._consult),
            web.get(f"{base}/observations/{_NAME}", self._observation),
            web.post(f"{base}/targets/{_NAME}/feedback", self._add_feedback),
            web.post(f"{base}/targets/{_NAME}/retractions", self._retract_feedback),
            web.get(f"{base}/targets/{_NAME}/feedback", self._public_feedback),
            web.get(f"{base}/targets/{_NAME}/private-feedback", self._private_feedback),
            web.post(f"{base}/targets/{_NAME}/yardsticks", self._record_yardstick),
            web.get(f"{base}/targets/{_NAME}/yardsticks", self._yardsticks),
        ]

    async def _namespace(self, request: web.Request, permission: Permission) -> str:
        namespace, token = request.match_info["namespace"], request.headers.get(client.TOKEN_HEADER)
        allowed = await self._access(token, namespace, permission) if token else None
        if allowed is None:
            raise Denied(401, f'Send a token for the audience "{client.AUDIENCE}" in the header {client.TOKEN_HEADER}.')
        if not allowed:
            raise Denied(
                403, f'This token may not {permission.verb} {permission.resource}.hone.dev in namespace "{namespace}".'
            )
        return namespace

    async def _status(self, request: web.Request) -> web.Response:
        world = self._world
        return web.json_response(
            client.OperatorStatus(
                version=hone.__version__,
                applyingIsOff=world.settings.applying_is_off,
                requireNetworkPolicy=world.settings.require_network_policy,
                namespaces=self._served,
            )
        )

    async def _upload(self, request: web.Request) -> web.Response:
        tenant = await self._world.records.tenant(await self._namespace(request, client.UPLOAD))
        return web.json_response(
            {"artifact": await self._world.store.upload(tenant, request.content.iter_chunked(limits.MIB))}
        )

    async def _delete_upload(self, request: web.Request) -> web.Response:
        tenant = await self._world.records.tenant(await self._namespace(request, client.DELETE_UPLOAD))
        return web.json_response({"deleted": self._world.store.delete_artifact(tenant, request.match_info["digest"])})

    async def _forecast(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.FORECAST)
        asked = await body(request, client.ForecastRequest)
        for obj in (asked["run"], *asked["objects"]):
            meta = obj.get("metadata")
            if not isinstance(meta, dict) or meta.get("namespace") != namespace or "kind" not in obj:
                raise BadInput(f'Every object must have a kind, and be in namespace "{namespace}".')
        return web.json_response(
            (
                await forecast(
                    asked["run"], self._world.sealer, self._world.locks, Pending(asked["objects"], asked["names"])
                )
            ).dump()
        )

    async def _verification(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.VERIFY)
        return web.json_response(
            (
                await queries.verification(namespace, request.match_info["name"], self._world.records, self._world.runs)
            ).dump()
        )

    async def _diff(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.VERIFY)
        return web.json_response(
            {
                "diff": await queries.whole_diff(
                    namespace, request.match_info["name"], self._world.records, self._world.runs
                )
            }
        )

    async def _patch(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.VERIFY)
        return web.json_response(
            await export.patch(
                namespace,
                request.match_info["name"],
                self._world.records,
                self._world.runs,
                self._world.admission,
                self._world.clock,
            )
        )

    async def _whole_bundle(self, request: web.Request) -> web.StreamResponse:
        return await self._bundle(request, await self._namespace(request, client.OPEN_TASKS), deidentify=False)

    async def _deidentified_bundle(self, request: web.Request) -> web.StreamResponse:
        return await self._bundle(request, await self._namespace(request, client.RECEIPTS), deidentify=True)

    async def _bundle(self, request: web.Request, namespace: str, *, deidentify: bool) -> web.StreamResponse:
        if request.query:
            # Ignoring ?deidentify=true would hand out everything.
            raise BadInput("This route takes no parameter. For a deidentified bundle, get deidentified-bundle.")
        pieces = await export.zipped(
            namespace,
            request.match_info["name"],
            self._world.records,
            self._world.runs,
            self._world.adapters,
            self._world.locks,
            deidentify=deidentify,
        )
        response = web.StreamResponse(headers={"Content-Type": "application/zip"})
        await response.prepare(request)
        async for piece in pieces:
            await response.write(piece)
        return response

    async def _quarantine(self, request: web.Request) -> web.Response:
        entries = await discard.listed(
            await self._namespace(request, client.VERIFY), self._world.records, self._world.store
        )
        return web.json_response({"items": [each.dump() for each in entries]})

    async def _discard(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.DELETE_UPLOAD)
        return web.json_response(
            (await discard.discard(namespace, request.match_info["id"], self._world.records, self._world.store)).dump()
        )

    async def _receipts(self, request: web.Request) -> web.StreamResponse:
        namespace = await self._namespace(request, client.RECEIPTS)
        return await _streamed(
            request,
            await queries.receipts(
                namespace, request.match_info["name"], self._world.records, self._world.store, self._world.runs
            ),
        )

    async def _open_tasks(self, request: web.Request) -> web.StreamResponse:
        namespace = await self._namespace(request, client.OPEN_TASKS)
        tasks = await holdout_view.compared(
            namespace, request.match_info["name"], self._world.records, self._world.store, self._world.runs
        )
        return await _streamed(request, (each.model_dump_json() for each in tasks))

    async def _consult(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.CONSULT)
        asked = Consultation.parse(await _event(request), "report")
        opinion = await issue_opinion.opinion(
            namespace,
            request.match_info["name"],
            asked.feedback,
            self._world.records,
            self._world.store,
            self._world.runs,
            self._world.locks,
        )
        return web.json_response(opinion.dump())

    async def _observation(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.VERIFY)
        report = await queries.observation(
            namespace,
            request.match_info["name"],
            self._world.records,
            self._world.store,
            self._world.adapters,
            self._world.locks,
        )
        return web.json_response(report.model_dump(mode="json"))

    async def _add_feedback(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.ADD_FEEDBACK)
        assume = _flag(request, "assumeDigest")
        said = Feedback.parse(await _event(request), "feedback")
        recorded = await feedback.add(
            namespace,
            request.match_info["name"],
            said,
            self._world.records,
            self._world.store,
            self._world.clock,
            assume_digest=assume,
        )
        return web.json_response(recorded.dump())

    async def _retract_feedback(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.RETRACT_FEEDBACK)
        retraction = Retraction.parse(await _event(request), "retraction")
        recorded = await feedback.retract(
            namespace, request.match_info["name"], retraction, self._world.records, self._world.store, self._world.clock
        )
        return web.json_response(recorded.dump())

    async def _public_feedback(self, request: web.Request) -> web.StreamResponse:
        return await self._feedback(request, await self._namespace(request, client.READ_FEEDBACK), private=False)

    async def _private_feedback(self, request: web.Request) -> web.StreamResponse:
        return await self._feedback(request, await self._namespace(request, client.READ_PRIVATE_FEEDBACK), private=True)

    async def _feedback(self, request: web.Request, namespace: str, *, private: bool) -> web.StreamResponse:
        name, raw = request.match_info["name"], _flag(request, "all")
        events = await feedback.listed(
            namespace, name, self._world.records, self._world.store, private=private, raw=raw
        )
        return await _streamed(request, (canonical(event.dump()).decode() for event in events))

    async def _record_yardstick(self, request: web.Request) -> web.Response:
        namespace = await self._namespace(request, client.RECORD_YARDSTICK)
        sent = await _event(request, yardstick.DECISION_BYTES, yardstick.TOO_LARGE)
        decision = yardstick.YardstickDecision.parse(sent, "yardstick")
        kept = await yardsticks.record(
            namespace,
            request.match_info["name"],
            decision,
            self._world.records,
            self._world.store,
            self._world.runs,
            self._world.clock,
        )
        return web.json_response(kept.dump())

    async def _yardsticks(self, request: web.Request) -> web.StreamResponse:
        namespace = await self._namespace(request, client.READ_YARDSTICKS)
        entries = await yardsticks.history(
            namespace, request.match_info["name"], self._world.records, self._world.store
        )
        return await _streamed(request, (canonical(entry.dump()).decode() for entry in entries))


def _flag(request: web.Request, name: str) -> bool:
    """The route's one parameter. Any other is refused: ignoring ?private=true would publish private words."""
    for key, value in request.query.items():
        if key != name or value not in ("true", "false"):
            raise BadInput(f"{quote(f'{key}={value}')} is not understood. The only parameter is {name}=true or false.")
    return request.query.get(name) == "true"


async def _event(request: web.Request, most: int = EVENT_BYTES, too_large: str = TOO_LARGE) -> Json:
    data = bytearray()
    async for chunk in request.content.iter_any():
        data += chunk
        if len(data) > most:
            raise BadInput(too_large)
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise BadInput("The body cannot be read as JSON. Send one object, in UTF-8.") from None


async def _streamed(request: web.Request, lines: Iterator[str]) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/jsonl"})
    await response.prepare(request)
    while batch := list(itertools.islice(lines, 64)):
        await response.write("".join(line + "\n" for line in batch).encode())
    return response
