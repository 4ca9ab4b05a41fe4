import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from hone.profiles.patch import spoilt_by_kustomize
from tests.proposals import BASE, CHANGED, target

PATCH = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "profile"},
    "data": {"knowledge-old.md": None, "knowledge.md": "Added.\n", "prompt.md": "Shout.\n"},
    "binaryData": {"knowledge.bin": None},
}


@pytest.fixture
def approved(hone, proposals):
    hone("review", proposals["manual"], "approve")
    return proposals["manual"]


def test_an_approved_change_is_a_patch_with_its_removals_and_writes_nothing(hone, approved):
    text = hone("export", approved, "--patch").out
    assert yaml.safe_load(text) == hone.json("export", approved, "--patch") == PATCH
    assert (CHANGED.digest in text, hone.profile()) == (True, BASE)
    Path("patch.yaml").write_text("Mine.")
    assert "--force" in hone.refused("export", approved, "--patch", "-f", "patch.yaml")
    hone("export", approved, "--patch", "-f", "patch.yaml", "--force")
    assert Path("patch.yaml").read_text() == text


def test_it_is_refused_with_another_form_or_without_an_approval(hone, first):
    assert "--deidentify" in hone.refused_as("BadOption", "export", first, "--patch", "--deidentify")
    hone.refused_as("NotApproved", "export", first, "--patch")
    hone("review", first, "reject")
    hone.refused_as("NotApproved", "export", first, "--patch")


def test_it_is_refused_over_another_profile(hone, approved):
    hone.apply(target() | {"data": BASE.data | {"notes.txt": "Edited."}})
    assert "never measured" in hone.refused_as("Outdated", "export", approved, "--patch")


def test_it_is_refused_when_the_evidence_does_not_verify(hone, approved):
    with closing(sqlite3.connect("my state/store.db")) as database, database:
        database.execute("DELETE FROM receipts")
    hone.refused_as("Unverified", "export", approved, "--patch")


def test_an_applied_change_can_be_exported_until_it_is_reverted(hone, first):
    hone("review", first, "approve")
    assert hone.json("export", first, "--patch") == PATCH
    hone("revert", first)
    assert "reverted" in hone.refused_as("Outdated", "export", first, "--patch")


def test_the_texts_that_kustomize_would_spoil_are_known():
    data = {"next-line": "a\x85b", "tab": "\ta\nb", "fine": "a\n\tb", "gone": None}
    assert spoilt_by_kustomize({"data": data}) == ["next-line", "tab"]
