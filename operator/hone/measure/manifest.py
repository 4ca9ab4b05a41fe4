"""The sealed manifest: everything that a run's figures depend on, fixed before its first execution."""

import bisect
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Annotated, Literal

from hone.api.agent import Agent
from hone.api.base import Model, TargetRef
from hone.api.budget import Budget
from hone.api.catalog import CatalogSpec
from hone.api.comparison import MARGIN
from hone.api.criteria import Criterion
from hone.api.figures import Method
from hone.api.findings import FINDINGS, Coverage, Finding, Observed
from hone.api.formats import up_to
from hone.api.generators import Changes, GeneratorSpec
from hone.api.live import DeployedAgent, Live, Workload
from hone.api.models import Allowance, ModelRole, ModelSpec, Price
from hone.api.observation import Diagnosed
from hone.api.pod_parts import GivenObject
from hone.api.run import ActivationPolicy, Gates, Measurement, Objective, SplitCounts
from hone.api.tasks import MAX_TURNS, LabelledAnswer, ScorerProgram, ScorerSpec
from hone.api.yardstick import Cue
from hone.tasks.task import Task
from hone.wire.canonical import fingerprint
from hone.wire.generator import Correction


class Share(Model):
    """One generator's part in the search."""

    name: str
    spec: GeneratorSpec
    reason: str
    candidates: int
    """How many candidates it may submit; 0 if it is skipped."""
    executions: int | None = None
    surfaces: list[str] | None = None
    """The surfaces that findings chose for it; None means all."""
    searches: bool = False
    """Whether it may fetch from the run's catalog."""
    waits: bool = False
    """Whether it starts only when the catalog has been searched."""


class SealedEvidence(Model):
    """What the run knows from traces and feedback, without secrets or anything that repeats a held-back task."""

    coverage: Coverage
    observed: Observed
    findings: list[Diagnosed]
    corrections: list[Correction]

    def cited(self) -> list[Finding]:
        return [finding.cited() for finding in self.findings]


class SealedCatalog(Model):
    spec: CatalogSpec
    endpoints: dict[str, str]
    """The digest of each Secret's baseUrl."""


class SealedSource(Model):
    """What was downloaded for a remote source."""

    field: str
    """The source's place in the spec."""
    secret: str
    endpoint: str
    """The digest of its address."""
    files: dict[str, str]
    """The digest of each file, by its path from that address."""


class SealedFollowing(Model):
    proposal: str
    changes: Changes
    """Its change, as it applies to this run's baseline."""
    seed: str | None
    """The digest of the profile that this gives; None if the baseline has the change already."""
    sent_back: bool
    """Whether it was rejected, or changes were requested."""
    finding: Diagnosed | None


class SealedComparison(Model):
    """The variant that is compared with the baseline, where the spec gives it and no search finds it."""

    variant: str
    """The digest that its trials and receipts carry. It is that of its profile if the arms differ in nothing else."""
    profile: str
    agent: Agent | None = None
    """Its own agent, if that or its folder differs from the baseline's."""
    folder: str | None = None
    models: dict[str, str] = {}
    """The entries of the run's models that answer it in place of others, by those others' names."""
    margin: float
    propose: bool = False


class Opened(Model):
    """How an earlier draft of the change did on a task, when a person read that."""

    score: float
    luck: float
    """The part of the draft's losses which its wins made up for."""
    share: float
    """The part of the draft's losses which this task was."""


class SealedYardstick(Model):
    cue: Cue | None = None
    """The summary of the target's yardstick, or None if it had none."""
    withheld: bool = False
    """Whether the decision repeats a held-back task, so that generators are not told of it."""


class SealedModel(Model):
    name: str
    model: str
    secret: str
    endpoint: str
    """The digest of its baseUrl."""
    price: Price | None
    roles: list[ModelRole]
    api: Literal["openai", "anthropic"]
    max_output_tokens: int | None = None
    concurrency: int
    allowance: Allowance | None = None
    forward: list[str] | None = None
    azure: Literal[True] | None = None
    """Whether its address has one of Azure OpenAI's forms, so that the agent may be using Azure's client."""

    def spec(self) -> ModelSpec:
        fields = self.model_dump(exclude={"secret", "endpoint", "azure"})
        return ModelSpec.model_validate(fields | {"secretRef": {"name": self.secret}})


