"""Gives the store what an Activation owes it.

Each debt is written in the same status as the event that causes it, and is struck off once the store has it. So no
revert or rollout waits for the store, a crash loses nothing, and nothing is announced that was not recorded.
"""

import contextlib

from hone.api import names
from hone.api.activation import ActivationStatus, Owed
from hone.api.names import Object
from hone.api.proposal import ProposalSpec
from hone.engine.activation import yardstick_update
from hone.engine.activation.authorization import RETRY_SECONDS
from hone.engine.notifications import messages
from hone.engine.proof import looks
from hone.engine.proof.verify import run_of
from hone.engine.world import World
from hone.ports.store import Unavailable
from hone.reconcile.queue import Next
from hone.reconcile.status import write_status


def note(status: ActivationStatus, debt: Owed) -> None:
    if debt not in status.owed:
        status.owed.append(debt)


async def hand_in(obj: Object, status: ActivationStatus, world: World) -> Next:
    """Pay the debts in order, and say when to try again if the store does not answer."""
    if not status.owed:
        return None
    with contextlib.suppress(Unavailable):
        while status.owed:
            await _pay(status.owed[0], obj, status, world)
            del status.owed[0]
    await write_status(obj, status, world.records, world.clock)
    return RETRY_SECONDS if status.owed else None


async def _pay(debt: Owed, obj: Object, status: ActivationStatus, world: World) -> None:
    """Each of these has its effect once, however often it is repeated."""
    records, store, clock = world.records, world.store, world.clock
    match debt:
        case "outcome":
            await messages.activation_finished(obj, status, records, store, clock)
        case "rollout-failure":
            broken = next(each for each in status.restarts if each.broken)
            await messages.rollout_failed(obj, status, broken, records, store, clock)
        case "regression":
            await messages.regression(obj, status, records, store, clock)
        case "yardstick":
            # A failed rollout may since have replaced the verdict, and says nothing of the yardstick.
            if (proposal := await _proposal(obj, world)) and status.live and status.live.type != "rollout":
                sealed = ProposalSpec.model_validate(proposal["spec"]).sealed
                await yardstick_update.record(obj, status.live, sealed, records, store, world.runs, clock)
        case "looks":
            if proposal := await _proposal(obj, world):
                await looks.start_again(await run_of(proposal, records, world.runs))


async def _proposal(obj: Object, world: World) -> Object | None:
    return await world.records.get(names.PROPOSAL, obj["metadata"]["namespace"], obj["spec"]["proposal"])
