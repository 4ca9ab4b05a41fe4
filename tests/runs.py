"""Builders for runs, and a bench that steps one through the real reconciler, gateway and store."""

import asyncio
import base64
import contextlib
import json
import os
import select
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from unittest import mock

import aiohttp
import pytest

from hone.api import names
from hone.api.run import RunStatus
from hone.app.adapters import installed
from hone.app.generate import generate
from hone.engine.execution import dispatch
from hone.engine.runtime import lanes
from hone.engine.search.generator_api import GeneratorApi
from hone.engine.world import World
from hone.gateway.http import serving
from hone.gateway.sandboxes import SandboxRoutes
from hone.local.executor import LocalExecutor
from hone.local.records import LocalRecords
from hone.measure.receipts import Receipt
from hone.ports.clock import Clock
from hone.ports.executor import Report
from hone.ports.records import Key
from hone.reconcile.run import reconcile
from hone.store.store import SqliteStore
from tests.reasons import check_codes

PATIENCE = 60
"""Seconds after which a wait is a failure. No test that passes comes near it."""
BETTER = {"set": {"prompt.md": "better"}}
BY_HAND = [{"type": "container", "name": "own", "container": {"command": ["unused"]}}]
"""A generator that the bench does not start, so that the test plays it."""
CONTAINER_SCORER = {"type": "container", "container": {"command": ["unused"], "passFail": True}}
PYTHON = [sys.executable, "-I", "-S"]


def rows(holdout=20, validation=8, train=8):
    sizes = {"holdout": holdout, "validation": validation, "train": train}
    return [row(f"{split} ticket {n}", split) for split, size in sizes.items() for n in range(size)]


def row(text, split, **more):
    return {"input": text, "expected": f"answer to {text}", "split": split, **more}


def inline(tasks):
    return {"sources": [{"inline": tasks}]}


def authored(*prompts):
    return [{"type": "authored", "name": each, "authored": {"set": {"prompt.md": each}}} for each in prompts]


def config_map(name="profile", data=None, namespace="default", label=names.TARGET, **more):
    metadata = {"name": name, "namespace": namespace, "labels": {label: "true"} if label else {}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data or {"prompt.md": "base"}} | more


def secret(value, name="keys"):
    data = {"key": base64.b64encode(value.encode()).decode()}
    return config_map(name, data, label=names.SANDBOX, kind="Secret")


def from_secret(variable, name="keys"):
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": "key"}}}


def improvement_run(name="run", namespace="default", **spec):
    defaults = {
        "target": {"configMapRef": {"name": "profile"}},
        "agent": {"command": ["unused"]},
        "tasks": inline(rows()),
        "generators": authored("better"),
        "budget": {"executions": 1000},
    }
    metadata = {"name": name, "namespace": namespace}
    given = {field: value for field, value in (defaults | spec).items() if value is not None}
    return {"apiVersion": names.API_VERSION, "kind": names.RUN, "metadata": metadata, "spec": given}


def number(text):
    return int(text.split()[-1])


def router(text, profile):
    """Always right with the better prompt, and otherwise one time in four."""
    return f"answer to {text}" if profile["prompt.md"] == "better" or number(text) % 4 == 0 else "no idea"


def exact(given, profile):
    return str(int(given["output"] == given["expected"]))


def failure(kind="exit", stderr="Traceback: boom"):
    return {"kind": kind, "message": f"It failed ({kind}).", "stderr": stderr}


