import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from hone.ports.store import RunRef
from hone.store.store import SqliteStore
from hone.wire import limits
from hone.wire.canonical import digest
from tests.reasons import refused_as

OURS, THEIRS = RunRef("tenant-a", "uid-a", "a", "run"), RunRef("tenant-b", "uid-b", "b", "run")


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path)) as opened:
        yield opened


@pytest.fixture
def run(store):
    return store.create(OURS, ["t0", "t1", "t2"], [b"blob"], "state")


async def chunks(*parts):
    for part in parts:
        yield part


def files(folder):
    return [path for path in (folder / "tenants").rglob("*") if path.is_file()]


def add_trial(run, profile="p"):
    run.trials.add("lane", "holdout", profile, [(0, 0)])
    return run.trials.waiting("lane", 9)[-1]


def test_a_run_and_the_secret_outlive_the_process(store, run, tmp_path):
    with closing(SqliteStore(tmp_path)) as again:
        read = again.open(OURS.uid)
        assert (read.ref, read.document("state", ""), read.blob(digest(b"blob"))) == (OURS, "state", b"blob")
        assert (read.task(1), list(read.tasks(range(1, 3))), list(read.tasks(range(0)))) == ("t1", ["t1", "t2"], [])
        assert (again.secret, len(again.secret)) == (store.secret, 32)


def test_a_run_is_created_whole_or_not_at_all(store, tmp_path):
    with pytest.raises(sqlite3.IntegrityError):
        store.create(OURS, ["t0"], [b"blob"], None)
    assert (store.open(OURS.uid), files(tmp_path), store.room(OURS.tenant)) == (None, [], limits.NAMESPACE_BYTES)


def test_creating_a_run_again_harms_nothing(store, run):
    with pytest.raises(sqlite3.IntegrityError):
        store.create(OURS, [], [], "other")
    assert (run.document("state", ""), run.blob(digest(b"blob"))) == ("state", b"blob")


def test_a_receipt_its_trial_and_its_look_are_recorded_together_or_not_at_all(store, run):
    trial, room = add_trial(run), store.room(OURS.tenant)
    with pytest.raises(RuntimeError), run.transaction():
        run.add_receipts([(trial, "receipt")])
        run.trials.save([replace(trial, done=1)])
        run.looks.count(["task"])
        raise RuntimeError
    assert (list(run.receipts()), run.trials.waiting("lane", 9)) == ([], [trial])
    assert (store.looks(OURS.tenant).counted(["task"], ""), store.room(OURS.tenant)) == ({}, room)


def test_documents_keep_the_order_first_put(run):
    for key, body in (("z", "1"), ("a", "2"), ("z", "3")):
        run.put_document("candidate", key, body)
    assert (run.documents("candidate"), run.document("candidate", "none")) == (["3", "2"], None)


def test_receipts_keep_their_order_and_can_be_narrowed(run):
    first, second = add_trial(run, "p"), add_trial(run, "q")
    run.add_receipts([(second, "c"), (first, "b"), (replace(first, phase="validation"), "a")])
    assert [list(run.receipts(*by)) for by in ((), ("holdout",), ("holdout", "p"))] == [list("cba"), list("cb"), ["b"]]


def test_a_trial_is_added_once_leased_and_closed(run):
    trials = run.trials
    assert [trials.add("lane", "holdout", "p", pairs) for pairs in ([(2, 0), (1, 0)], [(1, 0), (1, 1)])] == [2, 1]
    assert trials.known("holdout", "p") == {(2, 0), (1, 0), (1, 1)}
    first, second = trials.waiting("lane", 2)
    assert (first.task, second.task, trials.waiting("other", 9)) == (2, 1, [])
    trials.save([held := replace(first, pod="pod", attempt=1), replace(second, done=1)])
    assert (trials.leased(), trials.leased("pod"), trials.leased("other")) == ([held], [held], [])
    assert (len(trials.waiting("lane", 9)), trials.any_open("holdout", "p"), trials.any_open("holdout", "q")) == (
        1,
        True,
        False,
    )
    assert (trials.cancel(), trials.any_open(), trials.leased()) == (2, False, [])


async def test_an_altered_file_reads_as_absent(run, tmp_path):
    for path in files(tmp_path):
        path.write_bytes(b"altered")
    assert run.blob(digest(b"blob")) is None
    assert run.blob(run.put_blob(b"blob")) == b"blob"


