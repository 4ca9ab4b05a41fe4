"""The model routes, for drivers and generators."""

import asyncio

from aiohttp import web

from hone.api.errors import quote
from hone.engine.llm.proxy import ModelRequest, relay
from hone.engine.runtime.run import Run
from hone.gateway.http import Denied
from hone.ports.records import Reader
from hone.wire import models


async def call(request: web.Request, run: Run, lane: str, records: Reader) -> web.Response:
    api = models.ROUTES.get(request.match_info["route"])
    if api is None:
        raise Denied(
            404, f"Hone does not meter {quote(request.match_info['route'])}. It has: {', '.join(models.ROUTES)}."
        )
    headers = request.headers
    passed = {name: headers[name] for name in models.PASSED_HEADERS if name in headers}
    asked = ModelRequest(
        api, await request.read(), passed, headers.get(models.POD_HEADER, ""), headers.get(models.LEASE_HEADER, "")
    )
    # A caller that hangs up does not stop the provider from counting, so the call goes on and is settled.
    response = await asyncio.shield(run.spawn(relay(run, lane, asked, records)))
    return web.Response(
        status=response.status,
        body=response.body,
        content_type="text/event-stream" if response.stream else "application/json",
        # The official clients honour x-should-retry, and the gateway has retried already.
        headers={models.QUEUED_HEADER: f"{response.queued:.6f}", "x-should-retry": "false"},
    )
