"""Scores answers with the judge's model. It runs in the operator, and is told nothing of the arm."""

import asyncio
import math

from hone.api.errors import quote
from hone.api.figures import Agreement
from hone.api.masking import masked
from hone.api.reasons import Why
from hone.engine.budget import generator_shares
from hone.engine.budget.token_budget import Account
from hone.engine.execution import attempts, masked_answers, secret_lookup
from hone.engine.execution.scoring import Scored, fault
from hone.engine.llm import prompting
from hone.engine.llm.connections import CallFailed
from hone.engine.runtime.run import Run
from hone.engine.runtime.scorers import RunScorer
from hone.ports.adapters import Case, is_score
from hone.ports.records import Reader
from hone.ports.store import Trial
from hone.tasks.task import Task
from hone.wire.canonical import as_text
from hone.wire.models import Message

_AT_ONCE = 32
_REPLY_CHARACTERS = 16_000
_ASKS = 3
_REMINDER = "An earlier reply could not be read. Reply in just the form that is asked for, and do not quote the answer."


def calibrated(run: Run) -> bool:
    return len(run.store.documents("calibration")) == len(run.manifest.labelled_examples)


def agreement(run: Run) -> Agreement | None:
    """Count how often the judge's recorded scores are on the same side of 0.5 as the user's labels."""
    examples = run.manifest.labelled_examples
    if not examples or run.scorer.judge is None or not calibrated(run):
        return None
    scores = [reread(run, run.store.document("calibration", str(n)), each.output) for n, each in enumerate(examples)]
    agreed = sum(s is not None and (s >= 0.5) == (each.score >= 0.5) for s, each in zip(scores, examples, strict=True))
    return Agreement(examples=len(examples), agreed=agreed, unreadable=scores.count(None))


def reread(run: Run, reply: str | None, output: str | None) -> float | None:
    """The score in a recorded reply. The first version of the assessment took it whatever its range."""
    assert run.scorer.judge
    if run.manifest.versions.assessment < 2:
        return run.scorer.judge.read(reply or "", output or "")
    return _read(run.scorer, reply, output or "").score if reply else None


def _read(scorer: RunScorer, reply: str, output: str) -> Scored:
    assert scorer.judge
    score, pass_fail = scorer.judge.read(reply, output), scorer.sealed.pass_fail
    if is_score(score, pass_fail):
        return Scored(scorer.counted(score), reply)
    allowed = "0 or 1" if pass_fail else "a number from 0 to 1"
    what = "could not be read" if score is None else f"was read as {quote(masked(repr(score)))}, not {allowed}"
    return fault(f"The judge's reply {what}.", reply[:500])._replace(reason=reply)


def judges(run: Run) -> list[RunScorer]:
    return [each for each in run.scorers.values() if each.judge]


async def serve(run: Run, records: Reader) -> None:
    """Judge answers until cancelled. An answer stays queued until its score is written, so a kill loses none."""
    try:
        await _serve(run, records)
    except* Exception as errors:
        # Starting again would pay for the same answers again.
        run.interrupt(Why("JudgeCrashed", f"The judge crashed: {errors.exceptions[0]!r}"))


async def _serve(run: Run, records: Reader) -> None:
    busy: dict[tuple[str, int], asyncio.Task[None]] = {}
    await secret_lookup.secrets(run, records, "judge")
    async with asyncio.TaskGroup() as group:
        while True:
            busy = {name: task for name, task in busy.items() if not task.done()}
            if not run.state.dry and not run.state.problem:
                for number in _uncalibrated(run):
                    if ("example", number) not in busy:
                        busy["example", number] = group.create_task(_calibrate(run, number, records))
                for scorer in judges(run):
                    for trial in run.trials.waiting(scorer.lane, _AT_ONCE):
                        if (scorer.lane, trial.id) not in busy:
                            busy[scorer.lane, trial.id] = group.create_task(_score(run, scorer, trial, records))
            await run.changed(math.inf)


