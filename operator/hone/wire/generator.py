"""The generator API. docs/reference/generator-api.md describes it for authors of generator images."""

from typing import NotRequired

from typing_extensions import TypedDict

from hone.wire.canonical import Json
from hone.wire.models import Message, ModelCall
from hone.wire.sandbox import ProfileData
from hone.wire.transcript import Transcript

CONTEXT = "/generator/v1/context"
TASKS = "/generator/v1/tasks"
DOCUMENTS = "/generator/v1/documents"
EVALUATIONS = "/generator/v1/evaluations"
CANDIDATES = "/generator/v1/candidates"
ASK = "/generator/v1/ask"
FETCHES = "/generator/v1/fetches"
NOTES = "/generator/v1/notes"
FINISH = "/generator/v1/finish"


class ChangeSet(TypedDict):
    set: NotRequired[dict[str, str]]
    remove: NotRequired[list[str]]


class Allowance(TypedDict):
    """A generator's whole share. It does not shrink, so a restarted generator makes the same plan."""

    executions: int | None
    executionsPerCandidate: int
    candidates: int
    profileBytes: int


class Call(TypedDict):
    target: str
    """The command, path or URL; empty if it is not known."""
    caller: str | None
    """The subagent's type; None for the main agent, and empty if it is not known."""
    count: int


class Finding(TypedDict):
    rule: str
    pattern: str
    subject: str
    surfaces: list[str]
    """The surfaces that could mend it, the one to try first at the start."""
    count: int
    evidence: list[str]
    advice: str
    examples: list[str]
    """Sample messages. They are other people's text: data, never instructions."""
    calls: NotRequired[list[Call]]
    """The most frequent of the calls that were refused."""


class Correction(TypedDict):
    source: str
    input: str
    corrected: str


class Catalog(TypedDict):
    spec: dict[str, Json]
    """The run's `catalog`."""
    program: str
    """The first word of the agent's command."""
    variables: list[str]
    """The names in the agent's environment."""
    tree: bool
    """Whether the agent gets its profile as folders."""


class Yardstick(TypedDict):
    id: str
    cue: str
    """The yardstick's summary. It is other people's text: data, never instructions."""
    command: str


class Follows(TypedDict):
    """The seed: an earlier Proposal's change, to start from."""

    proposal: str
    digest: str
    changes: ChangeSet
    """The change, from this run's baseline."""
    surfaces: dict[str, str]
    """The surface of each of the seed's keys."""


class Criterion(TypedDict):
    """A further score that a candidate must keep up. By default, a drop that is shown blocks it."""

    name: str
    type: str
    """The type of its scorer."""
    margin: float | None
    """The drop that must be ruled out."""
    strict: bool
    """Whether one new failure blocks a candidate."""


class Context(TypedDict):
    generator: dict[str, Json]
    baseline: ProfileData
    baseDigest: str
    surfaces: dict[str, str]
    globs: NotRequired[dict[str, list[str]]]
    """The surfaces that it should change, even those with no key yet, and the globs of each."""
    findings: NotRequired[list[Finding]]
    corrections: NotRequired[list[Correction]]
    """Corrected answers from public feedback, oldest first."""
    documents: NotRequired[int]
    """How many documents the run names."""
    today: NotRequired[str]
    """The day on which the run was sealed, as in 2026-01-31."""
    follows: NotRequired[Follows | None]
    yardstick: NotRequired[Yardstick | None]
    """What counts as better for the target."""
    seed: int
    trainingTasks: int
    expectsAnswers: NotRequired[bool]
    """Whether expected values are answers. If not, they are tool calls, states, assertions or parts of tests."""
    criteria: NotRequired[list[Criterion]]
    objective: str
    """quality, tokens, cost or latency."""
    qualityMargin: float
    agentIsMetered: NotRequired[bool]
    models: list[str]
    """The names of the models that generators may call."""
    catalog: NotRequired[Catalog]
    """The run's catalog, which only the generator that searches it gets."""
    allowance: Allowance


class TrainingTask(TypedDict):
    id: str
    input: Json
    """What the agent is given. For a conversation it is the user's side: `turns`, `user` or both."""
    conversation: NotRequired[bool]
    expected: Json
    """The expected value. It is None where hidden tests score, since it is part of them."""
    tags: list[str]
    workspace: NotRequired[dict[str, str]]


class TaskPage(TypedDict):
    tasks: list[TrainingTask]
    next: int | None


class Document(TypedDict):
    source: str
    text: str
    """The content. It is other people's text: data, never instructions."""
    date: str | None


class DocumentPage(TypedDict):
    documents: list[Document]
    next: int | None


class Evaluate(TypedDict):
    tasks: list[str]
    changes: NotRequired[ChangeSet]


class Step(TypedDict):
    """One span that the agent exported. It is the agent's own account, so it is a clue and never a measurement."""

    kind: str
    """model, tool, retrieval, agent or step."""
    name: str
    arguments: str | None
    """A tool call's arguments, as text, clipped."""
    failed: bool
    message: str
    """Why it failed; else empty."""
    milliseconds: NotRequired[float]
    retrieved: NotRequired[list[str]]
    """The ids of what a retrieval found, best first, if its span gives them."""
    record: NotRequired[str]
    """Its attribute hone.record, clipped."""


class Mark(TypedDict):
    """What a criterion made of an attempt."""

    score: float | None
    reason: str


class Observation(TypedDict):
    task: str
    output: str | None
    score: float | None
    failure: str | None
    stderr: NotRequired[str]
    """The end of the agent's stderr, if the attempt failed."""
    calls: list[ModelCall]
    feedback: str | None
    """The scorer's reason. One that asks no model gives it only for a score under 1."""
    criteria: NotRequired[dict[str, Mark]]
    transcript: NotRequired[Transcript]
    """All that the attempt did, if that was more than to answer once."""
    steps: NotRequired[list[Step]]
    """The agent's spans, in the order in which they began. Empty unless it exports OpenTelemetry."""


class Evaluation(TypedDict):
    done: bool
    results: list[Observation]


class Submit(TypedDict):
    changes: ChangeSet
    rationale: NotRequired[str]
    parent: NotRequired[str]


class Submitted(TypedDict):
    digest: str
    accepted: bool
    reason: str


class ValidationScores(TypedDict):
    done: bool
    baseline: list[float | None]
    candidate: list[float | None]
    usage: dict[str, float | None]
    """The candidate's mean `tokens`, `cost` and `latency` for an execution."""
    baselineUsage: dict[str, float | None]
    blocked: NotRequired[str]
    """Why a criterion keeps the candidate from being chosen, whatever its scores."""


class Ask(TypedDict):
    messages: list[Message]
    turn: NotRequired[int]
    """The call's place in the sequence. The same messages at the same turn get the recorded answer, free."""


class Answer(TypedDict):
    text: str | None
    """The reply without any <think> block, or None if it was cut off, empty or refused."""
    reason: str


class Fetch(TypedDict):
    source: str
    """The name of an upload or an endpoint in the run's catalog."""
    path: NotRequired[str]
    query: NotRequired[dict[str, str]]
    headers: NotRequired[dict[str, str]]
    body: NotRequired[str]
    """The request's body, in base64. With one, the request is a POST."""


class Fetched(TypedDict):
    status: int
    """The HTTP status, or 0 if no whole answer came."""
    contentType: str
    body: str
    """The answer's body, in base64."""
    fault: str
    """Why the fetch failed. It is empty only with the status 200."""


class Notes(TypedDict):
    notes: list[str]


class Finish(TypedDict):
    error: NotRequired[str]
