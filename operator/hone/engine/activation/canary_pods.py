"""Makes, inspects and removes the two copies of a canary. Each is a Deployment and a ConfigMap of one name."""

import contextlib
import json
from dataclasses import dataclass

from hone.api import names
from hone.api.names import Object
from hone.engine.activation import workloads
from hone.engine.targets import workload_pods
from hone.engine.targets.canary_copies import Original, Side, name_of
from hone.engine.targets.write_journal import holding
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Reader, Records
from hone.profiles.profile import Profile
from hone.wire.canonical import fingerprint


@dataclass(frozen=True)
class Copy:
    name: str
    deployment: Object | None
    config_map: Object | None
    pods: list[Object]
    restarts: int
    """How often a container has restarted, or a node has evicted a pod, as for its memory."""

    @classmethod
    async def read(cls, activation: Object, original: str, side: Side, records: Reader) -> "Copy":
        name, namespace = name_of(original, side, activation["metadata"]["uid"]), activation["metadata"]["namespace"]
        deployment, config_map = [await records.get(kind, namespace, name) for kind in _KINDS]
        pods = await workloads.all_pods(deployment, records) if deployment else []
        evicted = sum(pod["status"].get("reason") == "Evicted" for pod in pods)
        live = list(filter(workloads.is_live, pods))
        return cls(name, deployment, config_map, live, evicted + sum(map(workloads.restarts, live)))

    @property
    def exists(self) -> bool:
        return bool(self.deployment and self.config_map)

    @property
    def waiting(self) -> str | None:
        assert self.deployment is not None
        return workloads.waiting(self.deployment)

    @property
    def crash_loop(self) -> str | None:
        return next(filter(None, map(workloads.crash_loop, self.pods)), None)

    def stuck(self, since: str, clock: Clock) -> bool:
        """Whether its pods have been unready for longer than the Deployment allows."""
        assert self.deployment is not None
        late = any(workloads.is_late(pod, clock) for pod in self.pods)
        return late or bool(workloads.overdue(self.deployment, self.pods, since, clock))

    def as_made(self, digest: str, pods: int) -> str | None:
        """Return its pod spec without its own name, if it still runs so many pods on the profile with this digest."""
        if not (self.deployment and self.config_map) or Profile.of(self.config_map).digest != digest:
            return None
        pod = self.deployment["spec"]["template"]["spec"]
        reads = any(each.get("name") == self.name for each in workload_pods.config_map_references(pod))
        sized = self.deployment["spec"].get("replicas") == pods
        return json.dumps(pod, sort_keys=True).replace(self.name, "") if reads and sized else None


_KINDS = (names.DEPLOYMENT, names.CONFIG_MAP)


async def create(
    activation: Object, name: str, original: Original, profile: Profile, pods: int, records: Records
) -> None:
    """Create whatever is missing of one copy.

    The Activation owns the ConfigMap, which owns the Deployment. A creation has no precondition and may arrive after
    the canary has ended. Such a Deployment has no profile to start with, and the garbage collector deletes it.
    """
    meta = activation["metadata"]
    metadata = {"name": name, "namespace": meta["namespace"], "labels": _labels(meta["name"])}
    owned = metadata | {"ownerReferences": [names.owner_reference(meta["name"], meta["uid"], names.ACTIVATION)]}
    config_map = await records.get(names.CONFIG_MAP, meta["namespace"], name) or await records.create(
        holding({"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": owned, "immutable": True}, profile)
    )
    owner = names.owner_reference(name, config_map["metadata"]["uid"], names.CONFIG_MAP) | {"apiVersion": "v1"}
    with contextlib.suppress(Conflict):
        await records.create(original.copied(metadata | {"ownerReferences": [owner]}, pods))


async def remove(namespace: str, activation: str, records: Records) -> None:
    for kind in _KINDS:
        for obj in await records.find(kind, namespace, _labels(activation)):
            # At any version, since a Deployment's changes with its pods.
            del obj["metadata"]["resourceVersion"]
            await records.delete(obj)


def _labels(activation: str) -> dict[str, str]:
    return {names.CANARY_OF: fingerprint(activation)}
