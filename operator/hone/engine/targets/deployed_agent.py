"""Takes a run's agent from a Deployment, and notices when what was measured is no longer what is deployed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hone.api import names
from hone.api.agent import Agent, EnvVar
from hone.api.errors import BadInput, InvalidSpec, NotAvailable, Unsafe, found, quote
from hone.api.live import DeployedAgent, SealedEndpoint, Workload
from hone.api.masking import masked
from hone.api.names import Object
from hone.api.proposal import Sealed
from hone.engine.runtime.endpoint_secrets import endpoint_of
from hone.engine.runtime.settings import Settings
from hone.observe.redaction import redacted
from hone.ports.records import Reader
from hone.wire.canonical import canonical, digest

_VARIABLE = re.compile(r"(?!HONE_)[A-Za-z_][A-Za-z0-9_]*")
_ANY_KEY = re.compile(r"key=(?=[\w+/-]{0,80}\d)\w{20}", re.IGNORECASE)
_OPTION = re.compile(r"(?<!\S)(--?[\w-]+) ")
_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")


async def workload(namespace: str, wanted: Workload, label: str, records: Reader) -> Object:
    """Return a workload. Raises NotAvailable unless it exists, and its owner has consented."""
    obj = await records.get(wanted.kind, namespace, wanted.name)
    if obj is None:
        raise NotAvailable(f'{wanted.kind} "{wanted.name}" does not exist in namespace "{namespace}". Check its name.')
    # Leave to roll a workload includes leave to read it.
    if names.label(obj, names.RESTART) != "true" and (refusal := names.unlabelled(obj, label)):
        raise refusal
    return obj


async def resolve(agent: Agent, namespace: str, records: Reader, settings: Settings) -> tuple[Agent, DeployedAgent]:
    """The agent with what it leaves out filled in from its Deployment."""
    if (source := agent.from_) is None:
        return agent, DeployedAgent()
    if not settings.clustered:
        if not agent.command:
            raise InvalidSpec("agent.from needs a cluster. With --local, give agent.command too.")
        return agent, DeployedAgent(message="The deployed agent was not checked: there was no cluster.")
    if agent.image:
        raise InvalidSpec("agent.from takes the image from the Deployment. Leave out agent.image.")
    container = await _container(namespace, source.deployment, source.container, records)
    own = {variable.name for variable in agent.env}
    taken = {k: v for k, v in _plain(container).items() if _VARIABLE.fullmatch(k) and k not in own}
    if not (agent.command or container.get("command")):
        raise InvalidSpec(f'Container "{container["name"]}" runs its image\'s entry point. Give that as agent.command.')
    words = [_expanded(word, taken) for word in (*container.get("command", ()), *container.get("args", ()))]
    if not agent.command and _holds_secret(words):
        raise Unsafe(f'Container "{container["name"]}" has a secret in its command. Give agent.command without it.')
    filled = {
        "image": container["image"],
        "imagePullPolicy": agent.image_pull_policy or container.get("imagePullPolicy"),
        "command": agent.command or words,
        "env": [each.dump() for each in (*(EnvVar(name=k, value=v) for k, v in taken.items()), *agent.env)],
    }
    left_out = sorted({variable["name"] for variable in container.get("env", ())} - taken.keys() - own)
    checked = DeployedAgent(
        checked=True,
        message=f'The agent is container "{container["name"]}" of Deployment "{source.deployment}"'
        + (", with the run's own command" if agent.command else "")
        + (f", without its variables {', '.join(left_out[:10])}." if left_out else "."),
        deployment=source.deployment,
        container=container["name"],
        image=container["image"],
        configuration=_configuration(container),
    )
    return Agent.parse(agent.dump() | filled, "agent.from"), checked


async def _container(namespace: str, deployment: str, name: str | None, records: Reader) -> Object:
    obj = await workload(namespace, Workload(name=deployment), names.SOURCE, records)
    containers: dict[str, Object] = {each["name"]: each for each in obj["spec"]["template"]["spec"]["containers"]}
    if name is None and len(containers) == 1:
        return next(iter(containers.values()))
    if name not in containers:
        problem = f"has no container {quote(name)}" if name else "has several containers"
        raise NotAvailable(
            f'Deployment "{deployment}" {problem}. Set agent.from.container. {found(name or "", containers)}'
        )
    return containers[name or ""]


def _plain(container: Object) -> dict[str, str]:
    """Return a container's plain variables, without any that holds a key or is built from one that does."""
    plain: dict[str, str] = {}
    secret: set[str] = set()
    for variable in container.get("env", ()):
        if "valueFrom" not in variable:
            name, written = variable["name"], variable.get("value", "")
            plain[name] = _expanded(written, plain)
            if _is_secret(name, plain[name]) or not secret.isdisjoint(_REFERENCE.findall(written)):
                secret.add(name)
    return {name: value for name, value in plain.items() if name not in secret}


def _is_secret(name: str, value: str) -> bool:
    pair = f"{name}={value}"
    return masked(pair) != pair or redacted(value, name) != value or bool(_ANY_KEY.search(pair))


def _holds_secret(words: Sequence[str]) -> bool:
    """Whether a command holds a secret, by its shape alone: `--eos-token x` is none. A value may be the next word."""
    line = " ".join(words)
    return any(masked(each) != each or _ANY_KEY.search(each) for each in (line, _OPTION.sub(r"\1=", line)))


def _expanded(text: str, variables: dict[str, str]) -> str:
    """Expand $(NAME) references as the kubelet does."""
    return _REFERENCE.sub(lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text)


def _configuration(container: Object) -> str:
    """Return the digest of a container's command and whole environment, since any variable may name the model."""
    return digest(canonical([container.get(field) or [] for field in ("command", "args", "env", "envFrom")]))


def is_watched(sealed: Sealed) -> bool:
    return sealed.deployed_agent.checked or bool(sealed.endpoints)


class Moved(NamedTuple):
    """Why a Proposal is stale: the reason and the message of its condition, and any command that ends the message."""

    reason: str
    message: str
    command: str | None = None


async def moved(sealed: Sealed, namespace: str, records: Reader) -> Moved | None:
    """Say why, if the figures are no longer of the agent that would get the change."""
    agent_moved = await _agent_moved(sealed.deployed_agent, namespace, records)
    return agent_moved or await _endpoint_moved(sealed.endpoints, namespace, records)


async def _agent_moved(agent: DeployedAgent, namespace: str, records: Reader) -> Moved | None:
    if agent.deployment is None:
        return None
    try:
        container = await _container(namespace, agent.deployment, agent.container, records)
    except NotAvailable as error:
        return Moved("AgentUnknown", f"The deployed agent cannot be checked. {error}", error.command)
    if container["image"] != agent.image:
        what = f"runs {container['image']}, but {agent.image} was measured"
    elif _configuration(container) != agent.configuration:
        what = "has another command or environment than was measured"
    else:
        return None
    return Moved("AgentChanged", f'Deployment "{agent.deployment}" {what}. Run again.')


async def _endpoint_moved(endpoints: Sequence[SealedEndpoint], namespace: str, records: Reader) -> Moved | None:
    for each in endpoints:
        secret = await records.get(names.SECRET, namespace, each.secret)
        # One that was made only for the run may be cleared away after it.
        if secret is None or names.unlabelled(secret, names.ENDPOINT):
            continue
        try:
            same = endpoint_of(secret).digest == each.digest
        except BadInput:
            same = False
        if not same:
            changed = f'The baseUrl in Secret "{each.secret}" has changed since it was measured. Run again.'
            return Moved("ModelChanged", changed)
    return None
