"""No receipt lost or repeated, no budget or limit exceeded, and no look taken twice, in any snapshot of the store."""

import functools
import json
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from sys import intern
from typing import Any

from e2e.chaos.checker.history import Object, Version, Violation

Query = Callable[[str], Sequence[Any]]
ACTIVE_IN_NAMESPACE, _ACTIVE = 10, 50
"""The limits that docs/reference/limits.md states."""


@dataclass
class StoredRun:
    namespace: str
    charged: int
    in_flight: int
    receipts: list[str]
    quarantined: bool = False
    name: str = "run"
    active: bool = False
    look: int = 0
    """Which look at the held-back tasks it has taken, if any. All runs of a namespace have the same ones."""
    tokens: int = 0
    token_budget: int | None = None


@dataclass
class Snapshot:
    runs: dict[str, StoredRun]
    """By UID."""
    executions: Mapping[str, int]
    """By namespace: how often the agents themselves had said that they ran."""
    damage: str | None = None
    tokens: Mapping[str, int] = field(default_factory=dict)
    """By namespace, which has one run that calls a model: what its provider had billed."""
    acknowledged: Mapping[tuple[str, str], Sequence[str]] = field(default_factory=dict)
    """By namespace and name: the receipts that the database had said were committed."""
    partial: list[str] = field(default_factory=list)
    """The runs that were being created or deleted."""
    places: list[str] = field(default_factory=list)
    """The runs that the replicas counted as active."""


def read_snapshot(database: bytes, executions: Mapping[str, int]) -> Snapshot:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "store.db")).write_bytes(database)
        with closing(sqlite3.connect(path)) as store:
            (verdict,) = store.execute("PRAGMA integrity_check").fetchone()
            snapshot = read_store(lambda sql: store.execute(sql).fetchall(), executions)
    snapshot.damage = None if verdict == "ok" else verdict
    return snapshot


def read_store(query: Query, executions: Mapping[str, int], *, shared: bool = False) -> Snapshot:
    """Read SQLite's tables or PostgreSQL's. All queries must see the same moment."""
    snapshot, receipts = Snapshot({}, executions), defaultdict(list)
    states = dict(query("SELECT run, body FROM documents WHERE kind = 'state'"))
    leased = dict(query("SELECT run, count(*) FROM trials WHERE pod IS NOT NULL GROUP BY run"))
    quarantined = {name for (name,) in query("SELECT id FROM quarantine")}
    for number, body in query("SELECT run, body FROM receipts ORDER BY id"):
        receipts[number].append(intern(body))
    for uid, number, namespace, name, tenant in query("SELECT uid, id, namespace, name, tenant FROM runs"):
        if "~" in uid:
            snapshot.partial.append(f"{namespace}/{name}")
            continue
        state = json.loads(states[number])
        snapshot.runs[uid] = StoredRun(
            namespace,
            state["executions"],
            leased.get(number, 0),
            receipts[number],
            quarantined=not quarantined.isdisjoint((uid, tenant)),
            name=name,
            active=not (state.get("outcome") or state["suspended"]),
            look=state["looks"],
            tokens=sum(each["amount"]["tokens"] for each in state["spent"].values()),
            token_budget=state["budget"].get("tokens"),
        )
    if shared:
        snapshot.places = [name for (name,) in query("SELECT namespace || '/' || name FROM claims WHERE place = 1")]
    return snapshot


def active(snapshot: Snapshot) -> Counter[str]:
    return Counter(run.namespace for run in snapshot.runs.values() if run.active)


def needed(remains: Sequence[Object]) -> set[str]:
    """The runs that the store must keep: those that exist, and those that a decided Proposal cites."""
    runs = {each["metadata"]["uid"] for each in remains if each["kind"] == "ImprovementRun"}
    return runs | {each["spec"]["sealed"]["runUid"] for each in remains if is_decided(each)}


def is_decided(obj: Object) -> bool:
    return obj["kind"] == "Proposal" and obj["spec"].get("review", {}).get("decision", "feedback") != "feedback"


