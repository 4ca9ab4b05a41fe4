"""`hone sync`: keeps a folder of snapshots up with a target."""

import asyncio
import contextlib
import re
import signal
from pathlib import Path
from typing import Annotated

import typer

from hone.api import names
from hone.api.base import NameRef, seconds
from hone.api.errors import BadInput, BadOption, NotFound, quote
from hone.app.client.backend import Backend
from hone.app.files.profile_sync import Snapshots
from hone.cli.arguments import Layout, target_name
from hone.cli.options import EXPECTED, Options
from hone.ports.clock import Clock
from hone.ports.commands import DONE, FAILED
from hone.ports.records import Refused
from hone.profiles.profile import Profile


async def sync(
    options: Options,
    name: Annotated[str, typer.Argument(help="The ConfigMap.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets a folder a profile, and the link `current`.")],
    layout: Annotated[Layout, typer.Option(help="As the run's agent.profile.layout.")] = "flat",
    once: Annotated[bool, typer.Option("--once", help="Publish the present profile, and exit.")] = False,
    interval: Annotated[str, typer.Option(metavar="DURATION", help="How often to read the ConfigMap.")] = "5s",
    keep: Annotated[str, typer.Option(metavar="DURATION", help="How long a replaced snapshot stays.")] = "24h",
) -> int:
    """Publish each profile of a ConfigMap as an immutable folder, named by its digest."""
    name = target_name(name)
    NameRef.parse({"name": name}, "ConfigMap")
    pause, lifetime = _seconds("--interval", interval), _seconds("--keep", keep)
    task = asyncio.current_task()
    assert task is not None
    # Publishing never awaits, so this cannot interrupt it.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with options.backend() as backend:
        snapshots = Snapshots(folder, Clock(), tree=layout == "tree")
        with contextlib.suppress(asyncio.CancelledError):
            if once:
                _publish(await _read(backend, name), snapshots, options)
                snapshots.prune(lifetime)
                return DONE
            await _follow(backend, name, snapshots, pause, lifetime, options)
    return FAILED if once else DONE


def _seconds(option: str, text: str) -> float:
    if not re.fullmatch(r"([0-9]{1,6}(ms|s|m|h)){1,4}", text) or not seconds(text):
        raise BadOption(f"{option}: {quote(text)} is not a duration above zero, such as 30s, 5m or 24h.")
    return seconds(text)


async def _read(backend: Backend, name: str) -> Profile:
    """Read the target's profile with a single `get`, which is all that the sidecar's Role allows."""
    try:
        obj = await backend.records.get(names.CONFIG_MAP, backend.namespace, name)
    except Refused as error:
        role = f"create role hone-sync --verb get --resource configmaps --resource-name {name}"
        advice = f"{error.message}. Bind this Role to the pod's ServiceAccount:"
        raise BadInput(advice, f"kubectl -n {backend.namespace} {role}", reason=error.reason) from None
    if obj is None:
        raise NotFound(f'There is no ConfigMap "{name}" in namespace "{backend.namespace}". Check the name and -n.')
    return Profile.of(obj)


def _publish(profile: Profile, snapshots: Snapshots, options: Options) -> None:
    snapshots.publish(profile)
    path = snapshots.path(profile)
    options.say(f"Published {path}", {"digest": profile.digest, "path": str(path)})


async def _follow(
    backend: Backend, name: str, snapshots: Snapshots, pause: float, lifetime: float, options: Options
) -> None:
    published, trouble = None, None
    while True:
        try:
            profile = await _read(backend, name)
            if profile.digest != published:
                _publish(profile, snapshots, options)
                published = profile.digest
            snapshots.prune(lifetime)
        except EXPECTED as error:
            if trouble != (trouble := options.explain(error)):
                options.warn(f"Keeping what is published, and trying again. {trouble}")
        else:
            if trouble:
                options.note("In step again.")
            trouble = None
        await asyncio.sleep(pause)
