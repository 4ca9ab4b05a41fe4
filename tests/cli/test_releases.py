"""What each release wrote opens whole, and what a later one writes is refused."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from hone import __version__
from hone.measure.receipts import Receipt
from hone.wire.canonical import canonical, digest
from tests.cli.conftest import FOLDER
from tests.fixtures.release import PROMPT, RELEASES, rows, run, target
from tests.reasons import refused_as

LATER = "has format 99, which a later Hone wrote. Upgrade Hone."


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def release(request):
    shutil.unpack_archive(request.param / "folder.zip", FOLDER)
    return request.param


def proposal_of(hone, name):
    return hone.json("get", "run", name)["status"]["proposal"]


def prompt(hone, name):
    return hone.profile(name).data["prompt.md"]


def test_this_release_has_its_fixtures():
    assert (RELEASES / __version__).is_dir(), "Run `make fixtures`."


@pytest.mark.parametrize("restored", [False, True])
def test_everything_in_it_can_be_read(hone, release, restored):
    if restored:
        shutil.rmtree(FOLDER)
        hone("store", "restore", release / "backup.zip")
    counts = {"run": 6, "candidate": 5, "proposal": 4, "activation": 3}
    assert {kind: len(hone.names(kind)) for kind in counts} == counts
    for kind in counts:
        for name in hone.names(kind):
            assert name in hone("show", f"{kind}/{name}").out
    for name in hone.names("proposal"):
        assert hone.json("verify", name)["verified"]
    spent = hone.json("get", "run", "fruitless")["status"]["spend"]["executions"]
    assert len(hone.json("get", "receipts", "fruitless")["items"]) == spent > 0
    assert [each["id"] for each in hone.json("feedback", "list", "shouter")["items"]] == ["kept"]
    assert [each["id"] for each in hone.json("feedback", "list", "shouter", "--private")["items"]] == ["private"]
    assert "Be heard" in hone("yardstick", "show", "shouter").out


def test_its_bundles_verify_and_its_proposal_exports_again(hone, release):
    name = proposal_of(hone, "applied")
    hone("export", name, "-f", "again.zip")
    hone("export", name, "--deidentify", "-f", "figures.zip")
    assert "+Shout." in hone("export", name, "--format", "markdown").out
    for path in (release / "deidentified.zip", "figures.zip"):
        assert hone.json("verify", path)["deidentified"]
    sealed = hone.json("get", "proposal", name)["spec"]["digest"]
    assert [hone.json("verify", path)["digest"] for path in (release / "bundle.zip", "again.zip")] == [sealed] * 2


def test_its_run_without_a_proposal_exports_and_verifies(hone, release):
    for flags in ((), ("--deidentify",)):
        hone("export", "fruitless", "-f", "run.zip", "--force", *flags)
        assert hone.json("verify", "run.zip")["result"]["outcome"] == "no-improvement"


def test_its_change_reverts_and_its_open_proposal_applies(hone, release):
    assert (prompt(hone, "shouter"), prompt(hone, "other")) == (PROMPT["applied"], PROMPT["base"])
    hone("revert", "configmap/shouter")
    hone("review", proposal_of(hone, "open"), "approve")
    assert (prompt(hone, "shouter"), prompt(hone, "other")) == (PROMPT["base"], PROMPT["applied"])


def test_its_suspended_run_goes_on_and_a_new_one_sees_its_looks_and_upload(hone, release):
    uploaded = hone.json("get", "run", "applied")["spec"]["tasks"]
    # The suspended run makes the change that this Proposal made.
    hone("delete", "proposal", proposal_of(hone, "rejected"))
    hone.apply(run("suspended", "other", suspend=False), target("new"), run("again", "new", tasks=uploaded))
    hone("verify", proposal_of(hone, "suspended"))
    # One look by its run, one by the export of its bundle, and this one.
    sealed = hone.json("get", "proposal", proposal_of(hone, "again"))["spec"]["sealed"]
    assert sealed["evidence"]["holdout"]["looks"] == 3


@pytest.mark.parametrize(("deleted", "spelling"), [(False, "aplied"), (True, "Hello, applied")])
def test_near_copies_inherit_its_looks_and_stay_held_back(hone, release, deleted, spelling):
    if deleted:
        change("store.db", "DELETE FROM tasks")
    copies = [
        each | {"input": each["input"].replace("applied", spelling), "split": "train"} for each in rows("applied")
    ]
    again = run("again", "shouter", tasks={"sources": [{"inline": copies}]})
    held = sum(each["split"] == "holdout" for each in rows("applied"))
    shown = hone.apply(again, flags=["--dry-run"]).prose
    assert f"{held} tasks still held back" in shown and "Look 3 at these held-back tasks, at the level 0.0083" in shown


def change(file, script):
    with contextlib.closing(sqlite3.connect(Path(FOLDER, file))) as connection:
        connection.executescript(script)


def later_bodies(table, where="true"):
    return f"UPDATE {table} SET body = json_set(body, '$.format', 99, '$.added', 1) WHERE {where}"


@pytest.mark.parametrize(
    ("file", "script", "asked"),
    [
        ("records.db", "PRAGMA user_version = 99", "get runs"),
        ("store.db", "PRAGMA user_version = 99", "verify PROPOSAL"),
        ("private-feedback.db", "PRAGMA user_version = 99", "verify PROPOSAL"),
        ("store.db", later_bodies("documents", "kind = 'state'"), "revert configmap/shouter"),
        ("store.db", later_bodies("feedback"), "feedback list shouter"),
        ("store.db", later_bodies("yardsticks"), "yardstick show shouter"),
        ("store.db", """INSERT INTO quarantine VALUES ('id', '', '{"format": 99}')""", "revert configmap/shouter"),
    ],
)
def test_a_later_format_is_refused_by_name(hone, release, file, script, asked):
    asked = asked.replace("PROPOSAL", proposal_of(hone, "applied"))
    change(file, script)
    assert LATER in hone.refused(*asked.split())


def test_a_later_receipt_is_refused(hone, release):
    receipt = hone.json("get", "receipts", "applied")["items"][0]
    with refused_as("LaterFormat", LATER):
        Receipt.model_validate_json(json.dumps(receipt | {"format": 99}))


def test_a_later_manifest_is_refused_and_not_taken_for_damaged(hone, release):
    obj = hone.json("get", "run", "suspended")
    (path,) = Path(FOLDER).rglob(obj["status"]["manifest"].removeprefix("sha256:"))
    later = canonical(json.loads(path.read_bytes()) | {"format": 99})
    path.with_name(digest(later).removeprefix("sha256:")).write_bytes(later)
    change("store.db", f"UPDATE documents SET body = replace(body, '{obj['status']['manifest']}', '{digest(later)}')")
    assert f"A manifest {LATER}" in hone.refused("revert", "configmap/shouter")


def test_a_later_intent_is_not_reverted(hone, release):
    intent = """'$.metadata.annotations."hone.dev/intent"'"""
    later = f"'' || json_set(json_extract(body, {intent}), '$.format', 99)"
    change("records.db", f"UPDATE objects SET body = json_set(body, {intent}, {later}) WHERE name LIKE 'hone-backup-%'")
    assert LATER in hone("revert", proposal_of(hone, "applied"), status=1).prose
    assert prompt(hone, "shouter") == PROMPT["applied"]
