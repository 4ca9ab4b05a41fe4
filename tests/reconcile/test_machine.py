"""Any order of a user's deeds, reconciler passes and faults keeps the invariants of the campaign's checker."""

import asyncio
import contextlib
import sqlite3
from collections import Counter
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from e2e.chaos.checker import check
from e2e.chaos.checker.history import Version
from e2e.chaos.checker.store import read_snapshot
from e2e.chaos.checker.writes import check_writes
from hone.api.kinds import KINDS
from hone.api.names import ACTIVATION, CONFIG_MAP, PROPOSAL, RUN
from hone.engine.quarantine.consistency_check import survey
from hone.engine.runtime import lanes
from hone.ports.records import Conflict, Key, Unreachable
from hone.reconcile import activation, proposal, run
from hone.store.run import SqlRunStore
from tests import proposals, runs
from tests.proposals import BASE, CHANGED, TARGET
from tests.reconcile.test_recovery import Killed, answer_lost, killed_after, killed_before, sent_twice

# Shrinking would take minutes, and the steps that are printed are few.
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
RECONCILERS = {PROPOSAL: proposal.reconcile, ACTIVATION: activation.reconcile, RUN: run.reconcile}
WRITES = ("create", "replace", "replace_status", "delete")

RUNS = st.sampled_from(["first", "manual", "rival", "later"])
PICKS = st.integers(0, 3)
STEPS = st.sampled_from([2, 2, 2, 0, 1, 3, 4, 5])
"""Which of a pass's writes. An Activation's third is the one to the target."""
FAULTS = st.sampled_from([killed_before, killed_after, answer_lost, sent_twice, "late", None])
DEEDS = ["annotations", "base", "changed", "prompt", "notes", "activation", "recreate"]
MEDDLING, MEANWHILE = st.sampled_from(DEEDS), st.sampled_from([*DEEDS, *[None] * len(DEEDS)])


class Machine(RuleBasedStateMachine):
    """Keeps the history that an audit log would."""

    def __init__(self, seen):
        super().__init__()
        self.runner, self.seen = asyncio.Runner(), seen
        self.history, self.snapshots, self.late = [], [], []
        self.executions = Counter()
        self._by_operator = False

    def do(self, work):
        return self.runner.run(work)

    def record(self):
        found = sorted(self.do(self.remains()), key=lambda obj: int(obj["metadata"]["resourceVersion"]))
        self.history += [Version(obj, False) for obj in found]
        self.bench.records.on_change = lambda obj, gone: gone or self.history.append(Version(obj, self._by_operator))

    async def remains(self):
        return [obj for kind in (*KINDS, CONFIG_MAP) for obj in await self.bench.records.find(kind, None)]

    def snapshot(self, folder):
        with contextlib.closing(sqlite3.connect(folder / "store.db")) as store:
            self.snapshots.append(read_snapshot(store.serialize(), dict(self.executions)))
        # The checker takes a namespace's runs to share their held-back tasks, as those of the campaign do.
        for stored in self.snapshots[-1].runs.values():
            stored.look = 0

    async def as_operator(self, call):
        self._by_operator = True
        try:
            return await call()
        finally:
            self._by_operator = False

    def faulty(self, at, fault, meanwhile=None):
        """An `around` that strikes at the operator's write with this number."""
        left = [at]

        async def around(method, arguments, call):
            left[0] -= method in WRITES
            if method not in WRITES or left[0] != -1:
                return await self.as_operator(call)
            if meanwhile:
                await meanwhile()
            if fault == "late":
                self.late.append(call)
                raise Unreachable
            return await (fault or (lambda call: call()))(lambda: self.as_operator(call))

        return around

    async def attempt(self, key, around):
        world = self.bench.world
        world.records.around = around
        with contextlib.suppress(Killed, Unreachable, Conflict):
            await RECONCILERS[key.kind](key, await self.bench.records.get(*key), world)
        world.records.around = self.faulty(-1, None)

    @rule()
    def a_late_write_arrives(self):
        with contextlib.suppress(Conflict):
            if self.late:
                self.do(self.as_operator(self.late.pop(0)))


