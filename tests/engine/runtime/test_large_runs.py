import asyncio
import threading

from hone.engine.runtime import large_runs
from tests import runs

bench = runs.bench


async def test_large_runs_take_turns_and_a_small_one_waits_for_none(bench, monkeypatch):
    run, go, done = (await bench.start()).run, threading.Event(), []
    monkeypatch.setattr(large_runs, "LARGE", 1)
    steps = (lambda: done.append(go.wait() and "first"), lambda: done.append("second"))
    large = [asyncio.create_task(large_runs.in_thread(run, each)) for each in steps]
    try:
        await asyncio.sleep(0)
        monkeypatch.undo()
        await large_runs.in_thread(run, done.append, "small")
    finally:
        go.set()
    await asyncio.gather(*large)
    assert done == ["small", "first", "second"]
