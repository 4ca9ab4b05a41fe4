from hone.api.run import FailureCount, RunStatus
from hone.reconcile.status import set_health, write_status
from tests import runs
from tests.keys import KEY

bench = runs.bench


async def test_no_message_in_a_status_or_an_event_holds_a_key(bench, caplog):
    obj = await bench.records.create(runs.improvement_run())
    status = RunStatus(failures=[FailureCount(kind="exit", count=1, message=f"bad {KEY}")])
    set_health(status, "stalled", "Failed", f"{'.' * 4070} {KEY}")
    with caplog.at_level("INFO", "hone.events"):
        written = await write_status(obj, status, bench.world.records, bench.world.clock)
    assert written["status"]["failures"][0]["message"] == "bad [masked]"
    assert "[masked]" in caplog.text
    assert "sk-" not in caplog.text + str(written["status"])
