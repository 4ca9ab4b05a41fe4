import asyncio
import sqlite3
from contextlib import closing

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.base import TargetRef
from hone.api.feedback import Feedback, FeedbackEvent
from hone.observe.feedback import effective
from hone.store.sqlite import _MIGRATIONS, SqliteDatabase
from hone.store.store import SqliteStore
from hone.wire import limits
from tests.reasons import refused_as

TARGET = TargetRef(name="profile", uid="uid-1")
ONE, TWO = ("sha256:" + digit * 64 for digit in "12")
both = pytest.mark.parametrize("private", [False, True])


def said(name, second=0, target=TARGET, **fields):
    feedback = Feedback(**{"score": 0} | fields)
    return FeedbackEvent(id=name, time=f"2026-01-01T00:00:{second:02}Z", target=target, feedback=feedback)


def retraction(name, second=59):
    return FeedbackEvent(id=f"not-{name}", time=f"2026-01-01T00:00:{second:02}Z", target=TARGET, retracts=name)


def log(store, private, tenant="ours"):
    return list((store.feedback.private if private else store.feedback.public)(tenant, TARGET.name))


@both
async def test_the_log_survives_reopening_and_is_read_in_a_thread(tmp_path, private):
    events = [said("b", private=private, input={"a": None}), said("a", private=private), retraction("b")]
    with closing(SqliteStore(tmp_path)) as store:
        assert all(store.feedback.append("ours", event).added for event in events)
    with closing(SqliteStore(tmp_path)) as store:
        read = store.feedback.private if private else store.feedback.public
        assert await asyncio.to_thread(list, read("ours", TARGET.name)) == events
        assert log(store, not private) == []


@pytest.mark.parametrize("reopen", ["sqlite"], indirect=True)
def test_nothing_private_is_in_the_public_file(store, tmp_path):
    store.feedback.append("ours", said("whispered", comment="whispered", private=True))
    store.feedback.append("ours", retraction("whispered"))
    holders = {path.name.removesuffix("-wal") for path in tmp_path.glob("*.db*") if b"whispered" in path.read_bytes()}
    assert holders == {"private-feedback.db"}


@both
@pytest.mark.parametrize("reopen", ["sqlite"], indirect=True)
def test_an_event_is_synced(store, private):
    statements = []
    (store.feedback._private if private else store.feedback._public).database._idle[-1].set_trace_callback(
        statements.append
    )
    store.feedback.append("ours", said("a", private=private))
    assert statements[statements.index("BEGIN IMMEDIATE") - 1] == "PRAGMA synchronous = FULL"
    assert statements[-2:] == ["COMMIT", "PRAGMA synchronous = NORMAL"]


@both
def test_a_repeat_adds_nothing_and_revives_nothing(store, private):
    first = [said("a", private=private), retraction("a", 1)]
    for event in first:
        store.feedback.append("ours", event)
    room = store.room("ours")
    again = [store.feedback.append("ours", event) for event in (said("a", 2, private=private), retraction("a", 3))]
    assert [(each.event, each.added) for each in again] == [(event, False) for event in first]
    assert (log(store, private), store.room("ours")) == (first, room)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"score": 1}),
        ({"input": 1}, {"input": True}),
        ({"digest": ONE}, {"digest": TWO}),
        ({}, {"private": True}),
        ({"private": True}, {}),
    ],
)
def test_an_id_with_other_content_is_refused(store, first, second):
    store.feedback.append("ours", said("a", **first))
    with refused_as("AlreadyExists", '"a"'):
        store.feedback.append("ours", said("a", **second))
    assert log(store, False) + log(store, True) == [said("a", **first)]


def test_a_retry_after_the_profile_changed_keeps_the_first_assumption(store):
    store.feedback.append("ours", said("a", digest=ONE, digest_assumed=True))
    again = store.feedback.append("ours", said("a", digest=TWO, digest_assumed=True))
    assert (again.added, again.event.feedback.digest) == (False, ONE)


@both
def test_only_the_targets_own_feedback_can_be_retracted(store, private):
    store.feedback.append("theirs", said("a", private=private))
    store.feedback.append("ours", said("a", target=TargetRef(name=TARGET.name, uid="uid-0"), private=private))
    with refused_as("NotFound", '"a"'):
        store.feedback.append("ours", retraction("a"))


@both
def test_a_dropped_tenant_takes_only_its_own_feedback(store, private):
    for tenant in ("ours", "theirs"):
        store.feedback.append(tenant, said("a", comment=tenant, private=private))
    assert store.tenants() == ["ours", "theirs"]
    store.drop_tenant("ours")
    assert (store.tenants(), store.room("ours"), log(store, private)) == (["theirs"], limits.NAMESPACE_BYTES, [])
    assert log(store, private, "theirs") == [said("a", comment="theirs", private=private)]


@both
def test_a_full_namespace_takes_only_repeats_and_retractions(store, monkeypatch, private):
    monkeypatch.setattr(limits, "NAMESPACE_BYTES", 1300)
    large = said("a", comment="é" * 500, private=private)
    store.feedback.append("ours", large)
    with refused_as("StorageFull", "20 GiB"):
        store.feedback.append("ours", said("b"))
    assert [store.feedback.append("ours", event).added for event in (large, retraction("a"))] == [False, True]
    assert store.feedback.append("theirs", large).added


def test_a_store_from_before_feedback_gains_the_log(tmp_path):
    with closing(SqliteDatabase(tmp_path / "store.db", _MIGRATIONS[:1])) as old:
        ((secret,),) = old.execute("SELECT value FROM settings")
    with closing(SqliteStore(tmp_path)) as store:
        assert (store.secret, store.feedback.append("ours", said("a")).added) == (secret, True)


def test_a_write_that_fails_leaves_no_event(store):
    database, table = store.feedback._private
    database.write(f"ALTER TABLE {table}_sizes RENAME COLUMN tenant TO other")
    store.feedback._room = lambda tenant: limits.MIB
    with pytest.raises((sqlite3.Error, psycopg.Error)):
        store.feedback.append("ours", said("a", private=True))
    assert log(store, True) == []


async def test_an_upload_has_a_path_for_its_own_tenant_alone(store):
    async def chunks():
        yield b"traces"

    digest = await store.upload("ours", chunks())
    assert store.artifact_path("ours", digest).read_bytes() == b"traces"
    assert store.artifact_path("theirs", digest) is store.artifact_path("ours", "../../../store.db") is None


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.dictionaries(st.sampled_from("abcdef"), st.tuples(st.integers(0, 2), st.booleans()), min_size=1), st.data())
def test_the_effective_view_depends_on_neither_order_nor_repeats(tmp_path_factory, plan, data):
    added = [said(name, second) for name, (second, _) in plan.items()]
    retractions = [retraction(name, second) for name, (second, retracted) in plan.items() if retracted]
    standing = sorted((each for each in added if not plan[each.id][1]), key=lambda each: (each.time, each.id))

    def jumbled(events):
        return data.draw(st.permutations(events + data.draw(st.lists(st.sampled_from(events), max_size=6))))

    with closing(SqliteStore(tmp_path_factory.mktemp("store"))) as store:
        for event in jumbled(added) + jumbled(added + retractions):
            store.feedback.append("ours", event)
        stored = log(store, False)
    assert len(stored) == len(added + retractions)
    assert effective(stored) == effective(jumbled(stored)) == standing
