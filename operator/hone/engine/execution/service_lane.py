"""The lane of an agent that is already running. None of the user's code runs in it, so it needs no sandbox.

The operator takes the place of the driver, which keeps the service's address and token out of every pod.
"""

import asyncio
from functools import partial

from hone.driver.scenes import Stage
from hone.engine.execution import attempts, dispatch, user_turns
from hone.engine.execution.service_caller import ServiceCaller, Stopped
from hone.engine.runtime.run import Damaged, Run
from hone.engine.runtime.state import DriverPod
from hone.ports.executor import Report, Sandbox
from hone.ports.records import Reader
from hone.wire.sandbox import HEARTBEAT_SECONDS, Exchange, Result


def ensure(run: Run, sandbox: Sandbox, records: Reader) -> Report:
    """Start the lane unless it is running. It counts as one pod, so `concurrency` alone bounds its requests."""
    pod = f"{sandbox.run}-{sandbox.lane}-caller"
    run.spawn(_serve(run, sandbox, pod, records), pod)
    return Report(pods=[pod])


async def _serve(run: Run, sandbox: Sandbox, pod: str, records: Reader) -> None:
    with run.transaction():
        attempts.put_driver_pod(run, DriverPod(pod=pod, lane=sandbox.lane, image=None, network="none"))
    caller = ServiceCaller(run, sandbox.lane, sandbox.agent, records)
    scene = Stage(pod, partial(user_turns.next_turn, run, sandbox.lane, records)).play
    running: dict[str, asyncio.Task[Result]] = {}
    profile, process = None, 0
    try:
        while True:
            # A task that stopped the run stays held, so that it is taken back as no one's fault.
            done = [lease for lease, task in running.items() if task.done() and not _stopped(task)]
            results = [running.pop(lease).result() for lease in done]
            want = sandbox.agent.tasks_at_once - len(running)
            request = Exchange(
                pod=pod, results=results, holding=[*running], profile=profile, process=process, want=want
            )
            reply = await dispatch.exchange(run, sandbox.lane, request, records)
            if reply["finished"]:
                return
            if reply["work"]:
                profile, process = reply["profile"], reply.get("process", 0)
            running |= {work["lease"]: asyncio.create_task(caller.run(work, scene)) for work in reply["work"]}
            if running:
                await asyncio.wait(running.values(), timeout=HEARTBEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    except Damaged as error:
        run.fail(error.why)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


def _stopped(task: asyncio.Task[Result]) -> bool:
    return isinstance(task.exception(), Stopped)
