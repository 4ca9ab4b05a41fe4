"""A cluster whose Deployments get pods at once, and a Prometheus that counts what each of those pods serves."""

import contextlib
import copy
import re
from collections import defaultdict

import pytest
from aiohttp import web

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.gateway.http import serving
from hone.ports.records import Conflict, Key
from tests import runs
from tests.engine.activation.bench import COUNTERS, TOKEN, Stage

_HELD = (names.DEPLOYMENT, names.POD, names.SERVICE, names.NETWORK_POLICY, names.AUTOSCALER)
LIVE = {"type": "prometheus", "prometheus": COUNTERS, "initialDelay": "1m"}
CANARY = {"live": LIVE, "activation": {"canary": {"deployment": "agent"}}}
ERRORS = {
    "name": "errors",
    "type": "rate",
    "rate": {"events": "errors_total", "total": "requests_total"},
    "margin": 0.01,
}
LATENCY = {"name": "latency", "type": "mean", "mean": {"sum": "seconds_sum", "count": "requests_total"}, "margin": 0.2}


def made(kind, name, **spec):
    return {"kind": kind, "metadata": {"name": name, "namespace": "default", "labels": {}}, "spec": spec}


def deployment(replicas=8, labels=None, container=None, **pod):
    labels = labels or {"app": "agent"}
    main = {"name": "main", "image": "agent:1", "volumeMounts": [{"name": "p", "mountPath": "/p"}]} | (container or {})
    spec = {"containers": [main], "volumes": [{"name": "p", "configMap": {"name": "profile"}}]} | pod
    template = {"metadata": {"labels": labels}, "spec": spec}
    obj = made(names.DEPLOYMENT, "agent", replicas=replicas, selector={"matchLabels": labels}, template=template)
    obj["metadata"] |= {"labels": {names.CANARY: "true", "argocd": "mine"}, "annotations": {"tracked": "by flux"}}
    return obj


def service(**spec):
    return made(names.SERVICE, "agent", **{"selector": {"app": "agent"}} | spec)


def autoscaler():
    return made(names.AUTOSCALER, "hpa", scaleTargetRef={"kind": "Deployment", "name": "agent"})


class Killed(BaseException):
    pass


class Cluster:
    """Records that also hold workloads. `fuse` kills the caller once it has made so many writes."""

    def __init__(self, records, clock):
        self._records, self._clock, self.held, self.events = records, clock, {}, []
        self.writes, self.fuse = [], None

    def __getattr__(self, name):
        if name not in ("create", "replace", "replace_status", "delete"):
            return getattr(self._records, name)

        async def write(obj):
            result = await (getattr(self, f"_{name}") if obj["kind"] in _HELD else getattr(self._records, name))(obj)
            self.writes.append(
                ("fence" if names.annotation(obj, names.FENCED) else name, obj["kind"], obj["metadata"]["name"])
            )
            if self.fuse == len(self.writes):
                self.fuse = None
                raise Killed
            return result

        return write

    def put(self, obj):
        name, spec = obj["metadata"]["name"], obj["spec"]
        obj["metadata"] |= {"generation": 1, "resourceVersion": "1", "creationTimestamp": self._clock.timestamp()}
        self.held[obj["kind"], name] = obj
        if obj["kind"] == names.DEPLOYMENT:
            obj["status"] = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), spec["replicas"])
            obj["status"]["observedGeneration"] = 1
            for number in range(spec["replicas"]):
                pod = made(names.POD, f"{name}-h-{number}", **spec["template"]["spec"])
                pod["metadata"]["labels"] = spec["template"]["metadata"]["labels"] | {"pod-template-hash": "h"}
                pod["metadata"]["generateName"] = f"{name}-h-"
                pod["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": f"{name}-h"}]
                container = {"name": "main", "restartCount": 0, "state": {"running": {}}}
                ready = [{"type": "Ready", "status": "True"}]
                self.put(pod | {"status": {"phase": "Running", "conditions": ready, "containerStatuses": [container]}})
        return obj

    def named(self, kind, part):
        return [obj for (its, name), obj in self.held.items() if its == kind and part in name]

    async def _create(self, obj):
        if (obj["kind"], obj["metadata"]["name"]) in self.held:
            raise Conflict("It exists.")
        return self.put(copy.deepcopy(obj))

    async def _delete(self, obj):
        name = obj["metadata"]["name"]
        self.held = {key: each for key, each in self.held.items() if not key[1].startswith(name)}

    async def get(self, kind, namespace, name):
        if kind in _HELD:
            return copy.deepcopy(self.held.get((kind, name)))
        return await self._records.get(kind, namespace, name)

    async def find(self, kind, namespace, labels=None):
        if kind not in _HELD:
            return await self._records.find(kind, namespace, labels)
        wanted = (labels or {}).items()
        return copy.deepcopy([each for each in self.named(kind, "") if wanted <= each["metadata"]["labels"].items()])

    async def post_event(self, obj, reason, message, *, warning=False):
        self.events.append((reason, warning))


