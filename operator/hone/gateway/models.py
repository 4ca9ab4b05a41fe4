"""The model routes, for drivers and generators."""

from aiohttp import web

from hone.driver.piping import Pipe
from hone.engine.llm.proxy import ModelRequest, relay
from hone.engine.runtime.run import Run
from hone.ports.records import Reader
from hone.wire import models

ARRIVED = web.RequestKey("arrived", float)
"""When a request reached the gateway, before it waited for the store or for its run."""


async def call(request: web.Request, run: Run, lane: str, records: Reader) -> web.StreamResponse:
    asked = ModelRequest(
        request.match_info["route"],
        await request.read(),
        models.end_to_end(request.headers),
        request.headers.get(models.POD_HEADER, ""),
        request.headers.get(models.LEASE_HEADER, ""),
        request.method,
        list(request.query.items()),
        request[ARRIVED],
    )
    pipe = Pipe(request, lambda first: {**first.headers, models.QUEUED_HEADER: f"{first.queued:.6f}"})
    return await pipe.answer(lambda pass_on: run.spawn(relay(run, lane, asked, records, pass_on)))
