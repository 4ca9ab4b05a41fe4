"""Reads what became of each of a run's tasks from its receipts. It records nothing, and is safe in a thread."""

import contextlib
import math
import pickle
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hone.api.errors import cut
from hone.api.masking import shown, shown_json
from hone.api.reports import Answered, Attempted, Compared, Marked
from hone.engine.runtime.run import Run
from hone.engine.search.observations import readers_of_hidden_values
from hone.engine.service.seen import is_held_back
from hone.io.spill import Spill, View
from hone.measure.arm import Arm, Arms, Column, tally
from hone.measure.arrays import Numbers
from hone.measure.receipts import NOISE_REPEATS, Receipt, Step
from hone.measure.table import Tasks
from hone.tasks.script_text import readable_input
from hone.tasks.task import NOTHING, Side, Task
from hone.wire.canonical import Json, as_text
from hone.wire.transcript import rewritten

# A pilot may have run a task in an earlier phase than the one that measured it.
_LATEST_FIRST: tuple[Step, ...] = ("final", "validation", "train")
# More of a text is masked than is kept, so that no cut hides a secret from the mask.
_BEYOND = 4000
_AT_ONCE = 512


class Scores(NamedTuple):
    """What one arm scored on a task."""

    variant: str
    mean: float | None
    worst_repeat: int
    failures: dict[str, int] | None
    criteria: Mapping[str, float | None]

    def of(self, criterion: str) -> float | None:
        """Return a criterion's mean or, for an empty name, the scorer's."""
        return self.criteria.get(criterion) if criterion else self.mean


@dataclass(slots=True)
class Result:
    """A task that was run. It has none of the texts."""

    number: int
    id: str
    key: str
    home: Side
    tags: list[str]
    held_back: bool
    phase: Step
    baseline: Scores | None
    candidate: Scores | None

    @property
    def criteria(self) -> Mapping[str, float | None]:
        """The criteria's scores, of the arm that `score` is read from."""
        arm = self.candidate or self.baseline
        return arm.criteria if arm else NOTHING

    def score(self, criterion: str = "") -> float | None:
        """Return the candidate's score if that ran the task, and otherwise the baseline's."""
        arm = self.candidate or self.baseline
        return arm.of(criterion) if arm else None

    def delta(self, criterion: str = "") -> float:
        """Return the candidate's score minus the baseline's, or 0 if either has none."""
        before, after = (arm.of(criterion) if arm else None for arm in (self.baseline, self.candidate))
        return 0.0 if before is None or after is None else round(after - before, 12)

    def arms(self) -> Iterator[Scores]:
        return filter(None, (self.baseline, self.candidate))


class Results:
    """Each task that the baseline or this candidate ran, in the sealed order. They are kept in a temporary file."""

    def __init__(self, run: Run, candidate: str | None, criterion: str | None = None) -> None:
        """The worst repeat is the worst on `criterion`, or without one by the scorer and then all criteria."""
        self.tasks, variants = Tasks.of(run.tasks()), (run.manifest.base_digest, candidate or "")
        arms = tally((receipt for receipt in run.receipts() if receipt.profile in variants), self.tasks)
        self._spill = Spill(map(pickle.dumps, _results(run, self.tasks, arms, variants, criterion)))
        self.all = self.at(range(len(self._spill)))

    def at(self, places: Sequence[int]) -> Sequence[Result]:
        return View(self._spill, pickle.loads, places)


def _results(run: Run, tasks: Tasks, arms: Arms, variants: Sequence[str], criterion: str | None) -> Iterator[Result]:
    manifest = run.manifest
    repeats = {phase: range(1) if phase == "train" else manifest.repeats for phase in _LATEST_FIRST}
    for number, task in enumerate(run.tasks()):
        if not (row := number % _AT_ONCE):
            part = tasks[number : number + _AT_ONCE]
            sheets = {
                phase: [_Sheet(arms[phase, each], each, part, repeats[phase]) for each in variants] for phase in repeats
            }
        listed = [each.spec.name for each in manifest.criteria if each.applies(task)]
        for phase, pair in sheets.items():
            before, after = (sheet.scores(row, listed, criterion) for sheet in pair)
            if before or after:
                held_back = is_held_back(run, number, task)
                yield Result(number, task.id, task.key, task.home, task.tags, held_back, phase, before, after)
                break


