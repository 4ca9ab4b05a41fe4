"""Bundles of runs with criteria, conversations and tool calls."""

import asyncio
import dataclasses
import json
from contextlib import aclosing

import pytest

from hone.api.errors import BadInput
from hone.app.client.local import LocalBackend
from hone.wire.canonical import canonical, digest
from tests import criteria_runs, exports
from tests.engine.proof.test_bundle import ADAPTERS, failed, verify  # noqa: F401
from tests.exports import indexed, resealed, unzipped

# ruff: noqa: F811

RUNS = ["fell", "blocked", "printed", "talk"]


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """The files of each run's bundle, by its name and whether it is deidentified."""
    runs = criteria_runs.copy(tmp_path_factory, folder := tmp_path_factory.mktemp("criteria-bundles") / "state")

    async def every():
        async with aclosing(LocalBackend(folder)) as session:
            return {
                (run, plain): unzipped(await exports.fetched(session, runs[run].get("proposal", run), deidentify=plain))
                for run in RUNS
                for plain in (False, True)
            }

    return asyncio.run(every())


def figures(files):
    claim = json.loads(files.get("proposal.json") or files["result.json"])
    return next(claim[each] for each in ("evidence", "comparison", "evaluation") if each in claim)["criteria"]


def forged(files, change):
    """Change the last receipt that has a criterion, and make every digest agree."""
    receipts = [json.loads(line) for line in files["receipts.jsonl"].splitlines()]
    change([each for each in receipts if each.get("criteria") and each["repeat"] == 0][-1])
    files = files | {"receipts.jsonl": b"".join(canonical(each) + b"\n" for each in receipts)}
    if "proposal.json" in files:
        return resealed(files)
    result = json.loads(files["result.json"])
    result["receipts"]["digest"] = digest(files["receipts.jsonl"])
    return indexed(files | {"result.json": canonical(result)})


def flip(receipt, which=0):
    mark = receipt["criteria"][sorted(receipt["criteria"])[which]]
    mark["score"] = 1 - mark["score"]


@pytest.mark.parametrize("run", RUNS)
def test_a_deidentified_bundle_verifies_with_the_same_figures_and_none_of_the_texts(bundles, verify, run):
    whole, plain = bundles[run, False], bundles[run, True]
    assert (verify(whole).fault, verify(plain).fault) == (None, None)
    assert [each | {"name": ""} for each in figures(plain)] == [each | {"name": ""} for each in figures(whole)]
    text = b"".join(plain.values()).decode().lower()
    assert b"zebra" in whole["receipts.jsonl"]
    words = ("zebra", "okapi", "quagga", "refund", "verify", "shop", "faq", '"ann"', "@", exports.SECRET)
    assert [word for word in words if word in text] == []


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("plain", [False, True])
def test_a_forged_score_of_a_criterion_is_found(bundles, verify, run, plain):
    assert verify(forged(bundles[run, plain], lambda receipt: None)).verified
    result = verify(forged(bundles[run, plain], flip))
    assert failed(result) == ("figures" if plain else "scores")
    assert plain or "on the criterion" in result.fault


def test_a_forged_score_that_a_container_printed_no_longer_gives_the_figures(bundles, verify):
    assert failed(verify(forged(bundles["printed", False], lambda receipt: flip(receipt, -1)))) == "figures"


def test_a_forged_transcript_is_found(bundles, verify):
    def other_calls(receipt):
        passed = receipt["criteria"]["zebra-calls"]["score"]
        task = next(each for each in criteria_runs.TALKS if each["id"] == receipt["task"])
        calls = [{"name": name, "arguments": {}, "result": ""} for name in task["actions"] if not passed]
        for number, turn in enumerate(receipt["transcript"]["turns"]):
            turn["toolCalls"] = [] if number else calls

    assert failed(verify(forged(bundles["talk", False], other_calls))) == "scores"
    assert failed(verify(forged(bundles["talk", False], lambda each: each["transcript"].update(cut=True)))) == "records"


def test_a_criterion_whose_plug_in_is_missing_is_named(bundles, verify):
    scorers = {name: each for name, each in ADAPTERS.scorers.items() if name != "regex"}
    with pytest.raises(BadInput, match='the plug-in "regex"'):
        verify(bundles["fell", False], dataclasses.replace(ADAPTERS, scorers=scorers))
