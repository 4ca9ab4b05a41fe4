"""Finds keys of the target whose change would not reach the agent. Both arms would run alike, and seem as good."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from hone.api import names
from hone.api.agent import Agent
from hone.api.errors import InvalidSpec, quote
from hone.api.pod_parts import Volume
from hone.api.run import RunSpec
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces

_OF_SPANS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_BSP_SCHEDULE_DELAY")
_OF_TASKS = ("HONE_TASK_ID", "HONE_SEED")


def changeable(spec: RunSpec, baseline: Profile, compared: Profile | None) -> tuple[str, list[str], str]:
    """Return the field that lets keys change, the keys that the run may change, and how to keep one as it is."""
    if compared:
        return "compare", baseline.changed_keys(compared), "Leave that key as it is."
    surfaces, authored = Surfaces(spec.target.surfaces), (each.authored for each in spec.generators or ())
    keys = [*baseline.keys, *(key for change in authored if change for key in change.set)] if spec.searches else []
    return "target.surfaces", list(filter(surfaces.of, keys)), "Take that key out of the surfaces."


@dataclass(frozen=True)
class Reach:
    agent: Agent
    target: str
    clustered: bool
    replaced: Collection[str]
    """The variables of the providers' clients that Hone sets."""
    has_workspace: bool
    names_folder: bool
    """Whether the run itself sets profile.mountPath, and so says that the agent reads that folder."""
    deployed_ways: Mapping[str | None, str]
    """The keys that a deployed pod reads, each with a way in which it does. None is every key."""

    def overrides(self, keys: Iterable[str]) -> list[str]:
        """Name each variable that the target gives and Hone sets."""
        return [f"The variable {quote(name)} has Hone's value." for key in keys for name in self._overridden(key)]

    def check(self, where: str, keys: Iterable[str], remedy: str) -> None:
        """Refuse a run that may change one of these keys in vain."""
        for key in keys:
            lost = f"{where}: a change to {quote(key)} would not reach the agent, since"
            if overridden := self._overridden(key):
                raise InvalidSpec(f"{lost} Hone sets the variable {quote(overridden[0])} in both arms. {remedy}")
            if self._is_given(key):
                continue
            if way := self.deployed_ways.get(key) or self.deployed_ways.get(None):
                raise InvalidSpec(
                    f"{lost} the pod's {way} is left out or replaced. Give the key in agent.env or agent.volumes. If "
                    "the agent also reads $HONE_PROFILE, say so by setting agent.profile.mountPath."
                )
            if volume := next(iter(self._volumes(key)), None):
                folder = self.agent.profile.mount_path if volume.sub_path else volume.mount_path
                raise InvalidSpec(
                    f"{lost} --local leaves out the volume at {quote(volume.mount_path, 200)}. Run it on a cluster. "
                    f"Or have the agent read $HONE_PROFILE, and say so with agent.profile: {{mountPath: {folder}}}."
                )
            if shadowed := [name for name in self._variables(key) if self._is_shadowed(name, key)]:
                raise InvalidSpec(f"{lost} agent.env sets {quote(shadowed[0])} in both arms. Take it out of there.")

    def _is_given(self, key: str) -> bool:
        """Whether the run says that the agent reads the key in some way that its sandbox has."""
        if (
            self.names_folder
            or self.agent.profile.into
            or any("$(HONE_PROFILE)" in word for word in self.agent.command)
        ):
            return True
        # envFrom also makes a variable of a key such as prompt.md, but an agent that mounts it reads the file.
        variables = [name for name in self._variables(key) if name.isidentifier() or name in self._keyed(key)]
        return any(not self._is_shadowed(name, key) for name in variables) or (
            self.clustered and any(self._volumes(key))
        )

    def _volumes(self, key: str) -> list[Volume]:
        return [each for each in self.agent.volumes if {key, None} & _keys_of(each, self.target)]

    def _keyed(self, key: str) -> list[str]:
        wanted = (names.CONFIG_MAP, self.target, key)
        named = (each for each in self.agent.env if each.value_from)
        return [each.name for each in named if each.value_from and wanted in (u[:3] for u in each.value_from.uses())]

    def _variables(self, key: str) -> list[str]:
        whole = [each.prefix + key for each in self.agent.env_from if each.use.reads(self.target)]
        return [*self._keyed(key), *whole, *[key] * self.agent.profile.env]

    def _is_shadowed(self, name: str, key: str) -> bool:
        wins = name in self._keyed(key) or (self.agent.profile.env and name == key)
        return not wins and any(each.name == name for each in self.agent.env)

    def _overridden(self, key: str) -> list[str]:
        agent = self.agent
        own = {"HONE_PROFILE", *self.replaced, *(_OF_SPANS if agent.traced else ())}
        own |= {"PORT"} if agent.http else {*_OF_TASKS}
        if agent.profile.into or self.has_workspace:
            own |= {"HOME", "TMPDIR"}
        if agent.profile.into:
            own |= {"HONE_CODEX_SANDBOX", *(["ANTHROPIC_DEFAULT_MODEL"] if self.replaced else [])}
        return [name for name in self._variables(key) if name in own]


def _keys_of(volume: Volume, target: str) -> set[str | None]:
    """The keys that a volume holds of the target. None stands for every key."""
    parts = (each for each in volume.parts() if each.use.reads(target))
    return {each.use.key or volume.sub_path for each in parts}
