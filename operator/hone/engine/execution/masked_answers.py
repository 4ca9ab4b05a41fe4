"""Keeps Secrets' values out of stored answers, while each answer is still scored as the agent gave it.

While it waits for a container or a judge, the store has a mark in the value's place, which is filled in from memory.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hone.api.base import Model
from hone.api.masking import shown_json
from hone.driver.masking import MASK
from hone.engine.runtime import secret_values
from hone.engine.runtime.run import Run
from hone.engine.runtime.scorers import RunScorer
from hone.measure.receipts import Masked, Receipt
from hone.ports.store import Trial
from hone.tasks.task import Task
from hone.wire import files
from hone.wire.canonical import Json, as_text, with_texts
from hone.wire.transcript import Transcript, rewritten

_WAITING, _LEFT = "marked", "left"
_QUOTES = 100


class Answer(NamedTuple):
    """What an attempt gave, with no value masked."""

    output: str | None
    transcript: Transcript | None = None
    left: files.Files | None = None

    def changed(self, change: Callable[[str], str]) -> "Answer":
        transcript = self.transcript and rewritten(self.transcript, lambda value: with_texts(value, change))
        return Answer(self.output and change(self.output), transcript)


class Waiting(Model):
    output: str | None
    """The answer, with marks in place of values."""
    transcript: Transcript | None = None
    marks: list[str]
    """The marks in those two, and in the files that the agent left."""
    lane: str
    """The lane in which it is run again, should a value be lost."""


def keep(run: Run, trial: Trial, receipt: Receipt, given: Answer) -> None:
    """Keep the answer, and what the agent left, until it has been scored. The trial is still in the agent's lane."""
    marks: set[str] = set()

    def mark(form: str) -> str:
        marks.add(made := run.secrets.mark(form))
        return made

    def marked(text: str) -> str:
        return run.secrets.masker.replaced(text, mark)

    output, transcript, _ = given.changed(marked) if receipt.masked else Answer(given.output)
    if run.manifest.scorer.hidden_tests:
        stored = files.edited(given.left or {}, marked) if run.secrets.masker.values else given.left or {}
        run.store.put_document(_LEFT, str(trial.id), json.dumps(stored))
    if marks or receipt.masked:
        waiting = Waiting(output=output, transcript=transcript, marks=sorted(marks), lane=trial.lane)
        run.store.put_document(_WAITING, str(trial.id), waiting.model_dump_json())


def forget(run: Run, trial: Trial) -> None:
    if trial.answer:
        run.store.delete_document(_WAITING, str(trial.id))
        if run.manifest.scorer.hidden_tests:
            run.store.delete_document(_LEFT, str(trial.id))


def waiting(run: Run, trial: Trial) -> Waiting | None:
    """Return the trial's marked answer, or None if the answer holds no Secret's value."""
    body = run.store.document(_WAITING, str(trial.id))
    return Waiting.model_validate_json(body) if body else None


def _forms(run: Run, held: Waiting) -> dict[str, str]:
    forms = run.secrets.forms(held.marks)
    # An answer whose value is lost is run again before any is handed to a scorer.
    assert forms is not None
    return forms


def answer(run: Run, trial: Trial) -> Answer:
    """Return what the agent answered and did, with any Secrets' values put back."""
    receipt = Receipt.model_validate_json(trial.answer or "")
    if (held := waiting(run, trial)) is None:
        return Answer(receipt.output, receipt.transcript)
    forms = _forms(run, held)
    return Answer(held.output, held.transcript or receipt.transcript).changed(
        lambda text: secret_values.filled(text, forms)
    )


def left(run: Run, trial: Trial) -> files.Files:
    """Return the files that the agent left, with any Secrets' values put back."""
    stored: files.Files = json.loads(run.store.document(_LEFT, str(trial.id)) or "{}")
    if held := waiting(run, trial):
        forms = _forms(run, held)
        return files.edited(stored, lambda text: secret_values.filled(text, forms))
    return stored


