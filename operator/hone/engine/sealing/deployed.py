"""Fills in an agent from a deployed pod, in the fields that a run could have given itself, and names what differs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from hone.api import names
from hone.api.agent import OTLP_ENDPOINTS, Agent
from hone.api.errors import InvalidSpec, NotAvailable, Unsafe, quote
from hone.api.live import DeployedAgent, SealedConfigMap, Workload
from hone.api.names import Object
from hone.api.pod_parts import OWN_FOLDER
from hone.api.run import RunSpec
from hone.engine.runtime.endpoint_secrets import endpoint_of
from hone.engine.sealing import deployed_differences, deployed_variables, deployed_volumes, given_objects
from hone.engine.sealing.deployed_pod import Taking
from hone.engine.sealing.given_objects import Guard
from hone.engine.sealing.inputs import Sources
from hone.engine.targets import deployed_agent, workload_pods
from hone.metering.endpoints import is_azure
from hone.wire import models

_PATH = re.compile(r"/[!-~]*")


@dataclass(frozen=True)
class Resolver:
    guard: Guard
    target: Object
    clustered: bool
    replaced: Collection[str]
    """The variables of the providers' clients that Hone sets, if the agent's model calls go through it."""
    deployed_ways: dict[str | None, str] = field(default_factory=dict)
    """The keys of the target that the pods resolved so far read, each with a way in which they do. None is all."""

    @classmethod
    async def of(cls, spec: RunSpec, sources: Sources, *, clustered: bool) -> "Resolver":
        target = await sources.consenting(names.CONFIG_MAP, spec.target.config_map_ref.name, names.TARGET)
        secrets = [await sources.consenting(names.SECRET, each.secret_ref.name, names.ENDPOINT) for each in spec.models]
        served = list(map(endpoint_of, secrets))
        urls = [each.base_url for each, model in zip(served, spec.models, strict=True) if "agent" in model.roles]
        replaced = models.environment("", "", azure=any(map(is_azure, urls))) if urls else {}
        return cls(await Guard.of(spec, served, sources), target, clustered, replaced)

    async def resolve(self, agent: Agent, *profiles: Object) -> tuple[Agent, DeployedAgent]:
        """Return the whole agent. Where it names the target, or one of `profiles`, it gets its arm's profile."""
        aliases = given_objects.aliases(self.target, *profiles)
        agent = given_objects.reading(agent, aliases, self.target["metadata"]["name"])
        if not self.clustered:
            return agent, _without_a_cluster(agent)
        if (source := agent.from_) is None:
            return agent, DeployedAgent()
        wanted = Workload.model_validate(dict(zip(("kind", "name"), source.workload, strict=True)))
        if agent.image:
            raise InvalidSpec(f"agent.from takes the image from the {wanted.kind}. Leave out agent.image.")
        sources = self.guard.sources
        obj = await workload_pods.workload(sources.namespace, wanted, names.SOURCE, sources.records)
        obj = await workload_pods.with_template(obj, sources.records)
        container = workload_pods.container_of(obj, source.container)
        taking = Taking(agent, obj, container, self.guard, self.target, aliases)
        whole = await self._filled(taking)
        self.deployed_ways.update(workload_pods.ways_to(aliases, taking.pod, container))
        return whole, DeployedAgent(
            checked=True,
            message=f'The agent was taken from container "{container["name"]}" of {wanted.kind} "{wanted.name}".',
            workload=wanted,
            deployment=source.deployment,
            container=container["name"],
            image=container["image"],
            configuration=deployed_agent.configuration(container),
            pod=deployed_agent.surroundings(obj, container),
            config_maps=[SealedConfigMap(name=name, digest=held) for name, held in taking.config_maps.items()],
        ).model_copy(update={"differences": [*taking.differences, *deployed_differences.of_settings(taking, whole)]})

    async def _filled(self, taking: Taking) -> Agent:
        own, container, target = taking.agent, taking.container, self.target["metadata"]["name"]
        variables = deployed_variables.Variables(taking, self.replaced)
        await variables.take()
        command = _command(taking, variables)
        filled = own.model_dump(mode="json", exclude_none=True, exclude_unset=True) | {
            "image": container["image"],
            "command": command,
            "env": [each.dump() for each in variables.env.values()],
            "envFrom": [each.dump() for each in (*variables.env_from, *own.env_from)],
            "expand": sorted({*variables.expand, *own.expand}),
            "volumes": [each.dump() for each in await deployed_volumes.take(taking)],
            "http": _http(taking),
            **await _settings(taking),
        }
        agent = given_objects.reading(Agent.parse(filled, "agent.from"), taking.aliases, target)
        agent = _with_profile_in_place(taking, agent, target, variables.plain.get("HONE_PROFILE"))
        taking.differences += _overridden(agent, variables, target)
        return agent


