"""Reads what became of each of a run's tasks from its receipts. It records nothing, and is safe in a thread."""

import contextlib
import statistics
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hone.api.errors import cut
from hone.api.masking import shown
from hone.api.reports import Answered, Attempted, Compared
from hone.engine.runtime.memory import gc_paused
from hone.engine.runtime.run import Run
from hone.engine.service.seen import is_held_back
from hone.measure.receipts import NOISE_REPEATS, Arm, Receipt, Step, tally
from hone.tasks.task import Side, Task
from hone.wire.canonical import Json, as_text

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
    def score(self) -> float | None:
        """The candidate's score if that ran the task, and otherwise the baseline's."""
        arm = self.candidate or self.baseline
        return arm.mean if arm else None

    @property
    def delta(self) -> float:
        """The candidate's score minus the baseline's, or 0 if either has none."""
        before, after = (arm.mean if arm else None for arm in (self.baseline, self.candidate))
        return 0.0 if before is None or after is None else round(after - before, 12)

    def arms(self) -> Iterator[Scores]:
        return filter(None, (self.baseline, self.candidate))


@gc_paused()
def results(run: Run, candidate: str | None) -> list[Result]:
    """Return each task that the baseline or this candidate ran, in the sealed order."""
    manifest, found = run.manifest, []
    variants = (manifest.base_digest, candidate or "")
    arms = tally(receipt for receipt in run.receipts() if receipt.profile in variants)
    for number, task in enumerate(map(Task.decode, run.store.tasks())):
        for phase in _LATEST_FIRST:
            repeats = range(1) if phase == "train" else manifest.repeats
            before, after = (_scores(arms[phase, each], each, task.id, repeats) for each in variants)
            if before or after:
                held_back = is_held_back(run, number, task)
                found.append(Result(number, task.id, task.key, task.home, task.tags, held_back, phase, before, after))
                break
    return found


def _scores(arm: Arm, variant: str, task: str, repeats: range) -> Scores | None:
    ran = {repeat: arm.attempts[task, repeat].score for repeat in repeats if (task, repeat) in arm.attempts}
    if not ran:
        return None
    scores = [each for each in ran.values() if each is not None]
    mean = statistics.fmean(scores) if len(scores) == len(repeats) else None
    return Scores(variant, mean, min(ran, key=lambda repeat: ran[repeat] or 0), arm.failures.get(task))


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
        return Answered(score=arm.mean, failures=arm.failures or {}, output=output, failure=failure)

    return Compared(
        id=shown(result.id),
        split=result.home,
        tags=[shown(tag) for tag in result.tags],
        input=task and (_cut(task.input, characters) or ""),
        expected=_cut(task.expected, characters) if task and not run.manifest.scorer.hidden_tests else None,
        baseline=answered(result.baseline),
        candidate=answered(result.candidate),
    )


def whole(run: Run, result: Result, task: Task, screen: Callable[[str], str], characters: int) -> Compared:
    """Lay out a result with every attempt that counts toward it. Each stderr is passed through `screen`."""
    laid_out = compared(run, result, task, {}, characters)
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
    failure, reason = receipt.failure, _reason(run, receipt, task)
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
        stderr=screen(stderr) or None,
        calls=receipt.calls,
        calls_not_kept=receipt.usage.calls - len(receipt.calls) if receipt.usage else 0,
        latency_ms=receipt.latency_ms,
        reused=receipt.reused is not None,
    )


def _reason(run: Run, receipt: Receipt, task: Task) -> str | None:
    if receipt.failure or run.manifest.scorer.container or receipt.judgement:
        return receipt.judgement or receipt.test_log
    if receipt.masked and receipt.masked.secret:
        return "The answer held a Secret's value, and was scored before that was masked."
    # A plug-in may be missing by now, or fail, and the rest of the task is still worth reading.
    with contextlib.suppress(Exception):
        scorer = run.scorer
        case = scorer.case(task, receipt.output, receipt.transcript)
        graded = scorer.settled(task, case) if scorer.judge else scorer.grade(task, case, explain=True)
        return (graded and graded.reason) or None
    return None


def _cut(value: Json, characters: int) -> str | None:
    return None if value is None else cut(shown(as_text(value)[: characters + _BEYOND]), characters)
