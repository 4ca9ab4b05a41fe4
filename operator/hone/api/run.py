"""ImprovementRun: one search for a better profile, or one comparison or evaluation, and its verdict."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from hone.api.agent import Agent, CodeCheck, Program
from hone.api.base import Count, Digest, Duration, Line, Message, Model, Money, Name, NameRef, Rule, Ruled, Status, Word
from hone.api.budget import RAISE_ONLY, Budget
from hone.api.canary import Canary
from hone.api.catalog import CatalogSpec
from hone.api.comparison import Compare, ComparisonStatus, EvaluationStatus
from hone.api.criteria import DECLARED, Criterion
from hone.api.documents import DocumentSource
from hone.api.figures import FAILURE_KINDS, Agreement, Holdout
from hone.api.findings import FINDINGS, Coverage, EvidenceSpec, Finding, Observed
from hone.api.generators import GeneratorSpec
from hone.api.live import WORKLOADS, DeployedAgent, Live, Workload
from hone.api.models import ModelRole, ModelSpec
from hone.api.tasks import ScorerSpec, Tasks
from hone.api.yardstick import Cue, YardstickSpec
from hone.wire import limits

RunOutcome = Literal[
    "proposed", "no-improvement", "inconclusive", "needs-measurement", "observed", "budget-exhausted", "failed"
]
Resource = Literal["tokens", "cost", "latency"]
Phase = Literal["queued", "pilot", "search", "holdout", "finished"]

NAME_LENGTH = 40
FIXED = "cannot change after creation: only suspend, resumes and a higher budget can. Create another run"


class Target(Model):
    config_map_ref: NameRef
    """The ConfigMap that holds the profile, labelled hone.dev/target."""
    surfaces: Annotated[dict[str, Annotated[list[Word], Field(max_length=32)]], Field(max_length=10)] | None = None
    """The globs of each surface's keys. It replaces the defaults, and a key in no surface cannot change."""
    restart: Annotated[list[Workload], Field(max_length=WORKLOADS)] = []
    """Workloads to roll after each write, reverts included."""


class Gates(Model):
    min_gain: Annotated[float, Field(ge=0, le=0.99)] = 0
    """The gain that the whole interval must lie above; 0.02 is two points."""
    confidence: Annotated[float, Field(ge=0.95, le=0.999999)] = 0.95
    """The confidence of the two-sided interval."""
    max_looks: Annotated[int, Field(ge=1, le=1000)] | None = None
    """A limit on the looks at one held-back task. Without it, each further look is only held to a stricter level."""
    max_cost_increase: Annotated[float, Field(ge=0)] | None = None
    """The rise in the agent's mean cost that its interval must stay under; 0.2 is 20%."""
    max_latency_increase: Annotated[float, Field(ge=0)] | None = None
    """The rise in mean latency that its interval must stay under; 0.2 is 20%."""
    protected_tags: Annotated[list[Word], Field(max_length=20)] = []
    """Tags whose held-back score may not fall."""
    max_profile_bytes: Annotated[int, Field(ge=1, le=limits.PROFILE_BYTES)] = limits.PROFILE_BYTES
    """The largest profile allowed."""
    max_growth_bytes: Annotated[int, Field(ge=0, le=limits.PROFILE_BYTES)] | None = None
    """How much larger than the baseline a candidate may be."""
    max_changed_keys: Annotated[int, Field(ge=1, le=limits.CHANGED_KEYS)] = limits.CHANGED_KEYS
    """How many keys a candidate may change."""
    check: CodeCheck | None = None
    """A command that each candidate which changes code must pass before validation, as part of the static gate."""


class Objective(Model):
    metric: Literal["quality", "tokens", "cost", "latency"] = "quality"
    """What to improve. Any but quality is lowered, while quality is held within the margin."""
    quality_margin: Annotated[float, Field(ge=0.001, le=0.5)] = 0.02
    """The loss of quality that the whole interval must stay within; 0.02 is two points."""

    @property
    def resource(self) -> Resource | None:
        return None if self.metric == "quality" else self.metric


