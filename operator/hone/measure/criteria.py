"""Compares two arms on each criterion: its figures, and whether it blocks the change.

docs/concepts/statistics.md gives the reasons, and docs/measurements/criteria.md the rates.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hone.api.base import MESSAGE_LENGTH, Interval
from hone.api.criteria import DECLARED, CriterionChange
from hone.api.errors import count, cut, quote
from hone.api.figures import Method, percent
from hone.api.run import Gates
from hone.measure import power, processes, safety
from hone.measure.arrays import Flags, floats, round_each, total
from hone.measure.comparison import Comparison, points, rounded
from hone.measure.gate_answer import SEE_FAILURES, GateAnswer, Wanted, suspects_of
from hone.measure.manifest import Manifest, SealedCriterion
from hone.measure.paired import interval
from hone.measure.table import Tasks

# The chance that unchanged criteria block a change, in the final measurement and on validation. They share it.
_FINAL_CHANCE, _VALIDATION_CHANCE = 0.06, 0.025
_MOST_CHANCE = 0.025
# For each of the two tests of missing scores. With these, the chances add up to 10%.
_MISSING_SHARE = 1 / 8
_ROUNDING = 1e-6

Counted = Callable[[Comparison], Comparison]


@dataclass(frozen=True)
class Measured:
    """Both arms on one criterion."""

    name: str
    sealed: SealedCriterion | None
    """It is None for a criterion that a container printed."""
    arms: Comparison
    """The arms with this criterion's scores, on tasks that it may or may not apply to."""
    tests: int
    """How many tests all the criteria make, which share the chance of a false alarm."""

    @property
    def margin(self) -> float | None:
        return self.sealed.spec.margin if self.sealed else None

    @property
    def strict(self) -> bool:
        return bool(self.sealed and self.sealed.spec.strict)

    def chance(self, of_all: float) -> float:
        return min(_MOST_CHANCE, of_all / self.tests)

    def applies(self, tasks: Tasks) -> Flags:
        if self.sealed:
            return tasks.expecting(self.name) if self.sealed.selective else np.ones(len(tasks), np.bool_)
        before, after = (
            arm.known("marked", tasks, self.arms.repeats) for arm in (self.arms.baseline, self.arms.candidate)
        )
        return np.asarray((before | after).any(axis=1))

    def only(self, compared: Comparison) -> Comparison:
        return compared.where(self.applies(compared.tasks))

    @cached_property
    def own(self) -> Comparison:
        """The comparison on its tasks. Those that a person picked out count, or reading failures would hide them."""
        return self.only(self.arms.with_aside())

    @cached_property
    def method(self) -> Method:
        exact = self.sealed and self.sealed.pass_fail and len(self.own.repeats) == 1
        return "mcnemar-exact" if exact and self.own.units == len(self.own.tasks) else "betting"

    @cached_property
    def changes(self) -> tuple[int, int]:
        """The numbers of tasks on which the candidate scored higher, and lower."""
        before, after = self.own.scored.by_task
        differences = round_each(after - before, 9)
        return total(differences > 0), total(differences < 0)

    @property
    def alarm(self) -> float:
        """The confidence with which a drop must be shown. A stricter one would let more pass, so no look raises it."""
        return round(1 - 2 * self.chance(_FINAL_CHANCE), 6)

    @property
    def least_units(self) -> int:
        """The fewest units on which a drop can be shown at all."""
        return power.least_units(self.method, Gates(confidence=self.alarm))

    def ends(self, confidence: float, counted: Counted, manifest: Manifest | None = None) -> Interval:
        """Return the difference's interval. Given the manifest, it holds over the pairs of processes too."""
        if not len(differences := (compared := counted(self.own)).differences):
            return Interval(low=-1, high=1)
        low, high = interval("betting" if compared.missing % 1 else self.method, differences, confidence)
        if manifest and processes.shared(manifest, self.arms):
            parts = processes.by_process(
                manifest, self.arms, self.arms.repeats, lambda part: counted(self.only(part)).differences
            )
            if aside := self.arms.aside:
                parts += [(each, 1) for each in floats(counted(self.only(self.arms.on(aside))).differences)]
            wider = processes.interval(parts, confidence)
            low, high = min(low, wider[0]), max(high, wider[1])
        return Interval(low=rounded(low), high=rounded(high))

    def drop(self, noun: str) -> str:
        """Say how the criterion moved. It names no task, so that a generator may be told."""
        score, (wins, losses) = self.own.score, self.changes
        assert score is not None
        moved = f"from {score.baseline:.0%} to {score.candidate:.0%} on {count(score.tasks, noun)}"
        return f"Criterion {quote(self.name)} goes {moved}: {losses:,} got worse and {wins:,} better"


