import pytest

from hone.api import names
from hone.engine.proof.verify import verify
from hone.engine.sealing import seal
from hone.ports.executor import Report
from hone.ports.records import Unreachable
from hone.reconcile.controller import Controller
from hone.wire import limits
from tests import runs
from tests.runs import BETTER, BY_HAND

bench = runs.bench


async def test_suspending_stops_the_sandboxes_and_the_clock_and_keeps_recorded_work(bench):
    handle = await bench.start(budget={"duration": "10m"})
    await handle.reach_holdout()
    await handle.work()
    pod = await handle.pod("baseline")
    await pod.exchange(want=3)
    recorded = handle.receipts()

    status = await handle.edit(suspend=True)
    assert (status.condition("Ready").reason, handle.lanes, handle.next) == ("Suspended", [], None)
    assert (await pod.send(pod.request(pod.answer(), want=8)))["finished"]
    assert [(r.failure.kind, r.score) for r in handle.receipts()[len(recorded) :]] == [("stopped", None)] * 3
    bench.clock.seconds += 3600

    await handle.edit(suspend=False)
    status = await handle.finish()
    assert (status.outcome, status.spend.executions, status.spend.duration) == ("proposed", 56 + 3, "0s")
    assert handle.receipts()[: len(recorded)] == recorded


async def test_a_run_created_suspended_is_sealed_and_starts_nothing(bench):
    handle = await bench.start(suspend=True)
    assert handle.status.manifest
    assert handle.lanes == []