class Measurement(Model):
    seed: Annotated[int, Field(ge=0, le=2**31 - 1)] = 0
    """Seeds the order of tasks, generators and $HONE_SEED. Splits do not depend on it."""
    repeats: Annotated[int, Field(ge=1, le=limits.REPEATS)] = 1
    """Executions of each validation and held-back task. They are averaged, never counted as tasks.
    Unless it is given, a comparison chooses it from how much the baseline disagrees with itself."""
    parallelism: Annotated[int, Field(ge=1, le=limits.PODS)] = 1
    """Pods in each arm."""
    processes: Annotated[int, Field(ge=8, le=256)] = 48
    """About how often each arm starts its server and sidecars anew over the held-back tasks."""
    early_stop: bool = True
    """Drop clearly worse candidates during validation, and stop the holdout once its verdict is clear."""


class ActivationPolicy(Model):
    mode: Literal["automatic", "manual"] = "automatic"
    """automatic writes on approval; manual waits for someone to create an Activation."""
    expires_after: Duration = "168h"
    """How long an approval can be used."""
    canary: Canary | None = None
    """Try the change on a share of real traffic, and write it only if it is within `live`'s margin."""


FIXED_FIELDS = (
    "target",
    "agent",
    "tasks",
    "scorer",
    "criteria",
    "generators",
    "compare",
    "models",
    "objective",
    "gates",
    "measurement",
    "activation",
    "evidence",
    "documents",
    "catalog",
    "yardstick",
    "follows",
    "readOnly",
    "live",
    "replays",
)
_TO_MEASURE = ("target", "agent", "tasks", "budget")
_READ_ONLY = "has(self.readOnly) && self.readOnly"


def _required(field: str) -> Rule:
    return Rule(
        f"has(self.{field}) || ({_READ_ONLY})",
        f"{field} is required, unless readOnly",
        lambda run: getattr(run, field) or run.read_only,
    )


