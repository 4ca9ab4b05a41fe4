"""Asks an agent over the JSON-RPC binding of the A2A protocol, in version 1.0 or 0.3."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from hone.driver.http_answers import Fault, Response, at, items, parsed
from hone.wire.canonical import Json, as_text

VERSION_HEADER = "A2A-Version"
NEW, OLD = "1.0", "0.3"

Send = Callable[[Json, dict[str, str]], Awaitable[Response]]
"""Posts a body with further headers."""
NO_CONTEXT = (
    "Its reply has no contextId, so the conversation cannot go on. Have it give one, or set agent.http.body to "
    "{message: {contextId: $session}}."
)

_METHODS = {NEW: ("SendMessage", "GetTask"), OLD: ("message/send", "tasks/get")}
# An invalid request, an unknown method and an unsupported version. Each is said before the agent gets the message.
_NOT_UNDERSTOOD = (-32600, -32601, -32009)
_UNFINISHED = ("submitted", "working")
_FAILED = ("failed", "rejected", "canceled", "auth-required")
_SHORTEST_WAIT, _LONGEST_WAIT = 0.01, 1.0


@dataclass
class Thread:
    """Where a conversation stands."""

    ids: dict[str, Json] = field(default_factory=dict)
    """The fields by which a message goes on from the last reply: its contextId, and the taskId of a task that waits."""
    question: Json = None
    """The status in which a task last asked for input."""

    def is_stale(self, task: Json) -> bool:
        """Whether the task is still as it was before it got its input. Only a timestamp can show that."""
        return bool(at(self.question, "timestamp")) and at(task, "status") == self.question


class NotUnderstood(Fault):
    """The server may speak another version."""


def request(text: str, thread: Thread) -> dict[str, Json]:
    """Return the parameters of a message. The first has no contextId, so the server starts a new conversation."""
    return {"message": {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}], **thread.ids}}


def goes_on(params: Json) -> bool:
    return bool(at(params, "message", "contextId") or at(params, "message", "taskId"))


async def answer(params: dict[str, Json], version: str, send: Send, thread: Thread) -> str:
    """Send the message, move the thread on, and return the reply or the result of its task. Raises Fault."""
    sending, getting = _METHODS[version]
    started = time.perf_counter()
    result = await _call(sending, params if version == NEW else _in_old_form(params), version, send, first=True)
    result = at(result, "task") or at(result, "message") or result
    thread.ids.pop("taskId", None)
    if context := at(result, "contextId"):
        thread.ids["contextId"] = context
    if at(result, "parts") is not None:
        return _text(result, "\n")
    # A server should wait for the task, but some do not. Asking again adds about a tenth to the latency at most.
    while (state := _state(result)) in _UNFINISHED or thread.is_stale(result):
        await asyncio.sleep(min(_LONGEST_WAIT, max(_SHORTEST_WAIT, (time.perf_counter() - started) / 10)))
        result = await _call(getting, {"id": at(result, "id")}, version, send)
    if state in _FAILED:
        raise Fault("http", f"Its task ended in the state {state}.")
    said = _text(at(result, "status", "message"), "\n")
    if state == "input-required":
        thread.ids["taskId"], thread.question = at(result, "id"), at(result, "status")
        # Its question is its reply, as in any other protocol. Its artifacts are unfinished.
        return said
    if state != "completed":
        raise Fault("bad-output", "Its response is no A2A message or task. Check agent.http.path and protocol.")
    # An artifact that was written in chunks has a part for each.
    made = "\n".join(filter(None, (_text(each, "") for each in items(result, "artifacts"))))
    own = [each for each in items(result, "history") if at(each, "role") in ("agent", "ROLE_AGENT")]
    return made or said or _text(at(own, "-1"), "\n")


def _in_old_form(params: dict[str, Json]) -> dict[str, Json]:
    parts = [
        {"kind": "data" if "data" in each else "text"} | each if isinstance(each, dict) else each
        for each in items(params, "message", "parts")
    ]
    given = params["message"] if isinstance(params["message"], dict) else {}
    message = given | {"kind": "message", "role": "user", "parts": parts}
    return {"configuration": {"blocking": True, "acceptedOutputModes": []}} | params | {"message": message}


async def _call(method: str, params: Json, version: str, send: Send, *, first: bool = False) -> Json:
    call = {"jsonrpc": "2.0", "id": str(uuid.uuid4()), "method": method, "params": params}
    reply = parsed((await send(call, {VERSION_HEADER: version})).body)
    if at(reply, "error") is None:
        return at(reply, "result")
    code = at(reply, "error", "code")
    fault = NotUnderstood if first and code in _NOT_UNDERSTOOD else Fault
    raise fault("http", f"It answered {method} with a JSON-RPC error" + (f", {code}." if type(code) is int else "."))


def _state(task: Json) -> str:
    """Return the state as version 0.3 spells it."""
    return str(at(task, "status", "state")).removeprefix("TASK_STATE_").lower().replace("_", "-")


def _text(holder: Json, between: str) -> str:
    """Return the text parts of a message or an artifact or, if it has none, its data as JSON."""
    parts = items(holder, "parts")
    texts = [text for each in parts if isinstance(text := at(each, "text"), str)]
    return between.join(texts) or "\n".join(as_text(data) for each in parts if (data := at(each, "data")) is not None)
