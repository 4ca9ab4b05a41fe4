"""The process that benchmarks/scale.py measures. It takes one run from upload to export, and prints a line a step.

python -m benchmarks.lifetime RUN [OTHERS [sealing]]   OTHERS are at work until RUN is sealed; `sealing` stops there
"""

import asyncio
import contextlib
import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Collection
from functools import partial
from pathlib import Path

from benchmarks import operated, workload
from hone.api import names, operations
from hone.api.agent import Program
from hone.app.client import apply, decisions
from hone.app.client.local import LocalBackend
from hone.engine.service.threaded import from_thread
from hone.io import strands
from hone.ports.executor import Executor, Report, Sandbox

SECONDS_BETWEEN = 0.1


class QuickAgents:
    """An Executor that runs programs/quick_driver.py for each agent's lane. Other runs than "bench" are paced."""

    def __init__(self, others: Executor) -> None:
        self._others = others
        self._drivers: dict[tuple[str, str], subprocess.Popen[bytes]] = {}
        self.paced: list[subprocess.Popen[bytes]] = []

    def refusal(self, program: Program) -> str | None:
        return None

    async def image_id(self, sandbox: Sandbox, pod: str) -> str | None:
        return None

    async def ensure(self, sandbox: Sandbox) -> Report:
        if sandbox.role != "agent":
            return await self._others.ensure(sandbox)
        if not (driver := self._drivers.get(key := (sandbox.run_uid, sandbox.lane))):
            pace = [] if sandbox.run == "bench" else [str(SECONDS_BETWEEN)]
            command = [
                sys.executable,
                "-I",
                workload.PROGRAMS / "quick_driver.py",
                sandbox.gateway,
                sandbox.lane,
                *pace,
            ]
            driver = self._drivers[key] = _started(command, sandbox.token)
            self.paced += [driver] if pace else []
        return Report(problem="The driver failed.") if driver.poll() else Report(pods=[sandbox.lane])

    async def retain(self, namespace: str, run_uid: str, lanes: Collection[str]) -> None:
        for key in [key for key in self._drivers if key[0] == run_uid and key[1] not in lanes]:
            with self._drivers.pop(key) as driver:
                driver.kill()
        await self._others.retain(namespace, run_uid, lanes)


def _started(command: list[str | Path], token: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"TOKEN": token})


def _timings(driver: subprocess.Popen[bytes]) -> list[list[float]]:
    driver.stdin.close()
    return json.loads(driver.stdout.readline())


@contextlib.asynccontextmanager
async def _step(name: str) -> AsyncIterator[dict[str, object]]:
    clock, cpu, more = time.perf_counter(), time.process_time(), {}
    yield more
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = {"seconds": time.perf_counter() - clock, "cpu": time.process_time() - cpu, "megabytes": peak / 1e6}
    print(json.dumps({"name": name, **figures, **more}), flush=True)


async def _status(backend: LocalBackend, name: str) -> dict[str, object]:
    return (await backend.records.get(names.RUN, "default", name) or {}).get("status", {})


async def _sealed(backend: LocalBackend) -> None:
    while not backend.world.store.runs("default", "bench"):
        if (status := await _status(backend, "bench")).get("outcome"):
            raise SystemExit(f"The run was not sealed: {status}")
        await asyncio.sleep(0.05)


async def _create(backend: LocalBackend, run: Path) -> None:
    """Do what `hone apply` asks of an operator: the upload, a dry run, and the resources."""
    documents = await asyncio.to_thread(operated.documents, run)
    for file in documents[-1].files.values():
        with file.path.open("rb") as content:
            # The event loop is free between the pieces, as it is while they come over a network.
            await backend.call(operations.UPLOAD, from_thread(iter(partial(content.read, 2**18), b""), 1))
    await apply.check(backend, documents)
    for each in documents:
        await apply.put(backend, each.obj, print)


async def _beside_others(backend: LocalBackend, agents: QuickAgents, run: Path, others: Path) -> asyncio.Task[object]:
    """Seal the run while the others are at work. Return what keeps the reconcilers going."""
    working = asyncio.create_task(operated.applied(backend, others))
    for each in operated.documents(others)[1:]:
        while not (await _status(backend, each.obj["metadata"]["name"])).get("progress", {}).get("done"):
            await asyncio.wait([working], timeout=0.5)
            if working.done():
                raise SystemExit(f"The other runs have ended: {working.result()}")
    async with _step("upload, dry run and sealing") as more:
        started = time.time()
        await _create(backend, run)
        await _sealed(backend)
        ended = time.time()
        timings = await asyncio.gather(*(asyncio.to_thread(_timings, each) for each in agents.paced))
        more["waits"] = [wait for each in timings for due, wait in each if started <= due <= ended]
    return working


async def main(run: str, others: str | None = None, only: str | None = None) -> None:
    # On a cluster, the process also holds kopf, the Kubernetes client and the metrics.
    importlib.import_module("hone.app.operator.process")
    executors: list[QuickAgents] = []

    def executor(default: Executor) -> QuickAgents:
        executors.append(QuickAgents(default))
        return executors[0]

    async with operated.operating(executor=executor) as backend:
        if others:
            working = await _beside_others(backend, executors[0], Path(run), Path(others))
        else:
            async with _step("upload, dry run and sealing"):
                working = asyncio.create_task(operated.applied(backend, Path(run)))
                await asyncio.wait([working, asyncio.create_task(_sealed(backend))], return_when="FIRST_COMPLETED")
        if only:
            working.cancel()
            await asyncio.wait([working])
            return
        async with _step("search, holdout and Proposal"):
            await working
        if not (proposal := (status := await _status(backend, "bench")).get("proposal")):
            raise SystemExit(f"The run made no Proposal: {status}")
        async with _step("verify, approve and activate"):
            _, activation = await decisions.review(backend, proposal, "approve", None)
        if activation["status"]["outcome"] != "applied":
            raise SystemExit(f"The approved change was not applied: {activation['status']}")
        for name, bundle in (("export", operations.BUNDLE), ("export, deidentified", operations.DEIDENTIFIED_BUNDLE)):
            async with _step(f"verify and {name}"):
                async for _ in await backend.call(bundle, proposal):
                    pass


if __name__ == "__main__":
    strands.run(main(*sys.argv[1:]))
