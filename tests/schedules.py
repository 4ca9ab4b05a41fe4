"""Builds schedules, and steps one through the real reconcilers on the bench of runs."""

from hone.api import names
from hone.api.schedule import ScheduleStatus
from hone.ports.records import Key
from hone.reconcile import proposal, schedule
from tests.proposals import Watched
from tests.reasons import documented
from tests.runs import Handle, config_map, improvement_run

HOUR = 3600


def improvement_schedule(name="nightly", run=None, **spec):
    template = {"spec": improvement_run(**(run or {}))["spec"]}
    metadata = {"name": name, "namespace": "default"}
    return {
        "apiVersion": names.API_VERSION,
        "kind": names.SCHEDULE,
        "metadata": metadata,
        "spec": {"template": template} | spec,
    }


def check_status(obj):
    """What kstatus may rely on: a schedule is never in progress, and is either Ready or Stalled."""
    status = ScheduleStatus.parse(obj["status"], "status")
    assert status.observed_generation == obj["metadata"]["generation"]
    assert status.holds("Ready") != status.holds("Stalled") and not status.condition("Reconciling")
    assert status.condition("Ready").reason == status.reason_code
    assert status.reason_code in documented("Schedules") | (documented("Refusals") if status.holds("Stalled") else {})
    return status


async def review(bench, name, decision, **status):
    """Review a Proposal, and have that recorded. `status` is what an Activation would add."""
    obj = await bench.records.get(names.PROPOSAL, "default", name)
    obj["spec"]["review"] = {"decision": decision, "reviewer": "ada"}
    obj = await bench.records.replace(obj)
    obj = await bench.records.replace_status(obj | {"status": obj["status"] | status})
    await proposal.reconcile(Key.of(obj), obj, bench.world)


class Scheduled:
    """One schedule on the bench."""

    def __init__(self, bench, obj):
        self.bench, self.key, self.status, self.next = bench, Key.of(obj), None, None
        self.watched = Watched(bench.records)

    @classmethod
    async def of(cls, bench, run=None, **spec):
        if not await bench.records.get(names.CONFIG_MAP, "default", "profile"):
            await bench.put(config_map())
        made = cls(bench, await bench.records.create(improvement_schedule(run=run, **spec)))
        await made.reconcile()
        return made

    @property
    def events(self):
        return [reason for _, reason, _ in self.watched.events]

    async def get(self):
        return await self.bench.records.get(*self.key)

    async def reconcile(self):
        world = self.bench.world
        world.records = self.watched
        try:
            self.next = await schedule.reconcile(self.key, await self.get(), world)
        finally:
            world.records = self.bench.records
        self.status = check_status(await self.get())
        return self.status

    async def runs(self):
        return [each["metadata"]["name"] for each in await self.bench.records.find(names.RUN, "default")]

    async def run(self):
        return Handle(self.bench, await self.bench.records.get(names.RUN, "default", self.status.last_run.name))

    async def finish(self):
        """Carry out the active run, and return it."""
        handle = await self.run()
        await handle.finish()
        await self.reconcile()
        return handle

    async def wait(self, seconds=HOUR):
        self.bench.clock.seconds += seconds
        return await self.reconcile()

    async def tick(self):
        """Go to the next hour, and carry out the run that it must start."""
        assert (await self.wait()).active, self.status.summary
        return await self.finish()

    async def edit(self, run=None, **spec):
        obj = await self.get()
        obj["spec"] = {name: value for name, value in (obj["spec"] | spec).items() if value is not None}
        obj["spec"]["template"]["spec"] |= run or {}
        await self.bench.records.replace(obj)
        return await self.reconcile()
