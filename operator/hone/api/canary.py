"""A canary: trying an approved change on a share of real traffic, before the target is written."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Digest, Duration, Interval, Message, Model, Name, Rule, Ruled, Time, Word, seconds
from hone.api.live import GUARDS, POINTS, GuardStatus, LivePoint, Rate
from hone.api.names import Object

CanaryState = Literal[
    "queued", "starting", "measuring", "passed", "promoted", "stopped", "timed-out", "aborted", "failed"
]
POD_PREFIXES = 32
RUNNING: tuple[CanaryState, ...] = ("queued", "starting", "measuring")


def is_running(activation: Object) -> bool:
    return activation.get("status", {}).get("canary", {}).get("state") in RUNNING


class Canary(Ruled):
    percent: Annotated[int, Field(ge=1, le=40)] = 10
    """The canary's share of the pods behind the Service. The control gets as many, and each has at least one."""
    timeout: Duration = "24h"
    """How long the copies may run. Without a verdict by then, nothing is written."""
    deployment: Name | None = None
    """The Deployment to copy, labelled hone.dev/canary or hone.dev/restart.
    Unless given: the one in target.restart, or else in agent.from."""

    rules = (
        Rule(
            "!has(self.timeout) || duration(self.timeout) >= duration('1s')",
            "timeout must be 1s or more",
            lambda canary: seconds(canary.timeout) >= 1,
        ),
    )


class CanaryStatus(Model):
    state: CanaryState = "queued"
    """Where it stands. It is over in every state after measuring. Only passed and promoted lead to a write."""
    reason_code: Word | None = None
    """Why it ended, as a code in PascalCase."""
    message: Message = ""
    """What it waits for or what it found, in words."""
    deployment: Name
    """The Deployment that is copied."""
    template: Digest | None = None
    """The digest of that Deployment's pod spec when it was copied. The canary ends if it changes."""
    pods: Count | None = None
    """How many pods each of the two copies has."""
    original_pods: Annotated[list[Word], Field(max_length=POD_PREFIXES)] = []
    """How the names of the Deployment's own pods start, and did. Their spread says how far pods differ by chance."""
    pod_share: float | None = None
    """The canary's share of the pods of the Deployment and both copies; 0.1 is 10%."""
    pod_share_range: Interval | None = None
    """The least and the most that this share has been, as the Deployment scaled."""
    traffic_share: float | None = None
    """The canary's share of the requests or scores that were seen."""
    started_at: Time | None = None
    """When the copies were made. The timeout counts from then."""
    start: Time | None = None
    """When measuring starts: live.initialDelay after both copies were ready."""
    looked_at: Time | None = None
    """When the two were last compared."""
    control: Rate | None = None
    """The success rate on the present bytes."""
    canary: Rate | None = None
    """The success rate on the changed bytes."""
    delta: float | None = None
    """The canary's rate minus the control's, over the same minutes."""
    interval: Interval | None = None
    """The 95% confidence interval of that difference, which holds however often it is checked."""
    guards: Annotated[list[GuardStatus], Field(max_length=GUARDS)] = []
    """Each guard, with the control as its baseline."""
    history: Annotated[list[LivePoint], Field(max_length=POINTS)] = []
    """Some of the checks so far, for a chart."""
    ended_at: Time | None = None
    """When it ended."""
    copies_removed: bool = False
    """Whether the copies are gone for good."""

    @property
    def running(self) -> bool:
        return self.state in RUNNING


class CanaryRecord(Model):
    activation: Name
    """The Activation that ran it."""
    state: Literal["running", "stopped", "timed-out", "aborted"]
    """Only one that was left running, or that timed out, can be promoted. One that was stopped is never written."""
    reason_code: Word | None = None
    """Why it ended."""
