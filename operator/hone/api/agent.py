"""The programs that run in sandboxes, and an agent that is already running."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, field_validator

from hone.api import names
from hone.api.agent_http import Http, Port, UrlPath
from hone.api.base import (
    Duration,
    KeyRef,
    Line,
    Model,
    Name,
    NameRef,
    Rule,
    Ruled,
    ShortName,
    Word,
    exactly_one,
    seconds,
)
from hone.api.pod_parts import Argument, EnvFrom, EnvVar, MountPath, Use, VariableName, Volume

Quantities = Annotated[dict[str, int | Word], Field(max_length=16)]
LabelValue = Annotated[str, Field(max_length=63, pattern=r"^([A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?)?$")]
_OWN_LABELS = Rule(
    "!has(self.labels) || self.labels.all(key, !key.startsWith('hone.dev/'))",
    "labels that start with hone.dev/ are Hone's own; use another prefix",
)
_TAKES_TIME = Rule("!has(self.timeout) || duration(self.timeout) > duration('0s')", "timeout must be above zero")
OTLP_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
"""The variables with which an agent chooses where its spans go."""
POD_FIELDS = (
    "image_pull_secrets", "node_selector", "tolerations", "affinity", "runtime_class_name", "priority_class_name",
)  # fmt: skip
"""The fields of an agent that go into the spec of its pods as they are."""


class Resources(Model):
    requests: Quantities = {}
    """Resource requests, as in a pod. Unless given: 100m CPU and 128Mi of memory, or the limit."""
    limits: Quantities = {}
    """Resource limits, as in a pod. Unless given: 2 CPUs and 1Gi of memory, or the request if that is more."""


class Program(Model):
    """A command in an unmodified image."""

    image: Line | None = None
    """The image. Required on a cluster, and ignored with --local."""
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = None
    """When to pull the image, as in a pod."""
    command: Annotated[list[Argument], Field(max_length=128)] = []
    """The program and its arguments. No shell reads them.
    In an agent's command, $(NAME) stands for a variable that Hone sets, such as $(OPENAI_BASE_URL)."""
    env: Annotated[list[EnvVar], Field(max_length=256)] = []
    """Environment variables."""
    resources: Resources = Resources()
    """CPU and memory."""

    def secrets(self) -> list[KeyRef]:
        """The keys of Secrets that `env` names."""
        return [ref for var in self.env if var.value_from and (ref := var.value_from.secret_key_ref)]

    def uses(self) -> list[Use]:
        """All that it reads of ConfigMaps and Secrets."""
        return [use for var in self.env if var.value_from for use in var.value_from.uses()]

    @property
    def holds_secrets(self) -> bool:
        return any(use.kind == names.SECRET for use in self.uses())


def _above_zero(timeout: str) -> str:
    if seconds(timeout) <= 0:
        raise ValueError(_TAKES_TIME.message)
    return timeout


_Timeout = Annotated[Duration, AfterValidator(_above_zero)]


class TimedProgram(Program):
    timeout: _Timeout = "60s"
    """How long one task may take, or one turn of a conversation."""

    rules: ClassVar[tuple[Rule, ...]] = (_TAKES_TIME,)


class CodeCheck(Model):
    command: Annotated[list[Argument], Field(min_length=1, max_length=128)]
    """The command to run in the agent's sandbox, in a copy of the candidate. It passes if it exits with status 0."""
    timeout: _Timeout = "60s"
    """How long it may take."""

    rules = (_TAKES_TIME,)


class Sidecar(Program, Ruled):
    name: ShortName
    """The container's name."""
    port: Port | None = None
    """A port on localhost that must accept connections before the first task."""
    reset_path: UrlPath | None = None
    """A path on that port to POST to before each attempt, with the task's state as JSON if it has one.
    A pod then runs one attempt at a time."""
    state_path: UrlPath | None = None
    """A path on that port to GET after each attempt. It answers with its state, as JSON, for scorers."""

    rules = (
        Rule(
            "!has(self.resetPath) || has(self.port)",
            "resetPath needs port",
            lambda sidecar: sidecar.port or not sidecar.reset_path,
        ),
        Rule(
            "!has(self.statePath) || has(self.resetPath)",
            "statePath needs resetPath, or the state would hold what earlier attempts did",
            lambda sidecar: sidecar.reset_path or not sidecar.state_path,
        ),
    )