SCORER = "scorer"
"""The lane of the scorer that decides. Those of the criteria start with it."""


class SealedScorer(Model):
    spec: ScorerSpec
    pass_fail: bool
    version: int

    def applies(self, task: Task) -> bool:
        return True


class SealedCriterion(SealedScorer):
    spec: Criterion
    selective: bool
    """Whether it has an expected value, and so applies only to the tasks that have one for it."""

    def applies(self, task: Task) -> bool:
        return not self.selective or self.spec.name in task.criteria


class BudgetPlan(Model):
    validation_tasks: int
    """How many validation tasks, from the start of their order, a candidate gets at most."""
    reserve: int
    """Executions set aside for the final measurement."""
    generators: list[Share]
    pilot_tasks: int = 0
    rounds: list[int] = []
    """The numbers of validation tasks after which racing may drop a candidate."""

    def selected(self) -> list[Share]:
        return [share for share in self.generators if share.candidates]


class Stage(Model):
    """A place where the final measurement may stop."""

    tasks: int
    confidence: float
    """This stage's confidence. The stages' chances of error add up to the run's."""

    @classmethod
    def last(cls, tasks: int, confidence: float, early: Sequence["Stage"]) -> "Stage":
        return cls(tasks=tasks, confidence=round(confidence + sum(1 - each.confidence for each in early), 12))

    def applied(self, gates: Gates) -> Gates:
        return gates.model_copy(update={"confidence": self.confidence})


ASSESSMENT = 4
"""The version of the statistics and gates that a run is sealed with today. docs/concepts/statistics.md lists them."""


class Versions(Model):
    """The methods that give a run's figures. A record is always recomputed by those that it names."""

    assessment: Annotated[int, up_to(ASSESSMENT, "A run's assessment")] = 1
    scorer: int = 1


