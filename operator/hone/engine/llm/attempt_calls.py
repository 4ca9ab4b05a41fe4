"""Keeps account of an attempt's model calls: what they used, and whether they leave it fit to be scored."""

from hone.api.figures import WITHHELD
from hone.engine.budget import allowances, output_limits
from hone.engine.llm import tool_calls, transcripts
from hone.engine.llm.calls import Call
from hone.engine.llm.connections import CallFailed
from hone.engine.llm.full_reply import NEVER_AS_LONG
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Amount, AttemptCalls, Cut
from hone.measure.receipts import Failure
from hone.metering import prices
from hone.metering.usage import Reading
from hone.ports.store import Trial

_CUT = "cut"
_SHORTER = Failure(
    kind="broken", message="A long stream broke off in an earlier attempt, and this one had only shorter replies."
)


def owed(run: Run, trial: Trial) -> Cut | None:
    """Return how far the longest stream had come that was cut in an earlier attempt at this trial."""
    body = run.store.document(_CUT, str(trial.id)) if trial.attempt > 1 else None
    return Cut.model_validate_json(body) if body else None


def admit(call: Call, trial: Trial) -> None:
    """Raise CallFailed unless the attempt may make this call."""
    run, made = call.run, call.run.attempt_calls(trial.lease)
    # It will get no score, so whatever it went on to spend would be wasted.
    if made.trouble:
        raise CallFailed("unmetered", f"This attempt cannot be scored. {made.trouble.message}")
    if not (allowed := run.manifest.agent.max_tokens_per_task) and run.state.task_tokens is None:
        return
    # Two words are surely a token or more, so a prompt that is far too long is refused before it costs anything.
    needed = made.usage.tokens.total + max(1, len(call.asked.prompt.text.split()) // 2)
    if allowed and needed > allowed:
        raise CallFailed("tokens", _too_many(run).message)
    if not allowed and not output_limits.task_may_use(run, trial, Amount(needed, made.usd)):
        message = (
            f"It needs {needed:,} tokens or more, which the budget cannot give to one task. "
            "Raise the budget, or set agent.maxTokensPerTask to have such a task score 0."
        )
        raise CallFailed("overrun", message, 502)


def _too_many(run: Run) -> Failure:
    allowed = run.manifest.agent.max_tokens_per_task
    message = f"It needs more than the {allowed:,} tokens that a task may use (agent.maxTokensPerTask)."
    return Failure(kind="tokens", message=message)


def note_answer(call: Call, trial: Trial, reading: Reading) -> None:
    run, allowed = call.run, call.run.manifest.agent.max_tokens_per_task
    made = run.attempt_calls(trial.lease)
    usage = made.usage
    usage.calls += 1
    if reading.tokens and (used := call.used(reading)):
        usage.tokens += reading.tokens
        made.usd += used.usd
    else:
        usage.unreported += 1
    usage.usd = usage.usd and prices.money(made.usd)
    usage.with_fees += allowances.has_fees(call.asked.extras, reading)
    usage.withheld = sorted({*usage.withheld, *(name[:64] for name in call.passed.withheld)})[:WITHHELD]
    if call.first_token is not None:
        made.streams += 1
        mean = usage.first_token_ms or 0
        usage.first_token_ms = round(mean + (1000 * call.first_token - mean) / made.streams, 3)
    made.as_long |= bool((cut := owed(run, trial)) and cut.passed_by(reading, call.written))
    # An agent that recovers from its provider's refusal, as by trimming its prompt, has not failed.
    made.own = made.own if made.own and made.own.kind == "tokens" else None
    if allowed and usage.tokens.total > allowed:
        made.own = _too_many(run)
    with run.store.transaction():
        transcripts.add_call(run, trial.lease, usage.calls, call.asked.prompt.text, reading.text)
        tool_calls.note(run, trial.lease, made, call.asked.fields, reading.calls)
        _save(run, trial, made)


def note_turn(run: Run, trial: Trial, turn: int) -> None:
    made = run.attempt_calls(trial.lease)
    made.turn = turn
    _save(run, trial, made)


def note_trouble(run: Run, trial: Trial, trouble: Failure) -> None:
    made = run.attempt_calls(trial.lease)
    made.trouble = made.trouble or trouble
    _save(run, trial, made)


def note_rent(run: Run, trial: Trial) -> None:
    made = run.attempt_calls(trial.lease)
    made.usage.with_fees += 1
    _save(run, trial, made)


def note_failure(run: Run, trial: Trial, failure: CallFailed) -> None:
    trouble, message = failure.trouble, str(failure)
    if trouble == "overrun":
        output_limits.note_overrun(run, trial)
    made = run.attempt_calls(trial.lease)
    if failure.cut:
        with run.transaction():
            run.store.put_document(_CUT, str(trial.id), failure.cut.at_least(owed(run, trial)).model_dump_json())
    if trouble in ("limit", "overrun"):
        made.trouble, made.again = Failure(kind="limit", message=message), False
    elif trouble in ("cut", "unmetered", "provider", "broken", "budget"):
        # An agent may carry on after a call that only Hone refused, but it is then not the user's agent.
        if made.trouble is None:
            made.trouble = Failure(kind="limit" if trouble == "cut" else trouble, message=message)
            made.again = trouble == "cut"
    elif trouble == "tokens":
        made.own = _too_many(run)
    elif made.own is None or made.own.kind != "tokens":
        made.own = Failure(kind="overflow" if trouble == "overflow" else "bad-call", message=message)
    _save(run, trial, made)


def closed(run: Run, trial: Trial) -> AttemptCalls:
    """Take the account of an attempt that has ended. Call it inside a transaction."""
    made = run.attempt_calls(trial.lease)
    run.store.delete_document("calls", trial.lease)
    made.transcripts += transcripts.take_calls(run, trial.lease, made.usage.calls)
    # Only a long reply may stand in for a long one. Taking any would measure an agent that is briefer than it is.
    excused = made.as_long or made.trouble or (made.own and made.own.kind == "tokens")
    if not excused and (cut := owed(run, trial)) and cut != Cut():
        made.trouble = Failure(kind="limit", message=NEVER_AS_LONG) if cut.tokens else _SHORTER
        made.again = True
    return made


def _save(run: Run, trial: Trial, made: AttemptCalls) -> None:
    with run.store.transaction():
        run.store.put_document("calls", trial.lease, made.model_dump_json())
