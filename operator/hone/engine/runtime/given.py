"""The ConfigMaps and Secrets that a sandbox is given, read as it starts, and the variables that they make."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

from hone.api import names
from hone.api.agent import Agent, Program
from hone.api.errors import BadInput, NotAvailable, Unsafe, quote
from hone.api.names import Object
from hone.api.pod_parts import EnvSource, GivenObject, Use
from hone.ports.executor import Sandbox
from hone.ports.records import Reader
from hone.profiles.profile import Profile
from hone.wire.projection import Prefixed, Projection

_TOKEN_TYPES = ("kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token")


def barred(obj: Object) -> str | None:
    """Say why no sandbox may have anything of this object, whatever its owner allows."""
    if obj.get("type") in _TOKEN_TYPES:
        return "holds a Kubernetes credential"
    if obj["kind"] == names.SECRET and names.label(obj, names.ENDPOINT) == "true":
        return f"is labelled {names.ENDPOINT}, and such a key stays in the operator"
    if obj["kind"] == names.CONFIG_MAP and names.label(obj, names.SOURCE) == "true":
        return f"is labelled {names.SOURCE}, and may hold the answers to tasks"
    return None


def unsafe(what: str, why: str) -> Unsafe:
    return Unsafe(f"{what} {why}, so it cannot be given to a sandbox. Take it out of env, envFrom, volumes or headers.")


def refusal(obj: Object) -> BadInput | None:
    if why := barred(obj):
        return unsafe(f'{obj["kind"]} "{obj["metadata"]["name"]}"', why)
    return names.unlabelled(obj, names.SANDBOX)


def contents(obj: Object) -> dict[str, bytes]:
    if obj["kind"] == names.SECRET:
        return {key: base64.b64decode(text) for key, text in (obj.get("data") or {}).items()}
    held = Profile.of(obj)
    return {key: held.read(key) for key in held.keys}


async def current(kind: str, name: str, sealed: GivenObject | None, namespace: str, records: Reader) -> Object:
    """Read an object again. Raises BadInput if it is no longer allowed, or no longer what was sealed."""
    obj = await records.get(kind, namespace, name)
    if obj is None:
        raise NotAvailable(f'{kind} "{name}" is gone.')
    if refused := refusal(obj):
        raise refused
    if sealed and sealed.digest not in (None, Profile.of(obj).digest):
        raise NotAvailable(f'ConfigMap "{name}", which a sandbox reads, changed during the run. Restore it.')
    if lost := sorted({*(sealed.keys if sealed else ())} - contents(obj).keys()):
        raise NotAvailable(f'{kind} "{name}" no longer has the key {quote(lost[0])}.')
    return obj


def programs(sandbox: Sandbox) -> list[Program]:
    return [sandbox.program or Program(), *(sandbox.agent.sidecars if sandbox.role == "agent" else [])]


@dataclass(frozen=True)
class Environment:
    own: dict[str, str | EnvSource]
    """The variables that the program's container has, each with its value or the source that the executor reads."""
    projection: Projection
    """The variables that its driver makes for each profile."""


@dataclass(frozen=True)
class Given:
    sandbox: Sandbox
    objects: Mapping[tuple[str, str], Object]

    @classmethod
    async def read(cls, sandbox: Sandbox, records: Reader) -> "Given":
        """Read what the sandbox's programs use. An owner may have changed it, or its label, since it was sealed."""
        sealed, objects = {(each.kind, each.name): each for each in sandbox.given}, {}
        for use in (use for program in programs(sandbox) for use in program.uses()):
            known = sealed.get(use[:2])  # type: ignore[arg-type]
            unused = use.optional and not (known and known.keys)
            if not (unused or use[:2] in objects or use.reads(sandbox.target)):
                objects[use[:2]] = await current(use.kind, use.name, known, sandbox.namespace, records)
        return cls(sandbox, objects)

    def is_target(self, use: Use) -> bool:
        return use.reads(self.sandbox.target)

    def held(self, use: Use) -> dict[str, bytes]:
        """The values that a use reads, by their key. A key that was not found fit at sealing is not among them."""
        fit = {key for each in self.sandbox.given if (each.kind, each.name) == use[:2] for key in each.keys}
        whole = contents(self.objects[use[:2]]) if use[:2] in self.objects else {}
        return {key: value for key, value in whole.items() if key in fit and use.key in (None, key)}

    def environment(self, program: Program) -> Environment:
        """Work out a program's variables as the kubelet would: each source overrides the earlier, and `env` all."""
        own: dict[str, str | EnvSource] = {}
        prefixed: list[Prefixed] = []
        keyed: dict[str, str] = {}

        def define(name: str, value: str | EnvSource) -> None:
            own[name] = value
            keyed.pop(name, None)
            for each in prefixed:
                each["shadowed"].append(name)

        for source in program.env_from if isinstance(program, Agent) else ():
            if self.is_target(source.use):
                prefixed.append(Prefixed(prefix=source.prefix, shadowed=[]))
            for key, value in self._variables(source.use).items():
                define(source.prefix + key, value)
        for variable in program.env:
            origin = variable.value_from
            if origin is None or origin.config_map_key_ref is None:
                define(variable.name, origin or variable.value or "")
            elif self.is_target(use := next(origin.uses())):
                keyed[variable.name] = origin.config_map_key_ref.key
            else:
                for value in self._variables(use).values():
                    define(variable.name, value)
        expand = program.expand if isinstance(program, Agent) else []
        typed = {each.name: each.value for each in program.env}
        templates = {name: text for name, text in typed.items() if text and any(f"$({v})" in text for v in expand)}
        parts = Projection(prefixed=prefixed, keyed=keyed, expand=expand, templates=templates)
        return Environment(own, parts if prefixed or keyed or expand else Projection())

    def _variables(self, use: Use) -> dict[str, str | EnvSource]:
        if use.kind == names.SECRET:
            refs = {key: {"secretKeyRef": {"name": use.name, "key": key}} for key in self.held(use)}
            return {key: EnvSource.model_validate(ref) for key, ref in refs.items()}
        # The kubelet makes no variable of binaryData.
        texts = self.objects.get(use[:2], {}).get("data") or {}
        return {key: texts[key] for key in self.held(use) if key in texts}
