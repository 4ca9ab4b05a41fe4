import shlex
import sqlite3
from contextlib import closing

import pytest

from tests.proposals import BASE, CHANGED


@pytest.mark.parametrize("deleted", [[], ["activation"], ["activation", "proposal"]])
def test_a_config_map_stands_for_its_latest_change_that_is_still_in_it(hone, proposals, deleted):
    for run in ("first", "later"):
        hone("review", proposals[run], "approve")
    for kind in deleted:
        hone("delete", kind, proposals["later"])
    revert = hone.json("revert", "configmap/profile")
    assert (revert["spec"], hone.profile()) == ({"revert": proposals["later"]}, CHANGED)

    before = hone.names("activations")
    again = hone("revert", "cm/profile")
    assert again.out.startswith(f"Activation {revert['metadata']['name']}: already-applied")
    assert (hone.names("activations"), hone.profile()) == (before, CHANGED)

    hone.paste(again.command(proposals["first"]))
    assert hone.profile() == BASE
    assert "No earlier change is left" in hone("revert", "cm/profile").prose


def test_a_config_map_that_no_activation_wrote_has_nothing_to_revert(hone, proposals):
    for name in ("profile", "absent", "", ".."):
        assert "Activation" in hone.refused_as("NotFound", "revert", f"cm/{name}")


def test_a_targets_bare_name_leads_to_the_command_that_reverts_it(hone, first):
    hone.paste(hone("revert", "profile", status=2).command("activations"))
    hone("review", first, "approve")
    hone.refused_as("NotFound", "revert", "profile")
    assert hone.profile() == CHANGED
    hone.paste(hone("revert", "profile", status=2).command("revert"))
    assert hone.profile() == BASE


def test_the_command_on_the_target_works_when_all_else_is_deleted(hone, first):
    hone("review", first, "approve")
    for words in (["activation", first], ["proposal", first], ["run", "first"]):
        hone("delete", *words)
    hone(*shlex.split(hone.json("get", "cm/profile")["metadata"]["annotations"]["hone.dev/revert"])[1:])
    assert hone.profile() == BASE


def test_the_same_revert_after_a_kill_finishes_it_and_goes_no_further(hone, proposals):
    for run in ("first", "later"):
        hone("review", proposals[run], "approve")
    name = hone.json("revert", "cm/profile")["metadata"]["name"]
    # As if it was killed before its last step, which records the outcome.
    with closing(sqlite3.connect("my state/records.db")) as records, records:
        unseen = """json_set(body, '$.status', json('{"observedGeneration": -1}'))"""
        records.execute(f"UPDATE objects SET body = {unseen} WHERE name = ?", [name])
    assert (hone.json("revert", "cm/profile")["metadata"]["name"], hone.profile()) == (name, CHANGED)
