"""Checks the ConfigMaps and Secrets that a run gives its programs, and seals which of their keys those get."""

import base64
import contextlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from hone.api import names
from hone.api.agent import Agent, Program
from hone.api.base import is_name
from hone.api.errors import BadInput, InvalidSpec, NotAvailable, NotLabelled, PastLimit, found, quote
from hone.api.names import Object
from hone.api.pod_parts import GivenObject, Use, is_within
from hone.api.run import RunSpec
from hone.engine.runtime import given
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.engine.sealing.inputs import Sources, remote_sources
from hone.profiles.profile import Profile
from hone.wire.canonical import digest

_MOST_KEYS = 1000
_PROVIDERS_KEY = re.compile(
    r"(?:anthropic|claude.code|codex|deepseek|gemini|groq|mistral|openai|openrouter|xai).(?:api.?key|o?auth.token)\Z",
    re.IGNORECASE,
)
# Anthropic, OpenAI, OpenRouter, DeepSeek and others of their form; then Groq, xAI, Perplexity, Google and Bedrock.
_PROVIDERS_SHAPE = re.compile(
    rb"(?:(?<![\w-])|(?<=\\n))(?:sk-(?:ant|proj|svcacct|admin|or-v1)-(?=[\w-]{0,200}\d)[\w-]{20}"
    rb"|sk-(?=[a-zA-Z]{0,200}\d)[a-zA-Z\d]{32}|(?:gsk_|xai-|pplx-)[a-zA-Z\d]{40}|AIza[\w-]{35}|ABSK[a-zA-Z\d+/]{100})"
)
_TOKEN_CLAIMS = re.compile(rb"eyJ[\w-]{8,}+\.(eyJ[\w-]{8,}+)\.")
_KUBECONFIG = (re.compile(rb"\bcontexts\"?:"), re.compile(rb"\bclusters\"?:"), re.compile(rb"\busers\"?:"))
_PROVIDER = "holds a provider's key"


@dataclass(frozen=True)
class Guard:
    """Knows what no sandbox may see: a provider's key, a Kubernetes credential, and the answers to tasks."""

    sources: Sources
    provider_keys: Collection[bytes]
    task_digests: Collection[str]
    source_keys: Collection[bytes] = ()
    """The credentials of remote sources of tasks, with which a program could fetch the answers."""

    @classmethod
    async def of(cls, spec: RunSpec, endpoints: Iterable[Endpoint], sources: Sources) -> "Guard":
        digests, credentials = set[str](), list[str]()
        for where, remote in remote_sources(spec).items():
            if where.startswith("tasks"):
                digests.update(each.digest for each in await sources.downloaded(where, remote))
        replayed = spec.live.replay.tasks.sources if spec.live and spec.live.replay else []
        for source in (*spec.tasks.sources, *replayed):
            digests.add(source.artifact or "")
            credentials += (await sources.folder(source.remote)).credentials if source.remote else []
            if ref := source.config_map_key_ref:
                # A replay's tasks need not exist yet. The run's own are refused when they are gathered.
                with contextlib.suppress(NotAvailable):
                    tasks = Profile.of(await sources.consenting(names.CONFIG_MAP, ref.name, names.SOURCE))
                    digests.add(tasks.key_digest(ref.key) or "")
        return cls(sources, _unmistakable(each.key or "" for each in endpoints), digests, _unmistakable(credentials))

    async def read(self, kind: str, name: str) -> Object | None:
        """Return an object, or None if it does not exist. Raises BadInput if no sandbox may have it."""
        wanted = (kind, name)
        obj = next((o for o in self.sources.pending.objects if (o["kind"], o["metadata"]["name"]) == wanted), None)
        if obj is None and is_name(name):
            obj = await self.sources.records.get(kind, self.sources.namespace, name)
        if obj and (refusal := given.refusal(obj)):
            raise refusal
        return obj

    def danger(self, value: bytes, name: str = "") -> str | None:
        """Say why a value must stay out of a sandbox.

        With `name`, which is that of its key or variable, what only looks like a provider's key counts too.
        """
        if any(key in value for key in self.provider_keys) or _PROVIDERS_KEY.search(name):
            return _PROVIDER
        if any(key in value for key in self.source_keys):
            return "holds the key to the run's tasks"
        if name and _PROVIDERS_SHAPE.search(value):
            return _PROVIDER
        if all(each.search(value) for each in _KUBECONFIG) or any(map(_is_accounts, _TOKEN_CLAIMS.findall(value))):
            return "holds a Kubernetes credential"
        return "holds the run's tasks" if digest(value) in self.task_digests else None


def _unmistakable(keys: Iterable[str]) -> set[bytes]:
    """A local server's stand-in, such as "not-needed", is no key, and may be any other variable's value."""
    return {key.encode() for key in keys if len(key) >= (6 if any(map(str.isdigit, key)) else 24)}


