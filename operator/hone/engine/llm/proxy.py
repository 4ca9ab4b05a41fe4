"""Relays the requests that an agent or a generator's image makes with its own client."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hone.api.errors import quote
from hone.api.names import Object
from hone.api.reasons import Why
from hone.engine.budget import generator_shares, output_limits
from hone.engine.budget.token_budget import Account
from hone.engine.llm import attempt_calls, calls, connections, full_reply, other_routes
from hone.engine.llm.calls import Call
from hone.engine.llm.connections import CallFailed
from hone.engine.llm.provider_http import Exchange
from hone.engine.runtime import lanes
from hone.engine.runtime.run import Run
from hone.measure.manifest import SealedModel
from hone.metering import additions, endpoints, errors, requests, routes
from hone.metering.loose import mapping
from hone.metering.prompts import Malformed
from hone.ports.records import Reader
from hone.ports.store import Trial
from hone.wire.models import Api, PassOn, Piece

# The official clients honour x-should-retry, and the gateway has retried already.
_NO_RETRY = {"x-should-retry": "false"}


@dataclass(frozen=True)
class ModelRequest:
    path: str
    """The path after /v1/."""
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    """Its end-to-end headers, in lower case."""
    pod: str = ""
    lease: str = ""
    """The task's lease. It is empty for a generator, and for a server that calls between tasks."""
    method: str = "POST"
    query: Sequence[tuple[str, str]] = ()
    arrived: float | None = None
    """When it reached the gateway, by the run's clock, if that was earlier than now."""


async def relay(run: Run, lane: str, request: ModelRequest, records: Reader, pass_on: PassOn | None = None) -> Piece:
    """Answer a request. A stream goes to `pass_on` as it comes, and its end is returned once it has been recorded."""
    return await _Relay(run, lane, request, records, pass_on).answer()