async def test_a_tenant_has_nothing_of_anothers(store, run):
    name = await store.upload(OURS.tenant, chunks(b"ta", b"sks"))
    run.looks.count(["task"])
    run.add_receipts([(add_trial(run), "receipt")])
    other = store.create(THEIRS, [], [], "theirs")
    assert (store.artifact_path(THEIRS.tenant, name), store.delete_artifact(THEIRS.tenant, name)) == (None, False)
    assert (other.blob(digest(b"blob")), list(other.tasks()), list(other.receipts())) == (None, [], [])
    assert (other.trials.cancel(), other.looks.counted(["task"], ""), store.runs("b")) == (0, {}, [THEIRS])
    assert store.room(THEIRS.tenant) == limits.NAMESPACE_BYTES
    assert store.artifact_path(OURS.tenant, name).read_bytes() == b"tasks"


@pytest.mark.parametrize("name", ["", "sha256:", "../../../store.db", "sha256:../../../store.db"])
async def test_only_a_digest_names_a_file(store, name):
    await store.upload(OURS.tenant, chunks(b"tasks"))
    assert (store.artifact_path(OURS.tenant, name), store.delete_artifact(OURS.tenant, name)) == (None, False)


def test_a_late_answer_for_a_dropped_run_does_not_reach_the_trial_that_took_its_id(store, run):
    late = add_trial(run)
    store.drop(OURS)
    other = store.create(THEIRS, [], [], "theirs")
    theirs = add_trial(other)
    assert theirs.id == late.id
    run.trials.save([replace(late, done=1, answer="ours")])
    assert other.trials.waiting("lane", 9) == [theirs]


def test_a_dropped_run_gives_back_its_room_but_its_looks_stay(store, run, tmp_path):
    run.looks.count(["a", "a", "b"])
    run.looks.count(["a"])
    store.drop(OURS)
    assert (store.runs(), files(tmp_path), store.room(OURS.tenant)) == ([], [], limits.NAMESPACE_BYTES)
    assert store.looks(OURS.tenant).counted(["a", "b", "c"], "") == {"a": 2, "b": 1}


def test_a_dropped_tenant_takes_only_its_own(store, run):
    for each in (run, store.create(THEIRS, [], [b"x"], "theirs")):
        each.looks.count(["a"])
    store.drop_tenant(OURS.tenant)
    store.drop_tenant(OURS.tenant)
    assert store.tenants() == [THEIRS.tenant]
    assert [store.looks(ref.tenant).counted(["a"], "") for ref in (OURS, THEIRS)] == [{}, {"a": 1}]


async def test_room_counts_bytes_and_each_file_once(store):
    run = store.create(OURS, ["é"], [b"blob"], "")
    run.put_blob(b"blob")
    run.add_receipts([(add_trial(run), "😀")])
    for _ in range(2):
        await store.upload(OURS.tenant, chunks(b"tasks"))
    assert limits.NAMESPACE_BYTES - store.room(OURS.tenant) == 2 + 4 + 4 + 5


@pytest.mark.parametrize(
    ("limit", "code", "named"), [("NAMESPACE_BYTES", "StorageFull", "20 GiB"), ("TASK_BYTES", "PastLimit", "1 GiB")]
)
async def test_an_upload_past_a_limit_is_refused_by_name_and_leaves_nothing(
    store, tmp_path, monkeypatch, limit, code, named
):
    monkeypatch.setattr(limits, limit, 10)
    with refused_as(code, named):
        await store.upload(OURS.tenant, chunks(b"x" * 10, b"x"))
    assert files(tmp_path) == []
    assert await store.upload(OURS.tenant, chunks(b"x" * 10)) == digest(b"x" * 10)


async def test_two_uploads_at_once_cannot_share_the_same_room(store, monkeypatch):
    monkeypatch.setattr(limits, "NAMESPACE_BYTES", 10)

    async def overtaken():
        yield b"a" * 6
        await store.upload(OURS.tenant, chunks(b"b" * 6))

    with refused_as("StorageFull"):
        await store.upload(OURS.tenant, overtaken())
    assert store.room(OURS.tenant) == 4


def test_what_a_kill_left_half_written_is_removed(store, run, tmp_path):
    (whole,) = files(tmp_path)
    whole.with_name("x.partial").write_bytes(b"half")
    store.remove_partial_files()
    assert files(tmp_path) == [whole]
