import asyncio

import pytest

from hone.driver.loop import Driver


class Stubs:
    """A gateway with endless work, and an agent that answers when the test says so."""

    def __init__(self):
        self.started, self.answer, self.leases = asyncio.Event(), asyncio.Event(), 0

    async def call(self, path, body=None):
        await asyncio.sleep(0)
        self.leases += 1
        return {"finished": self.leases > 50, "profile": None, "work": [{"lease": str(self.leases)}]}

    async def prepare(self, plan, profile):
        return self

    async def run(self, work, scene):
        self.started.set()
        await self.answer.wait()
        return {"lease": work["lease"], "output": "ok", "latencyMs": 1000}

    async def ready(self):
        pass

    close = ready


@pytest.mark.parametrize("turns", range(6))
async def test_a_driver_that_is_told_to_stop_as_a_task_ends_stops(turns):
    stubs = Stubs()
    driving = asyncio.create_task(Driver(stubs, "pod", {"concurrency": 1}, stubs).drive())
    await stubs.started.wait()
    stubs.answer.set()
    for _ in range(turns):
        await asyncio.sleep(0)
    driving.cancel()
    await asyncio.wait([driving])
    assert driving.cancelled()
