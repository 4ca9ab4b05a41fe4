"""Runs tasks against a service that is already running, and tells its own failure from its being out of reach."""

import asyncio
import math
import random
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import aiohttp

from hone.api.agent import Agent
from hone.api.base import seconds
from hone.api.errors import BadInput
from hone.api.reasons import Why
from hone.driver import http_task
from hone.driver.http_answers import CutOff
from hone.driver.masking import Masker
from hone.driver.runners import Scene, failed, milliseconds, once, timed_out
from hone.engine.runtime import endpoint_secrets, header_secrets, service_address
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.engine.runtime.run import Run
from hone.io import http, strands
from hone.metering.errors import retry_after
from hone.ports.records import Reader, Unreachable
from hone.wire.sandbox import Failure, Result, Work
from hone.wire.transcript import Turn

# The agent never got such a request, so sending it again gives the agent no second chance.
_TURNED_AWAY = (401, 429, 503)
# A proxy in front may be at fault, or the agent. Neither a 0 nor another try would be fair to the other arm.
_DROPPED = (403, 502, 504)
_RETRIES = 6
_MISSES_TO_STOP = 10
_CONNECT_SECONDS = 10
_LONGEST_WAIT = 60
_SECRET_SECONDS = 10


class Stopped(Exception):
    """The run has been stopped, so the task has no result."""


class _Access(NamedTuple):
    """What the Secrets held when they were last read."""

    endpoint: Endpoint
    headers: dict[str, str]

    def hidden(self, answer: str) -> str:
        data = answer.encode()
        for value in (self.endpoint.key or "", *self.headers.values()):
            for form in sorted(Masker([value]).forms, key=len, reverse=True):
                data = replace(self.endpoint, key=form).hidden_in_reply(data)
        return data.decode()


class _Try(NamedTuple):
    result: Result
    closed: bool = False
    """Whether any other task would fare the same."""
    wait: float = 0.0
    """The seconds that the service asked to be left alone."""

    @property
    def kind(self) -> str | None:
        return self.result["failure"]["kind"] if "failure" in self.result else None


