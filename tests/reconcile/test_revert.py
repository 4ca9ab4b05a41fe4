import shutil

import pytest

from hone.api import names
from hone.api.names import ACTIVATION, CONFIG_MAP, PROPOSAL, RUN
from hone.profiles.profile import Profile
from tests.proposals import BASE, CHANGED, condition


@pytest.fixture
async def applied(bench):
    """The name of an Activation that has written CHANGED."""
    return (await bench.approve())["metadata"]["name"]


async def outcome(bench, name, reverted):
    return (await bench.activate(name, revert=reverted))["status"]["outcome"]


async def code(bench, name, reverted):
    return (await bench.activate(name, revert=reverted))["status"]["reasonCode"]


async def test_changed_added_removed_and_binary_keys_are_restored_exactly(bench, applied):
    status = (await bench.activate("undo", revert=applied))["status"]
    assert (status["outcome"], status["effect"], status["afterDigest"]) == ("applied", "revert", BASE.digest)
    assert bench.watched.writes == [CHANGED, BASE]
    assert (await bench.get(ACTIVATION, applied))["status"]["revertedBy"] == "undo"


async def test_edits_of_other_keys_are_neither_a_conflict_nor_undone(bench, applied):
    edits = {"notes.txt": "Edited.", "new.txt": "New."}
    await bench.edit(edits)
    assert await code(bench, "undo", applied) == "Restored"
    assert await bench.profile() == Profile(BASE.data | edits, BASE.binary_data)


@pytest.mark.parametrize("key", ["prompt.md", "knowledge.md", "knowledge-old.md"])
async def test_an_edit_of_a_changed_added_or_removed_key_is_a_conflict(bench, applied, key):
    await bench.edit({key: ""})
    undo = await bench.activate("undo", revert=applied)
    assert (undo["status"]["outcome"], bench.watched.writes) == ("conflict", [CHANGED])
    assert f'"{key}"' in condition(undo, "Ready")["message"]


async def test_it_needs_no_run_proposal_store_or_applying_and_does_not_expire(bench, applied):
    await bench.delete(RUN, "first")
    await bench.delete(PROPOSAL, applied)
    for ref in bench.store.runs():
        bench.store.drop(ref)
    shutil.rmtree(bench.folder / "tenants")
    bench.world.settings.applying_is_off = "Applying is off."
    bench.clock.advance(days=400)
    assert (await outcome(bench, "undo", applied), await bench.profile()) == ("applied", BASE)


async def test_a_deleted_activation_can_be_reverted(bench, applied):
    await bench.delete(ACTIVATION, applied)
    assert (await outcome(bench, "undo", applied), await bench.profile()) == ("applied", BASE)


async def test_an_activation_deleted_and_made_again_can_be_reverted(bench, applied):
    await bench.delete(ACTIVATION, applied)
    assert (await bench.activate(applied, proposal=applied))["status"]["outcome"] == "already-applied"
    assert (await outcome(bench, "undo", applied), await bench.profile()) == ("applied", BASE)


async def test_an_activation_that_wrote_nothing_has_nothing_to_revert(bench, applied):
    await bench.activate("second", proposal=applied)
    await bench.approve("rival")
    for number, name in enumerate(["second", bench.proposals["rival"], "absent"]):
        assert await code(bench, f"undo-{number}", name) == "NothingToRevert"
    assert bench.watched.writes == [CHANGED]


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_revert_is_made_once_even_if_the_bytes_have_come_back(bench, applied, deleted):
    await bench.activate("undo", revert=applied)
    await bench.activate("redo", revert="undo")
    for name in (applied, "undo") if deleted else ():
        await bench.delete(ACTIVATION, name)
    assert (await outcome(bench, "again", applied), await bench.profile()) == ("already-applied", CHANGED)


async def test_a_reverted_approval_stays_used(bench, applied):
    await bench.activate("undo", revert=applied)
    again = await bench.activate("again", proposal=applied)
    assert (again["status"]["outcome"], await bench.profile()) == ("already-applied", BASE)


async def test_reverting_a_revert_is_an_apply_that_can_be_reverted_in_turn(bench, applied):
    await bench.activate("undo", revert=applied)
    bench.world.settings.applying_is_off = "Applying is off."
    assert await outcome(bench, "refused", "undo") == "unsupported"
    bench.world.settings.applying_is_off = None
    assert (await bench.activate("redo", revert="undo"))["status"]["effect"] == "apply"
    bench.world.settings.applying_is_off = "Applying is off."
    assert await outcome(bench, "undo-again", "redo") == "applied"
    assert bench.watched.writes == [CHANGED, BASE, CHANGED, BASE]


async def test_a_deleted_revert_cannot_be_reverted_since_admission_could_not_see_it(bench, applied):
    await bench.activate("undo", revert=applied)
    await bench.delete(ACTIVATION, "undo")
    assert (await outcome(bench, "redo", "undo"), await bench.profile()) == ("failed", BASE)


async def test_a_revert_made_later_cannot_be_reverted_since_admission_could_not_see_it(bench, applied):
    await bench.create("redo", revert="undo")
    bench.clock.advance(seconds=1)
    await bench.create("undo", revert=applied)
    await bench.step(ACTIVATION, "undo")
    await bench.settle()
    assert ((await bench.get(ACTIVATION, "redo"))["status"]["outcome"], await bench.profile()) == ("failed", BASE)


async def test_an_apply_is_reverted_though_the_clock_has_been_set_back(bench, applied):
    bench.clock.advance(seconds=-2)
    assert (await outcome(bench, "undo", applied), await bench.profile()) == ("applied", BASE)


async def test_a_revert_of_itself_fails(bench):
    assert await outcome(bench, "loop", "loop") == "failed"


async def test_a_revert_waits_for_an_apply_that_is_under_way(bench):
    await bench.approve("manual")
    await bench.create("write", proposal=bench.proposals["manual"])
    await bench.create("undo", revert="write")
    await bench.step(ACTIVATION, "undo")
    await bench.settle()
    assert bench.watched.writes == [CHANGED, BASE]


@pytest.mark.parametrize("fault", ["gone", "other bytes", "other bytes and digest"])
async def test_a_backup_that_is_gone_or_replaced_restores_nothing(bench, applied, fault):
    (backup,), other = await bench.backups(), Profile({"prompt.md": "Never approved."})
    await bench.records.delete(backup)
    if fault == "other bytes and digest":
        notes = backup["metadata"]["annotations"]
        notes[names.INTENT] = notes[names.INTENT].replace(BASE.digest, other.digest)
    if fault != "gone":
        await bench.records.create(backup | other.fields())
    assert (await code(bench, "undo", applied), bench.watched.writes) == ("BackupUnusable", [CHANGED])


async def test_a_target_that_was_made_again_or_unlabelled_is_not_reverted(bench, applied):
    await bench.edit(metadata={"labels": {}})
    assert await code(bench, "unlabelled", applied) == "NotLabelled"
    await bench.remake_target(CHANGED)
    assert await code(bench, "remade", applied) == "TargetChanged"
    await bench.delete(CONFIG_MAP, "profile")
    assert await code(bench, "gone", applied) == "TargetGone"


async def test_two_changes_are_reverted_latest_first(bench, applied):
    await bench.approve("later")
    assert await outcome(bench, "too-early", applied) == "conflict"
    assert await outcome(bench, "undo-later", bench.proposals["later"]) == "applied"
    assert (await outcome(bench, "undo", applied), await bench.profile()) == ("applied", BASE)