class _Sheet:
    """What an arm did on a few tasks, as plain lists with a row for each."""

    def __init__(self, arm: Arm, variant: str, tasks: Tasks, repeats: range) -> None:
        def rows(column: Column) -> list[list[float | None]]:
            values = (
                arm.values(column, tasks, repeats).tolist()
                if arm.has(column)
                else [[math.nan] * len(repeats)] * len(tasks)
            )
            return [[None if math.isnan(each) else each for each in row] for row in values]

        self._variant, self._repeats = variant, repeats
        ran = np.column_stack([arm.ran(tasks, repeat) for repeat in repeats])
        self._ran, self._scores = ran.tolist(), rows("score") if ran.any() else []
        self._marks = {name: (rows(("marked", name)), rows(("criterion", name))) for name in arm.criteria if ran.any()}
        self._failures = {kind: times.tolist() for kind, times in arm.failures_by_task(tasks).items()}

    def scores(self, row: int, listed: Sequence[str], criterion: str | None) -> Scores | None:
        if not any(self._ran[row]):
            return None
        ran = {repeat: self._scores[row][repeat] for repeat in self._repeats if self._ran[row][repeat]}
        marks = {
            repeat: {name: scores[row][repeat] for name, (marked, scores) in self._marks.items() if marked[row][repeat]}
            for repeat in ran
        }

        def mean(scores: Iterable[float | None]) -> float | None:
            known = [each for each in scores if each is not None]
            return statistics.fmean(known) if len(known) == len(self._repeats) else None

        def standing(repeat: int) -> tuple[float, ...]:
            own = marks[repeat]
            return own.get(criterion or "") or 0, ran[repeat] or 0, sum(each or 0 for each in own.values())

        names = dict.fromkeys([*listed, *(name for each in marks.values() for name in each)])
        criteria = {name: mean(each.get(name) for each in marks.values()) for name in names}
        failures = {kind: times[row] for kind, times in self._failures.items() if times[row]}
        return Scores(self._variant, mean(ran.values()), min(ran, key=standing), failures or None, criteria)


class Answers:
    """The output and the failure's message of each arm's worst repeat, for some results."""

    def __init__(self, run: Run, ran: Results, wanted: Iterable[Result], characters: int) -> None:
        def column() -> Numbers:
            return np.full(len(ran.tasks), -1, np.int32)

        trials: dict[tuple[Step, str], Numbers] = defaultdict(column)
        for result in wanted:
            for arm in result.arms():
                trials[result.phase, arm.variant][result.number] = arm.worst_repeat
        self._spill = Spill()
        self._places: dict[str, Numbers] = {variant: column() for _, variant in trials}
        for each in run.receipts() if trials else ():
            repeats, number = trials.get((each.phase, each.profile)), ran.tasks.number_of(each.task)
            if repeats is not None and number is not None and repeats[number] == each.repeat:
                # A trial's last receipt is the one that counts.
                self._places[each.profile][number] = len(self._spill)
                failure = each.failure.message if each.failure else None
                self._spill.append(pickle.dumps((_cut(each.output, characters), _cut(failure, characters))))

    def of(self, result: Result, arm: Scores) -> tuple[str | None, str | None]:
        place = int(self._places[arm.variant][result.number]) if arm.variant in self._places else -1
        answer: tuple[str | None, str | None] = (None, None) if place < 0 else pickle.loads(self._spill[place])
        return answer


