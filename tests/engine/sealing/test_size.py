"""Sealing holds no task in memory for long, and how much it holds at once changes nothing that it seals."""

import json
import random
import sys
import tracemalloc

import pytest

from hone.api.run import RunSpec
from hone.engine.sealing import seal, turn
from hone.engine.sealing.inputs import Pending
from hone.io import spill
from hone.tasks import families, keys
from hone.wire import limits
from hone.wire.canonical import file_digest
from tests import runs
from tests.reasons import refused_as
from tests.runs import authored, config_map, improvement_run

bench = runs.bench
WORDS = ["refund", "refnud", "order", "ordr", "parcel", "late", "broken", "charger"]


async def prepared(bench, rows, name="run", **spec):
    await bench.put(config_map())
    (path := bench.folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tasks = {"sources": [{"artifact": (digest := file_digest(path))}]}
    obj = await bench.records.create(improvement_run(name, tasks=tasks, generators=authored("a", "b"), **spec))
    parsed = RunSpec.parse(obj["spec"], "spec")

    async def commit():
        sealing = await seal.prepare(obj, parsed, bench.world.sealer, Pending(paths={digest: path}))
        return await seal.commit(sealing, parsed, bench.world.store, bench.world.runs)

    return commit


def tangled(seed):
    """Rows with duplicates, near copies, groups, named splits and tags."""
    chance = random.Random(seed)
    return [
        {
            "input": chance.choice(["{}", "Hi, {}!"]).format(" ".join(chance.choices(WORDS, k=chance.randint(2, 4)))),
            "expected": chance.choice("xxy"),
            "group": chance.choice([f"g{chance.randrange(60)}", *[""] * 9]),
            "split": chance.choice(["train", "holdout", *[""] * 18]),
            "tags": chance.choice(["", "", "safety", "vip"]),
        }
        for _ in range(400)
    ]


async def test_tangled_tasks_are_sealed_as_they_always_were_however_little_is_held_at_once(bench, monkeypatch):
    for module, name in ((spill, "_BUFFER"), (spill, "_RUN"), (families, "_WORDS_AT_ONCE")):
        monkeypatch.setattr(module, name, 200)
    monkeypatch.setattr(keys, "_BATCH", 7)
    sealed = [await (await prepared(bench, tangled(seed), f"run-{seed}"))() for seed in (1, 2)]
    assert [run.manifest.tasks_digest[7:23] for run in sealed] == ["279f7e531002d634", "58994ddf47c60da3"]


async def test_sealing_holds_a_small_part_of_the_tasks(bench):
    # The first sealing loads libraries.
    await (await prepared(bench, runs.rows(), "first"))()
    commit = await prepared(bench, [{"input": f"ticket {n}", "expected": "y" * 100_000} for n in range(300)])
    tracemalloc.start()
    try:
        run = await commit()
        assert tracemalloc.get_traced_memory()[1] < 10 * limits.MIB
    finally:
        tracemalloc.stop()
    assert sum(1 for _ in run.store.tasks()) == 300


async def test_only_earlier_tasks_that_could_be_copies_count_toward_their_limit(bench, monkeypatch):
    monkeypatch.setattr(limits, "EARLIER_INPUTS", 3)
    plain = [{"input": word, "expected": "x"} for word in WORDS]
    for name, rows in (("first", plain), ("same", plain), ("other", [{"input": "order 7", "expected": "x"}])):
        await (await prepared(bench, rows, name))()
    with refused_as("PastLimit", "Run in another namespace"):
        await (await prepared(bench, plain[:4], "few"))()


async def test_the_interpreter_is_shared_more_finely_only_during_a_turn(bench):
    spec, world, usual = RunSpec.parse(improvement_run()["spec"], "spec"), bench.world, sys.getswitchinterval()
    with pytest.raises(KeyError):
        async with turn.taken("default", spec, world.records, world.store, world.locks, Pending()):
            assert sys.getswitchinterval() < usual
            raise KeyError
    assert sys.getswitchinterval() == usual
