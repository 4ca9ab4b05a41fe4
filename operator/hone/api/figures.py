"""The figures in a Proposal. Each one recomputes from the receipts and the sealed manifest."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Digest, Interval, Message, Model, Word
from hone.api.candidate import Score
from hone.api.criteria import CriterionChanges

Method = Literal["mcnemar-exact", "betting"]
Verdict = Literal["better", "no-worse", "worse", "inconclusive"]
FAILURE_KINDS = 32
WITHHELD = 8
"""How many names of withheld headers are kept."""
Withheld = Annotated[list[Word], Field(max_length=WITHHELD)]
NO_SPANS = "The agent exported no OpenTelemetry spans on held-back tasks."


def percent(confidence: float) -> str:
    """Format a confidence as a percentage, as the gates' messages do, but never rounded up to 100%."""
    return f"{100 * confidence:.{4 if confidence < 0.9999 else 10}g}%"


class Holdout(Score):
    """The comparison on held-back tasks. Means, wins and losses are over units: a unit is a task, or its group."""

    units: Count
    """How many independent units the tasks make."""
    interval: Interval
    """The confidence interval of the gain."""
    confidence: float
    """The interval's confidence."""
    task_delta: float
    """The gain with each task weighted equally, whatever its group."""
    wins: Count
    """Units on which the candidate scored higher."""
    losses: Count
    """Units on which it scored lower."""
    method: Method
    """The test, chosen before anything ran."""
    looks: Count
    """How many runs, this one included, have measured the most used of these tasks."""
    stopped_early: bool = False
    """Whether the verdict was clear before all held-back tasks ran. The interval allows for that; delta does not."""
    all_tasks: Count | None = None
    """After an early stop, how many tasks were held back, whether they ran or not."""
    stage_confidence: float | None = None
    """The stricter confidence used where the test ended, so that `confidence` holds wherever it might have."""
    reused: Count = 0
    """How many of the baseline's results come from an earlier run. Only for an agent declared deterministic."""
    verdict: Verdict | None = None
    """What the interval shows. A Proposal has better or no-worse. Absent before version 3 of the assessment."""
    margin: float | None = None
    """The drop that must be ruled out for the verdict no-worse."""
    repeats: Count | None = None
    """How often each arm ran each task."""
    unseen: Score | None = None
    """If a generator or a person had seen some of the tasks: the scores on the others, which alone can show a gain."""


def ruled_out(held: Holdout) -> str:
    """Say what a change that is no worse has shown."""
    drop = f"a drop of more than {-100 * held.interval.low:.1f} points" if held.interval.low < 0 else "any drop"
    return f"{drop} is ruled out" + (f", against a margin of {100 * held.margin:g} points" if held.margin else "")


class Summary(Model):
    mean: float
    """The mean per execution."""
    p95: float
    """The 95th percentile."""
    max: float
    """The largest."""


class Usage(Model):
    """Both arms' use of tokens, money or time. Either it is unavailable, or the other fields are set."""

    unavailable: Message | None = None
    """Why it was not measured."""
    unit: Word | None = None
    """What the figures count."""
    baseline: Summary | None = None
    """The baseline's use."""
    candidate: Summary | None = None
    """The candidate's use."""
    change: float | None = None
    """The relative change of the mean; 0.2 is 20% more."""
    interval: Interval | None = None
    """The confidence interval of the relative change."""
    method: Word | None = None
    """How the interval was found."""


class TrajectoryMeans(Model):
    """Mean work per execution. A figure that any compared execution did not record is left out."""

    tool_calls: float | None = None
    """Calls of tools."""
    repeated_calls: float | None = None
    """Calls with the tool and arguments of an earlier one."""
    tool_output_bytes: float | None = None
    """Bytes that tools showed to the model."""
    edits: float | None = None
    """Calls of an editing tool that succeeded."""
    edit_payload_bytes: float | None = None
    """Bytes in the arguments of editing tools."""
    gross_mutation_bytes: float | None = None
    """Bytes added plus bytes removed."""
    net_mutation_bytes: float | None = None
    """Bytes added minus bytes removed."""
    revisits: float | None = None
    """Edits of lines that the agent had itself written."""


