"""A program's variables and volumes, in the forms that a pod gives them, and the objects that those read."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, field_validator

from hone.api import names
from hone.api.base import Digest, Key, KeyRef, Model, Name, NameRef, Rule, Ruled, Word, exactly_one

OWN_FOLDER = "/hone"
"""Where a sandbox has Hone's own files."""
SCRATCH = "/tmp"

Argument = Annotated[str, Field(max_length=65536, pattern=r"^[^\x00]*$")]
VariableName = Annotated[str, Field(max_length=253, pattern=r"^[A-Za-z_][-.A-Za-z0-9_]*$")]
MountPath = Annotated[str, Field(max_length=253, pattern=r"^(/[-._a-zA-Z0-9]+)+/?$")]
Mode = Annotated[int, Field(ge=0, le=0o777)]
PodField = Literal[
    "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
    "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
]  # fmt: skip

_DEFAULT_MODE = 0o644
_RESERVED = (OWN_FOLDER, "/proc", "/sys", "/dev")
_WRITABLE = (SCRATCH, "/dev/shm")


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies below it."""
    return PurePosixPath(path).is_relative_to(folder)


def _plain(path: str) -> str:
    if not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ValueError("must be a relative path, with no part that is empty, '.' or '..'")
    return path


_RelativePath = Annotated[str, Field(max_length=253, pattern=r"^[^\x00]+$"), AfterValidator(_plain)]


class Use(NamedTuple):
    """What a program reads of a ConfigMap or a Secret."""

    kind: str
    name: str
    key: str | None = None
    """The one key that it reads, or None if it reads them all."""
    optional: bool = False

    def reads(self, config_map: str) -> bool:
        return (self.kind, self.name) == (names.CONFIG_MAP, config_map)


class GivenObject(Model):
    kind: Literal["ConfigMap", "Secret"]
    """Its kind."""
    name: Name
    """Its name."""
    keys: list[str] = []
    """The keys that were found fit for a sandbox."""
    digest: Digest | None = None
    """The digest of a ConfigMap's contents. A Secret has none, since its values may be rotated."""


class OptionalRef(NameRef):
    optional: bool = False
    """Whether it may be absent."""


class OptionalKeyRef(KeyRef, OptionalRef):
    pass


class FieldRef(Model):
    field_path: PodField
    """The field."""


class ResourceFieldRef(Model):
    resource: Annotated[str, Field(max_length=64, pattern=r"^(limits|requests)\.(cpu|memory)$")]
    """The resource, such as limits.memory."""
    divisor: int | Word = "1"
    """The unit, such as 1Mi."""


class EnvSource(Ruled):
    secret_key_ref: KeyRef | None = None
    """A key of a Secret labelled hone.dev/sandbox. The program sees the value; receipts and status do not."""
    config_map_key_ref: OptionalKeyRef | None = None
    """A key of a ConfigMap labelled hone.dev/sandbox or, for the agent, of the target."""
    field_ref: FieldRef | None = None
    """A field of the sandbox's own pod. With --local the variable is not set."""
    resource_field_ref: ResourceFieldRef | None = None
    """A resource of the program's own container. With --local the variable is not set."""

    rules = (exactly_one("secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef"),)

    def uses(self) -> Iterator[Use]:
        if secret := self.secret_key_ref:
            yield Use(names.SECRET, secret.name, secret.key)
        if ref := self.config_map_key_ref:
            yield Use(names.CONFIG_MAP, ref.name, ref.key, ref.optional)


class EnvVar(Ruled):
    name: VariableName
    """The variable's name."""
    value: Argument | None = None
    """Its value, passed as typed."""
    value_from: EnvSource | None = None
    """Where to read its value."""

    rules = (exactly_one("value", "valueFrom"),)


class EnvFrom(Ruled):
    config_map_ref: OptionalRef | None = None
    """A ConfigMap labelled hone.dev/sandbox, or the target."""
    secret_ref: OptionalRef | None = None
    """A Secret labelled hone.dev/sandbox."""
    prefix: Annotated[str, Field(max_length=253, pattern=r"^[-.A-Za-z0-9_]*$")] = ""
    """What is put before each key to name its variable."""

    rules = (exactly_one("configMapRef", "secretRef"),)

    @property
    def use(self) -> Use:
        ref = self.config_map_ref or self.secret_ref
        assert ref is not None
        return Use(names.CONFIG_MAP if self.config_map_ref else names.SECRET, ref.name, None, ref.optional)