def _is_accounts(claims: bytes) -> bool:
    """Whether a JSON Web Token's claims, in base64, are those of a ServiceAccount."""
    return b"system:serviceaccount:" in base64.urlsafe_b64decode(claims[: len(claims) // 4 * 4])


async def sealed(programs: Iterable[Program], target: Object, guard: Guard) -> tuple[list[GivenObject], list[str]]:
    """Seal what the programs read. Return that, and a sentence for each key that is kept from them.

    A key that a program names is refused if it is unfit. One that only comes with its object is left out.
    """
    fit: dict[tuple[str, str], GivenObject] = {}
    objects: dict[tuple[str, str], Object | None] = {}
    withheld: list[str] = []
    for program in programs:
        named = {Use(names.SECRET, ref.name, ref.key) for ref in program.secrets()}
        for use in program.uses():
            if use.reads(target["metadata"]["name"]):
                _check_use_of_target(use, program, Profile.of(target))
                continue
            if use[:2] not in objects:
                obj = objects[use[:2]] = await guard.read(use.kind, use.name)
                fixed = Profile.of(obj).digest if obj and use.kind == names.CONFIG_MAP else None
                fit[use[:2]] = GivenObject.model_validate({"kind": use.kind, "name": use.name, "digest": fixed})
            # Whoever names a provider's key in env by itself means the program to have it.
            keys = await _fit_keys(use, objects[use[:2]], guard, withheld, by_name=use not in named)
            fit[use[:2]].keys = sorted({*fit[use[:2]].keys, *keys})
    if sum(len(each.keys) for each in fit.values()) > _MOST_KEYS:
        raise PastLimit("A run's programs are limited to 1,000 keys of ConfigMaps and Secrets. Choose some with items.")
    return list(fit.values()), list(dict.fromkeys(withheld))


async def _fit_keys(use: Use, obj: Object | None, guard: Guard, withheld: list[str], *, by_name: bool) -> list[str]:
    if obj is None and use.optional:
        return []
    held = given.contents(obj or await guard.sources.consenting(use.kind, use.name, names.SANDBOX))
    if use.key and use.key not in held and not use.optional:
        raise NotAvailable(f'{use.kind} "{use.name}" has no key {quote(use.key)}. {found(use.key, held)}')
    keys = []
    for key in (key for key in held if use.key in (None, key)):
        what = f'The key {quote(key)} of {use.kind} "{use.name}"'
        if not (danger := guard.danger(held[key], key if by_name else "")):
            keys.append(key)
        elif use.key:
            raise given.unsafe(what, danger)
        else:
            withheld.append(f"{what} is left out: it {danger}.")
    return keys


def _check_use_of_target(use: Use, program: Program, baseline: Profile) -> None:
    if not isinstance(program, Agent):
        raise InvalidSpec(f'ConfigMap "{use.name}" is the target, which only the agent can read. Take it out of env.')
    if use.key and use.key not in baseline.keys and not use.optional:
        raise NotAvailable(f'ConfigMap "{use.name}" has no key {quote(use.key)}. {found(use.key, baseline.keys)}')


async def check_pod(field: str, agent: Agent, target: str, guard: Guard) -> None:
    """Refuse an agent whose pod could not be made as it says."""
    folder = agent.profile.mount_path.rstrip("/")
    if (clash := profile_clash(agent, folder, target)) is not None:
        raise InvalidSpec(
            f"{field}.volumes: {clash} is in the profile's own folder. Set {field}.profile.mountPath to another place."
        )
    if (name := agent.service_account_name) and not await guard.read(names.SERVICE_ACCOUNT, name):
        raise NotAvailable(f'ServiceAccount "{name}" does not exist. Create it, labelled {names.SANDBOX}: "true".')


def profile_clash(agent: Agent, folder: str, target: str) -> str | None:
    """Find a volume that the profile's folder leaves no room for. One that holds the target can be that folder."""
    if not agent.profile.tree and any(each.mount_path == folder and each.reads(target) for each in agent.volumes):
        return None
    return next((each.mount_path for each in agent.volumes if is_within(each.mount_path, folder)), None)


def reading(agent: Agent, aliases: Collection[str], target: str) -> Agent:
    """Return the agent with the target's name in each reference to a ConfigMap that stands for the target."""
    agent = agent.model_copy(deep=True)
    projected = (source for each in agent.volumes if each.projected for source in each.projected.sources)
    for ref in (
        *(each.value_from.config_map_key_ref for each in agent.env if each.value_from),
        *(each.config_map_ref for each in agent.env_from),
        *(each.config_map for each in agent.volumes),
        *(each.config_map for each in projected),
    ):
        if ref and ref.name in aliases:
            ref.name = target
    return agent


def aliases(*config_maps: Object) -> set[str]:
    """The names of these ConfigMaps, and of those that they are copies of, as `hone eval` and `hone compare` make."""
    originals = (names.annotation(each, names.COPY_OF) for each in config_maps)
    return {*(each["metadata"]["name"] for each in config_maps), *filter(None, originals)}


def left_out(what: str, error: BadInput) -> str:
    """Say that a part of a deployed pod is left out because of this refusal, with any command that would allow it."""
    cause = str(error) if isinstance(error, NotLabelled) else error.message.partition(", so it cannot")[0] + "."
    return f"{what} is left out: {cause}"
