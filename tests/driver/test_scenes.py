import asyncio

from hone.driver.runners import failed
from hone.driver.scenes import Stage
from hone.driver.slots import RunningAttempt
from hone.wire import limits

WORK = {"lease": "1.1", "task": "t", "input": None, "seed": 0, "conversation": True}


def saying(*answers):
    left = list(answers)

    async def user(so_far):
        return left.pop(0)

    return Stage("pod", user)


def replying(output="ok"):
    async def ask(turns):
        if turns[-1]["user"] == "crash":
            return failed(WORK, 1.0, "exit", "It crashed.", b"")
        return {"lease": "1.1", "output": output, "latencyMs": 2.0}

    return ask


async def test_a_conversations_latency_is_that_of_its_turns_and_a_user_who_is_still_writing_is_waited_for():
    result = await saying({"message": "a"}, {}, {}, {"message": "b"}, {"ended": "user"}).play(WORK, replying())
    assert (result["latencyMs"], result["transcript"]["ended"], len(result["transcript"]["turns"])) == (4, "user", 2)


async def test_a_conversation_ends_with_the_agents_first_failure():
    result = await saying({"message": "a"}, {"message": "crash"}).play(WORK, replying())
    assert (result["failure"]["kind"], result["latencyMs"], result["transcript"]["ended"]) == ("exit", 3, "failure")


async def test_a_conversation_past_the_limit_fails():
    result = await saying(*[{"message": "a"}] * 2).play(WORK, replying("x" * (limits.VALUE_BYTES // 2)))
    assert (result["failure"]["kind"], result["transcript"]["turns"][-1]["reply"]) == ("too-long", None)


async def test_each_turn_has_its_own_timeout_and_the_queueing_of_all_is_kept_out_of_the_latency():
    attempt = RunningAttempt("1.1")
    for waited in (3, 4):
        async with attempt.timed(60):
            attempt.note(asyncio.get_running_loop().time(), waited)
    assert (round(attempt.queued), round(attempt.queued_in_all)) == (4, 7)
