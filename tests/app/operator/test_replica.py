"""Three replicas on a real PostgreSQL."""

import asyncio
import contextlib
import gc
import socket
from concurrent.futures import Future
from unittest import mock

import pytest

from hone.api import names, operations
from hone.engine.service import queries
from hone.gateway.clients import ClientRoutes
from hone.gateway.forwarding import Forwarder
from hone.gateway.http import serving
from hone.io import strands
from hone.ports.claims import Elsewhere
from hone.ports.records import Deposed, Key
from hone.ports.store import Unavailable
from hone.reconcile.controller import Controller
from hone.reconcile.retention import expire
from hone.reconcile.run import reconcile
from hone.store.claims import SharedClaims
from hone.store.postgres_store import PostgresStore
from hone.wire import client, limits, sandbox
from tests import runs
from tests.reasons import refused_as
from tests.replicas import group  # noqa: F401

# ruff: noqa: F811


def others(group, member):
    return [each for each in group.members if each is not member]


async def measuring(group, name="run"):
    """A run on its held-back tasks, with a pod that holds some."""
    handle = await group.start(name)
    await handle.reach_holdout()
    pod = await handle.pod("baseline")
    assert await pod.exchange(want=4)
    return handle, pod


async def test_a_run_goes_on_through_each_replica_and_each_owners_death_to_a_proposal_that_verifies(group):
    handle, pod = await measuring(group)
    for _ in range(2):
        before = handle.receipts()
        handle.owner.fall_silent()
        assert handle.receipts() == before
        await pod.exchange(pod.answer(2))
        assert len(handle.receipts()) == len(before) + 2
    status, world = await handle.finish(), group.world
    runs.check_ledger(handle.run)
    assert (await queries.verification("default", status.proposal, world.records, world.store, world.runs)).verified
    assert group.sql("SELECT * FROM claims") == []


async def test_a_process_that_restarts_in_its_pod_frees_the_runs_of_the_one_before_at_once(group):
    handle, pod = await measuring(group)
    group.members.remove(dead := handle.owner)
    with contextlib.closing(PostgresStore(group.url)) as store:
        SharedClaims(store.database, dead.address).renew()
    group.beat()
    before = handle.receipts()
    await pod.exchange(pod.answer(2))
    assert len(handle.receipts()) == len(before) + 2
    assert len(group.sql("SELECT * FROM replicas")) == 3


@pytest.mark.parametrize("knowing", [True, False], ids=["by-its-clock", "by-the-database"])
async def test_an_owner_that_wakes_writes_nothing_and_then_forwards(group, knowing):
    handle, pod = await measuring(group)
    old, obj = handle.owner, await group.records.get(*handle.key)
    inside, woken = asyncio.Event(), asyncio.Event()

    async def paused():
        with pytest.raises(Unavailable), old.world.runs.claimed("default", "run"):
            stale = old.world.runs.get(handle.uid)
            inside.set()
            await woken.wait()
            for write in (stale.run_dry, stale.trials.cancel, lambda: stale.store.put_blob(b"late")):
                with pytest.raises((Unavailable, Deposed)):
                    write()
            with pytest.raises(Deposed):
                await group.records.replace_status(obj)

    task = asyncio.create_task(paused())
    await inside.wait()
    old.fall_silent(knowing=knowing)
    await pod.exchange(pod.answer(1))
    stored = group.sql("SELECT * FROM documents ORDER BY rowid"), handle.receipts()
    woken.set()
    await task
    assert (group.sql("SELECT * FROM documents ORDER BY rowid"), handle.receipts()) == stored
    assert (await pod.ask(sandbox.EXCHANGE, pod.request(), old))[0] == 503
    old.replica.beat()
    assert (await pod.ask(sandbox.EXCHANGE, pod.request(pod.answer()), old))[0] == 200
    assert len(handle.receipts()) == len(stored[1]) + 3


