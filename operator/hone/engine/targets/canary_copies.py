"""Works out how a Deployment is copied for a canary, or why it cannot be. It writes nothing."""

import copy
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from hone.api import names
from hone.api.errors import InvalidSpec, NotAvailable, quote
from hone.api.live import Workload
from hone.api.names import Object
from hone.engine.targets import workload_pods
from hone.ports.records import Reader
from hone.wire.canonical import fingerprint

Side = Literal["canary", "control"]
SIDES: tuple[Side, ...] = ("canary", "control")

# Volumes that each pod has to itself, or cannot write.
_OWN_VOLUMES = ("configMap", "secret", "projected", "downwardAPI", "emptyDir", "ephemeral", "image")
# Kubernetes cuts a pod's name after 58 characters, and a copy's pods are known by the whole of its name.
_NAME_KEPT = 25


def name_of(deployment: str, side: Side, activation_uid: str) -> str:
    """Name a copy and its ConfigMap. The series of an earlier canary's pods must not pass for this one's."""
    return f"{deployment[:_NAME_KEPT].rstrip('-.')}-{side}-{fingerprint(activation_uid)[:8]}"


def share(replicas: int, pods: int) -> float:
    return pods / (replicas + 2 * pods)


def selects(selector: Object, labels: Mapping[str, str]) -> bool:
    def holds(key: str, operator: str, values: Collection[str] = ()) -> bool:
        found = key in labels if operator in ("Exists", "DoesNotExist") else labels.get(key) in values
        return found == (operator in ("In", "Exists"))

    wanted = selector.get("matchLabels") or {}
    return wanted.items() <= labels.items() and all(holds(**each) for each in selector.get("matchExpressions") or ())


