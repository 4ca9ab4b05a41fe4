"""Faults that pass are waited out, and a run that gave up goes on from its recorded work."""

import contextlib

import pytest

from hone.api import names
from hone.app.client import run_resume
from hone.app.operator import restoring
from hone.engine.service import holdout_view
from hone.ports.executor import Report
from hone.ports.records import Refused, Unreachable
from tests import metered, runs
from tests.provider import Provider
from tests.reasons import refused_as

PULLING = Report(waiting="The registry does not answer.", faulty=True)


@pytest.fixture
async def bench(tmp_path):
    async with contextlib.aclosing(runs.Bench(tmp_path)) as made:
        await made.restart()
        yield made


def reason(status):
    return status.condition("Ready").reason


async def after(handle, minutes):
    handle.bench.clock.seconds += 60 * minutes
    await handle.reconcile()
    return await handle.reconcile()


async def gave_up_in_the_holdout(bench, report=PULLING):
    handle = await bench.start()
    await handle.reach_holdout()
    await handle.work()
    bench.executor.reports["candidate"] = report
    await handle.reconcile()
    assert (await after(handle, 16)).outcome == "failed"
    del bench.executor.reports["candidate"]
    return handle


async def test_a_fault_that_passes_is_named_and_costs_none_of_the_duration(bench):
    bench.executor.reports["search"] = PULLING
    handle = await bench.start(generators=runs.BY_HAND, budget={"executions": 1000, "duration": "5m"})
    for _ in range(2):
        bench.executor.reports["search"] = PULLING
        await handle.reconcile()
        status = await after(handle, 14)
        assert (reason(status), PULLING.waiting in status.summary, status.spend.duration) == ("Retrying", True, "0s")
        del bench.executor.reports["search"]
        assert reason(await handle.reconcile()) == "Searching"


async def test_a_generator_that_cannot_be_pulled_is_not_left_out_of_the_search(bench):
    bench.executor.reports["gen-better"] = PULLING
    handle = await bench.start()
    assert reason(await after(handle, 16)) == names.GAVE_UP
    del bench.executor.reports["gen-better"]
    await handle.edit(resumes=1)
    assert (await handle.finish()).outcome == "proposed"


async def test_a_resumed_run_repeats_no_scored_attempt_and_spends_no_other_look(bench):
    handle = await gave_up_in_the_holdout(bench)
    assert (reason(handle.status), handle.lanes) == (names.GAVE_UP, [])
    assert handle.status.commands == ["hone resume run -n default"]
    before = handle.receipts()
    await bench.restart()
    assert (await handle.edit(budget={"executions": 2000})).outcome == "failed"
    assert (await handle.edit(resumes=1)).outcome is None
    status = await handle.finish()
    assert (status.outcome, status.spend.executions) == ("proposed", status.progress.done)
    assert handle.receipts()[: len(before)] == before
    held = {task.key for task in handle.run.tasks(handle.run.manifest.holdout)}
    assert set(handle.run.store.looks.counted(held, "").values()) == {handle.run.state.looks} == {1}


async def test_a_verdict_cannot_be_drawn_again(bench):
    handle = await bench.finished(generators=runs.authored("useless"))
    before = (handle.status.outcome, handle.receipts())
    assert ((await handle.edit(resumes=1)).outcome, handle.receipts()) == before


async def test_a_crash_that_may_have_spoiled_scores_is_final(bench):
    handle = await gave_up_in_the_holdout(bench, Report(problem="Its sidecar keeps crashing."))
    assert reason(await handle.edit(resumes=1)) == "Failed"


async def test_an_image_that_changed_while_the_run_stood_still_ends_it_for_good(bench):
    handle = await gave_up_in_the_holdout(bench)
    await handle.edit(resumes=1)
    bench.executor.images["candidate"] = "image@2"
    await handle.pod("candidate", "fresh")
    await handle.reconcile()
    status = await handle.edit(resumes=2)
    assert (reason(status), status.reason_code) == ("Failed", "ImageChanged")


async def test_a_run_whose_held_back_tasks_were_opened_cannot_be_resumed(bench):
    handle = await gave_up_in_the_holdout(bench)
    await holdout_view.record(handle.run, bench.world.records)
    assert reason(await handle.edit(resumes=1)) == "Failed"


async def test_a_restored_store_cannot_be_used_to_resume_from_the_same_point_twice(bench):
    handle = await gave_up_in_the_holdout(bench)
    await bench.restart("elsewhere")
    assert restoring._stop_unfinished(bench.folder / "store", "noon") == ["default/run"]
    await bench.restart()
    status = await handle.edit(resumes=1)
    assert (reason(status), status.reason_code) == ("Failed", "StoreRestored")


@pytest.mark.parametrize("error", [Unreachable("The API server answered 429."), Refused("The role is not bound yet.")])
async def test_the_api_servers_fault_while_sealing_is_named_and_tried_again(bench, monkeypatch, error):
    async def tenant(namespace):
        raise error

    bench.world.settings.clustered = True
    with monkeypatch.context() as patched, pytest.raises(type(error)):
        patched.setattr(bench.records, "tenant", tenant)
        await bench.start()
    obj = await bench.records.get(names.RUN, "default", "run")
    status = runs.check_status(obj)
    assert (reason(status), str(error) in status.summary) == ("Retrying", True)
    assert (await runs.Handle(bench, obj).finish()).outcome == "proposed"


async def test_a_run_that_failed_before_it_was_sealed_can_start_after_its_hour_is_over(bench):
    handle = await bench.start(target={"configMapRef": {"name": "late"}})
    bench.clock.seconds += 7200
    await bench.put(runs.config_map("late"))
    assert (await handle.reconcile()).outcome == "failed"
    await handle.edit(resumes=1)
    assert (await handle.finish()).outcome == "proposed"


async def test_a_run_that_its_provider_stopped_is_resumed_once_and_its_verdict_is_final(tmp_path):
    async with Provider(metered.shout, key="rotated-key-0123456789") as provider, metered.opened(tmp_path) as session:
        objects = (metered.target(), metered.endpoint(provider.url), metered.improvement_run())
        ended = await metered.applied_in(session, *objects)
        assert (ended.code, ended.status["commands"]) == ("ProviderRefused", ["hone resume run -n default"])
        rotated = metered.endpoint(provider.url, apiKey="rotated-key-0123456789")
        assert (await metered.applied_in(session, rotated, objects[2])).outcome == "failed"
        assert (await run_resume.resume(session, "run"))["status"]["outcome"] == "proposed"
        with refused_as("WrongState", "final"):
            await run_resume.resume(session, "run")
