import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from prometheus_client import generate_latest

from hone.api import names
from hone.app.operator.metrics import Metrics
from hone.app.operator.resync import resync
from hone.engine.quarantine import discard
from hone.engine.quarantine.consistency_check import Tenants, recheck, survey
from hone.store.run import SqlRunStore
from tests import proposals, runs
from tests.proposals import BASE, CHANGED, TARGET
from tests.reasons import refused_as

HERE, EMPTY = Tenants({"default": "local-default"}, "hone-system"), Tenants({}, "hone-system")
stepped = runs.bench


@pytest.fixture
async def bench(tmp_path_factory):
    with closing(proposals.Bench(tmp_path_factory)) as made:
        await made.delete(names.PROPOSAL, made.proposals["later"])
        made.uids = {ref.name: ref.uid for ref in made.store.runs()}
        yield made


async def run_on(bench, tenants=HERE):
    async def read():
        return tenants

    async with bench.controller() as controller:
        await resync(controller, bench.world.records, bench.world.store, bench.world.adapters, read)
        await controller.queue.idle()
    bench.records.on_change = lambda obj, deleted: None


async def start(bench, tenants=HERE):
    bench.world = replace(bench.world)
    await survey(bench.world.records, bench.world.store, bench.world.adapters, tenants)
    await run_on(bench, tenants)


def held(bench):
    called = {uid: name for name, uid in bench.uids.items()}
    return {called.get(each.id, each.id): each.reason for each in bench.store.quarantine.entries()}


def stored(bench):
    return {ref.name for ref in bench.store.runs()}


async def empty_the_cluster(bench):
    for kind in (names.RUN, names.PROPOSAL, names.CONFIG_MAP):
        for obj in await bench.records.find(kind, None):
            await bench.records.delete(obj)


def spoil_state(folder, uid):
    with closing(sqlite3.connect(folder / "store.db")) as database, database:
        where = "WHERE kind = 'state' AND run = (SELECT id FROM runs WHERE uid = ?)"
        database.execute(f"UPDATE documents SET body = '{{\"format\": 99' {where}", (uid,))


async def test_a_store_that_agrees_has_nothing_in_quarantine_and_no_bulk_is_read(bench, monkeypatch):
    for bulk in ("tasks", "receipts"):
        monkeypatch.delattr(SqlRunStore, bulk)
    await survey(bench.world.records, bench.world.store, bench.world.adapters, HERE)
    assert held(bench) == {}


async def test_a_run_gone_at_start_up_is_kept_until_it_is_discarded_and_one_deleted_later_is_not(bench):
    await bench.review("manual", "reject")
    for name in ("first", "manual"):
        await bench.delete(names.RUN, name)
    await start(bench)
    await bench.delete(names.RUN, "rival")
    await run_on(bench)
    await start(bench)
    assert (held(bench), stored(bench)) == ({"first": "orphan"}, {"first", "manual", "later"})
    metrics = generate_latest(Metrics(bench.clock, bench.store.quarantine.entries).registry)
    assert b'hone_quarantined{namespace="default",reason="orphan"} 1.0' in metrics
    for namespace, name in (("other", "first"), ("default", "manual")):
        with refused_as("NotFound"):
            await discard.discard(namespace, bench.uids[name], bench.world.records, bench.world.store)
    await discard.discard("default", bench.uids["first"], bench.world.records, bench.world.store)
    assert (held(bench), stored(bench)) == ({}, {"manual", "later"})


async def test_a_store_restored_onto_an_empty_cluster_is_kept_and_shown_only_in_the_operators_namespace(bench):
    files = set(bench.folder.glob("tenants/**/*"))
    await empty_the_cluster(bench)
    for _ in range(2):
        await start(bench, Tenants({"default": "made-again"}, "hone-system"))
    assert (held(bench), stored(bench)) == ({"local-default": "orphan"}, set(bench.uids))
    assert set(bench.folder.glob("tenants/**/*")) == files
    assert await discard.listed("default", bench.world.records, bench.world.store) == []
    await discard.discard("hone-system", "local-default", bench.world.records, bench.world.store)
    assert (held(bench), stored(bench), bench.store.tenants()) == ({}, set(), [])


