"""What becomes of an attempt: a score, another try, or `unavailable`. Call these inside a transaction."""

import math
from collections.abc import Iterable
from typing import get_args

from hone.api.masking import masked, shown
from hone.api.run import FailureCount
from hone.engine.execution import code_check, health, masked_answers, scoring, withholding
from hone.engine.execution.masked_answers import Answer
from hone.engine.llm import attempt_calls, tool_calls, transcripts
from hone.engine.runtime import lanes
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import AttemptCalls, DriverPod
from hone.measure.receipts import Failure, Masked, Receipt
from hone.observe import attempt
from hone.ports.store import TRIES, Trial
from hone.tasks.task import Task
from hone.wire.models import ModelCall
from hone.wire.sandbox import Result, Unmeasured
from hone.wire.transcript import ToolCall, Transcript, of_answer

_ToolCalls = list[tuple[int, ToolCall]]

_DISTURBED = Failure(kind="provider", message="A model call was lost, or held up until the agent gave up on it.")
_LOST = Failure(kind="lost", message="The pod was lost.")
_VALUE_LOST = Failure(kind="lost", message="It held a Secret's value, which was changed before it could be scored.")
_STOPPED = Failure(kind="stopped", message="The run stopped it.")


def driver_pod(run: Run, lane: str, pod: str) -> DriverPod | None:
    """Return a pod that has said hello. A pod names itself, so its name counts only within its credential's lane."""
    body = run.store.document("session", f"{lane}/{pod}")
    return DriverPod.model_validate_json(body) if body else None


def put_driver_pod(run: Run, who: DriverPod) -> None:
    run.store.put_document("session", f"{who.lane}/{who.pod}", who.model_dump_json())


def settle(run: Run, who: DriverPod, results: Iterable[tuple[Trial, Result]]) -> None:
    _record(run, [(trial, _settled(run, who, trial, result)) for trial, result in results])
    health.stop_if_hopeless(run)


def _settled(run: Run, who: DriverPod, trial: Trial, result: Result) -> Receipt | None:
    run.secrets.learn(result.get("secrets", []))
    if trial.phase == "check":
        code_check.settle(run, trial, result)
        return None
    if not trial.answer:
        return _answered(run, who, trial, result)
    return scoring.printed(run, trial, result["output"] or "", result.get("stderr", ""), _failure(run, result))


def take_back(run: Run, trials: Iterable[Trial], *, lost: bool) -> None:
    """End attempts that will give no result. They stay charged, and never score 0."""
    settled: list[tuple[Trial, Receipt | None]] = []
    for trial in trials:
        trial.faults += lost
        trial.done = trial.faults >= TRIES
        if trial.phase == "check":
            if trial.done:
                code_check.could_not_run(run, trial, f"Its pod was lost {TRIES} times.")
            settled.append((trial, None))
            continue
        # An answer is kept for another scorer, and leaves its one receipt when that has scored it.
        kept = trial.answer and not trial.done
        settled.append((trial, None if kept else _unscored(run, trial, _LOST if lost else _STOPPED)))
    _record(run, settled)


def run_again(run: Run, answers: Iterable[tuple[Trial, str]]) -> None:
    """Send trials back to the agent's lanes, since their answers can no longer be scored as they were given."""
    settled: list[tuple[Trial, Receipt | None]] = []
    for trial, lane in answers:
        settled.append((trial, _unscored(run, trial, _VALUE_LOST)))
        masked_answers.forget(run, trial)
        trial.lane, trial.answer = lane, None
    _record(run, settled)


def abandon(run: Run) -> None:
    """Close every open trial for good. What was charged leaves its receipt, even an answer that awaits its score."""
    take_back(run, run.trials.leased(), lost=False)
    answers = run.unscored(run.state.planned)
    for trial in answers:
        trial.done = True
    _record(run, [(trial, _unscored(run, trial, _STOPPED)) for trial in answers])
    run.state.planned -= run.trials.cancel()


