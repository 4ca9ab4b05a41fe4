import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from hone.api import names
from hone.api.base import Gate
from hone.api.names import ACTIVATION, CONFIG_MAP, PROPOSAL
from hone.engine.activation import authorization
from hone.engine.targets.write_journal import apply_key, backup_name
from hone.ports.records import Refused
from hone.profiles.profile import Profile
from tests.proposals import BASE, CHANGED, TARGET, condition, is_write


async def assert_refused(bench, activation, outcome, code, *said):
    assert (activation["status"]["outcome"], activation["status"]["reasonCode"]) == (outcome, code)
    assert all(each in condition(activation, "Ready")["message"] for each in said)
    assert (bench.watched.writes, await bench.backups()) == ([], [])
    assert (ACTIVATION, outcome.title(), True) in bench.watched.events


async def test_an_approval_writes_the_measured_bytes_once_and_keeps_the_prior_ones(bench):
    status, sealed = (await bench.approve())["status"], (await bench.proposal())["spec"]["sealed"]
    assert (status["outcome"], status["effect"], bench.watched.writes) == ("applied", "apply", [CHANGED])
    assert status["reasonCode"] == "Written"
    assert (status["beforeDigest"], status["afterDigest"]) == (sealed["baseDigest"], sealed["candidateDigest"])
    backup = await bench.get(CONFIG_MAP, status["backup"])
    assert (Profile.of(backup), backup["immutable"], names.label(backup, names.TARGET)) == (BASE, True, None)
    assert (await bench.proposal())["status"]["activation"] == bench.proposals["first"]
    assert bench.watched.events.count((ACTIVATION, "Applied", False)) == 1


async def test_other_metadata_is_left_alone(bench):
    before = (await bench.edit(metadata={"finalizers": ["example.com/keep"]}))["metadata"]
    activation = await bench.approve()
    marks = {
        names.IDEMPOTENCY_KEY: activation["status"]["idempotencyKey"],
        names.REVERT_COMMAND: f"hone revert {bench.proposals['first']} -n default",
    }
    after = (await bench.get(CONFIG_MAP, TARGET))["metadata"]
    assert after == before | {"annotations": {"owner": "support"} | marks, "resourceVersion": after["resourceVersion"]}


async def test_a_settled_operator_writes_nothing(bench):
    await bench.approve()
    methods = set()
    bench.watched.around = lambda method, arguments, call: methods.add(method) or call()
    await bench.settle()
    assert methods <= {"get", "find", "tenant"}


async def test_a_second_activation_is_already_applied_and_names_the_first(bench):
    first = await bench.approve()
    second = await bench.activate("second", proposal=bench.proposals["first"])
    assert (second["status"]["outcome"], bench.watched.writes) == ("already-applied", [CHANGED])
    assert second["status"]["reasonCode"] == "AlreadyWritten"
    assert second["status"]["idempotencyKey"] == first["status"]["idempotencyKey"]
    assert bench.proposals["first"] in condition(second, "Ready")["message"]


@pytest.mark.parametrize("witness", ["journal", "proposal", "target"])
async def test_any_one_record_keeps_an_approval_used_after_its_activation_is_deleted(bench, witness):
    first = await bench.approve()
    await bench.delete(ACTIVATION, first["metadata"]["name"])
    await bench.records.replace(await bench.get(CONFIG_MAP, TARGET) | BASE.fields())
    if witness != "journal":
        await bench.delete(CONFIG_MAP, first["status"]["backup"])
    if witness != "target":
        await bench.edit(metadata={"annotations": {}})
    if witness != "proposal":
        proposal = await bench.proposal()
        del proposal["status"]["activation"]
        await bench.records.replace_status(proposal)
    second = await bench.activate("second", proposal=bench.proposals["first"])
    assert (second["status"]["outcome"], await bench.profile()) == ("already-applied", BASE)


async def racing(bench):
    """Lets other tasks run around every call, as a network would."""

    async def around(method, arguments, call):
        await asyncio.sleep(0)
        answer = await call()
        await asyncio.sleep(0)
        return answer

    bench.watched.around = around
    await bench.settle()
    return sorted(each["status"]["outcome"] for each in await bench.records.find(ACTIVATION, "default"))


