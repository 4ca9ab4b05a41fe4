import asyncio
import contextlib

from hone.engine.runtime.model_throttle import Throttle


async def test_calls_refused_together_halve_the_limit_once_and_successes_raise_it_again():
    throttle = Throttle(8)
    async with contextlib.AsyncExitStack() as turns:
        for mark in [await turns.enter_async_context(throttle.turn()) for _ in range(8)]:
            throttle.overloaded(mark)
    assert throttle.limit == 4
    for _ in range(100):
        throttle.succeeded()
    assert throttle.limit == 8


async def test_a_call_past_the_limit_waits_its_turn_and_one_that_gives_up_blocks_no_other():
    throttle, order, queued = Throttle(1), [], asyncio.Event()

    async def call(name):
        if name == "last":
            queued.set()
        async with throttle.turn():
            order.append(name)

    async with throttle.turn():
        calls = [asyncio.create_task(call(name)) for name in ("first", "quitter", "last")]
        await queued.wait()
        calls[1].cancel()
        assert order == []
    await asyncio.gather(*calls, return_exceptions=True)
    assert order == ["first", "last"]
