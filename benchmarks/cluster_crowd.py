"""Approval to write with 50 active runs among 5,000 finished resources, beside an idle operator; and writes at rest."""

import asyncio
import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from benchmarks.cluster import HOME, Cluster, print_table, run, verdict
from e2e import objects
from e2e.launcher.places import AUDIT_LOG
from hone.api import names
from hone.api.names import Object
from hone.app.operator.duties import RESYNC_SECONDS
from hone.kube.client import Client
from hone.kube.records import path
from hone.ports.records import Key
from hone.wire import limits

MOST_TIMES, FINISHED = 3, 5000
_KINDS = (names.RUN, names.CANDIDATE, names.PROPOSAL, names.ACTIVATION)
_NAMESPACES = limits.ACTIVE_RUNS // limits.ACTIVE_RUNS_IN_NAMESPACE
_OPERATOR = f"system:serviceaccount:{HOME}:hone"
_IDLE_APPROVALS, _PAUSE_SECONDS = 20, 0.5


def _copy(obj: Object, namespace: str, name: str) -> Object:
    metadata = {"namespace": namespace, "name": name, "labels": obj["metadata"].get("labels", {})}
    return {field: value for field, value in obj.items() if field != "status"} | {"metadata": metadata}


async def _create_as_operator(client: Client, obj: Object) -> Object:
    where, headers = path(obj["kind"], obj["metadata"]["namespace"]), {"Impersonate-User": _OPERATOR}
    async with client.open("POST", where, obj, headers=headers) as response:
        return await response.json()


@dataclass
class Approvals:
    """One real Proposal, put back with its target before each approval. Its evidence is verified each time."""

    cluster: Cluster
    proposal: Object
    review: Object

    @property
    def namespace(self) -> str:
        return self.proposal["metadata"]["namespace"]

    async def seconds(self) -> float:
        cluster, namespace, name = self.cluster, self.namespace, self.proposal["metadata"]["name"]
        await self._put_back()
        obj = await cluster.until(names.PROPOSAL, namespace, lambda each: each["status"].get("state"))
        written = asyncio.create_task(
            cluster.until(names.CONFIG_MAP, namespace, lambda each: each["data"] != objects.target()["data"], "profile")
        )
        await asyncio.sleep(_PAUSE_SECONDS)
        obj = await cluster.records.get(*Key.of(obj))
        started = time.monotonic()
        await cluster.records.replace(obj | {"spec": obj["spec"] | {"review": self.review}})
        await written
        seconds = time.monotonic() - started
        await cluster.until(names.ACTIVATION, namespace, lambda each: "Drifted" in json.dumps(each["status"]), name)
        return seconds

    async def _put_back(self) -> None:
        records, namespace = self.cluster.records, self.namespace
        if not (activations := await records.find(names.ACTIVATION, namespace)):
            return
        (old,) = await records.find(names.PROPOSAL, namespace)
        backups = await records.find(names.CONFIG_MAP, namespace, {names.WRITE_STATE: "applied"})
        for obj in (old, *activations, *backups):
            await self.cluster.client.call("DELETE", path(*Key.of(obj)))
        target = await records.get(names.CONFIG_MAP, namespace, "profile")
        await records.replace(objects.target() | {"metadata": target["metadata"] | {"annotations": {}}})
        await _create_as_operator(self.cluster.client, _copy(self.proposal, namespace, old["metadata"]["name"]))


