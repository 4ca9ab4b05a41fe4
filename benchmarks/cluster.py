"""What the benchmarks on a cluster share. `make bench-cluster` runs them in the launcher's cluster."""

import asyncio
import contextlib
import json
import os
import sys
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from prometheus_client.parser import text_string_to_metric_families

from hone.api import names
from hone.api.names import Object
from hone.kube.client import Absent, Client
from hone.kube.records import NAMESPACE, KubeRecords, path
from hone.ports.clock import Clock

HOME = "hone-system"
_PATIENCE_SECONDS = 90


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client, self.records = client, KubeRecords(client, Clock())
        self._made: list[str] = []

    async def namespace(self) -> str:
        self._made.append(name := f"bench-{uuid.uuid4().hex[:8]}")
        await self.client.call("POST", path(NAMESPACE, None), {"metadata": {"name": name}})
        await self.until("ServiceAccount", name, bool)
        return name

    async def create(self, namespace: str, obj: Object) -> Object:
        return await self.records.create(obj | {"metadata": obj["metadata"] | {"namespace": namespace}})

    async def until(
        self, kind: str, namespace: str, condition: Callable[[Object], object], name: str | None = None
    ) -> Object:
        """The first version of an object that meets the condition."""
        where, query = path(kind, namespace), {"fieldSelector": f"metadata.name={name}"} if name else {}
        async with self.client.open("GET", where, query=query) as response:
            listed = await response.json()
        for obj in filter(condition, listed["items"]):
            return {"kind": kind, "apiVersion": listed["apiVersion"]} | obj
        query |= {"watch": "true", "resourceVersion": listed["metadata"]["resourceVersion"]}
        async with self.client.open("GET", where, query=query, seconds=_PATIENCE_SECONDS) as response:
            while line := await response.content.readline():
                if (event := json.loads(line))["type"] == "ERROR":
                    sys.exit(f"The watch of {kind} in {namespace} failed: {event['object']['message']}")
                if event["type"] != "DELETED" and condition(event["object"]):
                    return {"kind": kind} | event["object"]
        sys.exit(f"The watch of {kind} in {namespace} ended.")

    async def proposal(self, namespace: str, run: str) -> Object:
        status = (await self.until(names.RUN, namespace, lambda obj: obj["status"].get("outcome"), run))["status"]
        if status["outcome"] != "proposed":
            sys.exit(f"The run ended {status['outcome']}. {status['conditions'][0]['message']}")
        return await self.until(names.PROPOSAL, namespace, lambda obj: obj["status"].get("state"), status["proposal"])

    async def no_pods(self, namespace: str) -> None:
        """So that one measurement does not pay for the last one's clean-up."""
        while await self.records.find("Pod", namespace):
            await asyncio.sleep(0.25)

    async def metrics(self) -> dict[str, float]:
        """The operator's, each summed over its labels."""
        async with self.client.open("GET", path("Service", HOME, "hone:metrics") + "/proxy/metrics") as response:
            text = await response.text()
        sums: dict[str, float] = {}
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                sums[sample.name] = sums.get(sample.name, 0) + sample.value
        return sums

    async def clean_up(self) -> None:
        for name in self._made:
            await self.client.call("DELETE", path(NAMESPACE, None, name))
        while self._made:
            name = self._made.pop()
            with contextlib.suppress(Absent):
                while await self.client.call("GET", path(NAMESPACE, None, name)):
                    await asyncio.sleep(0.5)


@contextlib.asynccontextmanager
async def _connected() -> AsyncIterator[Cluster]:
    async with contextlib.aclosing(await Client.connect()) as client:
        cluster = Cluster(client)
        try:
            yield cluster
        finally:
            await cluster.clean_up()


def run(benchmark: Callable[[Cluster], Awaitable[None]]) -> None:
    # They restart the operator and make thousands of objects, so never in whatever kubectl points at.
    if "HONE_CLUSTER_HOST" not in os.environ:
        sys.exit("Run this with `make bench-cluster`, which gives it a cluster of its own.")

    async def main() -> None:
        async with _connected() as cluster:
            await benchmark(cluster)

    asyncio.run(main())


def verdict(holds: bool) -> str:
    return "holds" if holds else "**missed**"


def print_table(heads: Sequence[str], *rows: Sequence[object]) -> None:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (heads, *rows)]
    print(lines[0], "|---" * len(heads) + "|", *lines[1:], "", sep="\n", flush=True)
