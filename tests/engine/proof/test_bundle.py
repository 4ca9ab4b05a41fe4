import asyncio
import dataclasses
import json
import random
import re
import zipfile
from contextlib import aclosing

import pytest

from hone.api.budget import Budget
from hone.api.errors import BadInput
from hone.api.figures import Holdout
from hone.api.models import Price
from hone.api.run import Measurement, Objective, SplitCounts
from hone.app.adapters import installed
from hone.app.client.local import LocalBackend
from hone.engine.proof import bundle_read
from hone.engine.service import export
from hone.metering.usage import Tokens
from hone.wire import limits
from hone.wire.canonical import canonical, digest
from tests import exports, runs
from tests.exports import indexed, resealed, unzipped, zipped
from tests.reasons import refused_as

bench = runs.bench
ADAPTERS = installed()
FILES = ["proposal.json", "manifest.json", "tasks.jsonl", "receipts.jsonl"]
TEXTS = ["baseline.json", "candidate.json", "calibration.json"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    name = exports.copy(tmp_path_factory, folder)

    async def both():
        async with aclosing(LocalBackend(folder, exports.NAMESPACE)) as session:
            return [await exports.fetched(session, name, deidentify=each) for each in (False, True)]

    return asyncio.run(both())


@pytest.fixture
def whole(made):
    return unzipped(made[0])


@pytest.fixture
def plain(made):
    return unzipped(made[1])


@pytest.fixture
def verify(tmp_path):
    def verified(bundle, adapters=ADAPTERS):
        (path := tmp_path / "bundle.zip").write_bytes(bundle if isinstance(bundle, bytes) else zipped(bundle))
        return bundle_read.verified(path, adapters)

    return verified


def failed(result):
    assert not result.verified and result.caveat is None
    return result.checks[-1].name


def with_receipt(files, **fields):
    *others, last = files["receipts.jsonl"].splitlines()
    return files | {"receipts.jsonl": b"\n".join([*others, canonical(json.loads(last) | fields), b""])}


def test_a_bundle_passes_every_check_that_its_proposal_does(made, whole, verify):
    result = verify(made[0])
    assert result.verified and "not signed" in result.caveat
    assert " ".join(each.name for each in result.checks) == "files proposal tasks diff receipts scores figures gates"
    assert result.digest == digest(whole["proposal.json"])
    assert sorted(whole) == sorted(["bundle.json", *FILES, *TEXTS])


@pytest.mark.parametrize("name", [*FILES, *TEXTS])
def test_a_file_that_is_altered_or_missing_fails(whole, verify, name):
    assert verify(whole | {name: whole[name] + b" "}).fault == f"{name} was altered."
    assert "is missing" in verify({each: data for each, data in whole.items() if each != name}).fault


@pytest.mark.parametrize("name", [*FILES, *TEXTS[:2]])
def test_an_index_that_agrees_does_not_hide_it(whole, verify, name):
    assert failed(verify(indexed(whole | {name: whole[name].replace(b"zebra", b"cobra", 1)})))


def test_an_added_file_an_edited_index_and_swapped_profiles_fail(whole, plain, verify):
    for added in (whole | {"../run.sh": b""}, indexed(whole | {"notes": b""}), indexed(plain | {TEXTS[0]: b""})):
        assert "was added" in verify(added).fault
    assert failed(verify(whole | {"bundle.json": whole["bundle.json"] + b" "})) == "files"
    assert failed(verify(indexed(whole, proposal="another"))) == "proposal"
    assert failed(verify(indexed(whole | {TEXTS[0]: whole[TEXTS[1]], TEXTS[1]: whole[TEXTS[0]]}))) == "files"


@pytest.mark.parametrize("kind", ["whole", "plain"])
def test_a_forged_figure_or_receipt_does_not_recompute(request, verify, kind):
    files = request.getfixturevalue(kind)
    assert verify(resealed(files)).verified
    assert failed(verify(resealed(files, lambda sealed: sealed["evidence"]["holdout"].update(delta=0.99)))) == "figures"
    assert failed(verify(resealed(files, lambda sealed: sealed["gates"].pop()))) == "gates"
    assert failed(verify(indexed(with_receipt(files, score=0.5)))) == "receipts"
    assert failed(verify(resealed(with_receipt(files, score=0.5)))) == {"whole": "scores", "plain": "figures"}[kind]


def test_records_that_no_run_writes_fail_without_a_traceback(whole, verify):
    assert failed(verify(resealed(with_receipt(whole, task="unknown")))) == "records"
    assert failed(verify(indexed(whole | {"proposal.json": b"[" * 100_000}))) == "records"
    assert "cut short" in verify(indexed(whole | {"tasks.jsonl": whole["tasks.jsonl"][:-1]})).fault


def test_no_damaged_byte_changes_what_verifies(made, plain, verify):
    rolls, refused = random.Random(1), 0
    for _ in range(60):
        data = bytearray(made[1])
        data[rolls.choice([rolls.randrange(len(data)), -rolls.randrange(1, 400)])] ^= 1 << rolls.randrange(8)
        try:
            passed = verify(bytes(data)).verified
        except BadInput:
            passed = False
        assert not passed or unzipped(data) == plain
        refused += not passed
    assert refused > 30


def test_what_is_no_bundle_is_refused_with_the_way_out(made, whole, verify):
    for data, code, reason in [
        (b"", "Corrupt", "not a zip"),
        (made[0][:-30], "Corrupt", "cut short"),
        ({"readme": b""}, "Malformed", "not a bundle"),
        ({"bundle.json": b"[]"}, "Malformed", "not a bundle"),
        ({"bundle.json": b"\xff"}, "Corrupt", "cannot be read"),
        (indexed(whole, format=3), "LaterFormat", "format 3"),
        (zipped(whole, zipfile.ZIP_BZIP2), "Malformed", "deflate"),
        (whole | {"manifest.json": bytes(64 * limits.MIB + 1)}, "Malformed", "64 MiB"),
    ]:
        with refused_as(code, reason):
            verify(data)
    assert "limit is 1,000,000" in verify(indexed(whole | {"tasks.jsonl": b"\n" * 1_000_001})).fault
    with refused_as("NotSetUp", '"exact"'):
        verify(whole, dataclasses.replace(ADAPTERS, scorers={}))


def test_nothing_planted_and_no_hash_survives_deidentifying(made, whole, plain):
    before, after = (b"\n".join([*map(str.encode, each), *each.values()]).decode() for each in (whole, plain))
    for planted in ("zebra-team", "zebra/agent", "/home/zebra", "zebra-holdout-1", "zebra-skill", exports.SECRET):
        assert planted in before
    assert exports.is_clean(after) and exports.is_clean(made[1].decode("latin-1"))
    assert not [each for each in set(re.findall("[0-9a-f]{12,}", before)) if not each.isdigit() and each[:12] in after]
    assert {json.loads(line)["seed"] for line in plain["receipts.jsonl"].splitlines()} == {0}


@pytest.mark.parametrize("part", [SplitCounts, Measurement, Budget, Objective, Price, Holdout, Tokens])
def test_a_part_that_is_copied_whole_can_hold_no_free_text(part):
    schemas = []
    json.loads(json.dumps(part.model_json_schema()), object_hook=schemas.append)
    texts = [each for each in schemas if each.get("type") == "string" and "enum" not in each]
    assert not [each for each in texts if not each.get("pattern", "").lstrip("^(").startswith("[0-9]")]


def test_a_deidentified_bundle_has_the_same_figures_and_says_what_is_not_checked(made, whole, plain, verify):
    result = verify(made[1])
    assert (result.verified, result.deidentified, "cannot be checked" in result.caveat) == (True, True, True)
    assert [each.name for each in result.checks] == ["files", "proposal", "tasks", "receipts", "figures", "gates"]
    before, after = (json.loads(each["proposal.json"]) for each in (whole, plain))
    assert [(g["name"], g["result"]) for g in after["gates"]] == [(g["name"], g["result"]) for g in before["gates"]]

    def figures(evidence):
        slices = {key: sorted(canonical(e | {"name": ""}) for e in evidence[key]) for key in ("tags", "worse", "front")}
        assert all(slices.values())
        return evidence | slices | {"receipts": evidence["receipts"]["count"]}

    assert figures(after["evidence"]) == figures(before["evidence"])


async def test_pods_images_and_a_container_scorer_are_deidentified_too(bench, verify):
    bench.executor.images = dict.fromkeys(("search", "baseline", "candidate"), "zebra/agent@1")
    scorer = {"type": "container", "container": {"command": ["zebra"], "passFail": True}}
    agent = {"command": ["zebra"], "egress": [{"to": "zebra"}]}
    handle = await bench.finished(scorer=scorer, agent=agent)
    for deidentify in (False, True):
        pieces = await export.zipped(
            "default",
            handle.status.proposal,
            bench.world.records,
            bench.world.store,
            bench.world.runs,
            bench.world.adapters,
            bench.world.locks,
            deidentify=deidentify,
        )
        data = b"".join([piece async for piece in pieces])
        text, evidence = b"".join(unzipped(data).values()), json.loads(unzipped(data)["proposal.json"])["evidence"]
        assert verify(data).verified and evidence["egress"]
        assert (exports.is_clean(text.decode()), handle.uid.encode() not in text) == (deidentify, deidentify)
    assert evidence["image"] == "image-1"