def check_status(obj):
    """What kstatus, and anyone who reads a run, may rely on after any pass of its reconciler."""
    status = RunStatus.model_validate(obj["status"])
    ready = status.condition("Ready")
    assert status.observed_generation == obj["metadata"]["generation"]
    assert {each.observed_generation for each in status.conditions} == {status.observed_generation}
    assert ready.message and ready.reason.isalpha() and ready.reason[0].isupper()
    if status.outcome:
        holding = {"Stalled"} if status.outcome == "failed" else {"Ready"}
    else:
        holding = set() if obj["spec"].get("suspend") else {"Reconciling"}
    if status.outcome not in (None, "budget-exhausted") and status.condition(names.EXPIRED):
        holding.add(names.EXPIRED)
    assert {each.type for each in status.conditions if each.status == "True"} == holding
    assert {each.type for each in status.conditions} == holding | {"Ready"}
    assert (status.phase == "finished") == bool(status.outcome)
    assert (status.outcome == "proposed") == bool(status.proposal)
    assert status.progress.done <= status.progress.planned
    assert status.spend.executions <= obj["spec"]["budget"].get("executions", float("inf"))
    check_codes(obj)
    return status


# The ledger is checked after every step, and has mostly the receipts that it had before.
_receipt = lru_cache(1024)(Receipt.model_validate_json)


def check_ledger(run):
    """Spend is receipts plus attempts in flight, within the budget, and no trial has two scores."""
    receipts = list(map(_receipt, run.store.receipts()))
    in_flight = sum(trial.phase != "check" for trial in run.trials.leased())
    in_flight += len(run.unscored(10**6)) if run.readable_manifest else 0
    assert run.state.executions == sum(not each.reused for each in receipts) + in_flight
    assert run.state.executions <= (run.state.budget.executions or float("inf"))
    scored = Counter((r.phase, r.profile, r.task, r.repeat) for r in receipts if r.score is not None)
    assert set(scored.values()) <= {1}


def has_ended(pid, patience=0):
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    try:
        return bool(select.select([handle], [], [], patience)[0])
    finally:
        os.close(handle)


class StoppedClock(Clock):
    def __init__(self):
        self.seconds = 0.0

    def now(self):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=self.seconds)

    def monotonic(self):
        return self.seconds


class ScriptedExecutor:
    """Runs installed generators in this process, and only notes the other lanes, unless their role is in `real`."""

    def __init__(self, records):
        self.sandboxes, self.generators = {}, {}
        self.reports, self.images = {}, {}
        """By lane."""
        self.alive = set()
        self.real, self.local = set(), LocalExecutor(records)

    def refusal(self, program):
        return self.local.refusal(program)

    async def image_id(self, sandbox, pod):
        return self.images.get(sandbox.lane, "image@1")

    async def ensure(self, sandbox):
        key = (sandbox.run_uid, sandbox.lane)
        self.sandboxes[key] = sandbox
        if sandbox.lane in self.reports:
            return self.reports[sandbox.lane]
        if sandbox.role in self.real:
            return await self.local.ensure(sandbox)
        if sandbox.program is None and key not in self.generators:
            self.generators[key] = asyncio.create_task(generate(sandbox.gateway, sandbox.token))
        if key in self.generators and self.generators[key].done():
            self.generators[key].result()
        return Report(pods=set(self.alive))

    async def retain(self, namespace, run_uid, lanes):
        for key in [key for key in self.sandboxes if key[0] == run_uid and key[1] not in lanes]:
            del self.sandboxes[key]
            if generator := self.generators.pop(key, None):
                generator.cancel()
                await asyncio.gather(generator, return_exceptions=True)
        await self.local.retain(namespace, run_uid, lanes)


