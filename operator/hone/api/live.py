"""Measuring a change in production, and the workloads that serve it."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import (
    Count,
    Digest,
    Duration,
    Interval,
    Line,
    Message,
    Model,
    Name,
    NameRef,
    Rule,
    Ruled,
    ShortName,
    Time,
    Word,
    seconds,
    typed_union,
)
from hone.api.budget import Budget
from hone.api.tasks import Tasks

LiveVerdict = Literal["measuring", "improved", "no-worse", "regressed", "inconclusive", "unavailable"]
LiveType = Literal["prometheus", "feedback", "replay", "rollout"]

WORKLOADS = 16
POINTS = 40
DIFFERENCES = 40
GUARDS = 8
_SOURCES = ("prometheus", "replay")
_MATCHERS = r"""\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\}"""
Selector = Annotated[str, Field(max_length=1024, pattern=rf"^([a-zA-Z_:][a-zA-Z0-9_:]*({_MATCHERS})?|{_MATCHERS})$")]


class PrometheusCounters(Model):
    secret_ref: NameRef
    """A Secret labelled hone.dev/endpoint, with baseUrl and an optional token."""
    successes: Selector
    """The counters of requests that went well, such as tickets_total{correct="true"}. Hone sums their increase."""
    total: Selector
    """The counters of all requests."""
    pod_label: Annotated[str, Field(max_length=253, pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")] | None = None
    """The label that holds each series' pod, by which a canary is told from its control. Unless given: pod."""


class GuardedRate(Model):
    events: Selector
    """The counters of the requests to keep rare, such as requests_total{code=~"5.."}."""
    total: Selector
    """The counters of all requests."""


class GuardedMean(Model):
    sum: Selector
    """The counters of the amount, such as request_seconds_sum."""
    count: Selector
    """The counters of the requests that it is the sum over, such as request_seconds_count."""


class Guard(Ruled):
    name: ShortName
    """Its name in status and messages."""
    type: Literal["rate", "mean"]
    """What it keeps from rising: a share of requests, or an amount for each request."""
    rate: GuardedRate | None = None
    """A share of requests, such as errors."""
    mean: GuardedMean | None = None
    """An amount for each request, such as latency or cost."""
    margin: Annotated[float, Field(ge=0.0001)]
    """The rise that is tolerated. For a rate, 0.01 is one point. For a mean, 0.2 is 20%."""

    rules = (
        *typed_union(("rate", "mean"), needed=("rate", "mean")),
        Rule(
            "self.margin < (self.type == 'rate' ? 1.0 : 5.0)",
            "a margin is below 1 for a rate, where 0.01 is one point, and below 5 for a mean, where 0.2 is 20%",
            lambda guard: guard.margin < (1 if guard.type == "rate" else 5),
        ),
    )

    @property
    def selectors(self) -> tuple[str, str]:
        """The counters of the part and of the whole."""
        if self.rate:
            return self.rate.events, self.rate.total
        assert self.mean is not None
        return self.mean.sum, self.mean.count


class Replay(Model):
    tasks: Tasks
    """Fresh tasks, read when the replay starts. Those that the run had are left out."""
    budget: Budget
    """What the replay may spend."""


class Live(Ruled):
    type: LiveType = Field("rollout", json_schema_extra={"x-default": "rollout"})
    """Where the scores come from. With rollout there are none, and only a failed rollout is a regression."""
    prometheus: PrometheusCounters | None = None
    """Counters that the deployed agent exports."""
    replay: Replay | None = None
    """Runs the bytes now in the target, and the prior ones, in sandboxes."""
    initial_delay: Duration = "2m"
    """How long the change takes to reach the agent, after the write and any rollout."""
    window: Duration = "24h"
    """How long to measure. The baseline is as long."""
    min_samples: Annotated[int, Field(ge=1, le=10**9)] = 100
    """The fewest samples needed, both before and after the change. With fewer, there is no verdict."""
    margin: Annotated[float, Field(ge=0, le=0.99)] = 0.02
    """The fall that is tolerated; 0.02 is two points."""
    guards: Annotated[list[Guard], Field(max_length=GUARDS)] | None = None
    """Further rates and means from Prometheus. Each can stop or revert a change, and none can show a gain."""
    on_regression: Literal["report", "revert"] = "report"
    """What to do on a regression or a failed rollout. With revert, approving the Proposal also approves undoing it."""

    rules = (
        *typed_union(_SOURCES, needed=_SOURCES),
        Rule(
            "!has(self.window) || duration(self.window) >= duration('1s')",
            "window must be 1s or more",
            lambda live: seconds(live.window) >= 1,
        ),
        Rule(
            "!has(self.guards) || self.type == 'prometheus'",
            "guards go only with type: prometheus",
            lambda live: live.guards is None or live.prometheus,
        ),
        Rule(
            "!has(self.guards) || self.guards.all(a, self.guards.exists_one(b, a.name == b.name))",
            "give each guard a name of its own",
            lambda live: len({each.name for each in live.guards or ()}) == len(live.guards or ()),
        ),
    )


class Rate(Model):
    rate: float | None = None
    """The share of successes, or the mean score; absent with no samples."""
    samples: Count
    """How many requests, scores or tasks the rate is computed from."""


