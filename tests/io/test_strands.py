import asyncio
import random
import threading
from concurrent.futures import Future

import pytest

from hone.io import strands
from hone.io.strands import Places, Strand, joined, result


@pytest.fixture(autouse=True)
async def installed():
    strands.install()


async def turns(count=10):
    for _ in range(count):
        await asyncio.sleep(0)


def on(strand, step):
    async def work():
        with joined(strand):
            return await step() if asyncio.iscoroutinefunction(step) else step()

    return asyncio.create_task(work())


async def test_a_suspended_task_holds_up_its_strand_and_its_children_and_nothing_else():
    ours, answer, done = Strand(), Future(), []

    async def child():
        done.append("child")

    def waiting():
        started = asyncio.create_task(child())
        done.append(result(answer))
        return started

    tasks = [on(ours, waiting), on(ours, lambda: done.append("same")), on(Strand(), lambda: done.append("other"))]
    await turns()
    assert done == ["other"]
    answer.set_result("first")
    await (await asyncio.gather(*tasks))[0]
    assert done == ["other", "first", "same", "child"]


@pytest.mark.parametrize("seed", range(5))
async def test_steps_stay_whole_under_any_mix_of_waits_awaits_and_cancellations(seed):
    chance, accounts = random.Random(seed), [(Strand(), [0, 0]) for _ in range(3)]

    async def work():
        for _ in range(20):
            strand, pair = chance.choice(accounts)
            with joined(strand):
                for _ in range(2):
                    assert pair[0] == pair[1]
                    pair[0] += 1
                    pair[1] = strands.blocking(lambda pair=pair: pair[1] + 1)
                    await turns(chance.randrange(3))

    tasks = [asyncio.create_task(work()) for _ in range(12)]
    for task in tasks[:6]:
        await turns(chance.randrange(40))
        task.cancel()
    await asyncio.wait(tasks)
    assert [task.cancelled() or task.result() for task in tasks] == [True] * 6 + [None] * 6
    assert all(first == second > 0 and not strand.locked() for strand, (first, second) in accounts)


async def test_a_cancellation_waits_for_the_next_await():
    answer, done = Future(), []

    async def work():
        done.append(result(answer))
        await asyncio.Event().wait()

    task = on(Strand(), work)
    await turns()
    task.cancel()
    await turns()
    answer.set_result("whole")
    await asyncio.wait([task])
    assert (done, task.cancelled()) == (["whole"], True)


async def test_a_timeout_that_expired_during_a_wait_cancels_nothing_after_its_block():
    answer = Future()

    async def work():
        async with asyncio.timeout(0):
            result(answer)
        await turns()
        return "went on"

    task = on(Strand(), work)
    await turns()
    answer.set_result(None)
    assert await task == "went on"


async def test_a_blocking_call_leaves_the_event_loop_and_its_error_or_timeout_comes_back():
    assert await on(Strand(), lambda: strands.blocking(threading.get_ident)) != threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        await on(Strand(), lambda: strands.blocking(lambda: 1 / 0))
    with pytest.raises(TimeoutError):
        await on(Strand(), lambda: result(Future(), 0))


async def test_places_are_given_in_order():
    places, answer, order = Places(1), Future(), []

    def use(number):
        with places.taken():
            order.append((number, result(answer)))

    tasks = [on(Strand(), lambda number=number: use(number)) for number in range(4)]
    await turns()
    answer.set_result(None)
    await asyncio.gather(*tasks)
    assert [number for number, _ in order] == [0, 1, 2, 3]
