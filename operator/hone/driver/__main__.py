"""The driver: `python -m hone.driver` in a pod, or with `--local` as a child of the hone command."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from hone.driver import allocator
from hone.driver.direct import DirectLauncher
from hone.driver.gateway import Finished, Gateway, GatewayError
from hone.driver.loop import Driver
from hone.driver.masking import Masker
from hone.driver.network import probe
from hone.driver.processes import Launcher
from hone.driver.profile_mount import ProfileMount
from hone.driver.projection import Projector
from hone.driver.shim import ShimLauncher
from hone.driver.sidecars import LocalSidecars
from hone.driver.telemetry import Collector
from hone.wire import sandbox as wire
from hone.wire.projection import VALUE_PREFIX
from hone.wire.tls import Trust


async def _drive(
    gateway: Gateway, greeting: wire.Hello, launcher: Launcher, mount: ProfileMount, secrets: list[str]
) -> None:
    async with contextlib.aclosing(gateway), contextlib.AsyncExitStack() as stack:
        await launcher.ready()
        plan: wire.Plan = await gateway.call(wire.HELLO, greeting)
        secrets = [*secrets, *plan.get("secrets", {}).values()]
        if plan.get("models"):
            # Only here, since loading a web server would slow the start of every other driver.
            from hone.driver.models import Endpoint

            mount.endpoint = Endpoint(gateway, greeting["pod"])
            await stack.enter_async_context(mount.endpoint.serving())
        if plan.get("telemetry"):
            mount.collector = Collector(Masker(secrets))
            await stack.enter_async_context(mount.collector.serving())
        await Driver(gateway, greeting["pod"], plan, mount, secrets).drive()


async def _in_pod() -> None:
    env = os.environ
    launcher = ShimLauncher(Path(env["HONE_CONTROL"]), Path(env["HONE_WORK"]))
    check = (env["HONE_GATEWAY"], int(env["HONE_PROBE_PORT"]), float(env["HONE_PROBE_PATIENCE"]))
    while (network := await asyncio.to_thread(probe, *check)) is None:
        await asyncio.sleep(0.5)
    secrets = [value for name, value in env.items() if name.startswith("HONE_MASK_")]
    mount = ProfileMount(launcher, Path(env["HONE_PROFILE_FOLDER"]), env["HONE_PROFILE"])
    if "HONE_PROJECTION" in env:
        values = {name.removeprefix(VALUE_PREFIX): env[name] for name in env if name.startswith(VALUE_PREFIX)}
        projection = json.loads(await asyncio.to_thread(Path(env["HONE_PROJECTION"]).read_bytes))
        mount.projector = Projector(projection, values, Path(env["HONE_COPIES"]))
        secrets += mount.projector.secrets()
    greeting = wire.Hello(pod=env["HONE_POD"], network=network)
    await _drive(Gateway(env["HONE_GATEWAY"], env["HONE_TOKEN"], Trust.of(env)), greeting, launcher, mount, secrets)


async def _locally() -> None:
    # Settings come on stdin, which then stays open: it closes when the parent dies, however it dies.
    setup, loop, task = json.loads(sys.stdin.buffer.readline()), asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    loop.add_reader(0, lambda: (loop.remove_reader(0), task.cancel()))
    home = Path(setup["home"])
    launcher = DirectLauncher(Path(setup["folder"]), home / "scratch", setup["env"])
    mount = ProfileMount(launcher, home / "profile", str(home / "profile"), LocalSidecars(launcher, setup["sidecars"]))
    mount.projector = Projector(setup.get("projection", {}), setup["env"])
    greeting = wire.Hello(pod=setup["pod"], network="none")
    try:
        await _drive(Gateway(setup["gateway"], setup["token"]), greeting, launcher, mount, setup["secrets"])
    finally:
        loop.remove_reader(0)
        await launcher.reset()
        shutil.rmtree(home, ignore_errors=True)


async def _main(work: Coroutine[Any, Any, None]) -> int:
    """Run the driver and return its exit status: 0 only if it is done, since a Job starts no pod after a success."""
    task, status = asyncio.create_task(work), 0
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        await task
    except* Finished:
        pass
    except* asyncio.CancelledError:
        status = 128 + signal.SIGTERM
    except* (GatewayError, OSError) as errors:
        print(errors.exceptions[0], file=sys.stderr)
        status = wire.GATEWAY_GONE if getattr(errors.exceptions[0], "status", None) == 503 else 1
    return status


if __name__ == "__main__":
    allocator.steady()
    sys.exit(asyncio.run(_main(_locally() if "--local" in sys.argv else _in_pod())))
