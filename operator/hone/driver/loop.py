"""The driver's main loop, which pulls tasks from the gateway, runs them and sends back the results."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Protocol

from hone.driver.contents import Contents
from hone.driver.gateway import Finished, Gateway, GatewayError
from hone.driver.masking import Masker
from hone.driver.runners import Runner
from hone.driver.scenes import Stage
from hone.wire import files, limits
from hone.wire import sandbox as wire
from hone.wire.canonical import canonical, digest, texts

# Quick tasks are fetched this far ahead, and results wait at most this long. A lost pod wastes no more.
_AHEAD_SECONDS = 0.1
_MOST_AHEAD = 256
# JSON spells a character in up to 12 bytes, and a request must stay under the gateway's limit.
_BATCH_CHARACTERS = limits.MIB


class Host(Protocol):
    async def prepare(self, plan: wire.Plan, profile: wire.ProfileData | None) -> Runner: ...

    async def ready(self) -> None: ...

    async def renew(self) -> None:
        """Discard the sidecars, so that fresh ones can start. Raises Finished where that takes a new pod."""


class Driver:
    def __init__(self, gateway: Gateway, pod: str, plan: wire.Plan, host: Host, secrets: Sequence[str] = ()) -> None:
        self._gateway, self._pod, self._plan, self._host = gateway, pod, plan, host
        self._masker, self._contents = Masker(secrets), Contents(gateway)
        self._stage = Stage(pod, partial(gateway.call, wire.TURN), plan.get("stateful", []))
        self._queue: deque[wire.Work] = deque()
        self._running: dict[str, asyncio.Task[None]] = {}
        self._results: deque[wire.Result] = deque()
        self._profile: str | None = None
        self._process = 0
        self._runner: asyncio.Task[Runner] | None = None
        self._seconds_a_task = float("inf")
        self._hungry = asyncio.Event()
        self._sidecar_failed = False

    async def drive(self) -> None:
        """Exchange results for tasks until the lane is finished."""
        try:
            async with asyncio.TaskGroup() as self._group:
                while True:
                    await self._exchange()
                    await self._rest()
        except* Finished:
            pass
        finally:
            await self._close_runner()

    @property
    def _ahead(self) -> int:
        return min(_MOST_AHEAD, int(self._plan["concurrency"] * _AHEAD_SECONDS / self._seconds_a_task))

    async def _exchange(self) -> None:
        self._hungry.clear()
        results, size = [], 0
        while self._results and size < _BATCH_CHARACTERS:
            results.append(self._results.popleft())
            size += len(results[-1]["output"] or "") + limits.STDERR_BYTES
            size += sum(map(len, results[-1].get("secrets", [])))
            size += len(canonical(results[-1]["transcript"])) if "transcript" in results[-1] else 0
            size += len(results[-1]["spans"]["lines"]) if "spans" in results[-1] else 0
            size += sum(len(path) + len(each["data"]) for path, each in results[-1].get("files", {}).items())
        request = wire.Exchange(
            pod=self._pod,
            results=results,
            holding=[
                *self._running,
                *(work["lease"] for work in self._queue),
                *(each["lease"] for each in self._results),
            ],
            profile=self._profile,
            process=self._process,
            want=max(0, self._plan["concurrency"] + self._ahead - len(self._running) - len(self._queue)),
        )
        reply: wire.Reply = await self._gateway.call(wire.EXCHANGE, request)
        if reply["finished"]:
            raise Finished
        if self._sidecar_failed and not self._results:
            await self._host.ready()
            self._sidecar_failed = False
        if reply.get("renew"):
            await self._close_runner()
            await self._host.renew()
            self._profile = None
        serves = reply["profile"], reply.get("process", 0)
        if reply["work"] and (self._runner is None or serves != (self._profile, self._process)):
            await self._close_runner()
            if reply["profile"] != self._profile:
                self._seconds_a_task = float("inf")
            self._profile, self._process = serves
            self._runner = self._group.create_task(self._prepare(reply["profile"]))
        self._queue.extend(reply["work"])
        self._fill()

    async def _rest(self) -> None:
        """Wait until there are results to send or tasks to ask for, or a heartbeat is due."""
        for _ in range(round(wire.HEARTBEAT_SECONDS / _AHEAD_SECONDS)):
            if not self._running:
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_AHEAD_SECONDS):
                    await self._hungry.wait()
            if self._results or self._hungry.is_set():
                return

    def _fill(self) -> None:
        while self._queue and not self._sidecar_failed and len(self._running) < self._plan["concurrency"]:
            work = self._queue.popleft()
            self._running[work["lease"]] = self._group.create_task(self._run(work))

    async def _run(self, work: wire.Work) -> None:
        assert self._runner is not None
        started = time.perf_counter()
        await self._contents.fill(work.get("files", {}))
        result = await (await self._runner).run(work, self._stage.play)
        # If the agent's container died because the pod is going, the driver goes too and reports nothing.
        self._sidecar_failed = "failure" in result and result["failure"]["kind"] == "sidecar"
        # What may have ended a sidecar is reported first, or the agent would get another try.
        if not self._sidecar_failed:
            await self._host.ready()
        # Laying out a large workspace, or waiting for a simulated user, can take far longer than the agent does.
        seconds = (
            time.perf_counter() - started if "files" in work or "transcript" in result else result["latencyMs"] / 1000
        )
        seconds = max(1e-5, seconds) if "failure" not in result else float("inf")
        self._seconds_a_task = (
            seconds if self._seconds_a_task == float("inf") else 0.8 * self._seconds_a_task + 0.2 * seconds
        )
        self._results.append(self._redacted(result))
        del self._running[work["lease"]]
        self._fill()
        if len(self._queue) <= self._ahead // 2:
            self._hungry.set()

    def _redacted(self, result: wire.Result) -> wire.Result:
        """Mask secrets in stderr. The answer is scored as it is, so those in it are listed for the operator to mask."""
        if "failure" in result:
            result["failure"]["stderr"] = self._masker.tail(result["failure"]["stderr"])
        if "stderr" in result:
            result["stderr"] = self._masker.tail(result["stderr"])
        answer = chain([result["output"] or ""], files.texts(result.get("files", {})), texts(result.get("transcript")))
        if self._masker.values and (secrets := self._masker.found(answer)):
            result["secrets"] = secrets
        return result

    async def _prepare(self, wanted: str | None) -> Runner:
        profile = await self._gateway.call(f"{wire.PROFILES}/{wanted}") if wanted else None
        if wanted and digest(canonical(profile)) != wanted:
            raise GatewayError(502, "The gateway sent a profile with another digest than the one asked for.")
        return await self._host.prepare(self._plan, profile)

    async def _close_runner(self) -> None:
        runner, self._runner = self._runner, None
        if runner and runner.done() and not runner.cancelled() and not runner.exception():
            await runner.result().close()