class Item(Model):
    key: Key
    """The key."""
    path: _RelativePath
    """Its file, within the volume."""
    mode: Mode | None = None
    """The file's mode."""


class _Keys(Model):
    items: Annotated[list[Item], Field(max_length=256)] = []
    """The keys to give, each with its path. Unless given, every key is a file of its name."""
    optional: bool = False
    """Whether the object, or a key in `items`, may be absent."""


class _Moded(Model):
    default_mode: Mode = _DEFAULT_MODE
    """The mode of its files."""


class NamedKeys(_Keys, NameRef):
    pass


class ConfigMapVolume(_Moded, NamedKeys):
    pass


class SecretVolume(_Moded, _Keys):
    secret_name: Name
    """The Secret's name, in the same namespace."""


class ProjectedSource(Ruled):
    config_map: NamedKeys | None = None
    """A ConfigMap labelled hone.dev/sandbox, or the target."""
    secret: NamedKeys | None = None
    """A Secret labelled hone.dev/sandbox."""

    rules = (exactly_one("configMap", "secret"),)


class ProjectedVolume(_Moded):
    sources: Annotated[list[ProjectedSource], Field(max_length=16)]
    """The objects whose files share the folder."""


class EmptyDir(Model):
    medium: Literal["", "Memory"] = ""
    """Memory makes it a tmpfs."""
    size_limit: int | Word = "2Gi"
    """How much it may hold."""


class Part(NamedTuple):
    """Files of a volume that come from one object: one key at `path`, or every key under its own name."""

    use: Use
    path: str | None
    mode: int


class Volume(Ruled):
    name: Word | None = None
    """A name for it, which has no effect."""
    mount_path: MountPath
    """Where the agent finds it."""
    sub_path: _RelativePath | None = None
    """The one file or folder of it to mount."""
    config_map: ConfigMapVolume | None = None
    """A ConfigMap labelled hone.dev/sandbox, or the target, for which each arm finds its own profile."""
    secret: SecretVolume | None = None
    """A Secret labelled hone.dev/sandbox."""
    projected: ProjectedVolume | None = None
    """Several ConfigMaps and Secrets in one folder."""
    empty_dir: EmptyDir | None = None
    """A folder that the agent can write. Each pod has its own, and it is emptied whenever /tmp is."""

    rules = (
        exactly_one("configMap", "secret", "projected", "emptyDir"),
        Rule(
            "!has(self.emptyDir) || !has(self.subPath)",
            "an emptyDir has nothing for subPath to choose. Leave that out",
            lambda volume: not (volume.empty_dir and volume.sub_path),
        ),
    )

    @field_validator("mount_path")
    @classmethod
    def _is_free(cls, path: str) -> str:
        path = "/" + _plain(path.strip("/"))
        if path not in _WRITABLE and (taken := [each for each in _RESERVED if is_within(path, each)]):
            raise ValueError(f"the sandbox needs {taken[0]} for itself. Choose another place")
        return path

    @property
    def displaces_scratch(self) -> bool:
        return self.mount_path in _WRITABLE and not self.empty_dir

    def parts(self) -> Iterator[Part]:
        for kind, name, keys, mode in self._sources():
            for item in keys.items:
                yield Part(Use(kind, name, item.key, keys.optional), item.path, item.mode or mode)
            if not keys.items:
                yield Part(Use(kind, name, None, keys.optional), None, mode)

    def reads(self, config_map: str) -> bool:
        return any(part.use.reads(config_map) for part in self.parts())

    def _sources(self) -> Iterator[tuple[str, str, _Keys, int]]:
        if config_map := self.config_map:
            yield names.CONFIG_MAP, config_map.name, config_map, config_map.default_mode
        if secret := self.secret:
            yield names.SECRET, secret.secret_name, secret, secret.default_mode
        if projected := self.projected:
            for each in projected.sources:
                for kind, keys in ((names.CONFIG_MAP, each.config_map), (names.SECRET, each.secret)):
                    if keys:
                        yield kind, keys.name, keys, projected.default_mode