class RunRequest(Ruled):
    """The spec of any run. Unless the run is read-only, it is parsed as a RunSpec."""

    target: Target | None = None
    """What may change. Required unless readOnly, as are agent, tasks and budget."""
    agent: Agent | None = None
    """The agent under test."""
    tasks: Tasks | None = None
    """What it is measured on."""
    scorer: ScorerSpec = ScorerSpec()
    """How an answer is scored. Unless given: exact."""
    criteria: Annotated[list[Criterion], Field(max_length=DECLARED)] | None = None
    """Further scorers. Each is reported, and can block a change, but only `scorer` can show a gain."""
    generators: Annotated[list[GeneratorSpec], Field(max_length=64)] | None = None
    """Where candidates come from. Unless given, every generator that applies. With none, the run is an evaluation."""
    compare: Compare | None = None
    """A change to compare with the agent as it is, on every task, in place of a search."""
    models: Annotated[list[ModelSpec], Field(max_length=16)] = []
    """The only models that can be called. Every call to them is metered."""
    objective: Objective = Objective()
    """What better means. Unless given: higher quality."""
    budget: Budget | None = None
    """What the whole run may spend. Raising it resumes an exhausted run."""
    gates: Gates = Gates()
    """What a candidate must show."""
    measurement: Measurement = Measurement()
    """How it is measured."""
    activation: ActivationPolicy = ActivationPolicy()
    """What follows approval."""
    evidence: EvidenceSpec | None = None
    """Traces and feedback from real use. Their findings choose among the default generators, and go in the Proposal."""
    documents: Annotated[list[DocumentSource], Field(max_length=32)] = []
    """What generators may take knowledge from: Markdown, plain text, or rows of {source, text, date}.
    A file may also be a folder, a compressed file or a tar archive."""
    catalog: CatalogSpec | None = None
    """Where to look for a missing skill, tool, server or subagent. It adds the generator `catalog` to the others."""
    live: Live | None = None
    """How to measure the change in production once it is written."""
    replays: Name | None = None
    """Set by Hone for live.replay: the Activation whose change this run measures again. It proposes nothing."""
    yardstick: YardstickSpec | None = None
    """Whether the run heeds its target's yardstick. Unless given, as the chart says."""
    follows: Name | None = None
    """An earlier Proposal for the same target to start from.

    Its change, rebased on the target's present bytes, seeds the search, and its reviewers' comments are a finding.
    """
    read_only: bool = False
    """Only observe the evidence: no Job, model call or write to a target."""
    suspend: bool = False
    """Stops the sandboxes and keeps recorded work."""
    resumes: Annotated[int, Field(ge=0, le=2**31 - 1)] = 0
    """Raise it to go on with a run that gave up on a fault, from the work that it has recorded."""

    rules = (
        *(
            Rule(f"has(self.{f}) == has(oldSelf.{f}) && (!has(self.{f}) || self.{f} == oldSelf.{f})", f"{f} {FIXED}")
            for f in FIXED_FIELDS
        ),
        *map(_required, _TO_MEASURE),
        Rule("has(self.budget) == has(oldSelf.budget)", RAISE_ONLY),
        Rule(
            f"has(self.evidence) || !({_READ_ONLY})",
            "readOnly needs evidence",
            lambda run: run.evidence or not run.read_only,
        ),
        Rule(
            f"!has(self.follows) || !({_READ_ONLY})",
            "follows seeds a search, and a readOnly run has none",
            lambda run: not (run.follows and run.read_only),
        ),
        Rule(
            "!has(self.compare) || !has(self.generators) || size(self.generators) == 0",
            "compare takes the place of a search. Leave out generators",
            lambda run: not (run.compare and run.generators),
        ),
        Rule(
            f"!has(self.compare) || !({_READ_ONLY})",
            "compare runs the agent, and a readOnly run does not",
            lambda run: not (run.compare and run.read_only),
        ),
        Rule(
            "has(self.target) || !(has(self.evidence) && has(self.evidence.feedback) && self.evidence.feedback)",
            "evidence.feedback needs target, whose feedback it reads",
            lambda run: run.target or not (run.evidence and run.evidence.feedback),
        ),
        Rule(
            "!has(self.live) || self.live.type != 'rollout'"
            " || (has(self.target) && has(self.target.restart) && size(self.target.restart) > 0)",
            "live needs a type, or else target.restart, whose rollout it watches",
            lambda run: not run.live or run.live.type != "rollout" or (run.target and run.target.restart),
        ),
        Rule(
            "!has(self.activation) || !has(self.activation.canary)"
            " || (has(self.live) && self.live.type in ['prometheus', 'feedback'])",
            "activation.canary needs live with the type prometheus or feedback, which names its measure",
            lambda run: not run.activation.canary or (run.live and run.live.type in ("prometheus", "feedback")),
        ),
    )

    @classmethod
    def parse(cls, value: Any, where: str) -> Self:
        if cls is RunRequest and not (isinstance(value, dict) and value.get("readOnly")):
            return RunSpec.parse(value, where)  # type: ignore[return-value]
        return super().parse(value, where)

    @property
    def evaluates(self) -> bool:
        """Whether the run only measures the agent as it is."""
        return self.generators == [] and not (self.compare or self.replays or self.read_only)


class RunSpec(RunRequest):
    target: Target
    agent: Agent
    tasks: Tasks
    budget: Budget

    @property
    def searches(self) -> bool:
        """Whether generators give the run its candidates."""
        return not (self.evaluates or self.compare or self.replays)

    def scorers(self) -> dict[str, ScorerSpec]:
        """The scorer that decides and then each criterion, by the field that names it."""
        return {"scorer": self.scorer} | {f"criteria[{i}]": each for i, each in enumerate(self.criteria or [])}

    def programs(self) -> dict[str, Program]:
        """Each of the user's programs, by the field that names it."""
        found: dict[str, Program | None] = {"agent": self.agent}
        found |= {f"{field}.container": each.container for field, each in self.scorers().items()}
        found |= {f"agent.sidecars[{i}]": sidecar for i, sidecar in enumerate(self.agent.sidecars)}
        found |= {f"generators[{i}].container": each.container for i, each in enumerate(self.generators or [])}
        return {field: program for field, program in found.items() if program}


class Use(Model):
    executions: Count = 0
    """Executions started, retries included."""
    tokens: Count | None = None
    """Tokens charged, cached ones included; absent if the run names no model."""
    usd: Money | None = None
    """What they cost; absent unless every model has a price."""


class SpendLine(Use):
    phase: Literal["pilot", "search", "holdout", "report"]
    """The phase in which it was spent."""
    role: ModelRole
    """The role that spent it."""
    calls: Count = 0
    """Requests to providers, retries included."""