async def test_of_two_approvals_racing_for_a_target_one_wins(bench):
    await bench.review("first")
    await bench.review("rival")
    assert await racing(bench) == ["applied", "conflict"]
    assert bench.watched.writes == [await bench.profile()]


async def test_of_many_activations_racing_for_an_approval_one_writes(bench):
    await bench.review("manual")
    for number in range(5):
        await bench.create(f"racer-{number}", proposal=bench.proposals["manual"])
    assert await racing(bench) == ["already-applied"] * 4 + ["applied"]
    assert bench.watched.writes == [CHANGED]


async def test_the_write_is_made_under_the_targets_lock(bench):
    held = []

    def around(method, arguments, call):
        if is_write(method, arguments):
            held.append(bench.world.locks.named("target", "default", TARGET).locked())
        return call()

    bench.watched.around = around
    await bench.approve()
    assert held == [True]


@pytest.mark.parametrize("key", ["prompt.md", "notes.txt", "new.txt"])
async def test_any_edit_of_the_profile_is_a_conflict(bench, key):
    await bench.edit({key: "Edited."})
    await assert_refused(bench, await bench.approve(), "conflict", "TargetChanged", "measured")


async def test_a_target_made_again_is_a_conflict_though_its_bytes_are_equal(bench):
    await bench.remake_target(BASE)
    await assert_refused(bench, await bench.approve(), "conflict", "TargetChanged", "made again")


async def test_a_refusal_does_not_use_up_the_approval(bench):
    await bench.edit({"notes.txt": "Edited."})
    refused = await bench.approve()
    await bench.edit(BASE.data)
    again = await bench.activate("again", proposal=bench.proposals["first"])
    assert again["status"]["outcome"] == "applied"
    assert await bench.get(ACTIVATION, bench.proposals["first"]) == refused


@pytest.mark.parametrize(("seconds", "code", "profile"), [(3599, "Written", CHANGED), (3601, "ApprovalExpired", BASE)])
async def test_an_approval_expires_from_when_the_operator_saw_it(bench, seconds, code, profile):
    await bench.review("manual", "feedback")
    await bench.settle()
    bench.clock.advance(days=30)
    await bench.approve("manual")
    bench.clock.advance(seconds=seconds)
    activation = await bench.activate("late", proposal=bench.proposals["manual"])
    assert (activation["status"]["reasonCode"], await bench.profile()) == (code, profile)


async def test_a_used_approval_is_already_applied_rather_than_expired_or_unsupported(bench):
    await bench.approve()
    bench.clock.advance(days=30)
    bench.world.settings.applying_is_off = "Applying is off."
    assert (await bench.activate("late", proposal=bench.proposals["first"]))["status"]["outcome"] == "already-applied"


async def test_with_applying_off_it_is_unsupported(bench):
    bench.world.settings.applying_is_off = "Applying is off."
    await assert_refused(bench, await bench.approve(), "unsupported", "ApplyingOff", "Applying is off.")


async def test_an_unlabelled_target_is_unsupported_and_the_command_is_given(bench):
    await bench.edit(metadata={"labels": {}})
    activation = await bench.approve()
    await assert_refused(bench, activation, "unsupported", "NotLabelled")
    assert activation["status"]["commands"] == ["kubectl label configmap profile hone.dev/target=true"]


async def test_an_immutable_target_is_unsupported(bench):
    await bench.edit(immutable=True)
    await assert_refused(bench, await bench.approve(), "unsupported", "TargetImmutable")


@pytest.mark.parametrize("decision", [None, "feedback", "reject", "request-changes"])
async def test_only_an_approval_is_written(bench, decision):
    if decision:
        await bench.review("first", decision)
    await assert_refused(
        bench, await bench.activate("early", proposal=bench.proposals["first"]), "failed", "NotApproved"
    )


async def test_a_misspelt_proposal_fails_and_suggests_the_right_one(bench):
    activation = await bench.activate("typo", proposal=bench.proposals["first"][:-1])
    await assert_refused(bench, activation, "failed", "NotFound", f'Did you mean "{bench.proposals["first"]}"')


