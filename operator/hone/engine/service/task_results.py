"""Reads what became of each of a run's tasks from its receipts. It records nothing, and is safe in a thread."""

import contextlib
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hone.api.errors import cut
from hone.api.masking import shown, shown_json
from hone.api.reports import Answered, Attempted, Compared, Marked
from hone.engine.runtime.memory import gc_paused
from hone.engine.runtime.run import Run
from hone.engine.search.observations import readers_of_hidden_values
from hone.engine.service.seen import is_held_back
from hone.measure.receipts import NOISE_REPEATS, Arm, Receipt, Step, tally
from hone.tasks.script_text import readable_input
from hone.tasks.task import NOTHING, Side, Task
from hone.wire.canonical import Json, as_text
from hone.wire.transcript import rewritten

# A pilot may have run a task in an earlier phase than the one that measured it.
_LATEST_FIRST: tuple[Step, ...] = ("final", "validation", "train")
# More of a text is masked than is kept, so that no cut hides a secret from the mask.
_BEYOND = 4000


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
    """A task that was run. It has none of the texts, so that those of the largest run fit in memory."""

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


@gc_paused()
def results(run: Run, candidate: str | None, criterion: str | None = None) -> list[Result]:
    """Return each task that the baseline or this candidate ran, in the sealed order.

    The worst repeat is the worst on `criterion`, if that is given, and otherwise by the scorer and then all criteria.
    """
    manifest, found = run.manifest, []
    variants = (manifest.base_digest, candidate or "")
    arms = tally(receipt for receipt in run.receipts() if receipt.profile in variants)
    for number, task in enumerate(map(Task.decode, run.store.tasks())):
        listed = [each.spec.name for each in manifest.criteria if each.applies(task)]
        for phase in _LATEST_FIRST:
            repeats = range(1) if phase == "train" else manifest.repeats
            before, after = (_scores(arms[phase, each], each, task.id, repeats, listed, criterion) for each in variants)
            if before or after:
                held_back = is_held_back(run, number, task)
                found.append(Result(number, task.id, task.key, task.home, task.tags, held_back, phase, before, after))
                break
    return found


def _scores(
    arm: Arm, variant: str, task: str, repeats: range, listed: Sequence[str], criterion: str | None
) -> Scores | None:
    ran = {repeat: arm.attempts[task, repeat] for repeat in repeats if (task, repeat) in arm.attempts}
    if not ran:
        return None
    marks = {repeat: each.criteria or NOTHING for repeat, each in ran.items()}

    def mean(scores: Iterable[float | None]) -> float | None:
        known = [each for each in scores if each is not None]
        return statistics.fmean(known) if len(known) == len(repeats) else None

    def standing(repeat: int) -> tuple[float, ...]:
        own = marks[repeat]
        return own.get(criterion or "") or 0, ran[repeat].score or 0, sum(each or 0 for each in own.values())

    names = dict.fromkeys([*listed, *(name for each in marks.values() for name in each)])
    criteria = {name: mean(each.get(name) for each in marks.values()) for name in names} or NOTHING
    score = mean(each.score for each in ran.values())
    return Scores(variant, score, min(ran, key=standing), arm.failures.get(task), criteria)


Answers = dict[tuple[str, str], tuple[str | None, str | None]]
"""An output and a failure's message, by the task's id and the variant."""


def worst_answers(run: Run, wanted: Iterable[Result], characters: int) -> Answers:
    places = {(each.phase, each.id, arm.variant, arm.worst_repeat) for each in wanted for arm in each.arms()}
    # A trial's last receipt is the one that counts.
    return {
        (each.task, each.profile): (
            _cut(each.output, characters),
            _cut(each.failure.message if each.failure else None, characters),
        )
        for each in (run.receipts() if places else ())
        if (each.phase, each.task, each.profile, each.repeat) in places
    }


def compared(run: Run, result: Result, task: Task | None, answers: Answers, characters: int) -> Compared:
    """Lay out a result, with the texts of the task if that is given."""

    def answered(arm: Scores | None) -> Answered:
        if arm is None:
            return Answered()
        output, failure = answers.get((result.id, arm.variant), (None, None))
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
    laid_out = compared(run, result, task, {}, characters)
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
