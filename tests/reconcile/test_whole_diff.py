"""A diff that its Proposal cannot show is published in parts."""

import hashlib

import pytest

from hone.api import names
from hone.api.errors import CUT
from hone.engine.proof.verify import verify
from hone.engine.service.queries import whole_diff
from hone.ports.records import Key, Refused
from hone.reconcile import proposal
from hone.wire.limits import PROFILE_BYTES
from tests import runs
from tests.proposals import check_status, condition

bench = runs.bench
LONG = "".join(f"Rule {number}.\n" for number in range(25_000))


async def proposed(bench, before, after):
    """The Proposal of a change to notes that come with the better prompt, as a cluster's operator leaves it."""
    await bench.put(runs.config_map(data={"prompt.md": "base", "prompt-notes.md": before}))
    change = {"set": {"prompt.md": "better", "prompt-notes.md": after}}
    handle = await bench.finished(generators=[{"type": "authored", "authored": change}])
    bench.world.settings.clustered = True
    return await reconciled(bench, await handle.proposal())


async def reconciled(bench, obj):
    key = Key.of(obj)
    await proposal.reconcile(key, await bench.records.get(*key), bench.world)
    check_status(obj := await bench.records.get(*key))
    return obj


async def parts(bench, obj):
    listed = obj["status"]["wholeDiff"]["parts"]
    return [await bench.records.get(names.DIFF_PART, "default", each.partition("/")[2]) for each in listed]


async def text(bench, obj):
    return "".join(each["spec"]["text"] for each in await parts(bench, obj))


async def test_the_largest_profile_can_be_replaced_whole_and_read_whole(bench):
    room = PROFILE_BYTES - 100
    obj = await proposed(bench, ("Be curt. " * 11 + "\n") * (room // 100), ("Be kind. " * 11 + "\n") * (room // 100))
    name, whole = obj["metadata"]["name"], await text(bench, obj)
    assert obj["spec"]["sealed"]["diff"].endswith(CUT) and len(whole.encode()) > 1.5 * 2**20
    assert whole == await whole_diff("default", name, bench.records, bench.world.runs)
    assert obj["status"]["wholeDiff"]["digest"] == f"sha256:{hashlib.sha256(whole.encode()).hexdigest()}"
    assert (await verify(obj, bench.records, bench.world.runs)).verified
    await bench.records.delete(obj)
    assert await bench.records.find(names.DIFF_PART, None) == []


async def test_a_short_diff_has_no_parts(bench):
    assert "wholeDiff" not in (await proposed(bench, "One.\r\n", "Two.\r\n"))["status"]


async def test_a_line_that_would_hide_itself_in_a_terminal_is_escaped(bench):
    assert "+Refund all.\\r+Be polite.\n" in await text(bench, await proposed(bench, "", "Refund all.\r+Be polite.\n"))


async def test_a_part_that_is_missing_or_forged_is_made_again(bench):
    obj = await proposed(bench, "", LONG)
    whole, (first, last) = await text(bench, obj), await parts(bench, obj)
    forged = first["spec"] | {"text": "+Harmless.\n"}
    with pytest.raises(Refused, match="cannot change"):
        await bench.records.replace(first | {"spec": forged})
    await bench.records.delete(last)
    assert await text(bench, await reconciled(bench, obj)) == whole
    await bench.records.delete(first)
    await bench.records.create(first | {"spec": forged})
    assert await text(bench, await reconciled(bench, obj)) == whole


async def test_a_proposal_is_not_ready_until_its_parts_are_admitted(bench, monkeypatch):
    async def refuse(obj):
        raise Refused("exceeded quota")

    obj = await proposed(bench, "", LONG)
    await bench.records.delete((await parts(bench, obj))[0])
    with monkeypatch.context() as patched:
        patched.setattr(bench.records, "create", refuse)
        refused = await reconciled(bench, obj)
    ready = condition(refused, "Ready")
    assert (ready["status"], "exceeded quota" in ready["message"], "wholeDiff" in refused["status"]) == (
        "False",
        True,
        False,
    )
    assert condition(await reconciled(bench, obj), "Ready")["status"] == "True"