class Drift(Model):
    windows: Count
    """How many windows before the change, the baseline included, had enough samples."""
    spread: float | None = None
    """The standard deviation of their rates beyond sampling; absent with fewer than three."""


class GuardStatus(Model):
    name: ShortName
    """The guard."""
    verdict: Literal["no-worse", "worse", "inconclusive", "unavailable"]
    """no-worse: its rise is shown to be within its margin. worse: it is shown to be beyond it."""
    message: Line = ""
    """Its figures in words, or why there are none."""
    baseline: Rate | None = None
    """Its rate or mean on the prior bytes."""
    current: Rate | None = None
    """Its rate or mean on the changed bytes."""
    drift: Drift | None = None
    """After the write, how much it moves by itself. A mean's spread is a share of it, and includes sampling."""
    delta: float | None = None
    """The rise: for a rate the difference, and for a mean a share of the baseline's."""
    interval: Interval | None = None
    """The confidence interval of the rise, which holds however often it is checked."""


class LivePoint(Model):
    samples: Count
    """How many samples after the change there were at this check."""
    delta: float
    """The change in the rate."""
    interval: Interval
    """The confidence interval of the change at this check."""
    baseline: float | None = None
    """For a canary, the control's rate at this check."""
    time: Time | None = None
    """For a canary, when the check was made."""


class LiveStatus(Model):
    type: LiveType
    """Where the scores come from. Only a replay compares both profiles on the same tasks. rollout: one failed."""
    verdict: LiveVerdict = "measuring"
    """The verdict so far. Any but measuring is final, unless the rollout then fails."""
    reason_code: Word | None = None
    """Why measuring ended, as a code in PascalCase."""
    message: Message = ""
    """The verdict in words, with what it cannot show."""
    baseline: Rate | None = None
    """The rate before the change."""
    current: Rate | None = None
    """The rate after the change."""
    delta: float | None = None
    """Current minus baseline."""
    interval: Interval | None = None
    """The 95% confidence interval of the change, which holds however often it is checked."""
    history: Annotated[list[LivePoint], Field(max_length=POINTS)] = []
    """Some of the checks so far, for a chart."""
    drift: Drift | None = None
    """How much the rate moves by itself. The interval is widened by it."""
    guards: Annotated[list[GuardStatus], Field(max_length=GUARDS)] = []
    """Each guard, before and after the change."""
    start: Time | None = None
    """When the window opens."""
    looked_at: Time | None = None
    """When Prometheus was last asked."""
    run: Name | None = None
    """The ImprovementRun that makes the replay."""
    revert: Name | None = None
    """The Activation that the regression led to."""


class Workload(Model):
    kind: Literal["Deployment", "StatefulSet", "DaemonSet", "Rollout"] = "Deployment"
    """Its kind. Rollout is Argo's."""
    name: Name
    """Its name. It must be labelled hone.dev/restart."""


class Restart(Workload):
    state: Literal["pending", "rolling", "done", "failed", "stalled", "refused", "superseded"] = "pending"
    """The rollout's state.

    failed: its new pods keep crashing, or it passed its deadline. stalled: it failed, but the write may not be the
    cause. refused: it was not rolled. superseded: a later write has taken over.
    """
    message: Message = ""
    """Why, or what it waits for."""
    finished_at: Time | None = None
    """When the rollout was seen to be done, or to have failed."""
    watching: bool = False
    """Whether the rollout is done, but its new pods are still watched for crashes."""
    failing_before: Count | None = None
    """How many of its pods were failing before the write. The write is blamed only for more."""
    template: Digest | None = None
    """The digest of the pod spec that was rolled. The write is not blamed for the pods of another."""

    @property
    def followed(self) -> bool:
        return self.state in ("pending", "rolling") or self.watching

    @property
    def broken(self) -> bool:
        return self.state in ("failed", "stalled")


class SealedConfigMap(Model):
    name: Name
    """The ConfigMap's name."""
    digest: Digest
    """The digest of its contents."""


class DeployedAgent(Model):
    checked: bool = False
    """Whether the run took its agent from a workload, so that the Proposal is stale once that changes.
    The agent may still differ from the deployed one: see `differences`."""
    message: Message = "The deployed agent was not checked: the run has no agent.from."
    """Where the agent came from, and whether it differs, in words."""
    differences: Annotated[list[Line], Field(max_length=DIFFERENCES)] = []
    """Each thing that the sandbox left out or overrode, of the deployed pod or of the run's own agent."""
    workload: Workload | None = None
    """The workload."""
    deployment: Name | None = None
    """The workload's name, if it is a Deployment."""
    container: Word | None = None
    """Its container."""
    image: Line | None = None
    """The image that it named."""
    configuration: Digest | None = None
    """The digest of its command, arguments and environment."""
    pod: Digest | None = None
    """The digest of its volumes, ports, probes, resources, working directory and ServiceAccount."""
    config_maps: Annotated[list[SealedConfigMap], Field(max_length=1024)] = []
    """The ConfigMaps of the pod that the agent was given, other than the target."""

    @property
    def noteworthy(self) -> bool:
        return self.checked or bool(self.differences)


class SealedEndpoint(Model):
    secret: Name
    """A model's Secret."""
    digest: Digest
    """The digest of the baseUrl that it held."""
