"""Makes one model call for a run: bounded, reserved, retried until its first byte is passed on, and settled."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

import aiohttp

from hone.api.errors import quote
from hone.api.names import Object
from hone.api.reasons import Why
from hone.engine.budget import allowances, token_budget
from hone.engine.budget.output_limits import Room
from hone.engine.budget.token_budget import Account
from hone.engine.llm import connections, provider_http
from hone.engine.llm.connections import CallFailed, CallFailureKind
from hone.engine.llm.provider_http import Exchange
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Amount, Cut
from hone.io import strands
from hone.measure.manifest import SealedModel
from hone.metering import additions, endpoints, errors, requests, streams
from hone.metering.prompts import Malformed
from hone.metering.usage import Reading
from hone.ports.records import Reader

_TRIES, _TRIES_UNREACHED = 8, 4
_OVERLOADED_SECONDS = 600
_LONGEST_WAIT = 120
_DEAD_CALLS = 3


@dataclass
class Call:
    run: Run
    records: Reader
    account: Account
    model: SealedModel
    asked: requests.Asked
    room: Room = field(default_factory=Room)
    shape: requests.Shape = field(default_factory=lambda: requests.Shape(additions.UNLIMITED))
    wishes: Mapping[str, object] = field(default_factory=dict)
    passed: endpoints.Passed = field(default_factory=endpoints.Passed)
    pool: aiohttp.BaseConnector | None = None
    pass_on: Callable[[Mapping[str, str], bytes], Awaitable[None]] | None = None
    """Takes a stream as it comes. Without it, a stream is read whole."""
    began: bool = False
    """Whether the caller has got a part of a stream, so that no other try can take its place."""
    sent_at: float | None = None
    """When the latest try went out. The call's time until then is queueing."""
    back_at: float | None = None
    """When that try ended. The call's time from then on is queueing too."""
    first_token: float | None = None
    """The seconds from `sent_at` to the first thing that the model wrote in a stream."""
    written: int = 0
    """The characters that the model wrote in the latest try's stream."""

    @property
    def worst(self) -> Amount:
        asked = self.asked
        given = connections.of(self.run, self.model).counted.bound(asked.prompt) * asked.copies
        shown = (given, asked.output_tokens(self.shape.most_output))
        return allowances.worst(self.model, asked.extras, *shown)

    def used(self, reading: Reading) -> Amount | None:
        """Return what an answer cost, or None if its usage never arrived."""
        fees = allowances.fees(self.model, self.asked.extras, reading)
        return token_budget.used(self.model, reading.tokens) + fees if reading.tokens else None


def declared(run: Run, account: Account, named: object, instead: Mapping[str, str] = {}) -> SealedModel:
    """Return the model that answers a name. `instead` names those that answer this caller in place of others."""
    allowed = run.manifest.models_for(account.role)
    # The run's own names come before the providers'.
    known = {m.model: m.name for m in reversed(allowed)} | {
        name: name for name in (*instead, *(m.name for m in allowed))
    }
    name = known.get(named) if isinstance(named, str) else None
    model = next((each for each in allowed if each.name == instead.get(name or "", name)), None)
    if model is None:
        listed = ", ".join(map(quote, known)) or "none"
        missing = f"The run declares no model {quote(named)} for the {account.role}. It has: {listed}."
        raise CallFailed("unmetered", f"{missing} Add it to models.", 404)
    return model


async def prepare(
    run: Run,
    records: Reader,
    account: Account,
    model: SealedModel,
    route: str,
    fields: Object,
    body: bytes | None = None,
) -> Call:
    """Build a call that has no output limits yet. `body` is the caller's own bytes for these fields."""
    hosted = endpoints.openai_hosted((await connections.endpoint(run, records, account, model)).base_url)
    try:
        asked = requests.measured(route, fields, model.model, openai_hosted=hosted, body=body)
    except Malformed as error:
        raise CallFailed("refused", str(error)) from None
    if refusal := allowances.refusal(run.state.budget, model, asked.extras):
        raise CallFailed("unmetered", refusal)
    return Call(run, records, account, model, asked)


async def make(call: Call) -> tuple[Exchange, Reading]:
    """Make the call, with retries, and return the provider's answer. Raises CallFailed."""
    run, model = call.run, call.model
    faults, waited, message = 0, 0.0, ""
    for turn in range(_OVERLOADED_SECONDS):
        try:
            exchange = await _try(call)
        except CallFailed as failure:
            # Each fault keeps its reservation, so a dead endpoint can use up a budget before its tries.
            if failure.trouble == "budget" and faults and call.account.role == "generator":
                raise _given_up(call, f"Model {quote(model.name)} did not answer in {turn} tries. {message}") from None
            raise
        if reading := _answer(exchange):
            return exchange, reading
        kind, message = _classified(exchange)
        # A rate limit counts the output limit too, and that may be Hone's.
        if kind == "too-large" and not call.began and (lower := additions.lowered(call.shape, errors.excess(message))):
            call.shape = lower
            continue
        _raise_if_final(call, exchange, kind, message)
        # Being told to slow down is no fault, as long as it ends.
        faults += exchange.status != 429
        tries = _TRIES if model.name in run.state.reached or exchange.sent else _TRIES_UNREACHED
        if faults >= tries or waited > _OVERLOADED_SECONDS:
            break
        asked_for = errors.retry_after(exchange.headers, run.clock.now()) or 0
        delay = min(_LONGEST_WAIT, max(connections.backoff(run, turn), asked_for))
        waited += delay
        await asyncio.sleep(delay)
    raise _given_up(call, f"Model {quote(model.name)} did not answer in {turn + 1} tries. {message}")


