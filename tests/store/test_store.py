import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import pytest

from hone.api.quarantine import Quarantined
from hone.io import strands
from hone.ports.store import Notification, RunRef
from hone.store import outbox
from hone.store.store import SqliteStore
from hone.tasks.task import Input, Seen
from hone.wire import limits
from hone.wire.canonical import digest
from tests.reasons import refused_as

OURS, THEIRS = RunRef("tenant-a", "uid-a", "a", "run"), RunRef("tenant-b", "uid-b", "b", "run")


@pytest.fixture
def run(store):
    return store.create(OURS, ["t0", "t1", "t2"], [b"blob"], "state")


async def chunks(*parts):
    for part in parts:
        yield part


def files(store):
    if isinstance(store, SqliteStore):
        return [path for path in store.shelves.root.rglob("*") if path.is_file()]
    return store.database.execute("SELECT id FROM files UNION SELECT file FROM chunks")


def rows(store):
    return sum(store.database.value(f"SELECT count(*) FROM {each}") for each in ("runs", "tasks", "documents"))


def add_trial(run, profile="p"):
    run.trials.add("lane", "holdout", profile, [(0, 0)])
    return run.trials.waiting("lane", 9)[-1]


def test_a_run_and_the_secret_outlive_the_process(store, run, reopen):
    again = reopen()
    read = again.open(OURS.uid)
    assert (read.ref, read.document("state", ""), read.blob(digest(b"blob"))) == (OURS, "state", b"blob")
    assert (read.task(1), list(read.tasks(range(1, 3))), list(read.tasks(range(0)))) == ("t1", ["t1", "t2"], [])
    assert (again.secret, len(again.secret)) == (store.secret, 32)


def failing(count, meanwhile=lambda: None):
    yield from map(str, range(count))
    meanwhile()
    raise KeyboardInterrupt


def test_a_run_is_created_whole_or_not_at_all(store, reopen):
    other, seen = reopen(), []
    with pytest.raises(KeyboardInterrupt):
        tasks = failing(4500, lambda: seen.append((rows(other) > 4000, other.runs(), other.open(OURS.uid))))
        store.create(OURS, tasks, [b"blob"], "state")
    assert seen == [(True, [], None)]
    assert (rows(store), files(store), store.room(OURS.tenant)) == (0, [], limits.NAMESPACE_BYTES)


@pytest.mark.parametrize("again", [False, True])
def test_what_a_kill_left_of_a_run_is_removed(store, monkeypatch, again):
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(store, "drop_partial", lambda *_: None)
        store.create(OURS, ["t0"], [b"blob"], "state", (Input(key, "", False) for key in failing(1)))
    assert (rows(store), len(files(store))) == (2, 1)
    store.create(OURS, [], [], "state") if again else store.drop_partial()
    assert (rows(store), files(store)) == (2 * again, [])


def test_dropping_a_run_spares_one_of_its_name_that_is_being_created(store, run):
    def tasks():
        yield from map(str, range(2500))
        store.drop(OURS)

    assert len(list(store.create(OURS._replace(uid="next"), tasks(), [], "").tasks())) == 2500


def test_creating_a_run_again_harms_nothing(store, run):
    with refused_as("AlreadyExists"):
        store.create(OURS, [], [], "other")
    assert (run.document("state", ""), run.blob(digest(b"blob"))) == ("state", b"blob")


def test_many_tasks_stream_in_order_beside_writes_and_can_be_left_unread(store):
    tasks = [str(number) * (400_000 if number % 1000 == 7 else 1) for number in range(5000)]
    run = store.create(OURS, iter(tasks), [], "")
    unread = run.tasks()
    with run.transaction():
        assert (next(unread), list(run.tasks())) == ("0", tasks)
        run.put_document("kind", "key", "body")
    del unread
    assert list(run.tasks(range(4998, 9999))) == tasks[4998:]
    assert [run.short_tasks(numbers, 2) for numbers in ([7, 8, 42, 9999], [])] == [{8: "8", 42: "42"}, {}]
    store.drop(OURS)
    assert rows(store) == 0