class _Relay:
    def __init__(self, run: Run, lane: str, request: ModelRequest, records: Reader, pass_on: PassOn | None) -> None:
        self._run, self._lane, self._request, self._records, self._pass_on = run, lane, request, records, pass_on
        self._route = routes.route(request.method, request.path)
        self._started = run.clock.monotonic() if request.arrived is None else request.arrived
        anthropic = self._route.path.startswith("messages") or "anthropic-version" in request.headers
        self._api: Api = routes.METERED.get(self._route.path, "messages" if anthropic else "chat")
        self._call: Call | None = None

    async def answer(self) -> Piece:
        run, lane, trial = self._run, self._lane, self._held()
        try:
            if lane not in lanes.wanted(run) or (self._request.lease and trial is None):
                raise CallFailed("refused", "This task is over.", 410)
            serve = self._metered if self._route.kind == "metered" else self._unmetered
            exchange = await serve(_account(run, lane, trial), trial)
        except CallFailed as failure:
            self._note(failure)
            return self._failed(failure)
        return Piece(exchange.status, exchange.headers, exchange.body, self._queued)

    @property
    def _queued(self) -> float:
        """The request's time in the gateway, less what the provider took for the latest try."""
        if (call := self._call) is None:
            return 0.0
        now = self._run.clock.monotonic()
        out, back = (now if each is None else each for each in (call.sent_at, call.back_at))
        return max(0.0, out - self._started + now - back)

    def _held(self) -> Trial | None:
        return lanes.held(self._run, self._lane, self._request.pod, self._request.lease)

    def _passed(self, model: SealedModel) -> endpoints.Passed:
        return endpoints.passed(self._request.headers, self._request.query, model.forward or ())

    def _decoded(self, account: Account) -> tuple[SealedModel, Object, bytes | None]:
        try:
            fields, body = requests.decoded(self._request.body)
        except Malformed as error:
            raise CallFailed("refused", str(error)) from None
        named = self._route.subject or fields.get("model")
        return calls.declared(self._run, account, named, lanes.models_instead(self._run, self._lane)), fields, body

    async def _metered(self, account: Account, trial: Trial | None) -> Exchange:
        run, (model, fields, body) = self._run, self._decoded(account)
        call = self._call = await calls.prepare(run, self._records, account, model, self._route.path, fields, body)
        if conversation := fields.get("conversation"):
            other_routes.require_own(run, self._lane, str(mapping(conversation).get("id", conversation)))
        call.passed, call.pool = self._passed(model), connections.pool(run, model)
        call.wishes = additions.for_usage(call.asked) if _needs_usage(run) else {}
        if pass_on := self._pass_on:
            call.pass_on = lambda headers, events: pass_on(Piece(200, headers, events, self._queued))
        own = additions.own_limit(call.asked, full_reply.quirks(call))
        room = output_limits.for_relayed(run, account.role, model, own, trial)
        if call.asked.stream:
            cut = trial and attempt_calls.owed(run, trial)
            room = output_limits.for_stream(run, model, room, cut.tokens if cut else 0)
        full_reply.give(call, room)
        if trial:
            attempt_calls.admit(call, trial)
        exchange, reading = await full_reply.complete(call)
        if not reading.tokens and not call.wishes and additions.for_usage(call.asked) and not run.state.uncounted:
            with run.transaction() as state:
                state.uncounted = True
        if run.state.phase == "pilot":
            # Not what it reserved: that is far more if it went out before the provider had counted any like it.
            with run.transaction() as state:
                state.one_call = call.worst
        if trial := self._held():
            attempt_calls.note_answer(call, trial, reading)
        return exchange

    async def _unmetered(self, account: Account, trial: Trial | None) -> Exchange:
        request, route = self._request, self._route
        caller = other_routes.Caller(self._run, self._records, account, self._lane, self._api == "messages")
        if route.kind == "count":
            model, fields, body = self._decoded(account)
            same = body if fields.get("model") == model.model else None
            sent = same or requests.encoded(fields | {"model": model.model})
            return await other_routes.count(caller, model, route, self._passed(model), sent)
        if route.kind == "unknown" or not caller.models():
            asked = quote(f"{request.method} /v1/{route.path}")
            raise CallFailed("unmetered", f"Hone does not serve {asked}. Give the agent a stand-in for it.", 404)
        passed = self._passed(caller.models()[0])
        if route.kind == "models":
            return await other_routes.listed(caller, route, passed)
        exchange = await other_routes.stored(caller, request.method, route, passed, request.body)
        if other_routes.is_rented(route) and (trial := self._held()):
            attempt_calls.note_rent(self._run, trial)
        return exchange

    def _note(self, failure: CallFailed) -> None:
        run = self._run
        if lanes.role(self._lane) != "agent":
            return
        if failure.trouble == "budget" and run.active:
            run.run_dry()
        if trial := self._held():
            attempt_calls.note_failure(run, trial, failure)
        elif failure.trouble == "unmetered" and not self._request.lease:
            # A server that was refused while it started would serve every task as another agent than the user's.
            run.fail(Why("AgentFailed", f"Hone refused a call that the agent made outside a task. {failure}"))

    def _failed(self, failure: CallFailed) -> Piece:
        if theirs := failure.answer:
            return Piece(theirs.status, {**theirs.headers, **_NO_RETRY}, theirs.body, self._queued)
        if self._call and self._call.began:
            event = errors.error_event(self._api, failure.status, str(failure))
            # Only an attempt's account notes the fault. Any other caller must not take the stream for a whole one.
            return Piece(200, {}, event, self._queued, broken=not self._request.lease)
        body = errors.error_body(self._api, failure.status, str(failure))
        return Piece(failure.status, {"content-type": "application/json", **_NO_RETRY}, body, self._queued)


def _account(run: Run, lane: str, trial: Trial | None) -> Account:
    if lanes.role(lane) == "generator":
        return Account("generator", lane.removeprefix(lanes.GENERATOR))
    return Account("agent", generator_shares.payer(run, trial) if trial else None)


def _needs_usage(run: Run) -> bool:
    """Whether a limit or a verdict rests on the calls' usage, so that Hone must ask for it if the caller does not."""
    manifest = run.manifest
    judged = manifest.objective.metric in ("tokens", "cost") or manifest.gates.max_cost_increase is not None
    return judged or run.state.budget.meters_models or manifest.agent.max_tokens_per_task is not None
