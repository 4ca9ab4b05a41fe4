"""Model calls that an agent or a generator's image makes with its own client."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from hone.engine import calls, lanes, meter, shares
from hone.engine.calls import Call, CallFailed
from hone.engine.meter import Account
from hone.engine.run import Run
from hone.engine.state import AttemptCalls
from hone.engine.world import World
from hone.measure.receipts import Failure
from hone.metering import errors, prices, requests
from hone.metering.usage import Reading
from hone.ports.adapters import NoAllowance
from hone.ports.store import Trial
from hone.profiles.content import masked
from hone.wire.models import Api, Transcript

_TRANSCRIPTS, _TRANSCRIPT_CHARACTERS = 8, 4000
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# The Responses API takes no lower limit.
_LEAST_OUTPUT = 16


@dataclass(frozen=True)
class Request:
    api: Api
    body: bytes
    headers: Mapping[str, str]
    pod: str = ""
    lease: str = ""
    """Empty for a generator, and for a server that calls between tasks."""


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    stream: bool
    queued: float


async def relay(run: Run, lane: str, request: Request, world: World) -> Response:
    started, call = world.clock.monotonic(), None
    trial = _held(run, request)
    try:
        if lane not in lanes.wanted(run) or (request.lease and trial is None):
            raise CallFailed("refused", "This task is over.", 410)
        call = await calls.prepare(run, world, _account(run, lane, trial), request.api, _within_limit(run, request))
        call.headers = request.headers
        _admit(call, request.lease)
        answer, reading = await calls.make(call)
        status, body = 200, requests.as_asked(call.request, answer)
        if trial := _held(run, request):
            _note_answer(call, trial, request.lease, reading)
    except CallFailed as failure:
        status, body = failure.status, failure.body or errors.error_body(request.api, failure.status, str(failure))
        if lanes.role(lane) == "agent":
            _note_failure(run, request.lease if _held(run, request) else "", failure, world)
    queued = world.clock.monotonic() - started - (call.provider_seconds if call else 0)
    return Response(status, body, status == 200 and call is not None and call.request.stream, max(0.0, queued))


def _held(run: Run, request: Request) -> Trial | None:
    held = run.trials.leased(request.pod) if request.pod and request.lease else []
    return next((trial for trial in held if trial.lease == request.lease), None)


def _parsed(body: bytes) -> dict[str, object]:
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise CallFailed("refused", "The request must be a JSON object.")
    return parsed


def _within_limit(run: Run, request: Request) -> dict[str, object]:
    """A task that wrote more than it has left would score 0 anyway, so no more than that is reserved."""
    body, limit = _parsed(request.body), run.state.task_tokens
    # Anthropic refuses an output limit below the budget for thinking.
    if not request.lease or not limit or "thinking" in body:
        return body
    most = max(_LEAST_OUTPUT, limit - run.attempt_calls(request.lease).usage.tokens.total)
    return body | {name: most for name in _OUTPUT_LIMITS if isinstance(asked := body.get(name), int) and asked > most}


def _account(run: Run, lane: str, trial: Trial | None) -> Account:
    if lanes.role(lane) == "generator":
        return Account("generator", lane.removeprefix(lanes.GENERATOR))
    return Account("agent", shares.payer(run, trial) if trial else None)


def _admit(call: Call, lease: str) -> None:
    run, limit = call.run, call.run.state.task_tokens
    if call.account.role == "generator" and call.account.generator:
        try:
            shares.require(run, call.account.generator, asking=call.worst)
        except NoAllowance as error:
            raise CallFailed("budget", str(error), 402) from None
    elif lease and limit:
        made = run.attempt_calls(lease)
        # Two words are surely a token or more, so a prompt that is far too long is refused before it costs anything.
        if made.usage.tokens.total + max(1, len(call.request.prompt.split()) // 2) > limit:
            _save(run, lease, _over_limit(made, limit))
            raise CallFailed("refused", _too_many(limit))


def _too_many(limit: int) -> str:
    return f"It needs more than the {limit:,} tokens that a task may use (agent.maxTokensPerTask)."


def _over_limit(made: AttemptCalls, limit: int) -> AttemptCalls:
    made.own = Failure(kind="tokens", message=_too_many(limit))
    return made


def _note_answer(call: Call, trial: Trial, lease: str, reading: Reading) -> None:
    run, limit = call.run, call.run.state.task_tokens
    made = run.attempt_calls(lease)
    made.usage.calls += 1
    if reading.tokens:
        made.usage.tokens += reading.tokens
        made.usd += meter.used(call.model, reading.tokens).usd
    else:
        made.usage.unreported += 1
    made.usage.usd = made.usage.usd and prices.money(made.usd)
    # An agent that recovers from an overflow, by trimming its prompt, has not failed.
    made.own = made.own if made.own and made.own.kind == "tokens" else None
    if limit and made.usage.tokens.total > limit:
        _over_limit(made, limit)
    if trial.phase == "train" and len(made.transcripts) < _TRANSCRIPTS:
        prompt, reply = (_excerpt(run.secrets.masker.whole(text)) for text in (call.request.prompt, reading.text))
        made.transcripts.append(Transcript(prompt=prompt, reply=reply))
    _save(run, lease, made)


def _excerpt(text: str) -> str:
    half, text = _TRANSCRIPT_CHARACTERS // 2, masked(text)
    kept = text if len(text) <= _TRANSCRIPT_CHARACTERS else f"{text[:half]}\n[cut]\n{text[-half:]}"
    return kept.encode(errors="replace").decode()


def _note_failure(run: Run, lease: str, failure: CallFailed, world: World) -> None:
    if failure.trouble == "budget" and run.active:
        with run.transaction() as state:
            state.dry = True
        world.wake_run(run)
    if not lease:
        return
    made = run.attempt_calls(lease)
    if failure.trouble in ("provider", "budget"):
        made.trouble = Failure(kind=failure.trouble, message=str(failure))
    elif made.own is None or made.own.kind != "tokens":
        made.own = Failure(kind="overflow" if failure.trouble == "overflow" else "bad-call", message=str(failure))
    _save(run, lease, made)


def _save(run: Run, lease: str, made: AttemptCalls) -> None:
    with run.transaction():
        run.store.put_document("calls", lease, made.model_dump_json())
