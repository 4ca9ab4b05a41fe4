"""A scripted model provider for each story that calls one. It counts what it bills, and can hold a stream halfway."""

import contextlib
from collections.abc import AsyncIterator

from e2e.chaos.agents import Agents, Call
from e2e.chaos.checker.history import Object
from tests import metered
from tests.provider import Provider

CALL_TOKENS = 2100
"""A call takes a little less. It is so large that a few lost ones use up a budget's slack."""

_AGENT = """
with socket.create_connection({address}) as line:
    line.sendall(b"{namespace}\\n")
    line.recv(1)
print(ask("a " * 2000 + ": " + sys.stdin.read(), stream=True))
"""


def _reply(prompt: str, request: Object) -> str:
    text = prompt.rpartition(" : ")[2].strip()
    return text.upper() if "upper" in prompt else text


class Models:
    def __init__(self, agents: Agents, host: str) -> None:
        self._agents, self._host = agents, host
        self._providers: dict[str, Provider] = {}
        self._stack = contextlib.AsyncExitStack()

    async def aclose(self) -> None:
        await self._stack.aclose()

    @property
    def counted(self) -> dict[str, int]:
        """The tokens billed, by namespace."""
        return {namespace: each.counted for namespace, each in self._providers.items()}

    def command(self, namespace: str) -> list[str]:
        """An agent that says that it runs, and then streams its answer from the model."""
        script = _AGENT.format(address=self._agents.address, namespace=namespace)
        return ["python3", "-Sc", metered.CLIENT + script]

    async def endpoint(self, namespace: str) -> Object:
        """Start the namespace's provider, and return the Secret that names it."""

        async def in_halves(events: list[bytes]) -> AsyncIterator[bytes]:
            yield b"".join(events[:2])
            await self._agents.hold(namespace, Call(streams=True))
            yield b"".join(events[2:])

        provider = self._providers[namespace] = Provider(_reply, key=metered.KEY, host=self._host)
        provider.events = in_halves
        return metered.endpoint((await self._stack.enter_async_context(provider)).url)
