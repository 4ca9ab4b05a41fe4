"""What the campaign sees of real replicas on a real PostgreSQL, through its link and its journal."""

import asyncio
import contextlib
from unittest import mock

import psycopg
import pytest

from e2e.chaos.checker.replicas import JOURNAL, Witnessed, check_replicas, read_journal
from e2e.chaos.checker.store import read_store
from e2e.chaos.link import Link
from e2e.chaos.plan import COMMIT_STEPS, Fault
from e2e.chaos.traps import Trap, Traps
from hone.ports.store import Unavailable
from hone.store.postgres_store import PostgresStore
from hone.wire import sandbox
from tests import replicas
from tests.replicas import group  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
async def link(postgres):
    """Ask for it before `group`, whose replicas then connect through it."""
    link = Link(traps := Traps())
    link.lay = lambda fault, spring: traps.laid.append(Trap(fault, "default", spring))
    async with link.serving(postgres.host, postgres.port) as port:
        plainly = f"&port={port}&sslmode=disable&gssencmode=disable"
        with mock.patch.object(replicas, "PostgresStore", lambda url: PostgresStore(url + plainly)):
            yield link


async def test_the_link_finds_each_step_and_every_receipt(link, group):
    sprung = []
    for step in COMMIT_STEPS:
        link.lay(Fault("pause", step, "after"), mock.AsyncMock(side_effect=lambda _, step=step: sprung.append(step)))
    handle = await group.start()
    await handle.finish()
    assert sorted(sprung) == sorted(COMMIT_STEPS)
    snapshot = read_store(group.sql, {}, shared=True)
    assert (
        link.acknowledged["default", "run"] == snapshot.runs[handle.uid].receipts == list(handle.run.store.receipts())
    )


@pytest.mark.parametrize(("moment", "kept"), [("before", 0), ("after", 1)])
async def test_a_link_that_is_reset_at_a_commit_loses_the_commit_or_its_answer(link, group, moment, kept):
    async def reset(commit):
        with link.cut(commit.sender, silently=False) as line:
            assert line.hindered

    handle = await group.start()
    await handle.reach_holdout()
    await (pod := await handle.pod("baseline")).exchange(want=1)
    before = len(handle.receipts())
    link.lay(Fault("reset-link", "commit-receipt", moment), reset)
    assert (await pod.ask(sandbox.EXCHANGE, pod.request(pod.answer()), handle.owner))[0] == 503
    assert group.sql("SELECT count(*) FROM receipts") == [(before + kept,)]
    assert len(link.acknowledged["default", "run"]) == before + kept


@pytest.mark.parametrize("fenced", [True, False])
async def test_the_journal_shows_a_commit_of_a_deposed_owner(group, fenced):
    with psycopg.connect(group.url) as connection:
        connection.execute(JOURNAL)
    handle = await group.start()
    await handle.reach_holdout()
    old, inside, woken = handle.owner, asyncio.Event(), asyncio.Event()

    async def paused():
        with contextlib.suppress(Unavailable), old.world.runs.claimed("default", "run"):
            stale = old.world.runs.get(handle.uid)
            inside.set()
            await woken.wait()
            with contextlib.nullcontext() if fenced else mock.patch.object(stale.claim, "confirm"):
                stale.run_dry()

    task = asyncio.create_task(paused())
    await inside.wait()
    old.fall_silent(knowing=False)
    await handle.pod("baseline")
    woken.set()
    await task
    found = {each.invariant for each in check_replicas(Witnessed(*read_journal(group.sql)), [])}
    assert found == (set() if fenced else {"deposed"})
