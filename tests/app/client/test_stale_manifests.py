import warnings

import pytest

from hone.api import names
from hone.library import Hone
from hone.profiles.profile import Profile
from tests import proposals as built
from tests.proposals import BASE, CHANGED, target
from tests.reasons import refused_as

LATER = Profile(CHANGED.data | {"prompt.md": "Later.\n", "knowledge.md": "Later.\n"})


@pytest.fixture
def proposals(tmp_path_factory, tmp_path):
    return built.copy(tmp_path_factory, tmp_path / "state")


@pytest.fixture
def hone(proposals, tmp_path):
    """`first` has changed a key, added one, and removed a text and a binary one."""
    made = Hone(tmp_path / "state")
    made.review(proposals["first"], "approve")
    return made


def applied(hone, profile, **options):
    """What the target holds after a manifest of this profile, and what was said."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        (stored,) = hone.apply(target(profile), **options)
    return Profile.of(stored), " ".join(str(each.message) for each in said)


def edited(profile, **data):
    return Profile(profile.data | data, profile.binary_data)


@pytest.mark.parametrize("deleted", [False, True])
def test_keys_that_were_changed_added_and_removed_are_all_left_alone(hone, proposals, deleted):
    if deleted:
        hone.delete(names.ACTIVATION, proposals["first"])
        hone.delete(names.PROPOSAL, proposals["first"])
    profile, said = applied(hone, BASE)
    assert profile == CHANGED
    assert all(f'"{key}"' in said for key in BASE.changed_keys(CHANGED))


@pytest.mark.parametrize("given", [BASE, CHANGED])
def test_a_manifest_may_be_several_changes_behind(hone, proposals, given):
    hone.review(proposals["later"], "approve")
    assert applied(hone, given)[0] == LATER


@pytest.mark.parametrize("given", [BASE, LATER])
def test_neither_a_reverted_change_nor_an_older_profile_comes_back(hone, proposals, given):
    hone.review(proposals["later"], "approve")
    hone.revert("configmap/profile")
    assert applied(hone, given)[0] == CHANGED


def test_an_edit_of_another_key_is_written_beside_the_change(hone):
    edit = {"notes.txt": "Edited.", "new.txt": "New."}
    assert applied(hone, edited(BASE, **edit))[0] == edited(CHANGED, **edit)


def test_an_edit_of_the_same_key_is_written_with_a_warning_and_can_be_taken_back(hone):
    profile, said = applied(hone, edited(BASE, **{"prompt.md": "Edited."}))
    assert (profile, 'replaces "prompt.md"' in said) == (edited(CHANGED, **{"prompt.md": "Edited."}), True)
    profile, said = applied(hone, BASE)
    assert (profile, "before both" in said) == (edited(CHANGED, **{"prompt.md": BASE.data["prompt.md"]}), True)


def test_a_manifest_that_is_up_to_date_gets_no_warning(hone):
    given = edited(CHANGED, **{"notes.txt": "Edited."})
    assert applied(hone, given) == (given, "")


def test_force_writes_the_manifest_and_the_change_can_then_be_put_back_by_hand(hone):
    assert applied(hone, BASE, force=True)[0] == BASE
    assert applied(hone, CHANGED) == (CHANGED, "")


def test_a_target_that_was_made_again_has_no_changes_to_keep(hone):
    hone.delete(names.CONFIG_MAP, built.TARGET)
    applied(hone, CHANGED)
    assert applied(hone, BASE) == (BASE, "")


def test_a_run_beside_an_old_manifest_is_checked_against_the_profile_that_is_kept(hone):
    removing = built.run("next", {"remove": ["knowledge.md"]})
    expected = hone.apply(removing, dry_run=True)
    with pytest.warns(UserWarning, match="alone"):
        assert hone.apply(target(), removing, dry_run=True) == expected
    with refused_as("InvalidSpec", "has no key"):
        hone.apply(target(), removing, dry_run=True, force=True)


def test_an_exported_manifest_does_not_bring_back_the_marks_of_an_earlier_write(hone):
    exported = hone.get(names.CONFIG_MAP, built.TARGET)
    hone.revert("configmap/profile")
    reverted = hone.get(names.CONFIG_MAP, built.TARGET)
    with pytest.warns(UserWarning, match="alone"):
        assert hone.apply(exported) == [reverted]
