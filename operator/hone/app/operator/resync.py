"""What the operator does every few minutes."""

from collections.abc import Awaitable, Callable, Iterable

from hone.engine.quarantine import consistency_check, discard
from hone.ports.adapters import Adapters
from hone.ports.records import Key, Reader
from hone.ports.store import Store
from hone.reconcile.controller import Controller


async def resync(
    controller: Controller,
    records: Reader,
    store: Store,
    adapters: Adapters,
    tenants: Callable[[], Awaitable[consistency_check.Tenants]],
    known: Iterable[Key] = (),
) -> None:
    try:
        # Read before the namespaces, so that one made meanwhile is not taken for gone.
        stored = set(store.tenants())
        present = await tenants()
        discard.forget_deleted(stored - set(present.uids.values()), store)
        await consistency_check.recheck(records, store, adapters, present)
    finally:
        # Reverts need no store, so they must go on while it is full or down.
        await controller.resync(known)
