from hone.engine.schedules import fingerprints
from tests.engine.activation import bench
from tests.engine.activation.test_workloads import FROM
from tests.engine.sealing.test_deployed import TARGET, mounting
from tests.runs import config_map
from tests.schedules import improvement_schedule

stage = bench.stage


async def test_a_deployed_agent_has_changed_when_its_image_or_environment_has(stage):
    await stage.bench.put(config_map())

    async def agent(**container):
        stage.workloads.deploy(**mounting(TARGET, **container))
        schedule, world = improvement_schedule(run={"agent": FROM}), stage.bench.world
        return (await fingerprints.read(schedule, world.sealer, world.locks)).agent

    seen = [await agent(), await agent(image="agent:next"), await agent(env=[{"name": "MODEL", "value": "next"}])]
    assert len(set(seen)) == 3 and await agent() == seen[0]
