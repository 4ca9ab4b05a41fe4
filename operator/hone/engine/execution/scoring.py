"""Takes an answer through a run's scorers: first those that score at once, then each container or judge in its lane.

Call these inside a transaction.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from hone.api.criteria import DECLARED
from hone.api.errors import cut, quote
from hone.api.masking import masked
from hone.api.reasons import Reason
from hone.engine.execution import health, hidden_tests, masked_answers
from hone.engine.execution.masked_answers import Answer
from hone.engine.runtime.run import Run
from hone.engine.runtime.scorers import RunScorer, Unscorable
from hone.io.text import encodable
from hone.measure.receipts import Failure, Mark, Receipt
from hone.ports.adapters import is_score
from hone.ports.store import TRIES, Trial
from hone.tasks.task import Task
from hone.wire import limits
from hone.wire.canonical import Json, as_text

# More of a text is masked than is kept, so that no cut hides a secret from the mask.
_READ = 2 * limits.STDERR_BYTES
_NAME = re.compile(r"[A-Za-z0-9][-_.A-Za-z0-9]{0,39}")
_NO_VERDICT = Failure(kind="scorer", message="It did not print, once, the token from its stdin and then a valid score.")


class Scored(NamedTuple):
    """What one scorer made of an answer: a score, or else a failure."""

    score: float | None = None
    reason: str | None = None
    failure: Failure | None = None
    code: Reason | None = None
    """The reason code, if the failure was a provider's."""


def fault(message: str, stderr: str = "") -> Scored:
    return Scored(failure=Failure(kind="scorer", message=message, stderr=stderr))


def _due(run: Run, task: Task, receipt: Receipt) -> Iterator[RunScorer]:
    """Yield the scorers of an attempt. One that failed scores 0, but criteria still score what it did until then."""
    return (each for each in run.scorers.values() if each.sealed.applies(task) and (each.name or not receipt.failure))


def begin(run: Run, trial: Trial, receipt: Receipt, task: Task, answer: Answer) -> Receipt | None:
    """Score an answer that has just come. Return its receipt, or None if it has gone to wait in a scorer's lane."""
    waits = []
    for scorer in list(_due(run, task, receipt)):
        try:
            case = scorer.case(task, answer.output, answer.transcript)
            if not scorer.at_once:
                waits.append(scorer)
                continue
            score, reason = scorer.grade(task, case)
            # A reason may quote a part of a Secret's value, which no mask would find.
            scored = Scored(score, None if receipt.masked and receipt.masked.secret else _reason(run, reason))
        except Unscorable as error:
            scored = fault(str(error))
        except Exception as error:  # A plug-in's fault says nothing about the agent.
            scored = fault(f"{type(error).__name__}: {error}")
        _put(run, trial, receipt, scorer, scored)
    if waits:
        masked_answers.keep(run, trial, receipt, answer)
        _wait(trial, receipt, waits[0])
        return None
    masked_answers.check_recomputes(run, receipt, task, answer.output)
    trial.done = True
    return receipt


def _wait(trial: Trial, receipt: Receipt, scorer: RunScorer) -> None:
    trial.lane, trial.faults, trial.answer = scorer.lane, 0, receipt.model_dump_json()


def take(run: Run, trial: Trial, receipt: Receipt, scored: Scored) -> Receipt | None:
    """Record what the scorer of the trial's lane gave. Return the receipt, or None if another scorer is still due."""
    task = run.task(trial.task)
    _put(run, trial, receipt, run.scorers[trial.lane], scored)
    if due := [each for each in _due(run, task, receipt) if each.name and each.name not in receipt.criteria]:
        _wait(trial, receipt, due[0])
        return None
    if receipt.masked:
        masked_answers.check_recomputes(run, receipt, task, masked_answers.answer(run, trial).output)
    trial.done = True
    return receipt


def _put(run: Run, trial: Trial, receipt: Receipt, scorer: RunScorer, scored: Scored) -> None:
    failure = _masked(run, scored.failure)
    if scorer.name:
        reason = f"{failure.message}\n{failure.stderr}".strip() if failure else scored.reason
        receipt.criteria[scorer.name] = Mark(score=scored.score, reason=reason or "")
    else:
        receipt.score, receipt.judgement, receipt.failure = scored.score, scored.reason, failure
    # Hidden tests give a 0 where they crash, so only what they printed tells whether they work.
    if not scorer.spec.hidden_tests:
        known = health.of_scorer(run.state, scorer.name)
        known.reason = scored.code
        health.note(known, trial, failure)


