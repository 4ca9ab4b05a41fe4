"""Nothing that was written while the admission policies were absent is honoured."""

import contextlib
import json
from datetime import timedelta

import pytest

from hone.api import names
from hone.engine.activation import journal_write
from hone.engine.targets.write_journal import Intent
from hone.ports.admission import Admission
from hone.ports.records import Conflict, Key
from hone.profiles.profile import Profile
from hone.reconcile import run
from tests.proposals import BASE, CHANGED, TARGET

EVIL = Profile({"prompt.md": "Forged."})


class Policies(Admission):
    def __init__(self, bench):
        self._clock, self.created = bench.clock, None
        bench.world.admission = self

    def install(self):
        self.created = (self._clock.now() + timedelta(seconds=5)).replace(microsecond=0)
        self._clock.advance(seconds=10)

    async def since(self, policies, *, fresh=True):
        return self.created


@pytest.fixture
async def policies(bench):
    """They are newer than the Proposals, which the operator has seen undecided under them."""
    made = Policies(bench)
    made.install()
    await bench.settle()
    return made


@pytest.mark.parametrize(("decision", "restored"), [("approve", True), ("approve", False), ("reject", True)])
async def test_a_decision_made_in_the_gap_is_void_and_a_real_one_can_follow(bench, policies, decision, restored):
    policies.created = None
    await bench.review("first", decision, reviewer="someone-else")
    if restored:
        policies.install()
    await bench.settle()
    again = await bench.proposal()
    assert ("review" in again["spec"], again["status"]["reviews"], await bench.profile()) == (False, [], BASE)
    assert (names.RUN, "ReviewVoid", True) in bench.watched.events

    policies.install()
    await bench.settle()
    assert ((await bench.approve())["status"]["outcome"], await bench.profile()) == ("applied", CHANGED)


async def test_a_kill_while_a_decision_is_withdrawn_does_not_lose_the_proposal(bench, policies):
    await bench.review("first")
    policies.install()
    await bench.step(names.PROPOSAL, bench.proposals["first"])
    assert await bench.proposal() is None
    await bench.settle()
    assert (await bench.proposal())["status"]["state"] == "awaiting-review"


async def pass_of_the_run(bench):
    await run.reconcile(Key(names.RUN, "default", "first"), await bench.get(names.RUN, "first"), bench.world)


@pytest.mark.parametrize("before", ["replace_status", "delete", "post_event"])
async def test_a_run_in_another_replica_may_pass_at_any_step_of_a_withdrawal(bench, policies, before):
    async def interleaved(method, arguments, call):
        if method == before:
            bench.watched.around = usual
            await pass_of_the_run(bench)
        return await call()

    await bench.review("first")
    policies.install()
    usual, bench.watched.around = bench.watched.around, interleaved
    with contextlib.suppress(Conflict):
        await bench.step(names.PROPOSAL, bench.proposals["first"])
    assert bench.watched.around is usual
    await bench.settle()
    assert ("review" in (await bench.proposal())["spec"], await bench.profile()) == (False, BASE)
    # Once it is back, a Proposal that someone deletes stays deleted.
    await bench.delete(names.PROPOSAL, bench.proposals["first"])
    await bench.settle()
    assert await bench.proposal() is None


async def test_an_approval_that_no_operator_has_seen_counts_if_the_policy_is_older_than_the_proposal(bench):
    Policies(bench).created = bench.clock.now().replace(year=2000)
    assert (await bench.approve())["status"]["outcome"] == "applied"


async def test_an_approval_recorded_before_the_gap_stays_good_but_not_an_activation_made_in_it(bench, policies):
    await bench.approve("manual")
    await bench.create("in-the-gap", proposal=bench.proposals["manual"])
    policies.install()
    await bench.settle()
    assert ((await bench.get(names.ACTIVATION, "in-the-gap"))["status"]["reasonCode"], await bench.profile()) == (
        "AdmissionAbsent",
        BASE,
    )
    assert (await bench.activate("real", proposal=bench.proposals["manual"]))["status"]["outcome"] == "applied"


async def test_an_approval_that_an_earlier_release_recorded_after_a_gap_is_not_used(bench):
    policies = Policies(bench)
    policies.install()
    bench.world.admission = Admission()
    await bench.approve("manual")
    bench.world.admission = policies
    await bench.create("write", proposal=bench.proposals["manual"])
    await bench.step(names.ACTIVATION, "write")
    await bench.settle()
    assert ("review" in (await bench.proposal("manual"))["spec"], await bench.profile()) == (False, BASE)


async def test_a_revert_needs_no_policy_and_undoing_it_does(bench, policies):
    await bench.approve()
    policies.created = None
    assert (await bench.activate("undo", revert=bench.proposals["first"]))["status"]["outcome"] == "applied"
    assert (await bench.activate("redo", revert="undo"))["status"]["reasonCode"] == "AdmissionAbsent"
    assert await bench.profile() == BASE


async def test_a_deleted_activations_backup_is_still_used_if_its_proposal_vouches_for_it(bench, policies):
    await bench.approve()
    await bench.delete(names.ACTIVATION, bench.proposals["first"])
    policies.install()
    await bench.activate("undo", revert=bench.proposals["first"])
    assert await bench.profile() == BASE


async def forge(bench, **fields):
    """A backup which says that the target held EVIL before."""
    target = (await bench.get(names.CONFIG_MAP, TARGET))["metadata"]
    intent = {
        "key": "f" * 64,
        "activation": "ghost",
        "activation_uid": "ghost",
        "effect": "apply",
        "time": bench.clock.precise_timestamp(),
        "target": {"name": TARGET, "uid": target["uid"]},
        "resource_version": "1",
        "before_digest": EVIL.digest,
        "after_digest": BASE.digest,
        "written": [{"key": "prompt.md", "digest": (await bench.profile()).key_digest("prompt.md")}],
    }
    entry = await journal_write.begin("default", Intent(**intent | fields), EVIL, bench.records)
    await journal_write.close(entry, "applied", bench.records)


@pytest.mark.parametrize("with_activation", [False, True])
async def test_a_backup_forged_in_the_gap_is_never_written(bench, policies, with_activation):
    uid = (await bench.create("ghost", proposal="none"))["metadata"]["uid"] if with_activation else "ghost"
    await forge(bench, activation_uid=uid)
    policies.install()
    await bench.settle()
    assert ((await bench.activate("undo", revert="ghost"))["status"]["outcome"], await bench.profile()) == (
        "failed",
        BASE,
    )


async def test_a_real_backup_whose_intent_was_altered_is_not_used(bench, policies):
    await bench.approve()
    (backup,) = await bench.backups()
    intent = json.loads(backup["metadata"]["annotations"][names.INTENT]) | {"restart": [{"name": "database"}]}
    backup["metadata"]["annotations"][names.INTENT] = json.dumps(intent)
    await bench.records.replace(backup)
    assert (await bench.activate("undo", revert=bench.proposals["first"]))["status"]["outcome"] == "failed"
