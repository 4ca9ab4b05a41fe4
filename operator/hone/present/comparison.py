"""An evaluation or a comparison in words, with any bad news first. It holds no task's text, so it can be shared."""

import re
from dataclasses import dataclass
from typing import Self

from hone.api import names
from hone.api.base import Gate
from hone.api.comparison import ComparisonStatus, EvaluationStatus, TagScore
from hone.api.criteria import CriterionScore
from hone.api.errors import count
from hone.api.figures import Slice, percent
from hone.api.names import Object
from hone.api.run import RunStatus
from hone.present.criteria import Criteria, named, scores
from hone.present.numbers import Table, amount, counts, out_of, points, share
from hone.present.results import label, use_of, withholding

GOOD = ("better", "no-worse")
_UNITS = {"cost": "USD", "tokens": "tokens", "latency": "ms"}
_SHOWN = _UNITS | {"first_token": "ms"}
_FATES = {"failed": "failed", "unavailable": "could not be checked"}
_TRIES_SHOWN = 5


@dataclass(frozen=True)
class Measured:
    """What every view says of a run's evaluation or comparison, or of why it has none."""

    name: str
    spec: Object
    status: RunStatus
    notes: list[str]
    """What the command that made the run said of it, such as that the two sides' tasks differ."""

    @classmethod
    def of(cls, run: Object) -> Self:
        notes = (names.annotation(run, names.NOTES) or "").splitlines()
        status = RunStatus.model_validate(run.get("status", {}))
        if deployed := status.deployed_agent:
            notes += [*([deployed.message] if deployed.checked else []), *deployed.differences]
        return cls(run["metadata"]["name"], run["spec"], status, notes)

    @property
    def asked(self) -> bool:
        """Whether the run is an evaluation or a comparison, and not a search whose finalist was compared."""
        return "compare" in self.spec or self.status.evaluation is not None

    @property
    def kind(self) -> str:
        return "Evaluation" if self.spec.get("generators") == [] and "compare" not in self.spec else "Comparison"

    @property
    def comparison(self) -> ComparisonStatus | None:
        """The comparison, if any task has a score in both arms."""
        result = self.status.comparison
        return result if result and result.unavailable < result.tasks and self.status.outcome != "failed" else None

    @property
    def evaluation(self) -> EvaluationStatus | None:
        """The evaluation, if any task has a score."""
        result = self.status.evaluation
        return result if result and result.unavailable < result.tasks and self.status.outcome != "failed" else None

    @property
    def blocking(self) -> list[Gate]:
        return [gate for gate in self.comparison.gates if gate.result != "passed"] if self.comparison else []

    @property
    def criteria(self) -> Criteria:
        return Criteria(self.comparison.criteria or [] if self.comparison else [])

    @property
    def criteria_table(self) -> Table:
        scored = self.evaluation
        return scores(scored.criteria or [], scored.confidence) if scored else self.criteria.table

    @property
    def _unmet(self) -> list[CriterionScore]:
        """The criteria that an evaluated agent fails on some task."""
        found = self.evaluation.criteria or [] if self.evaluation else []
        return [each for each in found if each.score is not None and each.score < 1]

    @property
    def too_few_tasks(self) -> bool:
        """Whether the verdict is inconclusive only for want of tasks: the arms score, and agree on every one."""
        result = self.comparison
        if result is None or result.verdict != "inconclusive":
            return False
        return bool(result.baseline) and not (result.wins or result.losses or result.unavailable)

    def accepted(self, verdicts: tuple[str, ...] = GOOD) -> bool:
        """Whether the agent was evaluated, or the comparison has one of these verdicts and passed every gate."""
        if self.comparison:
            return self.comparison.verdict in verdicts and not self.blocking
        return self.evaluation is not None

    @property
    def headline(self) -> str:
        if scored := self.evaluation:
            return f"{share(scored.score)} on {_tasks(scored)}"
        if not self.comparison:
            return f"no result ({self.status.outcome or 'not finished'})"
        verdict = self.comparison.verdict
        gates = [f"the {gate.name} gate {_FATES[gate.result]}" for gate in self.blocking if gate.name != "criteria"]
        setback = self.criteria.setback
        stops = " and ".join(filter(None, [setback, *gates] if self.criteria.blocking else [*gates, setback]))
        if verdict == "worse" and stops:
            return f"worse, and {stops}"
        return f"{stops} (the score alone: {verdict})" if stops else verdict

    @property
    def lead(self) -> list[str]:
        """The gates that stop the change, the criteria that fell, and then the result in a sentence or two."""
        if scored := self.evaluation:
            low, high = share(scored.interval.low), share(scored.interval.high)
            sure = f"Hone is {percent(scored.confidence)} confident that the true score is between {low} and {high}."
            unmet = [f"The agent fails {named(self._unmet)} on some tasks."] if self._unmet else []
            failed = f"{count(scored.failed, 'task')} failed{' at least once' * (scored.repeats > 1)}"
            return [*unmet, f"{'By the scorer, ' * bool(unmet)}{failed}. {sure}"]
        if not self.comparison:
            # A failure goes on to quote the agent, the scorer or the provider, any of which can repeat a task.
            said = self.status.summary
            return [re.split(r"(?<=\.) |\n", said)[0] if self.status.outcome == "failed" else said]
        return [
            *(f"The {gate.name} gate: {gate.message}" for gate in self.blocking),
            *self.criteria.falls,
            self.verdict,
        ]

    @property
    def verdict(self) -> str:
        """A comparison's verdict in a sentence or two, which says so if a criterion tells against it."""
        said = self.comparison.message if self.comparison else ""
        return f"The score alone is {said[:1].lower()}{said[1:]}" if self.criteria.setback else said

    @property
    def figures(self) -> Table:
        """The score, and the use and failures of executions. What was not measured is in `facts` instead."""
        if scored := self.evaluation:
            uses = {name: getattr(scored, name) for name in _SHOWN if getattr(scored, name)}
            rows = [[label(k), amount(v.mean, _SHOWN[k]), amount(v.p95, _SHOWN[k])] for k, v in uses.items()]
            return [["Per execution", "Mean", "p95"], *rows]
        if not (result := self.comparison):
            return []
        low, high = points(result.interval.low), points(result.interval.high)
        spread = f"{percent(result.confidence)} interval {low} to {high}"
        rows = [["Score", share(result.baseline), share(result.candidate), f"{points(result.delta)} points ({spread})"]]
        for name in _SHOWN:
            if (usage := getattr(result, name)) and not (use := use_of(usage)).unavailable:
                rows.append([label(name), *use.mean, f"{use.change} ({use.spread})" if use.change else ""])
        if result.failures.baseline or result.failures.candidate:
            rows.append(["Failures", counts(result.failures.baseline), counts(result.failures.candidate), ""])
        return [["Measure", "Baseline", "Candidate", "Change"], *rows]

    @property
    def tags(self) -> Table:
        if scored := self.evaluation:
            return [["Tag", "Tasks", "Score"], *(_tag(tag, share(tag.score)) for tag in scored.tags)]
        rows = [
            _tag(tag, share(tag.baseline), share(tag.candidate), points(tag.delta))
            for tag in (self.comparison.tags if self.comparison else ())
        ]
        return [["Tag", "Tasks", "Baseline", "Candidate", "Points"], *rows]

    @property
    def facts(self) -> dict[str, str]:
        """What else there is to know, by a label of one word."""
        result = self.evaluation or self.comparison
        if result is None:
            return {}
        facts = {"Tasks": f"{_tasks(result)}{_repeated(result.repeats)}."}
        if result.unavailable:
            facts["Tasks"] += " The means leave out those without a score, and the interval allows for the worst."
        if isinstance(result, EvaluationStatus):
            tries = [f"pass^{k} {share(chance)}" for k, chance in enumerate(result.pass_k, 1)]
            tries[_TRIES_SHOWN - 1 : -1] = []
            facts["Repeats"] = f"The chance that k tries of a task all pass: {', '.join(tries)}." if tries[1:] else ""
            facts["Failures"] = f"{counts(result.failures)}." if result.failures else ""
            unmeasured = [name for name in _UNITS if getattr(result, name) is None]
        else:
            unit = "group" if result.units < result.tasks else "task"
            by = " By the scorer," * bool(result.criteria)
            facts["Tasks"] += f"{by} {count(result.losses, unit)} got worse, and {result.wins:,} got better."
            facts["Gates"] = ", ".join(f"{gate.name} {gate.result}" for gate in result.gates) + "." * bool(result.gates)
            unmeasured = [name for name in _UNITS if use_of(getattr(result, name)).unavailable]
        facts["Unavailable"] = f"{', '.join(unmeasured).capitalize()}: not measured." if unmeasured else ""
        if self.spec.get("models") and self.status.spend.tokens is None and "tokens" in unmeasured:
            facts["Unavailable"] += " The agent's streams do not ask for usage. With budget.tokens, Hone asks for it."
        facts["Withheld"] = withholding(result.withheld)
        return {name: text for name, text in facts.items() if text}

    @property
    def next_step(self) -> tuple[str, list[str]]:
        """What to do next, and the words of the `hone` command that does it."""
        if self.comparison and (self.comparison.losses or any(each.losses for each in self.criteria.changes)):
            return "To read the tasks that got worse", ["tasks", self.name, "--worse"]
        if self.evaluation and (self.evaluation.failed or self._unmet):
            return "To read the tasks that failed", ["tasks", self.name, "--failed"]
        if self.comparison or self.evaluation:
            return "To read the tasks", ["tasks", self.name]
        return "To see more", ["show", self.name]


def _tag(tag: TagScore | Slice, *figures: str) -> list[str]:
    shown = figures if tag.unavailable < tag.tasks else ["unavailable"] * len(figures)
    return [tag.name, out_of(tag.tasks, tag.unavailable), *shown]


def _tasks(result: EvaluationStatus | ComparisonStatus) -> str:
    groups = f" in {count(result.units, 'group')}" if result.units < result.tasks else ""
    return f"{out_of(result.tasks, result.unavailable)} task{'s' * (result.tasks != 1)}{groups}"


def _repeated(repeats: int | None) -> str:
    return f", each run {repeats} times" if repeats and repeats > 1 else ""
