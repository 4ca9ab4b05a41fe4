"""The web server of `hone ui`: its routes, and the page that each one renders."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from hone.api import names, operations
from hone.api.errors import BadInput
from hone.app.client.backend import Backend
from hone.app.client.decisions import named
from hone.observe.subagents import outline
from hone.ports.records import Refused
from hone.web import actions, case, events, guard, inbox, investigation, target
from hone.web.rendering import render
from hone.web.site import Site

_CASE = "/{kind:runs|proposals}/{name}"


class _Pages:
    def __init__(self, site: Site) -> None:
        self._site = site

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._inbox),
            web.get(_CASE, self._case),
            web.post(_CASE, self._act),
            web.get("/runs/{name}/evidence", self._evidence),
            web.get("/targets/{name}", self._target),
            web.get("/events", self._events, allow_head=False),
            web.get(f"{_CASE}/events", self._events, allow_head=False),
            web.static("/static", Path(__file__).with_name("static")),
        ]

    @web.middleware
    async def errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPNotFound:
            status, message = 404, "There is no such page."
        except self._site.expected as error:
            status = 403 if isinstance(error, Refused) else 404 if isinstance(error, BadInput) else 503
            message = self._site.explain(error)
        return await self._page("error.html", {"message": message}, status)

    async def _page(self, template: str, context: Mapping[str, object], status: int = 200) -> web.Response:
        site = self._site
        shared = {"place": site.place, "with_flags": site.with_flags, "version": None, "refusal": None, "comment": ""}
        html = await asyncio.to_thread(render, template, shared | dict(context))
        return web.Response(text=html, content_type="text/html", status=status)

    async def _inbox(self, request: web.Request) -> web.Response:
        async with self._site.backend() as backend:
            listed = await inbox.listing(backend)
            context = await inbox.gather(self._site, backend, listed, request.query)
            return await self._page("inbox.html", context | {"version": listed.version, "local": backend.local})

    async def _target(self, request: web.Request) -> web.Response:
        async with self._site.backend() as backend:
            listed = await inbox.listing(backend)
            context = await target.gather(self._site, backend, request.match_info["name"], listed, request.query)
        return await self._page("target.html", context | {"version": listed.version})

    async def _evidence(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        async with self._site.backend() as backend:
            await named(backend, names.RUN, name)
            report = await backend.call(operations.OBSERVATION, name)
        tree = list(outline(report.subagent_tree))
        return await self._page("evidence.html", {"name": name, "report": report, "tree": tree})

    async def _case(self, request: web.Request, status: int = 200, **more: object) -> web.Response:
        async with self._site.backend() as backend:
            found = await _case_of(request, backend)
            context = await investigation.gather(self._site, backend, found, request.query)
            where = {"version": found.version, "path": request.path, "local": backend.local}
        return await self._page("investigation.html", context | where | more, status)

    async def _act(self, request: web.Request) -> web.Response:
        form = {name: value for name, value in (await request.post()).items() if isinstance(value, str)}
        try:
            async with self._site.backend() as backend:
                section = await actions.perform(self._site, backend, await _case_of(request, backend), form)
        except self._site.expected as error:
            refusal, status = self._site.explain(error), 403 if isinstance(error, Refused) else 409
            return await self._case(request, status, refusal=refusal, comment=form.get("comment", ""))
        return web.Response(status=303, headers={"Location": f"{request.rel_url.raw_path}#{section}"})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        async with self._site.backend() as backend:

            async def look() -> str:
                return (await (_case_of(request, backend) if request.match_info else inbox.listing(backend))).version

            return await events.stream(request, self._site, look)


async def _case_of(request: web.Request, backend: Backend) -> case.Case:
    find = case.of_run if request.match_info["kind"] == "runs" else case.of_proposal
    return await find(backend, request.match_info["name"])


@contextlib.asynccontextmanager
async def serving(site: Site, port: int) -> AsyncIterator[str]:
    """Serve the pages on loopback, and yield their URL with its token. The system picks the port if it is 0."""
    pages = _Pages(site)
    app = web.Application(middlewares=[guard.guard(site.token), pages.errors])
    app.add_routes(pages.routes())
    app.on_response_prepare.append(guard.add_headers)
    # No access log, which would hold the token.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, guard.HOST, port).start()
        yield f"http://{guard.HOST}:{runner.addresses[0][1]}/?token={site.token}"
    finally:
        await runner.cleanup()