def _unscored(run: Run, trial: Trial, failure: Failure) -> Receipt:
    if trial.answer:
        receipt = Receipt.model_validate_json(trial.answer)
        receipt.score, receipt.criteria = None, {}
    else:
        who = driver_pod(run, trial.lane, trial.pod or "")
        assert who is not None
        receipt = _blank(run, who, trial, task := run.task(trial.task))
        _take_calls(run, trial, receipt, task)
        transcripts.admit(run, receipt, task)
    receipt.failure = failure
    return receipt


def _blank(run: Run, who: DriverPod, trial: Trial, task: Task) -> Receipt:
    return Receipt(
        manifest=run.state.manifest,
        phase=trial.phase,
        profile=trial.profile,
        task=task.id,
        repeat=trial.repeat,
        attempt=trial.attempt,
        seed=run.manifest.seed_for(task.id, trial.repeat),
        pod=who.pod,
        image=who.image,
        network=who.network,
    )


def _take_calls(run: Run, trial: Trial, receipt: Receipt, task: Task) -> tuple[AttemptCalls | None, _ToolCalls]:
    metered = run.manifest.models_for("agent") and not lanes.agent(run, trial.lane).service
    if not (metered or task.conversation):
        return None, []
    run.writing.pop(trial.lease, None)
    made = attempt_calls.closed(run, trial)
    # A call that came just after a restart was recorded before the Secrets had been read.
    whole = run.secrets.masker.whole
    receipt.calls = [ModelCall(prompt=whole(each["prompt"]), reply=whole(each["reply"])) for each in made.transcripts]
    receipt.usage = made.usage if metered else None
    # A provider's error may quote the prompt.
    for failure in filter(None, (made.own, made.trouble)):
        failure.message = whole(failure.message)
    return made, tool_calls.take(run, trial.lease, made)


def _failure(run: Run, result: Result) -> Failure | None:
    if "failure" not in result:
        return None
    said = result["failure"]
    message = masked(run.secrets.masker.whole(said["message"]))
    return Failure(kind=said["kind"], message=message[:1024], stderr=_stderr(run, said["stderr"]))


def _stderr(run: Run, text: str) -> str:
    return text and run.secrets.masker.tail(shown(run.secrets.masker.whole(text)))


def _transcript(task: Task, result: Result, made: AttemptCalls | None, calls: _ToolCalls) -> Transcript | None:
    """Join the turns that the driver held with the tool calls that the gateway saw."""
    transcript = result.get("transcript")
    if made and (calls or made.tools_cut):
        transcript = transcript or of_answer(task.input, result["output"])
        turns = transcript["turns"]
        for number, call in calls if turns else ():
            turns[min(number, len(turns) - 1)].setdefault("toolCalls", []).append(call)
        if made.tools_cut:
            transcript["cut"] = True
    # A conversation that never began has no turns, and its script is not what the user said.
    return transcript or (Transcript(turns=[], ended="failure") if task.conversation else None)


def _answered(run: Run, who: DriverPod, trial: Trial, result: Result) -> Receipt | None:
    task = run.task(trial.task)
    receipt = _blank(run, who, trial, task)
    made, calls = _take_calls(run, trial, receipt, task)
    answer = Answer(result["output"], _transcript(task, result, made, calls), result.get("files"))
    masked_answers.record(run, receipt, answer, task.expected)
    receipt.failure, receipt.stderr = _failure(run, result), _stderr(run, result.get("stderr", ""))
    receipt.latency_ms = result["latencyMs"] if 0 < result["latencyMs"] < math.inf else None
    if "spans" in result:
        receipt.steps, receipt.trajectory, receipt.untraced = attempt.read(result["spans"], run.adapters.traces)
    transcripts.admit(run, receipt, task)
    if _is_unmeasured(run, trial, receipt, made, disturbed=result.get("disturbed", False)):
        return receipt
    if made and made.own:
        receipt.failure = made.own.model_copy(update={"stderr": receipt.failure.stderr if receipt.failure else ""})
    run.state.answered |= receipt.failure is None
    run.state.user.worked |= task.is_simulated
    run.state.sidecar.worked = True
    if trial.profile == run.manifest.base_digest:
        # Saying nothing is a poor answer, not a sign that the agent is wrongly set up.
        crash = receipt.failure if receipt.failure and receipt.failure.kind != "empty" else None
        health.note(run.state.baseline, trial, crash)
    if receipt.failure:
        receipt.score = 0.0
    return scoring.begin(run, trial, receipt, task, answer)


