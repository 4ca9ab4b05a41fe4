"""Reads the response of an agent that serves OpenAI's Chat Completions."""

from hone.driver.http_answers import DONE, CutOff, Fault, Response, at, is_stream, items, parsed, pieces
from hone.wire.canonical import Json
from hone.wire.models import Message


def request(history: list[Message]) -> dict[str, Json]:
    # The protocol requires a model, though a server with one agent has no use for its name.
    return {"model": "agent", "messages": history}


def answer(response: Response) -> str:
    """Return the text of the first choice, streamed or not. Raises Fault."""
    if is_stream(response):
        found, ended = pieces(response, lambda piece: piece.data == DONE)
        choices = [each for piece in found for each in items(piece.value, "choices") if not at(each, "index")]
        if not (ended or any(at(each, "finish_reason") for each in choices)):
            raise CutOff(f"it has neither a finish_reason nor {DONE}")
        messages = [at(each, "delta") for each in choices]
    else:
        whole = parsed(response.body)
        if at(whole, "error"):
            raise Fault("http", "It answered with an error.")
        choices = items(whole, "choices")[:1]
        messages = [at(each, "message") for each in choices]
    reasons = [at(each, "finish_reason") for each in choices]
    if "error" in reasons:
        raise Fault("http", "It answered with the finish_reason error.")
    if not any(isinstance(each, dict) for each in messages):
        raise Fault("bad-output", "Its response is not a chat completion. Check agent.http.path and protocol.")
    if "tool_calls" in reasons:
        raise Fault("bad-output", "It asked its caller to run a tool. Hone runs none, so the server must run its own.")
    return "".join(_text(at(each, "content") or at(each, "refusal")) for each in messages)


def _text(content: Json) -> str:
    texts = [at(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(each for each in texts if isinstance(each, str))
