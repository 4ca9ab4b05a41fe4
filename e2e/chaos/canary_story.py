"""Plays a story whose change has to pass a canary, and then tries to have that change written against the rules."""

import asyncio
import contextlib
from collections import Counter

from e2e import served
from e2e.chaos.api import path
from e2e.chaos.checker.canaries import canary_of
from e2e.chaos.checker.history import Object
from e2e.chaos.faults import TARGET, Stage
from e2e.chaos.plan import Ending, Fault, Story
from e2e.chaos.proxy import Request
from e2e.chaos.story import BASE, Player
from e2e.chaos.waiting import PATIENCE_SECONDS, Stuck, until

_AGENT = """
import socket, sys
if "-canary-" in socket.gethostname():
    import urllib.request
    urllib.request.urlopen(sys.argv[1])
listening = socket.create_server(("", 8080))
while True: listening.accept()[0].close()
"""
_EXPECTED: dict[Ending, tuple[str, tuple[str, ...]]] = {
    "passed": ("applied", ("already-applied",)),
    "stopped": ("stopped", ("stopped",)),
    "timed-out": ("timed-out", ("applied", "already-applied")),
    "promoted": ("already-applied", ("already-applied",)),
    "aborted": ("aborted", ("failed",)),
    "failed": ("conflict", ("failed",)),
    "deleted": ("deleted", ("applied", "already-applied")),
}
"""The outcome of the canary's Activation, and of each promotion that is tried afterwards."""


class CanaryPlayer(Player):
    def __init__(self, stage: Stage, story: Story, namespace: str) -> None:
        super().__init__(stage, story, namespace)
        assert story.canary is not None
        self._canary, self._activation = story.canary, ""
        # One Activation meets dozens of faults.
        self._patience = max(story.patience, 3 * PATIENCE_SECONDS)

    async def play(self, place: asyncio.Semaphore) -> None:
        """Also raises Stuck if one of the canary's faults did not land."""
        faults = self._canary.faults
        async with self._trapped(faults):
            await super().play(place)
            # The last sweep comes a minute after the ending, so another story has the place meanwhile.
            needs_sweep = any(each.step == "sweep" or each.moment == "late" for each in faults)
            if needs_sweep and self._canary.ending != "deleted":
                await self._api.seen(self._activation, "the sweep", lambda obj: canary_of(obj).get("copiesRemoved"))
            await self._sprung(*(each.step for each in faults))
        if missed := Counter(faults) - Counter(self._landed):
            raise Stuck(f"In {self._namespace}, these never struck: {', '.join(map(str, missed))}.")

    async def _deploy(self) -> Object:
        _, service, deployment = served.deployed(TARGET)
        url, pod = f"{self._stage.traffic.url}/{self._namespace}", deployment["spec"]["template"]["spec"]
        pod["containers"][0]["command"] = ["python3", "-Sc", _AGENT, f"{url}/start"]
        # With any other figures, the stand-in has no data, and so the canary gets no verdict.
        figures = {"passed": "better", "stopped": "worse"}.get(self._canary.ending, "none")
        await self._create("services", service)
        await self._create("deployments", deployment)
        await self._create("secrets", served.endpoint(f"{url}/{figures}"))
        return {
            "target": {"configMapRef": {"name": TARGET}, "restart": [{"name": TARGET}]},
            "live": {"type": "prometheus", "prometheus": served.counters(TARGET), "initialDelay": "1s"},
            "activation": {"canary": {"timeout": self._canary.timeout}},
        }

    async def _activate_all(self, proposal: str) -> None:
        ending, (outcome, promotions) = self._canary.ending, _EXPECTED[self._canary.ending]
        self._activation = path("activations", self._namespace, proposal)
        await self._approve(proposal, outcome)
        state = canary_of(await self._api.call("GET", self._activation)).get("state", "deleted")
        if state != ending:
            raise Stuck(f"The canary of {self._activation} ended {state}, not {ending}.")
        await self._sprung(*(each.step for each in self._canary.faults if each.step != "sweep"))
        # With the prior bytes in the target, only Hone's records stand in the way of a write.
        for expected in promotions:
            await self._set(BASE)
            await self._activate({"proposal": proposal, "promote": True}, expected)
        if promotions[-1] == "already-applied" or ending == "stopped":
            await self._activate({"proposal": proposal}, promotions[-1])

    async def _sprung(self, *steps: str) -> None:
        """Waits a while for the faults at these steps. Those that still do not strike are reported at the end."""

        async def none_left() -> bool:
            return not any(self._stage.traps.armed(self._namespace, step) for step in steps)

        with contextlib.suppress(Stuck):
            await until("the canary's faults", none_left, 60)

    async def _arrive(self, fault: Fault, write: Request) -> None:
        if fault.moment != "late":
            await super()._arrive(fault, write)
            return
        await until(f"the end of {self._activation}", lambda: self._ended(self._activation), self._patience)
        await self._api.gone(f"{write.request.path}/{write.name}")
        # The operator looks for copies once more right after the outcome, and this one is to escape that.
        await asyncio.sleep(3)
        if (status := (await self._stage.proxy.send(write)).status) != 201:
            raise Stuck(f"In {self._namespace}, {fault} created nothing: the answer was {status}.")
