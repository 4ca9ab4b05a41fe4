"""Promoting and aborting a canary, for the command line and the library. Each is one more Activation."""

from hone.api import canary, names
from hone.api.errors import WrongState
from hone.api.names import Object
from hone.app.client import reverts
from hone.app.client.backend import Backend
from hone.app.client.decisions import named


async def promote(backend: Backend, name: str, *, wait: bool = True) -> Object:
    """Write the change of an Activation whose canary is running or has timed out, and return the write."""
    tried = await _with_canary(backend, name)
    if (state := tried["status"]["canary"]["state"]) not in ("starting", "measuring", "timed-out", "promoted"):
        raise WrongState(f'The canary of "{name}" cannot be promoted: its state is {state}. To see why:', _show(name))
    async with backend.deciding():
        return await reverts.requested(backend, "promote-", wait=wait, proposal=tried["spec"]["proposal"], promote=True)


async def abort(backend: Backend, name: str, *, wait: bool = True) -> Object:
    """End an Activation's canary, and return the revert that does so. If it passes meanwhile, its write is undone."""
    tried = await _with_canary(backend, name)
    if (state := tried["status"]["canary"]["state"]) not in (*canary.RUNNING, "aborted"):
        raise WrongState(f'The canary of "{name}" is over: its state is {state}. To see what followed:', _show(name))
    async with backend.deciding(reverting=True):
        return await reverts.by_name(backend, name, wait=wait)


async def _with_canary(backend: Backend, name: str) -> Object:
    obj = await named(backend, names.ACTIVATION, name)
    if "canary" not in obj["status"]:
        raise WrongState(f'Activation "{name}" has no canary. To see how it stands:', _show(name))
    if not canary.is_running(obj):
        # The first Activation has its Proposal's name, so that is easily given for a later one.
        for each in await backend.records.find(names.ACTIVATION, backend.namespace):
            if each["spec"].get("proposal") == obj["spec"]["proposal"] and canary.is_running(each):
                later = each["metadata"]["name"]
                raise WrongState(
                    f'The canary of "{name}" is over, and "{later}" runs another. To see it:', _show(later)
                )
    return obj


def _show(name: str) -> str:
    return f"hone show activation/{name}"
