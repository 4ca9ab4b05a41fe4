"""Reverting, for the command line, the library and the pages. The same request twice undoes one change."""

import contextlib

from hone.api import canary, names
from hone.api.base import is_name
from hone.api.errors import BadInput, NotFound, WrongState, quote
from hone.api.names import Object
from hone.app.client import repeated_requests
from hone.app.client.apply import is_settled
from hone.app.client.backend import Backend
from hone.engine.targets.write_history import Write, Writes
from hone.engine.targets.write_journal import Journal, revert_command
from hone.ports.records import Key, Refused


async def by_name(backend: Backend, name: str, *, wait: bool) -> Object:
    return await requested(backend, "revert-", wait=wait, revert=name)


async def requested(backend: Backend, prefix: str, *, wait: bool, **spec: str | bool) -> Object:
    """Create an Activation with this spec. The same command after a kill takes up the one that it began."""
    activations = await backend.records.find(names.ACTIVATION, backend.namespace)
    begun = next((each for each in activations if each["spec"] == spec and not is_settled(each)), None)
    metadata = {"generateName": prefix, "namespace": backend.namespace}
    activation = begun or await backend.records.create(names.activation(metadata, **spec))
    return await _awaited(backend, activation, wait=wait)


async def by_target(backend: Backend, target: str, *, wait: bool) -> Object:
    """Undo the target's latest change. If its latest write is a revert, report that and write nothing."""
    if not is_name(target):
        raise _no_change(target)
    while True:
        # In this order, a revert that ends between the two reads is found by one or the other.
        activations = await backend.records.find(names.ACTIVATION, backend.namespace)
        writes = await Writes.read(backend.records, backend.namespace, target)
        unfinished = [each for each in activations if not is_settled(each)]
        changes = {each.activation for each in writes.made if each.effect == "apply"}
        if begun := next((each for each in unfinished if each["spec"].get("revert") in changes), None):
            return await _awaited(backend, begun, wait=wait)
        # A change that is still being written would be the latest, so nothing is picked until it has an outcome.
        writing = [each for each in unfinished if await _writes_to(backend, each, writes)]
        if not writing:
            break
        latest = await backend.until(Key.of(writing[0]), lambda obj: is_settled_or_tried(obj) or _waits_for_store(obj))
        if not is_settled(latest):
            raise _not_written_yet(latest, writes)
    if revert := writes.latest_revert():
        return await _reported(backend, revert, writes)
    if change := writes.latest_change():
        return await by_name(backend, change.activation, wait=wait)
    raise _no_change(target)


def is_settled_or_tried(activation: Object) -> bool:
    """Whether an Activation has its outcome, or is in a canary, which may take a day to give one."""
    return is_settled(activation) or canary.is_running(activation)


def _waits_for_store(activation: Object) -> bool:
    conditions = activation.get("status", {}).get("conditions", [])
    return any(each["reason"] == names.WAITING_FOR_STORE for each in conditions)


def _not_written_yet(activation: Object, writes: Writes) -> BadInput:
    """Refuse to choose between a change that waits and the one before it: either could be the wrong one to undo."""
    name, before = activation["metadata"]["name"], writes.latest_change()
    other = f' To undo the change that is in place, revert "{before.activation}" by its name.' if before else ""
    if not canary.is_running(activation):
        waits = f'A change to ConfigMap "{writes.name}" waits for the store, and is not written yet.{other}'
        return WrongState(f"{waits} To give up the one that waits:", f"hone revert {name}")
    tried = f'A change to ConfigMap "{writes.name}" is in its canary, and is not written yet.{other}'
    return WrongState(f"{tried} To end the canary:", f"hone abort {name}")


def _no_change(target: str) -> BadInput:
    return NotFound(
        f"No Activation has a change in ConfigMap {quote(target, 253)} to revert. To list them:", "hone get activations"
    )


async def refuse_a_target(backend: Backend, name: str) -> None:
    """Raise if what was given as an Activation's name is a target's, with the command that was meant."""
    if not is_name(name):
        return
    writes = await Writes.read(backend.records, backend.namespace, name)
    if writes.made:
        advice = f'"{name}" is a target, not an Activation. To undo its latest change:'
        raise NotFound(advice, f"hone revert configmap/{name}")
    if writes.target:
        raise _no_change(name)


async def was_made(backend: Backend, name: str) -> bool:
    """Whether the journal or a Proposal remembers this Activation, which can then be reverted though deleted."""
    proposals = await backend.records.find(names.PROPOSAL, backend.namespace)
    if any(each["status"].get("activation") == name for each in proposals):
        return True
    with contextlib.suppress(Refused):
        entries = await Journal(backend.records, backend.namespace).entries()
        return any(each.intent.activation == name for each in entries)
    return False


async def _writes_to(backend: Backend, activation: Object, writes: Writes) -> bool:
    if reverted := activation["spec"].get("revert"):
        return any(each.activation == reverted for each in writes.made)
    proposal = await backend.records.get(names.PROPOSAL, backend.namespace, activation["spec"]["proposal"])
    return proposal is not None and proposal["spec"]["sealed"]["target"]["name"] == writes.name


async def _awaited(backend: Backend, activation: Object, *, wait: bool) -> Object:
    if not (wait or backend.local):
        return activation
    return await repeated_requests.checked(backend, await backend.until(Key.of(activation), is_settled))


async def _reported(backend: Backend, revert: Write, writes: Writes) -> Object:
    undone = next((each for each in writes.made if writes.undoing(each) is revert), None)
    of = f' of "{undone.activation}"' if undone else ""
    standing = writes.standing(revert)
    lead = f'The latest write to ConfigMap "{writes.name}" is this revert{of}, so nothing was written.'
    further, command = _further_back(writes)
    message = "\n".join([lead, *([] if standing.in_place else [str(standing)]), further])
    spec = {"revert": undone.activation} if undone else {}
    return await repeated_requests.report(
        backend, revert.activation, spec, message, standing.command, command, in_place=standing.in_place
    )


def _further_back(writes: Writes) -> tuple[str, str | None]:
    """Say how to revert the change before this one, and give the command by itself too."""
    if (earlier := writes.latest_change()) is None:
        return "No earlier change is left to revert.", None
    # One who may not read the target cannot tell, and still gets the command.
    if (writes.target or writes.gone) and not writes.holds(earlier):
        return f'The earlier change "{earlier.activation}" is no longer in place, so it cannot be reverted.', None
    command = revert_command(earlier.activation, writes.namespace)
    return f"To go further back: {command}", command