@pytest.mark.parametrize("text", ["", "a\0b", "\1\3", "\1\0\1\2", "?", "%s $1 '", "😀"])
def test_any_text_comes_back_as_it_was(run, text):
    run.put_document(text, text, text)
    run.add_receipts([(add_trial(run), text)])
    assert (run.document(text, text), list(run.receipts()), run.document(text, text + "x")) == (text, [text], None)


@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 9000], ids=["empty", "chunks"])
def test_a_blob_is_read_whole_or_from_a_file(run, data):
    assert (run.blob(digest(data)), run.blob_path(digest(data))) == (None, None)
    name = run.put_blob(data)
    assert run.blob(name) == run.blob_path(name).read_bytes() == data


async def test_an_upload_expires_by_when_it_last_came_and_is_deleted_once(store):
    name = await store.upload(OURS.tenant, chunks(b"tasks"))
    assert [store.uploaded_before(OURS.tenant, time.time() + ahead) for ahead in (-60, 60)] == [[], [name]]
    assert store.artifact_path(OURS.tenant, name)
    assert [store.delete_artifact(OURS.tenant, name) for _ in range(2)] == [True, False]
    assert store.artifact_path(OURS.tenant, name) is None


def test_looks_are_counted_settled_and_freed_for_many_keys(store):
    looks, keys = store.looks("ours"), [f"{number:x}" for number in range(4100)]
    looks.count(keys, free=keys[:2])
    looks.count(keys[1:])
    looks.settle(keys[2:], "target")
    looks.count(keys[-1:])
    assert looks.counted(keys, "target") == dict.fromkeys(keys, 0) | {"0": 1, "1": 2, keys[-1]: 1}
    assert (looks.counted(keys[-1:], "other"), looks.free(keys)) == ({keys[-1]: 3}, {"0"})


def test_what_was_seen_searched_compared_or_suspected_is_remembered(store):
    looks, picked = store.looks("ours"), Seen(True, "", "draft", 0.1, 0.2, 0.3)
    store.create(OURS._replace(tenant="ours"), [], [], "", [Input("a", "f", True), Input("b", "g", False)])
    looks.remember([Input("a", "other", False)])
    looks.count("c")
    assert (sorted(looks.inputs()), looks.searched("abc")) == ([("a", "f", 1), ("b", "g", 0), ("c", "", 0)], {"a"})
    for each in (Seen(False), picked, Seen(False), picked._replace(score=1.0)):
        looks.see({"a": each})
    looks.note_baseline("draft")
    assert looks.seen("ab") == {"a": picked._replace(base="draft")}
    sample = [digest(bytes([number])) for number in range(99)]
    for pair in ("zy", "ab", "zy"):
        looks.compare(*pair, sample)
        looks.suspect(pair, "target")
    assert list(looks.compared()) == [(("z", "y"), sorted(sample)), (("a", "b"), sorted(sample))]
    assert (looks.suspects("target"), looks.suspects("other")) == (set("abyz"), set())


def test_processes_that_each_read_and_count_a_look_never_take_the_same(store, reopen):
    def take(run):
        with run.transaction():
            look = run.looks.counted("a", "").get("a", 0)
            run.looks.count("a")
        return look

    runs = [reopen().create(OURS._replace(uid=str(number)), [], [], "") for number in range(4)]
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(take, runs * 10)) == list(range(40))


def test_the_outbox_keeps_an_order_and_a_limit_for_each_tenant_and_sends_nothing_twice(store, monkeypatch):
    monkeypatch.setattr(outbox, "WAITING", 2)
    first, second, third = (Notification(name, "ours", "a", "body", 1.5) for name in "abc")
    for each in (first, second, third, theirs := first._replace(tenant="theirs")):
        store.outbox.add(each)
    assert (store.outbox.due(1), sorted(store.outbox.due(2))) == ([], [theirs, second])
    store.outbox.postpone(second, 9)
    for each in (third, theirs):
        store.outbox.close(each, 0)
        store.outbox.add(each)
    assert (store.outbox.due(2), store.outbox.due(9)) == ([], [second._replace(attempts=1)])


