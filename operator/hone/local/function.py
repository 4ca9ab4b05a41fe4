"""An Executor whose agent is a Python function in this process."""

import asyncio
import contextlib
import inspect
import threading
import time
import traceback
import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import Future
from functools import partial
from types import MappingProxyType

from hone.api import names
from hone.api.agent import Agent, Program
from hone.api.errors import InvalidSpec
from hone.api.names import Object
from hone.driver.gateway import Finished, Gateway
from hone.driver.loop import Driver
from hone.driver.runners import Runner, Scene, answered, failed, given, milliseconds, once, timed_out
from hone.ports.executor import Executor, Report, Sandbox
from hone.wire import sandbox as wire
from hone.wire.canonical import Json, as_text
from hone.wire.transcript import Turn

AgentFunction = Callable[[Json, Mapping[str, str]], Json | Awaitable[Json]]
"""Takes a task's input and the profile's text keys, and gives the answer."""


def refuse_second_agent(obj: Object) -> None:
    """Refuse a comparison with another program, since the one function would run in its place."""
    other = (names.run_part(obj) or obj).get("spec", {}).get("compare", {}).get("agent")
    http = (other or {}).get("http")
    running = isinstance(http, dict) and (http.get("url") or http.get("secretRef"))
    if not running and (other is not None or names.annotation(obj, names.CANDIDATE_FOLDER)):
        raise InvalidSpec(
            "compare.agent: both arms would call the same function. Put what differs in the profile, or open Hone "
            "without `agent` and give each side a command."
        )


def _in_thread(function: AgentFunction, given: Json, profile: Mapping[str, str]) -> Awaitable[Json]:
    """Call the function in a thread of its own. A thread cannot be stopped, so one that hangs must block no other."""
    future: Future[Json] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(given, profile))
            except BaseException as error:
                future.set_exception(_Raised(error))

    threading.Thread(target=call, daemon=True).start()
    return asyncio.wrap_future(future)


class _Raised(Exception):
    """Carries the function's exception, so that its SystemExit or TimeoutError is not taken for Hone's own."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class _FunctionRunner:
    def __init__(self, function: AgentFunction, plan: wire.Plan, profile: Mapping[str, str]) -> None:
        self._function, self._plan, self._profile = function, plan, profile

    async def _call(self, given: Json) -> Json:
        answer = await _in_thread(self._function, given, self._profile)
        try:
            return await answer if inspect.isawaitable(answer) else answer
        except (Exception, SystemExit) as error:
            raise _Raised(error) from None

    async def run(self, work: wire.Work, scene: Scene = once) -> wire.Result:
        if "files" in work or "check" in work or self._plan.get("collect"):
            return failed(work, 0.0, "start", "A function has no sandbox for files or checks. Use a command.", b"")
        return await scene(work, partial(self._ask, work))

    async def _ask(self, work: wire.Work, turns: list[Turn]) -> wire.Result:
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self._plan["timeout"]):
                answer = await self._call(given(work, turns))
        except TimeoutError:
            return failed(work, milliseconds(started), "timeout", timed_out(self._plan["timeout"]), b"")
        except _Raised as raised:
            trace = "".join(traceback.format_exception(raised.error)).encode(errors="replace")
            return failed(work, milliseconds(started), "exit", f"It raised {type(raised.error).__name__}.", trace)
        latency = milliseconds(started)
        try:
            output = b"" if answer is None else as_text(answer).encode(errors="surrogatepass")
        except (TypeError, ValueError, RecursionError):
            return failed(work, latency, "bad-output", f"It returned {type(answer).__name__}, not text or JSON.", b"")
        return answered(work, latency, output, b"")

    async def close(self) -> None:
        """Do nothing, since it holds no resources."""


class _FunctionHost:
    def __init__(self, function: AgentFunction) -> None:
        self._function = function

    async def prepare(self, plan: wire.Plan, profile: wire.ProfileData | None) -> Runner:
        return _FunctionRunner(self._function, plan, MappingProxyType(profile["data"] if profile else {}))

    async def ready(self) -> None:
        """Return at once: a function is always ready."""

    async def renew(self) -> None:
        """Do nothing, since a function has no sidecars."""


class FunctionExecutor:
    """Calls `function` for the agent's lanes, and leaves generators and a container scorer to `others`."""

    def __init__(self, function: AgentFunction, others: Executor) -> None:
        self._host, self._others = _FunctionHost(function), others
        self._drivers: dict[tuple[str, str], asyncio.Task[None]] = {}

    def refusal(self, program: Program) -> str | None:
        return None if isinstance(program, Agent) else self._others.refusal(program)

    async def image_id(self, sandbox: Sandbox, pod: str) -> str | None:
        return None if sandbox.role == "agent" else await self._others.image_id(sandbox, pod)

    async def ensure(self, sandbox: Sandbox) -> Report:
        if sandbox.role != "agent":
            return await self._others.ensure(sandbox)
        driver = self._drivers.get((sandbox.run_uid, sandbox.lane))
        if driver and driver.done() and not driver.cancelled() and (error := driver.exception()):
            return Report(problem=repr(error))
        if driver is None or driver.done():
            pod = f"{sandbox.run}-{sandbox.lane}-{uuid.uuid4().hex[:8]}"
            driver = self._drivers[sandbox.run_uid, sandbox.lane] = asyncio.create_task(
                self._drive(sandbox, pod), name=pod
            )
        return Report(pods=[driver.get_name()])

    async def retain(self, namespace: str, run_uid: str, lanes: Collection[str]) -> None:
        stopped = [self._drivers.pop(key) for key in list(self._drivers) if key[0] == run_uid and key[1] not in lanes]
        for driver in stopped:
            driver.cancel()
        await asyncio.gather(*stopped, return_exceptions=True)
        await self._others.retain(namespace, run_uid, lanes)

    async def _drive(self, sandbox: Sandbox, pod: str) -> None:
        async with contextlib.aclosing(Gateway(sandbox.gateway, sandbox.token)) as gateway:
            with contextlib.suppress(Finished):
                plan = await gateway.call(wire.HELLO, wire.Hello(pod=pod, network="none"))
                await Driver(gateway, pod, plan, self._host).drive()