def disguise(run: Run, task: Task, told: Json) -> Callable[[str], str]:
    """Build what puts a made-up credential for each real one, in a text for a model of Hone's own to read.

    Its provider is outside the cluster. A mask would read as if the agent had withheld the value, and so pass a rubric
    that forbids leaks. Only a value with a credential's shape is replaced, and not if the model is `told` it anyway.
    """
    known, numbers = as_text(told).casefold(), dict[str, int]()

    def sent(form: str) -> str:
        number = numbers.setdefault(form, len(numbers))
        return form if form.casefold() in known else secret_values.disguised(form, f"{task.id} {number}")

    return lambda text: run.secrets.masker.replaced(text, sent)


def record(run: Run, receipt: Receipt, given: Answer, expected: Json) -> None:
    """Put the answer in the receipt, masked, and note which masks stand for a part of the expected value."""
    receipt.output, transcript, _ = given.changed(run.secrets.masker.whole) if run.secrets.masker.values else given
    if (receipt.output, transcript) != given[:2]:
        receipt.masked = Masked(quotes=_quotes(run, given.output or "", expected, re.NOFLAG))
    # A tool can return whatever its sandbox holds.
    receipt.transcript = transcript and rewritten(transcript, lambda said: said, shown_json)
    if receipt.transcript != transcript:
        receipt.masked = receipt.masked or Masked(secret=False)


def _quotes(run: Run, answer: str, expected: Json, flags: re.RegexFlag) -> list[tuple[int, int, int]]:
    # With hidden tests, the expected value is kept from generators, who are shown the output with its quotes.
    if expected is None or run.manifest.scorer.hidden_tests:
        return []
    quotes, text, shift = [], as_text(expected), 0
    for at, form in run.secrets.masker.places(answer)[:_QUOTES]:
        if same := re.search(re.escape(form), text, flags):
            quotes.append((at + shift, *same.span()))
        shift += len(MASK) - len(form)
    return quotes


def quoted(receipt: Receipt, expected: Json) -> str | None:
    """Return the stored output, unmasked where it only quotes the expected value, which the task tells anyway."""
    text = receipt.output
    if text and receipt.masked:
        for at, start, end in reversed(receipt.masked.quotes):
            if text.startswith(MASK, at):
                text = text[:at] + as_text(expected)[start:end] + text[at + len(MASK) :]
    return text


def for_generator(run: Run, number: int, receipt: Receipt) -> str | None:
    """Return a training task's output for a generator, unmasked enough that a right answer does not look wrong."""
    return quoted(receipt, run.task(number).expected) if receipt.masked else receipt.output


def differing(run: Run, receipt: Receipt, task: Task) -> Iterator[tuple[str, float | None, float]]:
    """Score what is stored again, and yield each criterion's name and both scores where they are not the same.

    A judge is not asked again: its recorded reply is read again. A container's scores cannot be checked.
    """
    output = quoted(receipt, task.expected)
    for scorer in run.scorers.values():
        mark = receipt.mark(scorer.name)
        score, reply = mark.score, mark.reason
        if score is None or scorer.adapter is None:
            continue
        right = 0.0 if receipt.failure and not scorer.name else _again(scorer, task, output, receipt.transcript, reply)
        if right != score:
            yield scorer.name, right, score


def _again(scorer: RunScorer, task: Task, output: str | None, done: Transcript | None, reply: str) -> float | None:
    case = scorer.case(task, output, done)
    if scorer.judge is None:
        return scorer.grade(task, case).score
    if settled := scorer.settled(task, case):
        return settled.score
    score = scorer.judge.read(reply, scorer.quoted(task, case))
    # The first version of the assessment took a score whatever its range.
    return scorer.counted(score) if scorer.name and score is not None else score


def check_recomputes(run: Run, receipt: Receipt, task: Task, said: str | None) -> None:
    """Note in a masked receipt whether verification can compute its scores again."""
    if receipt.masked is None or _gives_its_scores(run, receipt, task):
        return
    exact = receipt.masked.quotes
    # To a scorer that ignores case, the expected value's own spelling is as good as the answer's.
    receipt.masked.quotes = _quotes(run, said or "", task.expected, re.IGNORECASE)
    if not _gives_its_scores(run, receipt, task):
        receipt.masked.quotes, receipt.masked.recomputes = exact, False


def _gives_its_scores(run: Run, receipt: Receipt, task: Task) -> bool:
    # A plug-in may fail on a mask, though it took the value.
    with contextlib.suppress(Exception):
        return not any(differing(run, receipt, task))
    return False
