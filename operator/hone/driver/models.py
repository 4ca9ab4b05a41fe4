"""Offers the model endpoint on localhost, and keeps time spent queued out of a task's timeout and latency."""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import web

from hone.driver.gateway import Gateway, Relayed
from hone.driver.runners import Runner, Timer
from hone.driver.slots import RunningAttempt, Slot, Slots
from hone.wire import limits, models
from hone.wire.sandbox import Plan

# A caller that gave up on a call which was held up for longer than this is not to blame for what followed.
_HELD_UP_SECONDS = 0.2


class Endpoint:
    def __init__(self, gateway: Gateway, pod: str, names: list[str]) -> None:
        self._gateway, self._pod, self._names = gateway, pod, names
        self._slots: dict[str, Slot] = {}
        self._origin = ""

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        app = web.Application(client_max_size=limits.MODEL_CALL_BYTES)
        app.add_routes([web.get("/{slot}/v1/models", self._list), web.post("/{slot}/v1/{route:.+}", self._call)])
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self._origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield
        finally:
            await runner.cleanup()

    def runner(self, plan: Plan, make: Callable[[int, Mapping[str, str], Timer], Runner]) -> Runner:
        """Build a Runner with a slot for each concurrent task. `make` takes its number, environment and timer."""
        self._slots = {}
        for number in range(plan["concurrency"]):
            name = secrets.token_hex(8)
            env = models.environment(f"{self._origin}/{name}", "hone")
            self._slots[name] = Slot(functools.partial(make, number, env), server=bool(plan["http"]))
        return Slots(list(self._slots.values()))

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [{"id": name, "object": "model"} for name in self._names]})

    async def _call(self, request: web.Request) -> web.Response:
        slot, route = self._slots.get(request.match_info["slot"]), request.match_info["route"]
        if slot is None or route not in models.ROUTES:
            message = f"Hone meters only these routes: {', '.join(models.ROUTES)}."
            return web.json_response({"error": {"message": message}}, status=404)
        try:
            attempt, body = slot.attempt, await request.read()
        except web.HTTPRequestEntityTooLarge:
            message = "The request is past the limit of 32 MiB a model call. Send less at once."
            return web.json_response({"error": {"message": message}}, status=413)
        # Or a task that always has a call open would never time out.
        while attempt.calls and attempt.overdue:
            await asyncio.wait(attempt.calls)
        headers = {name: request.headers[name] for name in models.PASSED_HEADERS if name in request.headers}
        headers |= {models.POD_HEADER: self._pod, models.LEASE_HEADER: attempt.lease}
        hung_up = asyncio.Event()
        call = asyncio.create_task(self._relay(attempt, f"{models.PREFIX}/{route}", body, headers, hung_up))
        attempt.calls.add(call)
        attempt.wind()
        try:
            answer = await asyncio.shield(call)
        except asyncio.CancelledError:
            hung_up.set()
            raise
        return web.Response(
            status=answer.status,
            body=answer.body,
            content_type=answer.content_type,
            headers={"x-should-retry": "false"},
        )

    async def _relay(
        self, attempt: RunningAttempt, path: str, body: bytes, headers: dict[str, str], hung_up: asyncio.Event
    ) -> Relayed:
        started = asyncio.get_running_loop().time()
        try:
            answer = await self._gateway.relay(path, body, headers)
            attempt.note(started, answer.queued)
            # The gateway notes a task's trouble itself, but cannot know whose a server's start-up was.
            at_start = not headers[models.LEASE_HEADER] and answer.status in (402, 502)
            attempt.disturbed |= answer.lost or at_start or (hung_up.is_set() and answer.queued > _HELD_UP_SECONDS)
            return answer
        finally:
            attempt.calls = {call for call in attempt.calls if call is not asyncio.current_task()}
            attempt.wind()