async def test_work_that_outlives_its_claim_fails_without_a_word_in_the_log(group, caplog):
    handle, _ = await measuring(group)
    old, woken = handle.owner, asyncio.Event()

    async def work(run):
        await woken.wait()
        run.run_dry()

    with old.world.runs.claimed("default", "run"):
        task = (run := old.world.runs.get(handle.uid)).spawn(work(run))
    old.fall_silent()
    woken.set()
    await asyncio.wait([task])
    del task
    gc.collect()
    assert not caplog.records


async def test_an_owner_that_is_paused_in_a_transaction_holds_up_no_one_and_commits_nothing(group):
    handle, pod = await measuring(group)
    old, inside, woken = handle.owner, asyncio.Event(), Future()

    async def paused():
        with old.world.runs.claimed("default", "run"), old.world.runs.get(handle.uid).transaction() as state:
            state.executions = 999
            inside.set()
            strands.result(woken)

    task = asyncio.create_task(paused())
    await inside.wait()
    old.fall_silent(knowing=False)
    await pod.exchange(pod.answer())
    woken.set_result(None)
    with pytest.raises(Unavailable):
        await task
    runs.check_ledger(handle.run)


async def test_a_transaction_that_only_the_replica_knows_to_be_cut_off_does_not_keep_its_locks(group):
    handle, pod = await measuring(group)
    database = handle.owner.store.database
    with contextlib.closing(database._connect()) as lost:
        lost.execute("BEGIN; SELECT * FROM claims FOR SHARE; SELECT * FROM replicas FOR SHARE")
        database._failed("the line was cut")
        handle.owner.replica.beat()
        group.beat()
        await pod.exchange(pod.answer())
    runs.check_ledger(handle.run)


async def test_only_the_owner_reconciles_a_run_and_only_a_claim_lets_it_be_changed(group):
    handle = await group.start()
    for member in others(group, handle.owner):
        with pytest.raises(Elsewhere):
            await reconcile(handle.key, await group.records.get(*handle.key), member.world)
        with pytest.raises(Elsewhere):
            member.claims.take(handle.key, out_of_turn=True)
    with pytest.raises(AssertionError), handle.owner.world.runs.get(handle.uid).transaction():
        pass


async def test_a_request_to_an_owner_that_hangs_ends_when_that_is_taken_for_dead(group):
    handle, pod = await measuring(group)
    old, inside, woken = handle.owner, asyncio.Event(), Future()

    async def hanging(*_):
        inside.set()
        strands.result(woken)

    with mock.patch("hone.engine.execution.secret_lookup.secrets", hanging):
        asking = asyncio.create_task(pod.ask(sandbox.EXCHANGE, pod.request(), others(group, old)[0]))
        await inside.wait()
        old.fall_silent()
        assert (await asking)[0] == 503
    woken.set_result(None)


async def test_while_the_database_is_down_drivers_are_told_to_ask_again_and_nothing_is_lost(group, postgres):
    handle, pod = await measuring(group)
    token, before, request = handle.token("baseline"), handle.receipts(), pod.request(pod.answer())
    postgres.stop()
    try:
        group.beat()
        assert [(await group.call(token, sandbox.EXCHANGE, request))[0] for _ in group.members] == [503] * 3
        assert sum(each.world.runs.active for each in group.members) == 0
    finally:
        postgres.start()
    for member in group.members:
        member.store.database._refusal = (0, "")
    group.beat()
    group.beat()
    await pod.send(request)
    assert (len(handle.receipts()), (await handle.finish()).outcome) == (len(before) + 4, "proposed")


async def test_a_commit_whose_answer_is_lost_is_recorded_once(group):
    handle, pod = await measuring(group)
    owner, before, request = handle.owner, handle.receipts(), pod.request(pod.answer())
    database, call = owner.store.database, owner.store.database._call

    def losing(connection, *rest):
        if getattr(answer := call(connection, *rest), "statusmessage", "") == "COMMIT":
            raise database._failed("the line was cut")
        return answer

    with mock.patch.object(database, "_call", losing):
        assert (await pod.ask(sandbox.EXCHANGE, request, owner))[0] == 503
    group.beat()
    group.beat()
    await pod.send(request)
    assert len(handle.receipts()) == len(before) + 4
    runs.check_ledger(handle.run)


