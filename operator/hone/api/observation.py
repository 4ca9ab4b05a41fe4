"""The trace summary that `hone observe` prints. A field that is None is unavailable, and `unavailable` says why."""

from typing import Literal

from pydantic import Field

from hone.api.base import Model
from hone.api.figures import Summary
from hone.api.findings import Coverage, Finding
from hone.api.names import Object
from hone.api.trajectory import Trajectory
from hone.wire import generator as wire


class Corruption(Model):
    file: str
    line: int
    kind: Literal["unreadable", "impossible"]
    """What is lost: a whole row if unreadable, or one value if impossible."""
    reason: str


class TokenCounts(Model):
    input: int | None
    """Input tokens, without cached ones."""
    output: int | None
    cache_read: int | None
    cache_write: int | None


class ModelUse(Model):
    calls: int
    tokens: TokenCounts | None


class ToolUse(Model):
    calls: int = 0
    errors: int = 0


class Estimate(Model):
    usd: str | None
    label: str = "An estimate from today's list prices, not what was billed."
    unpriced: dict[str, int]
    """Calls that it leaves out, by model."""


class Turns(Model):
    """Requests to the agent, and how many are recorded as ending in each way."""

    count: int
    completed: int
    interrupted: int
    failed: int


class Outcomes(Model):
    good: int
    bad: int


class Subagent(Model):
    id: str
    type: str | None
    parent: str | None
    """The subagent that started it, or `main`. None if that is unknown or ambiguous."""
    call: str | None
    """The tool call that started it."""
    possible_calls: list[str]
    """The calls that may have started it, if more than one claims it."""
    model_calls: int | None
    tool_calls: int | None


class Call(Model):
    target: str = ""
    """The command, path or URL, with secrets masked; empty if it is not recorded, or is long."""
    caller: str | None = None
    """The subagent's type; None for the main agent, and empty if it is not recorded."""
    count: int


class Diagnosed(Finding):
    calls: list[Call] = []
    """The most frequent of the calls that were refused. They stay out of resources."""
    examples: list[str] = []
    """Text from the evidence, with secrets masked. It stays out of resources."""

    def sent(self) -> wire.Finding:
        return wire.Finding(
            rule=self.rule,
            pattern=self.pattern,
            subject=self.subject,
            surfaces=self.surfaces,
            count=self.count,
            evidence=self.evidence,
            advice=self.advice,
            examples=self.examples,
            calls=[wire.Call(target=each.target, caller=each.caller, count=each.count) for each in self.calls],
        )

    @classmethod
    def received(cls, sent: wire.Finding) -> "Diagnosed":
        """Rebuild a finding from what a generator is sent, which lacks the number of sessions."""
        fields = {name: value for name, value in sent.items() if name != "surfaces"}
        surface, also = next(iter(sent["surfaces"]), None), sent["surfaces"][1:]
        return cls.model_validate(fields | {"surface": surface, "also": also, "sessions": 0})

    def cited(self) -> Finding:
        return Finding(**{name: getattr(self, name) for name in Finding.model_fields})


class Lane(Model):
    """An agent's model and tool calls, in equal slots from the trace summary's start to its end."""

    agent: str
    calls: list[int]
    errors: list[int]


class TraceSummary(Model):
    format: Literal[1] = 1
    coverage: Coverage
    field_coverage: dict[str, Coverage]
    files: int
    rows: int
    sessions: int
    start: str | None
    end: str | None
    model_calls: int
    tool_calls: int
    tool_errors: int
    subagents: int
    tokens: TokenCounts | None
    cost: str | None
    """US dollars, as recorded."""
    estimated_cost: Estimate | None = None
    latency: dict[str, Summary | None] | None
    """Milliseconds, of a `turn`, a `model` call and a `tool` call."""
    failures: dict[str, int]
    """The number of failures, by cause."""
    turns: Turns | None
    outcomes: Outcomes | None
    feedback: int
    models: dict[str, ModelUse]
    tools: dict[str, ToolUse]
    mcp_servers: dict[str, ToolUse]
    skills: dict[str, ToolUse]
    subagent_tree: list[Subagent]
    trajectory: Trajectory | None
    timeline: list[Lane] = Field([], exclude_if=lambda lanes: not lanes)
    """When each agent was at work. Only the web pages use it."""
    unresolved_parents: int
    formats: dict[str, Object]
    """Each format found, with its rows and what only it records."""
    unavailable: dict[str, str]
    lower_bounds: dict[str, str]
    left_out: dict[str, int]
    """What formats repeat by design, and what only looks like a call."""
    not_understood: dict[str, int] = {}
    """Usage fields, kinds of span and files that may hold what is not counted, and how often each was met."""
    skipped: list[str]
    """Files that are no traces."""
    corrupt: int
    """How many receipts there are; `corruption` lists the first 1,000."""
    corruption: list[Corruption]
    withheld: int
    findings: list[Diagnosed]
    advice: list[str]
    """How to capture what is missing."""
