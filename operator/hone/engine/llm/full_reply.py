"""Gets the reply that a caller would have got without Hone, although Hone adds to its request.

An addition that the provider refuses is taken back, and a reply that Hone's limit cuts is asked for again with more
room. The caller sees neither, unless the reply was a stream that it had begun to get.
"""

from dataclasses import replace

from hone.api.errors import quote
from hone.engine.budget import generator_shares, output_limits, token_budget
from hone.engine.llm import calls
from hone.engine.llm.calls import Call
from hone.engine.llm.connections import CallFailed
from hone.engine.llm.provider_http import Exchange
from hone.engine.runtime.state import Cut
from hone.metering import additions
from hone.metering.additions import Quirks
from hone.metering.usage import Reading
from hone.ports.adapters import NoAllowance

_REDRAWS = 8
NEVER_AS_LONG = (
    "Hone's output limit cut a long reply, and the model gave only shorter ones when it was asked again. "
    "A higher models[].maxOutputTokens makes that rarer."
)


def quirks(call: Call) -> Quirks:
    return call.run.state.quirks.get(_key(call)) or Quirks()


def give(call: Call, given: output_limits.Room) -> None:
    call.room, call.shape = given, additions.shape(call.asked, quirks(call), given.limit, given.most, call.wishes)


async def complete(call: Call) -> tuple[Exchange, Reading]:
    """Return an answer from the provider that no limit of Hone's has cut. Raises CallFailed."""
    earlier, redraws = Cut(), 0
    while True:
        outcome = await _draw(call)
        if isinstance(outcome, Cut):
            earlier = outcome.at_least(earlier)
            _grow(call, outcome)
            if call.began:
                output_limits.note_reply(call.run, call.account.role, call.model, earlier.tokens)
                raise _stream_cut(earlier)
        # Only a long reply may stand in for a long one. Taking any would measure an agent that is briefer than it is.
        elif call.account.role != "agent" or earlier.passed_by(outcome[1], call.written):
            written = outcome[1].tokens.output // call.asked.choices if outcome[1].tokens else earlier.tokens
            output_limits.note_reply(call.run, call.account.role, call.model, written)
            return outcome
        elif call.began:
            raise _stream_cut(earlier)
        elif (redraws := redraws + 1) >= _REDRAWS:
            raise CallFailed("limit", NEVER_AS_LONG, 502)


def _stream_cut(cut: Cut) -> CallFailed:
    """Return the failure of a reply that the caller had begun to get, which only another attempt can have whole."""
    failure = CallFailed("cut", f"Hone's output limit cut a streamed reply at {cut.tokens:,} tokens.", 502)
    failure.cut = cut
    return failure


async def _draw(call: Call) -> tuple[Exchange, Reading] | Cut:
    """Get one reply, in the first shape of request that the provider accepts."""
    lesson = Quirks()
    while True:
        _require_share(call)
        try:
            exchange, reading = await calls.make(call)
            break
        except CallFailed as failure:
            if failure.trouble not in ("refused", "overflow"):
                raise
            if call.shape.limit and additions.reports_a_cut(str(failure)):
                return Cut(tokens=call.shape.limit)
            if call.began:
                raise
            lesson = _concede(call, failure)
    # Only the last concession is shown to be needed. One before it that is needed too will be the last next time.
    known = additions.learned(call.asked, call.shape, quirks(call).knowing(lesson), reading)
    if known != quirks(call):
        with call.run.transaction() as state:
            state.quirks[_key(call)] = known
    if (limit := call.shape.limit) and additions.cut(call.asked, call.shape, known, reading):
        return Cut(tokens=min(limit, reading.tokens.output if reading.tokens else limit), characters=len(reading.text))
    return exchange, reading


def _concede(call: Call, refusal: CallFailed) -> Quirks:
    """Take back an addition after a refusal, and return what that shows. Raises the refusal if it is the caller's."""
    overflow = refusal.trouble == "overflow"
    concession = additions.concede(call.asked, call.shape, quirks(call), str(refusal), overflow=overflow)
    if concession is None:
        raise refusal
    call.shape = concession.shape
    if call.shape.most_output == additions.UNLIMITED and not token_budget.could_fit(call.run, call.worst):
        message = (
            f"Model {quote(call.model.name)} refused a call that had Hone's output limit, and the budget does not "
            f"cover {additions.UNLIMITED:,} tokens for one without. Mend the call, or raise the budget. {refusal}"
        )
        raise CallFailed("unmetered", message, 502)
    return concession.lesson


def _grow(call: Call, cut: Cut) -> None:
    limit, most = call.room.limit or 0, call.room.most
    # A limit that the provider made Hone lower would only be lowered again.
    if limit < most and call.shape.limit == limit:
        give(call, replace(call.room, limit=min(most, output_limits.GROWTH * limit)))
    elif call.room.task_ends and call.shape.limit == most:
        raise CallFailed("tokens", "The reply would take its task past agent.maxTokensPerTask.")
    else:
        message = (
            f"The reply was cut off at {cut.tokens:,} tokens, the most that Hone could give it. "
            "Raise the budget, or the model's maxOutputTokens."
        )
        raise CallFailed("overrun", message, 502)


def _require_share(call: Call) -> None:
    if call.account.role == "generator" and call.account.generator:
        try:
            generator_shares.require(call.run, call.account.generator, asking=call.worst)
        except NoAllowance as error:
            raise CallFailed("budget", str(error), 402) from None


def _key(call: Call) -> str:
    return f"{call.asked.api}/{call.model.name}"