class Pod:
    """A driver that the test steps by hand."""

    def __init__(self, bench, uid, lane, name):
        self.bench, self.uid, self.lane, self.name = bench, uid, lane, name
        self.profile, self.process, self.held = None, 0, []

    @property
    def run(self):
        return self.bench.world.runs.get(self.uid)

    async def hello(self):
        self.bench.executor.alive.add(self.name)
        await dispatch.hello(
            self.run, self.lane, {"pod": self.name, "network": self.bench.network}, self.bench.world.executor
        )
        return self

    def request(self, results=(), want=0):
        holding = [work["lease"] for work in self.held]
        serves = {"profile": self.profile, "process": self.process}
        return {"pod": self.name, "results": list(results), "holding": holding, "want": want} | serves

    async def send(self, request):
        # Waiting for work would hold up the test that steps it.
        with mock.patch.object(dispatch, "HEARTBEAT_SECONDS", 0):
            return await dispatch.exchange(self.run, self.lane, request, self.bench.world.records)

    async def exchange(self, results=(), want=0):
        reply = await self.send(self.request(results, want))
        self.held += reply["work"]
        if reply["work"] or reply.get("renew"):
            self.profile, self.process = reply["profile"], reply.get("process", 0)
        return reply["work"]

    def answer(self, most=None):
        """The results of tasks that it holds, which it then holds no longer."""
        program = self.bench.scorer if lanes.role(self.lane) == "scorer" else self.bench.agent
        profile = self.run.profile(self.profile).data if self.profile else None
        done, results = self.held[:most], []
        del self.held[:most]
        for work in done:
            said = program(work["input"], profile)
            outcome = {"output": None, "failure": said} if isinstance(said, dict) else {"output": said}
            results.append({"lease": work["lease"], "latencyMs": 5.0} | outcome)
        return results


class Handle:
    """One run on the bench."""

    def __init__(self, bench, obj):
        self.bench, self.key, self.uid = bench, Key.of(obj), obj["metadata"]["uid"]
        self.status, self.next, self._pods = None, None, {}

    @property
    def run(self):
        return self.bench.world.runs.get(self.uid)

    @property
    def lanes(self):
        return sorted(lane for uid, lane in self.bench.executor.sandboxes if uid == self.uid)

    def token(self, lane):
        return lanes.sandbox(self.run, lane).token

    def scope(self):
        return GeneratorApi(self.run, "gen-own", self.bench.world.records)

    def receipts(self, phase=None):
        return list(self.run.receipts(phase))

    async def pod(self, lane, name=None):
        name = name or f"{self.uid}-{lane}"
        if (lane, name) not in self._pods:
            self._pods[lane, name] = await Pod(self.bench, self.uid, lane, name).hello()
        return self._pods[lane, name]

    async def reconcile(self):
        records, self.next = self.bench.records, 0
        while self.next == 0:
            self.next = await reconcile(self.key, await records.get(*self.key), self.bench.world)
        if obj := await records.get(*self.key):
            self.status = check_status(obj)
        if self.run:
            check_ledger(self.run)
        return self.status

    async def work(self, *only):
        """Each scripted pod takes a few tasks and answers them. Says whether any did."""
        worked = False
        for lane in only or self.lanes:
            if lanes.role(lane) not in {"generator", *self.bench.executor.real}:
                pod = await self.pod(lane)
                await pod.exchange(want=8)
                worked |= bool(pod.held)
                await pod.exchange(pod.answer())
        return worked

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            await self.reconcile()
            while not condition():
                assert self.status.outcome is None, self.status.summary
                if not await self.work():
                    await self.run.changed(asyncio.get_running_loop().time() + 0.02)
                await self.reconcile()
        return self.status

    async def finish(self):
        return await self.until(lambda: self.status.outcome)

    async def reach_holdout(self):
        return await self.until(lambda: self.status.phase == "holdout")

    async def during(self, call):
        """The result of a generator's call, while the run goes on."""
        task = asyncio.ensure_future(call)
        await self.until(task.done)
        return task.result()

    async def edit(self, **spec):
        obj = await self.bench.records.get(*self.key)
        await self.bench.records.replace(obj | {"spec": obj["spec"] | spec})
        return await self.reconcile()

    async def delete(self):
        await self.bench.records.delete(await self.bench.records.get(*self.key))
        await self.reconcile()

    async def candidates(self):
        return await self.bench.records.find(names.CANDIDATE, self.key.namespace, {names.RUN_UID: self.uid})

    async def proposal(self):
        return await self.bench.records.get(names.PROPOSAL, self.key.namespace, self.status.proposal)


