"""What runs a task, and how an answer is told from the agent's own failure."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from hone.wire import limits
from hone.wire.canonical import Json
from hone.wire.sandbox import AgentFailure, Failure, Result, ServiceFailure, Unmeasured, Work
from hone.wire.transcript import Turn, messages

Timer = Callable[[float], contextlib.AbstractAsyncContextManager[object]]
"""A timeout that counts only the agent's own time, in seconds, and raises TimeoutError."""

TOO_LONG = "Its answer passed the limit of 1 MiB."


Ask = Callable[[list[Turn]], Awaitable[Result]]
"""Has the agent reply to the last of the turns."""
Scene = Callable[[Work, Ask], Awaitable[Result]]
"""Plays all but the agent in one attempt: the user, and the keeper of the sidecars' state."""


def once(work: Work, ask: Ask) -> Awaitable[Result]:
    """The Scene of a task that has one input, and nothing around it."""
    return ask([Turn(user=work["input"], reply=None)])


def given(work: Work, turns: list[Turn]) -> Json:
    """Return what a command or a function is given for a turn."""
    return {"messages": messages(turns)} if work.get("conversation") else work["input"]


class Runner(Protocol):
    """Runs tasks against one profile."""

    async def run(self, work: Work, scene: Scene = once) -> Result: ...

    async def close(self) -> None: ...


def milliseconds(since: float) -> float:
    return round(1000 * (time.perf_counter() - since), 3)


def failed(
    work: Work,
    latency: float,
    kind: AgentFailure | ServiceFailure | Unmeasured,
    message: str,
    stderr: bytes | bytearray,
) -> Result:
    failure = Failure(kind=kind, message=message, stderr=stderr.decode(errors="replace"))
    return Result(lease=work["lease"], output=None, latencyMs=latency, failure=failure)


def answered(work: Work, latency: float, output: bytes | bytearray, stderr: bytes | bytearray) -> Result:
    if len(output) > limits.VALUE_BYTES:
        return failed(work, latency, "too-long", TOO_LONG, stderr)
    try:
        text = output.decode()
    except UnicodeDecodeError:
        return failed(work, latency, "bad-output", "Its answer is not UTF-8.", stderr)
    if not text.strip():
        return failed(work, latency, "empty", "Its output was empty: it printed nothing.", stderr)
    return succeeded(work, latency, text, stderr)


def succeeded(work: Work, latency: float, output: str, stderr: bytes | bytearray) -> Result:
    result = Result(lease=work["lease"], output=output, latencyMs=latency)
    if stderr:
        result["stderr"] = stderr.decode(errors="replace")
    return result


def timed_out(seconds: float) -> str:
    return f"It did not answer within the timeout of {seconds:g}s."