def _without_a_cluster(agent: Agent) -> DeployedAgent:
    if agent.from_ and not agent.command:
        raise InvalidSpec("agent.from needs a cluster. With --local, give agent.command too.")
    lacking = [f"The volume at {quote(each.mount_path, 200)}" for each in agent.volumes]
    lacking += [f'The ServiceAccount "{agent.service_account_name}"'] if agent.service_account_name else []
    lacking += [f"The variable {quote(e.name)}" for e in agent.env if e.value_from and not any(e.value_from.uses())]
    record = DeployedAgent(message="The deployed agent was not checked: there was no cluster.")
    differences = [f"{each} is left out: --local has no pod." for each in lacking]
    return (record if agent.from_ else DeployedAgent()).model_copy(update={"differences": differences})


def _command(taking: Taking, variables: deployed_variables.Variables) -> list[str]:
    container, name = taking.container, taking.container["name"]
    deployed = [*(container.get("command") or ()), *(container.get("args") or ())]
    if own := taking.agent.command:
        if own != deployed:
            taking.differs("The command is the run's own, in place of the container's command and arguments.")
        return own
    if not container.get("command"):
        raise InvalidSpec(f'Container "{name}" runs its image\'s entry point. Give that as agent.command.')
    words = list(map(variables.expanded, deployed))
    if deployed_variables.holds_secret(words) or taking.guard.danger(" ".join(words).encode()):
        raise Unsafe(f'Container "{name}" has a secret in its command. Give agent.command without it.')
    return words


def _http(taking: Taking) -> Object | None:
    """Return how to call the container, if it is a server: with its port and readiness path, unless the run's own."""
    own, container = taking.agent, taking.container
    ports = [each for each in container.get("ports") or () if each.get("protocol", "TCP") == "TCP"]
    named = {each.get("name"): each["containerPort"] for each in ports}
    probe = container.get("readinessProbe") or container.get("startupProbe") or {}
    check = probe.get("httpGet") or probe.get("tcpSocket") or {}
    probed = named.get(check["port"], check["port"]) if "port" in check else None
    port = named.get("http") or (ports[0]["containerPort"] if len(ports) == 1 else probed)
    port = port if isinstance(port, int) else ports[0]["containerPort"] if ports else None
    if not own.http and (port is None or own.command or own.profile.into):
        return None
    http = own.http.model_dump(mode="json", exclude_none=True, exclude_unset=True) if own.http else {}
    if port and http.setdefault("port", port) not in (port, *(each["containerPort"] for each in ports)):
        taking.differs(f"The port is the run's own, {http['port']}, in place of {port}.")
    elif len(ports) > 1 and not (own.http and "port" in own.http.model_fields_set):
        taking.differs(f"Of the container's {len(ports)} ports, {port} is called. agent.http.port can choose another.")
    path = "/" + check.get("path", "").removeprefix("/") if "httpGet" in probe else None
    plain = check.get("scheme", "HTTP") == "HTTP" and not check.get("httpHeaders") and _PATH.fullmatch(path or "/")
    if path and plain and probed == http.get("port"):
        if http.setdefault("readyPath", path) != path:
            taking.differs(f"The readiness path is the run's own, in place of {quote(path)}.")
    elif probe and (path or probed != http.get("port") or not check):
        taking.differs("The readiness probe is left out: a sandbox makes only a plain GET, on the port that it calls.")
    return http


