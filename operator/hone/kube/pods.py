"""The Job, Secret and NetworkPolicies of a sandbox. docs/concepts/security.md says what each part keeps out."""

import ipaddress
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kubernetes.utils.quantity import parse_quantity

from hone.api import names
from hone.api.agent import POD_FIELDS, Program, Resources
from hone.api.names import Object
from hone.api.pod_parts import EnvSource
from hone.engine.runtime.given import Given
from hone.kube import mounts
from hone.kube.records import JOB, NETWORK_POLICY
from hone.kube.tls.keeper import Keeper
from hone.ports.executor import INSTALLED_GENERATOR, Sandbox
from hone.wire import models
from hone.wire.canonical import fingerprint
from hone.wire.projection import VALUE_PREFIX, Projection
from hone.wire.tls import Trust

AGENT, DRIVER, GENERATOR = "agent", "driver", "generator"
OWN_IDS = {"runAsUser": 65532, "runAsGroup": 65532}

_CONTROL, _WORK, _PROFILE = "/hone/control", "/hone/work", "/hone/profile"
_PROJECTION, _RELAY = "projection", "relay"
_DRIVERS_VOLUMES = {name: f"/hone/{name}" for name in (_PROJECTION, mounts.SOURCES, mounts.COPIES)}
# A mesh's proxy could not reach its control plane, and would bring a token of the ServiceAccount into the pod.
_NO_MESH_LABELS = {"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none"}
_NO_MESH_ANNOTATIONS = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}
_USER_RANGE = "openshift.io/sa.scc.uid-range"
_NODE_LOCAL_DNS = "169.254.20.10"
_DEFAULT_REQUESTS = {"cpu": "100m", "memory": "128Mi"}
_DEFAULT_LIMITS = {"cpu": "2", "memory": "1Gi"}
_OWN_RESOURCES = Resources(requests={"cpu": "50m", "memory": "64Mi"})
_RELAY_RESOURCES = Resources(requests={"cpu": "10m", "memory": "32Mi"}, limits={"cpu": "1", "memory": "128Mi"})
# Above the ports that Linux hands out, and far from those that programs choose.
_RELAY_PORT = 61080
_CNI_LAG_SECONDS = 10
_FAILURES_A_POD = 10


@dataclass(frozen=True)
class Operator:
    """What sandboxes need to know of the operator."""

    image: str
    image_pull_policy: str
    namespace: str
    selector: Mapping[str, str]
    gateway_port: int
    probe_port: int
    require_network_policy: bool
    ids: Mapping[str, int] = field(default_factory=lambda: OWN_IDS)
    """The sandboxes' user and group, as a securityContext gives them. Empty if the cluster's admission assigns them."""
    resolvers: Sequence[str] = ()
    """The addresses to which the cluster's pods send DNS queries."""
    pull_secrets: Sequence[str] = ()
    """The names of the Secrets, in a sandbox's own namespace, that can pull the operator's image."""
    trust: Trust | None = None
    """How a new sandbox verifies the gateway. None if that speaks plain HTTP."""

    def within(self, namespace: Object) -> "Operator":
        """Take the user from the range that OpenShift gives a namespace, and leave the group to the runtime."""
        first = re.match(r"\d+", names.annotation(namespace, _USER_RANGE) or "")
        return replace(self, ids={"runAsUser": int(first[0])}) if first else self


def resolvers(resolv_conf: str) -> list[str]:
    return re.findall(r"^nameserver\s+([0-9A-Fa-f.:]+)\s*$", resolv_conf, re.MULTILINE)


def job_name(sandbox: Sandbox) -> str:
    stem = f"{sandbox.run}-{sandbox.lane}".replace(".", "-")[:50].rstrip("-")
    return f"{stem}-{fingerprint(sandbox.run_uid, sandbox.lane)[:6]}"


def selector(sandbox: Sandbox) -> dict[str, str]:
    return {names.RUN_UID: sandbox.run_uid, names.LANE: sandbox.lane}


def _metadata(sandbox: Sandbox) -> Object:
    return {
        "name": job_name(sandbox),
        "namespace": sandbox.namespace,
        "labels": selector(sandbox) | {names.RUN_NAME: sandbox.run},
        "ownerReferences": [names.owner_reference(sandbox.run, sandbox.run_uid)],
    }


