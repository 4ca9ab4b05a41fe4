"""What the campaign's promotion between the two records of a stop does, without a cluster."""

import pytest

from hone.api import names
from hone.ports.records import Key
from hone.reconcile import activation
from tests.engine.activation import canary_bench
from tests.engine.activation.bench import COUNTERS, HOUR

stage = canary_bench.stage


async def test_a_stopped_canary_cannot_be_promoted_before_its_proposal_has_heard_of_the_stop(stage):
    stage.changed = {COUNTERS["successes"]: 0.5}
    await stage.begin()
    stage.cluster.fuse = len(stage.cluster.writes) + 1
    with pytest.raises(canary_bench.Killed):
        await stage.after(HOUR)
    assert (await stage.status(stage.name)).canary.state == "stopped"
    assert (await stage.handle.proposal())["status"]["canary"]["state"] == "running"

    metadata = {"name": "promote", "namespace": "default"}
    promotion = await stage.bench.records.create(names.activation(metadata, proposal=stage.name, promote=True))
    await activation.reconcile(Key.of(promotion), promotion, stage.bench.world)
    assert ((await stage.status("promote")).reason_code, await stage.prompt()) == ("NothingToPromote", "base")