def compared(run: Run, result: Result, task: Task | None, answers: Answers | None, characters: int) -> Compared:
    """Lay out a result, with the texts of the task if that is given."""

    def answered(arm: Scores | None) -> Answered:
        if arm is None:
            return Answered()
        output, failure = answers.of(result, arm) if answers else (None, None)
        failures, criteria = arm.failures or {}, dict(arm.criteria)
        return Answered(score=arm.mean, criteria=criteria, failures=failures, output=output, failure=failure)

    return Compared(
        id=shown(result.id),
        split=result.home,
        tags=[shown(tag) for tag in result.tags],
        input=task and (_cut(readable_input(task), characters) or ""),
        conversation=bool(task and task.conversation),
        expected=_cut(task.expected, characters) if task and not run.manifest.scorer.hidden_tests else None,
        baseline=answered(result.baseline),
        candidate=answered(result.candidate),
    )


def whole(run: Run, result: Result, task: Task, screen: Callable[[str], str], characters: int) -> Compared:
    """Lay out a result with every attempt that counts toward it. Each stderr is passed through `screen`."""
    laid_out = compared(run, result, task, None, characters)
    laid_out.state = _cut(shown_json(task.state), characters)
    laid_out.expected_by_criterion = {
        each.spec.name: _cut(shown_json(task.criteria[each.spec.name]), characters) or ""
        for each in run.manifest.criteria
        if each.spec.column and each.spec.name in task.criteria
    }
    for arm, answered in ((result.baseline, laid_out.baseline), (result.candidate, laid_out.candidate)):
        if arm:
            receipts = [
                each
                for each in run.receipts(result.phase, arm.variant)
                if each.task == task.id and each.repeat not in NOISE_REPEATS
            ]
            receipts.sort(key=lambda each: each.repeat)
            answered.attempts = [_attempted(run, each, task, screen) for each in receipts]
            worst = [each for each in answered.attempts if each.repeat == arm.worst_repeat][-1]
            answered.output, answered.failure = worst.output, worst.failure
    return laid_out


def _attempted(run: Run, receipt: Receipt, task: Task, screen: Callable[[str], str]) -> Attempted:
    failure, reason = receipt.failure, receipt.judgement or receipt.test_log
    if not (failure or reason or run.manifest.scorer.container):
        reason = _explained(run, "", receipt, task)
    stderr = receipt.stderr
    if failure and failure.kind == "scorer":
        reason = reason or failure.stderr
    elif failure:
        stderr = failure.stderr or stderr
    return Attempted(
        repeat=receipt.repeat,
        score=receipt.score,
        output=receipt.output and shown(receipt.output),
        failure=failure and failure.message,
        reason=shown(reason) if reason else None,
        criteria={name: _marked(run, name, receipt, task) for name in receipt.criteria},
        transcript=receipt.transcript and rewritten(receipt.transcript, shown_json),
        stderr=screen(stderr) or None,
        calls=receipt.calls,
        calls_not_kept=receipt.usage.calls - len(receipt.calls) if receipt.usage else 0,
        latency_ms=receipt.latency_ms,
        reused=receipt.reused is not None,
    )


def _marked(run: Run, criterion: str, receipt: Receipt, task: Task) -> Marked:
    mark = receipt.criteria[criterion]
    if criterion in readers_of_hidden_values(run):
        return Marked(score=mark.score)
    reason: str | None = mark.reason
    if not reason and mark.score is not None:
        listed = any(each.spec.name == criterion and not each.spec.container for each in run.manifest.criteria)
        reason = _explained(run, criterion, receipt, task) if listed else None
    return Marked(score=mark.score, reason=shown(reason) if reason else None)


def _explained(run: Run, criterion: str, receipt: Receipt, task: Task) -> str | None:
    """Work out a reason that the receipt does not keep, as for a score of 1. An empty name is the scorer's."""
    if receipt.masked and receipt.masked.secret:
        return "The answer held a Secret's value, and was scored before that was masked."
    # A plug-in may be missing by now, or fail, and the rest of the task is still worth reading.
    with contextlib.suppress(Exception):
        scorer = next(each for each in run.scorers.values() if each.name == criterion)
        case = scorer.case(task, receipt.output, receipt.transcript)
        graded = scorer.settled(task, case) if scorer.judge else scorer.grade(task, case, explain=True)
        return (graded and graded.reason) or None
    return None


def _cut(value: Json, characters: int) -> str | None:
    return None if value is None else cut(shown(as_text(value)[: characters + _BEYOND]), characters)