def _uncalibrated(run: Run) -> list[int]:
    if run.state.phase != ("search" if run.manifest.proves else "holdout") or calibrated(run):
        return []
    numbers = range(len(run.manifest.labelled_examples))
    return [number for number in numbers if run.store.document("calibration", str(number)) is None]


async def _judgement(
    run: Run, scorer: RunScorer, account: Account, messages: list[Message], output: str, records: Reader
) -> Scored | None:
    """Ask the judge until a reply can be read, or else keep the last. Return None if the run or budget stops it."""
    phase = run.state.phase
    for again in range(_ASKS):
        try:
            # The same request would often get the same reply, and not every provider takes a seed.
            asked = _reminded(messages) if again else messages
            call = await prompting.question(run, records, account, asked, run.manifest.measurement.seed + again)
            answer = await prompting.answer(call)
        except CallFailed as failure:
            if failure.trouble != "budget":
                return fault(f"The judge could not be asked. {failure}")._replace(code=failure.reason)
            run.run_dry()
            return None
        # A search that closed meanwhile has cancelled the trial.
        if not run.active or run.state.problem or run.state.phase != phase:
            return None
        judgement = _kept(scorer, answer["text"], output) if answer["text"] else fault(answer["reason"])
        if judgement.score is not None:
            break
    return judgement


def _reminded(messages: list[Message]) -> list[Message]:
    if messages and messages[0]["role"] == "system":
        return [Message(role="system", content=f"{messages[0]['content']}\n\n{_REMINDER}"), *messages[1:]]
    return [Message(role="system", content=_REMINDER), *messages]


def _kept(scorer: RunScorer, reply: str, output: str) -> Scored:
    """Cut the middle out of a long reply. The rest must give the same score, since `hone verify` reads only that."""
    whole, half = _read(scorer, reply, output), _REPLY_CHARACTERS // 2
    if len(reply) <= _REPLY_CHARACTERS:
        return whole
    ends = _read(scorer, f"{reply[:half]} […] {reply[-half:]}", output)
    return ends if ends.score == whole.score else fault("The judge's reply was too long to keep.")


async def _calibrate(run: Run, number: int, records: Reader) -> None:
    example, scorer = run.manifest.labelled_examples[number], run.scorer
    assert scorer.judge
    question = scorer.judge.question(example.input, example.expected, example.output)
    judgement = await _judgement(run, scorer, Account("judge"), question, example.output, records)
    if judgement and run.active and number in _uncalibrated(run):
        with run.transaction():
            run.store.put_document("calibration", str(number), judgement.reason or "")
        run.wake()


def _case(run: Run, scorer: RunScorer, trial: Trial, task: Task) -> Case:
    given = masked_answers.answer(run, trial)
    case, rubric = scorer.case(task, given.output, given.transcript), scorer.spec.judge and scorer.spec.judge.rubric
    if not run.secrets.masker.values:
        return case
    disguise = masked_answers.disguise(run, task, "\n".join(map(as_text, [case.input, case.expected, rubric or ""])))
    return scorer.case(task, *given.changed(disguise)[:2])


def _without_model(scorer: RunScorer, task: Task, case: Case) -> Scored | None:
    try:
        graded = scorer.settled(task, case)
    except TimeoutError:
        return fault("A pattern took too long to match the answer.")
    return graded and Scored(graded.score, graded.reason if graded.score < 1 else None)


async def _score(run: Run, scorer: RunScorer, trial: Trial, records: Reader) -> None:
    task, phase = run.task(trial.task), run.state.phase
    case, account = _case(run, scorer, trial, task), Account("judge", generator_shares.payer(run, trial))
    judgement = _without_model(scorer, task, case) or await _judgement(
        run, scorer, account, scorer.question(task, case), scorer.quoted(task, case), records
    )
    # A search that closed meanwhile has cancelled the trial.
    if judgement is None or not run.active or run.state.problem or run.state.phase != phase:
        return
    with run.transaction():
        attempts.judged(run, trial, judgement)
    if run.state.problem or not run.trials.any_open():
        run.wake()