class CanaryStage(Stage):
    def __init__(self, bench):
        super().__init__(bench)
        self.cluster = self.workloads = Cluster(bench.records, bench.clock)
        self.attach()
        self.cluster.put(deployment())
        self.cluster.put(service())
        self.usual = {"requests_total": 1, COUNTERS["successes"]: 0.8, "errors_total": 0.001, "seconds_sum": 2}
        self.changed, self.load, self.label = {}, 1, "pod"
        """What a request adds to the canary's counters, where that is not usual, and its requests a second."""
        self.stalled = False
        """Whether the canary's last scrape failed."""
        # The local records would delete a copy's ConfigMap only at the version that was read.
        delete = bench.records.delete

        async def at_any_version(obj):
            await delete(await bench.records.get(*Key.of(obj)) or obj)

        bench.records.delete = at_any_version

    async def ranges(self, request):
        query, result = request.query, []
        times = range(int(query["start"]), int(query["end"]) + 1, int(query["step"]))
        for row, (label, selector) in enumerate(re.findall(r"sum by \((\w+)\) \((.*?)\), ", query["query"])):
            for pod in (each["metadata"]["name"] for each in self.cluster.named(names.POD, "")):
                rises = self.usual | self.changed if "-canary-" in pod else self.usual
                if rise := rises.get(selector, 0) * (self.load if "-canary-" in pod else 1):
                    metric = {"hone_row": str(row)} | ({label: pod} if label == self.label else {})
                    scraped = times[:-1] if self.stalled and "-canary-" in pod else times
                    result.append({"metric": metric, "values": [[t, str(rise * (t - self.written))] for t in scraped]})
        return web.json_response({"status": "success", "data": {"resultType": "matrix", "result": result}})

    async def begin(self, **spec):
        status = await self.approve(**CANARY | spec)
        assert (status.outcome, status.canary.state) == (None, "measuring"), status.summary
        return status

    async def request(self, name, **spec):
        await self.bench.records.create(names.activation({"name": name, "namespace": "default"}, **spec))
        await self.after(0)
        return await self.status(name)

    async def status(self, name):
        return ActivationStatus.model_validate((await self.get(names.ACTIVATION, name))["status"])

    async def copies(self):
        """The kinds of what exists of each copy, by its name."""
        found = defaultdict(list)
        for kind in (names.CONFIG_MAP, names.DEPLOYMENT):
            for each in await self.cluster.find(kind, "default"):
                if names.label(each, names.CANARY_OF):
                    found[each["metadata"]["name"]].append(kind)
        return dict(found)

    def crash(self, side, times):
        (pod,) = self.cluster.named(names.POD, f"-{side}-")
        down = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 3}}}
        pod["status"]["containerStatuses"][0] |= {"restartCount": times} | (down if times > 2 else {})


@contextlib.asynccontextmanager
async def staged(folder):
    async with contextlib.aclosing(runs.Bench(folder)) as bench:
        await bench.restart()
        made = CanaryStage(bench)
        routes = [web.get("/api/v1/query", made.answer), web.get("/api/v1/query_range", made.ranges)]
        async with serving(routes, "127.0.0.1", 0) as port:
            await made.secret(baseUrl=f"http://127.0.0.1:{port}", token=TOKEN)
            yield made


@pytest.fixture
async def stage(tmp_path):
    async with staged(tmp_path) as made:
        yield made