class Spend(Use):
    duration: Duration = "0s"
    """Time active."""
    unconfirmed_tokens: Count | None = None
    """The part of tokens that is the worst case of calls that are in flight, or whose usage never arrived."""
    breakdown: Annotated[list[SpendLine], Field(max_length=16)] = []
    """The spend by phase and role."""


class Progress(Model):
    done: Count = 0
    """Executions with a final result."""
    planned: Count = 0
    """Executions asked for so far. It grows as the run goes on."""
    reused: Count | None = None
    """How many of those done are baseline results reused from an earlier run, which cost nothing."""


class SplitCounts(Model):
    train: Count
    """Tasks that generators see."""
    validation: Count
    """Tasks that can choose the finalist."""
    holdout: Count
    """Tasks held back."""
    duplicates: Count
    """Rows left out because another has the same input and expected value."""
    overlap: Count
    """Rows that left the training side because their input, a near copy or their group is also on the other."""
    kept_back: Count
    """Tasks moved to the holdout because an earlier run held them back."""
    worn: Count
    """Held-back tasks left out because they have been looked at maxLooks times."""
    seen: Count = 0
    """Tasks that cannot prove a gain in this run, because a generator or a person has seen them."""


class GeneratorStatus(Model):
    name: Word
    """The generator."""
    type: Word
    """Its type."""
    state: Literal["selected", "skipped", "failed"]
    """Whether it takes part."""
    reason: Message
    """Why it was selected or skipped, or why it failed."""
    reason_code: Word | None = None
    """Why it failed, as a code in PascalCase."""
    notes: Annotated[list[Line], Field(max_length=limits.NOTES)] = []
    """What a search of the catalog found, and what became of each find."""
    candidates: Count = 0
    """How many candidates it submitted."""
    spend: Use = Use()
    """Its own calls, and what measuring for it took."""
    best_gain: float | None = None
    """Its best candidate's gain on the validation tasks that it was given, once the search has closed."""


class FailureCount(Model):
    kind: Word
    """How the execution failed."""
    count: Count
    """How often, in all phases."""
    message: Message
    """The first such failure."""


class RunStatus(Status):
    phase: Phase | None = None
    """Where the run is."""
    outcome: RunOutcome | None = None
    """How it ended. The Ready condition says what to do next."""
    reason_code: Word | None = None
    """Why it ended so, as a code in PascalCase."""
    manifest: Digest | None = None
    """The digest of everything sealed before the first execution."""
    deployed_agent: DeployedAgent | None = None
    """Where the agent came from, and what its sandbox leaves out or overrides."""
    splits: SplitCounts | None = None
    """What became of the rows."""
    coverage: Coverage | None = None
    """How much of what happened the evidence shows."""
    evidence: Observed | None = None
    """What the evidence holds."""
    findings: Annotated[list[Finding], Field(max_length=FINDINGS)] = []
    """The recurring problems diagnosed from the evidence, the weightiest first."""
    yardstick: Cue | None = None
    """What counts as better for the target, if yardsticks are on and it has one. It gates nothing."""
    spend: Spend = Spend()
    """What it has used of its budget."""
    progress: Progress = Progress()
    """How far it is."""
    generators: Annotated[list[GeneratorStatus], Field(max_length=64)] = []
    """Each generator, selected or skipped."""
    failures: Annotated[list[FailureCount], Field(max_length=FAILURE_KINDS)] = []
    """Failed executions, by kind."""
    max_tokens_per_task: Count | None = None
    """The spec's limit, or else what the pilot set aside for a task, which may use more."""
    judge: Agreement | None = None
    """How the judge compares with the run's labelled examples."""
    openings: Count = 0
    """How often someone has opened or exported its held-back tasks. The first time counts as a look."""
    evaluation: EvaluationStatus | None = None
    """How the agent scores as it is, for a run with no generators."""
    comparison: ComparisonStatus | None = None
    """How the change, or a search's finalist, compares with the baseline."""
    replayed: Holdout | None = None
    """What a replay measured."""
    proposal: Name | None = None
    """The Proposal, if the outcome is proposed."""
    void_proposal: Word | None = None
    """The UID of its Proposal, from when a review of that is found to be void until it is published again."""