def measured(manifest: Manifest, compared: Comparison) -> Iterator[Measured]:
    """Yield each criterion: those that the run lists, and then those that its containers printed."""
    known: dict[str, SealedCriterion | None] = {each.spec.name: each for each in manifest.criteria}
    known |= dict.fromkeys(sorted((compared.baseline.criteria | compared.candidate.criteria).keys() - known.keys()))
    tests = len(known) + sum(each.spec.strict for each in manifest.criteria)
    return (Measured(name, sealed, compared.by(name), tests) for name, sealed in known.items())


def _scored(compared: Comparison) -> Comparison:
    return compared.scored


class Finding(NamedTuple):
    change: CriterionChange
    answer: GateAnswer


def findings(manifest: Manifest, held: Comparison, tasks: Tasks) -> list[Finding]:
    """Decide each criterion. Those that block the change for good come first, and those that pass last."""
    found = [_finding(manifest, each, tasks) for each in measured(manifest, held) if each.sealed or each.own.tasks]
    return sorted(found, key=lambda each: (each.answer.result == "passed", _is_open(each.answer)))


def _is_open(answer: GateAnswer) -> bool:
    return answer.unsettled or answer.result == "unavailable"


def figures(found: Sequence[Finding]) -> list[CriterionChange] | None:
    return [each.change for each in found][: 2 * DECLARED] or None


