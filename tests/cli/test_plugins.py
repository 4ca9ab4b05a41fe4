"""Commands that another package adds."""

import sys

import pytest

from hone.api.generators import Changes
from tests.test_plugins import install

TABLE = """
from hone.ports.commands import CommandGroup
GROUP = CommandGroup("Acme's commands.", {"who": "acme_work:who", "lost": "acme_work:absent"})
"""
WORK = """
async def who(console, proposal: str):
    "Say who approved."
    console.progress("Looking.")
    approval = await console.approval(proposal)
    console.say(approval.reviewer, approval.texts)
    return 1
"""


@pytest.fixture(autouse=True)
def acme(tmp_path, monkeypatch):
    install(tmp_path, "acme_table", TABLE, "[hone.commands]\nacme = acme_table:GROUP\nget = acme_table:GROUP\n")
    install(tmp_path, "acme_work", WORK, "[hone.commands]\nbroken = acme_absent:GROUP\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("acme_table", "acme_work"):
        sys.modules.pop(name, None)


def test_only_what_is_asked_for_is_imported(hone):
    assert "Acme" not in hone.bare("get", "--help").out
    assert "acme_table" not in sys.modules
    assert "Acme's commands." in hone.bare("--help").out
    assert "acme_work" not in sys.modules
    assert "Say who approved." in hone.bare("acme", "--help").out


@pytest.mark.parametrize("words", [("broken", "any", "--thing"), ("acme", "lost")])
def test_one_that_cannot_be_loaded_says_so(hone, words):
    assert "Mend or uninstall its package" in hone.refused(*words)


def test_it_takes_the_shared_options_and_reads_only_what_was_approved(hone, first):
    hone.refused_as("NotApproved", "acme", "who", first)
    before = hone.profile()
    hone("review", first, "approve")
    after = hone.profile()
    ran = hone("acme", "who", first, status=1)
    assert (ran.out, ran.err, hone("acme", "-q", "who", first, status=1).err) == ("reviewer\n", "Looking.\n", "")
    assert hone.json("acme", "who", first, status=1) == dict(after.data.items() - before.data.items())


def write(hone, proposal, profile):
    name = hone.json("get", "proposal", proposal)["spec"]["sealed"]["target"]["name"]
    metadata = {"name": name, "labels": {"hone.dev/target": "true"}}
    hone.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, **profile.fields()})


def test_a_target_that_has_moved_on_is_not_taken_for_what_was_approved(hone, first):
    hone("review", first, "approve")
    write(hone, first, hone.profile().apply(Changes(set={"prompt.md": "Another."})))
    hone.refused_as("Outdated", "acme", "who", first)


def test_bytes_that_someone_wrote_by_hand_are_not_thereby_approved(hone, first):
    sealed = hone.json("get", "proposal", first)["spec"]["sealed"]
    changes = hone.json("get", "candidate", sealed["candidate"])["spec"]["changes"]
    write(hone, first, hone.profile().apply(Changes(**changes)))
    assert hone.profile().digest == sealed["candidateDigest"]
    hone.refused_as("NotApproved", "acme", "who", first)
