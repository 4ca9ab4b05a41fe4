"""A true record of an apply and its revert passes, and each doctored one is caught for what it is."""

import contextlib
import sqlite3
import subprocess
import sys

import pytest

from e2e.chaos.checker.replicas import LEASE, Act
from e2e.chaos.checker.store import Snapshot, StoredRun, read_snapshot
from tests import runs
from tests.chaos.records import BASE, CHANGED, OPERATOR, USER, Record, activation, left, made, receipt, target

bench = runs.bench


def recreated(record):
    for step in ("write", "restore"):
        record[step]["metadata"]["uid"] = "another"
    record.insert("write", (USER, target(BASE) | {"metadata": record["write"]["metadata"]}))


def edited_before(step, data):
    return lambda record: record.insert(step, (USER, target(data)))


def again(data, name, **spec):
    """Someone puts the expected bytes back, and another Activation writes over them."""
    before = BASE if data == CHANGED else CHANGED
    steps = [(USER, target(before)), (USER, activation(name, "applied", **spec)), (OPERATOR, target(data, name))]
    return lambda record: record.insert(None, *steps)


def fence(data=BASE, version="0"):
    obj = target(data)
    obj["metadata"]["annotations"]["hone.dev/fenced-version"] = version
    return lambda record: record.insert("backup", (OPERATOR, obj))


def test_a_fence_is_no_write(tmp_path):
    fence()(record := Record())
    assert record.broken(tmp_path / "log") == set()


def beside(count, namespaces=1, **fields):
    """So many more runs are in the first snapshot, in each of so many other namespaces."""
    more = {
        f"{space}{number}": StoredRun(space, 0, 0, [], name=f"rival{number}", **fields)
        for space in "bcdefg"[:namespaces]
        for number in range(count)
    }
    return lambda record: record.snapshots[0].runs.update(more)


def wrote(*act):
    return lambda record: record.seen.acts.append(Act(*act, "something"))


def down(*steps):
    return lambda record: setattr(record, "outage", steps)


@pytest.mark.parametrize("change", [beside(10, active=True), beside(1, 2, look=1), down("applied", "undone")])
def test_a_record_at_a_limit_passes(tmp_path, change):
    change(record := Record())
    assert record.broken(tmp_path / "log") == set()