async def test_the_limit_on_active_runs_holds_across_replicas_and_past_an_owners_death(group, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS", 2)
    for number in range(8):
        await group.put(runs.config_map(namespace=f"n{number}"))
    made = [await group.records.create(runs.improvement_run("run", f"n{number}")) for number in range(8)]
    handles = [runs.Handle(group, each) for each in made]
    await asyncio.gather(*(reconcile(each.key, obj, each.owner.world) for each, obj in zip(handles, made, strict=True)))
    started = [each for each in handles if each.run]
    assert len(started) == 2
    started[0].owner.fall_silent()
    waiting = [each for each in handles if each not in started]
    assert {(await each.reconcile()).phase for each in waiting} == {"queued"}
    await started[0].edit(suspend=True)
    assert sum([(await each.reconcile()).phase != "queued" for each in waiting]) == 1


async def test_replicas_that_each_find_a_last_place_free_do_not_both_take_it(group, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS", 1)

    async def admit(member):
        with member.world.runs.claimed("default", member.address, out_of_turn=True):
            crowded = member.world.runs.admit("default", member.address)
            await together.wait()
        return crowded

    for _ in range(5):
        together = asyncio.Barrier(3)
        assert (await asyncio.gather(*map(admit, group.members))).count(None) == 1


async def test_a_waiting_run_whose_deletion_a_replica_missed_does_not_keep_its_turn(group, monkeypatch):
    monkeypatch.setattr(limits, "ACTIVE_RUNS", 1)
    gone = await group.records.create(runs.improvement_run("gone"))
    world = others(group, runs.Handle(group, gone).owner)[0].world
    async with contextlib.aclosing(Controller(world)) as controller:
        controller.notice(gone)
        await group.records.delete(gone)
        assert world.runs.waitlist.crowded("default", "next")
        await controller.resync()
        assert world.runs.waitlist.crowded("default", "next") is None


async def test_held_back_tasks_are_opened_by_the_owner_alone(group):
    handle = await group.finished()
    group.beat()
    with pytest.raises(Elsewhere):
        await (
            others(group, handle.owner)[0].world.service("default").call(operations.OPEN_TASKS, handle.status.proposal)
        )
    assert await handle.owner.world.service("default").call(operations.OPEN_TASKS, handle.status.proposal)
    assert (await handle.reconcile()).openings == 1


async def test_a_clients_request_reaches_the_owner_with_its_body(group):
    handle = await group.finished()
    group.beat()
    answers = []
    async with contextlib.AsyncExitStack() as stack:
        port = await stack.enter_async_context(serving([], "127.0.0.1", 0))
        for member in group.members:
            forwarder = await stack.enter_async_context(contextlib.aclosing(Forwarder(member.claims)))
            routes = ClientRoutes(member.world, mock.AsyncMock(return_value=True)).table()
            await stack.enter_async_context(serving(forwarder.around(routes, port), member.address, port))
        for member in (handle.owner, *others(group, handle.owner)):
            url = f"http://{member.address}:{port}{client.PREFIX}/default/consultations/run"
            async with group.http.post(url, json={}, headers={client.TOKEN_HEADER: "any"}) as answer:
                answers.append((await answer.json())["error"])
    assert all("has no model to ask" in each for each in answers), answers


async def test_work_under_a_lost_claim_leaves_the_run_that_was_read_again_alone(group):
    handle = await group.start(generators=runs.BY_HAND)
    owner = handle.owner
    with owner.world.runs.claimed("default", "run"):
        stale = owner.world.runs.get(handle.uid)
    owner.claims.lapse()
    await handle.reconcile()
    owner.world.runs.track(stale)
    assert (owner.world.runs.active, owner.claims.places()) == (1, {handle.key})


async def test_a_replica_that_was_refused_a_claim_hears_of_its_release(group):
    first, second, _ = group.members
    key = Key(names.RUN, "default", "run")
    claim = first.claims.take(key, out_of_turn=True)
    with pytest.raises(Elsewhere):
        second.claims.take(key, out_of_turn=True)
    claim.release()
    second.replica.beat()
    assert second.moved[-1] == {key}


async def test_what_a_kill_left_of_an_expired_run_is_removed(group):
    handle = await group.finished(generators=runs.authored("worse"))
    group.beat()
    with mock.patch.object(handle.owner.store, "_remove"):
        assert (await expire("default", 0, handle.owner.world)).runs == ["run"]
    await handle.reconcile()
    assert group.sql("SELECT count(*) FROM runs") == group.sql("SELECT count(*) FROM receipts") == [(0,)]


async def test_an_export_claims_the_run_of_a_proposal_whose_name_another_run_has(group):
    handle = await group.finished()
    await group.records.create(runs.improvement_run(handle.status.proposal, suspend=True))
    group.beat()
    bundle = await handle.owner.world.service("default").call(operations.BUNDLE, handle.status.proposal)
    assert (b"".join([each async for each in bundle])[:2], handle.run.state.openings) == (b"PK", 1)


async def test_a_shared_lock_admits_one_replica_and_is_freed_by_its_death(group):
    first, second, _ = group.members
    async with first.world.locks.shared("Sealing", "default") as claim:
        with pytest.raises(Elsewhere):
            second.claims.take(Key("Sealing", "default", ""), out_of_turn=True)
        first.fall_silent()
        async with second.world.locks.shared("Sealing", "default"):
            assert not claim.held()


async def test_only_a_replica_that_finds_no_other_surveys_the_store(group):
    assert group.survey.await_count == 1
    for member in list(group.members):
        member.fall_silent()
    await group.add()
    assert group.survey.await_count == 2


async def test_a_controller_takes_up_a_dead_owners_run_and_leaves_proposals_to_the_leader(group):
    handle = await group.start(generators=runs.BY_HAND)
    owner, controllers = handle.owner, {each: Controller(each.world) for each in others(group, handle.owner)}
    passed = mock.AsyncMock(return_value=None)
    proposal = Key(names.PROPOSAL, "default", "any")

    async def settle():
        for member, controller in controllers.items():
            while member.moved:
                controller.moved(member.moved.pop())
            controller.queue.add(proposal)
            await controller.queue.idle()
        seen = [(call.args[0], call.args[2]) for call in passed.await_args_list]
        passed.reset_mock()
        return seen

    with mock.patch.dict("hone.reconcile.controller._RECONCILERS", dict.fromkeys((names.RUN, names.PROPOSAL), passed)):
        group.beat()
        assert await settle() == []
        owner.fall_silent()
        assert await settle() == [(handle.key, handle.owner.world)]
        with controllers[handle.owner].leading(lambda: True):
            assert await settle() == [(proposal, handle.owner.world)]
        assert await settle() == []


def test_a_database_that_stops_answering_is_given_up(postgres, monkeypatch):
    with contextlib.closing(PostgresStore(postgres.fresh())) as store:
        store.check()
        with monkeypatch.context() as hasty, pytest.raises(Unavailable, match="not answered"):
            hasty.setattr("hone.store.postgres._QUICK_SECONDS", 0.01)
            store.database.execute("SELECT pg_sleep(60)")
        store.check()


def test_no_error_quotes_the_password():
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    for url in ("postgresql://hone:se cret%zz@db/hone", "postgres:/hone:secret", "postgresql://hone:a@secret@db/hone"):
        with refused_as("BadOption") as raised:
            PostgresStore(url)
        assert "cret" not in str(raised.value)
    with (
        contextlib.closing(PostgresStore(f"postgresql://hone:secret@127.0.0.1:{port}/hone")) as store,
        pytest.raises(Unavailable) as raised,
    ):
        store.check()
    assert "secret" not in str(raised.value)


def test_a_later_format_is_refused(postgres):
    with contextlib.closing(PostgresStore(url := postgres.fresh())) as store:
        store.database.write("UPDATE hone_format SET version = version + 1")
    with contextlib.closing(PostgresStore(url)) as store, refused_as("LaterFormat"):
        store.check()
