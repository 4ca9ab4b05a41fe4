"""Stands in for Prometheus, with scripted counters for the real pods of a namespace."""

import contextlib
import itertools
import random
from collections.abc import AsyncIterator

from aiohttp import web

from e2e.chaos.api import Api
from e2e.chaos.checker.history import Object
from e2e.chaos.traps import Traps
from e2e.chaos.waiting import until

_RATES = {"better": 0.9, "worse": 0.1}
_USUAL_RATE = 0.5


class Traffic:
    """It holds a canary at the steps that would otherwise pass by chance, until their faults have struck."""

    def __init__(self, api: Api, traps: Traps) -> None:
        self.url = ""
        self._api, self._traps = api, traps

    @contextlib.asynccontextmanager
    async def serving(self, host: str) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_get("/{namespace}/start", self._start)
        app.router.add_get("/{namespace}/{figures:better|worse}/api/v1/query_range", self._query_range)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, 0).start()
            self.url = f"http://{host}:{runner.addresses[0][1]}"
            yield
        finally:
            await runner.cleanup()

    async def _start(self, request: web.Request) -> web.Response:
        """A canary's pod asks this before it becomes ready."""

        async def struck() -> bool:
            return not self._traps.armed(request.match_info["namespace"], "progress")

        await until("the faults at a canary's progress", struck)
        return web.Response()

    async def _query_range(self, request: web.Request) -> web.Response:
        namespace, rate = request.match_info["namespace"], _RATES[request.match_info["figures"]]
        start, end, step = (int(request.query[each]) for each in ("start", "end", "step"))
        pods = [] if self._traps.armed(namespace, "look") else await self._api.find("pods", namespace, "app")
        names = [each["metadata"]["name"] for each in pods]
        times = range(start, end + 1, step)
        result = [row for name in names for row in _series(name, rate if "-canary-" in name else _USUAL_RATE, times)]
        return web.json_response({"status": "success", "data": {"result": result}})


def _series(pod: str, rate: float, times: range) -> list[Object]:
    """The pod's successes and its requests, of which it serves about a thousand in each step."""
    chance = random.Random(pod)
    requests = [chance.randint(995, 1005) for _ in times]
    rows = [round(rate * each) for each in requests], requests
    return [
        {
            "metric": {"pod": pod, "hone_row": str(number)},
            "values": list(zip(times, map(str, itertools.accumulate(row)), strict=True)),
        }
        for number, row in enumerate(rows)
    ]
