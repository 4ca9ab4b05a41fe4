"""A task as an HTTP request, and the response as its result. It is the same whoever started the server."""

import json
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from hone.driver import a2a, chat_completions, http_answers
from hone.driver.http_answers import Fault, Response
from hone.driver.runners import answered, failed, milliseconds
from hone.wire import limits, placeholders
from hone.wire.canonical import Json, as_text
from hone.wire.placeholders import Unfit
from hone.wire.sandbox import HttpPlan, Result, Work
from hone.wire.transcript import Turn, messages

RESPONSE_BYTES = 8 * limits.VALUE_BYTES
RESPONSE_TOO_LONG = "Its response passed the limit of 8 MiB."
# Most servers refuse a longer line.
_LINE_CHARACTERS = 8000


class Request(NamedTuple):
    target: str
    """The path and the query."""
    headers: dict[str, str]
    """By their names in lower case."""
    body: Json


@dataclass
class Session:
    """What lasts from turn to turn of one attempt."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    thread: a2a.Thread = field(default_factory=a2a.Thread)


Post = Callable[[str, dict[str, str], bytes], Awaitable[Response]]
"""Posts to a target, with headers and a body. Whoever calls the server decides what a failure to do so means."""


class Reply(NamedTuple):
    latency: float
    said: str | Fault
    """The answer, or why there is none."""
    response: bytes
    """The body of the last response."""

    def result(self, work: Work, stderr: bytes | bytearray) -> Result:
        if isinstance(self.said, Fault):
            shown = stderr + b"\nIts response: " + self.response
            return failed(work, self.latency, self.said.kind, str(self.said), shown)
        return answered(work, self.latency, self.said.encode(errors="surrogatepass"), stderr)


def is_header_value(text: str) -> bool:
    return text.isascii() and text.isprintable() and len(text) <= _LINE_CHARACTERS


def request(plan: HttpPlan, task: str, turns: list[Turn], session: Session) -> Request:
    """Fill in the plan's templates. Raises Unfit, with which sealing refuses the task before any is sent."""
    given, history = turns[-1]["user"], messages(turns)
    values = {placeholders.INPUT: given, placeholders.MESSAGES: history}
    values |= {placeholders.TASK_ID: task, placeholders.SESSION: session.id}
    headers = {name.lower(): placeholders.text(value, values) for name, value in plan["headers"].items()}
    for name, value in headers.items():
        if not is_header_value(value):
            raise Unfit(f"the header {name} would not be one line of at most {_LINE_CHARACTERS:,} ASCII characters")
    path, mark, query = plan["path"].partition("?")
    target = placeholders.text(path, values, _segment) + mark + placeholders.text(query, values, _encoded)
    if len(target) > _LINE_CHARACTERS:
        raise Unfit(f"the path would be longer than {_LINE_CHARACTERS:,} characters")
    body = placeholders.filled(plan["body"], values)
    if plan["protocol"] == "a2a":
        body = _merged(a2a.request(as_text(given), session.thread), body)
    elif plan["protocol"]:
        body = _merged(chat_completions.request(history), body)
    return Request(target, headers, body)


def _encoded(text: str) -> str:
    return quote(text, safe="")


def _segment(text: str) -> str:
    # However they are encoded, clients and servers read these as steps to another path.
    if text in ("", ".", ".."):
        raise Unfit("the path would get a part that is empty, or only dots")
    return _encoded(text)


def _merged(base: Json, over: Json) -> Json:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {name: _merged(base.get(name), each) for name, each in over.items()}


class Client:
    """Asks one server, and remembers the version of A2A that it speaks."""

    def __init__(self, plan: HttpPlan) -> None:
        self._plan = plan
        pinned = [value for name, value in plan["headers"].items() if name.lower() == a2a.VERSION_HEADER.lower()]
        self._versions = [a2a.OLD if pinned[0].startswith("0.") else a2a.NEW] if pinned else [a2a.NEW, a2a.OLD]

    async def ask(
        self, work: Work, session: Session, turns: list[Turn], secrets: Mapping[str, str], post: Post
    ) -> Reply:
        """Ask for the reply to the last turn. `secrets` has what follows the template of each header."""
        try:
            filled = request(self._plan, work["task"], turns, session)
        except Unfit as error:
            # For a simulated user's message, or in a run that was sealed when that text was no placeholder.
            return Reply(0.0, Fault("start", f"It could not be asked: {error}."), b"")
        if turns[1:] and self._plan["protocol"] == "a2a" and not a2a.goes_on(filled.body):
            return Reply(0.0, Fault("bad-output", a2a.NO_CONTEXT), b"")
        given = filled.headers | {name.lower(): filled.headers[name.lower()] + each for name, each in secrets.items()}
        own = {"Content-Type": "application/json", "Hone-Task-Id": quote(work["task"]), "Hone-Seed": str(work["seed"])}
        started, latency, last = time.perf_counter(), 0.0, b""

        async def send(body: Json, more: Mapping[str, str]) -> Response:
            nonlocal latency, last
            headers = {name: value for name, value in {**own, **more}.items() if name.lower() not in given}
            response = await post(filled.target, headers | given, json.dumps(body).encode())
            latency, last = milliseconds(started), response.body
            if not 200 <= response.status < 300:
                raise Fault("http", f"It answered with status {response.status}.")
            return response

        said: str | Fault
        for version in self._versions:
            # Finding the version is no part of the agent's latency.
            started = time.perf_counter()
            try:
                said = await self._answer(filled.body, version, send, session)
                self._versions = [version]
                break
            except Fault as fault:
                said = fault
                if not isinstance(fault, a2a.NotUnderstood):
                    break
        return Reply(latency, said, last)

    async def _answer(self, body: Json, version: str, send: a2a.Send, session: Session) -> str:
        match self._plan["protocol"]:
            case "a2a":
                return await a2a.answer(body, version, send, session.thread)
            case "openai":
                return chat_completions.answer(await send(body, {}))
        return http_answers.answer(await send(body, {}), self._plan["answer"], self._plan["stream"])