class ProfileMount(Model):
    mount_path: MountPath = "/profile"
    """The read-only folder that holds the profile, also in $HONE_PROFILE."""
    layout: Literal["flat", "tree"] = "flat"
    """How keys become files. With tree, each lies at its imported path, or else -- in it separates folders."""
    env: bool = False
    """Also give each key as an environment variable."""
    into: Literal["workspace", "home"] | None = None
    """Also copy the profile, as a tree, into each task's folder or into a scratch home, where Claude Code and Codex
    look for it. Only for a command."""

    @property
    def tree(self) -> bool:
        return self.layout == "tree" or self.into is not None


class DeployedContainer(Ruled):
    deployment: Name | None = None
    """A Deployment labelled hone.dev/source or hone.dev/restart."""
    stateful_set: Name | None = None
    """A StatefulSet with one of those labels."""
    daemon_set: Name | None = None
    """A DaemonSet with one of those labels."""
    rollout: Name | None = None
    """An Argo Rollout with one of those labels."""
    container: Word | None = None
    """The name of the container to use. Required if the pod has several."""

    rules = (exactly_one("deployment", "statefulSet", "daemonSet", "rollout"),)

    @property
    def workload(self) -> tuple[str, str]:
        """The workload's kind and name."""
        given = {"Deployment": self.deployment, "StatefulSet": self.stateful_set}
        given |= {"DaemonSet": self.daemon_set, "Rollout": self.rollout}
        return next((kind, name) for kind, name in given.items() if name)