async def _settings(taking: Taking) -> Object:
    """Return the fields that the pod gives as they are, unless the run gives its own."""
    pod, container, own = taking.pod, taking.container, taking.agent.model_dump(mode="json", exclude_unset=True)
    account = pod.get("serviceAccountName") or pod.get("serviceAccount")
    resources = {name: held for name, held in (container.get("resources") or {}).items() if name != "claims"}
    deployed = {
        "imagePullPolicy": container.get("imagePullPolicy"),
        "workingDir": container.get("workingDir"),
        "resources": resources,
        "runtimeClassName": pod.get("runtimeClassName"),
        "serviceAccountName": None if account == "default" else account,
    }
    for name, value in deployed.items():
        if value and own.get(name) not in (None, value):
            taking.differs(f"agent.{name} is the run's own, in place of the pod's.")
    taken = {name: value for name, value in deployed.items() if value and own.get(name) is None}
    if "serviceAccountName" in taken and not await _consents(taking, names.SERVICE_ACCOUNT, account, "ServiceAccount"):
        del taken["serviceAccountName"]
    pulls = [each["name"] for each in pod.get("imagePullSecrets") or () if each.get("name")]
    pulls = [name for name in pulls if await _consents(taking, names.SECRET, name, "pull secret")]
    pulls += [each.name for each in taking.agent.image_pull_secrets]
    return taken | {"imagePullSecrets": [{"name": name} for name in dict.fromkeys(pulls)]}


async def _consents(taking: Taking, kind: str, name: object, role: str) -> bool:
    try:
        if await taking.guard.read(kind, str(name)):
            return True
        taking.differs(f"The {role} {quote(name)} is left out: it does not exist.")
    except (NotAvailable, Unsafe) as error:
        taking.differs(given_objects.left_out(f"The {role}", error))
    return False


def _with_profile_in_place(taking: Taking, agent: Agent, target: str, told: str | None) -> Agent:
    """Make $HONE_PROFILE the folder in which the pod mounts the target, so that it shows nothing that the pod lacks."""
    folder, chosen = agent.profile.mount_path.rstrip("/"), "mount_path" in taking.agent.profile.model_fields_set
    folders = [each.mount_path for each in agent.volumes if each.reads(target) and not each.sub_path]
    told = told and told.rstrip("/")
    if folders and not (chosen or agent.profile.tree):
        folder = told if told and told in folders else folders[0]
    elif (clash := given_objects.profile_clash(agent, folder, target)) and chosen:
        agent.volumes = deployed_volumes.beside_profile(taking, agent.volumes, folder)
    elif clash:
        folder = f"{OWN_FOLDER}/profile"
    if told and told != folder:
        taking.differs(f'The variable "HONE_PROFILE" is {folder}, in place of {quote(told, 200)}.')
    agent.profile = agent.profile.model_copy(update={"mount_path": folder})
    return agent


def _overridden(agent: Agent, variables: deployed_variables.Variables, target: str) -> Iterator[str]:
    if not any(use.reads(target) for use in agent.uses()):
        yield (
            "The container reads the target through no volume or variable, so a change may not reach it. "
            f"The sandbox has the profile at {agent.profile.mount_path}."
        )
    if agent.http and ("PORT" in variables.late or variables.plain.get("PORT") not in (None, str(agent.http.port))):
        yield f'The variable "PORT" is {agent.http.port}, the port that is called.'
    for name in ("HOME", "TMPDIR") if not agent.http else ():
        if name in variables.late or name in variables.plain:
            yield f'The variable "{name}" is a folder of the attempt\'s own, if that has a workspace.'
    if agent.traced and not variables.late.isdisjoint(OTLP_ENDPOINTS):
        yield "The agent's spans go to Hone, and not to the pod's own OTLP endpoint."
