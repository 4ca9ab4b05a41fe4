"""Records on the API server."""

import contextlib
import logging
from collections.abc import Mapping
from urllib.parse import quote

from hone.api import names
from hone.api.errors import clipped
from hone.api.kinds import DEFINITIONS
from hone.api.names import Object
from hone.kube import kubectl
from hone.kube.client import Absent, Client
from hone.kube.event_log import log_event
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Key, Refused, Unreachable

JOB, POD, NETWORK_POLICY, NAMESPACE, LEASE = "Job", names.POD, names.NETWORK_POLICY, "Namespace", "Lease"

_RESOURCES = {
    **{kind.name: (names.API_VERSION, kind.plural) for kind in DEFINITIONS.values()},
    **{
        kind: ("v1", kind.lower() + "s")
        for kind in (names.CONFIG_MAP, names.SECRET, POD, NAMESPACE, "Event", "Service", "ServiceAccount")
    },
    **{kind: ("apps/v1", kind.lower() + "s") for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
    "PodTemplate": ("v1", "podtemplates"),
    names.ROLLOUT: ("argoproj.io/v1alpha1", "rollouts"),
    names.AUTOSCALER: ("autoscaling/v2", "horizontalpodautoscalers"),
    LEASE: ("coordination.k8s.io/v1", "leases"),
    JOB: ("batch/v1", "jobs"),
    NETWORK_POLICY: ("networking.k8s.io/v1", "networkpolicies"),
    "RoleBinding": ("rbac.authorization.k8s.io/v1", "rolebindings"),
}
NOT_INSTALLED = "Hone is not installed in this cluster. Run `helm install hone charts/hone`, or add --local DIR."

log = logging.getLogger(__name__)


def path(kind: str, namespace: str | None, name: str | None = None) -> str:
    version, plural = _RESOURCES[kind]
    parts = ["/apis" if "/" in version else "/api", version]
    parts += ["namespaces", quote(namespace, safe="")] if namespace else []
    return "/".join([*parts, plural, *([quote(name, safe="")] if name else [])])


class KubeRecords:
    def __init__(self, client: Client, clock: Clock) -> None:
        self._client, self._clock = client, clock

    async def get(self, kind: str, namespace: str, name: str) -> Object | None:
        with contextlib.suppress(Absent):
            return kubectl.removed(await self._client.call("GET", path(kind, namespace, name)))
        return None

    async def find(self, kind: str, namespace: str | None, labels: Mapping[str, str] | None = None) -> list[Object]:
        selector = ",".join(f"{name}={value}" for name, value in (labels or {}).items())
        return await self._list(kind, namespace, {"labelSelector": selector})

    async def events(self, obj: Object, reason: str) -> list[Object]:
        meta = obj["metadata"]
        selector = f"involvedObject.uid={meta['uid']},reason={reason}"
        return await self._list("Event", meta["namespace"], {"fieldSelector": selector})

    async def _list(self, kind: str, namespace: str | None, selectors: Mapping[str, str]) -> list[Object]:
        query = {"limit": "200", **selectors}
        found: list[Object] = []
        while True:
            try:
                page = await self._client.call("GET", path(kind, namespace), query=query)
            except Absent:
                raise Refused(NOT_INSTALLED) from None
            found += [kubectl.removed({"apiVersion": _RESOURCES[kind][0], "kind": kind} | x) for x in page["items"]]
            if not page["metadata"].get("continue"):
                return found
            query["continue"] = page["metadata"]["continue"]

    async def create(self, obj: Object) -> Object:
        try:
            return await self._client.call("POST", path(obj["kind"], obj["metadata"]["namespace"]), obj)
        except Absent as error:
            raise Refused(str(error) if "namespaces" in str(error) else NOT_INSTALLED) from None

    async def replace(self, obj: Object) -> Object:
        return await self._put(path(*Key.of(obj)), obj)

    async def replace_status(self, obj: Object) -> Object:
        return await self._put(path(*Key.of(obj)) + "/status", kubectl.added(obj))

    async def _put(self, where: str, obj: Object) -> Object:
        # Without a version, the API server would overwrite a ConfigMap unconditionally.
        if not obj["metadata"].get("resourceVersion"):
            raise Conflict("It was not read first.")
        try:
            return kubectl.removed(await self._client.call("PUT", where, obj))
        except Absent as error:
            raise Conflict(str(error)) from None

    async def delete(self, obj: Object) -> None:
        guard = {name: obj["metadata"][name] for name in ("uid", "resourceVersion") if name in obj["metadata"]}
        with contextlib.suppress(Absent):
            await self._client.call(
                "DELETE", path(*Key.of(obj)), {"propagationPolicy": "Background", "preconditions": guard}
            )

    async def post_event(self, obj: Object, reason: str, message: str, *, warning: bool = False) -> None:
        log_event(obj, reason, message, warning=warning)
        meta, now = obj["metadata"], self._clock.timestamp()
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": meta["name"][:50].rstrip("-.") + "-", "namespace": meta["namespace"]},
            "involvedObject": {"apiVersion": obj["apiVersion"], "kind": obj["kind"]}
            | {k: meta[k] for k in ("namespace", "name", "uid")},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": kubectl.explained(clipped(message, 1000), obj, 1024),
            "source": {"component": "hone"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        try:
            await self.create(event)
        except (Conflict, Refused, Unreachable) as error:
            log.warning("An Event for %s %s/%s was not posted: %s", *Key.of(obj), error)

    async def namespace(self, name: str) -> Object:
        return await self._client.call("GET", path(NAMESPACE, None, name))

    async def tenant(self, namespace: str) -> str:
        return str((await self.namespace(namespace))["metadata"]["uid"])

    async def tenants(self) -> dict[str, str]:
        """The UID of each namespace, by its name."""
        return {each["metadata"]["name"]: each["metadata"]["uid"] for each in await self.find(NAMESPACE, None)}