DOCTORED = {
    "unapproved": {
        "never reviewed": lambda r: r.log.pop("approval"),
        "rejected": lambda r: r["approval"]["spec"]["review"].update(decision="reject"),
        "approved afterwards": lambda r: r.insert("applied", r.log.pop("approval")),
        "approved by the operator": lambda r: r.by(OPERATOR, "approval"),
        "reverted unasked": lambda r: r.by(OPERATOR, "undo"),
        "under cover of a fence": fence(CHANGED),
        "a fence of another version": fence(version="1"),
        "by no Activation": left(target(CHANGED)),
        "other bytes than the candidate's": lambda r: r["write"]["data"].update({"prompt.md": "Worse."}),
        "other bytes than were sealed": lambda r: r["approval"]["spec"]["sealed"].update(candidateDigest="other"),
        "a revert that touches another key": lambda r: r["restore"]["data"].pop("notes"),
    },
    "twice": {
        "an approval": again(CHANGED, "second", proposal="p"),
        "a revert": again(BASE, "second", revert="apply"),
        "one write": lambda r: r.insert("applied", (USER, target(BASE)), (OPERATOR, target(CHANGED, "apply"))),
    },
    "other-bytes": {
        "an apply over an edit of any key": edited_before("write", BASE | {"notes": "Edited."}),
        "a revert over an edit of its key": edited_before("restore", CHANGED | {"prompt.md": "Edited."}),
        "a target made again": recreated,
    },
    "untrue": {
        "applied, with no write": lambda r: r.log.pop("restore"),
        "failed, with a write": lambda r: r["undone"]["status"].update(outcome="failed"),
        "an outcome that changed": left(activation("undo", "indeterminate", revert="apply")),
    },
    "unseen": {"a gap in the log": lambda r: r.unlogged.append("restore")},
    "receipts": {
        "one altered": lambda r: r.late.receipts.__setitem__(0, receipt("x", 0)),
        "a charge without one": lambda r: r.late.receipts.pop(),
        "a task scored twice": lambda r: r.late.receipts.__setitem__(1, receipt("y")),
        "one twice": lambda r: vars(r.late).update(receipts=[receipt("x"), *[receipt("y", None)] * 2]),
        "an acknowledged one missing": lambda r: r.snapshots[1].acknowledged["a", "run"].append(receipt("z")),
        "the run gone": lambda r: r.snapshots[-1].runs.clear(),
        "the store rolled back": lambda r: r.snapshots.__setitem__(1, r.snapshots[0]),
        "the file damaged": lambda r: setattr(r.snapshots[0], "damage", "row 1 missing from index"),
    },
    "budget": {
        "charged above it": lambda r: vars(r.early).update(charged=4, in_flight=3),
        "shown above it": lambda r: r.insert("run", (OPERATOR, r["run"] | {"spec": {"budget": {"executions": 2}}})),
        "run without a charge": lambda r: r.snapshots[0].executions.update(a=3),
        "tokens billed and not charged": lambda r: r.snapshots[0].tokens.update(a=71),
        "tokens charged above it": lambda r: vars(r.late).update(tokens=101),
        "tokens that nobody granted": lambda r: vars(r.late).update(token_budget=200),
    },
    "looks": {
        "one taken twice": beside(2, look=3),
        "one forgotten": lambda r: vars(r.late).update(look=0),
    },
    "crowded": {"a namespace": beside(11, active=True), "the cluster": beside(10, 5, active=True)},
    "deposed": {
        "a leader's write": wrote(4, LEASE, "old"),
        "an owner's commit": wrote(4, "a/run", "hone-1"),
        "an owner's write": wrote(4, "a/run", "old"),
        "after it let go": wrote(6, "a/run", "hone-2"),
        "with no claim ever": wrote(4, "a/other", "hone-2"),
    },
    "held-up": {
        "a revert that ends once the database is back": down("applied", "restore"),
        "a revert that was asked for before it went down": down("undo", "undone"),
        "an apply alone": down("approval", "applied"),
    },
    "stuck": {
        "a run": lambda r: r["run"]["status"].pop("outcome"),
        "an Activation": lambda r: r.log.pop("undone"),
        "an approval": lambda r: r["approval"].pop("status"),
        "an intent": lambda r: r["backup"]["metadata"]["labels"].update({"hone.dev/write": "open"}),
        "a task": lambda r: vars(r.late).update(in_flight=1, receipts=r.late.receipts[:2]),
    },
    "orphaned": {
        **{f"a {kind}": left(made(kind, "sandbox")) for kind in ("Job", "Pod", "Secret")},
        "a Candidate": left(made("Candidate", "old", {"run-uid": "gone"})),
        "a Proposal": left(made("Proposal", "old", {"run-uid": "gone"}, spec={"sealed": {}})),
        "a run in the store": lambda r: r.snapshots[-1].runs.update(gone=StoredRun("b", 0, 0, [])),
        "a part of one": lambda r: r.snapshots[-1].partial.append("b/run"),
        "a place": lambda r: r.snapshots[-1].places.append("a/run"),
    },
}


def test_a_true_record_passes(tmp_path):
    assert Record().broken(tmp_path / "audit.jsonl") == set()


def test_a_revert_may_keep_an_edit_of_another_key(tmp_path):
    record = Record()
    edited_before("restore", CHANGED | {"notes": "Edited."})(record)
    record["restore"]["data"]["notes"] = "Edited."
    assert record.broken(tmp_path / "audit.jsonl") == set()


@pytest.mark.parametrize(("invariant", "case"), [(name, case) for name, cases in DOCTORED.items() for case in cases])
def test_a_doctored_record_is_caught(tmp_path, invariant, case):
    DOCTORED[invariant][case](record := Record())
    assert invariant in record.broken(tmp_path / "audit.jsonl")


async def test_a_real_store_is_read(bench):
    handle = await bench.start()
    await handle.reach_holdout()
    held = await (await handle.pod("candidate")).exchange(want=2)
    with contextlib.closing(sqlite3.connect(bench.store_folder / "store.db")) as store:
        snapshot = read_snapshot(store.serialize(), {})
    receipts = list(handle.run.store.receipts())
    assert receipts and len(held) == 2
    stored = StoredRun("default", len(receipts) + 2, 2, receipts, active=True, look=1)
    assert snapshot == Snapshot({handle.uid: stored}, {})


def test_the_checker_imports_nothing_of_hones(pytestconfig):
    script = "import sys, e2e.chaos.checker; sys.exit(any(name.startswith('hone') for name in sys.modules))"
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)