class ServiceCaller:
    def __init__(self, run: Run, lane: str, agent: Agent, records: Reader) -> None:
        assert agent.service
        self._run, self._lane, self._records, self._http = run, lane, records, agent.service
        self._timeout = seconds(agent.timeout)
        self._client: http_task.Client | None = None
        self._read: _Access | None = None
        self._read_at = -math.inf
        self._reading = asyncio.Lock()
        self._misses = 0
        """How many tasks in a row have had no answer from the agent."""

    async def run(self, work: Work, scene: Scene = once) -> Result:
        """Run one task. Waiting for the service counts towards neither its timeout nor its latency. Raises Stopped."""
        return await scene(work, partial(self._turn, work, http_task.Session()))

    async def _turn(self, work: Work, session: http_task.Session, turns: list[Turn]) -> Result:
        tried = await self._ask(work, session, turns, await self._access())
        for again in range(_RETRIES):
            if tried.kind != "turned-away":
                break
            await self._pause(again, tried.wait)
            # A service that turned the first message away may still have noted it.
            session.id = session.id if turns[1:] else http_task.Session().id
            tried = await self._ask(work, session, turns, await self._access())
        self._misses = self._misses + 1 if tried.kind in ("turned-away", "dropped", "timeout") else 0
        if tried.closed or self._misses >= _MISSES_TO_STOP:
            raise self._stop(self._unavailable(tried.result["failure"]))
        if tried.kind == "dropped":
            # Or a short outage would use up many tasks.
            await self._pause(self._misses - 1, tried.wait)
        elif tried.kind == "turned-away" and turns[1:]:
            # The agent has had the earlier turns, so to begin anew would give it a second chance.
            tried.result["failure"]["kind"] = "dropped"
        return tried.result

    async def _ask(self, work: Work, session: http_task.Session, turns: list[Turn], access: _Access) -> _Try:
        origin, target = service_address.split(access.endpoint)
        self._client = self._client or http_task.Client(self._http.plan | {"path": target})
        # Within the task's timeout, so that an address that swallows connections is not taken for a slow agent.
        patience = aiohttp.ClientTimeout(connect=min(_CONNECT_SECONDS, self._timeout / 2), ceil_threshold=math.inf)
        token = {"authorization": f"Bearer {access.endpoint.key}"} if access.endpoint.key else {}
        responses: list[http.Response] = []

        async def post(target: str, headers: dict[str, str], body: bytes) -> http.Response:
            # A connection of its own, so that tasks spread over the replicas and none meets a stale connection.
            url, limit = origin + target, http_task.RESPONSE_BYTES
            responses.append(await http.send(url, token | headers, body, timeout=patience, limit=limit))
            return responses[-1]

        started = time.perf_counter()
        try:
            # The run's waits for the store are no part of the service's time.
            with strands.joined(None):
                async with asyncio.timeout(self._timeout):
                    reply = await self._client.ask(work, session, turns, access.headers, post)
        except TimeoutError:
            # Hone cannot restart a service that hangs, so only the first task that it leaves unanswered is to blame.
            if self._misses:
                return _Try(
                    failed(
                        work, 0.0, "dropped", f"{timed_out(self._timeout)} The task before had no answer either.", b""
                    )
                )
            return _Try(failed(work, milliseconds(started), "timeout", timed_out(self._timeout), b""))
        except http.TooLarge:
            return _Try(failed(work, milliseconds(started), "too-long", http_task.RESPONSE_TOO_LONG, b""))
        except http.NoAnswer as error:
            if error.sent or responses:
                return _Try(failed(work, 0.0, "dropped", f"Its answer never came whole ({error}).", b""))
            return _Try(failed(work, 0.0, "turned-away", f"No connection could be made ({error}).", b""), closed=True)
        return self._answered(work, reply, responses, access)

    def _answered(self, work: Work, reply: http_task.Reply, responses: list[http.Response], access: _Access) -> _Try:
        result = reply.result(work, b"")
        if result["output"]:
            # An answer may go on to a scorer's pod.
            result["output"] = access.hidden(result["output"])
        if not responses:
            return _Try(result)
        last = responses[-1]
        if last.status in _TURNED_AWAY and len(responses) == 1:
            result["failure"]["kind"] = "turned-away"
        elif last.status in (*_TURNED_AWAY, *_DROPPED) or isinstance(reply.said, CutOff):
            # If Hone was asking after a task that the agent had taken, that task did reach it.
            result["failure"]["kind"] = "dropped"
        return _Try(result, last.status == 401, retry_after(last.headers, self._run.clock.now()) or 0)

    async def _access(self) -> _Access:
        """Return the address and the credentials. Those may be rotated during a run; the address is sealed."""
        run = self._run
        async with self._reading:
            while self._read is None or run.clock.monotonic() - self._read_at > _SECRET_SECONDS:
                try:
                    endpoint = await self._endpoint()
                    headers = await header_secrets.current(self._http, run.ref.namespace, self._records)
                    self._read, self._read_at = _Access(endpoint, headers), run.clock.monotonic()
                    run.secrets.learn(headers.values())
                except BadInput as error:
                    raise self._stop(Why("EndpointChanged", error.message, error.command)) from None
                except Unreachable:
                    await self._pause(2)
            return self._read

    async def _endpoint(self) -> Endpoint:
        run, ref = self._run, self._http.secret_ref
        if ref is None:
            return service_address.given(self._http)
        sealed, read = run.manifest.services[ref.name], partial(service_address.in_secret, self._http)
        endpoint = await endpoint_secrets.consented(ref.name, sealed, run.ref.namespace, self._records, read)
        run.secrets.learn([endpoint.base_url, endpoint.key or ""])
        return endpoint

    async def _pause(self, turn: int, at_least: float = 0.0) -> None:
        backoff = self._run.settings.backoff * (1 << min(turn, 5)) * random.uniform(0.75, 1)
        await asyncio.sleep(min(_LONGEST_WAIT, max(at_least, backoff)))

    def _unavailable(self, failure: Failure) -> Why:
        ref = self._http.secret_ref
        where = f'the agentUrl and token in Secret "{ref.name}"' if ref else service_address.given(self._http).base_url
        where += ", and agent.http.headers" if self._http.headers else ""
        message = f"The {self._lane}'s service takes no tasks. {failure['message']}"
        return Why("ServiceUnavailable", f"{message} Check that it is up, and check {where}.")

    def _stop(self, why: Why) -> Stopped:
        self._run.interrupt(why)
        return Stopped()