def credential(given: Given) -> Object:
    """Build the Job's Secret, which the agent's container never mounts."""
    sandbox, projection = given.sandbox, _projection(given)
    return {
        "apiVersion": "v1",
        "kind": names.SECRET,
        "metadata": _metadata(sandbox),
        "immutable": True,
        "stringData": {"token": sandbox.token} | ({_PROJECTION: json.dumps(projection)} if projection else {}),
    }


def closed_network(namespace: str, operator: Operator) -> Object:
    """Build the NetworkPolicy for a namespace's sandboxes. It has no owner, so it outlasts a deleted run's pods."""
    gateway = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": operator.namespace}},
        "podSelector": {"matchLabels": dict(operator.selector)},
    }
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": NETWORK_POLICY,
        "metadata": {"name": "hone-sandboxes", "namespace": namespace},
        "spec": {
            "podSelector": {"matchExpressions": [{"key": names.LANE, "operator": "Exists"}]},
            "policyTypes": ["Ingress", "Egress"],
            "egress": [{"to": [gateway], "ports": [{"protocol": "TCP", "port": operator.gateway_port}]}],
        },
    }


def _projection(given: Given) -> Projection:
    if given.sandbox.role != "agent":
        return Projection()
    return given.environment(given.sandbox.agent).projection | mounts.of(given).projection


def agent_egress(sandbox: Sandbox, operator: Operator) -> Object:
    def dns(peers: list[Object], port: int) -> Object:
        return {"to": peers, "ports": [{"protocol": protocol, "port": port} for protocol in ("UDP", "TCP")]}

    # A node's own cache is on the host's network, where no selector finds it. It may answer at the Service's address.
    caches = dict.fromkeys(str(ipaddress.ip_network(each)) for each in (*operator.resolvers, _NODE_LOCAL_DNS))
    anywhere: list[Object] = [{"namespaceSelector": {}}, *({"ipBlock": {"cidr": each}} for each in caches)]
    openshift = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "openshift-dns"}}}]
    spec = {
        "podSelector": {"matchLabels": selector(sandbox)},
        "policyTypes": ["Egress"],
        "egress": [*sandbox.agent.egress, dns(anywhere, 53), dns(openshift, 5353)],
    }
    return {"apiVersion": "networking.k8s.io/v1", "kind": NETWORK_POLICY, "metadata": _metadata(sandbox), "spec": spec}


