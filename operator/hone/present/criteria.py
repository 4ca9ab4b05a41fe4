"""A run's criteria in words: which block a change, which fell without blocking it, and the figures of each."""

from collections.abc import Sequence
from dataclasses import dataclass

from hone.api.criteria import CriterionChange, CriterionScore
from hone.api.errors import count
from hone.api.figures import percent
from hone.api.reports import PlannedCriterion
from hone.present.numbers import Table, out_of, points, share

_NAMED = 3


@dataclass(frozen=True)
class Criteria:
    """What every view says of how a change does on the criteria. All its texts are empty if the run has none."""

    changes: Sequence[CriterionChange]

    @property
    def blocking(self) -> list[CriterionChange]:
        return [each for each in self.changes if each.result != "passed"]

    @property
    def fallen(self) -> list[CriterionChange]:
        """Those that fell without blocking the change, the largest fall first."""
        fell = (each for each in self.changes if each.result == "passed" and each.fell)
        return sorted(fell, key=lambda each: each.delta or 0)

    @property
    def setback(self) -> str:
        """The worst news in a few words, such as 'the criterion "cites" fell'."""
        if failed := [each for each in self.blocking if each.result == "failed"]:
            return f"{named(failed)} block{'s' * (len(failed) == 1)} the change"
        if self.blocking:
            return f"{named(self.blocking)} could not be checked"
        return f"{named(self.fallen)} fell" if self.fallen else ""

    @property
    def lowers(self) -> str:
        """What fell without blocking, to follow a subject such as "This change"."""
        if not (fallen := self.fallen):
            return ""
        return f"lowers {named(fallen)}" + (f" {_moved(fallen[0])}" if len(fallen) == 1 else "")

    @property
    def falls(self) -> list[str]:
        """A sentence for each criterion that fell without blocking, with why it does not block."""
        return [
            f'Criterion "{each.name}" fell {_moved(each)} on {count(each.tasks - each.unavailable, "task")}: '
            f"{each.losses:,} got worse and {each.wins:,} better. It does not block the change, since {_excuse(each)}."
            for each in self.fallen
        ]

    @property
    def table(self) -> Table:
        """Both arms on each criterion, the worst news first."""
        bad = [*self.blocking, *self.fallen]
        heading = ["Criterion", "Tasks", "Baseline", "Candidate", "Points", "Interval", "Result"]
        return [heading, *map(_row, [*bad, *(each for each in self.changes if each not in bad)])]


def named(some: Sequence[CriterionChange | CriterionScore]) -> str:
    names = [f'"{each.name}"' for each in some]
    if len(names) == 1:
        return f"the criterion {names[0]}"
    names[_NAMED:] = [f"{len(names) - _NAMED} more"] * (len(names) > _NAMED)
    return f"the criteria {', '.join(names[:-1])} and {names[-1]}"


def described(each: CriterionChange) -> str:
    """Put a criterion's row in a sentence."""
    name, tasks, before, after, delta, interval, result = _row(each)
    moved = f"From {before} to {after} on {tasks} tasks: {delta} points, with the interval {interval}."
    return f'Criterion "{name}": {result}. {"It has no score." if each.delta is None else moved}'


def scores(found: Sequence[CriterionScore], confidence: float) -> Table:
    """One arm on each criterion, the lowest first."""

    def row(each: CriterionScore) -> list[str]:
        if each.score is None or each.interval is None:
            return [each.name, out_of(each.tasks, each.unavailable), "unavailable", ""]
        ends = f"{share(each.interval.low)} to {share(each.interval.high)} ({percent(confidence)})"
        return [each.name, out_of(each.tasks, each.unavailable), share(each.score), ends]

    return [["Criterion", "Tasks", "Score", "Interval"], *map(row, sorted(found, key=lambda each: each.score or 0))]


def planned(each: PlannedCriterion) -> str:
    """Say what a criterion will score, and when it will block a change."""
    rule = "A drop that is shown blocks a change."
    if each.strict:
        rule = "It is strict: one confirmed new failure blocks a change."
    elif each.margin:
        rule = f"A change must be shown to stay within {100 * each.margin:g} points."
    held = f", {each.held_back:,} of them held back" * (each.held_back < each.tasks)
    return f"{each.name} ({each.type}{', negated' * each.negate}) applies to {count(each.tasks, 'task')}{held}. {rule}"


def _moved(each: CriterionChange) -> str:
    return f"from {share(each.baseline or 0)} to {share(each.candidate or 0)}"


def _excuse(each: CriterionChange) -> str:
    if each.margin:
        return f"that is within its margin of {100 * each.margin:g} points"
    return "repeats confirmed no new failure" if each.strict else "that could be chance"


def _row(each: CriterionChange) -> list[str]:
    result = {"failed": "blocks", "unavailable": "not checked", "passed": "fell" if each.fell else "held"}[each.result]
    result += " (strict)" if each.strict else f" (margin {100 * each.margin:g})" if each.margin else ""
    figures = ["unavailable", "unavailable", "", ""]
    if each.baseline is not None and each.candidate is not None and each.delta is not None and each.interval:
        ends = f"{points(each.interval.low)} to {points(each.interval.high)} ({percent(round(each.confidence, 3))})"
        figures = [share(each.baseline), share(each.candidate), points(each.delta), ends]
    return [each.name, out_of(each.tasks, each.unavailable), *figures, result]