class Trajectories(Model):
    """The work that the arms did, by the agent's own spans. No gate reads it. If unavailable, no other field is set."""

    unavailable: Message | None = None
    """Why the arms could not be compared."""
    tasks: Count | None = None
    """Held-back tasks that both arms got fully right, and for which both have spans."""
    baseline: TrajectoryMeans | None = None
    """The baseline's work on those tasks."""
    candidate: TrajectoryMeans | None = None
    """The candidate's work on those tasks."""


class Failures(Model):
    baseline: Annotated[dict[str, Count], Field(max_length=FAILURE_KINDS)]
    """The baseline's failed attempts on held-back tasks, by kind."""
    candidate: Annotated[dict[str, Count], Field(max_length=FAILURE_KINDS)]
    """The candidate's failed attempts on held-back tasks, by kind."""


class Slice(Score):
    name: Word
    """The tag, or the expected value."""


class Receipts(Model):
    digest: Digest
    """The digest of all the run's receipts, in the order recorded."""
    count: Count
    """How many there are."""


class Agreement(Model):
    examples: Count
    """Labelled examples that the judge scored."""
    agreed: Count
    """Examples for which its score and the label were on the same side of 0.5."""
    unreadable: Count
    """Examples for which it gave no score. They count as disagreement."""


class FrontPoint(Model):
    name: Word
    """A Candidate, or baseline."""
    quality: float
    """Its mean score on validation."""
    tokens: float | None = None
    """Its mean tokens per execution."""
    cost: float | None = None
    """Its mean cost, in US dollars."""
    latency: float | None = None
    """Its mean latency, in milliseconds."""


class Figures(Model):
    holdout: Holdout
    """The comparison on held-back tasks, which gives the verdict."""
    criteria: CriterionChanges | None = None
    """The comparison on each criterion."""
    validation: Score | None = None
    """The validation scores by which this candidate was chosen."""
    tokens: Usage
    """Tokens per execution."""
    cost: Usage
    """Cost per execution."""
    latency: Usage
    """Time per execution."""
    first_token: Usage | None = None
    """If the agent streams: the time from a model call to its first token, as a mean over an execution's calls."""
    withheld: Withheld | None = None
    """Headers and query parameters of the agent's that Hone did not pass to the provider."""
    failures: Failures
    """Executions that failed."""
    trajectory: Trajectories | None = None
    """How much work the arms did on the way to a right answer."""
    tags: Annotated[list[Slice], Field(max_length=50)] = []
    """Held-back results by tag: protected tags, then the worst first."""
    worse: Annotated[list[Slice], Field(max_length=10)] = []
    """Expected values, shared by five held-back tasks or more, on which the candidate scored lower."""
    objective: Word = "quality"
    """What the run set out to improve."""
    front: Annotated[list[FrontPoint], Field(max_length=20)] = []
    """The profiles that no other beat on quality, cost and latency at once, on validation."""
    judge: Agreement | None = None
    """How the judge compares with the run's labelled examples."""
    network_isolation: Literal["enforced", "open", "none"]
    """enforced: each pod found the network closed. open: one did not. none: there was no sandbox."""
    egress: bool = False
    """Whether the agent could reach addresses that the run named, unmetered."""
    provider_tools: bool | None = None
    """True if the agent used a provider's own tools or tiers, whose reach and fees Hone does not see."""
    image: Message | None = None
    """The image IDs that both arms ran."""
    receipts: Receipts
    """The receipts that these figures come from."""

    @property
    def searched(self) -> bool:
        """Whether a search chose the change. If not, no task was held back from anything."""
        return self.validation is not None or self.holdout.verdict is None
