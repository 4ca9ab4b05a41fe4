"""Keeps the operator's store small: applies the chart's retention, and gives back the space of what was deleted."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable

from hone.engine.quarantine.consistency_check import Tenants
from hone.engine.world import World
from hone.ports.records import Refused, Unreachable, fenced
from hone.ports.store import Unavailable
from hone.reconcile.retention import expire

_EVERY_SECONDS = 600
_PASSING = (Refused, Unreachable, Unavailable, OSError, sqlite3.Error)

log = logging.getLogger(__name__)


async def keep_pruning(world: World, tenants: Callable[[], Awaitable[Tenants]], retention: float | None) -> None:
    while True:
        try:
            if world.claims.sound():
                async with world.locks.shared("Pruning") as claim:
                    with fenced(claim.held):
                        await prune(world, await tenants(), retention)
        except _PASSING as error:
            log.warning("The store was not pruned: %s", error)
        await asyncio.sleep(_EVERY_SECONDS)


async def prune(world: World, tenants: Tenants, retention: float | None) -> None:
    stored = set(world.store.tenants())
    for namespace, tenant in tenants.uids.items():
        if retention is None or tenant not in stored:
            continue
        try:
            expired = await expire(namespace, retention, world)
        except _PASSING as error:
            log.warning("Namespace %s was not pruned: %s", namespace, error)
            continue
        if expired.runs or expired.uploads:
            log.info("Expired in %s: %s", namespace, ", ".join([*expired.runs, *expired.uploads]))
    await world.store.compact()
