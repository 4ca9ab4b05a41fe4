"""What PostgreSQL alone can get wrong: too many connections, and plans that read whole tables."""

import asyncio
from concurrent.futures import Future
from contextlib import closing

import pytest

from hone.io import strands
from hone.ports.store import RunRef, Unavailable
from hone.store.claims import SharedClaims
from hone.store.postgres_store import PostgresStore
from tests.runs import PATIENCE

ROWS = 10_000


@pytest.fixture
def store(postgres):
    with closing(PostgresStore(postgres.fresh())) as opened:
        yield opened


def created(store, name):
    return store.create(RunRef("tenant", name, "default", name), [], [b"blob"], "state")


async def test_more_callers_than_the_server_has_connections_take_turns(store):
    strands.install()
    digest = (run := created(store, "run")).put_blob(b"blob")

    async def read():
        return store.open("run").ref, run.blob(digest)

    callers = 2 * int(store.database.value("SHOW max_connections"))
    assert await asyncio.gather(*(read() for _ in range(callers))) == [(run.ref, b"blob")] * callers


async def test_a_replica_renews_its_claims_while_all_its_other_work_waits_for_a_lock(store):
    strands.install()
    database, claims, locked, renewed = store.database, SharedClaims(store.database, "here"), asyncio.Event(), Future()

    async def hold():
        with database.transaction():
            database.lock("looks")
            locked.set()
            strands.result(renewed, PATIENCE)

    async def wait():
        with database.transaction():
            database.lock("looks")

    async def renew():
        renewed.set_result(claims.renew())

    holding = asyncio.create_task(hold())
    await locked.wait()
    await asyncio.gather(holding, *(wait() for _ in range(20)), renew())


async def test_a_failure_ends_the_calls_that_still_wait_for_the_server_that_failed(store, monkeypatch):
    strands.install()
    database, failed = store.database, Future()
    monkeypatch.setattr("hone.store.postgres._SLOW_SECONDS", PATIENCE)

    async def wait(first):
        with pytest.raises(Unavailable) as raised, database.transaction():
            first()
            database.slowly("SELECT pg_sleep(600)")
        return str(raised.value)

    async def fail():
        while not database.value("SELECT 1 FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'"):
            pass
        failed.set_result(database._failed("it hangs"))

    began = Future()
    between_calls = asyncio.create_task(wait(lambda: began.set_result(None) or strands.result(failed)))
    await asyncio.wrap_future(began)
    *causes, _ = await asyncio.gather(between_calls, wait(lambda: None), fail())
    database.end_sessions(database.name)
    assert not any("not answered" in each for each in causes)


def test_a_runs_statements_read_no_more_rows_than_they_need(store):
    database, ended, run = store.database, created(store, "ended"), created(store, "run")
    for each in (ended, run):
        each.trials.add("baseline", "final", "profile", ((task, 0) for task in range(ROWS)))
    database.write("UPDATE trials SET done = 1 WHERE run = 1")
    store.looks("earlier").count([f"key {number}" for number in range(ROWS)])
    database.execute("VACUUM ANALYZE trials, looks")
    # The statistics know nothing of this tenant, as when its first run has just been sealed.
    run.looks.count([f"key {number}" for number in range(ROWS)])

    def rows_read(call):
        query = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
        with database.transaction():
            before = database.value(query)
            call()
            return database.value(query) - before

    read = {
        "no open trial": rows_read(ended.trials.any_open),
        "an open trial": rows_read(run.trials.any_open),
        "a page of trials": rows_read(lambda: next(run.trials.unstarted("final", "profile"))),
        "looks": rows_read(lambda: run.looks.counted(["key 1", "key 2"], "target")),
        "free looks": rows_read(lambda: run.looks.free(["key 1", "key 2"])),
    }
    assert {what: rows for what, rows in read.items() if rows > ROWS / 10} == {}
