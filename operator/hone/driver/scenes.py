"""Plays one attempt around the agent: resets its sidecars, gives it each turn, and reads the sidecars' end state."""

from collections.abc import Awaitable, Callable, Sequence

import aiohttp

from hone.driver.runners import Ask, failed, once
from hone.wire import limits
from hone.wire.canonical import Json, as_text, canonical, storable
from hone.wire.sandbox import NextTurn, Result, StatePlan, TurnsSoFar, Work
from hone.wire.transcript import Transcript, Turn, of_answer

_SIDECAR_SECONDS = 60
_TOO_LONG = "The conversation passed the limit of 1 MiB."


class _SidecarFault(Exception):
    """A sidecar could not be reset or read, which says nothing of the agent."""


class Stage:
    def __init__(
        self, pod: str, user: Callable[[TurnsSoFar], Awaitable[NextTurn]], stateful: Sequence[StatePlan] = ()
    ) -> None:
        self._pod, self._user, self._stateful = pod, user, stateful

    async def play(self, work: Work, ask: Ask) -> Result:
        try:
            for sidecar in self._stateful:
                await _request(sidecar, "POST", sidecar["resetPath"], work.get("state"))
        except _SidecarFault as fault:
            return failed(work, 0.0, "sidecar", str(fault), b"")
        result = await (self._converse(work, ask) if work.get("conversation") else once(work, ask))
        try:
            states = {each["name"]: await _state(each, path) for each in self._stateful if (path := each["statePath"])}
            if states and len(canonical(states)) > limits.VALUE_BYTES:
                raise _SidecarFault("The sidecars' states together pass the limit of 1 MiB.")
        except _SidecarFault as fault:
            return failed(work, result["latencyMs"], "sidecar", str(fault), b"")
        if states:
            result.setdefault("transcript", of_answer(work["input"], result["output"]))["states"] = states
        return result

    async def _converse(self, work: Work, ask: Ask) -> Result:
        """Hold a conversation. Its result is that of its last turn, with the agent's time over all of them."""
        turns: list[Turn] = []
        result, latency, size = Result(lease=work["lease"], output=None, latencyMs=0.0), 0.0, 0
        while "message" in (said := await self._next(work, turns)):
            turns.append(Turn(user=said["message"], reply=None))
            result = await ask(turns)
            latency += result["latencyMs"]
            size += len(as_text(said["message"]).encode()) + len((result["output"] or "").encode())
            if "failure" not in result and size > limits.VALUE_BYTES:
                result = failed(work, latency, "too-long", _TOO_LONG, b"")
            if "failure" in result:
                break
            turns[-1]["reply"] = result["output"]
        if "fault" in said:
            result = failed(work, latency, "user", said["fault"], b"")
        transcript = Transcript(turns=turns, ended=said.get("ended", "failure"))
        return result | {"latencyMs": round(latency, 3), "transcript": transcript}

    async def _next(self, work: Work, turns: list[Turn]) -> NextTurn:
        while not (said := await self._user(TurnsSoFar(pod=self._pod, lease=work["lease"], turns=turns))):
            pass
        return said


async def _state(sidecar: StatePlan, path: str) -> Json:
    try:
        return storable(await _request(sidecar, "GET", path))
    except ValueError as error:
        raise _SidecarFault(f'Sidecar "{sidecar["name"]}" answered GET {path} with no usable JSON: {error}.') from None


async def _request(sidecar: StatePlan, method: str, path: str, state: Json = None) -> bytes:
    url, asked, body = f"http://localhost:{sidecar['port']}{path}", f"{method} {path}", bytearray()
    timeout = aiohttp.ClientTimeout(_SIDECAR_SECONDS)
    try:
        async with aiohttp.request(method, url, json=state, timeout=timeout, allow_redirects=False) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > limits.VALUE_BYTES:
                    raise _SidecarFault(f'Sidecar "{sidecar["name"]}" answered {asked} with more than 1 MiB.')
    except (aiohttp.ClientError, TimeoutError) as error:
        raise _SidecarFault(f'Sidecar "{sidecar["name"]}" did not answer {asked} ({type(error).__name__}).') from None
    if not 200 <= response.status < 300:
        raise _SidecarFault(f'Sidecar "{sidecar["name"]}" answered {asked} with status {response.status}.')
    return bytes(body)
