"""An old leader and a new one on the same records, with their requests interleaved in a seeded order."""

import asyncio
import contextlib
import dataclasses
import random

import pytest

from e2e.chaos.checker.history import Version
from e2e.chaos.checker.writes import check_writes
from hone.api import names
from hone.api.kinds import KINDS
from hone.api.names import ACTIVATION, CONFIG_MAP, PROPOSAL
from hone.ports.records import Conflict, Deposed, Key, check_fence, fenced
from hone.reconcile import activation, proposal
from tests.proposals import BASE, CHANGED, TARGET, Watched, is_write

RECONCILERS = {PROPOSAL: proposal.reconcile, ACTIVATION: activation.reconcile}
WRITES = ("create", "replace", "replace_status", "delete")


class Leader:
    """Reconciles for ever, and stops before each request. A write has passed its fence by then."""

    def __init__(self, story):
        self.story, self.held, self.next_is_write = story, True, False
        records = Watched(story.bench.records)
        records.around = self._gate
        settings = dataclasses.replace(story.bench.world.settings)
        self.world = dataclasses.replace(story.bench.world, records=records, settings=settings)
        self._go, self._stopped = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._lead())
        self.task.add_done_callback(lambda task: self._stopped.set())

    async def _lead(self):
        with fenced(lambda: self.held):
            while True:
                kind = self.story.chance.choice([PROPOSAL, *[ACTIVATION] * 5])
                found = await self.world.records.find(kind, None)
                if due := [each for each in found if "outcome" not in each["status"]] or found:
                    obj = self.story.chance.choice(due)
                    with contextlib.suppress(Conflict, Deposed):
                        await RECONCILERS[kind](Key.of(obj), obj, self.world)

    async def _gate(self, method, arguments, call):
        if method in WRITES:
            check_fence()
        self.next_is_write = method in WRITES
        self._stopped.set()
        await self._go.wait()
        self._go.clear()
        self.story.by_operator = True
        try:
            with fenced(lambda: True):
                answer = await call()
        finally:
            self.story.by_operator = False
        if is_write(method, arguments):
            self.story.keys.append(names.annotation(answer, names.IDEMPOTENCY_KEY))
        return answer

    async def request(self):
        """Let one request through, and wait until the next is about to be sent."""
        await self._stopped.wait()
        self._stopped.clear()
        self._go.set()
        await self._stopped.wait()
        assert not self.task.done(), self.task.exception()

    async def pause_before_write(self, number):
        for _ in range(200):
            if self.next_is_write and (number := number - 1) < 0:
                return
            await self.request()

    async def aclose(self):
        self.task.cancel()
        await asyncio.wait([self.task])


class Story:
    def __init__(self, bench, seed):
        self.bench, self.chance = bench, random.Random(seed)
        self.history, self.keys, self.by_operator = [], [], False

    async def begin(self):
        bench = self.bench
        found = [obj for kind in (*KINDS, CONFIG_MAP) for obj in await bench.records.find(kind, None)]
        self.history += sorted((Version(obj, False) for obj in found), key=lambda each: each.revision)
        bench.records.on_change = lambda obj, gone: gone or self.history.append(Version(obj, self.by_operator))
        await bench.review("manual")
        await bench.step(PROPOSAL, bench.proposals["manual"])
        await bench.create("apply", proposal=bench.proposals["manual"])

    async def meddle(self, leader):
        """Give the new leader cause to decide otherwise than the old one did."""
        bench, deed = self.bench, self.chance.choice(["off", "expire", "again", "revert", "delete", "touch", None])
        name = f"{deed}-{len(self.history)}"
        if deed == "off":
            leader.world.settings.applying_is_off = "Applying is off."
        elif deed == "expire":
            bench.clock.advance(days=8)
        elif deed == "again":
            await bench.create(name, proposal=bench.proposals["manual"])
        elif deed == "revert" and await bench.get(ACTIVATION, "apply"):
            await bench.create(name, revert="apply")
        elif deed == "delete" and await bench.get(ACTIVATION, "apply"):
            await bench.create(name, proposal=bench.proposals["manual"])
            await bench.delete(ACTIVATION, "apply")
        elif deed == "touch":
            await bench.edit(metadata={"labels": {names.TARGET: "true", "touch": name}})

    async def finish(self, leader):
        for _ in range(3000):
            if all("outcome" in each["status"] for each in await self.bench.records.find(ACTIVATION, None)):
                return
            await leader.request()
        raise AssertionError("An Activation has no outcome.")

    async def violations(self):
        """Check that each write can be undone, and return what the campaign's checker finds."""
        backups = {each["metadata"]["name"][-20:] for each in await self.bench.backups()}
        assert {key[:20] for key in self.keys} <= backups
        assert await self.bench.profile() == [BASE, CHANGED, BASE][len(self.keys)]
        return list(check_writes(self.history, [await self.bench.get(CONFIG_MAP, TARGET)]))


@pytest.mark.parametrize("seed", range(60))
async def test_the_write_that_a_paused_leader_sends_on_waking_contradicts_nothing(bench, seed):
    await (story := Story(bench, seed)).begin()
    chance = story.chance
    async with contextlib.AsyncExitStack() as stack:
        paused = []
        for write in (seed % 6, chance.randrange(6)):
            paused.append(old := await stack.enter_async_context(contextlib.aclosing(Leader(story))))
            if len(paused) > 1:
                await story.meddle(old)
            await old.pause_before_write(write)
            old.held = False
        new = await stack.enter_async_context(contextlib.aclosing(Leader(story)))
        await story.meddle(new)
        for old in chance.sample(paused, 2):
            if chance.random() < 0.5:
                await story.finish(new)
            for _ in range(chance.randrange(25)):
                await new.request()
            for _ in range(10):
                await old.request()
        await story.finish(new)
    assert await story.violations() == []


@pytest.mark.parametrize("seed", range(40))
async def test_two_that_both_think_they_lead_write_the_approved_bytes_once_and_keep_the_backup(bench, seed):
    await (story := Story(bench, seed)).begin()
    async with contextlib.aclosing(Leader(story)) as old, contextlib.aclosing(Leader(story)) as new:
        for turn in range(12):
            leader = story.chance.choice([old, new])
            await leader.request()
            await leader.pause_before_write(story.chance.randrange(2))
            if turn in (2, 6):
                await story.meddle(new)
        await story.finish(new)
        await story.finish(old)
    # Without the fence, one can refuse an Activation between the other's claim and its intent.
    assert [each for each in await story.violations() if each.invariant != "untrue"] == []