def _from_scorer(run: Run, text: str) -> str:
    """Mask what a scorer printed. It is given the true answer, so it may quote any part of a Secret's value."""
    return masked(run.secrets.masker.fragments(text))


def _reason(run: Run, reason: Json) -> str | None:
    return cut(_from_scorer(run, encodable(as_text(reason)[:_READ])), limits.STDERR_BYTES) if reason else None


def _masked(run: Run, failure: Failure | None) -> Failure | None:
    return failure and Failure(
        kind=failure.kind,
        message=_from_scorer(run, failure.message[:_READ])[:1024],
        stderr=_from_scorer(run, failure.stderr)[-limits.STDERR_BYTES :],
    )


def printed(run: Run, trial: Trial, output: str, stderr: str, failure: Failure | None) -> Receipt | None:
    """Take a container's result. One that fails is asked again, since that gives the agent no second chance."""
    receipt, scorer = Receipt.model_validate_json(trial.answer or ""), run.scorers[trial.lane]
    if scorer.spec.hidden_tests:
        return _tested(run, trial, receipt, output, stderr, failure)
    scored = fault(failure.message, failure.stderr) if failure else _read(run, scorer, receipt, output)
    trial.faults += scored.failure is not None
    return None if scored.failure and trial.faults < TRIES else take(run, trial, receipt, scored)


def _read(run: Run, scorer: RunScorer, receipt: Receipt, output: str) -> Scored:
    try:
        said = json.loads(output)
        said = said if isinstance(said, dict) else {"score": said}
        score = scorer.counted(said["score"])
    except (ValueError, KeyError, RecursionError):
        allowed = "0 or 1" if scorer.sealed.pass_fail else "a number from 0 to 1"
        allowed += ' under "score"' * output.lstrip().startswith("{")
        return fault(f"It printed {quote(_from_scorer(run, output[:_READ]))}, not {allowed}.")
    try:
        receipt.criteria |= _own_criteria(run, said.get("criteria"))
    except ValueError as error:
        return fault(f"It printed criteria that cannot be used: {error}")
    return Scored(score, _reason(run, said.get("reason")))


def _own_criteria(run: Run, given: Json) -> dict[str, Mark]:
    """Read the criteria that a container adds, each a score or {score, reason}. Raises ValueError."""
    if not isinstance(given, dict | None):
        raise ValueError('they must be an object, such as {"tone": 1}.')
    marks, declared = {}, {each.name for each in run.scorers.values()}
    for name, value in (given or {}).items():
        said = value if isinstance(value, dict) else {"score": value}
        if not _NAME.fullmatch(name) or _from_scorer(run, name) != name:
            raise ValueError("a name must be at most 40 letters, digits, dots, hyphens and underscores.")
        if name in declared:
            raise ValueError(f"the run lists a criterion named {quote(name)} already. Rename one of them.")
        if (score := said.get("score", "")) is not None and not is_score(score, pass_fail=False):
            raise ValueError(f"{quote(name)} is not a number from 0 to 1, or null.")
        marks[name] = Mark(score=score and float(score), reason=_reason(run, said.get("reason")) or "")
    if len(names := sorted({*run.state.printed, *marks})) > DECLARED:
        raise ValueError(f"a run's containers may print {DECLARED} names in all.")
    run.state.printed = names
    return marks


def _tested(
    run: Run, trial: Trial, receipt: Receipt, output: str, stderr: str, failure: Failure | None
) -> Receipt | None:
    """Score a result of hidden tests. The code under test can crash or hang them, so that is a 0, with no retry."""
    failure = _masked(run, failure)
    said = (output[-_READ:], failure.stderr if failure else stderr)
    log = "\n".join(_from_scorer(run, text).strip()[-limits.STDERR_BYTES :] for text in said if text.strip())
    receipt.test_log = f"{log}\n{failure.message}".strip() if failure else log
    if failure and failure.kind == "start":
        trial.faults += 1
        if trial.faults < TRIES:
            return None
        # Generators read a receipt's failure, and stderr may quote the tests.
        scored = fault(failure.message)
        crash: Failure | None = failure
    else:
        # A test runner that has given its verdict may well exit with 1.
        compared = run.manifest.scorer.hidden_tests == "compare"
        score = 0.0 if failure and compared else hidden_tests.score(run, trial, output)
        scored = Scored(score or 0.0)
        crash = _NO_VERDICT.model_copy(update={"stderr": receipt.test_log}) if score is None else None
    health.note(run.state.scorer, trial, crash)
    return take(run, trial, receipt, scored)
