"""The protocol between a driver and the gateway.

A driver says hello once, then keeps one exchange in flight: it hands in results, lists the leases it still holds,
and asks for work. Every request may be sent twice without harm.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from hone.wire.canonical import Json
from hone.wire.files import Files
from hone.wire.transcript import Ending, Transcript, Turn

HELLO = "/sandbox/v1/hello"
EXCHANGE = "/sandbox/v1/exchange"
PROFILES = "/sandbox/v1/profiles"
TURN = "/sandbox/v1/turn"

HEARTBEAT_SECONDS = 5.0
GATEWAY_GONE = 75
"""The exit status of a sandbox that has waited too long for the gateway. That is not its own failure."""

Network = Literal["enforced", "open", "none"]
AgentFailure = Literal["start", "exit", "killed", "timeout", "empty", "too-long", "bad-output", "children", "http"]
ServiceFailure = Literal["turned-away", "dropped"]
"""A request to a running service that says nothing of the agent: it never got there, or no one knows whether it did."""
Unmeasured = Literal["uncollected", "sidecar", "user"]
"""What says nothing of whether the agent's work is right: it passed a limit of Hone's own, or a stand-in failed."""


class ProfileData(TypedDict):
    data: dict[str, str]
    binaryData: dict[str, str]


class Hello(TypedDict):
    pod: str
    network: Network


class StreamPlan(TypedDict):
    event: str | None
    keep: Literal["all", "last"]
    end: str | None


class HttpPlan(TypedDict):
    """How to call a server. The path, the body and the headers' values are templates."""

    port: int
    protocol: Literal["openai", "a2a"] | None
    path: str
    headers: dict[str, str]
    body: Json
    answer: str | None
    stream: StreamPlan
    readyPath: str | None


class StatePlan(TypedDict):
    """How to reset a sidecar, and how to read its state."""

    name: str
    port: int
    resetPath: str
    statePath: str | None


class Plan(TypedDict):
    """How to run the program in this sandbox."""

    command: list[str]
    http: HttpPlan | None
    timeout: float
    concurrency: int
    tree: bool
    profileInEnv: bool
    sidecarPorts: list[int]
    stateful: NotRequired[list[StatePlan]]
    secrets: NotRequired[dict[str, str]]
    """What Secrets add to the headers of requests to a server, by each header's name."""
    models: NotRequired[list[str]]
    """The models that the program may call through the driver."""
    azure: NotRequired[bool]
    """Whether to point Azure OpenAI's client at the driver too."""
    telemetry: NotRequired[bool]
    """Whether to offer the program an endpoint for its spans."""
    profileInto: NotRequired[Literal["workspace", "home"] | None]
    collect: NotRequired[bool]
    """Whether to send back the files that the program leaves in its folder."""
    hiddenTests: NotRequired[bool]
    """Whether the program runs code that an agent left, so that no other task may be within its reach."""


class Check(TypedDict):
    command: list[str]
    timeout: float


class Work(TypedDict):
    lease: str
    task: str
    input: Json
    seed: int
    files: NotRequired[Files]
    """What the program finds in its folder."""
    check: NotRequired[Check]
    """Run this instead of the program, in a copy of the profile."""
    conversation: NotRequired[bool]
    """Whether the gateway gives the user's messages, one for each turn. There is then no input."""
    state: NotRequired[Json]
    """What the sidecars are reset to."""


class TurnsSoFar(TypedDict):
    pod: str
    lease: str
    turns: list[Turn]


class NextTurn(TypedDict):
    """What the user does next. It is empty while a simulated user is still writing, and the driver then asks again."""

    message: NotRequired[Json]
    ended: NotRequired[Ending]
    fault: NotRequired[str]
    """Why it ended in failure."""


class Failure(TypedDict):
    kind: AgentFailure | ServiceFailure | Unmeasured
    message: str
    stderr: str


class Spans(TypedDict):
    lines: str
    """A span a line, in OTLP's JSON. As text, nothing that an agent puts in it can spoil an exchange."""
    fault: str | None
    """Why these may not be all of the attempt's spans."""


class Result(TypedDict):
    """What the driver saw. There is no field for a score."""

    lease: str
    output: str | None
    latencyMs: float
    failure: NotRequired[Failure]
    disturbed: NotRequired[bool]
    """Whether a model call was lost, or held up until the agent gave up, so the result says nothing of the agent."""
    spans: NotRequired[Spans]
    files: NotRequired[Files]
    stderr: NotRequired[str]
    """The end of the stderr of a program that did not fail."""
    transcript: NotRequired[Transcript]
    """The turns of a conversation, and the sidecars' end states. The operator adds the tool calls."""
    secrets: NotRequired[list[str]]
    """The values of Secrets in `output`, `files` or `transcript`. Those are scored as they are, and stored masked."""


class Exchange(TypedDict):
    pod: str
    results: list[Result]
    holding: list[str]
    profile: str | None
    process: NotRequired[int]
    """The process number that the last reply with work gave."""
    want: int


class Reply(TypedDict):
    work: list[Work]
    profile: str | None
    finished: bool
    process: NotRequired[int]
    """The process number. Whenever it or the profile changes, the program is started anew before the work is run."""
    renew: NotRequired[bool]
    """Whether the pod's sidecars are used up. It gets no more work until it has fresh ones, and names no profile."""