async def test_a_namespace_that_is_served_again_is_released(bench):
    await start(bench, EMPTY)
    assert bench.world.runs.get(bench.uids["first"]) is None
    await run_on(bench)
    assert (held(bench), (await bench.approve())["status"]["outcome"]) == ({}, "applied")


async def test_a_namespace_deleted_while_the_operator_runs_is_removed_with_its_quarantine(bench):
    await bench.delete(names.RUN, "first")
    await start(bench)
    await empty_the_cluster(bench)

    async def made_again(method, arguments, call):
        return "another" if method == "tenant" else await call()

    bench.watched.around = made_again
    assert await discard.listed("default", bench.world.records, bench.world.store) == []
    await run_on(bench, EMPTY)
    assert (held(bench), stored(bench), bench.store.tenants()) == ({}, set(), [])


async def test_unreadable_evidence_is_never_applied_and_is_released_once_restored(bench):
    spoil_state(bench.folder, bench.uids["rival"])
    blob = bench.folder / "tenants/local-default/runs" / bench.uids["first"] / CHANGED.digest[7:]
    blob.write_text("{}")
    bench.store.drop(bench.store.open(bench.uids["manual"]).ref)
    await start(bench)
    assert held(bench) == dict.fromkeys(("first", "rival", "manual"), "unreadable")
    assert ((await bench.approve("rival"))["status"]["outcome"], await bench.profile()) == ("failed", BASE)
    blob.write_bytes(CHANGED.encode())
    await bench.review("manual", "reject")
    await run_on(bench)
    assert held(bench) == {"rival": "unreadable"}


async def test_a_changed_base_is_listed_until_it_is_settled_and_cannot_be_discarded(bench):
    await bench.edit({"notes.txt": "Edited."})
    await start(bench)
    assert held(bench) == dict.fromkeys(("first", "rival", "manual"), "changed-base")
    with refused_as("WrongState", f'ConfigMap "{TARGET}" no longer'):
        await discard.discard("default", bench.uids["first"], bench.world.records, bench.world.store)
    await bench.review("rival", "reject")
    await bench.delete(names.RUN, "manual")
    await run_on(bench)
    assert (held(bench), "manual" in stored(bench)) == ({"first": "changed-base"}, False)
    await bench.edit(BASE.data)
    await run_on(bench)
    assert held(bench) == {}


async def test_an_unfinished_run_with_an_unreadable_state_fails_alone(stepped):
    spoilt, sound = await stepped.start("spoilt"), await stepped.start("sound")
    # This ends the generator, whose next request would write a sound state again.
    await stepped.restart()
    spoil_state(stepped.store_folder, spoilt.uid)
    await stepped.restart()
    status = await spoilt.reconcile()
    assert (status.outcome, status.condition("Ready").reason, spoilt.lanes) == ("failed", "Quarantined", [])
    assert status.reason_code == "Quarantined"
    assert (await sound.finish()).outcome == "proposed"


async def test_on_a_full_disk_the_operator_still_starts_withholds_and_reverts(bench):
    applied = (await bench.approve())["metadata"]["name"]
    await bench.delete(names.RUN, "rival")
    database = bench.store.database
    database.execute("PRAGMA query_only = ON")
    await survey(bench.world.records, bench.world.store, bench.world.adapters)
    assert held(bench)["rival"] == bench.store.quarantine.withholding(bench.uids["rival"]).reason == "orphan"
    await bench.create("undo", revert=applied)
    await bench.step(names.ACTIVATION, "undo")
    assert await bench.profile() == BASE
    database.execute("PRAGMA query_only = OFF")
    await recheck(bench.world.records, bench.world.store, bench.world.adapters)
    assert database.execute("SELECT id FROM quarantine") == [(bench.uids["rival"],)]


async def test_a_run_that_is_dropped_during_the_survey_is_passed_over(bench, monkeypatch):
    store, listed = bench.store, bench.store.runs()
    (dropped,) = (ref for ref in listed if ref.name == "later")
    store.drop(dropped)
    monkeypatch.setattr(store, "runs", lambda: listed)
    await survey(bench.world.records, store, bench.world.adapters, HERE)
    assert store.quarantine.entries() == []