def _raise_if_final(call: Call, exchange: Exchange, kind: errors.Kind, message: str) -> None:
    run, model, status = call.run, call.model, exchange.status
    # From a model that has answered, these are a rollout or a filter rather than a wrong name or key.
    if not (kind == "fatal" and model.name in run.state.reached and status in (403, 404)):
        connections.stop_if_hopeless(run, model, status, kind, message)
    if kind in ("overflow", "caller"):
        trouble: CallFailureKind = "overflow" if kind == "overflow" else "refused"
        # An error under a status that invites a retry is passed on as a plain refusal.
        raise CallFailed(trouble, message, 400, exchange if status < 500 else None)
    if call.began:
        failure = _given_up(call, f"The stream of model {quote(model.name)} broke off. {message}")
        failure.trouble, failure.cut = "broken", Cut(written=call.written)
        raise failure


async def _try(call: Call) -> Exchange:
    run, model, connection = call.run, call.model, connections.of(call.run, call.model)
    async with connection.throttle.turn() as mark:
        endpoint = await connections.endpoint(run, call.records, call.account, model)
        connections.require_running(run, call.account)
        reservation = await connections.reserve(run, call.account, lambda: call.worst)
        actual, result = None, "unanswered"
        try:
            exchange = await _send(call, endpoint)
            if exchange.reading:
                actual = call.used(exchange.reading)
            elif _unbilled(exchange):
                actual = Amount()
            result = "answered" if _answer(exchange) else _classified(exchange)[0]
            if (reading := _answer(exchange)) and reading.tokens:
                given = reading.tokens.total - reading.tokens.output
                connection.counted.note(call.asked.prompt, given)
        finally:
            connection.unsettled += actual is None
            token_budget.settle(run, reservation, actual)
            run.observer.called(run.ref.namespace, call.account.role, result, (actual or reservation.amount).tokens)
        if result == "overloaded":
            connection.throttle.overloaded(mark)
        elif result == "answered":
            connection.throttle.succeeded()
            if model.name not in run.state.reached:
                with run.transaction() as state:
                    state.reached.append(model.name)
    return exchange


async def _send(call: Call, endpoint: Endpoint) -> Exchange:
    run, asked, anthropic = call.run, call.asked, call.asked.api == "messages"
    request = provider_http.Request(
        endpoint,
        endpoints.url(endpoint.base_url, asked.route, call.model.model, call.passed.query, anthropic=anthropic),
        endpoints.headers(endpoint.base_url, endpoint.key, _as_json(call.passed.headers), anthropic=anthropic),
        requests.sent(asked, call.shape),
        pool=call.pool,
    )
    sent_at = run.clock.monotonic()
    call.sent_at, call.back_at = sent_at, None

    def on_first_token() -> None:
        call.first_token = run.clock.monotonic() - sent_at
        run.observer.first_token(run.ref.namespace, call.first_token)

    def pass_on(headers: Mapping[str, str], events: bytes) -> Awaitable[None]:
        assert call.pass_on is not None
        call.began = True
        return call.pass_on(headers, events)

    reader = streams.reader(asked.api)
    streamed = provider_http.Streamed(
        reader, call.pass_on and pass_on, on_first_token, additions.USAGE in call.shape.wishes
    )
    # The run's waits for the store are no part of the provider's time.
    with strands.joined(None):
        exchange = await provider_http.send(request, asked.api, streamed if asked.stream else None)
        call.back_at = run.clock.monotonic()
    call.written = reader.written
    if asked.stream and (reading := _answer(exchange)):
        # A stream that just stops is a whole one only from a provider that never marks the end.
        if reading.ended:
            connections.of(run, call.model).marks_end.add(asked.api)
        elif asked.api in connections.of(run, call.model).marks_end:
            exchange.reading = replace(reading, complete=False)
    return exchange


def _as_json(headers: Mapping[str, str]) -> dict[str, str]:
    """Make sure that the provider reads the body as Hone did."""
    own = headers.get("content-type", "").lower().replace(" ", "") == "application/json;charset=utf-8"
    return {**headers} if own else {**headers, "content-type": "application/json"}


def _answer(exchange: Exchange) -> Reading | None:
    reading = exchange.reading
    return reading if reading and reading.complete and not reading.failure else None


def _unbilled(exchange: Exchange) -> bool:
    """Whether the call was certainly not billed. A proxy's 502, or an error about a cut reply, may have been."""
    refused = (300 <= exchange.status < 500 and exchange.status != 408) or exchange.status == 529
    return not exchange.sent or (refused and not additions.reports_a_cut(_classified(exchange)[1]))


def _classified(exchange: Exchange) -> tuple[errors.Kind, str]:
    if exchange.reading and exchange.reading.failure:
        return exchange.reading.failure
    if exchange.status in (0, 200):
        return "retry", exchange.fault or "Its answer was cut off, or is not this API's."
    return errors.classify(exchange.status, exchange.body)


def _given_up(call: Call, message: str) -> CallFailed:
    """Return the failure of a call that was given up, and stop the run if the agent's or judge's model never works."""
    connection, why = connections.of(call.run, call.model), Why("ProviderUnavailable", message)
    if call.account.role != "generator" and call.model.name not in call.run.state.reached:
        connection.dead_calls += 1
        # A stream that broke off was tried only once.
        enough = _DEAD_CALLS * _TRIES if call.began else _DEAD_CALLS if call.run.state.planned >= _DEAD_CALLS else 1
        if connection.dead_calls >= enough:
            return connections.stop(call.run, why)
    return connections.at_the_provider(why)