def gate(found: Sequence[Finding]) -> GateAnswer:
    stops = [each.answer for each in found if each.answer.result != "passed"]
    if not stops:
        notes = [each.answer.message for each in found if each.answer.message]
        passed = f"{'The criterion does not block' if len(found) == 1 else f'None of {len(found)} criteria blocks'} it."
        return GateAnswer("passed", cut(" ".join([passed, *notes]), MESSAGE_LENGTH // 2))
    # Once one criterion blocks it for good, no further trial could let it pass.
    wanted = next((each.wanted for each in stops if each.wanted), None) if _is_open(stops[0]) else None
    message = cut(" ".join(each.message for each in stops), MESSAGE_LENGTH // 2)
    return stops[0]._replace(message=message, wanted=wanted, suspects=suspects_of(stops))


def _finding(manifest: Manifest, each: Measured, tasks: Tasks) -> Finding:
    own, score = each.own, each.own.score if each.own.tasks else None
    if each.margin:
        # It is a proof, so it has the run's own confidence, and holds whatever the missing scores were.
        confidence = manifest.stage_at(len(each.arms.tasks)).confidence
        ends = each.ends(confidence, lambda part: part, manifest)
        ends.high = each.ends(confidence, Comparison.at_best, manifest).high if own.unavailable else ends.high
    else:
        confidence = each.alarm
        ends = each.ends(confidence, _scored, manifest)
    answer = _answer(manifest, each, ends, confidence, tasks)
    change = CriterionChange(
        name=each.name,
        result=answer.result,
        tasks=len(own.tasks),
        unavailable=own.unavailable,
        baseline=score and score.baseline,
        candidate=score and score.candidate,
        delta=score and score.delta,
        interval=score and ends,
        confidence=confidence,
        wins=each.changes[0],
        losses=each.changes[1],
        margin=each.margin,
        strict=each.strict,
    )
    return Finding(change, answer)


def _answer(manifest: Manifest, each: Measured, ends: Interval, confidence: float, tasks: Tasks) -> GateAnswer:
    own, name = each.own, f"Criterion {quote(each.name)}"
    if not own.tasks:
        return GateAnswer("unavailable", f"{name} applies to no task that was measured. Fill in its column for more.")
    unscored = GateAnswer("unavailable", f"{name} lacks a score on {count(own.unavailable, 'task')}. {SEE_FAILURES}")
    if own.score is None:
        return unscored if own.counted.delta < 0 else GateAnswer("passed", "")
    drop = f"{each.drop('task')} ({percent(confidence)} interval {points(ends.low)} to {points(ends.high)})."
    if each.margin:
        margin = f"its margin of {100 * each.margin:g} points"
        if ends.low > -each.margin:
            return GateAnswer("passed", "")
        if own.score.delta <= -each.margin:
            return GateAnswer("failed", f"{drop} That is past {margin}.", unsettled=ends.high >= -each.margin)
        if own.unavailable and each.ends(confidence, _scored, manifest).low > -each.margin:
            return unscored
        return GateAnswer("failed", f"{drop} That does not rule out a drop past {margin}. Add tasks.", unsettled=True)
    if ends.high < 0:
        return GateAnswer("failed", drop)
    if own.unavailable and _may_hide_a_drop(manifest, each):
        return unscored
    if each.strict:
        return _no_new_failure(manifest, each, tasks)
    if own.score.delta < 0 and own.scored.units < each.least_units:
        return GateAnswer("unavailable", f"{drop} Those are too few to tell. Add tasks, or make it strict.")
    nothing = own.score.baseline == own.score.candidate == 0
    return GateAnswer("passed", f"{name} is 0 in both arms, so no drop could show." * nothing)


def _may_hide_a_drop(manifest: Manifest, each: Measured) -> bool:
    """Whether scores are missing for most tasks, or in a pattern that tells against the candidate.

    A missing score gets the same stand-in in both arms here, so that unchanged arms are not blocked for a few gaps.
    With 0, the candidate's own gaps tell. With the baseline's mean, so does a poor score where the baseline has none.
    """
    own, confidence = each.own, 1 - 2 * _MISSING_SHARE * each.chance(_FINAL_CHANCE)
    usual = own.scored.counted.baseline
    could_fall = total(own.candidate.mean(own.tasks[~own.complete], own.repeats, -1) < usual - _ROUNDING)
    return 2 * could_fall > len(own.tasks) or any(
        each.ends(confidence, partial(Comparison.filled, score=score), manifest).high < 0 for score in (0.0, usual)
    )


def _no_new_failure(manifest: Manifest, each: Measured, tasks: Tasks) -> GateAnswer:
    arms, others = each.arms, tasks[~tasks.within(each.own.tasks)]
    # A failure in the search is as much a failure, and so is one that stopped an earlier change.
    earlier = others[each.applies(others) & (others.named(manifest.suspects) | arms.fell_in_search(others))]
    if unrun := earlier[~arms.candidate.ran(earlier, arms.repeats[0])]:
        doubt = f"Criterion {quote(each.name)} fell before on {count(len(unrun), 'task')} that it has not rerun."
        return GateAnswer("failed", doubt, unsettled=True, wanted=Wanted(unrun, arms.repeats))
    # Where the candidate passed, it does not matter what the baseline would have scored.
    every = each.own.tasks + earlier
    at_risk = every[arms.baseline.complete(every, arms.repeats) | (arms.candidate.mean(every, arms.repeats, 0) < 1)]
    answer = safety.gate(manifest, arms.on(at_risk), "task", each.chance(_FINAL_CHANCE))
    unconfirmed = answer.wanted is not None and not answer.wanted.repeats
    # Every repeat has been run. If the baseline fails too now and then, a few failures are what chance would give.
    if unconfirmed and arms.baseline.ever_fell_short:
        answer = GateAnswer("passed", f"{answer.message} The baseline fails it at times too.")
    return answer._replace(message=f"Criterion {quote(each.name)} is strict. {answer.message}")


def is_falling(manifest: Manifest, so_far: Comparison, tasks: Tasks, least_units: int) -> bool:
    """Whether the measurement must go on for a criterion's sake. A strict one is owed every task."""
    if manifest.has_strict_criterion:
        return True
    rest = tasks[len(so_far.tasks) : len(manifest.holdout)]
    for each in measured(manifest, so_far):
        has_more = each.sealed is None or each.applies(rest).any()
        if has_more and each.own.units < least_units:
            return True
    return any(change.result != "passed" or change.fell for change, _ in findings(manifest, so_far, tasks))


class Objection(NamedTuple):
    message: str
    blocks: bool
    """Whether the drop is shown. If not, the candidate only gives way to another that clearly gains."""


def objection(manifest: Manifest, compared: Comparison) -> Objection | None:
    """Say what the criteria have against a candidate on validation, where nothing is repeated to confirm it."""
    found = list(_objections(manifest, compared))
    blocks = any(each.blocks for each in found)
    message = " ".join(each.message for each in found if each.blocks == blocks)
    return Objection(cut(message, MESSAGE_LENGTH // 2), blocks) if found else None


def _objections(manifest: Manifest, compared: Comparison) -> Iterator[Objection]:
    for each in measured(manifest, compared):
        (wins, losses), scored, allowed = each.changes, each.own.scored, each.margin or 0
        if not losses:
            continue
        rule = ", and it is strict." if each.strict else f", past its margin of {100 * allowed:g}." if allowed else "."
        message = each.drop("validation task") + rule
        if each.strict and not manifest.confirmations:
            yield Objection(message, blocks=True)
        elif scored.counted.delta < -allowed:
            shown = each.ends(1 - 2 * each.chance(_VALIDATION_CHANCE), _scored).high < -allowed
            likely = not wins if each.strict else allowed and scored.counted.delta + scored.standard_error < -allowed
            if shown or likely:
                yield Objection(message, blocks=shown)