@dataclass(frozen=True)
class Original:
    """A Deployment, with what selects its pods."""

    obj: Object
    target: str
    services: list[Object]
    policies: list[Object]
    autoscalers: list[Object]

    @classmethod
    async def read(cls, namespace: str, name: str, target: str, records: Reader) -> "Original":
        """Raises NotAvailable unless the Deployment exists, and its owner has consented."""
        obj = await workload_pods.workload(namespace, Workload(name=name), names.CANARY, records)
        kinds = (names.SERVICE, names.NETWORK_POLICY, names.AUTOSCALER)
        services, policies, autoscalers = [await records.find(kind, namespace) for kind in kinds]
        labels = obj["spec"]["template"]["metadata"]["labels"]
        services = [
            each for each in services if (own := each["spec"].get("selector")) and own.items() <= labels.items()
        ]
        scaled = [(each, each["spec"]["scaleTargetRef"]) for each in autoscalers]
        autoscalers = [each for each, ref in scaled if (ref["kind"], ref["name"]) == (names.DEPLOYMENT, name)]
        return cls(obj, target, services, policies, autoscalers)

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def replicas(self) -> int:
        return int(self.obj["spec"].get("replicas", 1))

    @property
    def _pod(self) -> Object:
        pod: Object = self.obj["spec"]["template"]["spec"]
        return pod

    def pods_for(self, percent: int) -> int:
        """Return the size of each copy whose share of all the pods is nearest to that percentage."""
        below = max(1, self.replicas * percent // (100 - 2 * percent))
        return min(below, below + 1, key=lambda pods: abs(share(self.replicas, pods) - percent / 100))

    def check(self, keys: Iterable[str]) -> None:
        """Raise BadInput unless copies would get a change to these keys, and traffic, and would disturb nothing."""
        if fault := self._unread(keys) or self._shared():
            raise InvalidSpec(f'Deployment "{self.name}" cannot be copied: {fault}')
        self.check_serving(self.labels)

    def check_serving(self, labels: Mapping[str, str]) -> None:
        """Raise BadInput for what can change while copies with these labels run: their traffic, and an autoscaler."""
        if not self.services:
            raise NotAvailable(
                f'No Service selects the pods of Deployment "{self.name}", so a copy would get no traffic.'
            )
        if fault := self._unevenly_served():
            raise InvalidSpec(f'Deployment "{self.name}" cannot be copied: {fault}')
        # It counts every pod that the Deployment's selector matches.
        if self.autoscalers and selects(self.obj["spec"]["selector"], labels):
            raise InvalidSpec(
                f'Deployment "{self.name}" cannot be copied: its Services or NetworkPolicies need every label of its '
                f'selector, so the autoscaler "{self.autoscalers[0]["metadata"]["name"]}" would count the copies '
                f"as its own. Add a label such as serves: {self.name} to the pod template, and have those select by it."
            )

    @cached_property
    def labels(self) -> dict[str, str]:
        """The labels of the copies' pods. They lack one that the original's selector needs, if nothing else does."""
        labels: dict[str, str] = self.obj["spec"]["template"]["metadata"]["labels"]
        others = [{"matchLabels": each["spec"]["selector"]} for each in self.services]
        others += [selector for each in self.policies for selector in _pod_selectors(each["spec"])]
        # A label that the pod reads, as a variable or a file, must stay.
        for key in sorted(key for key in labels if f"metadata.labels['{key}']" not in json.dumps(self._pod)):
            fewer = {name: value for name, value in labels.items() if name != key}
            alike = all(selects(each, fewer) == selects(each, labels) for each in others)
            if alike and not selects(self.obj["spec"]["selector"], fewer):
                return fewer
        return labels

    def copied(self, metadata: Object, pods: int) -> Object:
        """Return a copy that reads the ConfigMap of its own name where the original reads the target.

        It has none of the original's own labels and annotations, by which a GitOps tool would take it for its own.
        """
        name, spec = metadata["name"], self.obj["spec"]
        template = copy.deepcopy(spec["template"])
        for reference in workload_pods.config_map_references(template["spec"]):
            if reference.get("name") == self.target:
                reference["name"] = name
        template["metadata"]["labels"] = self.labels | {names.COPY: name}
        own = {"replicas": pods, "selector": {"matchLabels": {names.COPY: name}}, "template": template}
        own |= {field: spec[field] for field in ("minReadySeconds", "progressDeadlineSeconds") if field in spec}
        return {"apiVersion": "apps/v1", "kind": names.DEPLOYMENT, "metadata": metadata, "spec": own}

    def _unread(self, keys: Iterable[str]) -> str | None:
        read: set[str | None] = set()
        for container in workload_pods.containers(self._pod):
            read |= {key for key, _ in workload_pods.ways_to([self.target], self._pod, container)}
            whole = (each.get("configMapRef") or {} for each in container.get("envFrom") or ())
            read |= {None for each in whole if each.get("name") == self.target}
        if not read:
            return (
                f'its pods take no volume or variable from ConfigMap "{self.target}", so a copy would not get the '
                "change. Mount the ConfigMap, in place of reading it by name as `hone sync` does."
            )
        unread = next((key for key in keys if not {key, None} & read), None)
        return unread and f"its pods do not read {quote(unread)}, so a change to it would not be tried. Mount that key."

    def _shared(self) -> str | None:
        containers = workload_pods.containers(self._pod)
        ports = [port for each in containers for port in each.get("ports") or ()]
        if self._pod.get("hostNetwork") or any(port.get("hostPort") for port in ports):
            return (
                "its pods use a port of their node, which a copy would keep from them. Serve through the Service alone."
            )
        mounts = [mount for each in containers for mount in each.get("volumeMounts") or ()]
        written = {mount["name"] for mount in mounts if not mount.get("readOnly")}
        for volume in self._pod.get("volumes") or ():
            shared = [each for kind, each in volume.items() if kind not in ("name", *_OWN_VOLUMES)]
            if volume["name"] in written and any(not each.get("readOnly") for each in shared):
                return (
                    f"its pods can write the volume {quote(volume['name'])}, which the copies would share with them. "
                    "Mount it with readOnly, or use an emptyDir."
                )
        return None

    def _unevenly_served(self) -> str | None:
        if self.replicas == 0:
            return "it is scaled to zero, so the copies would take all of its traffic. Scale it up."
        for service in self.services:
            if service["spec"].get("internalTrafficPolicy") == "Local":
                return (
                    f'Service "{service["metadata"]["name"]}" sends each client to the pods of its own node, so the '
                    "copies would serve different clients. Set its internalTrafficPolicy to Cluster."
                )
        return None


def _pod_selectors(policy: Object) -> list[Object]:
    rules = [*(policy.get("ingress") or ()), *(policy.get("egress") or ())]
    peers = [peer for rule in rules for peer in rule.get("from") or rule.get("to") or ()]
    return [each.get("podSelector") or {} for each in (policy, *peers)]