class Activations(Machine):
    """Four Proposals for one target. It opens with the write of one, under this fault and this meddling."""

    def __init__(self, seen, folders, fault, how):
        super().__init__(seen)
        self.bench, self.names = proposals.Bench(folders), []
        self.record()
        self.review("manual", "approve", None, 0)
        self.activate("manual", fault, 2, how)

    def pick(self, kind, number):
        """Counted from the newest."""
        found = self.do(self.bench.records.find(kind, None))
        found.sort(key=lambda obj: -int(obj["metadata"]["resourceVersion"]))
        return Key.of(found[number % len(found)]) if found else None

    @rule(name=RUNS, decision=st.sampled_from(["approve", "approve", "reject"]), fault=FAULTS, at=STEPS)
    def review(self, name, decision, fault, at):
        obj = self.do(self.bench.proposal(name))
        if obj and "review" not in obj["spec"]:
            self.do(self.bench.review(name, decision))
            self.names.append(self.bench.proposals[name])
            self.do(self.attempt(Key.of(obj), self.faulty(at, fault)))

    @rule(
        name=st.sampled_from([0, 0, 0, 1, 2, "first", "manual", "manual", "rival", "later"]),
        fault=FAULTS,
        at=STEPS,
        how=MEANWHILE,
    )
    def activate(self, name, fault, at, how):
        """Applies the Proposal of that run, or reverts the Activation so many back."""
        names = self.names
        spec = (
            {"proposal": self.bench.proposals[name]} if isinstance(name, str) else {"revert": names[~name % len(names)]}
        )
        names.append(f"activation-{len(names)}")
        self.do(self.bench.create(names[-1], **spec))
        self.reconcile(ACTIVATION, 0, fault, at, how)

    @rule(kind=st.sampled_from([ACTIVATION, PROPOSAL]), number=PICKS, fault=FAULTS, at=STEPS, how=MEANWHILE)
    def reconcile(self, kind, number, fault, at, how):
        if key := self.pick(kind, number):
            self.do(self.attempt(key, self.faulty(at, fault, how and (lambda: self._meddle(how, key)))))

    @rule(how=MEDDLING)
    def meddle(self, how):
        self.do(self._meddle(how, self.pick(ACTIVATION, 0)))

    async def _meddle(self, how, key):
        bench = self.bench
        if how in ("base", "changed"):
            await bench.records.replace(await bench.edit() | (BASE if how == "base" else CHANGED).fields())
        elif how in ("prompt", "notes"):
            await bench.edit({"prompt.md" if how == "prompt" else "notes.txt": "Edited."})
        elif how == "annotations":
            await bench.edit(metadata={"annotations": {}})
        elif how == "recreate":
            await bench.remake_target(await bench.profile())
        elif key and key.kind == ACTIVATION:
            await bench.delete(ACTIVATION, key.name)

    @rule(name=RUNS)
    def delete_run(self, name):
        if self.do(self.bench.get(RUN, name)):
            self.do(self.bench.delete(RUN, name))

    @rule()
    def settle(self):
        self.do(self._settle())

    async def _settle(self):
        for _ in range(20):
            keys = [Key.of(obj) for obj in await self.remains() if obj["kind"] in (PROPOSAL, ACTIVATION)]
            keys += [Key(RUN, "default", name) for name in self.bench.proposals]
            before = len(self.history)
            for key in keys:
                await self.attempt(key, self.faulty(-1, None))
            if len(self.history) == before:
                return
        raise AssertionError("The reconcilers never come to rest.")

    @invariant()
    def every_write_is_allowed(self):
        assert not list(check_writes(self.history, [self.do(self.bench.get(CONFIG_MAP, TARGET))]))

    def teardown(self):
        with self.runner, contextlib.closing(self.bench):
            self.snapshot(self.bench.folder)
            self.settle()
            while self.late:
                self.a_late_write_arrives()
            self.settle()
            self.snapshot(self.bench.folder)
            remains = self.do(self.remains())
            assert not check(self.history, self.snapshots, remains)
            self.seen.update(obj["status"]["outcome"] for obj in remains if obj["kind"] == ACTIVATION)


