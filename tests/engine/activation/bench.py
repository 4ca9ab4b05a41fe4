"""An approved change, an operator that a test steps through time, and stand-ins for workloads and Prometheus."""

import base64
import contextlib
import copy
import re

import pytest
from aiohttp import web

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.gateway.http import serving
from hone.ports.records import Key
from hone.ports.store import Unavailable
from hone.reconcile import activation, proposal
from tests import proposals, runs

HOUR = 3600
KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_HELD = (*KINDS, names.ROLLOUT, names.SERVICE_ACCOUNT, "PodTemplate")
TOKEN = "prometheus-token-0123"
COUNTERS = {"secretRef": {"name": "prometheus"}, "successes": 'requests_total{ok="true"}', "total": "requests_total"}
LIVE = {"type": "prometheus", "prometheus": COUNTERS, "window": "1h", "initialDelay": "1m", "onRegression": "revert"}


class Workloads:
    """Records that also hold a workload and its pods, whose controller the test plays."""

    def __init__(self, records):
        self._records, self.held, self.rolled = records, {}, 0
        self.pods, self.events = {}, []

    def __getattr__(self, name):
        return getattr(self._records, name)

    def deploy(self, label=names.RESTART, kind="Deployment", pod=None, **container):
        metadata = {"name": "agent", "namespace": "default", "generation": 1, "labels": {label: "true"}}
        containers = [{"name": "main", "image": "agent:1", "command": ["serve"]} | container]
        spec = {
            "replicas": 2,
            "selector": {"matchLabels": {"app": "agent"}},
            "template": {"spec": {"containers": containers} | (pod or {})},
        }
        self.held["agent"] = {"kind": kind, "metadata": metadata, "spec": spec}
        self.report()

    def report(self, **status):
        obj, done = self.held["agent"], dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), 2)
        done |= dict.fromkeys(("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"), 2)
        obj["status"] = done | {"observedGeneration": obj["metadata"]["generation"]} | status

    async def get(self, kind, namespace, name):
        if kind in _HELD:
            return copy.deepcopy(self.held.get(name))
        return await self._records.get(kind, namespace, name)

    async def find(self, kind, namespace, labels=None):
        return list(self.pods.values()) if kind == names.POD else await self._records.find(kind, namespace, labels)

    async def delete(self, obj):
        return self.pods.pop(obj["metadata"]["name"]) if obj["kind"] == names.POD else await self._records.delete(obj)

    async def post_event(self, obj, reason, message, *, warning=False):
        self.events.append((reason, warning))

    async def replace(self, obj):
        if obj["kind"] not in _HELD:
            return await self._records.replace(obj)
        obj["metadata"]["generation"] += 1
        self.held["agent"], self.rolled = obj, self.rolled + 1
        return obj


class Stage:
    def __init__(self, bench):
        self.bench, self.workloads = bench, Workloads(bench.records)
        self.rates, self.per_second, self.fault = (0.8, 0.8), 1, None
        """Prometheus: the rate of successes before the write and after it, and what it answers instead."""
        self.written, self.queries = None, []
        self.attach()

    def attach(self):
        self.bench.world.records, self.bench.world.settings.clustered = self.workloads, True

    async def answer(self, request):
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        selector, length = re.fullmatch(r"sum\(increase\((.*)\[(\d+)ms\]\)\)", request.query["query"]).groups()
        end, total = float(request.query["time"]), int(length) / 1000 * self.per_second
        self.queries.append((selector, end - int(length) / 1000 - self.written, end - self.written))
        value = total * (self.rates[end > self.written + 1] if "ok=" in selector else 1)
        if self.fault and (faulty := self.fault(selector, value)) is not None:
            if isinstance(faulty, web.Response):
                return faulty
            value = faulty
        result = [] if value == "" else [{"metric": {}, "value": [end, str(value)]}]
        return web.json_response({"status": "success", "data": {"resultType": "vector", "result": result}})

    async def secret(self, name="prometheus", label=names.ENDPOINT, **values):
        data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
        await self.bench.put(runs.config_map(name, data, label=label, kind="Secret"))

    async def propose(self, **spec):
        self.handle = await self.bench.finished(**spec)
        assert self.handle.status.outcome == "proposed", self.handle.status.summary
        self.name = self.handle.status.proposal

    async def approve(self, **spec):
        if spec:
            await self.propose(**spec)
        obj = await self.handle.proposal()
        obj["spec"]["review"] = {"decision": "approve", "reviewer": "someone"}
        await self.bench.records.replace(obj)
        self.written = self.bench.clock.now().timestamp()
        return await self.after(0)

    async def after(self, seconds):
        """The Activation's status once that time has passed and the operator has nothing to do at once."""
        self.bench.clock.seconds += seconds
        for _ in range(3):
            for kind, module in ((names.PROPOSAL, proposal), (names.ACTIVATION, activation)):
                for obj in await self.bench.records.find(kind, None):
                    # The queue would try such a Proposal again.
                    with contextlib.suppress(*[Unavailable] * (module is proposal)):
                        present = await self.get(*Key.of(obj)[::2])
                        self.next = await module.reconcile(Key.of(obj), present, self.bench.world)
                    if (now := await self.get(*Key.of(obj)[::2]))["status"].get("conditions"):
                        proposals.check_status(now)
        obj = await self.get(names.ACTIVATION, self.name)
        return obj and ActivationStatus.model_validate(obj["status"])

    async def get(self, kind, name):
        return await self.bench.records.get(kind, "default", name)

    async def prompt(self):
        return (await self.get(names.CONFIG_MAP, "profile"))["data"]["prompt.md"]

    async def reverts(self):
        return [each for each in await self.bench.records.find(names.ACTIVATION, None) if "revert" in each["spec"]]


@pytest.fixture
async def stage(tmp_path):
    async with contextlib.aclosing(runs.Bench(tmp_path)) as bench:
        await bench.restart()
        made = Stage(bench)
        async with serving([web.get("/api/v1/query", made.answer)], "127.0.0.1", 0) as port:
            made.url = f"http://127.0.0.1:{port}"
            await made.secret(baseUrl=made.url, token=TOKEN)
            yield made
