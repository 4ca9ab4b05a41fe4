"""Scores answers with the judge's model. It runs in the operator, and is told nothing of the arm."""

import asyncio
import math

from hone.api.evidence import Agreement
from hone.engine import asking, attempts, lanes, recall, shares, true_answers
from hone.engine.calls import CallFailed
from hone.engine.meter import Account
from hone.engine.run import Run
from hone.engine.world import World
from hone.measure.receipts import Failure, Receipt
from hone.ports.adapters import Judge
from hone.ports.store import Trial
from hone.wire.canonical import Json

_AT_ONCE = 32
_REPLY_CHARACTERS = 16_000


def calibrated(run: Run) -> bool:
    return len(run.store.documents("calibration")) == len(run.manifest.labelled_examples)


def agreement(run: Run) -> Agreement | None:
    """How often the judge's recorded replies are on the same side of a half as the user's labels."""
    judge, examples = run.judge, run.manifest.labelled_examples
    if judge is None or not examples or not calibrated(run):
        return None
    scores = [
        judge.read(run.store.document("calibration", str(n)) or "", each.output) for n, each in enumerate(examples)
    ]
    agreed = sum(s is not None and (s >= 0.5) == (each.score >= 0.5) for s, each in zip(scores, examples, strict=True))
    return Agreement(examples=len(examples), agreed=agreed, unreadable=scores.count(None))


async def serve(run: Run, judge: Judge, world: World) -> None:
    """Runs until it is cancelled. An answer stays queued until its receipt is written, so a kill loses none."""
    try:
        await _serve(run, judge, world)
    except* Exception as errors:
        # Starting again would pay for the same answers again.
        with run.transaction() as state:
            state.problem = state.problem or f"The judge crashed: {errors.exceptions[0]!r}"
        world.wake_run(run)


async def _serve(run: Run, judge: Judge, world: World) -> None:
    busy: dict[tuple[str, int], asyncio.Task[None]] = {}
    await recall.secrets(run, world, "judge")
    async with asyncio.TaskGroup() as group:
        while True:
            busy = {name: task for name, task in busy.items() if not task.done()}
            if not run.state.dry and not run.state.problem:
                for number in _uncalibrated(run):
                    if ("example", number) not in busy:
                        busy["example", number] = group.create_task(_calibrate(run, judge, number, world))
                for trial in run.trials.waiting(lanes.SCORER, _AT_ONCE):
                    if ("trial", trial.id) not in busy:
                        busy["trial", trial.id] = group.create_task(_score(run, judge, trial, world))
            await run.changed(math.inf)


def _uncalibrated(run: Run) -> list[int]:
    if run.state.phase != "search" or calibrated(run):
        return []
    numbers = range(len(run.manifest.labelled_examples))
    return [number for number in numbers if run.store.document("calibration", str(number)) is None]


async def _ask(
    run: Run, judge: Judge, account: Account, case: tuple[Json, Json, str], world: World
) -> str | Failure | None:
    """The reply, or why there is none; None if the budget has run dry, and it must be asked again later."""
    try:
        call = await asking.question(run, world, account, judge.question(*case), run.manifest.measurement.seed)
        answer = await asking.answer(call)
    except CallFailed as failure:
        if failure.trouble != "budget":
            return Failure(kind="scorer", message=f"The judge could not be asked. {failure}")
        with run.transaction() as state:
            state.dry = True
        world.wake_run(run)
        return None
    return answer["text"][:_REPLY_CHARACTERS] if answer["text"] else Failure(kind="scorer", message=answer["reason"])


async def _calibrate(run: Run, judge: Judge, number: int, world: World) -> None:
    example = run.manifest.labelled_examples[number]
    reply = await _ask(run, judge, Account("judge"), (example.input, example.expected, example.output), world)
    if reply is not None and run.active and run.state.phase == "search":
        with run.transaction():
            run.store.put_document("calibration", str(number), reply if isinstance(reply, str) else "")
        world.wake_run(run)


async def _score(run: Run, judge: Judge, trial: Trial, world: World) -> None:
    receipt, task, phase = Receipt.model_validate_json(trial.answer or ""), run.task(trial.task), run.state.phase
    output = true_answers.for_judge(run, trial, task)
    case = (task.input, task.expected, output)
    reply = await _ask(run, judge, Account("judge", shares.payer(run, trial)), case, world)
    # A search that closed meanwhile has cancelled the trial.
    if reply is None or not run.active or run.state.problem or run.state.phase != phase:
        return
    if isinstance(reply, str):
        receipt.judgement, receipt.score = reply, judge.read(reply, output)
        if receipt.score is None:
            receipt.failure = Failure(kind="scorer", message="The judge's reply could not be read.", stderr=reply[:500])
    else:
        receipt.failure = reply
    with run.transaction():
        attempts.judged(run, world, trial, receipt)
    if run.state.problem or not run.trials.any_open():
        world.wake_run(run)