async def _fill(cluster: Cluster, namespace: str, real: dict[str, Object]) -> None:
    """Copies of a finished run with its Candidate, Proposal and Activation; and the most runs that may be active."""
    records = cluster.records
    quota = {"metadata": {"name": "full"}, "spec": {"hard": {"pods": "0"}}}
    await cluster.client.call("POST", f"/api/v1/namespaces/{namespace}/resourcequotas", quota)
    target = await records.create(_copy(real[names.CONFIG_MAP], namespace, "profile"))
    for number in range(FINISHED // len(_KINDS) // _NAMESPACES):
        for kind in _KINDS:
            obj, status = _copy(real[kind], namespace, f"old-{number}"), real[kind]["status"]
            if kind == names.PROPOSAL:
                unreviewed = await _create_as_operator(cluster.client, obj | {"spec": real["unreviewed"]["spec"]})
                made = await records.replace(unreviewed | {"spec": obj["spec"]})
            else:
                made = await records.create(obj)
            if kind == names.ACTIVATION:
                status = status | {"target": status["target"] | {"uid": target["metadata"]["uid"]}}
            await records.replace_status(made | {"status": status})
    await cluster.create(namespace, objects.target("active"))
    for number in range(limits.ACTIVE_RUNS_IN_NAMESPACE):
        await cluster.create(namespace, objects.run(f"active-{number}", on="active"))


@contextlib.asynccontextmanager
async def _operator_stopped(cluster: Cluster) -> AsyncIterator[None]:
    """It would take a copy that has no status yet for new work."""

    def kubectl(*words: str) -> None:
        subprocess.run(["kubectl", "--namespace", HOME, *words], check=True, stdout=subprocess.DEVNULL)

    kubectl("scale", "deployment/hone", "--replicas=0")
    try:
        await cluster.no_pods(HOME)
        yield
    finally:
        kubectl("scale", "deployment/hone", "--replicas=1")
        kubectl("rollout", "status", "deployment/hone")


async def _settled(cluster: Cluster, namespaces: list[str]) -> None:
    """Until the new operator has read every finished resource, and each active run waits for quota."""
    while (metrics := await cluster.metrics()).get("hone_runs", 0) < FINISHED // len(_KINDS) + limits.ACTIVE_RUNS:
        await asyncio.sleep(1)
    passes = 0.0
    while metrics["hone_reconcile_seconds_count"] - passes > limits.ACTIVE_RUNS / 2:
        await asyncio.sleep(1)
        passes, metrics = metrics["hone_reconcile_seconds_count"], await cluster.metrics()
    for namespace in namespaces:
        for number in range(limits.ACTIVE_RUNS_IN_NAMESPACE):
            await cluster.until(
                names.RUN, namespace, lambda obj: "waiting for quota" in json.dumps(obj["status"]), f"active-{number}"
            )


def _writes(offset: int) -> Iterator[str]:
    """The namespace of each write that the operator has made since the audit log had this size."""
    with AUDIT_LOG.open("rb") as log:
        log.seek(offset)
        log.readline()
        for event in (json.loads(line) for line in log if line.endswith(b"\n")):
            if event["user"]["username"] == _OPERATOR and event["verb"] not in ("get", "list", "watch"):
                yield event.get("objectRef", {}).get("namespace", "")


async def measure(cluster: Cluster) -> None:
    if not AUDIT_LOG.exists():
        sys.exit("This needs the audit log, which only the bare node keeps. Start the cluster with HONE_CLUSTER=bare.")
    own, me = await cluster.namespace(), ["kubectl", "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"]
    for obj in (objects.target(), objects.run()):
        await cluster.create(own, obj)
    review = {"decision": "approve", "reviewer": subprocess.check_output(me, text=True)}
    approvals = Approvals(cluster, await cluster.proposal(own, "run"), review)
    await cluster.no_pods(own)
    idle = [await approvals.seconds() for _ in range(_IDLE_APPROVALS)]

    real = {kind: (await cluster.records.find(kind, own))[0] for kind in _KINDS} | {"unreviewed": approvals.proposal}
    real[names.CONFIG_MAP] = await cluster.records.get(names.CONFIG_MAP, own, "profile")
    namespaces = [await cluster.namespace() for _ in range(_NAMESPACES)]
    async with _operator_stopped(cluster):
        await asyncio.gather(*(_fill(cluster, each, real) for each in namespaces))
    restarted = time.monotonic()
    await _settled(cluster, namespaces)

    # The window reaches past the next resync.
    offset, before, started, crowded = AUDIT_LOG.stat().st_size, await cluster.metrics(), time.monotonic(), []
    while time.monotonic() < max(restarted + RESYNC_SECONDS + 20, started + 30):
        crowded.append(await approvals.seconds())
    after, seconds, written = await cluster.metrics(), time.monotonic() - started, list(_writes(offset))
    if written.count(own) < len(crowded):
        sys.exit("The audit log does not show the approvals' own writes, so it shows nothing.")
    at_rest = len(written) - written.count(own)

    rows = []
    for what, pick in (
        ("median", statistics.median),
        ("90th percentile", lambda xs: statistics.quantiles(xs, n=10)[-1]),
    ):
        mine, theirs = pick(crowded), pick(idle)
        figures = (f"{mine * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", f"{mine / theirs:.1f}")
        rows.append((f"approval to write, {what}", *figures, verdict(mine <= MOST_TIMES * theirs)))
    rows.append((f"other writes in {seconds:.0f} s", at_rest, "", "", verdict(not at_rest)))
    print_table(("", "crowded", "idle", "ratio", f"at most {MOST_TIMES}; no writes"), *rows)
    cpu = (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / seconds
    print(
        f"The slowest of {len(crowded)} approvals took {max(crowded) * 1e3:.0f} ms. The operator had caught up "
        f"{started - restarted:.0f} s after its start, then used {cpu:.0%} of a core, approvals included, "
        f"and {after['process_resident_memory_bytes'] / 1e6:.0f} MB.\n"
    )


if __name__ == "__main__":
    run(measure)