def check_store(
    snapshots: Sequence[Snapshot], history: Sequence[Version], remains: Sequence[Object]
) -> Iterator[Violation]:
    versions = [each for each in history if each.kind == "ImprovementRun"]
    budgets = {each.uid: each.obj["spec"]["budget"]["executions"] for each in versions}
    granted = {(each.uid, each.obj["spec"]["budget"].get("tokens")) for each in versions}
    latest: dict[str, StoredRun] = {}
    for snapshot in snapshots:
        if snapshot.damage:
            yield Violation("receipts", f"The store is damaged: {snapshot.damage}")
        if (counts := active(snapshot)).total() > _ACTIVE or max(counts.values(), default=0) > ACTIVE_IN_NAMESPACE:
            yield Violation("crowded", "More runs were active than the limits allow.")
        for uid, run in snapshot.runs.items():
            yield from check_receipts(run, latest.get(uid), snapshot.acknowledged.get((run.namespace, run.name), ()))
            yield from _check_tokens(run, snapshot.tokens.get(run.namespace), (uid, run.token_budget) in granted)
            if uid in latest and latest[uid].look not in (0, run.look):
                yield Violation("looks", f"A run in {run.namespace} has forgotten or changed its look.")
            latest[uid] = run
            neighbours = (each for each in snapshot.runs.values() if each.namespace == run.namespace)
            if snapshot.executions.get(run.namespace, 0) > sum(each.charged for each in neighbours):
                yield Violation("budget", f"The agent in {run.namespace} ran more often than was charged.")
            if run.charged > budgets.get(uid, 0):
                yield Violation("budget", f"The run in {run.namespace} was charged more than its budget.")
    for (namespace, look), count in Counter((run.namespace, run.look) for run in latest.values()).items():
        if look and count > 1:
            yield Violation("looks", f"In {namespace}, {count} runs took look {look}.")
    for uid in needed(remains) - snapshots[-1].runs.keys():
        yield Violation("receipts", f"The store no longer has run {uid}.")
    for each in versions:
        namespace, shown = each.obj["metadata"]["namespace"], each.obj.get("status", {}).get("spend", {})
        if shown.get("executions", 0) > each.obj["spec"]["budget"]["executions"]:
            yield Violation("budget", f"The run in {namespace} showed a spend above its budget.")
        if (kept := snapshots[-1].runs.get(each.uid)) and shown.get("executions", 0) > kept.charged:
            yield Violation("receipts", f"The run in {namespace} once showed more executions than the store has.")


def _check_tokens(run: StoredRun, billed: int | None, granted: bool) -> Iterator[Violation]:
    if billed is None:
        return
    if billed > run.tokens:
        yield Violation("budget", f"The provider in {run.namespace} billed more tokens than were charged.")
    if not granted:
        yield Violation("budget", f"The run in {run.namespace} had a budget of tokens that nobody gave it.")
    if max(billed, run.tokens) > (run.token_budget or 0):
        yield Violation("budget", f"The run in {run.namespace} went over its budget of tokens.")


@functools.cache
def _scored(receipt: str) -> tuple[object, ...] | None:
    each = json.loads(receipt)
    return None if each.get("score") is None else (each["phase"], each["profile"], each["task"], each["repeat"])


def check_receipts(run: StoredRun, earlier: StoredRun | None, acknowledged: Sequence[str]) -> Iterator[Violation]:
    if earlier and run.receipts[: len(earlier.receipts)] != earlier.receipts:
        yield Violation("receipts", f"The run in {run.namespace} has lost or altered a receipt that it had.")
    if not (distinct := set(run.receipts)).issuperset(acknowledged):
        yield Violation("receipts", f"The run in {run.namespace} lacks a receipt whose commit was acknowledged.")
    if len(distinct) < len(run.receipts):
        yield Violation("receipts", f"The run in {run.namespace} has a receipt twice.")
    if run.charged != len(run.receipts) + run.in_flight:
        yield Violation("receipts", f"In {run.namespace}, the charge is not the receipts plus the tasks in flight.")
    if len(scored := list(filter(None, map(_scored, run.receipts)))) > len(set(scored)):
        yield Violation("receipts", f"The run in {run.namespace} scored a task twice.")