async def test_runs_queue_past_the_limit_of_their_namespace_and_of_all(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    monkeypatch.setattr(limits, "ACTIVE_RUNS", 2)
    first, second = await bench.start("first"), await bench.start("second")
    other, third = await bench.start("other", "b"), await bench.start("third", "c")
    assert [each.status.phase for each in (first, second, other, third)] == ["search", "queued", "search", "queued"]
    assert "in this namespace" in second.status.summary
    assert "in all" in third.status.summary
    await bench.restart()
    assert (await second.reconcile()).phase == "queued"
    await first.finish()
    assert (await second.finish()).outcome == "proposed"


async def test_a_suspended_run_takes_no_place_and_queues_to_go_on(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    active, paused = await bench.start("active"), await bench.start("paused", suspend=True)
    assert paused.status.condition("Ready").reason == "Suspended"
    assert (await paused.edit(suspend=False)).phase == "queued"
    assert paused.lanes == []
    await active.finish()
    assert (await paused.finish()).outcome == "proposed"


async def test_a_run_keeps_its_place_while_it_is_being_sealed(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    paused, prepare = await bench.start("paused", suspend=True), seal.prepare

    async def overtaken(*arguments):
        assert (await paused.edit(suspend=False)).phase == "queued"
        return await prepare(*arguments)

    monkeypatch.setattr(seal, "prepare", overtaken)
    assert (await bench.start("new")).status.phase == "search"


async def test_deleting_a_run_stops_it_and_removes_its_candidates_and_its_store(bench):
    handle = await bench.start()
    await handle.reach_holdout()
    token = handle.token("baseline")
    await handle.delete()
    assert (handle.lanes, await handle.candidates(), bench.world.store.runs()) == ([], [], [])
    assert (await bench.call(token, "/sandbox/v1/hello", {"pod": "late", "network": "none"}))[0] == 410


async def test_a_run_deleted_just_as_it_was_suspended_leaves_no_sandbox(bench, monkeypatch):
    async def unreachable(*arguments):
        raise Unreachable

    handle = await bench.start()
    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(bench.executor, "retain", unreachable)
        await handle.edit(suspend=True)
    await handle.delete()
    assert handle.lanes == []


@pytest.mark.parametrize(("decision", "kept"), [(None, False), ("feedback", False), ("reject", True)])
async def test_only_a_decided_proposal_and_its_evidence_outlive_the_run(bench, decision, kept):
    handle = await bench.finished()
    proposal = await handle.proposal()
    if decision:
        proposal["spec"]["review"] = {"decision": decision, "reviewer": "reviewer", "comment": "Noted."}
        await bench.records.replace(proposal)
    await handle.delete()
    assert (
        bool(await handle.proposal())
        == (await verify(proposal, bench.world.records, bench.world.runs)).verified
        == kept
    )
    if kept:
        await bench.records.delete(await handle.proposal())
        await handle.reconcile()
    assert bench.world.store.runs() == []


async def test_a_run_made_again_under_its_name_shares_nothing_with_the_deleted_one(bench):
    old = await bench.finished()
    await bench.records.delete(await bench.records.get(*old.key))
    new = await bench.finished()
    assert [ref.uid for ref in bench.world.store.runs()] == [new.uid]
    assert [each["metadata"]["name"] for each in await bench.records.find(names.PROPOSAL, None)] == [
        new.status.proposal
    ]
    assert new.status.proposal != old.status.proposal


async def test_a_lost_store_fails_an_active_run_and_leaves_a_finished_one(bench):
    finished, active = await bench.finished("finished"), await bench.start("active")
    await active.reach_holdout()
    assert (spent := active.status.spend.executions) > 0
    await bench.restart(store="empty")
    assert (await finished.reconcile()).outcome == "proposed"
    status = await active.reconcile()
    assert (status.outcome, status.spend.executions, active.lanes) == ("failed", spent, [])
    assert (status.reason_code, "persistent volume" in status.summary) == ("StoreDamaged", True)


@pytest.mark.parametrize("what", ["the manifest", "a profile"])
async def test_a_damaged_store_fails_the_run_and_says_what_is_missing(bench, what):
    handle = await bench.start(generators=BY_HAND)
    digest = (await handle.scope().submit({"changes": BETTER}))["digest"]
    token = handle.token("search")
    bench.blob(handle.status.manifest if what == "the manifest" else digest).write_text("{}")
    await bench.restart()
    assert (await bench.call(token, f"/sandbox/v1/profiles/{digest}"))[0] == 410
    status = await handle.finish()
    assert (status.outcome, handle.lanes) == ("failed", [])
    assert (status.reason_code, what in status.summary) == ("StoreDamaged", True)
    assert [each["status"]["stage"] for each in await handle.candidates()] == ["stopped"]


@pytest.mark.parametrize(("damaged", "outcome", "proposals"), [(False, "proposed", 1), (True, "failed", 0)])
async def test_a_crash_before_the_proposal_is_published_measures_nothing_again(
    bench, monkeypatch, damaged, outcome, proposals
):
    async def unreachable(obj):
        raise Unreachable

    handle = await bench.start()
    await handle.reach_holdout()
    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(bench.records, "create", unreachable)
        await handle.finish()
    if damaged:
        bench.blob(handle.run.state.proposal).unlink()
    await bench.restart()
    status = await handle.reconcile()
    assert (status.outcome, status.spend.executions) == (outcome, 56)
    assert len(await bench.records.find(names.PROPOSAL, None)) == proposals


async def test_the_duration_stands_still_while_a_run_waits_for_quota_and_nothing_works(bench):
    handle = await bench.start(budget={"duration": "10m"})
    await handle.reach_holdout()
    bench.executor.reports["baseline"] = Report(pods=["admitted"], waiting="It is starting.")
    bench.executor.reports["candidate"] = Report(waiting="No quota.", held=True)

    async def after(seconds):
        bench.clock.seconds += seconds
        return (await handle.reconcile()).spend.duration

    assert [await after(0), await after(86400)] == ["0s", "0s"]
    assert (handle.status.condition("Ready").reason, handle.status.summary[:9]) == ("WaitingForCapacity", "No quota.")
    pod = await handle.pod("baseline", "admitted")
    await pod.exchange(want=1)
    assert [await after(1), await after(2)] == ["1s", "3s"]
    await pod.exchange(pod.answer())
    assert [await after(0), await after(86400)] == ["3s", "3s"]
    del bench.executor.reports["candidate"]
    assert [await after(0), await after(4)] == ["3s", "7s"]


async def queue(bench, *names, namespace="default"):
    handles = []
    for name in names:
        bench.clock.seconds += 1
        handles.append(await bench.start(name, namespace))
    return handles


async def phases(*handles):
    return [(await each.reconcile()).phase for each in handles]


async def test_a_free_place_goes_to_the_run_that_has_waited_longest_and_wakes_it(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    paused, woken = await bench.start("paused", suspend=True), []
    active, gone, older, newer = await queue(bench, "active", "gone", "older", "newer")
    bench.clock.seconds += 1
    await paused.edit(suspend=False)
    await gone.delete()
    bench.world.wake = woken.append
    await active.finish()
    assert set(woken) - {active.key} == {older.key}
    (latest,) = await queue(bench, "latest")
    assert await phases(latest, paused, newer, older) == ["queued", "queued", "queued", "search"]
    await older.delete()
    assert await phases(latest, paused, newer) == ["queued", "queued", "search"]
    await newer.delete()
    assert await phases(latest, paused) == ["queued", "search"]


async def test_a_run_whose_namespace_is_full_holds_up_no_other(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    monkeypatch.setattr(limits, "ACTIVE_RUNS", 2)
    runs = [*await queue(bench, "active", "waits"), *await queue(bench, "other", namespace="b")]
    assert await phases(*runs) == ["search", "queued", "search"]


async def test_the_order_of_queued_runs_outlasts_a_restart(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    active, older, newer = await queue(bench, "active", "older", "newer")
    await active.finish()
    await bench.restart()
    controller = Controller(bench.world)
    await controller.queue.close()
    await controller.resync()
    assert await phases(newer, older) == ["queued", "search"]


async def test_a_failed_run_that_is_tried_again_joins_the_queue_only_once_it_is_mended(bench, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS_IN_NAMESPACE", 1)
    typo = await bench.start("typo", target={"configMapRef": {"name": "absent"}})
    bench.clock.seconds += 10
    active, good = await queue(bench, "active", "good")
    assert (await typo.reconcile()).outcome == "failed"
    await active.delete()
    assert await phases(good) == ["search"]
    await bench.put(runs.config_map(name="absent"))
    assert await phases(typo) == ["queued"]