def test_the_cache_of_baselines_drops_what_is_old_or_past_its_limit(run, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 4)
    for now, results in enumerate([{"a": "aa", "b": "bb"}, {"a": "AA"}, {"c": "cc"}]):
        run.baselines.put("here", results, now, 0)
    assert [run.baselines.get("here", key, 0) for key in "abc"] == ["AA", None, "cc"]
    assert [run.baselines.holds(*each) for each in (("here", 2), ("here", 3), ("there", 0))] == [True, False, False]


def test_the_quarantine_withholds_a_run_or_its_tenant(store, run, reopen):
    entry = Quarantined(id=OURS.tenant, tenant=OURS.tenant, namespace="a", reason="orphan", message="m")
    store.quarantine.revise([entry])
    assert [bool(reopen().quarantine.withholding(ref.uid)) for ref in (OURS, THEIRS)] == [True, False]
    store.quarantine.revise(release=[entry.id])
    assert reopen().quarantine.entries() == []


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
    assert [trials.known("holdout", "p", tasks) for tasks in ([1, 3], [])] == [{(1, 0), (1, 1)}, set()]
    assert [trials.count("holdout", profile) for profile in "pq"] == [3, 0]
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


def test_unstarted_trials_come_in_order_however_many_there_are(run):
    run.trials.add("lane", "final", "p", ((number, 0) for number in range(1200, 0, -1)))
    run.trials.save(replace(each, attempt=1) for each in run.trials.waiting("lane", 2))
    assert [each.task for each in run.trials.unstarted("final", "p")] == list(range(1198, 0, -1))


async def test_an_altered_file_reads_as_absent(store, run):
    if isinstance(store, SqliteStore):
        files(store)[0].write_bytes(b"altered")
    else:
        store.database.write("UPDATE chunks SET data = 'altered'")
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
    run.trials.save([replace(late, id=theirs.id, done=1, answer="ours")])
    assert other.trials.waiting("lane", 9) == [theirs]


def test_a_dropped_run_gives_back_its_room_but_its_looks_stay(store, run):
    run.looks.count(["a", "a", "b"])
    run.looks.count(["a"])
    store.drop(OURS)
    assert (store.runs(), files(store), store.room(OURS.tenant)) == ([], [], limits.NAMESPACE_BYTES)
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
async def test_an_upload_past_a_limit_is_refused_by_name_and_leaves_nothing(store, monkeypatch, limit, code, named):
    monkeypatch.setattr(limits, limit, 10)
    with refused_as(code, named):
        await store.upload(OURS.tenant, chunks(b"x" * 10, b"x"))
    assert files(store) == []
    assert await store.upload(OURS.tenant, chunks(b"x" * 10)) == digest(b"x" * 10)


async def test_two_uploads_at_once_cannot_share_the_same_room(store, monkeypatch):
    monkeypatch.setattr(limits, "NAMESPACE_BYTES", 10)

    async def overtaken():
        yield b"a" * 6
        await store.upload(OURS.tenant, chunks(b"b" * 6))

    with refused_as("StorageFull"):
        await store.upload(OURS.tenant, overtaken())
    assert store.room(OURS.tenant) == 4


def test_what_a_kill_left_half_written_is_removed(tmp_path):
    store = SqliteStore(tmp_path)
    store.create(OURS, [], [b"blob"], "")
    store.close()
    (whole,) = files(store)
    whole.with_name("x.partial").write_bytes(b"half")
    store.remove_partial_files()
    assert files(store) == [whole]


async def test_a_call_that_waits_for_the_database_leaves_the_event_loop_free(store, run):
    strands.install()
    other, inside, go_on = store.create(THEIRS._replace(tenant=OURS.tenant), [], [], ""), asyncio.Event(), Future()

    async def first():
        with run.transaction():
            run.looks.count("a")
            inside.set()
            strands.result(go_on)

    async def second():
        await inside.wait()
        asyncio.get_running_loop().call_soon(go_on.set_result, None)
        with other.transaction():
            return other.looks.counted("a", "")

    assert await asyncio.gather(first(), second()) == [None, {"a": 1}]


def test_a_transaction_reads_the_blob_that_it_has_written(store):
    run = store.create(OURS, [], [], "state")
    with run.transaction():
        assert run.blob(run.put_blob(b"new")) == b"new"