class Run(Machine):
    """One run, from the start of its final measurement, which opens with the loss of a pod."""

    LANES = st.sampled_from([lanes.BASELINE, lanes.CANDIDATE])

    def __init__(self, seen, folders, spare):
        super().__init__(seen)
        self.bench, self.pods, self.made = runs.Bench(folders.mktemp("machine")), {}, 0
        self.do(self.bench.restart())
        self.record()
        spec = {"tasks": runs.inline(runs.rows(12, 2, 0)), "budget": {"executions": 28 + spare}}
        self.handle = self.do(self.bench.start(**spec))
        self.do(self.handle.reach_holdout())
        self.executions["default"] = len(self.handle.receipts())
        self.restart()
        self.exchange(lanes.CANDIDATE, 4, None)
        self.evict(lanes.CANDIDATE)

    @rule()
    def restart(self):
        self.do(self.bench.restart())
        self.bench.world.records = proposals.Watched(self.bench.records)
        self.do(survey(self.bench.world.records, self.bench.world.store, self.bench.world.adapters))

    @rule(fault=FAULTS, at=STEPS, seconds=st.sampled_from([0, 60]))
    def reconcile(self, fault, at, seconds):
        self.bench.clock.seconds += seconds
        self.do(self.attempt(self.handle.key, self.faulty(at, fault)))
        if fault in (killed_before, killed_after):
            self.restart()

    @rule(lane=LANES, want=st.integers(1, 4), fault=st.sampled_from([None, None, "reply lost", "twice", "disk full"]))
    def exchange(self, lane, want, fault):
        """The pod hands in what it holds. As the driver does, it asks again until it is answered."""
        if self.handle.run is None or lane not in lanes.wanted(self.handle.run):
            return
        if lane not in self.pods:
            self.made += 1
            self.pods[lane] = self.do(self.handle.pod(lane, f"pod-{self.made}"))
        pod = self.pods[lane]
        self.executions["default"] += len(results := pod.answer())
        if fault == "disk full":
            full = mock.patch.object(SqlRunStore, "put_document", side_effect=sqlite3.OperationalError("full"))
            with full, contextlib.suppress(sqlite3.OperationalError):
                self.do(pod.send(pod.request(results, want)))
        elif fault:
            self.do(pod.send(pod.request(results, want if fault == "reply lost" else 0)))
        self.do(pod.exchange(results, want))

    @rule(lane=LANES)
    def evict(self, lane):
        if pod := self.pods.pop(lane, None):
            self.executions["default"] += len(pod.held)
            self.bench.executor.alive.remove(pod.name)

    @rule(by=st.integers(1, 2))
    def raise_budget(self, by):
        obj = self.do(self.bench.records.get(*self.handle.key))
        obj["spec"]["budget"]["executions"] += by
        self.do(self.bench.records.replace(obj))

    @invariant()
    def take_snapshot(self):
        self.snapshot(self.bench.store_folder)

    def teardown(self):
        with self.runner:
            try:
                self._finish()
            finally:
                self.do(self.bench.aclose())

    def _finish(self):
        for lane in list(self.pods):
            self.evict(lane)
        self.reconcile(None, 9, 60)
        self.reconcile(None, 9, 60)
        self.seen[self.do(self.handle.finish()).outcome] += 1
        self.take_snapshot()
        assert not check(self.history, self.snapshots, self.do(self.remains()))
        self.do(self.handle.delete())
        self.take_snapshot()
        assert not check(self.history, self.snapshots, self.do(self.remains()))
        assert not self.bench.executor.sandboxes


def explored(machine, examples):
    """The outcomes that it came to."""
    seen = Counter()
    options = settings(SEEDED, max_examples=examples, stateful_step_count=20)
    run_state_machine_as_test(lambda: machine(seen), settings=options)
    return seen


@pytest.mark.parametrize(
    ("fault", "how", "outcome"),
    [
        (None, None, "applied"),
        (killed_after, None, "applied"),
        ("late", None, "applied"),
        (killed_before, "annotations", "indeterminate"),
    ],
)
def test_no_write_is_unapproved_repeated_or_over_other_bytes(tmp_path_factory, fault, how, outcome):
    assert outcome in explored(lambda seen: Activations(seen, tmp_path_factory, fault, how), 12)


@pytest.mark.parametrize(("spare", "outcome"), [(0, "budget-exhausted"), (100, "proposed")])
def test_no_receipt_is_lost_and_no_budget_exceeded(tmp_path_factory, spare, outcome):
    assert outcome in explored(lambda seen: Run(seen, tmp_path_factory, spare), 6)
