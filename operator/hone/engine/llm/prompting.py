"""A plain question to a model, for generators, judges and the simulated user."""

from collections.abc import Sequence
from typing import Literal

from hone.engine.budget import output_limits
from hone.engine.budget.token_budget import Account
from hone.engine.llm import calls, full_reply
from hone.engine.llm.calls import Call
from hone.engine.llm.connections import CallFailed
from hone.engine.runtime.run import Run
from hone.io.text import encodable
from hone.metering import requests
from hone.metering.thoughts import without_thoughts
from hone.metering.usage import Reading
from hone.ports.records import Reader
from hone.wire.generator import Answer
from hone.wire.models import Message


async def question(run: Run, records: Reader, account: Account, messages: Sequence[Message], seed: int) -> Call:
    """Prepare a call to the first model that has the account's role."""
    models = run.manifest.models_for(account.role)
    if not models:
        raise CallFailed("provider", f"The run names no model with the role {account.role}.", 404)
    api: Literal["chat", "messages"] = "messages" if models[0].api == "anthropic" else "chat"
    route = "messages" if api == "messages" else "chat/completions"
    call = await calls.prepare(run, records, account, models[0], route, requests.question(api, messages))
    # Some servers keep the seed in 32 bits, where all ones means "at random". Gemini's refuses any.
    call.wishes = {"seed": seed % 2**31} if api == "chat" else {}
    full_reply.give(call, output_limits.for_question(run, account.role, call.model))
    return call


async def answer(call: Call) -> Answer:
    """Ask the question. One that is too long for the model or budget gets no text; other faults raise CallFailed."""
    try:
        return usable((await full_reply.complete(call))[1])
    except CallFailed as failure:
        if failure.trouble == "overrun":
            return Answer(text=None, reason=str(failure))
        if failure.trouble != "overflow":
            raise
        return Answer(text=None, reason=f"The prompt is too long for the model. {failure}")


def usable(reading: Reading) -> Answer:
    if (text := without_thoughts(reading.text)) is None:
        return Answer(text=None, reason="The reply was cut off inside <think>, by the model or its provider.")
    if reading.truncated:
        return Answer(text=None, reason="The reply was cut off by the provider: by its own limit, or a filter.")
    return Answer(text=encodable(text) or None, reason="" if text else "The reply was empty.")
