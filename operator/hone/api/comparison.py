"""Runs that search for nothing: an evaluation of the agent as it is, and a comparison with a given change."""

from typing import Annotated, Any

from pydantic import Field

from hone.api.base import Count, Gate, Interval, Message, Model, NameRef, Rule, Ruled, Word
from hone.api.criteria import CriterionChanges, CriterionScores
from hone.api.figures import FAILURE_KINDS, Failures, Holdout, Slice, Summary, Usage, Verdict, Withheld
from hone.api.generators import AuthoredChange

MARGIN = 0.05


class Compare(AuthoredChange, Ruled):
    config_map_ref: NameRef | None = None
    """The other profile, whole: a ConfigMap labelled hone.dev/source or hone.dev/target."""
    agent: dict[str, Any] | None = None
    """The fields of the agent that differ. Mappings are merged, env is merged by name, and null removes a field.
    With `$patch: replace` it is the whole agent."""
    models: Annotated[dict[str, Word], Field(max_length=16)] = {}
    """For a name in the run's models, the other entry that answers the candidate's calls to it, as in {main: next}."""
    margin: Annotated[float, Field(ge=0.001, le=0.5)] = MARGIN
    """The drop that must be ruled out for the verdict no-worse; 0.05 is five points."""
    propose: bool = False
    """Make a Proposal of a change that is better or no worse. That is a look at the tasks."""

    rules = (
        Rule(
            "has(self.set) || has(self.remove) || has(self.configMapRef) || has(self.agent) || has(self.models)",
            "say what differs, with set, remove, configMapRef, agent or models",
            lambda given: given.model_fields_set & {"set", "remove", "config_map_ref", "agent", "models"},
        ),
        Rule(
            "!has(self.configMapRef) || !(has(self.set) || has(self.remove))",
            "configMapRef is the whole other profile, so it goes with neither set nor remove",
            lambda given: not (given.config_map_ref and (given.set or given.remove)),
        ),
        Rule(
            "!has(self.propose) || !self.propose || !(has(self.agent) || has(self.models))",
            "propose needs a change of the profile alone, since Hone writes nothing else. Leave out agent and models",
            lambda given: not (given.propose and (given.agent is not None or given.models)),
        ),
    )


class ComparisonStatus(Holdout):
    """How a candidate compares with the baseline. Means, wins and losses are over units: a task, or its group."""

    verdict: Verdict
    """better: the interval lies above zero. worse: below zero. no-worse: neither, and above minus the margin."""
    message: Message
    """The verdict in words, with the drop that is ruled out and what would settle it."""
    ruled_out: float
    """Any drop larger than this is ruled out; 0.03 is three points."""
    tasks_to_settle: Count | None = None
    """For inconclusive: about how many tasks would give a verdict, if the measured difference is the true one."""
    criteria: CriterionChanges | None = None
    """The comparison on each criterion, those that block the change first."""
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
    tags: Annotated[list[Slice], Field(max_length=50)] = []
    """The results by tag: protected tags, then the worst first."""
    gates: Annotated[list[Gate], Field(max_length=20)] = []
    """The gates that stand beside the verdict, such as safety. Any result but passed is a reason not to ship."""


class TagScore(Model):
    name: Word
    """The tag."""
    tasks: Count
    """How many tasks have it."""
    score: float
    """Their mean score."""
    unavailable: Count
    """How many of them lack a score, and are left out of the mean."""


class EvaluationStatus(Model):
    """How the agent scores as it is. Means are over units: a task, or its group."""

    tasks: Count
    """How many tasks were run."""
    units: Count
    """How many independent units they make."""
    score: float
    """The mean score."""
    interval: Interval
    """The confidence interval of the score. It holds whatever the missing scores were."""
    confidence: float
    """The interval's confidence."""
    unavailable: Count
    """How many tasks lack a score, and are left out of the mean."""
    failed: Count
    """How many tasks scored under 1 at least once."""
    repeats: Count
    """How often each task was run."""
    pass_k: Annotated[list[float], Field(max_length=20)] = []
    """With repeats, pass^1, pass^2 and so on: the chance that k tries of a task all score 1."""
    criteria: CriterionScores | None = None
    """The score on each criterion."""
    tags: Annotated[list[TagScore], Field(max_length=50)] = []
    """The results by tag, the worst first."""
    failures: Annotated[dict[str, Count], Field(max_length=FAILURE_KINDS)] = {}
    """Failed attempts, by kind."""
    tokens: Summary | None = None
    """Tokens per execution, if they were measured."""
    cost: Summary | None = None
    """US dollars per execution, if they were measured."""
    latency: Summary | None = None
    """Milliseconds per execution."""
    first_token: Summary | None = None
    """If the agent streams: milliseconds from a model call to its first token."""
    withheld: Withheld | None = None
    """Headers and query parameters of the agent's that Hone did not pass to the provider."""
