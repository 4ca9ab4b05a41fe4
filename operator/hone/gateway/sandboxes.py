"""The routes for drivers and generators. A lane's credential opens its own routes of its own run, and no others."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from hone.api.errors import BadOption
from hone.engine.execution import dispatch, secret_lookup, task_files, user_turns
from hone.engine.runtime import lanes
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.search.generator_api import GeneratorApi
from hone.gateway import models
from hone.gateway.http import Denied, body
from hone.ports.executor import Executor, Role
from hone.ports.records import Reader
from hone.wire import files, generator, sandbox
from hone.wire.models import PREFIX

_LaneHandler = Callable[[web.Request, Run, str], Awaitable[web.StreamResponse]]
_GeneratorHandler = Callable[[web.Request, GeneratorApi], Awaitable[object]]


class SandboxRoutes:
    def __init__(self, runs: Runs, records: Reader, executor: Executor) -> None:
        self._runs, self._records, self._executor = runs, records, executor

    def table(self) -> list[web.RouteDef]:
        return [
            web.post(sandbox.HELLO, self._for(self._hello, "agent", "scorer")),
            web.post(sandbox.EXCHANGE, self._for(self._exchange, "agent", "scorer")),
            web.post(sandbox.TURN, self._for(self._turn, "agent")),
            web.get(sandbox.PROFILES + "/{digest}", self._for(_profile, "agent")),
            web.post(files.CONTENTS, self._for(_contents, "agent", "scorer")),
            web.get(generator.CONTEXT, self._for_generators(_context)),
            web.get(generator.TASKS, self._for_generators(_tasks)),
            web.get(generator.DOCUMENTS, self._for_generators(_documents)),
            web.post(generator.EVALUATIONS, self._for_generators(_evaluate)),
            web.post(generator.CANDIDATES, self._for_generators(_submit)),
            web.get(generator.CANDIDATES + "/{digest}", self._for_generators(_scores)),
            web.post(generator.ASK, self._for_generators(_ask)),
            web.route("*", PREFIX + "/{route:.+}", self._for(self._model, "agent", "generator")),
            web.post(generator.FETCHES, self._for_generators(_fetch)),
            web.post(generator.NOTES, self._for_generators(_note)),
            web.post(generator.FINISH, self._for_generators(_finish)),
        ]

    def _for(self, handler: _LaneHandler, *roles: Role) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            request[models.ARRIVED] = self._runs.clock.monotonic()
            # Anthropic's client sends its key in a header of its own.
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            bearer = lanes.bearer(token or request.headers.get("x-api-key", ""), self._runs.secret)
            if bearer is None:
                raise Denied(401, "Send the lane's credential as a bearer token.")
            uid, lane = bearer
            if lanes.role(lane) not in roles:
                raise Denied(403, "This credential is for other routes.")
            if (ref := self._runs.find(uid)) is None:
                raise Denied(410, "The run is gone.")
            with self._runs.claimed(ref.namespace, ref.name):
                if (run := self._runs.get(uid)) is None:
                    raise Denied(410, "The run is gone.")
                try:
                    return await handler(request, run, lane)
                except Damaged as error:
                    # Asking again would not help, and the sandbox would ask for a long time.
                    run.fail(error.why)
                    raise Denied(410, str(error)) from None

        return guarded

    def _for_generators(self, handler: _GeneratorHandler) -> Handler:
        async def with_api(request: web.Request, run: Run, lane: str) -> web.Response:
            api = GeneratorApi(run, lane, self._records)
            await api.admit()
            return web.json_response(await handler(request, api))

        return self._for(with_api, "generator")

    async def _model(self, request: web.Request, run: Run, lane: str) -> web.StreamResponse:
        if lanes.role(lane) == "generator":
            await GeneratorApi(run, lane, self._records).admit()
        return await models.call(request, run, lane, self._records)

    async def _hello(self, request: web.Request, run: Run, lane: str) -> web.Response:
        plan = await dispatch.hello(run, lane, await body(request, sandbox.Hello), self._executor)
        return web.json_response(await dispatch.with_secrets(plan, run, lane, self._records))

    async def _exchange(self, request: web.Request, run: Run, lane: str) -> web.Response:
        reply = await dispatch.exchange(run, lane, await body(request, sandbox.Exchange), self._records)
        return web.json_response(reply)

    async def _turn(self, request: web.Request, run: Run, lane: str) -> web.Response:
        so_far = await body(request, sandbox.TurnsSoFar)
        await secret_lookup.secrets(run, self._records, so_far["pod"])
        return web.json_response(await user_turns.next_turn(run, lane, self._records, so_far))


async def _profile(request: web.Request, run: Run, lane: str) -> web.Response:
    digest = request.match_info["digest"]
    if lane not in lanes.wanted(run):
        raise Denied(410, "This lane is finished.")
    own = run.state.finalist if lane == lanes.CANDIDATE else None
    if not run.trials.any_open(profile=own if own and run.manifest.profile_of(own) == digest else digest):
        raise Denied(404, "No work has that profile.")
    return web.Response(body=run.blob(digest, "a profile"), content_type="application/json")


async def _contents(request: web.Request, run: Run, lane: str) -> web.Response:
    if lane not in lanes.wanted(run):
        raise Denied(410, "This lane is finished.")
    wanted = await body(request, files.Wanted)
    return web.json_response(await asyncio.to_thread(task_files.contents, task_files.trees(run), wanted["digests"]))


async def _context(request: web.Request, api: GeneratorApi) -> generator.Context:
    return api.context()


def _offset(request: web.Request) -> int:
    offset = request.query.get("offset", "0")
    if not offset.isdecimal() or len(offset) > 9:
        raise BadOption("offset must be the `next` of the page before.")
    return int(offset)


async def _tasks(request: web.Request, api: GeneratorApi) -> generator.TaskPage:
    return api.training_tasks(_offset(request))


async def _documents(request: web.Request, api: GeneratorApi) -> generator.DocumentPage:
    return api.documents(_offset(request))


async def _evaluate(request: web.Request, api: GeneratorApi) -> generator.Evaluation:
    return await api.evaluate(await body(request, generator.Evaluate))


async def _submit(request: web.Request, api: GeneratorApi) -> generator.Submitted:
    return await api.submit(await body(request, generator.Submit))


async def _scores(request: web.Request, api: GeneratorApi) -> generator.ValidationScores:
    return await api.validation_scores(request.match_info["digest"])


async def _ask(request: web.Request, api: GeneratorApi) -> dict[str, object]:
    answer = await api.ask(await body(request, generator.Ask))
    return {"done": answer is not None, **(answer or {})}


async def _fetch(request: web.Request, api: GeneratorApi) -> dict[str, object]:
    fetched = await api.fetch(await body(request, generator.Fetch))
    return {"done": fetched is not None, **(fetched or {})}


async def _note(request: web.Request, api: GeneratorApi) -> dict[str, object]:
    api.note(await body(request, generator.Notes))
    return {}


async def _finish(request: web.Request, api: GeneratorApi) -> dict[str, object]:
    api.finish(await body(request, generator.Finish) if await request.read() else generator.Finish())
    return {}
