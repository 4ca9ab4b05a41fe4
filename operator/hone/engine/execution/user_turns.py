"""Gives a driver the user's next message in a conversation: from the task's script, and then from a simulated user.

The simulated user is asked from here, so that neither its instructions nor its model are within any sandbox's reach.
"""

import asyncio
import re

from hone.engine.budget import generator_shares
from hone.engine.budget.token_budget import Account
from hone.engine.execution import masked_answers, simulated_user
from hone.engine.llm import attempt_calls, prompting
from hone.engine.llm.connections import CallFailed
from hone.engine.runtime import lanes
from hone.engine.runtime.run import Run
from hone.measure.receipts import Failure
from hone.ports.records import Reader
from hone.ports.store import Trial
from hone.tasks.conversations import Script
from hone.tasks.task import Task
from hone.wire.models import Message
from hone.wire.sandbox import NextTurn, TurnsSoFar
from hone.wire.transcript import Turn

_WAIT_SECONDS = 20
_ASKS = 3


def _fault(message: str) -> NextTurn:
    return NextTurn(ended="failure", fault=message)


async def next_turn(run: Run, lane: str, records: Reader, request: TurnsSoFar) -> NextTurn:
    """Say what the user does after these turns. Asking again gives the same answer, and costs nothing more."""
    pod, lease, turns = request["pod"], request["lease"], request["turns"]
    trial = lanes.held(run, lane, pod, lease) if lane in lanes.wanted(run) else None
    if trial is None or not (task := run.task(trial.task)).conversation:
        return _fault("This task is over.")
    if trouble := run.attempt_calls(lease).trouble:
        return _fault(trouble.message)
    script = Script.of(task.input)
    if len(turns) < len(script.turns):
        said = NextTurn(message=script.turns[len(turns)])
    elif script.user is None or len(turns) >= run.manifest.max_turns:
        return NextTurn(ended="script" if script.user is None else "max-turns")
    else:
        if lease not in run.writing or run.writing[lease][0] != len(turns):
            run.writing[lease] = len(turns), run.spawn(_simulated(run, trial, task, script.user, turns, records))
        writing = run.writing[lease][1]
        await asyncio.wait([writing], timeout=_WAIT_SECONDS)
        said = writing.result() if writing.done() and not writing.cancelled() else NextTurn()
    if "message" in said and lanes.held(run, lane, pod, lease):
        attempt_calls.note_turn(run, trial, len(turns))
    return said


async def _simulated(
    run: Run, trial: Trial, task: Task, instructions: str, turns: list[Turn], records: Reader
) -> NextTurn:
    account = Account("user", generator_shares.payer(run, trial))
    disguise = masked_answers.disguise(run, task, task.input)
    shown = [turn | {"reply": disguise(turn["reply"] or "")} for turn in turns]
    # The same in both arms, so that their conversations part only where their agents do.
    seed, why = run.manifest.seed_for(task.id, trial.repeat), ""
    for again in range(_ASKS):
        asked = simulated_user.question(instructions, shown, again=bool(again))
        try:
            answer = await prompting.answer(await prompting.question(run, records, account, asked, seed + again))
            return simulated_user.read(answer["text"], answer["reason"], instructions, shown)
        except simulated_user.Unusable as error:
            why = _without_quotation(str(error), asked)
        except CallFailed as failure:
            return _unasked(run, trial, failure, asked)
    return _fault(f"The simulated user gave no usable message in {_ASKS} tries. {why}")


def _without_quotation(error: str, asked: list[Message]) -> str:
    """Withhold an error that quotes the request, since it goes to the agent's pod and into the run's status."""

    def phrases(text: str) -> set[tuple[str, ...]]:
        words = re.findall(r"\w+", text.replace("\\n", " ").casefold())
        return set(zip(words, words[1:], words[2:], words[3:], strict=False))

    quotes = any(phrases(error) & phrases(each["content"]) for each in asked)
    return "Its provider's error is not shown, since it quotes the conversation." if quotes else error


def _unasked(run: Run, trial: Trial, failure: CallFailed, asked: list[Message]) -> NextTurn:
    """End the conversation. It is held again only if what stopped it has nothing to do with how it went."""
    message = f"The simulated user could not be asked. {_without_quotation(str(failure), asked)}"
    if failure.trouble == "budget":
        run.run_dry()
    if failure.trouble in ("budget", "provider") and lanes.held(run, trial.lane, trial.pod or "", trial.lease):
        attempt_calls.note_trouble(run, trial, Failure(kind=failure.trouble, message=message))
    return _fault(message)