class Agent(TimedProgram, Ruled):
    from_: DeployedContainer | None = Field(None, alias="from")
    """Fills in the other fields from a deployed pod, and names what differs. A Proposal is stale once that changes."""
    working_dir: Annotated[str, Field(max_length=1024, pattern=r"^/[^\x00]*$")] | None = None
    """The folder that takes the place of the image's WORKDIR. Ignored with --local."""
    env_from: Annotated[list[EnvFrom], Field(max_length=32)] = []
    """ConfigMaps and Secrets whose keys become variables, as in a pod. For the target, each arm gets its profile."""
    expand: Annotated[list[VariableName], Field(max_length=256)] = []
    """Variables for which $(NAME), in `command` and in the values of `env`, stands for the variable's value."""
    volumes: Annotated[list[Volume], Field(max_length=32)] = []
    """Volumes as in a pod, each with its mountPath. All but an emptyDir are read-only. Ignored with --local."""
    service_account_name: Name | None = None
    """A ServiceAccount labelled hone.dev/sandbox, for a cloud's workload identity. Its API token is never mounted."""
    http: Http | None = None
    """Makes the command a server, called on localhost, or names a service that is already running.
    Without it, the command runs once a task."""
    concurrency: Annotated[int, Field(ge=1, le=256)] | None = None
    """How many tasks run at once in each pod. Unless given: 4 for a command, 1 for a server or with a resetPath."""
    profile: ProfileMount = ProfileMount()
    """How the agent gets its profile."""
    telemetry: bool = True
    """Collect the agent's OpenTelemetry spans, unless `env` names an OTLP endpoint of its own."""
    deterministic: bool = False
    """Declares that the same input and profile always give the same output, so that nothing is repeated."""
    max_tokens_per_task: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """The most tokens that one task may use.

    A task that uses more scores 0. Unless given, a task is stopped only if the budget cannot give it what it needs, and
    then has no score.
    """
    egress: Annotated[list[dict[str, Any]], Field(max_length=32)] = []
    """NetworkPolicy egress rules: what else the agent may reach. Unmetered, and noted in the Proposal."""
    sidecars: Annotated[list[Sidecar], Field(max_length=8)] = []
    """Stand-ins for the services that the agent calls, on localhost."""
    image_pull_secrets: Annotated[list[NameRef], Field(max_length=8)] = []
    """Secrets labelled hone.dev/sandbox, for pulling the run's images."""
    labels: Annotated[dict[str, LabelValue], Field(max_length=32)] | None = None
    """Labels for every Job of the run and its pods, such as kueue.x-k8s.io/queue-name."""
    annotations: Annotated[dict[str, Annotated[str, Field(max_length=4096)]], Field(max_length=32)] | None = None
    """Annotations for the pods of every Job of the run."""
    node_selector: Annotated[dict[str, Word], Field(max_length=32)] = {}
    """The node selector for the run's pods, as in a pod."""
    tolerations: Annotated[list[dict[str, Any]], Field(max_length=32)] = []
    """The tolerations for the run's pods, as in a pod."""
    affinity: dict[str, Any] | None = None
    """The affinity for the run's pods, as in a pod."""
    runtime_class_name: Word | None = None
    """The RuntimeClass for the run's pods; for example a gVisor class."""
    priority_class_name: Word | None = None
    """The PriorityClass for the run's pods."""

    rules = (
        _TAKES_TIME,
        _OWN_LABELS,
        Rule(
            "!has(self.http) || !has(self.profile) || !has(self.profile.into)",
            "profile.into needs a command: a server has no folder for each task",
            lambda agent: not (agent.http and agent.profile.into),
        ),
        Rule(
            "!has(self.http) || !has(self.http.secretRef)"
            " || (!has(self.from) && (!has(self.sidecars) || size(self.sidecars) == 0))",
            "Hone starts nothing for a running service, so it takes neither sidecars nor from. Leave those out",
            lambda agent: not (agent.service and (agent.from_ or agent.sidecars)),
        ),
        Rule(
            "!has(self.concurrency) || self.concurrency == 1 || !has(self.sidecars)"
            " || self.sidecars.all(sidecar, !has(sidecar.resetPath))",
            "attempts may not share a sidecar that has a resetPath. Leave out concurrency, and raise "
            "measurement.parallelism for more pods",
            lambda agent: not agent.stateful or agent.tasks_at_once == 1,
        ),
    )

    @field_validator("labels")
    @classmethod
    def _not_hones(cls, labels: dict[str, str] | None) -> dict[str, str] | None:
        if any(key.startswith("hone.dev/") for key in labels or ()):
            raise ValueError(_OWN_LABELS.message)
        return labels

    @field_validator("volumes")
    @classmethod
    def _each_has_its_place(cls, volumes: list[Volume]) -> list[Volume]:
        paths = [each.mount_path for each in volumes]
        for each in volumes:
            if paths.count(each.mount_path) > 1:
                raise ValueError(f"two are mounted at {each.mount_path}. Join them in one that is projected")
            if each.displaces_scratch:
                raise ValueError(f"{each.mount_path} must stay writable. Mount the volume below it, or elsewhere")
        return volumes

    def secrets(self) -> list[KeyRef]:
        """The keys of Secrets that `env` and the headers of its requests name."""
        return [*super().secrets(), *(self.http.secrets() if self.http else ())]

    def uses(self) -> list[Use]:
        sent = (Use(names.SECRET, ref.name, ref.key) for ref in (self.http.secrets() if self.http else ()))
        mounted = (part.use for volume in self.volumes for part in volume.parts())
        return [*super().uses(), *sent, *(each.use for each in self.env_from), *mounted]

    def pinned_keys(self, target: str) -> set[str]:
        """The keys that a change must not remove from the target, since the agent's pod names them."""
        pinned = {use.key for use in self.uses() if use.reads(target) and not use.optional}
        for volume in self.volumes:
            own = (part for part in volume.parts() if part.use.reads(target))
            pinned |= {part.use.key or volume.sub_path for part in own if part.path in (None, volume.sub_path)}
        return {key for key in pinned if key}

    @property
    def service(self) -> Http | None:
        """How to call it, if it is a service that is already running. Hone then starts nothing for it."""
        return self.http if self.http and (self.http.url or self.http.secret_ref) else None

    @property
    def without_pod(self) -> dict[str, Any]:
        """Its fields but those that only a pod heeds, and that --local so ignores."""
        container = dict.fromkeys(("image", "image_pull_policy", "resources"), True)
        own = ("from_", "egress", "labels", "annotations", "working_dir", "volumes", "service_account_name")
        pod = dict.fromkeys((*own, *POD_FIELDS), True)
        return self.model_dump(exclude={**container, **pod, "sidecars": {"__all__": container}})

    @property
    def keeps_processes(self) -> bool:
        """Whether Hone starts a process that lives from task to task: a server, or a sidecar."""
        return bool(self.http or self.sidecars) and not self.service

    @property
    def stateful(self) -> list[Sidecar]:
        """The sidecars that are reset before each attempt."""
        return [sidecar for sidecar in self.sidecars if sidecar.reset_path]

    @property
    def tasks_at_once(self) -> int:
        return self.concurrency or (1 if self.http or self.stateful else 4)

    @property
    def traced(self) -> bool:
        return self.telemetry and not any(variable.name in OTLP_ENDPOINTS for variable in self.env)