class Bench:
    def __init__(self, folder):
        self.folder, self.clock = folder, StoppedClock()
        self.records = LocalRecords(folder / "records.db", self.clock)
        self.executor = ScriptedExecutor(self.records)
        self.agent, self.scorer, self.network = router, exact, "enforced"
        self._process = contextlib.AsyncExitStack()

    async def restart(self, store="store"):
        """As a new operator would: nothing is kept but the records, the store and the pods."""
        for generator in self.executor.generators.values():
            generator.cancel()
        await asyncio.gather(*self.executor.generators.values(), return_exceptions=True)
        self.executor.generators.clear()
        await self._process.aclose()
        self.store_folder = self.folder / store
        opened = self._process.enter_context(contextlib.closing(SqliteStore(self.store_folder)))
        self.world = World(self.records, opened, self.executor, installed(), self.clock)
        self.world.runs.load()
        port = await self._process.enter_async_context(
            serving(
                SandboxRoutes(self.world.runs, self.world.records, self.world.executor).table(),
                "127.0.0.1",
                0,
            )
        )
        self.world.settings.gateway = f"http://127.0.0.1:{port}"
        self.http = await self._process.enter_async_context(aiohttp.ClientSession(self.world.settings.gateway))

    async def aclose(self):
        for uid in {uid for uid, _ in self.executor.sandboxes}:
            await self.executor.retain("", uid, ())
        await self._process.aclose()
        self.records.close()

    async def put(self, obj):
        old = await self.records.get(*Key.of(obj))
        if old is None:
            return await self.records.create(obj)
        return await self.records.replace(obj | {"metadata": old["metadata"] | obj["metadata"]})

    async def start(self, name="run", namespace="default", **spec):
        if not await self.records.get(names.CONFIG_MAP, namespace, "profile"):
            await self.put(config_map(namespace=namespace))
        obj = improvement_run(name, namespace, **spec)
        obj["metadata"]["annotations"] = {names.FOLDER: str(self.folder)}
        handle = Handle(self, await self.records.create(obj))
        await handle.reconcile()
        return handle

    async def finished(self, name="run", namespace="default", **spec):
        handle = await self.start(name, namespace, **spec)
        await handle.finish()
        return handle

    async def call(self, token, path, body=None):
        """The status and the JSON of one request to the gateway."""
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {token}"}
        async with self.http.request(method, path, json=body, headers=headers) as response:
            return response.status, json.loads(await response.read())

    def script(self, source, name="agent.py"):
        """The command that runs this Python source, from a file beside the manifest."""
        (self.folder / name).write_text(source)
        return [*PYTHON, name]

    async def trying(self, agent, inputs, **spec):
        """A run whose agent is a real process, and whose training tasks are these inputs."""
        self.executor.real.add("agent")
        training = [{"id": f"t{n}", "input": each, "expected": "ok", "split": "train"} for n, each in enumerate(inputs)]
        tasks = inline([*rows(train=0), *training])
        return await self.start(agent=agent, tasks=tasks, generators=BY_HAND, **spec)

    async def attempts(self, agent, inputs):
        """The receipt for each input. They are run in this order."""
        handle, ids = await self.trying(agent, inputs), [f"t{n}" for n in range(len(inputs))]
        evaluation = await handle.during(handle.scope().evaluate({"tasks": ids}))
        while not evaluation["done"]:
            evaluation = await handle.during(handle.scope().evaluate({"tasks": ids}))
        receipts = {receipt.task: receipt for receipt in handle.receipts()}
        return [receipts[each] for each in ids]

    def blob(self, digest):
        (path,) = self.store_folder.rglob(digest.removeprefix("sha256:"))
        return path


def pids(folder):
    """The processes that have each left a file named by their id."""
    return [int(path.stem) for path in Path(folder).glob("*.pid")]


@pytest.fixture
async def bench(tmp_path):
    async with contextlib.aclosing(Bench(tmp_path)) as opened:
        await opened.restart()
        yield opened