def job(given: Given, operator: Operator) -> Object:
    sandbox, agent = given.sandbox, given.sandbox.agent
    scheduling = agent.model_dump(mode="json", exclude_defaults=True, include=set(POD_FIELDS))
    pod = (_generator_pod if sandbox.role == "generator" else _driven_pod)(given, operator) | scheduling
    if pulls := dict.fromkeys((*(each.name for each in agent.image_pull_secrets), *operator.pull_secrets)):
        pod["imagePullSecrets"] = [{"name": name} for name in pulls]
    containers = (*pod.get("initContainers", []), *pod["containers"])
    scratch = {"emptyDir": {"sizeLimit": "2Gi"}}
    volumes = {
        mount["name"]: {"name": mount["name"]} | scratch for each in containers for mount in each["volumeMounts"]
    }
    volumes |= {each["name"]: each for each in pod.get("volumes", ())}
    pod |= {
        "restartPolicy": "Never",
        # The pod's, since a Job's own deadline also runs while it waits for quota or a node.
        "activeDeadlineSeconds": sandbox.deadline,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 5,
        "securityContext": {
            "runAsNonRoot": True,
            **operator.ids,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": list(volumes.values()),
    }
    metadata = _metadata(sandbox)
    labels = (agent.labels or {}) | _NO_MESH_LABELS | metadata["labels"]
    annotations = (agent.annotations or {}) | _NO_MESH_ANNOTATIONS
    return {
        "apiVersion": "batch/v1",
        "kind": JOB,
        "metadata": metadata | {"labels": labels},
        "spec": {
            "parallelism": sandbox.pods,
            # The executor decides when a lane has failed, since it can tell a lost pod from a broken one.
            # It replaces a Job that reaches this limit, which so ends only those whose operator is gone.
            "backoffLimit": _FAILURES_A_POD * sandbox.pods,
            "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod},
        },
    }


def calls_gateway(job: Object, gateway: str, tls: Keeper | None) -> bool:
    """Whether the Job calls the gateway at this URL, and accepts its certificate.

    A reinstall changes the Service's address, a switch of TLS the scheme, and a new authority what must be trusted.
    """
    pod = job["spec"]["template"]["spec"]
    # By name, since admission may have added containers. A relay comes first.
    containers = (*pod.get("initContainers", []), *pod["containers"])
    caller = next(each for each in containers if each["name"] in (_RELAY, DRIVER, GENERATOR))
    env = {each["name"]: each.get("value", "") for each in caller["env"]}
    trust = Trust.of(env)
    return env["HONE_GATEWAY"] == gateway and (tls is None or (trust is not None and tls.convinces(trust)))


def _generator_pod(given: Given, operator: Operator) -> Object:
    sandbox = given.sandbox
    program = sandbox.program or _own(operator, "python", "-m", INSTALLED_GENERATOR)
    generator = _container(given, GENERATOR, program, {"tmp": "/tmp"})
    # The user's own image may have any HTTP client, and no one setting makes them all trust an authority.
    relayed = sandbox.program is not None and operator.trust is not None
    gateway = f"http://127.0.0.1:{_RELAY_PORT}" if relayed else sandbox.gateway
    generator["env"] += [*_gateway_env(gateway, None if relayed else operator.trust), _token_env(sandbox)]
    if sandbox.calls_models:
        # The kubelet fills in the credential, which comes earlier in the list.
        settings = models.environment(gateway + models.ROOT, "$(HONE_TOKEN)")
        generator["env"] += [{"name": name, "value": value} for name, value in settings.items()]
    return {"containers": [generator]} | ({"initContainers": [_relay(given, operator)]} if relayed else {})


def _relay(given: Given, operator: Operator) -> Object:
    """Build the sidecar that takes plain HTTP on the pod's loopback. The generator starts once it listens."""
    program = _own(operator, "python", "-m", "hone.driver.relay", str(_RELAY_PORT))
    relay = _container(given, _RELAY, program.model_copy(update={"resources": _RELAY_RESOURCES}), {})
    # The kubelet's own TCP probe would go to the pod's address, where nothing listens.
    listens = ["python", "-S", "-c", f"import socket; socket.create_connection(('127.0.0.1', {_RELAY_PORT}))"]
    probe = {"exec": {"command": listens}, "periodSeconds": 1, "timeoutSeconds": 10, "failureThreshold": 120}
    env = _gateway_env(given.sandbox.gateway, operator.trust)
    return relay | {"env": env, "restartPolicy": "Always", "startupProbe": probe}


def _driven_pod(given: Given, operator: Operator) -> Object:
    """Build a pod with a driver. The program runs as a sidecar, so the pod ends with the driver, and only after it."""
    sandbox = given.sandbox
    program, mount_path, is_agent = sandbox.program, sandbox.agent.profile.mount_path, sandbox.role == "agent"
    assert program is not None
    own = mounts.of(given) if is_agent else mounts.Mounts()
    start = [f"{_CONTROL}/busybox", "sh", f"{_CONTROL}/shim.sh", _CONTROL, _WORK, *own.writable]
    # A volume that holds the target may itself be the profile's folder.
    covered = any(each["mountPath"] == mount_path.rstrip("/") for each in own.mounts)
    read_only = {"control": _CONTROL} | ({"profile": mount_path} if is_agent and not covered else {})
    shim = program.model_copy(update={"command": start})
    main = _container(given, AGENT, shim, {"work": _WORK, "tmp": "/tmp"}, read_only)
    main["volumeMounts"] += own.mounts
    main |= {"workingDir": sandbox.agent.working_dir} if is_agent and sandbox.agent.working_dir else {}
    stand_ins = sandbox.agent.sidecars if is_agent else []
    sidecars = [*(_container(given, f"sidecar-{s.name}", s, {f"tmp-{s.name}": "/tmp"}) for s in stand_ins), main]
    copying = _DRIVERS_VOLUMES if own.projection else {}
    paths = [f"{path}/{name}" if name == _PROJECTION else path for name, path in copying.items()]
    installer = _own(operator, "python", "-m", "hone.driver.install", "/opt/hone/busybox", _CONTROL, *paths)
    install = _container(given, "install", installer, {"control": _CONTROL} | copying)
    account = sandbox.agent.service_account_name if is_agent else None
    projection = {"secretName": job_name(sandbox), "items": [{"key": _PROJECTION, "path": _PROJECTION}]}
    return {
        "initContainers": [install, *(each | {"restartPolicy": "Always"} for each in sidecars)],
        "containers": [_driver(given, operator, main["env"], copies=bool(copying))],
        "volumes": [*own.volumes, *([{"name": _PROJECTION, "secret": projection}] if _projection(given) else [])],
        **({"serviceAccountName": account} if account else {}),
    }


def _driver(given: Given, operator: Operator, agents_env: Sequence[Object], *, copies: bool) -> Object:
    sandbox, projection = given.sandbox, _projection(given)
    wanted = [*([_PROJECTION] if projection else []), *([mounts.COPIES] if copies else [])]
    folders = {"control": _CONTROL, "profile": _PROFILE, "work": _WORK} | {n: _DRIVERS_VOLUMES[n] for n in wanted}
    driver = _container(given, DRIVER, _own(operator, "python", "-m", "hone.driver"), folders)
    settings = {
        "HONE_CONTROL": _CONTROL,
        "HONE_WORK": _WORK,
        "HONE_PROFILE_FOLDER": _PROFILE,
        "HONE_PROFILE": sandbox.agent.profile.mount_path,
        "HONE_PROBE_PORT": operator.probe_port,
        "HONE_PROBE_PATIENCE": _CNI_LAG_SECONDS if operator.require_network_policy else 0,
    }
    if projection:
        settings["HONE_PROJECTION"] = f"{_DRIVERS_VOLUMES[_PROJECTION]}/{_PROJECTION}"
        settings["HONE_COPIES"] = _DRIVERS_VOLUMES[mounts.COPIES]
    secrets = [each for each in agents_env if "secretKeyRef" in each.get("valueFrom", ())]
    expanded = [each for each in agents_env if each["name"] in projection.get("expand", ())]
    driver["env"] = [
        *_gateway_env(sandbox.gateway, operator.trust),
        _token_env(sandbox),
        *({"name": name, "value": str(value)} for name, value in settings.items()),
        {"name": "HONE_POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        *(each | {"name": f"HONE_MASK_{number}"} for number, each in enumerate(secrets)),
        *(each | {"name": VALUE_PREFIX + each["name"]} for each in expanded),
    ]
    return driver


def _own(operator: Operator, *command: str) -> Program:
    fields = {
        "image": operator.image,
        "imagePullPolicy": operator.image_pull_policy,
        "command": command,
        "resources": _OWN_RESOURCES,
    }
    return Program.model_validate(fields)


def _gateway_env(gateway: str, trust: Trust | None) -> list[Object]:
    settings = {"HONE_GATEWAY": gateway} | (trust.environment() if trust else {})
    return [{"name": name, "value": value} for name, value in settings.items()]


def _token_env(sandbox: Sandbox) -> Object:
    return {"name": "HONE_TOKEN", "valueFrom": {"secretKeyRef": {"name": job_name(sandbox), "key": "token"}}}


def _literal(text: str) -> str:
    """Escape dollar signs, since the kubelet would expand $(NAME)."""
    return text.replace("$", "$$")


def _variable(name: str, value: str | EnvSource, container: str) -> Object:
    if isinstance(value, str):
        return {"name": name, "value": _literal(value)}
    source = value.dump()
    # The driver may be given the same variable.
    source.get("resourceFieldRef", {})["containerName"] = container
    return {"name": name, "valueFrom": source}


def _container(
    given: Given, name: str, program: Program, writable: Mapping[str, str], read_only: Mapping[str, str] | None = None
) -> Object:
    return {
        "name": name,
        "image": program.image,
        **({"imagePullPolicy": program.image_pull_policy} if program.image_pull_policy else {}),
        **({"command": [_literal(word) for word in program.command]} if program.command else {}),
        "env": [_variable(variable, value, name) for variable, value in given.environment(program).own.items()],
        "resources": _resources(program.resources),
        # The end of a log goes into status, so not the log of a program that holds a Secret.
        "terminationMessagePolicy": "File" if program.holds_secrets else "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            *({"name": volume, "mountPath": where} for volume, where in writable.items()),
            *({"name": volume, "mountPath": where, "readOnly": True} for volume, where in (read_only or {}).items()),
        ],
    }


def _resources(given: Resources) -> Object:
    """Fill in a container's default requests and limits. Raises ValueError for an invalid quantity."""
    requests, limits = dict(given.requests), dict(given.limits)
    for name in _DEFAULT_LIMITS:
        limits.setdefault(name, max(_DEFAULT_LIMITS[name], requests.get(name, 0), key=parse_quantity))
        requests.setdefault(name, min(_DEFAULT_REQUESTS[name], limits[name], key=parse_quantity))
    return {"requests": requests, "limits": limits}
