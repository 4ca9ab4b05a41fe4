"""Reads a workload that consents, and the template of its pods."""

from collections.abc import Collection, Iterator

from hone.api import names
from hone.api.base import is_name
from hone.api.errors import NotAvailable, found, quote
from hone.api.live import Workload
from hone.api.names import Object
from hone.ports.records import Reader

_REFERABLE = ("Deployment", "ReplicaSet", "PodTemplate")


async def workload(namespace: str, wanted: Workload, label: str, records: Reader) -> Object:
    """Return a workload. Raises NotAvailable unless it exists, and its owner has consented."""
    obj = await records.get(wanted.kind, namespace, wanted.name)
    if obj is None:
        raise NotAvailable(f'{wanted.kind} "{wanted.name}" does not exist in namespace "{namespace}". Check its name.')
    # Leave to roll a workload includes leave to read it, and to try a change on copies of it.
    if names.label(obj, names.RESTART) != "true" and (refusal := names.unlabelled(obj, label)):
        raise refusal
    return obj


async def with_template(obj: Object, records: Reader) -> Object:
    """Return the workload with the template and selector that a Rollout's workloadRef stands for. Never write it."""
    meta, ref = obj["metadata"], obj["spec"].get("workloadRef")
    if not ref:
        return obj
    kind, name = ref.get("kind"), ref.get("name") or ""
    other = await records.get(kind, meta["namespace"], name) if kind in _REFERABLE and is_name(name) else None
    if other is None:
        raise NotAvailable(f'Rollout "{meta["name"]}" takes its pods from {kind} {quote(name)}, which does not exist.')
    holder = other.get("spec", other)
    selector = obj["spec"].get("selector") or holder.get("selector") or {}
    return obj | {"spec": obj["spec"] | {"template": holder["template"], "selector": selector}}


def container_of(obj: Object, name: str | None) -> Object:
    listed = obj["spec"].get("template", {}).get("spec", {}).get("containers") or []
    named: dict[str, Object] = {each["name"]: each for each in listed if each.get("image")}
    if name is None and len(named) == 1:
        return next(iter(named.values()))
    if name not in named:
        problem = f"has no container {quote(name)}" if name else "has several containers"
        raise NotAvailable(
            f'{obj["kind"]} "{obj["metadata"]["name"]}" {problem}. Set agent.from.container. '
            + found(name or "", named)
        )
    return named[name or ""]


def containers(pod: Object) -> list[Object]:
    return [*(pod.get("initContainers") or ()), *pod["containers"]]


def config_map_references(pod: Object) -> list[Object]:
    """Return each part of a pod's spec that names a ConfigMap."""
    references = [source.get("configMap") for volume in pod.get("volumes") or () for source in _sources(volume)]
    for container in containers(pod):
        references += [(each.get("valueFrom") or {}).get("configMapKeyRef") for each in container.get("env") or ()]
        references += [each.get("configMapRef") for each in container.get("envFrom") or ()]
    return [each for each in references if each]


def ways_to(config_maps: Collection[str], pod: Object, container: Object) -> Iterator[tuple[str | None, str]]:
    """Yield each key that a container's variables or volumes take from these ConfigMaps, and how. None is every key."""
    for variable in container.get("env") or ():
        ref = (variable.get("valueFrom") or {}).get("configMapKeyRef") or {}
        if ref.get("name") in config_maps:
            yield ref.get("key"), f"variable {quote(variable['name'])}"
    volumes = {each["name"]: each for each in pod.get("volumes") or ()}
    for mount in container.get("volumeMounts") or ():
        for source in _sources(volumes.get(mount["name"], {})):
            if (ref := source.get("configMap") or {}).get("name") in config_maps:
                keys = [each["key"] for each in ref.get("items") or ()] or [mount.get("subPath") or None]
                yield from ((key, f"volume {quote(mount['name'])}") for key in keys)


def _sources(volume: Object) -> list[Object]:
    return [volume, *((volume.get("projected") or {}).get("sources") or ())]