def _is_unmeasured(run: Run, trial: Trial, receipt: Receipt, made: AttemptCalls | None, *, disturbed: bool) -> bool:
    """Whether the attempt says nothing of the agent. If so, this settles whether the trial gets another."""
    kind, of_baseline = receipt.failure and receipt.failure.kind, trial.profile == run.manifest.base_digest
    if made and (trouble := made.trouble or (_DISTURBED if disturbed else None)):
        # Whatever the agent made of it, it is tried again. Waiting for a higher budget is no fault.
        trial.faults += trouble.kind != "budget"
        trial.done, receipt.failure = made.cut or trial.faults >= TRIES, trouble
        if made.cut and of_baseline:
            health.note(run.state.baseline, trial, trouble)
    elif kind in ("turned-away", "dropped"):
        # A request that may have reached the agent is not sent again, or only its better tries would count.
        trial.faults += 1
        trial.done = kind == "dropped" or trial.faults >= TRIES
    elif kind in get_args(Unmeasured):
        # Once the agent has run, it gets no other try, or only those that left little or suited a stand-in would count.
        unasked = kind == "sidecar" and receipt.latency_ms is None
        trial.faults += unasked
        trial.done = not unasked or trial.faults >= TRIES
        stand_in = {"user": run.state.user, "sidecar": run.state.sidecar}.get(kind or "")
        if stand_in or of_baseline:
            health.note(stand_in or run.state.baseline, trial, receipt.failure)
    else:
        return False
    return True


def judged(run: Run, trial: Trial, scored: scoring.Scored) -> None:
    receipt, reply = Receipt.model_validate_json(trial.answer or ""), scored.reason
    scored = scored._replace(reason=reply and run.secrets.masker.whole(reply))
    if scored.reason != reply:
        receipt.masked = Masked(quotes=receipt.masked.quotes if receipt.masked else [])
    _record(run, [(trial, scoring.take(run, trial, receipt, scored))])
    health.stop_if_hopeless(run)


def _failures(receipt: Receipt) -> list[Failure]:
    unscored = (
        f'The criterion "{name}" gave no score. {mark.reason}'
        for name, mark in receipt.criteria.items()
        if mark.score is None
    )
    return [
        *filter(None, [receipt.failure]),
        *(Failure(kind="criterion", message=each.partition("\n")[0]) for each in unscored),
    ]


def _record(run: Run, settled: list[tuple[Trial, Receipt | None]]) -> None:
    state = run.state
    for trial, receipt in settled:
        trial.pod = None
        if trial.done:
            masked_answers.forget(run, trial)
            trial.answer = None
            state.done += 1
        for failure in _failures(receipt) if receipt else ():
            if failure.kind not in state.failures:
                message = withholding.of_attempt(run, trial.task, failure.message)
                state.failures[failure.kind] = FailureCount(kind=failure.kind, count=0, message=message)
            state.failures[failure.kind].count += 1
        if receipt:
            transcripts.thin(run, receipt, trial.task)
            run.observer.executed(run.ref.namespace, receipt.failure.kind if receipt.failure else "scored")
    run.trials.save(trial for trial, _ in settled)
    run.store.add_receipts((trial, receipt.model_dump_json()) for trial, receipt in settled if receipt)
    if settled:
        run.notify()