class Manifest(Model):
    format: Annotated[Literal[1], up_to(1, "A manifest")] = 1
    hone: str
    versions: Versions = Versions()
    run: str
    run_uid: str
    namespace: str
    tenant: str
    """The namespace's UID. It pays, and it alone may read the run."""
    target: TargetRef
    base_digest: str
    surfaces: dict[str, list[str]]
    tasks_digest: str
    """The digest of the tasks, their splits and their order."""
    splits: SplitCounts
    agent: Agent
    folder: str | None
    """Where, with --local, a command's files are looked for."""
    scorer: ScorerSpec
    pass_fail: bool
    criteria: list[SealedCriterion] = []
    max_turns: int = MAX_TURNS
    method: Method
    gates: Gates
    measurement: Measurement
    confirmations: int
    """How many further repeats the budget sets aside for a safety task that seems to regress."""
    budget: Budget
    plan: BudgetPlan
    activation: ActivationPolicy
    early_stages: list[Stage] = []
    suspects: list[str] = []
    """Tasks that stopped an earlier change, by safety or a strict criterion. One clean answer does not clear them."""
    processes: list[int] = []
    """The held-back tasks at which each arm starts its server and sidecars anew."""
    models: list[SealedModel] = []
    services: dict[str, str] = {}
    """The digest of the address in the Secret of each agent that is already running."""
    objective: Objective = Objective()
    evidence: SealedEvidence | None = None
    follows: SealedFollowing | None = None
    yardstick: SealedYardstick | None = None
    """What the run knows of the target's yardstick, or None if yardsticks were off."""
    restart: list[Workload] = []
    live: Live | None = None
    deployed_agent: DeployedAgent = DeployedAgent()
    given: list[GivenObject] = []
    """The ConfigMaps and Secrets that its programs read, other than the target."""
    replays: str | None = None
    """The Activation that the run replays. The base is then the prior bytes, and the finalist the target's."""
    evaluates: bool = False
    """Whether it only measures the baseline."""
    compares: SealedComparison | None = None
    pooled: bool = False
    """Whether it measures tasks of every split, as an evaluation, a comparison and a single authored change do."""
    chooses_repeats: bool = False
    opened: dict[str, Opened] = {}
    """The tasks that a person picked out while working on a change to this baseline, by id."""
    catalog: SealedCatalog | None = None
    documents_digest: str | None = None
    remote_sources: list[SealedSource] = []
    today: str = ""
    """The day of sealing: what a generator dates and expires things by, however late it is restarted."""

    def at_look(self, look: int) -> "Manifest":
        """Return the sealed manifest with the stricter confidence of the k-th look at its held-back tasks.

        The first look keeps the run's whole chance of error, and the chances of all looks add up to twice that.
        """
        if look <= 1 or self.versions.assessment < 2:
            return self

        def stricter(confidence: float) -> float:
            return round(1 - (1 - confidence) * 2 / (look * (look + 1)), 12)

        gates = self.gates.model_copy(update={"confidence": stricter(self.gates.confidence)})
        early = [Stage(tasks=each.tasks, confidence=stricter(each.confidence)) for each in self.early_stages]
        return self.model_copy(update={"gates": gates, "early_stages": early})

    def with_repeats(self, repeats: int | None) -> "Manifest":
        """Return the sealed manifest with the repeats that the run chose, which it does before either arm starts."""
        if not self.chooses_repeats or not repeats or repeats == 1:
            return self
        # Each repeat has processes of its own, so fewer parts give as many pairs of them.
        parts = self.processes[::-repeats][::-1]
        measurement = self.measurement.model_copy(update={"repeats": repeats})
        return self.model_copy(update={"measurement": measurement, "method": "betting", "processes": parts})

    @property
    def proves(self) -> bool:
        """Whether the run can lead to a Proposal, and so takes a look at its tasks."""
        return not (self.evaluates or self.replays or (self.compares and not self.compares.propose))

    @property
    def agents(self) -> list[Agent]:
        """The baseline's agent, and then the candidate's if that is another."""
        return [self.agent, *([self.compares.agent] if self.compares and self.compares.agent else [])]

    @cached_property
    def scorers(self) -> dict[str, SealedScorer]:
        """The scorer that decides and then each criterion, by the lane in which an answer waits for it."""
        main = SealedScorer(spec=self.scorer, pass_fail=self.pass_fail, version=self.versions.scorer)
        return {SCORER: main, **{f"{SCORER}-{number}": each for number, each in enumerate(self.criteria, 1)}}

    @cached_property
    def containers(self) -> dict[str, ScorerProgram]:
        """The scorers that need a sandbox, by their lane."""
        return {lane: each.spec.container for lane, each in self.scorers.items() if each.spec.container}

    @property
    def scores_tool_calls(self) -> bool:
        return any(each.spec.type == "tool-calls" for each in self.scorers.values())

    @cached_property
    def named_tools(self) -> list[str]:
        """The tools that scorers compare or forbid."""
        options = filter(None, (each.spec.tool_calls for each in self.scorers.values()))
        return [name for each in options for name in (*(each.only or ()), *(each.forbidden or ()))]

    @property
    def has_strict_criterion(self) -> bool:
        return any(each.spec.strict for each in self.criteria)

    @property
    def tasks_at_once(self) -> int:
        return max(agent.tasks_at_once for agent in self.agents)

    @property
    def differs_in_profile_alone(self) -> bool:
        return not (self.compares and (self.compares.agent or self.compares.models))

    def profile_of(self, variant: str) -> str:
        return self.compares.profile if self.compares and variant == self.compares.variant else variant

    def models_for(self, role: ModelRole) -> list[SealedModel]:
        return [model for model in self.models if role in model.roles]

    @property
    def findings(self) -> list[Diagnosed]:
        """A reviewer's comments, then what the evidence suggests."""
        review = [self.follows.finding] if self.follows and self.follows.finding else []
        return [*review, *(self.evidence.findings if self.evidence else ())][:FINDINGS]

    @property
    def sent_back(self) -> str | None:
        """The digest of the candidate that a reviewer has already declined."""
        return self.follows.seed if self.follows and self.follows.sent_back else None

    @property
    def cue(self) -> Cue | None:
        return self.yardstick.cue if self.yardstick else None

    @property
    def has_pilot(self) -> bool:
        """Whether a pilot must first find what to set aside from a search, for the final measurement."""
        return self.budget.meters_models and bool(self.models) and not (self.evaluates or self.compares)

    @property
    def labelled_examples(self) -> list[LabelledAnswer]:
        return self.scorer.judge.examples if self.scorer.judge else []

    @property
    def quality_gates(self) -> Gates:
        """The gates with the bar that quality must clear: a gain, or else a loss within the margin."""
        holds = self.objective.resource or self.compares
        return self.gates.model_copy(update={"min_gain": -self.margin}) if holds else self.gates

    @property
    def easiest_gates(self) -> Gates:
        """The gates that the fewest tasks can pass. A comparison passes by a clear gain too."""
        return self.gates if self.compares else self.quality_gates

    @property
    def margin(self) -> float:
        """The drop that must be ruled out for the verdict no-worse."""
        own = self.objective.quality_margin if self.objective.resource else MARGIN
        return self.compares.margin if self.compares else own

    @property
    def shares_image(self) -> bool:
        """Whether the arms name the same images, for the agent and its sidecars, and so must run the same ones."""
        first, last = (
            None if agent.service else (agent.image, {each.name: each.image for each in agent.sidecars})
            for agent in (self.agents[0], self.agents[-1])
        )
        return first == last

    @property
    def judges_latency(self) -> bool:
        return self.objective.metric == "latency" or self.gates.max_latency_increase is not None

    @property
    def protected_tags(self) -> set[str]:
        return {tag.casefold() for tag in self.gates.protected_tags}

    @property
    def stages(self) -> list[Stage]:
        return [*self.early_stages, Stage.last(self.splits.holdout, self.gates.confidence, self.early_stages)]

    def stage_at(self, tasks: int) -> Stage:
        """The stage that ends after so many held-back tasks."""
        return next((each for each in self.early_stages if each.tasks == tasks), self.stages[-1])

    @property
    def validation_rounds(self) -> list[int]:
        return [*self.plan.rounds, self.plan.validation_tasks]

    # Tasks are numbered in the sealed order: holdout, validation, train, then retired.

    @property
    def holdout(self) -> range:
        return range(self.splits.holdout)

    @property
    def validation(self) -> range:
        return range(self.splits.holdout, self.splits.holdout + self.plan.validation_tasks)

    @property
    def train(self) -> range:
        start = self.splits.holdout + self.splits.validation
        return range(start, start + self.splits.train)

    @property
    def pilot(self) -> range:
        return (self.train or self.validation or self.holdout)[: self.plan.pilot_tasks]

    @property
    def repeats(self) -> range:
        return range(self.measurement.repeats)

    @property
    def second_pass(self) -> range:
        """The repeats in which the held-back tasks run again, if it is unclear whether processes explain a gain."""
        return range(len(self.repeats), len(self.repeats) * (2 if self.processes else 1))

    @property
    def confirming_repeats(self) -> range:
        return range(self.second_pass.stop, self.second_pass.stop + self.confirmations)

    def process_of(self, task: int, repeat: int) -> int:
        """Number the set of processes that serves this trial of the final measurement. Sets are never shared."""
        if not self.processes:
            return 0
        passes = self.second_pass.stop
        if repeat >= passes:
            return (len(self.processes) + 1) * passes + repeat
        return bisect.bisect_right(self.processes, task) * passes + repeat

    def seed_for(self, task: str, repeat: int) -> int:
        """Return the seed of a task's repeat, which is the same in every arm."""
        return _seed(self.measurement.seed, task, repeat)


@lru_cache(maxsize=2048)
def _seed(run_seed: int, task: str, repeat: int) -> int:
    """Derive a trial's seed. It is cached, since each arm needs it when a task goes out and when it comes back."""
    return int(fingerprint(run_seed, task, repeat)[:8], 16) >> 1