async def test_a_target_that_is_gone_fails(bench):
    await bench.delete(CONFIG_MAP, TARGET)
    await assert_refused(bench, await bench.approve(), "failed", "TargetGone")


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE receipts SET body = replace(body, 'HOLDOUT 1', 'HOLDOUT 9')",
        "DELETE FROM receipts WHERE phase = 'validation'",
        "UPDATE tasks SET body = replace(body, 'train 1', 'train 9')",
        "DELETE FROM runs",
    ],
)
async def test_evidence_that_does_not_verify_fails(bench, damage):
    with closing(sqlite3.connect(bench.folder / "store.db")) as store, store:
        assert store.execute(damage).rowcount
    await assert_refused(bench, await bench.approve(), "failed", "Unverified")


async def test_measured_bytes_that_were_altered_in_the_store_are_not_written(bench):
    for path in bench.folder.rglob(CHANGED.digest.removeprefix("sha256:")):
        path.write_bytes(Profile({"prompt.md": "Never measured."}).encode())
    await assert_refused(bench, await bench.approve(), "failed", "Unverified", "missing or altered")


async def test_a_store_without_its_files_fails(bench):
    shutil.rmtree(bench.folder / "tenants")
    await assert_refused(bench, await bench.approve(), "failed", "Unverified")


async def test_the_content_policy_runs_again_at_delivery(bench, monkeypatch):
    stricter = Gate(name="content", result="failed", message="A newer rule.")
    monkeypatch.setattr(authorization, "content_gate", lambda base, changed: stricter)
    await assert_refused(bench, await bench.approve(), "failed", "ContentRefused", "A newer rule.")


async def test_a_namespace_made_again_cannot_use_its_predecessors_evidence(bench, monkeypatch):
    async def tenant(namespace):
        return "another-uid"

    monkeypatch.setattr(bench.records, "tenant", tenant)
    await assert_refused(bench, await bench.approve(), "failed", "Unverified", "does not hold")


async def test_another_namespace_can_neither_apply_nor_revert(bench):
    await bench.approve()
    for name in ("proposal", "revert"):
        foreign = await bench.activate(name, "other", **{name: bench.proposals["first"]})
        assert foreign["status"]["outcome"] == "failed"
    assert bench.watched.writes == [CHANGED]


@pytest.mark.parametrize("refused", ["create", "replace"])
async def test_a_refused_backup_or_write_fails_and_leaves_nothing(bench, refused):
    def around(method, arguments, call):
        if method == refused and arguments[0]["kind"] == CONFIG_MAP:
            raise Refused("The quota is used up.")
        return call()

    bench.watched.around = around
    await assert_refused(bench, await bench.approve(), "failed", "WriteRefused", "The quota is used up.")


async def test_a_backup_without_its_intent_fails_rather_than_retrying_for_ever(bench):
    name = backup_name(apply_key((await bench.proposal())["spec"]["digest"]))
    await bench.records.create(
        {"apiVersion": "v1", "kind": CONFIG_MAP, "metadata": {"name": name, "namespace": "default"}}
    )
    await assert_refused(bench, await bench.approve(), "failed", "BackupUnusable", name)


@pytest.mark.parametrize("times", [1, 7])
async def test_a_conflict_that_left_the_data_unchanged_is_retried(bench, times):
    touches = list(range(times))

    async def around(method, arguments, call):
        if is_write(method, arguments) and touches:
            await bench.edit(metadata={"annotations": {"touch": str(touches.pop())}})
        return await call()

    bench.watched.around = around
    assert ((await bench.approve())["status"]["outcome"], bench.watched.writes) == ("applied", [CHANGED])
    assert names.annotation(await bench.get(CONFIG_MAP, TARGET), "touch") == "0"


async def test_an_edit_at_the_last_moment_is_a_conflict_and_survives(bench):
    async def around(method, arguments, call):
        if is_write(method, arguments):
            await bench.edit({"prompt.md": "Edited."})
        return await call()

    bench.watched.around = around
    await assert_refused(bench, await bench.approve(), "conflict", "TargetChanged", "measured")
    assert (await bench.profile()).data["prompt.md"] == "Edited."


async def test_it_waits_until_the_approval_is_recorded(bench):
    await bench.review("manual")
    await bench.create("early", proposal=bench.proposals["manual"])
    assert (await bench.step(ACTIVATION, "early"), bench.watched.writes) == (0.1, [])
    await bench.step(PROPOSAL, bench.proposals["manual"])
    assert (await bench.step(ACTIVATION, "early"), bench.watched.writes) == (None, [CHANGED])
